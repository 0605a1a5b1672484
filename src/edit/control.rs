//! Small edits of control flow.

use rustc_hash::FxHashSet;

use crate::grammar::Op;
use crate::ir::view::LoopMerge;
use crate::ir::{Builder, Func, Inst, Ir, Label, Value};

/// The block's instructions without its merge, its terminator and debug information.
pub fn body(ir: &Ir, block: Label) -> impl Iterator<Item = Inst> {
    let end = ir.body_end(block);
    ir.insts(block).take_while(move |&inst| inst != end).filter(|&inst| !ir.is_debug(inst))
}

/// Makes the block end in a plain branch, and drops its merge instruction.
pub fn branch_to(ir: &mut Ir, block: Label, target: Label) {
    if let Some(merge) = ir.merge_inst(block) {
        ir.remove(merge);
    }
    ir.rewrite(ir.terminator(block), Op::Branch, target);
}

/// Gives the phis of `block` an undefined value from each of its new predecessors `from`.
pub fn add_undefined_edges(ir: &mut Ir, block: Label, from: &[Label]) {
    let mut phis = ir.phi_cursor(block);
    while let Some(phi) = phis.next(ir).filter(|_| !from.is_empty()) {
        let undef = ir.undef(ir[phi].value_type());
        ir.push_operands(phi, &from.iter().map(|&from| (undef, from)).collect::<Vec<(Value, Label)>>());
    }
}

/// A new block that the predecessors `from` of `block` now branch to, with phis for what they bring. It ends in a
/// branch to `block`.
pub fn gather_edges(ir: &mut Ir, func: Func, block: Label, from: &[Label]) -> Label {
    let gathered = ir.add_block(func);
    Builder::at_end(gathered).branch(ir, block);
    let sources: FxHashSet<Label> = from.iter().copied().collect();
    from.iter().for_each(|&source| ir.retarget(source, block, gathered));
    let mut phis = ir.phi_cursor(block);
    while let Some(phi) = phis.next(ir) {
        let moved: Vec<(Value, Label)> = ir.incoming(phi).filter(|(_, source)| sources.contains(source)).collect();
        let (ty, builder) = (ir[phi].value_type(), Builder::at_start(gathered).carrying(ir[phi].value()));
        let value = if moved.is_empty() { ir.undef(ty) } else { builder.phi(ir, ty, &moved) };
        ir.retain_incoming(phi, |source| !sources.contains(&source));
        ir.push_operands(phi, (value, gathered));
    }
    gathered
}

/// Leaves a loop's header with its phis and `OpLoopMerge` alone, and gives the new block that has the rest.
pub fn empty_loop_header(ir: &mut Ir, func: Func, header: Label) -> Label {
    let Some(LoopMerge { inst: marker, merge, continue_target, .. }) = ir.loop_merge(header) else { return header };
    let (loc, rest) = (ir[marker].loc, ir.split_block(ir.body_start(header)));
    ir.move_before(marker, ir.def(header));
    Builder::at_end(header).located(loc).branch(ir, rest);
    let last = ir.terminator(rest);
    if continue_target == header && ir.successors(rest).any(|target| target == header) {
        let latch = ir.split_block(last);
        Builder::at_end(rest).located(loc).branch(ir, latch);
        ir.set(marker, LoopMerge::continue_target, latch);
    } else if ir[last].op != Op::Branch && ir.successors(rest).all(|to| to != merge && to != continue_target) {
        // Only a header may choose between two blocks of the loop without a merge of its own.
        let never = ir.add_block(func);
        Builder::at_end(never).effect(ir, Op::Unreachable, ());
        Builder::before(last).selection_merge(ir, never);
    }
    rest
}
