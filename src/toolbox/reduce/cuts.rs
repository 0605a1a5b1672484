//! The ways to make a module smaller. None keeps its meaning, and the caller drops a result that is invalid.

use rustc_hash::FxHashMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::uses::Uses;
use crate::edit::control::{add_undefined_edges, body, branch_to};
use crate::grammar::Op;
use crate::ir::view::{BranchIf, Load, Store, Switch};
use crate::ir::{Builder, Cfg, Func, Inst, Ir, Label, Operand, Section, StorageClass, Type, Value};
use crate::passes::Keep;
use crate::passes::calls::inline::{Bounds, Inliner, Uncalled};
use crate::passes::control::branches::Branches;
use crate::passes::control::merge_blocks::merge_blocks;
use crate::passes::dead::functions::remove_dead_functions;
use crate::passes::dead::globals::DeadGlobals;
use crate::passes::dead::members::{DeadMembers, Gaps};
use crate::passes::dead::named::remove_dead_globals;
use crate::{Limits, Result};

/// A kind of edit. Each has *pieces*: the instructions that it can be applied to, in any combination.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// Removes an entry point, if there are several.
    EntryPoint,
    /// Removes an instruction of a block. Its users get zero, or go too if it has no such value. A merge instruction
    /// takes its construct with it, and a discard becomes a return.
    Code,
    /// Removes all functions and globals that nothing uses.
    Unused,
    /// Makes a branch take its first target, or a switch its first that has code.
    FirstWay,
    /// The same, for the last target.
    LastWay,
    /// Runs all the code of a construct, once.
    Flatten,
    /// Inlines the calls of a function.
    Calls,
    /// Joins the blocks of a function.
    Blocks,
    /// Replaces a value by the first of its type that the function computes.
    Shortcut,
    /// Replaces a value by an operand of the same type, or a load by what was stored.
    Bypass,
    /// Replaces a pointer by a new local variable, and any other value by an undefined one.
    Detach,
    /// Replaces a constant by zero.
    Zero,
    /// Replaces a constant or a variable by the first of its type.
    Share,
    /// Removes all struct members that nothing reads.
    Members,
    /// Removes a decorated member of a struct, and those after it.
    LastMembers,
    /// Replaces a type by its first part, or by the first of its kind.
    Retype,
    /// Removes an unused function, or an instruction outside functions.
    Global,
}

/// Large pieces come first.
pub const CUTS: [Cut; 17] = [
    Cut::EntryPoint,
    Cut::Code,
    Cut::Unused,
    Cut::FirstWay,
    Cut::LastWay,
    Cut::Flatten,
    Cut::Calls,
    Cut::Blocks,
    Cut::Shortcut,
    Cut::Bypass,
    Cut::Detach,
    Cut::Zero,
    Cut::Share,
    Cut::Members,
    Cut::LastMembers,
    Cut::Retype,
    Cut::Global,
];

impl Cut {
    /// With `only`, those within that function. Callers come before what they call, and a definition before its uses.
    pub fn pieces(self, ir: &mut Ir, only: Option<Func>) -> Vec<Inst> {
        let mut functions = CallGraph::new(ir).reached(ir.bodies());
        functions.retain(|&func| ir.has_body(func) && only.is_none_or(|only| only == func));
        functions.reverse();
        let blocks: Vec<Label> = functions.iter().flat_map(|&func| ir.cfg(func).labels().to_vec()).collect();
        let (ir, uses) = (&*ir, Uses::new(ir));
        let code = blocks.iter().flat_map(|&block| ir.insts(block));
        let globals = ir.section(Section::Globals);
        let is_value = |inst: Inst| ir[inst].op.is_constant() || ir[inst].op.is_variable() || ir[inst].op == Op::Undef;
        let is_computed = |&inst: &Inst| !is_value(inst) && ir[inst].result().is_some_and(|id| uses.of(id).len() > 0);
        match self {
            Cut::Code => code.filter(|&inst| !ir[inst].op.is_terminator() || is_discard(ir[inst].op)).collect(),
            Cut::Flatten => code.filter(|&inst| is_merge(ir[inst].op)).collect(),
            Cut::FirstWay | Cut::LastWay => {
                code.filter(|&inst| matches!(ir[inst].op, Op::BranchConditional | Op::Switch)).collect()
            }
            Cut::Blocks | Cut::Calls => functions.iter().map(|&func| ir.function_def(func)).collect(),
            Cut::Shortcut => code.filter(is_computed).collect(),
            Cut::Bypass => code.filter(|&inst| source_of(ir, &uses, inst).is_some()).collect(),
            _ if only.is_some() => Vec::new(),
            Cut::EntryPoint => ir.entry_points().map(|entry| entry.inst).collect(),
            Cut::Unused | Cut::Members => ir.models().map(|models| models.inst).into_iter().collect(),
            Cut::Detach => {
                let variables = globals.filter(|&inst| ir[inst].op.is_variable());
                variables.chain(code.filter(is_computed)).collect()
            }
            Cut::Zero => globals.filter(|&inst| ir[inst].op.is_constant() && ir[inst].op != Op::ConstantNull).collect(),
            Cut::Share => globals.chain(code).filter(|&inst| is_value(inst)).collect(),
            Cut::LastMembers => {
                ir.section(Section::Annotations).filter(|&inst| ir.attached_member(inst).is_some()).collect()
            }
            Cut::Retype => globals.filter(|&inst| ir[inst].op.is_type() && ir[inst].result().is_some()).collect(),
            Cut::Global => {
                let is_global = |&inst: &Inst| ir[inst].op == Op::Function || ir.function_of(inst).is_none();
                let is_unused = |&inst: &Inst| {
                    ir[inst].result().is_none_or(|id| {
                        uses.of(id).all(|user| ir[user].op == Op::EntryPoint && ir[inst].op != Op::Function)
                    })
                };
                ir.module_insts().filter(is_global).filter(is_unused).chain(ir.section(Section::Markers)).collect()
            }
        }
    }

