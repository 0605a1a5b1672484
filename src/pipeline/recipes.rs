//! `-O`, `-Os` and `--legalize-hlsl`.

use std::borrow::Cow;

use super::fused::{Goal, Pipeline, sweep_functions, sweep_module};
use crate::analysis::floats::needs_invariance;
use crate::analysis::size::{code_size, needed_words};
use crate::binary::Module;
use crate::error::Result;
use crate::ir::{Ir, Nops};
use crate::passes::Run;
use crate::passes::finish::finish;
use crate::passes::interface::lists;
use crate::passes::resources::{interpolants, multidim_arrays, storage_class};
use crate::passes::{features, metadata};
use crate::{TargetEnv, validate};

fn warn_of_budgets(jobs: impl Iterator<Item = &'static str>, run: &mut Run) {
    jobs.for_each(|job| run.warn(format_args!("{job} would pass its budget, so some code is left as it was")));
}

fn sweep(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let keep = run.keep();
    sweep_module(ir, run.engines, keep)
}

pub fn performance(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut pipeline = Pipeline::new(ir, run.engines, Goal::Speed);
    pipeline.optimize(ir);
    warn_of_budgets(pipeline.over_budget(), run);
    sweep(ir, run)
}

/// A fold can trade an instruction for longer constants, and a call can be shorter than its body. If that outweighs all
/// that is gained, the module only loses what it does not use.
pub fn size(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let (before, limit) = (run.input.map_or_else(|| ir.write(Nops::Skip).into(), Cow::Borrowed), needed_words(ir));
    shrink(ir, run)?;
    ir.settle()?;
    // Whether a module grows depends on more than its invariant outputs.
    if needed_words(ir) > limit && !needs_invariance(ir) {
        ir.take_over(Ir::load(Module::read(&before)?, true)?);
        sweep(ir, run)?;
        finish(ir, &mut run.engines.phi_order)?;
    }
    Ok(())
}

fn shrink(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut pipeline = Pipeline::new(ir, run.engines, Goal::Size);
    pipeline.optimize(ir);
    let over_budget = pipeline.over_budget();
    sweep_functions(ir)?;
    if pipeline.may_gain_by_growing(ir) {
        try_growing(ir, pipeline, run.options.max_id_bound);
    }
    warn_of_budgets(over_budget, run);
    run.engines.dead_members.run(ir);
    sweep(ir, run)
}

/// No estimate can tell how far a copy will fold, so where it is close, both are tried.
#[inline(never)]
fn try_growing(ir: &mut Ir, mut pipeline: Pipeline, max_id_bound: u32) {
    let mut grown = ir.copy();
    pipeline.goal = Goal::Speed;
    pipeline.optimize(&mut grown);
    if sweep_functions(&mut grown).is_ok() && code_size(&grown) < code_size(ir) && grown.bound() <= max_id_bound {
        ir.take_over(grown);
    }
}

pub fn legalize(ir: &mut Ir, run: &mut Run) -> Result<()> {
    make_legal(ir, run, |pipeline, ir| pipeline.optimize(ir))?;
    let edits = ir.edits();
    storage_class::fix(ir);
    ir.settle()?;
    interpolants::fix(ir);
    ir.settle()?;
    multidim_arrays::flatten(ir)?;
    if edits != ir.edits() {
        run.engines.start(ir);
        make_legal(ir, run, |pipeline, ir| pipeline.simplify_all(ir))?;
    }
    ir.settle()?;
    features::interlock::run(ir, run)?;
    sweep(ir, run)?;
    ir.settle()?;
    metadata::fix_opextinst_opcodes(ir, run)?;
    if !run.preserve_interface {
        lists::trim(ir);
        return Ok(());
    }
    lists::complete(ir);
    trim_illegal_interface(ir, run)
}

fn make_legal(ir: &mut Ir, run: &mut Run, job: fn(&mut Pipeline, &mut Ir)) -> Result<()> {
    let mut pipeline = Pipeline::new(ir, run.engines, Goal::Legality);
    job(&mut pipeline, ir);
    match pipeline.over_budget().next() {
        Some(job) => Err(run.error(format_args!("{job} would pass its budget, so the module cannot be made legal"))),
        None => ir.settle(),
    }
}

/// A front end also declares inputs and outputs that Vulkan forbids, and counts on their being unused. Being legal
/// comes before preserving those.
fn trim_illegal_interface(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let env = if run.env.is_vulkan() { run.env } else { TargetEnv::Vulkan1_4 };
    let mut trimmed = ir.copy();
    lists::trim(&mut trimmed);
    if trimmed.edits() == ir.edits() {
        return Ok(());
    }
    let options = run.options;
    let check = |ir: &mut Ir| ir.settle().and_then(|()| validate(&ir.write(Nops::Skip), env, &options.validator));
    if let Err(error) = check(ir) {
        sweep(&mut trimmed, run)?;
        if check(&mut trimmed).is_ok() {
            ir.take_over(trimmed);
            run.warn(format_args!("unused variables leave the interface, as with them the module is invalid: {error}"));
        }
    }
    Ok(())
}
