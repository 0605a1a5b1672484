//! Gives a function the single exit that inlining needs.

use super::dominance::restore_dominance;
use crate::analysis::calls::CallGraph;
use crate::edit::control::{add_undefined_edges, gather_edges};
use crate::grammar::{Decoration, Op};
use crate::ir::{Cfg, Func, Id, Ir, Loc};
use crate::passes::control::branches::Branches;
use crate::support::graph::NONE;

/// Whether the block is in a continue construct, or is a loop that is all continue construct.
pub fn repeats(cfg: &Cfg, block: u32) -> bool {
    cfg.place(block).in_continue || cfg.place(block).continue_target == block
}

/// Those of the functions that `callers` can call from a continue construct, at any depth.
pub fn called_in_continue(ir: &mut Ir, graph: &CallGraph, callers: &[Func]) -> Vec<Func> {
    let mut direct: Vec<Func> = Vec::new();
    for &func in callers.iter().filter(|&&func| graph.callees(func).next().is_some()) {
        if ir.may_have([Op::LoopMerge]) && ir.has_branches(func) {
            let cfg = ir.cfg(func);
            let code =
                (0..cfg.len()).filter(|&block| repeats(&cfg, block)).flat_map(|block| ir.insts(cfg.label(block)));
            direct.extend(
                code.filter(|&inst| ir[inst].op == Op::FunctionCall).filter_map(|call| ir.function(ir.arg(call, 0))),
            );
        }
    }
    if direct.is_empty() { direct } else { graph.reached(direct) }
}

/// In functions that a continue construct can call, moves `OpKill` and its like into functions of their own, so that
/// the rest can be inlined. Says whether it did.
pub fn wrap_aborts(ir: &mut Ir, graph: &CallGraph) -> bool {
    if !ir.may_have([Op::LoopMerge]) {
        return false;
    }
    let mut wrappers: Vec<(Op, Id)> = Vec::new();
    let (edits, bodies) = (ir.edits(), ir.bodies());
    for func in called_in_continue(ir, graph, &bodies) {
        let cfg = ir.cfg(func);
        for block in (0..cfg.len()).filter(|&block| cfg.is_reachable(block)) {
            let last = ir.terminator(cfg.label(block));
            let op = ir[last].op;
            if !op.is_abort() || ir.arg_count(last) > 0 {
                continue;
            }
            if op != Op::Unreachable {
                let void = ir.void_type();
                if !wrappers.iter().any(|wrapper| wrapper.0 == op) {
                    let ty = ir.intern(Op::TypeFunction, 0, &[void]);
                    let wrapper = ir.add_function(void, 0, ty);
                    let entry = ir.add_block(wrapper);
                    ir.append(entry, op, 0, &[], Loc::NONE);
                    wrappers.push((op, ir.function_id(wrapper)));
                }
                let wrapper = wrappers.iter().find(|wrapper| wrapper.0 == op).map_or(0, |wrapper| wrapper.1);
                ir.insert_before(last, Op::FunctionCall, void, &[wrapper]);
            }
            match returned_type(ir, func) {
                Some(ty) => {
                    let undef = ir.undef(ty);
                    ir.rewrite(last, Op::ReturnValue, &[undef]);
                }
                None => ir.rewrite(last, Op::Return, &[]),
            }
        }
    }
    edits != ir.edits()
}

fn returned_type(ir: &Ir, func: Func) -> Option<Id> {
    Some(ir[ir.function_def(func)].ty).filter(|&ty| ir.op_of(ty) != Op::TypeVoid)
}

fn returning_blocks<'a>(ir: &'a Ir, cfg: &'a Cfg) -> impl Iterator<Item = u32> + 'a {
    (0..cfg.len()).filter(|&block| ir[ir.terminator(cfg.label(block))].op.is_return())
}

/// Whether the function has several returns, or one inside a construct.
pub fn is_needed(ir: &Ir, cfg: &Cfg) -> bool {
    returning_blocks(ir, cfg).enumerate().any(|(earlier, block)| earlier > 0 || cfg.place(block).construct != NONE)
}

/// Whether [`merge`] would put the body in a switch.
pub fn has_nested_return(ir: &mut Ir, func: Func) -> bool {
    ir.has_branches(func) && {
        let cfg = ir.cfg(func);
        returning_blocks(ir, &cfg).any(|block| cfg.is_reachable(block) && cfg.place(block).construct != NONE)
    }
}

