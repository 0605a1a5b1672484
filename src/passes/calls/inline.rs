//! Replaces calls by the code that they call.
//!
//! A function is filled from the top down: each inlined body is searched for calls in its new place. The last call of a
//! function takes its body rather than a copy. So a chain of calls costs its length, and not the square of it.

use super::locations::Relocation;
use super::returns;
use crate::analysis::calls::CallGraph;
use crate::analysis::pointers;
use crate::edit::control::empty_loop_header;
use crate::edit::copy_blocks::{copy_blocks, copy_of};
use crate::grammar::{
    Capability, Decoration, FunctionControl, FunctionParameterAttribute, Op, ShaderDebugInfo, StorageClass,
};
use crate::ir::{Func, Id, Inst, Ir, Marks, SideTable};
use crate::passes::control::branches::Branches;
use crate::support::spare::refill;

/// The most instructions that one run may copy, beyond four times the module's own.
const BUDGET: usize = 500_000;

/// What the inliner knows about one function.
#[derive(Clone, Copy, Default)]
struct Callee {
    /// Calls to it that are left, and one more if it must stay without them.
    calls: u32,
    /// Whether it is recursive, or asks not to be inlined, or has no body.
    is_barred: bool,
    /// Whether [`Inliner::start`] has passed it.
    is_counted: bool,
    /// Whether it can run as part of a continue construct.
    in_continue: bool,
    /// Set once it has a single exit.
    shape: Option<Shape>,
}

#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    /// Whether it can end the invocation, which no path through a continue construct may.
    aborts: bool,
}

#[derive(Default)]
pub struct Inliner {
    callees: Vec<Callee>,
    budget: usize,
    pub is_over_budget: bool,
    /// Whether a variable has taken the qualifiers of a parameter.
    pub has_decorated: bool,
    /// From the callee's ids to those of its copy.
    copies: SideTable<Id>,
    /// From a block that was split at a call to the block that now has its terminator.
    ends: SideTable<Id>,
    split: Vec<Id>,
    /// Blocks to search, and whether each is in a continue construct.
    work: Vec<(Id, bool)>,
    blocks: Vec<Id>,
    relocation: Relocation,
    branches: Branches,
}

impl Inliner {
    /// `live` is the graph's. With `keeps_callees`, a callee stays in the module when its last call is gone.
    pub fn start(&mut self, ir: &mut Ir, graph: &CallGraph, live: &[Func], keeps_callees: bool) {
        let callees = &mut self.callees;
        refill(callees, ir.function_limit(), Callee { calls: keeps_callees.into(), ..Callee::default() });
        graph.roots.iter().for_each(|root| callees[root.index()].calls += 1);
        for &func in live {
            for callee in graph.callees(func) {
                callees[callee.index()].calls += 1;
                callees[callee.index()].is_barred |= !callees[callee.index()].is_counted;
            }
            callees[func.index()].is_counted = true;
            callees[func.index()].is_barred |= !may_inline(ir, func);
        }
        for func in returns::called_in_continue(ir, graph, live) {
            callees[func.index()].in_continue = true;
        }
        self.has_decorated = false;
        (self.budget, self.is_over_budget) = (BUDGET + 4 * ir.inst_limit(), false);
    }

    /// Whether the function's one caller can take its body.
    pub fn is_moved(&self, func: Func, graph: &CallGraph) -> bool {
        let callee = self.callees[func.index()];
        callee.calls == 1 && !callee.is_barred && graph.roots.binary_search(&func).is_err()
    }

    pub fn calls(&self, func: Func) -> u32 {
        self.callees[func.index()].calls
    }

    pub fn is_barred(&self, func: Func) -> bool {
        self.callees[func.index()].is_barred
    }

    /// Keeps the calls to a function.
    pub fn bar(&mut self, func: Func) {
        self.callees[func.index()].is_barred = true;
    }

    /// Inlines each call in `func` that passes `wanted`, and each such call that this brings in.
    pub fn fill(&mut self, ir: &mut Ir, func: Func, mut wanted: impl FnMut(&Ir, Inst) -> bool) {
        self.callees[func.index()].shape = None;
        let (cfg, outer) = (ir.cfg(func), self.callees[func.index()].in_continue);
        self.work.extend((0..cfg.len()).rev().map(|block| (cfg.label(block), outer || returns::repeats(&cfg, block))));
        while let Some((block, in_continue)) = self.work.pop() {
            // From the end, so that each split moves only the instructions since the last.
            let mut inst = ir.terminator(block);
            while ir.is_placed(inst) && ir[inst].op != Op::Label {
                let callee = ir.function(ir.arg(inst, 0)).filter(|_| ir[inst].op == Op::FunctionCall);
                inst = match callee.filter(|&callee| callee != func && wanted(ir, inst)) {
                    Some(callee) => self.inline(ir, func, inst, callee, in_continue),
                    None => ir.prev(inst),
                };
            }
        }
        if !self.split.is_empty() {
            self.mend_phis(ir, func);
            self.branches.prune(ir, func);
        }
    }

