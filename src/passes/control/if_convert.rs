//! Turns the phis that end an `if` into selects.

use crate::analysis::effects::{Effect, can_speculate, effect};
use crate::edit::control::{body, branch_to};
use crate::grammar::Op;
use crate::ir::view::{Branch, BranchIf, SelectionMerge};
use crate::ir::{Block, Builder, Cfg, Func, Id, Inst, Ir, Label, SelectionControl, Type, Value};

/// The most instructions of one arm that may run when the arm would not have, without and with a `Flatten` hint.
const SPECULATED: usize = 6;
const SPECULATED_WHEN_ASKED: usize = 64;

/// The most components of a vector that a select is made for.
const MAX_LANES: usize = 16;

/// An `if` whose merge block has exactly two predecessors.
#[derive(Clone, Copy)]
struct Diamond {
    header: Block,
    merge: Block,
    /// The predecessors of `merge`.
    ends: [Block; 2],
    branch: BranchIf,
    control: SelectionControl,
}

fn diamond(ir: &Ir, cfg: &Cfg, header: Block) -> Option<Diamond> {
    let (label, merge) = (cfg.label(header), cfg.place(header).merge?);
    if cfg.is_loop_header(header) || cfg.is_loop_header(merge) {
        return None;
    }
    let control = SelectionMerge::at(ir, ir.merge_inst(label)?)?.control;
    let (branch, ends) = (BranchIf::at(ir, ir.terminator(label))?, cfg.predecessors(merge).exactly()?);
    (branch.on_true != branch.on_false && cfg.is_reachable(header) && !control.contains(SelectionControl::DontFlatten))
        .then_some(Diamond { header, merge, ends, branch, control })
}

/// Removes each `if` whose arms are short and free of effects.
pub fn flatten(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    let mut arms: Vec<Label> = Vec::new();
    for header in cfg.blocks().rev() {
        let Some(diamond) = diamond(ir, &cfg, header) else { continue };
        let (label, merge, branch) = (cfg.label(header), cfg.label(diamond.merge), diamond.branch);
        arms.clear();
        let Some(true_end) = arm_end(ir, &cfg, diamond, branch.on_true, &mut arms) else { continue };
        let Some(false_end) = arm_end(ir, &cfg, diamond, branch.on_false, &mut arms) else { continue };
        let is_selectable = |ty: Type| can_select(ir, ty) || ir.op_of(ty) == Op::TypeMatrix && ir.is_at_least(4);
        if true_end == false_end || !ir.phis(merge).all(|phi| is_selectable(ir[phi].value_type())) {
            continue;
        }
        let anchor = ir.body_end(label);
        for &block in &arms {
            let mut cursor = ir.cursor(block);
            while let Some(inst) = cursor.next(ir) {
                if !ir.is_debug(inst) && ir[inst].op != Op::Branch {
                    ir.move_before(inst, anchor);
                }
            }
            ir.remove_block(block);
        }
        let (mut phis, mut selects) = (ir.phi_cursor(merge), Selects::new(branch.condition, anchor));
        while let Some(phi) = phis.next(ir) {
            selects.convert(ir, phi, cfg.label(true_end));
        }
        branch_to(ir, label, merge);
    }
}

/// The block from which the arm at `start` reaches the merge block, if the arm is a short straight line that is safe to
/// run. Adds the arm's blocks to `blocks`.
fn arm_end(ir: &Ir, cfg: &Cfg, diamond: Diamond, start: Label, blocks: &mut Vec<Label>) -> Option<Block> {
    let mut budget =
        if diamond.control.contains(SelectionControl::Flatten) { SPECULATED_WHEN_ASKED } else { SPECULATED };
    let (mut end, mut label) = (diamond.header, start);
    while label != cfg.label(diamond.merge) {
        let block = cfg.block(label).filter(|&block| end < block && block < diamond.merge)?;
        let branch = Branch::at(ir, ir.terminator(label))?;
        if ir.merge_inst(label).is_some() || blocks.len() > 32 {
            return None;
        }
        for inst in body(ir, label) {
            let ty = ir[inst].ty()?;
            if !can_speculate(ir, inst) || ir.scalar(ty).is_none() && ir.part_count(ty).is_none() {
                return None;
            }
            let is_free = matches!(ir[inst].op, Op::CompositeExtract | Op::VectorShuffle | Op::Bitcast);
            budget = budget.checked_sub(if is_free { 0 } else { 1 + 2 * usize::from(ir[inst].op == Op::ExtInst) })?;
        }
        blocks.push(label);
        (end, label) = (block, branch.target);
    }
    Some(end)
}

