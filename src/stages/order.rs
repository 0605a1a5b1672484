//! Which sets of stages make a pipeline, and in what order they run.

use super::Stage;
use crate::ir::{EntryPoint, ExecutionModel as Model, Ir, Section};
use crate::{Error, ErrorKind, Result};

/// The stages in order, each with those that may come right before it. `None` is the start of the pipeline.
const STAGES: [(Model, &[Option<Model>]); 9] = [
    (Model::Vertex, &[None]),
    (Model::TessellationControl, &[Some(Model::Vertex)]),
    (Model::TessellationEvaluation, &[Some(Model::TessellationControl)]),
    (Model::Geometry, &[Some(Model::Vertex), Some(Model::TessellationEvaluation)]),
    (Model::TaskNV, &[None]),
    (Model::MeshNV, &[None, Some(Model::TaskNV)]),
    (Model::TaskEXT, &[None]),
    (Model::MeshEXT, &[None, Some(Model::TaskEXT)]),
    (
        Model::Fragment,
        &[
            Some(Model::Vertex),
            Some(Model::TessellationEvaluation),
            Some(Model::Geometry),
            Some(Model::MeshNV),
            Some(Model::MeshEXT),
        ],
    ),
];

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

fn rank(model: Model) -> Option<usize> {
    STAGES.iter().position(|stage| stage.0 == model)
}

pub fn entry_point(ir: &Ir) -> Result<EntryPoint> {
    match (ir.entry_points().next(), ir.section(Section::EntryPoints).count()) {
        (Some(entry), 1) if rank(entry.model).is_some() => Ok(entry),
        (Some(entry), 1) => Err(invalid(format!("{} is no stage of a graphics pipeline", entry.model))),
        (_, count) => Err(invalid(format!("a stage must have one entry point, and this module has {count}"))),
    }
}

pub fn sort(stages: &mut [Stage]) -> Result<()> {
    stages.sort_by_key(|stage| rank(stage.entry.model));
    let mut previous: Option<&Stage> = None;
    for stage in &*stages {
        let (model, before) = (stage.entry.model, previous.map(|stage| stage.entry.model));
        if !STAGES.iter().any(|(known, allowed)| *known == model && allowed.contains(&before)) {
            return Err(invalid(match previous {
                Some(twin) if twin.entry.model == model => format!("a pipeline cannot have a second {model} stage"),
                Some(other) => format!("a {model} stage cannot follow a {} stage", other.entry.model),
                None => format!("a pipeline cannot start with a {model} stage"),
            })
            .in_input(stage.place));
        }
        previous = Some(stage);
    }
    match previous {
        None => Err(invalid("a pipeline needs at least one stage".into())),
        Some(last) if last.is_task() || last.entry.model == Model::TessellationControl => {
            Err(invalid(format!("a pipeline cannot end with a {} stage", last.entry.model)))
        }
        Some(_) => Ok(()),
    }
}