/// Leaves at most one return, outside every construct. A structured function must have no unreachable code.
///
/// The body goes in a switch of one case, which a return breaks out of. From inside a loop or another switch it can
/// only break out of that, so it sets a flag, and a test after that construct breaks again.
pub fn merge(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    if !is_needed(ir, &cfg) {
        return;
    }
    let returns: Vec<u32> = returning_blocks(ir, &cfg).collect();
    let is_nested = returns.iter().any(|&block| cfg.place(block).construct != NONE);
    let leaves = |block: u32| {
        Some(cfg.place(block).in_loop).filter(|&header| header != NONE).unwrap_or(cfg.place(block).breakable)
    };
    let is_indirect = returns.iter().any(|&block| leaves(block) != NONE);
    let (exit, ty, entry) = (ir.add_block(func), returned_type(ir, func), cfg.label(0));
    let result = ty.filter(|_| is_indirect).map(|ty| ir.add_local(func, ty));
    let mut flag = 0;
    if is_indirect {
        let (bool_type, no) = (ir.bool_type(), ir.boolean(false));
        flag = ir.add_local(func, bool_type);
        ir.insert_before(ir.body_start(entry), Op::Store, 0, &[flag, no]);
    }

    // Each construct that a return leaves, with the blocks that will break out of it for that.
    let mut breaks: std::collections::BTreeMap<u32, Vec<Id>> = Default::default();
    let mut incoming: Vec<Id> = Vec::new();
    for &block in &returns {
        let (label, last) = (cfg.label(block), ir.terminator(cfg.label(block)));
        match result {
            Some(result) if ir.arg_count(last) > 0 => {
                _ = ir.insert_before(last, Op::Store, 0, &[result, ir.arg(last, 0)])
            }
            _ => incoming.extend(ir.arg_ids(last).flat_map(|value| [value, label])),
        }
        if leaves(block) != NONE {
            let yes = ir.boolean(true);
            ir.insert_before(last, Op::Store, 0, &[flag, yes]);
            breaks.entry(leaves(block)).or_default().push(label);
        }
        ir.rewrite(last, Op::Branch, &[exit]);
    }
    while let Some((header, mut sources)) = breaks.pop_last() {
        let merge = cfg.place(header).merge;
        let merge_label = cfg.label(merge);
        sources.iter().for_each(|&source| ir.retarget(source, exit, merge_label));
        add_undefined_edges(ir, merge_label, &sources);
        sources.extend(cfg.predecessors.edges(merge).iter().filter(|&&from| from < merge).map(|&from| cfg.label(from)));
        let test = gather_edges(ir, func, merge_label, &sources);
        ir.set_arg(ir.body_end(cfg.label(header)), 0, test);
        let last = ir.terminator(test);
        if cfg.is_reachable(merge) {
            let has_returned = ir.insert_before(last, Op::Load, ir.pointee(ir.type_of(flag)), &[flag]);
            ir.rewrite(last, Op::BranchConditional, &[has_returned, exit, merge_label]);
        } else {
            ir.rewrite(last, Op::Branch, &[exit]);
            ir.remove_block(merge_label);
        }
        if leaves(header) != NONE {
            breaks.entry(leaves(header)).or_default().push(test);
        }
    }

    let loc = ir[ir.terminator(cfg.label(returns[returns.len() - 1]))].loc;
    let value = ty.map(|ty| match result {
        Some(result) => ir.append(exit, Op::Load, ty, &[result], loc),
        None => ir.add_phi(exit, ty, &incoming),
    });
    ir.append(exit, if value.is_some() { Op::ReturnValue } else { Op::Return }, 0, value.as_slice(), loc);
    for id in result.into_iter().chain(value) {
        ir.copy_decorations(ir.function_id(func), id, |kind| kind == Decoration::RelaxedPrecision);
    }
    if is_nested {
        let (zero, body) = (ir.uint(0), ir.split_block(ir.body_end(entry)));
        ir.append(entry, Op::SelectionMerge, 0, &[exit, 0], Loc::NONE);
        ir.append(entry, Op::Switch, 0, &[zero, body], Loc::NONE);
    }
    if is_indirect {
        Branches::default().prune(ir, func);
        restore_dominance(ir, func);
    }
}
