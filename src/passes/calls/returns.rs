//! Gives a function the single exit that inlining needs.

use std::collections::BTreeMap;

use super::dominance::restore_dominance;
use super::nesting::Depths;
use crate::analysis::calls::CallGraph;
use crate::edit::control::{add_undefined_edges, gather_edges};
use crate::grammar::Op;
use crate::ir::view::{Call, Merge, ReturnValue};
use crate::ir::{Block, Builder, Cfg, Decoration, Func, Id, Inst, Ir, Label, Marks, StorageClass, Type, Value};
use crate::passes::control::branches::Branches;
use crate::passes::locals::ssa::Ssa;

/// The phis of a merge block become variables if there are more than this many, and more returns that break to it.
const MANY: usize = 16;

/// Whether the block is in a continue construct, or is a loop that is all continue construct.
pub fn repeats(cfg: &Cfg, block: Block) -> bool {
    cfg.place(block).in_continue || cfg.place(block).continue_target == Some(block)
}

/// Those of the functions that `callers` can call from a continue construct, at any depth.
pub fn called_in_continue(ir: &mut Ir, graph: &CallGraph, callers: &[Func]) -> Vec<Func> {
    let mut direct: Vec<Func> = Vec::new();
    for &func in callers.iter().filter(|&&func| graph.callees(func).next().is_some()) {
        if ir.may_have([Op::LoopMerge]) && ir.has_branches(func) {
            let cfg = ir.cfg(func);
            let code = cfg.blocks().filter(|&block| repeats(&cfg, block)).flat_map(|block| ir.insts(cfg.label(block)));
            direct.extend(code.filter_map(|inst| ir.function(Call::at(ir, inst)?.function)));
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
        for block in cfg.blocks().filter(|&block| cfg.is_reachable(block)) {
            let last = ir.terminator(cfg.label(block));
            let op = ir[last].op;
            if !op.is_abort() || ir.word_count(last) > 0 {
                continue;
            }
            if op != Op::Unreachable {
                let void = ir.void_type();
                let known = wrappers.iter().find(|wrapper| wrapper.0 == op).map(|wrapper| wrapper.1);
                let wrapper = known.unwrap_or_else(|| add_wrapper(ir, op, void));
                wrappers.extend(known.is_none().then_some((op, wrapper)));
                Builder::before(last).value(ir, Op::FunctionCall, void, wrapper);
            }
            let undef = returned_type(ir, func).map(|ty| ir.undef(ty));
            ir.rewrite(last, return_op(undef), undef);
        }
    }
    edits != ir.edits()
}

/// A function that holds the terminator `abort` alone.
fn add_wrapper(ir: &mut Ir, abort: Op, void: Type) -> Id {
    let signature = ir.intern_type(Op::TypeFunction, void);
    let wrapper = ir.add_function(void, signature);
    Builder::at_end(ir.add_block(wrapper)).effect(ir, abort, ());
    ir.function_id(wrapper)
}

fn returned_type(ir: &Ir, func: Func) -> Option<Type> {
    ir[ir.function_def(func)].ty().filter(|&ty| ir.op_of(ty) != Op::TypeVoid)
}

fn return_op(value: Option<Value>) -> Op {
    if value.is_some() { Op::ReturnValue } else { Op::Return }
}

fn returning_blocks<'a>(ir: &'a Ir, cfg: &'a Cfg) -> impl Iterator<Item = Block> + 'a {
    cfg.blocks().filter(|&block| ir[ir.terminator(cfg.label(block))].op.is_return())
}

fn is_in_construct(cfg: &Cfg, block: Block) -> bool {
    cfg.place(block).construct.is_some()
}

/// The header of the construct that a return from the block must break out of first: a loop, or else a switch.
fn first_break(cfg: &Cfg, block: Block) -> Option<Block> {
    cfg.place(block).in_loop.or(cfg.place(block).breakable)
}

/// Whether the function has several returns, or one inside a construct.
pub fn is_needed(ir: &Ir, cfg: &Cfg) -> bool {
    returning_blocks(ir, cfg).enumerate().any(|(earlier, block)| earlier > 0 || is_in_construct(cfg, block))
}

/// Whether [`merge`] would put the body in a switch.
pub fn has_nested_return(ir: &mut Ir, func: Func) -> bool {
    ir.has_branches(func) && {
        let cfg = ir.cfg(func);
        returning_blocks(ir, &cfg).any(|block| cfg.is_reachable(block) && is_in_construct(&cfg, block))
    }
}

/// Whether [`merge`] would leave a block in more than `limit` constructs.
pub fn would_nest_past(ir: &mut Ir, func: Func, limit: u32) -> bool {
    let cfg = ir.cfg(func);
    cfg.len() > limit as usize && Depths::default().deepest(&cfg) >= limit && has_nested_return(ir, func)
}

/// Leaves at most one return, outside every construct. A structured function must have no unreachable code.
///
/// The body goes in a switch of one case, which a return breaks out of. From inside a loop or another switch it can
/// only break out of that, so it sets a flag, and a test after that construct breaks again.
pub fn merge(ir: &mut Ir, func: Func, ssa: &mut Ssa) {
    let cfg = ir.cfg(func);
    if !is_needed(ir, &cfg) {
        return;
    }
    let returns: Vec<Block> = returning_blocks(ir, &cfg).collect();
    let is_nested = returns.iter().any(|&block| is_in_construct(&cfg, block));
    let is_indirect = returns.iter().any(|&block| first_break(&cfg, block).is_some());
    let (exit, ty, entry) = (ir.add_block(func), returned_type(ir, func), cfg.label(Block::ENTRY));
    let result = ty.filter(|_| is_indirect).map(|ty| Builder::at_start(entry).variable(ir, StorageClass::Function, ty));
    let mut breaks = is_indirect.then(|| Breaks::new(ir, entry));

    let mut incoming: Vec<(Value, Label)> = Vec::new();
    for &block in &returns {
        let (label, last) = (cfg.label(block), ir.terminator(cfg.label(block)));
        if let Some(ReturnValue { value, .. }) = ReturnValue::at(ir, last) {
            match result {
                Some(result) => _ = Builder::before(last).store(ir, result, value),
                None => incoming.push((value, label)),
            }
        }
        if let Some((breaks, header)) = breaks.as_mut().zip(first_break(&cfg, block)) {
            let yes = ir.boolean(true);
            Builder::before(last).store(ir, breaks.flag, yes);
            breaks.sources.entry(header).or_default().push(label);
        }
        ir.rewrite(last, Op::Branch, exit);
    }
    if let Some(breaks) = breaks {
        breaks.lead_out(ir, func, &cfg, exit);
    }

    let loc = returns.last().map(|&block| ir[ir.terminator(cfg.label(block))].loc).unwrap_or_default();
    let at_exit = Builder::at_end(exit).located(loc);
    let value = ty.map(|ty| match result {
        Some(result) => at_exit.load(ir, ty, result),
        None => Builder::at_start(exit).phi(ir, ty, &incoming),
    });
    at_exit.effect(ir, return_op(value), value);
    for carrier in result.into_iter().chain(value) {
        ir.carry(ir.function_id(func), carrier);
    }
    if is_nested {
        let (zero, body) = (ir.uint(0), ir.split_block(ir.body_end(entry)));
        Builder::at_end(entry).selection_merge(ir, exit);
        Builder::at_end(entry).effect(ir, Op::Switch, (zero, body));
    }
    if is_indirect {
        Branches::default().prune(ir, func);
        restore_dominance(ir, func, ssa);
    }
}

/// Passes the values of the block's phis through variables, which cost nothing for a new predecessor.
fn demote_phis(ir: &mut Ir, func: Func, block: Label) {
    let phis: Vec<Inst> = ir.phis(block).filter(|&phi| !ir.is_barred_from_phis(ir[phi].value_type())).collect();
    let (entry, mut anchor) = (ir.entry_block(func), ir.body_start(block));
    // Stores go at the ends of blocks, and the block may be its own predecessor, so each load goes before all else.
    for phi in phis.into_iter().rev() {
        let (result, ty) = (ir[phi].value(), ir[phi].value_type());
        let variable = Builder::at_start(entry).variable(ir, StorageClass::Function, ty);
        if ir.marks(result).intersects(Marks::RELAXED_PRECISION) {
            ir.decorate(variable, Decoration::RelaxedPrecision, ());
        }
        if ir.storage_class(ir.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer) {
            ir.decorate(variable, Decoration::AliasedPointer, ());
        }
        let incoming: Vec<(Value, Label)> = ir.incoming(phi).collect();
        ir.move_before(phi, anchor);
        ir.rewrite(phi, Op::Load, variable);
        anchor = phi;
        for (value, from) in incoming {
            Builder::before(ir.body_end(from)).store(ir, variable, value);
        }
    }
}

/// The returns that must break out of loops and switches to reach the exit.
struct Breaks {
    /// A variable that says whether the function has returned.
    flag: Value,
    bool_type: Type,
    /// By the header of each construct that a return leaves, the blocks that will break out of it for that.
    sources: BTreeMap<Block, Vec<Label>>,
}

impl Breaks {
    fn new(ir: &mut Ir, entry: Label) -> Breaks {
        let (bool_type, no) = (ir.bool_type(), ir.boolean(false));
        let flag = Builder::at_start(entry).variable(ir, StorageClass::Function, bool_type);
        Builder::before(ir.body_start(entry)).store(ir, flag, no);
        Breaks { flag, bool_type, sources: BTreeMap::new() }
    }

    /// From the inside out, makes the branches to `exit` end at their construct's merge, which then tests the flag.
    fn lead_out(mut self, ir: &mut Ir, func: Func, cfg: &Cfg, exit: Label) {
        while let Some((header, mut sources)) = self.sources.pop_last() {
            let Some(merge) = cfg.place(header).merge else { continue };
            let merge_label = cfg.label(merge);
            sources.iter().for_each(|&source| ir.retarget(source, exit, merge_label));
            if sources.len() > MANY && ir.phis(merge_label).nth(MANY).is_some() {
                demote_phis(ir, func, merge_label);
            }
            add_undefined_edges(ir, merge_label, &sources);
            sources.extend(cfg.predecessors(merge).iter().filter(|&from| from < merge).map(|from| cfg.label(from)));
            let test = gather_edges(ir, func, merge_label, &sources);
            ir.set(ir.body_end(cfg.label(header)), Merge::merge, test);
            let last = ir.terminator(test);
            if cfg.is_reachable(merge) {
                let has_returned = Builder::before(last).load(ir, self.bool_type, self.flag);
                ir.rewrite(last, Op::BranchConditional, (has_returned, exit, merge_label));
            } else {
                ir.rewrite(last, Op::Branch, exit);
                ir.remove_block(merge_label);
            }
            if let Some(outer) = first_break(cfg, header) {
                self.sources.entry(outer).or_default().push(test);
            }
        }
    }
}
