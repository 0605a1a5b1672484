//! `-O`, `-Os` and `--legalize-hlsl`.

use super::Run;
use crate::error::Result;
use crate::ir::Ir;
use crate::transform::pipeline::{Goal, Pipeline, code_size, sweep_module};
use crate::transform::{interpolants, multidim_arrays, storage_class};

fn warn_of_budgets(pipeline: &Pipeline, run: &mut Run) {
    for job in pipeline.over_budget() {
        run.warn(format_args!("{job} would pass its budget, so some code is left as it was"));
    }
}

pub fn performance(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut pipeline = Pipeline::new(ir, Goal::Speed);
    pipeline.optimize(ir);
    warn_of_budgets(&pipeline, run);
    sweep_module(ir, run.keep())
}

pub fn size(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut pipeline = Pipeline::new(ir, Goal::Size);
    pipeline.optimize(ir);
    warn_of_budgets(&pipeline, run);
    sweep_module(ir, run.keep())?;
    // No estimate can tell how far a copy will fold, so where it is close, both are tried.
    let size = code_size(ir);
    if pipeline.may_gain_by_growing(size) {
        ir.settle()?;
        let mut grown = ir.clone();
        pipeline.goal = Goal::Speed;
        pipeline.optimize(&mut grown);
        if sweep_module(&mut grown, run.keep()).is_ok()
            && code_size(&grown) < size
            && grown.bound() <= run.options.max_id_bound
        {
            *ir = grown;
        }
    }
    Ok(())
}

pub fn legalize(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut pipeline = Pipeline::new(ir, Goal::Legality);
    pipeline.optimize(ir);
    if let Some(job) = pipeline.over_budget().next() {
        return Err(run.error(format_args!("{job} would pass its budget, so the module cannot be made legal")));
    }
    ir.settle()?;
    let edits = ir.edits();
    storage_class::fix(ir);
    ir.settle()?;
    interpolants::fix(ir);
    ir.settle()?;
    multidim_arrays::flatten(ir)?;
    if edits != ir.edits() {
        Pipeline::new(ir, Goal::Legality).simplify_all(ir);
    }
    sweep_module(ir, run.keep())
}
