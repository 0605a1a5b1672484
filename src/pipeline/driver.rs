//! Runs a recipe: it counts, shows, checks and skips its steps.

use std::borrow::Cow;

use super::engines::Engines;
use crate::analysis::calls::{CallGraph, is_one_entry_point};
use crate::analysis::floats::needs_invariance;
use crate::analysis::legality::must_be_inlined;
use crate::analysis::size::{all_words, code_size, growth_by_inlining};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Func, Ir, Nops, Operand, Revision};
use crate::passes::calls::inline::{Bounds, Uncalled, copies_more_than};
use crate::passes::calls::returns;
use crate::passes::dead::functions::keep_functions;
use crate::passes::dead::mark::Moment;
use crate::passes::finish::{PhiOrder, finish};
use crate::passes::legalize::functions_to_keep;
use crate::passes::locals::variables::{may_have_variables, variables};
use crate::passes::values::fold::Role;
use crate::passes::{Detail, Run};
use crate::{Event, Snapshot, TargetEnv};

/// The most rounds that one function gets. Each level of hinted loops takes one.
const MAX_ROUNDS: u32 = 16;

/// Calls that would copy this many times their budget are not expected to fold down to it.
const HOPELESS: usize = 16;

// The steps that the driver runs by itself, as they share what it knows of calls and writes.
pub const DEAD_FUNCTIONS: &str = "dead-functions";
pub const WRAP_ABORTS: &str = "wrap-aborts";
pub const INLINE: &str = "inline";
pub const UNREAD_WRITES: &str = "unread-writes";

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Speed,
    Size,
    /// Speed, for a caller that waits on the result: long loops are left for the driver to unroll.
    Latency,
    /// No handle or logical pointer may be left in a local.
    Legality,
}

pub struct Recipe {
    pub goal: Goal,
    /// In order. They come in lists, so that a step can try the first again.
    pub stages: &'static [&'static [Stage]],
    pub rounds: Rounds,
}

pub enum Stage {
    Once(&'static ModuleStep),
    /// Removes dead functions, and inlines from the top down. A function with several calls is simplified before it is
    /// copied.
    Inline,
    /// Gives each function its [`Rounds`], and again after removing the writes that nothing reads.
    Simplify,
    SimplifyIfChanged(&'static [&'static ModuleStep]),
}

/// The steps for one function. Rounds go on while a step says that it has opened more.
pub struct Rounds {
    pub first: &'static [&'static FunctionStep],
    pub each: &'static [&'static FunctionStep],
    /// They end a round that has changed the function, since what kept a variable in memory may have folded or gone.
    pub after_change: &'static [&'static FunctionStep],
}

pub struct ModuleStep {
    pub name: &'static str,
    pub help: &'static str,
    pub run: fn(&mut Pipeline, &mut Ir) -> Result<()>,
}

pub struct FunctionStep {
    pub name: &'static str,
    pub help: &'static str,
    pub needs: Needs,
    pub run: fn(&mut Pipeline, &mut Ir, Func),
}

/// What a function must have for a step to apply. A step that does not is neither shown nor counted.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    Variables,
    Branches,
    /// And no `Invariant` in the module.
    FreeBranches,
    Loops,
}

impl Needs {
    #[inline]
    fn are_met(self, ir: &Ir, func: Func) -> bool {
        match self {
            Needs::Nothing => true,
            Needs::Variables => may_have_variables(ir, func) && has_variables(ir, func),
            _ if !ir.has_branches(func) => false,
            Needs::Branches => true,
            Needs::FreeBranches => !needs_invariance(ir),
            Needs::Loops => ir.may_have([Op::LoopMerge]),
        }
    }
}

#[inline(never)]
fn has_variables(ir: &Ir, func: Func) -> bool {
    variables(ir, func).next().is_some()
}

/// What `--skip-step` and `--max-steps` ask for. It lasts for a whole list of passes.
#[derive(Clone, Debug, Default)]
pub struct StepLimits {
    pub skipped: Vec<&'static str>,
    pub most: Option<u32>,
}

impl StepLimits {
    pub fn are_set(&self) -> bool {
        self.most.is_some() || !self.skipped.is_empty()
    }
}

