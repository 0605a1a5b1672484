//! Replaces calls by the code that they call.
//!
//! A function is filled from the top down: each inlined body is searched for calls in its new place. The last call of a
//! function takes its body rather than a copy. So a chain of calls costs its length, and not the square of it.

use super::locations::Relocation;
use super::{parameters, returns};
use crate::analysis::calls::CallGraph;
use crate::edit::control::empty_loop_header;
use crate::edit::copy_blocks::{Renaming, copy_blocks};
use crate::grammar::Op;
use crate::ir::view::{Call, Function, ReturnValue, UntypedVariable, Variable};
use crate::ir::{Block, Builder, Cfg, Func, FunctionControl, Inst, Ir, Label, Marks, ShaderDebugInfo, Value};
use crate::passes::control::branches::Branches;
use crate::support::tables::Table;

/// The most instructions that one run may copy, beyond four times the module's own.
const BUDGET: usize = 500_000;

/// What becomes of a function when its last call is inlined.
#[derive(Clone, Copy, PartialEq)]
pub enum Uncalled {
    Stays,
    /// That call takes its body.
    Goes,
}

/// What the inliner knows about one function.
#[derive(Clone, Copy, Default)]
struct Callee {
    /// Calls to it that are left, and one more if it must stay without them.
    calls: u32,
    /// Whether it is recursive, or asks not to be inlined, or has no body.
    is_barred: bool,
    /// Whether [`Inliner::start`] has passed it. It passes callees first, so an earlier call is recursive.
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

/// A block to search for calls.
#[derive(Clone, Copy)]
struct Site {
    block: Label,
    in_continue: bool,
}

#[derive(Default)]
pub struct Inliner {
    callees: Table<Func, Callee>,
    budget: usize,
    pub is_over_budget: bool,
    /// From the callee's ids to those of its copy.
    copies: Renaming,
    /// From a block that was split at a call to the block that now has its terminator.
    ends: Renaming,
    /// The keys of `ends`, in the order in which they were split.
    split: Vec<Label>,
    work: Vec<Site>,
    /// The body that is being inlined, with its entry first.
    blocks: Vec<Label>,
    arguments: Vec<Value>,
    relocation: Relocation,
    branches: Branches,
}

impl Inliner {
    /// `live` is [`CallGraph::live`].
    pub fn start(&mut self, ir: &mut Ir, graph: &CallGraph, live: &[Func], uncalled: Uncalled) {
        let callees = &mut self.callees;
        callees.reset(ir.function_limit(), Callee { calls: (uncalled == Uncalled::Stays).into(), ..Callee::default() });
        graph.roots.iter().for_each(|&root| callees[root].calls += 1);
        for &func in live {
            for callee in graph.callees(func) {
                callees[callee].calls += 1;
                callees[callee].is_barred |= !callees[callee].is_counted;
            }
            callees[func].is_counted = true;
            callees[func].is_barred |= !may_inline(ir, func);
        }
        for func in returns::called_in_continue(ir, graph, live) {
            callees[func].in_continue = true;
        }
        (self.budget, self.is_over_budget) = (BUDGET + 4 * ir.inst_limit(), false);
    }

    /// Whether the function's one caller can take its body.
    pub fn is_moved(&self, func: Func, graph: &CallGraph) -> bool {
        let callee = self.callees[func];
        callee.calls == 1 && !callee.is_barred && graph.roots.binary_search(&func).is_err()
    }

    pub fn calls(&self, func: Func) -> u32 {
        self.callees[func].calls
    }

    pub fn is_barred(&self, func: Func) -> bool {
        self.callees[func].is_barred
    }

    /// Keeps the calls to a function.
    pub fn bar(&mut self, func: Func) {
        self.callees[func].is_barred = true;
    }

