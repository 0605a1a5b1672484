//! The fused pipeline behind the recipes and run-time specialization.

use super::engines::Engines;
use crate::analysis::calls::CallGraph;
use crate::analysis::calls::is_one_entry_point;
use crate::analysis::floats::needs_invariance;
use crate::analysis::size::code_size;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Cfg, Func, Id, Inst, Ir};
use crate::passes::calls::returns;
use crate::passes::control::if_convert;
use crate::passes::control::merge_blocks::{merge_blocks, merge_empty_blocks, skip_empty_blocks};
use crate::passes::dead::code::Reach;
use crate::passes::dead::functions::{keep_functions, remove_dead_functions};
use crate::passes::dead::globals::{self, Keep};
use crate::passes::locals::choices;
use crate::passes::locals::copies::expand_memory_copies;
use crate::passes::locals::privates;
use crate::passes::locals::split::Policy;
use crate::passes::locals::ssa::Promote;
use crate::passes::locals::variables::variables;
use crate::passes::loops::unroll::Loops;
use crate::passes::resources::texel_pointers;
use crate::passes::values::number::Jobs;
use crate::passes::values::spec_constants;

/// The most rounds that one function gets. Each level of hinted loops takes one.
const MAX_ROUNDS: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Speed,
    Size,
    /// Speed, for a caller that waits on the result: long loops are left for the driver to unroll.
    Latency,
    /// No handle or logical pointer may be left in a local.
    Legality,
}

pub struct Pipeline<'a> {
    pub goal: Goal,
    pub engines: &'a mut Engines,
    inlining_is_over_budget: bool,
    /// The instructions that inlining would have copied, where [`Goal::Size`] kept a call.
    declined_copies: usize,
}