    /// A piece that an earlier edit has removed is passed over.
    pub fn apply(self, ir: &mut Ir, pieces: &[Inst], only: Option<Func>) -> Result<()> {
        let (uses, mut branches) = (Uses::new(ir), Branches::default());
        let is_control = |&piece: &Inst| self != Cut::Code || is_merge(ir[piece].op);
        let placed = pieces.iter().copied().filter(|&piece| ir.is_placed(piece)).filter(is_control);
        let mut functions: Vec<Func> = placed.filter_map(|piece| ir.function_of(piece)).collect();
        functions.dedup();
        let cfgs: FxHashMap<Func, _> = functions.iter().map(|&func| (func, ir.cfg(func))).collect();
        let firsts = if matches!(self, Cut::Share | Cut::Shortcut) { first_values(ir) } else { FxHashMap::default() };
        for &piece in pieces {
            match (self, ir.block_of(piece)) {
                _ if ir[piece].op == Op::Nop => {}
                (Cut::EntryPoint, _) => remove_entry_point(ir, piece),
                (Cut::Code, Some(header)) if is_merge(ir[piece].op) => skip_construct(ir, header),
                (Cut::Code, _) if is_discard(ir[piece].op) => make_return(ir, piece),
                (Cut::Code, _) => remove_code(ir, &uses, piece),
                (Cut::Flatten, Some(header))
                    if let Some(cfg) = ir.function_of(piece).and_then(|func| cfgs.get(&func)) =>
                {
                    hoist_code(ir, cfg, header);
                    skip_construct(ir, header);
                }
                (Cut::FirstWay | Cut::LastWay, Some(block)) => self.take_one_way(ir, block),
                (Cut::Bypass, _) if let Some(source) = source_of(ir, &uses, piece) => {
                    ir.replace(ir[piece].value(), source);
                }
                (Cut::Detach, _) => detach(ir, &uses, piece),
                (Cut::Zero, _) if has_zero(ir, ir[piece].value_type()) => {
                    let zero = ir.null(ir[piece].value_type());
                    ir.replace(ir[piece].value(), zero);
                }
                (Cut::Share | Cut::Shortcut, _)
                    if let Some(&first) = firsts.get(&(ir.function_of(piece), ir[piece].value_type())) =>
                {
                    ir.replace(ir[piece].value(), first);
                }
                (Cut::Retype, _) if let Some(simpler) = simpler_type(ir, as_type(ir, piece)) => {
                    ir.replace(as_type(ir, piece), simpler);
                }
                (Cut::Members, _) => DeadMembers::default().run(ir, Gaps::Anywhere),
                (Cut::LastMembers, _) => remove_last_members(ir, piece),
                (Cut::Global, _) => match ir.function_of(piece) {
                    Some(func) => ir.remove_function(func),
                    None => ir.remove(piece),
                },
                _ => {}
            }
        }
        match self {
            Cut::Code | Cut::Flatten => functions.iter().for_each(|&func| branches.prune(ir, func)),
            Cut::FirstWay | Cut::LastWay => functions.iter().for_each(|&func| branches.fold(ir, func)),
            Cut::Blocks => functions.iter().for_each(|&func| merge_blocks(ir, func)),
            Cut::Calls => inline(ir, &functions, if only.is_some() { Uncalled::Stays } else { Uncalled::Goes }),
            _ => {}
        }
        ir.settle()?;
        if matches!(self, Cut::Unused | Cut::Detach | Cut::Members) { sweep(ir) } else { Ok(()) }
    }

