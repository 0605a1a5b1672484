//! Replaces calls by the code that they call.
//!
//! A function is filled from the top down: each inlined body is searched for calls in its new place. The last call of a
//! function takes its body rather than a copy. So a chain of calls costs its length, and not the square of it.

use super::locations::Relocation;
use super::nesting::Depths;
use super::{parameters, returns};
use crate::Limits;
use crate::analysis::calls::CallGraph;
use crate::edit::control::empty_loop_header;
use crate::edit::copy_blocks::{Renaming, copy_blocks};
use crate::grammar::Op;
use crate::ir::view::{Call, Function, ReturnValue, UntypedVariable, Variable};
use crate::ir::{Block, Builder, Cfg, Func, FunctionControl, Inst, Ir, Label, Marks, ShaderDebugInfo, Value};
use crate::passes::control::branches::Branches;
use crate::passes::locals::ssa::Ssa;
use crate::support::tables::{Key, Table};

/// The most instructions that inlining may copy in a module, beyond four times its own.
const BUDGET: usize = 500_000;
/// Likewise, for the calls that legalization must inline.
const RESERVE: usize = 2_000_000;

/// How far inlining may go.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    /// Instructions that may be copied.
    pub copies: usize,
    /// Constructs that may be around a block.
    pub depth: u32,
}

impl Bounds {
    pub fn new(ir: &Ir, limits: &Limits) -> Bounds {
        Bounds { copies: BUDGET + 4 * ir.inst_limit(), depth: limits.control_flow_nesting_depth }
    }

    /// Those of the calls that legalization must inline.
    pub fn with_reserve(self) -> Bounds {
        Bounds { copies: self.copies - BUDGET + RESERVE, ..self }
    }
}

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
    /// Whether [`Inliner::fill`] has had it, or it has been put in `unfilled`.
    is_seen_to: bool,
    /// Set once it has a single exit.
    shape: Option<Shape>,
}

#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    /// The constructs around its deepest block. Past the limit if a single exit would have taken it there.
    depth: u32,
    /// Whether it can end the invocation, which no path through a continue construct may.
    aborts: bool,
}

/// A block to search for calls.
#[derive(Clone, Copy)]
struct Site {
    block: Label,
    in_continue: bool,
    /// The constructs around it.
    depth: u32,
}

#[derive(Default)]
pub struct Inliner {
    callees: Table<Func, Callee>,
    /// What is left of them.
    bounds: Bounds,
    pub is_over_budget: bool,
    /// Whether the limit on nesting has kept a call.
    pub is_too_deep: bool,
    /// The functions that such calls keep in use, and whose own calls are still there.
    unfilled: Vec<Func>,
    depths: Depths,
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
    ssa: Ssa,
}

impl Inliner {
    pub fn forget_refusals(&mut self) {
        (self.is_over_budget, self.is_too_deep) = (false, false);
    }

    /// `live` is [`CallGraph::live`].
    pub fn start(&mut self, ir: &mut Ir, graph: &CallGraph, live: &[Func], uncalled: Uncalled, bounds: Bounds) {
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
        self.bounds = bounds;
        self.unfilled.clear();
        self.ssa.start();
    }