    /// Inlines each call in `func` that passes `wanted`, and each such call that this brings in.
    pub fn fill(&mut self, ir: &mut Ir, func: Func, mut wanted: impl FnMut(&Ir, Inst) -> bool) {
        self.callees[func].shape = None;
        let (cfg, outer) = (ir.cfg(func), self.callees[func].in_continue);
        self.work.extend(sites(&cfg).rev().map(|site| Site { in_continue: outer || site.in_continue, ..site }));
        while let Some(site) = self.work.pop() {
            // From the end, so that each split moves only the instructions since the last.
            let mut next = Some(ir.terminator(site.block));
            while let Some(inst) = next.filter(|&inst| ir.is_placed(inst) && ir[inst].op != Op::Label) {
                let call = Call::at(ir, inst).and_then(|call| Some((call, ir.function(call.function)?)));
                next = match call.filter(|&(_, callee)| callee != func && wanted(ir, inst)) {
                    Some((call, callee)) => self.inline(ir, func, site, call, callee),
                    None => Some(ir.prev(inst)),
                };
            }
        }
        if !self.split.is_empty() {
            self.mend_phis(ir, func);
            self.branches.prune(ir, func);
        }
    }

    /// Gives the instruction at which the search of `site` goes on; `None` if its code has moved to another site.
    fn inline(&mut self, ir: &mut Ir, func: Func, site: Site, call: Call, callee: Func) -> Option<Inst> {
        let (Callee { calls, is_barred, .. }, Site { block, in_continue }) = (self.callees[callee], site);
        if is_barred {
            return Some(ir.prev(call.inst));
        }
        let Shape { size, aborts } = self.prepare(ir, callee);
        let is_copy = calls > 1;
        self.is_over_budget |= is_copy && size > self.budget;
        if aborts && in_continue || is_copy && size > self.budget {
            return Some(ir.prev(call.inst));
        }
        let is_straight = ir[ir.terminator(ir.entry_block(callee))].op.is_return();
        if !is_straight && let Some(marker) = ir.loop_merge(block) {
            // A header that is its own continue target gets a separate one, which leaves its code in the loop's body.
            let in_continue = in_continue && (marker.continue_target != block || self.callees[func].in_continue);
            self.work.push(Site { block: empty_loop_header(ir, func, block), in_continue });
            return None;
        }
        self.callees[callee].calls -= 1;
        self.budget -= if is_copy { size } else { 0 };
        self.relocation.start(ir, call.inst);
        parameters::pass_on_qualifiers(ir, call, callee);

        let first_work = self.work.len();
        self.blocks.clear();
        if is_straight {
            self.blocks.push(ir.entry_block(callee));
        } else {
            let cfg = ir.cfg(callee);
            self.work.extend(sites(&cfg).map(|site| Site { in_continue: in_continue || site.in_continue, ..site }));
            self.blocks.extend_from_slice(cfg.labels());
        }
        if is_copy {
            self.copy_body(ir, func, call, callee)
        } else {
            self.take_body(ir, func, call, callee)
        }
        self.work[first_work..].iter_mut().zip(&self.blocks).for_each(|(site, &block)| site.block = block);
        self.adopt_body(ir, func);

        let (exit, returned) = self.remove_return(ir, call);
        if is_straight {
            self.splice(ir, call);
        } else {
            self.branch_through(ir, func, block, call, exit);
        }
        let before = ir.prev(call.inst);
        if let Some(returned) = returned {
            ir.replace(call.result, returned);
        }
        ir.remove(call.inst);
        Some(before)
    }

    fn prepare(&mut self, ir: &mut Ir, callee: Func) -> Shape {
        *self.callees[callee].shape.get_or_insert_with(|| {
            if ir.has_branches(callee) {
                self.branches.prune(ir, callee);
                returns::merge(ir, callee);
            }
            let ends = |&block: &Label| ir[ir.terminator(block)].op.is_abort();
            let aborting: Vec<Label> = ir.blocks(callee).filter(ends).collect();
            let aborts = aborting.iter().any(|&block| {
                let cfg = ir.cfg(callee);
                cfg.is_reachable(cfg.block(block))
            });
            Shape { size: ir.code(callee).filter(|&inst| !ir.is_debug(inst)).count(), aborts }
        })
    }

    fn take_body(&mut self, ir: &mut Ir, func: Func, call: Call, callee: Func) {
        self.arguments.clear();
        self.arguments.extend(call.arguments(ir));
        for &argument in &self.arguments {
            // A parameter goes when it is replaced, so the next is first.
            let Some(parameter) = ir.params(callee).next() else { break };
            ir.replace(ir[parameter].value(), argument);
        }
        self.blocks.iter().for_each(|&block| ir.move_block(block, func));
        ir.remove_function(callee);
    }