    fn take_one_way(self, ir: &mut Ir, block: Label) {
        let last = ir.terminator(block);
        if BranchIf::at(ir, last).is_some() {
            let constant = ir.boolean(self == Cut::FirstWay);
            ir.set(last, BranchIf::condition, constant);
        } else if let Some(Switch { default, .. }) = Switch::at(ir, last) {
            let has_code = |&case: &Label| body(ir, case).next().is_some() || ir.merge_inst(case).is_some();
            let cases: Vec<Label> = ir.successors(block).filter(has_code).collect();
            let taken = if self == Cut::FirstWay { cases.first() } else { cases.last() }.copied().unwrap_or(default);
            // The other targets stay named until the switch is folded, as their phis expect.
            let others: Vec<(u32, Label)> = (1..).zip(ir.successors(block).filter(|&other| other != taken)).collect();
            let zero = ir.uint(0);
            ir.rewrite(last, Op::Switch, (zero, taken, &others));
        }
    }
}

fn is_merge(op: Op) -> bool {
    matches!(op, Op::LoopMerge | Op::SelectionMerge)
}

/// Whether it is a terminator that does more than pass control on.
fn is_discard(op: Op) -> bool {
    op.is_terminator()
        && !matches!(
            op,
            Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable
        )
}

fn sweep(ir: &mut Ir) -> Result<()> {
    remove_dead_functions(ir);
    ir.settle()?;
    let keep = Keep { bindings: false, spec_constants: false, interface: false, outputs: false };
    remove_dead_globals(ir, &mut DeadGlobals::default(), keep)?;
    ir.settle()
}

fn remove_entry_point(ir: &mut Ir, piece: Inst) {
    let Some(func) = ir.entry_points().find(|entry| entry.inst == piece).map(|entry| entry.func) else { return };
    ir.remove(piece);
    if ir.entry_points().all(|entry| entry.func != func) {
        let is_own = |&mode: &Inst| ir.ids(mode).next() == Some(ir.function_id(func));
        ir.section(Section::ExecutionModes)
            .filter(is_own)
            .collect::<Vec<Inst>>()
            .into_iter()
            .for_each(|mode| ir.remove(mode));
    }
}

/// Zero, unlike an undefined value, gives a test on a driver the same picture each time.
fn has_zero(ir: &Ir, ty: Type) -> bool {
    let is_data = |ty: Type| {
        matches!(
            ir.op_of(ty),
            Op::TypeBool
                | Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeStruct
                | Op::TypeCooperativeMatrixKHR
                | Op::TypeCooperativeMatrixNV
        )
    };
    !ir.contains_type(ty, |ty| !is_data(ty)) && !ir.is_storage_only(ty)
}

fn remove_code(ir: &mut Ir, uses: &Uses, piece: Inst) {
    let mut work = vec![piece];
    while let Some(inst) = work.pop() {
        match ir[inst].ty() {
            _ if ir[inst].op == Op::Nop || ir[inst].op.is_terminator() || ir.block_of(inst).is_none() => {}
            Some(ty) if uses.of(ir[inst].value()).len() > 0 && has_zero(ir, ty) => {
                let zero = ir.null(ty);
                ir.replace(ir[inst].value(), zero);
            }
            _ => {
                work.extend(ir[inst].result().into_iter().flat_map(|id| uses.of(id)));
                ir.remove(inst);
            }
        }
    }
}

fn skip_construct(ir: &mut Ir, header: Label) {
    let Some(merge) = ir.merge_inst(header).and_then(|merge| ir.operand::<Label>(merge, 0)) else { return };
    let targets: Vec<Label> = ir.successors(header).collect();
    for &target in targets.iter().filter(|&&target| target != merge) {
        let mut phis = ir.phi_cursor(target);
        while let Some(phi) = phis.next(ir) {
            ir.retain_incoming(phi, |from| from != header);
        }
    }
    if !targets.contains(&merge) {
        add_undefined_edges(ir, merge, &[header]);
    }
    branch_to(ir, header, merge);
}