impl Pipeline<'_> {
    /// The budgets are those of [`Engines::start`].
    pub fn new<'a>(ir: &Ir, engines: &'a mut Engines, goal: Goal) -> Pipeline<'a> {
        engines.folder.start(ir, false);
        Pipeline { goal, engines, inlining_is_over_budget: false, declined_copies: 0 }
    }

    /// The jobs that a budget cut short.
    pub fn over_budget(&self) -> impl Iterator<Item = &'static str> + use<> {
        let jobs = [
            (self.inlining_is_over_budget, "inlining"),
            (self.engines.unroller.is_over_budget, "unrolling"),
            (self.engines.splitter.is_over_budget, "splitting aggregates"),
        ];
        jobs.into_iter().filter(|job| job.0).map(|job| job.1)
    }

    /// Whether [`Goal::Size`] declined something that may yet fold down to less than it replaces.
    pub fn may_gain_by_growing(&self, ir: &Ir) -> bool {
        self.engines.unroller.skipped_hint
            || self.declined_copies > 0 && self.declined_copies <= 2 * code_size(ir) + 256
    }

    /// Everything but the removal of dead globals.
    pub fn optimize(&mut self, ir: &mut Ir) {
        ir.drop_redundant_markers();
        self.prepare_constants(ir);
        if ir.may_have([Op::CopyMemory]) {
            expand_memory_copies(ir);
        }
        let has_texel_pointers = self.goal == Goal::Legality && texel_pointers::take_images(ir);
        if !is_one_entry_point(ir) {
            self.inline(ir);
        }
        if !privates::localize(ir, true).is_empty() {
            self.engines.forget_memory();
        }
        self.simplify_all(ir);
        if has_texel_pointers {
            texel_pointers::take_addresses(ir);
            self.simplify_all(ir);
        }
    }

    /// Folds what no longer depends on specialization, and gives equal constants one id.
    pub fn prepare_constants(&mut self, ir: &mut Ir) {
        if ir.may_have([Op::SpecConstantOp, Op::SpecConstantComposite, Op::SpecConstantCompositeReplicateEXT]) {
            spec_constants::fold(ir, &self.engines.folder);
        }
        ir.unify_constants();
    }

    /// Drops the code that constant conditions turn off. Where that is much, the walks of a full round are spared it.
    pub fn fold_branches(&mut self, ir: &mut Ir) {
        ir.each_body(|ir, func| self.engines.branches.fold(ir, func));
    }

    pub fn simplify_all(&mut self, ir: &mut Ir) {
        ir.each_body(|ir, func| self.simplify(ir, func));
        for func in self.engines.dead_code.remove_unread_writes(ir, &mut self.engines.kinds) {
            self.simplify(ir, func);
        }
        self.engines.note_size(ir);
    }

    #[inline(never)]
    fn inline(&mut self, ir: &mut Ir) {
        let mut graph = CallGraph::new(ir);
        let mut live = graph.live();
        keep_functions(ir, &live);
        if ir.functions().all(|func| graph.callees(func).next().is_none()) {
            return graph.give_back();
        }
        if returns::wrap_aborts(ir, &graph) {
            graph = CallGraph::new(ir);
            live = graph.live();
        }
        let mut inliner = std::mem::take(&mut self.engines.inliner);
        inliner.start(ir, &graph, &live, false);
        live.retain(|&func| !inliner.is_moved(func, &graph));
        graph.give_back();
        for func in live {
            if ir.entry_block(func) == 0 {
                continue;
            }
            inliner.fill(ir, func, |_, _| true);
            if std::mem::take(&mut inliner.has_decorated) {
                self.engines.forget_memory();
            }
            let calls = inliner.calls(func) as usize;
            // A copy folds otherwise than a moved body, and another shader with the same invariant has other calls.
            if calls > 1 && !needs_invariance(ir) {
                // What is copied many times is simplified once.
                self.simplify(ir, func);
                if self.goal == Goal::Size && growth(ir, func, calls) > 0 {
                    self.declined_copies += growth(ir, func, calls);
                    inliner.bar(func);
                }
            }
        }
        self.inlining_is_over_budget |= inliner.is_over_budget;
        self.engines.inliner = inliner;
    }

    pub fn simplify(&mut self, ir: &mut Ir, func: Func) {
        if ir.has_branches(func) {
            self.engines.branches.prune(ir, func);
            merge_blocks(ir, func);
        }
        self.promote(ir, func);
        for round in 0..MAX_ROUNDS {
            let start = ir.edits();
            let mut again = self.simplify_values(ir, func, round == 0);
            again |= ir.has_branches(func) && self.simplify_blocks(ir, func);
            // What kept a variable in memory may have folded or gone.
            again |= start != ir.edits() && self.promote(ir, func);
            if !again {
                break;
            }
        }
    }

    /// Says whether it changed anything.
    fn promote(&mut self, ir: &mut Ir, func: Func) -> bool {
        let (start, is_legalizing) = (ir.edits(), self.goal == Goal::Legality);
        if variables(ir, func).next().is_some() {
            self.engines.splitter.run(ir, func, if is_legalizing { Policy::Structs } else { Policy::Named });
            self.engines.ssa.run(ir, func, Promote { handle_phis: is_legalizing, ..Promote::ALL });
        }
        if is_legalizing && ir.may_have([Op::Phi, Op::Select]) {
            choices::narrow(ir, func);
        }
        start != ir.edits()
    }

    /// Says whether another round may find more.
    fn simplify_values(&mut self, ir: &mut Ir, func: Func, is_first: bool) -> bool {
        self.engines.folder.count_uses(func);
        self.engines.numbering.run(ir, func, &mut self.engines.kinds, Some(&mut self.engines.folder), Jobs::ALL);
        let numbered = ir.edits();
        if ir.has_branches(func) {
            // A loop that ends in its first trip may still carry a handle round.
            let must_be_thorough = self.goal == Goal::Legality && ir.may_have([Op::LoopMerge]);
            if must_be_thorough || is_first && may_have_constant_cycle(ir, func) {
                self.engines.ccp.run(ir, &mut self.engines.folder, func);
            }
            self.engines.branches.fold(ir, func);
        }
        let has_folded = numbered != ir.edits();
        self.engines.dead_code.run(ir, func, &mut self.engines.kinds, Reach { lanes: true, statements: true });
        let swept = ir.edits();
        self.engines.copies.run(ir, func, &mut self.engines.kinds, true);
        has_folded
            || self.engines.dead_code.has_opened_folds
            || swept != ir.edits()
            || ir.has_branches(func) && has_idle_phi(ir, func)
    }

    /// Says whether another round may find more.
    #[inline(never)]
    fn simplify_blocks(&mut self, ir: &mut Ir, func: Func) -> bool {
        // Legalization leaves the code in the blocks that the front end wrote, which is what a debugger steps through.
        let (start, reshapes) = (ir.edits(), self.goal != Goal::Legality);
        // The size of an arm or of a loop depends on more than the invariant outputs.
        if reshapes && !needs_invariance(ir) {
            if_convert::flatten(ir, func);
        }
        let loops = match self.goal {
            Goal::Legality => Loops::Hinted,
            _ if needs_invariance(ir) => Loops::Short,
            Goal::Speed => Loops::Worthwhile,
            Goal::Size => Loops::Short,
            Goal::Latency => Loops::Small,
        };
        if self.engines.unroller.run(ir, func, &mut self.engines.folder, loops) {
            self.engines.branches.fold(ir, func);
            merge_blocks(ir, func);
        }
        let has_changed = start != ir.edits();
        if reshapes {
            merge_blocks(ir, func);
            skip_empty_blocks(ir, func);
        } else {
            merge_empty_blocks(ir, func);
        }
        has_changed
    }
}

