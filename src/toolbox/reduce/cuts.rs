//! The ways to make a module smaller. None keeps its meaning, and the caller drops a result that is invalid.

use rustc_hash::FxHashMap;

use super::edits::*;
use crate::Result;
use crate::analysis::calls::CallGraph;
use crate::analysis::uses::Uses;
use crate::edit::control::body;
use crate::grammar::Op;
use crate::ir::view::{BranchIf, Switch};
use crate::ir::{Func, Inst, Ir, Label, Section};
use crate::passes::calls::inline::Uncalled;
use crate::passes::control::branches::Branches;
use crate::passes::control::merge_blocks::merge_blocks;
use crate::passes::dead::members::{DeadMembers, Gaps};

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