    fn copy_body(&mut self, ir: &mut Ir, func: Func, call: Call, callee: Func) {
        self.copies.clear();
        for (parameter, argument) in ir.params(callee).zip(call.arguments(ir)) {
            self.copies.insert(ir[parameter].value(), argument);
        }
        for (_, argument) in parameters::marked(ir, call, callee, Marks::NON_UNIFORM) {
            ir.mark_non_uniform(argument);
        }
        copy_blocks(ir, func, &self.blocks, &mut self.copies);
        for block in &mut self.blocks {
            *block = self.copies.of(*block);
            let called = ir.insts(*block).filter_map(|inst| ir.function(Call::at(ir, inst)?.function));
            called.for_each(|inner| self.callees[inner].calls += 1);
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
            let initializer_at = match ir[inst].op {
                Op::Variable => Variable::initializer.position(),
                Op::UntypedVariableKHR => UntypedVariable::initializer.position(),
                _ => continue,
            };
            // The call may run many times.
            if let Some(initializer) = ir.operand(inst, initializer_at) {
                let variable = ir[inst].value();
                Builder::before(start).store(ir, variable, initializer);
                ir.truncate_operands(inst, initializer_at);
            }
            ir.move_after(inst, home);
        }
    }

    /// Gives the block that the body's return ended, if it had one, and what stands for the call, unless that is void.
    fn remove_return(&self, ir: &mut Ir, call: Call) -> (Option<Label>, Option<Value>) {
        let exit = self.blocks.iter().copied().find(|&block| ir[ir.terminator(block)].op.is_return());
        let (last, ty) = (exit.map(|exit| ir.terminator(exit)), ir[call.inst].value_type());
        let returned = match last.and_then(|last| ReturnValue::at(ir, last)) {
            Some(ReturnValue { value, .. }) => Some(value),
            None => (ir.op_of(ty) != Op::TypeVoid).then(|| ir.undef(ty)),
        };
        if let Some(last) = last {
            ir.remove(last);
        }
        (exit, returned)
    }

    /// Moves the code of a body of one block before the call.
    fn splice(&self, ir: &mut Ir, call: Call) {
        let mut cursor = ir.cursor(self.blocks[0]);
        while let Some(inst) = cursor.next(ir) {
            ir.move_before(inst, call.inst);
        }
        ir.remove_block(self.blocks[0]);
    }

    /// Makes the call's `block` branch to the body, and moves the code after the call to the body's `exit`.
    fn branch_through(&mut self, ir: &mut Ir, func: Func, block: Label, call: Call, exit: Option<Label>) {
        let exit = exit.unwrap_or_else(|| ir.add_block(func));
        ir.move_tail(ir.next(call.inst), exit);
        Builder::after(call.inst).branch(ir, self.blocks[0]);
        if self.ends.get(block).is_none() {
            self.ends.insert(block, exit);
            self.split.push(block);
        }
    }

    /// Makes the phis name the blocks that now hold the terminators of those that were split.
    fn mend_phis(&mut self, ir: &mut Ir, func: Func) {
        // A block's end can only have been split later than the block itself.
        for &block in self.split.iter().rev() {
            self.ends.insert(block, self.ends.of(self.ends.of(block)));
        }
        for block in ir.blocks(func).collect::<Vec<Label>>() {
            let mut phis = ir.phi_cursor(block);
            while let Some(phi) = phis.next(ir) {
                ir.map_ids(phi, |id| self.ends.of(id));
            }
        }
        self.ends.clear();
        self.split.clear();
    }
}

/// A function's blocks in structured order, as they stand in that function alone.
fn sites(cfg: &Cfg) -> impl DoubleEndedIterator<Item = Site> {
    cfg.blocks().map(|block: Block| Site { block: cfg.label(block), in_continue: returns::repeats(cfg, block) })
}

fn may_inline(ir: &Ir, func: Func) -> bool {
    ir.has_body(func)
        && Function::at(ir, ir.function_def(func)).is_some_and(|def| !def.control.contains(FunctionControl::DontInline))
        && ir.params(func).all(|parameter| parameters::is_replaceable(ir, ir[parameter].value()))
}