fn loop_phis<'a>(ir: &'a Ir, cfg: &'a Cfg) -> impl Iterator<Item = Inst> {
    (0..cfg.len()).filter(|&block| cfg.is_loop_header(block)).flat_map(|block| ir.phis(cfg.label(block)))
}

/// The numbering walk finds every constant but one that goes round a loop. That takes a phi that starts from a constant,
/// and whose next value is a choice, or is made of constants and phis and is no counter.
#[inline(never)]
fn may_have_constant_cycle(ir: &mut Ir, func: Func) -> bool {
    let cfg = ir.cfg(func);
    let may_repeat = |value: Id| match ir.op_of(value) {
        Op::Phi | Op::Select => true,
        Op::IAdd | Op::ISub | Op::FAdd | Op::FSub => false,
        _ => ir.arg_ids(ir.def(value)).all(|id| ir.is_global(id) || ir.op_of(id) == Op::Phi),
    };
    loop_phis(ir, &cfg).any(|phi| {
        ir.incoming(phi).any(|(value, _)| ir.is_const(value)) && ir.incoming(phi).all(|(value, _)| may_repeat(value))
    })
}

/// Whether a loop's phi turned out, after the walk had passed it, to have only one value.
#[inline(never)]
fn has_idle_phi(ir: &mut Ir, func: Func) -> bool {
    let cfg = ir.cfg(func);
    loop_phis(ir, &cfg).any(|phi| {
        let mut values = ir.incoming(phi).map(|(value, _)| value).filter(|&value| value != ir[phi].result);
        values.next().is_some_and(|first| values.all(|value| value == first))
    })
}

/// About how many instructions the module gains if all `calls` to a function are inlined.
fn growth(ir: &Ir, func: Func, calls: usize) -> usize {
    let parameters = ir.params(func).count();
    let pointers = ir.params(func).filter(|&inst| ir.storage_class(ir[inst].ty).is_some()).count();
    let size = ir.function_insts(func).filter(|&inst| !ir.is_debug(inst)).count();
    // A body loses its frame, and each pointer takes a variable, a store and a load with it.
    let body = size.saturating_sub(4 + parameters);
    (calls * body).saturating_sub(size + calls * (1 + 3 * pointers))
}

/// Removes the functions that the code no longer needs, and settles the module.
pub fn sweep_functions(ir: &mut Ir) -> Result<()> {
    remove_dead_functions(ir);
    ir.settle()
}

/// Removes the functions and globals that the code no longer needs.
pub fn sweep_module(ir: &mut Ir, engines: &mut Engines, keep: Keep) -> Result<()> {
    sweep_functions(ir)?;
    engines.dead_globals.run(ir, keep);
    if ir.may_have([Op::DecorationGroup]) {
        ir.settle()?;
        globals::remove_groups(ir);
    }
    Ok(())
}