/// Converts each phi whose two values are at hand, or are the same computation, and leaves the blocks as they are.
pub fn select_phis(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for header in cfg.blocks() {
        let Some(Diamond { merge, ends: [a, b], branch, .. }) = diamond(ir, &cfg, header) else { continue };
        let ends_arm = |end: Block, start: Label| match cfg.block(start) {
            Some(start) if start == merge => end == header,
            Some(start) => {
                cfg.dominates(start, end) && cfg.predecessors(start).iter().all(|from| from == header || from >= start)
            }
            None => false,
        };
        let is_in_order =
            |&(first, second): &(Block, Block)| ends_arm(first, branch.on_true) && ends_arm(second, branch.on_false);
        let Some((true_end, _)) = [(a, b), (b, a)].into_iter().find(is_in_order) else { continue };

        let mut selects = Selects::new(branch.condition, ir.body_start(cfg.label(merge)));
        let mut phis = ir.phi_cursor(cfg.label(merge));
        while let Some(phi) = phis.next(ir) {
            let Some([(first, _), (second, _)]) = two_incoming(ir, phi) else { continue };
            let pair = [first, second].map(Id::from);
            if pair.iter().all(|&id| is_at_hand(ir, &cfg, id, header)) {
                if can_select(ir, ir[phi].value_type()) {
                    selects.convert(ir, phi, cfg.label(true_end));
                }
            } else if hoist_common(ir, &cfg, header, pair, 4) {
                ir.replace(ir[phi].value(), first);
            }
        }
    }
}

fn two_incoming(ir: &Ir, phi: Inst) -> Option<[(Value, Label); 2]> {
    let mut incoming = ir.incoming(phi);
    Some([incoming.next()?, incoming.next()?])
}

/// Whether the id can be used at the end of the header.
fn is_at_hand(ir: &Ir, cfg: &Cfg, id: Id, header: Block) -> bool {
    ir.block_of(ir.def(id)).is_none_or(|home| cfg.dominates(cfg.block(home), header))
}

/// If two ids are the same pure computation, at most `depth` instructions deep, moves the first up to the header.
fn hoist_common(ir: &mut Ir, cfg: &Cfg, header: Block, [a, b]: [Id; 2], depth: u32) -> bool {
    let (first, second) = (ir.def(a), ir.def(b));
    if a == b && is_at_hand(ir, cfg, a, header) {
        return true;
    }
    let is_alike =
        (ir[first].op, ir[first].ty(), ir.kinds(first)) == (ir[second].op, ir[second].ty(), ir.kinds(second));
    if depth == 0
        || !is_alike
        || ir.word_count(first) > 6
        || effect(ir, first) != Effect::Pure
        || !ir.same_decorations(a, b)
    {
        return false;
    }
    let is_same = (0..ir.word_count(first)).all(|at| match [first, second].map(|inst| ir.operand::<Id>(inst, at)) {
        [Some(a), Some(b)] => hoist_common(ir, cfg, header, [a, b], depth - 1),
        _ => ir.words(first).get(at) == ir.words(second).get(at),
    });
    if is_same && !is_at_hand(ir, cfg, a, header) {
        ir.move_before(first, ir.body_end(cfg.label(header)));
    }
    is_same
}

/// Whether a select of the type is valid in every version. Where a phi of pointers is valid, so is a select.
fn can_select(ir: &Ir, ty: Type) -> bool {
    let (component, count) = ir.lanes(ty);
    ir.op_of(ty) == Op::TypePointer || ir.scalar(component).is_some() && count as usize <= MAX_LANES
}

/// Makes the selects of one `if`.
struct Selects {
    anchor: Inst,
    condition: Value,
    /// Vectors that repeat the condition, by their number of components.
    spread: [Option<Value>; MAX_LANES + 1],
}

impl Selects {
    fn new(condition: Value, anchor: Inst) -> Selects {
        Selects { anchor, condition, spread: [None; MAX_LANES + 1] }
    }

    fn convert(&mut self, ir: &mut Ir, phi: Inst, true_end: Label) {
        let Some([(first, from), (second, _)]) = two_incoming(ir, phi) else { return };
        let arms = if from == true_end { (first, second) } else { (second, first) };
        let condition = self.condition_for(ir, ir[phi].value_type());
        ir.rewrite(phi, Op::Select, (condition, arms));
        ir.move_before(phi, self.anchor);
        ir.set_loc(phi, ir[self.anchor].loc);
    }

    /// A scalar condition selects between vectors only from SPIR-V 1.4.
    fn condition_for(&mut self, ir: &mut Ir, ty: Type) -> Value {
        let lanes = (ir.lanes(ty).1 as usize).min(MAX_LANES);
        if ir.is_at_least(4) || lanes <= 1 {
            return self.condition;
        }
        *self.spread[lanes].get_or_insert_with(|| {
            let ty = ir.vector_type(ir.type_of(self.condition), lanes as u32);
            Builder::before(self.anchor).construct(ir, ty, &[self.condition; MAX_LANES][..lanes])
        })
    }
}