fn make_return(ir: &mut Ir, last: Inst) {
    let Some(returned) = ir.function_of(last).map(|func| ir[ir.function_def(func)].value_type()) else { return };
    if ir.op_of(returned) == Op::TypeVoid {
        ir.rewrite(last, Op::Return, ());
    } else if has_zero(ir, returned) {
        let zero = ir.null(returned);
        ir.rewrite(last, Op::ReturnValue, zero);
    }
}

/// Moves the code of the construct's blocks to its header.
fn hoist_code(ir: &mut Ir, cfg: &Cfg, header: Label) {
    let Some(blocks) = cfg.block(header).map(|block| cfg.construct_blocks(block)) else { return };
    for &block in cfg.labels_of(blocks).iter().skip(1) {
        for inst in body(ir, block).collect::<Vec<Inst>>() {
            match if ir[inst].op == Op::Phi { ir.incoming(inst).next() } else { None } {
                Some((first, _)) => ir.replace(ir[inst].value(), first),
                None => ir.move_before(inst, ir.body_end(header)),
            }
        }
    }
}

fn remove_last_members(ir: &mut Ir, decoration: Inst) {
    let (Some(id), Some(first @ 1..)) = (ir.attached_to(decoration), ir.attached_member(decoration)) else { return };
    let def = ir.def(id);
    ir.renumber_members(as_type(ir, def), |member| (member < first).then_some(member));
    ir.truncate_operands(def, first as usize);
}

/// Its first part, or else the first type of its kind.
fn simpler_type(ir: &Ir, ty: Type) -> Option<Type> {
    let first = || ir.section(Section::Globals).find(|&inst| ir[inst].op == ir.op_of(ty)).map(|inst| as_type(ir, inst));
    ir.part_type(ty, 0).or_else(first).filter(|&simpler| simpler != ty)
}

fn as_type(ir: &Ir, inst: Inst) -> Type {
    Type::from_word(ir[inst].id().word())
}

/// A value of the function that the instruction's result is made from, and that has its type.
fn source_of(ir: &Ir, uses: &Uses, inst: Inst) -> Option<Value> {
    let stored = Load::at(ir, inst).and_then(|Load { pointer, .. }| {
        let earlier = uses.of(pointer).take_while(|&user| user != inst);
        earlier.filter_map(|user| Store::at(ir, user)).last().map(|store| store.value)
    });
    let operands = ir.ids(inst).filter_map(|id| ir.as_value(id)).filter(|&value| !ir.is_global(value));
    let is_value = |&value: &Value| ir.op_of(value) != Op::Function;
    stored.into_iter().chain(operands).filter(is_value).find(|&value| Some(ir.type_of(value)) == ir[inst].ty())
}

fn detach(ir: &mut Ir, uses: &Uses, piece: Inst) {
    let (old, ty) = (ir[piece].value(), ir[piece].value_type());
    let users: Vec<(Inst, Func)> = uses.of(old).filter_map(|user| Some((user, ir.function_of(user)?))).collect();
    if users.is_empty() {
        return;
    }
    for (user, func) in users {
        let new = match ir.pointee(ty) {
            Some(pointee) => Builder::at_start(ir.entry_block(func)).variable(ir, StorageClass::Function, pointee),
            None => ir.undef(ty),
        };
        ir.map_ids(user, |id| if id == old { new.into() } else { id });
    }
    if ir.block_of(piece).is_some() {
        ir.remove(piece);
    }
}

/// The first value of each type, in each function and outside them.
fn first_values(ir: &Ir) -> FxHashMap<(Option<Func>, Type), Value> {
    let mut firsts = FxHashMap::default();
    for inst in ir.section(Section::Globals).chain(ir.all_code()) {
        if let Some(ty) = ir[inst].ty() {
            firsts.entry((ir.function_of(inst), ty)).or_insert(ir[inst].value());
        }
    }
    firsts
}

fn inline(ir: &mut Ir, functions: &[Func], uncalled: Uncalled) {
    let (graph, mut inliner) = (CallGraph::new(ir), Inliner::default());
    let live = graph.live();
    let bounds = Bounds::new(ir, &Limits::default());
    inliner.start(ir, &graph, &live, uncalled, bounds);
    for &func in live.iter().filter(|func| functions.contains(func)) {
        if ir.has_function(func) && ir.has_body(func) {
            inliner.fill(ir, func, |_, _| true);
        }
    }
}