    /// A function that was too deep to inline, so that it needs a [`Inliner::fill`] of its own.
    pub fn next_unfilled(&mut self) -> Option<Func> {
        self.unfilled.pop()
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
        (self.callees[func].shape, self.callees[func].is_seen_to) = (None, true);
        let whole = Site { block: ir.entry_block(func), in_continue: self.callees[func].in_continue, depth: 0 };
        let cfg = ir.cfg(func);
        self.work.extend(sites(&cfg, self.depths.of(&cfg), whole).rev());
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
        let (Callee { calls, is_barred, .. }, Site { block, in_continue, .. }) = (self.callees[callee], site);
        if is_barred {
            return Some(ir.prev(call.inst));
        }
        let Shape { size, depth, aborts } = self.prepare(ir, callee);
        let is_copy = calls > 1;
        // All its copies or none, as some would cost as much and leave the function in use.
        let is_too_large = size.saturating_mul(calls.saturating_sub(1) as usize) > self.bounds.copies;
        self.is_over_budget |= is_too_large;
        if aborts && in_continue || is_too_large {
            return Some(ir.prev(call.inst));
        }
        let is_straight = ir[ir.terminator(ir.entry_block(callee))].op.is_return();
        let loop_marker = if is_straight { None } else { ir.loop_merge(block) };
        // A call in a loop's header moves into its body first.
        if !is_straight && site.depth + u32::from(loop_marker.is_some()) + depth > self.bounds.depth {
            self.is_too_deep = true;
            self.unfilled.extend((!std::mem::replace(&mut self.callees[callee].is_seen_to, true)).then_some(callee));
            return Some(ir.prev(call.inst));
        }
        if let Some(marker) = loop_marker {
            // A header that is its own continue target gets a separate one, which leaves its code in the loop's body.
            let in_continue = in_continue && (marker.continue_target != block || self.callees[func].in_continue);
            self.work.push(Site { block: empty_loop_header(ir, func, block), in_continue, depth: site.depth + 1 });
            return None;
        }
        self.callees[callee].calls -= 1;
        self.bounds.copies -= if is_copy { size } else { 0 };
        self.relocation.start(ir, call.inst);
        parameters::pass_on_qualifiers(ir, call, callee);

        let first_work = self.work.len();
        self.blocks.clear();
        if is_straight {
            self.blocks.push(ir.entry_block(callee));
        } else {
            let cfg = ir.cfg(callee);
            self.work.extend(sites(&cfg, self.depths.of(&cfg), site));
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
            let mut depth = 0;
            if ir.has_branches(callee) {
                self.branches.prune(ir, callee);
                let has_no_room = returns::would_nest_past(ir, callee, self.bounds.depth);
                if !has_no_room {
                    returns::merge(ir, callee, &mut self.ssa);
                }
                depth = self.depths.deepest(&ir.cfg(callee)) + u32::from(has_no_room);
            }
            let ends = |&block: &Label| ir[ir.terminator(block)].op.is_abort();
            let aborting: Vec<Label> = ir.blocks(callee).filter(ends).collect();
            let aborts = aborting.iter().any(|&block| {
                let cfg = ir.cfg(callee);
                cfg.is_reachable(cfg.block(block))
            });
            Shape { size: size_of(ir, callee), depth, aborts }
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
        self.split.clear();
        self.split.extend(ir.blocks(func));
        for &block in &self.split {
            let mut phis = ir.phi_cursor(block);
            while let Some(phi) = phis.next(ir) {
                ir.map_ids(phi, |id| self.ends.of(id));
            }
        }
        self.ends.clear();
        self.split.clear();
    }
}

/// A function's blocks in structured order, as they will stand in the place of `outer`.
fn sites(cfg: &Cfg, depths: &[u32], outer: Site) -> impl DoubleEndedIterator<Item = Site> {
    cfg.blocks().map(move |block: Block| Site {
        block: cfg.label(block),
        in_continue: outer.in_continue || returns::repeats(cfg, block),
        depth: outer.depth + depths[block.index()],
    })
}

fn size_of(ir: &Ir, func: Func) -> usize {
    ir.code(func).filter(|&inst| !ir.is_debug(inst)).count()
}

/// Whether inlining every call to the `chosen` functions copies more than `limit` instructions, if nothing folds.
pub fn copies_more_than(
    ir: &Ir,
    graph: &CallGraph,
    live: &[Func],
    chosen: impl Fn(Func) -> bool,
    limit: usize,
) -> bool {
    // How often each body will be in the module.
    let mut counts: Table<Func, usize> = Table::new(ir.function_limit(), 0);
    for &func in live.iter().rev() {
        for callee in graph.callees(func).filter(|&callee| chosen(callee)) {
            counts[callee] = counts[callee].saturating_add(counts[func].max(1));
        }
    }
    let most = counts.values().iter().copied().max().unwrap_or(0);
    let copies = |&func: &Func| counts[func].saturating_sub(1).saturating_mul(size_of(ir, func));
    most.saturating_mul(ir.inst_limit()) > limit && live.iter().map(copies).fold(0, usize::saturating_add) > limit
}

fn may_inline(ir: &Ir, func: Func) -> bool {
    ir.has_body(func)
        && Function::at(ir, ir.function_def(func)).is_some_and(|def| !def.control.contains(FunctionControl::DontInline))
        && ir.params(func).all(|parameter| parameters::is_replaceable(ir, ir[parameter].value()))
}
