//! The ways to make a module smaller. None keeps its meaning, and the caller drops a result that is invalid.

use crate::analysis::uses::Uses;
use crate::edit::control::{add_undefined_edges, body, branch_to};
use crate::grammar::Op;
use crate::ir::view::{BranchIf, Switch};
use crate::ir::{Func, Inst, Ir, Label, Section, Type};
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
    /// Removes an instruction of a block. Its users get zero, or go too if it has no such value.
    Code,
    /// Goes from a header straight to its merge block, where the construct holds only control flow.
    EmptyConstruct,
    Construct,
    /// Makes a branch take its first target, or a switch its default.
    FirstWay,
    /// The same, for the last target.
    LastWay,
    /// Joins the blocks of a function.
    Blocks,
    /// Inlines the calls of a function.
    Calls,
    /// Removes all struct members that nothing reads.
    Members,
    /// Removes an unused function, or an instruction outside functions.
    Global,
}

/// Large pieces come first.
pub const CUTS: [Cut; 10] = [
    Cut::EntryPoint,
    Cut::Code,
    Cut::EmptyConstruct,
    Cut::Construct,
    Cut::FirstWay,
    Cut::LastWay,
    Cut::Calls,
    Cut::Blocks,
    Cut::Members,
    Cut::Global,
];

impl Cut {
    /// With `only`, those within that function.
    pub fn pieces(self, ir: &mut Ir, only: Option<Func>) -> Vec<Inst> {
        let functions: Vec<Func> =
            ir.bodies().into_iter().filter(|&func| only.is_none_or(|only| only == func)).collect();
        let mut pieces: Vec<Inst> = Vec::new();
        match self {
            Cut::EntryPoint | Cut::Members | Cut::Global if only.is_some() => {}
            Cut::EntryPoint => pieces.extend(ir.entry_points().map(|entry| entry.inst)),
            Cut::Members => pieces.extend(ir.models().map(|models| models.inst)),
            Cut::Global => {
                let uses = Uses::new(ir);
                let is_global = |&inst: &Inst| ir[inst].op == Op::Function || ir.function_of(inst).is_none();
                let is_unused = |&inst: &Inst| {
                    ir[inst].result().is_none_or(|id| {
                        uses.of(id).all(|user| ir[user].op == Op::EntryPoint && ir[inst].op != Op::Function)
                    })
                };
                pieces
                    .extend(ir.module_insts().filter(is_global).filter(is_unused).chain(ir.section(Section::Markers)));
            }
            Cut::Blocks | Cut::Calls => pieces.extend(functions.iter().map(|&func| ir.function_def(func))),
            _ => functions.iter().for_each(|&func| self.add_pieces(ir, func, &mut pieces)),
        }
        pieces
    }

    fn add_pieces(self, ir: &mut Ir, func: Func, pieces: &mut Vec<Inst>) {
        let cfg = ir.cfg(func);
        for (block, &label) in cfg.blocks().zip(cfg.labels()) {
            let last = ir.terminator(label);
            let is_empty =
                || cfg.construct_blocks(block).iter().skip(1).all(|inner| body(ir, cfg.label(inner)).next().is_none());
            match self {
                Cut::Code => pieces.extend(ir.insts(label).take_while(|&inst| inst != ir.body_end(label))),
                Cut::EmptyConstruct => pieces.extend(ir.merge_inst(label).filter(|_| is_empty()).map(|_| last)),
                Cut::Construct => pieces.extend(ir.merge_inst(label).map(|_| last)),
                _ => pieces.extend(matches!(ir[last].op, Op::BranchConditional | Op::Switch).then_some(last)),
            }
        }
    }

    /// A piece that an earlier edit has removed is passed over.
    pub fn apply(self, ir: &mut Ir, pieces: &[Inst]) -> Result<()> {
        let (uses, mut branches) = (Uses::new(ir), Branches::default());
        let mut functions: Vec<Func> =
            pieces.iter().filter(|&&piece| ir.is_placed(piece)).filter_map(|&piece| ir.function_of(piece)).collect();
        functions.dedup();
        for &piece in pieces {
            match (self, ir.block_of(piece)) {
                _ if ir[piece].op == Op::Nop => {}
                (Cut::EntryPoint, _) => remove_entry_point(ir, piece),
                (Cut::Code, _) => remove_code(ir, &uses, piece),
                (Cut::EmptyConstruct | Cut::Construct, Some(header)) => skip_construct(ir, header),
                (Cut::FirstWay | Cut::LastWay, Some(block)) => self.take_one_way(ir, block),
                (Cut::Members, _) => DeadMembers::default().run(ir, Gaps::Anywhere),
                (Cut::Global, _) => match ir.function_of(piece) {
                    Some(func) => ir.remove_function(func),
                    None => ir.remove(piece),
                },
                _ => {}
            }
        }
        match self {
            Cut::EmptyConstruct | Cut::Construct => functions.iter().for_each(|&func| branches.prune(ir, func)),
            Cut::FirstWay | Cut::LastWay => functions.iter().for_each(|&func| branches.fold(ir, func)),
            Cut::Blocks => functions.iter().for_each(|&func| merge_blocks(ir, func)),
            Cut::Calls => inline(ir, &functions),
            _ => {}
        }
        ir.settle()
    }

    fn take_one_way(self, ir: &mut Ir, block: Label) {
        let last = ir.terminator(block);
        if BranchIf::at(ir, last).is_some() {
            let constant = ir.boolean(self == Cut::FirstWay);
            ir.set(last, BranchIf::condition, constant);
        } else if let Some(Switch { default, .. }) = Switch::at(ir, last) {
            let taken = ir.successors(block).next_back().filter(|_| self == Cut::LastWay).unwrap_or(default);
            // The other targets stay named until the switch is folded, as their phis expect.
            let others: Vec<(u32, Label)> = (1..).zip(ir.successors(block).filter(|&other| other != taken)).collect();
            let zero = ir.uint(0);
            ir.rewrite(last, Op::Switch, (zero, taken, &others));
        }
    }
}

/// Removes the functions and globals that nothing uses.
pub fn sweep(ir: &mut Ir) -> Result<()> {
    remove_dead_functions(ir);
    ir.settle()?;
    let keep = Keep { bindings: false, spec_constants: false, interface: false, outputs: false };
    remove_dead_globals(ir, &mut DeadGlobals::default(), keep, None)?;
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

fn inline(ir: &mut Ir, functions: &[Func]) {
    let (graph, mut inliner) = (crate::analysis::calls::CallGraph::new(ir), Inliner::default());
    let live = graph.live();
    let bounds = Bounds::new(ir, &Limits::default());
    inliner.start(ir, &graph, &live, Uncalled::Stays, bounds);
    live.iter().filter(|func| functions.contains(func)).for_each(|&func| inliner.fill(ir, func, |_, _| true));
}
