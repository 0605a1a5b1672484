//! Optimizes the stages of one graphics pipeline together. `docs/pipelines.md` says what changes, and what stays.
//!
//! Each stage is optimized alone. Then each [`boundary`] between two stages is narrowed, and those two are optimized
//! again, until no boundary changes.

mod accesses;
mod boundary;
mod order;
mod packing;
mod payload;
mod reads;
mod rewrite;
mod sources;
mod varyings;

use crate::analysis::uses::Uses;
use crate::grammar::Op;
use crate::ir::view::Variable;
use crate::ir::{Builder, Capability, Decoration, EntryPoint, ExecutionModel, Ir, Nops, Section, StorageClass, Value};
use crate::optimizer::load;
use crate::passes::finish::finish;
use crate::passes::interface::liveness::remove_unread_built_ins;
use crate::passes::interface::variables::is_decorated;
use crate::passes::locals::privates::{self, Sharing};
use crate::pipeline::{Engines, PERFORMANCE, Recipe, SPECIALIZE};
use crate::specializer::Target;
use crate::{MapEntry, OptimizerOptions, Result, Specializer, TargetEnv};
use boundary::Boundary;

/// A sweep carries a constant over one boundary, of at most four, and what that frees goes back in the next.
const MAX_SWEEPS: usize = 16;

/// One input of [`optimize_pipeline`]. Its one entry point says which stage it is.
#[derive(Clone, Copy, Debug)]
pub struct PipelineStage<'a>(Input<'a>);

