//! Runs the passes of a list one by one, and leaves out those that it knows to have nothing to do.

use super::driver::Pipeline;
use super::engines::Engines;
use super::flags::{Body, PASSES};
use super::schedule::{Job, Pass, Schedule};
use crate::error::Result;
use crate::ir::Ir;
use crate::passes::finish::restore_forms;
use crate::passes::{Run, metadata};

/// What one run of a list has learnt so far.
#[derive(Default)]
pub struct Progress {
    /// Of the recipes.
    steps_taken: u32,
    /// A bit for each row of the table whose pass, without an argument, would leave the module as it now is.
    idle: u128,
    /// What those passes were told of the interface.
    preserves_interface: bool,
}

const _: () = assert!(PASSES.len() <= u128::BITS as usize);

impl Progress {
    /// Runs a pass of the schedule, and what follows every pass.
    pub fn run(
        &mut self,
        schedule: &Schedule,
        pass: &Pass,
        ir: &mut Ir,
        run: &mut Run,
        engines: &mut Engines,
    ) -> Result<()> {
        if std::mem::replace(&mut self.preserves_interface, pass.preserve_interface) != pass.preserve_interface {
            self.idle = 0;
        }
        let bound = match pass.job.as_deref() {
            None => None,
            Some(Job::WithArgument(action)) => Some(action),
            Some(Job::Custom(custom)) => {
                self.idle = 0;
                return custom.run(ir, run, &mut engines.phi_order);
            }
        };
        let (revision, body, mut own) = (ir.revision(), &PASSES[usize::from(pass.row)].body, 0);
        match (body, bound) {
            (_, Some(job)) => {
                engines.start(ir);
                job(ir, run, engines)?;
            }
            (Body::OnEngines(job) | Body::WithOptionalArgument(job, _), _) => {
                own = 1 << pass.row;
                if self.idle & own != 0 {
                    return Ok(());
                }
                engines.start(ir);
                job(ir, run, engines)?;
            }
            (Body::Plain(job) | Body::OnMetadata(job), _) => job(ir, run)?,
            (Body::CompactIds, _) => metadata::compact_ids(ir)?,
            (Body::Recipe(recipe), _) => {
                let mut pipeline = Pipeline::new(recipe, engines, run, &schedule.settings.limits);
                pipeline.steps_taken = self.steps_taken;
                pipeline.run_recipe(ir)?;
                self.steps_taken = pipeline.steps_taken;
            }
            (Body::WithArgument(_) | Body::Setting(_), None) => {}
        }
        let (has_left_nothing, changed) = (std::mem::take(&mut engines.has_left_nothing), ir.revision());
        if changed == revision {
            self.idle |= own;
            return ir.take_fault();
        }
        if !matches!(body, Body::OnMetadata(_) | Body::CompactIds) {
            restore_forms(ir, &mut engines.phi_order);
        }
        self.idle = if has_left_nothing && changed == ir.revision() { own } else { 0 };
        ir.settle()
    }
}

impl Schedule {
    /// Whether the pass at `at` compacts ids, and it is as good to do that as the module is written: the list ends
    /// with another, and nothing in between shows ids or goes by their order.
    #[inline]
    pub fn can_defer_compaction(&self, at: usize) -> bool {
        let compacts = |pass: &Pass| matches!(pass.body(), Some(Body::CompactIds));
        let is_blind = |pass: &Pass| !matches!(pass.body(), None | Some(Body::OnMetadata(_) | Body::Recipe(_)));
        compacts(&self.passes[at]) && self.passes.last().is_some_and(compacts) && self.passes[at..].iter().all(is_blind)
    }
}
