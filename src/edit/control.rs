//! Small edits of control flow.

use crate::grammar::Op;
use crate::ir::{Func, Id, Inst, Ir, Loc};

/// The block's instructions without its merge, its terminator and debug information.
pub fn body(ir: &Ir, block: Id) -> impl Iterator<Item = Inst> {
    let end = ir.body_end(block);
    ir.insts(block).take_while(move |&inst| inst != end).filter(|&inst| !ir.is_debug(inst))
}

/// Makes the block end in a plain branch, and drops its merge instruction.
pub fn branch_to(ir: &mut Ir, block: Id, target: Id) {
    if let Some(merge) = ir.merge_inst(block) {
        ir.remove(merge);
    }
    ir.rewrite(ir.terminator(block), Op::Branch, &[target]);
}

/// Gives the phis of `block` an undefined value from each of its new predecessors `from`.
pub fn add_undefined_edges(ir: &mut Ir, block: Id, from: &[Id]) {
    let mut phis = ir.phi_cursor(block);
    while let Some(phi) = phis.next(ir).filter(|_| !from.is_empty()) {
        let undef = ir.undef(ir[phi].ty);
        ir.push_args(phi, &from.iter().flat_map(|&from| [undef, from]).collect::<Vec<Id>>());
    }
}

/// A new block that the predecessors `from` of `block` now branch to, with phis for what they bring. It ends in a
/// branch to `block`.
pub fn gather_edges(ir: &mut Ir, func: Func, block: Id, from: &[Id]) -> Id {
    let gathered = ir.add_block(func);
    ir.append(gathered, Op::Branch, 0, &[block], Loc::NONE);
    let sources: rustc_hash::FxHashSet<Id> = from.iter().copied().collect();
    from.iter().for_each(|&source| ir.retarget(source, block, gathered));
    let mut phis = ir.phi_cursor(block);
    while let Some(phi) = phis.next(ir) {
        let moved = ir.incoming(phi).filter(|(_, source)| sources.contains(source));
        let moved: Vec<Id> = moved.flat_map(|(value, source)| [value, source]).collect();
        let value = if moved.is_empty() { ir.undef(ir[phi].ty) } else { ir.add_phi(gathered, ir[phi].ty, &moved) };
        if !moved.is_empty() {
            ir.copy_decorations(ir[phi].result, value, |_| true);
        }
        ir.retain_incoming(phi, |_, source| !sources.contains(&source));
        ir.push_args(phi, &[value, gathered]);
    }
    gathered
}

/// Leaves a loop's header with its phis and `OpLoopMerge` alone, and gives the new block that has the rest.
pub fn empty_loop_header(ir: &mut Ir, func: Func, header: Id) -> Id {
    let Some(merge) = ir.merge_inst(header) else { return header };
    let (merge_block, continue_target, loc) = (ir.arg(merge, 0), ir.arg(merge, 1), ir[merge].loc);
    let rest = ir.split_block(ir.body_start(header));
    ir.move_before(merge, ir.def(header));
    ir.append(header, Op::Branch, 0, &[rest], loc);
    let last = ir.terminator(rest);
    if continue_target == header && ir.successors(rest).any(|target| target == header) {
        let latch = ir.split_block(last);
        ir.append(rest, Op::Branch, 0, &[latch], loc);
        ir.set_arg(merge, 1, latch);
    } else if ir[last].op != Op::Branch && ir.successors(rest).all(|to| to != merge_block && to != continue_target) {
        // Only a header may choose between two blocks of the loop without a merge of its own.
        let never = ir.add_block(func);
        ir.append(never, Op::Unreachable, 0, &[], Loc::NONE);
        ir.insert_before(last, Op::SelectionMerge, 0, &[never, 0]);
    }
    rest
}