    /// Gives the instruction at which the search goes on.
    fn inline(&mut self, ir: &mut Ir, func: Func, call: Inst, callee: Func, in_continue: bool) -> Inst {
        let Callee { calls, is_barred, .. } = self.callees[callee.index()];
        if is_barred {
            return ir.prev(call);
        }
        let Shape { size, aborts } = self.prepare(ir, callee);
        let is_copy = calls > 1;
        self.is_over_budget |= is_copy && size > self.budget;
        if aborts && in_continue || is_copy && size > self.budget {
            return ir.prev(call);
        }
        let is_straight = ir[ir.terminator(ir.entry_block(callee))].op.is_return();
        let block = ir.block_of(call);
        if !is_straight && ir.merge_inst(block).is_some_and(|merge| ir[merge].op == Op::LoopMerge) {
            let is_own_continue = ir.arg(ir.body_end(block), 1) == block;
            let rest = empty_loop_header(ir, func, block);
            self.work.push((rest, in_continue && (!is_own_continue || self.callees[func.index()].in_continue)));
            return Inst::NONE;
        }
        self.callees[callee.index()].calls -= 1;
        self.budget -= if is_copy { size } else { 0 };
        self.relocation.start(ir, call);
        self.has_decorated |= pass_on_qualifiers(ir, call, callee);

        let first_work = self.work.len();
        if is_straight {
            self.work.push((ir.entry_block(callee), in_continue));
        } else {
            let cfg = ir.cfg(callee);
            self.work.extend((0..cfg.len()).map(|at| (cfg.label(at), in_continue || returns::repeats(&cfg, at))));
        }
        self.blocks.clear();
        self.blocks.extend(self.work[first_work..].iter().map(|work| work.0));
        if is_copy {
            self.copy_body(ir, func, call, callee)
        } else {
            self.take_body(ir, func, call, callee)
        }
        self.work[first_work..].iter_mut().zip(&self.blocks).for_each(|(work, &block)| work.0 = block);
        self.adopt_body(ir, func);
        if is_straight {
            self.work.pop();
        }
        self.connect(ir, call, is_straight)
    }

    fn prepare(&mut self, ir: &mut Ir, callee: Func) -> Shape {
        *self.callees[callee.index()].shape.get_or_insert_with(|| {
            if ir.has_branches(callee) {
                self.branches.prune(ir, callee);
                returns::merge(ir, callee);
            }
            let ends = |&block: &Id| ir[ir.terminator(block)].op.is_abort();
            let aborting: Vec<Id> = ir.blocks(callee).filter(ends).collect();
            let aborts = aborting.iter().any(|&block| {
                let cfg = ir.cfg(callee);
                cfg.is_reachable(cfg.number(block))
            });
            Shape { size: ir.code(callee).filter(|&inst| !ir.is_debug(inst)).count(), aborts }
        })
    }

    fn take_body(&mut self, ir: &mut Ir, func: Func, call: Inst, callee: Func) {
        for at in 1..ir.arg_count(call) {
            let Some(parameter) = ir.params(callee).next() else { break };
            ir.replace(ir[parameter].result, ir.arg(call, at));
        }
        self.blocks.iter().for_each(|&block| ir.move_block(block, func));
        ir.remove_function(callee);
    }

    fn copy_body(&mut self, ir: &mut Ir, func: Func, call: Inst, callee: Func) {
        self.copies.clear();
        let mut non_uniform: Vec<Id> = Vec::new();
        for (parameter, at) in ir.params(callee).map(|inst| ir[inst].result).zip(1..) {
            self.copies.set(parameter, ir.arg(call, at));
            non_uniform.extend(ir.marks(parameter).any(Marks::NON_UNIFORM).then(|| ir.arg(call, at)));
        }
        non_uniform.into_iter().for_each(|argument| ir.mark_non_uniform(argument));
        copy_blocks(ir, func, &self.blocks, &mut self.copies);
        for block in &mut self.blocks {
            *block = self.copies.get(*block);
            let calls = ir.insts(*block).filter(|&inst| ir[inst].op == Op::FunctionCall);
            calls
                .filter_map(|call| ir.function(ir.arg(call, 0)))
                .for_each(|inner| self.callees[inner.index()].calls += 1);
        }
    }

    /// Gives the body's variables to the caller, and its scopes the call's place.
    fn adopt_body(&mut self, ir: &mut Ir, func: Func) {
        if self.relocation.is_needed() || ir.has_debug_info() {
            for &block in &self.blocks {
                self.relocation.relocate(ir, ir.def(block));
                let mut cursor = ir.cursor(block);
                while let Some(inst) = cursor.next(ir) {
                    match ir.debug_op(inst) {
                        Some(ShaderDebugInfo::DebugFunctionDefinition) => ir.remove(inst),
                        _ => self.relocation.relocate(ir, inst),
                    }
                }
            }
        }
        let (start, home) = (ir.body_start(self.blocks[0]), ir.def(ir.entry_block(func)));
        let mut cursor = ir.cursor(self.blocks[0]);
        while let Some(inst) = cursor.next(ir).filter(|&inst| inst != start) {
            let initializer = match ir[inst].op {
                Op::Variable => 1,
                Op::UntypedVariableKHR => 2,
                _ => continue,
            };
            // The call may run many times.
            if initializer < ir.arg_count(inst) {
                ir.insert_before(start, Op::Store, 0, &[ir[inst].result, ir.arg(inst, initializer)]);
                ir.truncate_args(inst, initializer);
            }
            ir.move_after(inst, home);
        }
    }