pub struct Pipeline<'a, 'b> {
    pub goal: Goal,
    pub engines: &'a mut Engines,
    pub run: &'a mut Run<'b>,
    recipe: &'static Recipe,
    limits: &'a StepLimits,
    /// Whether anything shows, checks or limits the steps. If not, they just run, and are not counted.
    is_watched: bool,
    /// The steps that have run in this list of passes.
    pub steps_taken: u32,
    /// Whether it works on a copy that may be dropped. Such steps are neither shown nor counted.
    is_trial: bool,
    /// Whether the function is in its first round.
    pub is_first_round: bool,
    /// Set by a step whose changes may let another round find more.
    pub wants_another_round: bool,
    /// The instructions that inlining would have copied, where [`Goal::Size`] kept a call.
    declined_copies: usize,
    /// For [`Goal::Legality`], what has cut a job short.
    shortfalls: Vec<&'static str>,
    /// When dead-code removal last ran, and the revision that it left, if its marks show all that the function uses.
    pub last_marked: Option<(Moment, Revision)>,
    /// For [`Goal::Size`], the module as it came, and [`all_words`] of it.
    pub input: Option<(Cow<'b, [u32]>, usize)>,
}

impl<'a, 'b> Pipeline<'a, 'b> {
    pub fn new(
        recipe: &'static Recipe,
        engines: &'a mut Engines,
        run: &'a mut Run<'b>,
        limits: &'a StepLimits,
    ) -> Self {
        Pipeline {
            goal: recipe.goal,
            is_watched: run.detail == Detail::Steps || run.options.validate_after_each || limits.are_set(),
            engines,
            run,
            recipe,
            limits,
            steps_taken: 0,
            is_trial: false,
            is_first_round: false,
            wants_another_round: false,
            declined_copies: 0,
            shortfalls: Vec::new(),
            last_marked: None,
            input: None,
        }
    }

    pub fn run_recipe(&mut self, ir: &mut Ir) -> Result<()> {
        if self.goal == Goal::Size {
            let words = self.run.input.map_or_else(|| ir.write(Nops::Skip).into(), Cow::Borrowed);
            self.input = Some((words, all_words(ir)));
        }
        self.renew_budgets(ir);
        self.recipe.stages.iter().try_for_each(|stages| self.run_stages(ir, stages))?;
        if self.shortfalls.is_empty() { Ok(()) } else { self.judge_shortfalls(ir) }
    }

    fn renew_budgets(&mut self, ir: &Ir) {
        self.engines.start(ir);
        self.engines.folder.start(ir, Role::InRecipe);
    }