#[derive(Clone, Copy, Debug)]
enum Input<'a> {
    Module(&'a [u32]),
    Specialized(&'a Specializer, &'a [MapEntry], &'a [u8]),
}

impl<'a> PipelineStage<'a> {
    /// A module, whose specialization constants stay open.
    pub fn new(words: &'a [u32]) -> PipelineStage<'a> {
        PipelineStage(Input::Module(words))
    }

    /// A prepared module, with values as for [`Specializer::specialize`]. It keeps the environment and the options that
    /// it was prepared with.
    pub fn specialized(specializer: &'a Specializer, entries: &'a [MapEntry], data: &'a [u8]) -> PipelineStage<'a> {
        PipelineStage(Input::Specialized(specializer, entries, data))
    }
}

/// What holds for one [`optimize_pipeline`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PipelineOptions {
    /// For each stage. Bindings and specialization constants are kept, whatever these say.
    pub optimizer: OptimizerOptions,
    /// Also moves the varyings that are left into fewer locations.
    pub pack_varyings: bool,
}

/// Optimizes all the stages of one graphics pipeline as `-O` does, and removes what need not pass between them.
///
/// The stages may come in any order, and the results come in the same. They fit only each other.
pub fn optimize_pipeline(
    stages: &[PipelineStage<'_>],
    env: TargetEnv,
    options: &PipelineOptions,
) -> Result<Vec<Vec<u32>>> {
    let mut engines = Engines::borrow();
    let load = |(place, stage): (usize, &PipelineStage)| {
        Stage::load(stage.0, place, env, options, &mut engines).map_err(|error| error.in_input(place))
    };
    let mut stages = stages.iter().enumerate().map(load).collect::<Result<Vec<Stage>>>()?;
    order::sort(&mut stages)?;
    if let Some((_, writers)) = stages.split_last_mut() {
        writers.iter_mut().for_each(Stage::store_initializers);
    }
    stages.iter_mut().try_for_each(|stage| stage.simplify(&mut engines))?;
    for _ in 0..MAX_SWEEPS {
        if !sweep(&mut stages, &mut engines, narrow)? {
            break;
        }
    }
    if options.pack_varyings {
        sweep(&mut stages, &mut engines, pack)?;
    }
    stages.iter().for_each(|stage| engines.note_size(&stage.ir));
    stages.sort_by_key(|stage| stage.place);
    let mut engines = Some(engines);
    stages
        .into_iter()
        .map(|stage| stage.target.write(stage.ir, engines.take().unwrap_or_else(Engines::borrow)))
        .collect()
}

/// Runs `job` on each writer and its reader, from the last to the first. Says whether any stage changed.
fn sweep(stages: &mut [Stage], engines: &mut Engines, job: fn(&mut Stage, &mut Stage) -> Result<()>) -> Result<bool> {
    let mut has_changed = false;
    for reader in (1..stages.len()).rev() {
        let [.., writer, reader] = &mut stages[..=reader] else { continue };
        let edits = [writer.ir.edits(), reader.ir.edits()];
        job(writer, reader)?;
        for (stage, edits) in [writer, reader].into_iter().zip(edits) {
            if stage.ir.edits() != edits {
                stage.ir.settle()?;
                // An output may have become `Private`, and the specializer's recipe has no step for that.
                privates::localize(&mut stage.ir, Sharing::PerEntryPoint);
                stage.simplify(engines)?;
                has_changed = true;
            }
        }
    }
    Ok(has_changed)
}

fn narrow(writer: &mut Stage, reader: &mut Stage) -> Result<()> {
    if writer.is_task() {
        payload::remove_unread_stores(&mut writer.ir, &mut reader.ir);
        return Ok(());
    }
    remove_unread_built_ins((&mut writer.ir, writer.entry.model), (&reader.ir, reader.entry.model));
    if let Some(boundary) = Boundary::survey(writer, reader)? {
        rewrite::apply(writer, reader, &boundary, &boundary.narrowed());
    }
    Ok(())
}

fn pack(writer: &mut Stage, reader: &mut Stage) -> Result<()> {
    if !writer.is_task()
        && let Some(boundary) = Boundary::survey(writer, reader)?
        && let Some(plan) = packing::plan(&boundary)
    {
        rewrite::apply(writer, reader, &boundary, &plan);
    }
    Ok(())
}

struct Stage {
    ir: Box<Ir>,
    entry: EntryPoint,
    /// Its place among the inputs.
    place: usize,
    target: Target,
    recipe: &'static Recipe,
    validates_each_change: bool,
}

impl Stage {
    fn load(
        input: Input,
        place: usize,
        env: TargetEnv,
        options: &PipelineOptions,
        engines: &mut Engines,
    ) -> Result<Stage> {
        let options = &options.optimizer;
        let (ir, target, recipe) = match input {
            Input::Module(words) => (load(words, env, options)?, Target::new("pipeline", env, options), &PERFORMANCE),
            Input::Specialized(specializer, entries, data) => {
                (specializer.frozen(entries, data, engines)?, specializer.target().clone(), &SPECIALIZE)
            }
        };
        let entry = order::entry_point(&ir)?;
        Ok(Stage { ir, entry, place, target, recipe, validates_each_change: options.validate_after_each })
    }

    fn is_task(&self) -> bool {
        matches!(self.entry.model, ExecutionModel::TaskEXT | ExecutionModel::TaskNV)
    }

    /// Whether other invocations can read what one writes to an output.
    fn shares_outputs(&self) -> bool {
        use ExecutionModel as Model;
        matches!(self.entry.model, Model::TessellationControl | Model::MeshEXT | Model::MeshNV)
    }

    /// Where an invocation makes one vertex, turns the initializer of each varying into a store, like any other.
    fn store_initializers(&mut self) {
        let ir = &mut *self.ir;
        if matches!(self.entry.model, ExecutionModel::Vertex | ExecutionModel::TessellationEvaluation)
            && ir.has_body(self.entry.func)
            && !ir.has_capability(Capability::TransformFeedback)
        {
            let listed: Vec<Variable> = ir.interface(self.entry).filter_map(|id| Variable::of(ir, id)).collect();
            for Variable { inst, result, class, initializer } in listed {
                if let Some(value) = initializer
                    && class == StorageClass::Output
                    && is_decorated(ir, result, Decoration::Location)
                {
                    Builder::before(ir.body_start(ir.entry_block(self.entry.func))).store(ir, result, value);
                    ir.rewrite(inst, Op::Variable, class);
                }
            }
        }
    }

    fn simplify(&mut self, engines: &mut Engines) -> Result<()> {
        let place = self.place;
        self.run_recipe(engines).map_err(|error| error.in_input(place))
    }

    fn run_recipe(&mut self, engines: &mut Engines) -> Result<()> {
        loop {
            self.ir.settle()?;
            self.target.run(self.recipe, &mut self.ir, engines)?;
            finish(&mut self.ir, &mut engines.phi_order)?;
            if !self.unlist_unused_privates() {
                break;
            }
        }
        if self.validates_each_change { self.target.validate(&self.ir.write(Nops::Skip)) } else { Ok(()) }
    }

    /// The recipe keeps all that the entry point lists, which from SPIR-V 1.4 on includes `Private` variables. Says
    /// whether there were any.
    fn unlist_unused_privates(&mut self) -> bool {
        let ir = &mut *self.ir;
        let is_private = |ir: &Ir, variable: Value| ir.class_of(variable) == Some(StorageClass::Private);
        if !ir.interface(self.entry).any(|variable| is_private(ir, variable)) {
            return false;
        }
        let uses = Uses::new(ir);
        let is_used =
            |variable: Value| uses.of(variable).any(|user| !ir.is_in(user, Section::EntryPoints) && !ir.is_debug(user));
        let kept: Vec<Value> = ir.interface(self.entry).filter(|&id| !is_private(ir, id) || is_used(id)).collect();
        let is_shorter = kept.len() < ir.interface(self.entry).count();
        ir.set_interface(self.entry, &kept);
        is_shorter
    }
}