    /// Puts the body in the call's place. Gives the instruction that then precedes the rest of the call's block.
    fn connect(&mut self, ir: &mut Ir, call: Inst, is_straight: bool) -> Inst {
        let (block, entry, result) = (ir.block_of(call), self.blocks[0], ir[call].result);
        let exit = self.blocks.iter().copied().find(|&block| ir[ir.terminator(block)].op.is_return());
        let last = exit.map_or(Inst::NONE, |exit| ir.terminator(exit));
        let value = match ir[last].op {
            Op::ReturnValue => ir.arg(last, 0),
            _ if ir.op_of(ir[call].ty) == Op::TypeVoid => 0,
            _ => ir.undef(ir[call].ty),
        };
        ir.remove(last);
        if is_straight {
            let mut cursor = ir.cursor(entry);
            while let Some(inst) = cursor.next(ir) {
                ir.move_before(inst, call);
            }
            ir.remove_block(entry);
        } else if let Some(func) = ir.function_of(call) {
            let exit = exit.unwrap_or_else(|| ir.add_block(func));
            ir.move_tail(ir.next(call), exit);
            ir.insert_after(call, Op::Branch, 0, &[entry]);
            if self.ends.get(block) == 0 {
                self.ends.set(block, exit);
                self.split.push(block);
            }
        }
        let before = ir.prev(call);
        ir.replace(result, value);
        ir.remove(call);
        before
    }

    fn mend_phis(&mut self, ir: &mut Ir, func: Func) {
        // A block's end can only have been split later than the block itself.
        for &block in self.split.iter().rev() {
            let end = self.ends.get(self.ends.get(block));
            if end != 0 {
                self.ends.set(block, end);
            }
        }
        for block in ir.blocks(func).collect::<Vec<Id>>() {
            let mut phis = ir.phi_cursor(block);
            while let Some(phi) = phis.next(ir) {
                ir.map_ids(phi, |id| copy_of(&self.ends, id));
            }
        }
        self.ends.clear();
        self.split.clear();
    }
}

/// `Volatile` and `Coherent` on a parameter would go with it, so the variable behind its argument takes them.
/// Says whether any did.
fn pass_on_qualifiers(ir: &mut Ir, call: Inst, callee: Func) -> bool {
    let edits = ir.edits();
    let parameters = ir.params(callee).map(|inst| ir[inst].result).zip(1..);
    let qualified = parameters.filter(|&(parameter, _)| ir.marks(parameter).any(Marks::VOLATILE | Marks::COHERENT));
    for (parameter, at) in qualified.collect::<Vec<(Id, usize)>>() {
        let origin = pointers::origin(ir, ir.arg(call, at));
        if ir.op_of(origin) == Op::FunctionParameter || ir.op_of(origin).is_variable() && is_shared(ir, origin) {
            ir.copy_decorations(parameter, origin, |kind| matches!(kind, Decoration::Volatile | Decoration::Coherent));
        }
    }
    edits != ir.edits()
}

fn is_shared(ir: &Ir, variable: Id) -> bool {
    matches!(
        ir.arg_of(variable, 0),
        StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer
    )
}

fn may_inline(ir: &Ir, func: Func) -> bool {
    let is_copied = |parameter: Inst| {
        let mut attributes = ir.decorations(ir[parameter].result).filter(|d| d.decoration == Decoration::FuncParamAttr);
        attributes.any(|d| d.values == [FunctionParameterAttribute::ByVal])
    };
    ir.entry_block(func) != 0
        && ir.arg(ir.function_def(func), 0) & FunctionControl::DontInline == 0
        && !ir.params(func).any(|parameter| is_copied(parameter) || holds_qualifier_alone(ir, parameter))
}

/// Whether a parameter is `Volatile` or `Coherent` and may point where no variable can take that from it.
fn holds_qualifier_alone(ir: &Ir, parameter: Inst) -> bool {
    use StorageClass::*;
    let marks = ir.marks(ir[parameter].result);
    marks.any(Marks::VOLATILE | Marks::COHERENT)
        && match ir.storage_class(ir[parameter].ty) {
            None | Some(Function | Private | UniformConstant | Uniform) => false,
            Some(StorageBuffer) => ir.has_capability(Capability::VariablePointersStorageBuffer),
            Some(Workgroup) => marks.any(Marks::VOLATILE),
            _ => true,
        }
}