    fn run_stages(&mut self, ir: &mut Ir, stages: &[Stage]) -> Result<()> {
        for stage in stages {
            match stage {
                Stage::Once(step) => self.step(ir, step.name, None, step.run)?,
                Stage::Inline if is_one_entry_point(ir) => {}
                Stage::Inline => self.inline(ir)?,
                Stage::Simplify => self.simplify_all(ir)?,
                Stage::SimplifyIfChanged(steps) => {
                    ir.settle()?;
                    let edits = ir.edits();
                    steps.iter().try_for_each(|step| self.step(ir, step.name, None, step.run))?;
                    if edits != ir.edits() {
                        self.renew_budgets(ir);
                        self.simplify_all(ir)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether [`Goal::Size`] declined something that may yet fold down to less than it replaces.
    pub fn may_gain_by_growing(&self, ir: &Ir) -> bool {
        self.engines.unroller.skipped_hint
            || self.declined_copies > 0 && self.declined_copies <= 2 * code_size(ir) + 256
    }

    /// Runs the recipe's first list of stages on a copy of the module, for another goal.
    pub fn try_goal(&mut self, ir: &Ir, goal: Goal) -> Result<Box<Ir>> {
        let mut copy = ir.copy();
        (self.goal, self.is_trial) = (goal, true);
        let outcome = self.run_stages(&mut copy, self.recipe.stages[0]);
        (self.goal, self.is_trial, self.last_marked) = (self.recipe.goal, false, None);
        outcome.map(|()| copy)
    }

    /// Whether some steps are left out, so that another cannot count on their work.
    pub fn skips_steps(&self) -> bool {
        !self.limits.skipped.is_empty()
    }

    /// Legalization cannot be cut short, as the module is invalid until it ends.
    fn is_counted(&self) -> bool {
        self.goal != Goal::Legality && !self.is_trial
    }

    fn is_left_out(&self, name: &str) -> bool {
        self.goal != Goal::Legality && self.limits.skipped.contains(&name)
            || self.is_counted() && self.limits.most.is_some_and(|most| self.steps_taken >= most)
    }

    #[inline]
    fn step(
        &mut self,
        ir: &mut Ir,
        name: &'static str,
        func: Option<Func>,
        job: impl FnOnce(&mut Self, &mut Ir) -> Result<()>,
    ) -> Result<()> {
        if self.is_watched && !self.start_step(ir, name, func) {
            return Ok(());
        }
        job(self, ir)?;
        if self.is_watched { self.finish_step(ir, name) } else { Ok(()) }
    }

    /// Says whether the step is to run.
    #[inline(never)]
    fn start_step(&mut self, ir: &Ir, name: &'static str, func: Option<Func>) -> bool {
        if self.is_left_out(name) {
            return false;
        }
        self.steps_taken += u32::from(self.is_counted());
        if !self.is_trial {
            let number = self.is_counted().then_some(self.steps_taken);
            let function = func.map(|func| ir.function_id(func).word());
            (self.run.observer)(Event::StepStarting {
                name,
                number,
                function,
                module: Snapshot::new(&|| finished(ir)),
            });
        }
        true
    }

    #[inline(never)]
    fn finish_step(&mut self, ir: &Ir, name: &'static str) -> Result<()> {
        if !self.is_trial {
            (self.run.observer)(Event::StepFinished { name, module: Snapshot::new(&|| finished(ir)) });
        }
        if self.run.options.validate_after_each && self.is_counted() {
            let when = format!("{}, step {} ({name})", self.run.name, self.steps_taken);
            crate::validate::validate_leniently(&finished(ir), self.run.env, &self.run.options.validator)
                .map_err(|error| error.after(&when))?;
        }
        Ok(())
    }

    fn run_on(&mut self, ir: &mut Ir, func: Func, steps: &[&FunctionStep]) -> Result<()> {
        for step in steps {
            if step.needs.are_met(ir, func) {
                self.step(ir, step.name, Some(func), |pipeline, ir| {
                    (step.run)(pipeline, ir, func);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn simplify(&mut self, ir: &mut Ir, func: Func) -> Result<()> {
        let rounds = &self.recipe.rounds;
        self.run_on(ir, func, rounds.first)?;
        for round in 0..MAX_ROUNDS {
            let start = ir.edits();
            (self.is_first_round, self.wants_another_round) = (round == 0, false);
            self.run_on(ir, func, rounds.each)?;
            let changed = ir.edits();
            if start != changed {
                self.run_on(ir, func, rounds.after_change)?;
            }
            if !self.wants_another_round && changed == ir.edits() {
                break;
            }
        }
        Ok(())
    }

    fn simplify_all(&mut self, ir: &mut Ir) -> Result<()> {
        let mut outcome = Ok(());
        ir.each_body(|ir, func| {
            if outcome.is_ok() {
                outcome = self.simplify(ir, func);
            }
        });
        outcome?;
        let mut writers: Vec<Func> = Vec::new();
        self.step(ir, UNREAD_WRITES, None, |pipeline, ir| {
            if pipeline.skips_steps() {
                ir.each_body(|ir, func| pipeline.engines.branches.prune(ir, func));
            }
            writers = pipeline.engines.dead_code.remove_unread_writes(ir);
            Ok(())
        })?;
        writers.into_iter().try_for_each(|func| self.simplify(ir, func))?;
        self.engines.note_size(ir);
        if !self.is_trial {
            self.report_budgets();
        }
        Ok(())
    }

    #[inline(never)]
    fn inline(&mut self, ir: &mut Ir) -> Result<()> {
        let mut graph = CallGraph::new(ir);
        let mut live = graph.live();
        self.step(ir, DEAD_FUNCTIONS, None, |_, ir| {
            keep_functions(ir, &live);
            Ok(())
        })?;
        if ir.functions().any(|func| graph.callees(func).next().is_some()) {
            let mut has_wrapped = false;
            self.step(ir, WRAP_ABORTS, None, |_, ir| {
                has_wrapped = returns::wrap_aborts(ir, &graph);
                Ok(())
            })?;
            if has_wrapped {
                graph = CallGraph::new(ir);
                live = graph.live();
            }
            if self.skips_steps() {
                // The calls of a dead function count, if it stays.
                live = graph.reached(live.into_iter().chain(ir.functions()));
            }
            let bounds = Bounds::new(ir, &self.run.options.validator.limits);
            if self.goal == Goal::Legality && copies_more_than(ir, &graph, &live, |_| true, bounds.copies) {
                self.inline_for_legality(ir, &graph, live, bounds.with_reserve())?;
                graph = CallGraph::new(ir);
                live = graph.live();
            }
            let inliner = &mut self.engines.inliner;
            inliner.start(ir, &graph, &live, Uncalled::Goes, bounds);
            if self.goal != Goal::Legality {
                functions_to_keep(ir, &graph, &live, self.run).into_iter().for_each(|func| inliner.bar(func));
            }
            self.fill_all(ir, &graph, live)?;
        }
        graph.give_back();
        Ok(())
    }

    /// Inlines just the calls that legality needs, so that the others cannot use up the budget.
    #[cold]
    fn inline_for_legality(&mut self, ir: &mut Ir, graph: &CallGraph, live: Vec<Func>, bounds: Bounds) -> Result<()> {
        let must = must_be_inlined(ir, graph, &live);
        if copies_more_than(ir, graph, &live, |func| must[func], bounds.copies.saturating_mul(HOPELESS)) {
            return Ok(());
        }
        let inliner = &mut self.engines.inliner;
        inliner.start(ir, graph, &live, Uncalled::Goes, bounds);
        live.iter().filter(|&&func| !must[func]).for_each(|&func| inliner.bar(func));
        self.fill_all(ir, graph, live)
    }

    fn fill_all(&mut self, ir: &mut Ir, graph: &CallGraph, mut live: Vec<Func>) -> Result<()> {
        live.retain(|&func| !self.engines.inliner.is_moved(func, graph));
        for func in live {
            let mut next = Some(func);
            while let Some(func) = next {
                self.fill(ir, func)?;
                next = self.engines.inliner.next_unfilled();
            }
        }
        Ok(())
    }

    /// Inlines the calls in the function, and decides what becomes of the calls to it.
    fn fill(&mut self, ir: &mut Ir, func: Func) -> Result<()> {
        if !ir.has_body(func) {
            return Ok(());
        }
        self.step(ir, INLINE, Some(func), |pipeline, ir| {
            pipeline.engines.inliner.fill(ir, func, |_, _| true);
            Ok(())
        })?;
        let calls = self.engines.inliner.calls(func) as usize;
        // A copy folds otherwise than a moved body, and another shader with the same invariant has other calls.
        if calls > 1 && !needs_invariance(ir) {
            self.simplify(ir, func)?;
            if self.goal == Goal::Size
                && let growth @ 1.. = growth_by_inlining(ir, func, calls)
            {
                self.declined_copies += growth;
                self.engines.inliner.bar(func);
            }
        }
        Ok(())
    }

    fn report_budgets(&mut self) {
        for shortfall in self.engines.over_budget() {
            if self.goal != Goal::Legality {
                self.run.warn(format_args!("{shortfall}, so some code is left as it was"));
            } else if !self.shortfalls.contains(&shortfall) {
                self.shortfalls.push(shortfall);
            }
        }
    }

    /// Legalization that was cut short fails only if what it left matters.
    #[cold]
    fn judge_shortfalls(&mut self, ir: &Ir) -> Result<()> {
        let env = if self.run.env.is_vulkan() { self.run.env } else { TargetEnv::Vulkan1_4 };
        let mut rules = self.run.options.validator.clone();
        // No step changes a layout, and the caller may not have said which ones its device takes.
        (rules.before_hlsl_legalization, rules.relax_logical_pointer, rules.skip_block_layout) = (false, false, true);
        let shortfalls = self.shortfalls.join(", and ");
        if let Err(error) = crate::validate::validate_leniently(&finished(ir), env, &rules) {
            return Err(self.run.error(format_args!("{shortfalls}, so the module cannot be made legal: {error}")));
        }
        self.run.warn(format_args!("{shortfalls}, so some code that is legal already is left as it was"));
        Ok(())
    }
}

/// The module as it would be if the recipe stopped here. This works on a copy, so that looking changes no result.
#[cold]
fn finished(ir: &Ir) -> Vec<u32> {
    let mut copy = ir.copy();
    // An edit that failed shows when the pass itself ends.
    _ = finish(&mut copy, &mut PhiOrder::default());
    copy.write(Nops::Skip)
}
