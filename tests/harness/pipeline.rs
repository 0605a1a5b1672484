//! `run: pipeline`, for a fixture that holds several modules.

use spirv_hone::{PipelineOptions, PipelineStage, assemble, optimize_pipeline};

use super::parse::Case;
use super::{Outcome, Setup, check_result};

/// Each module starts with this line.
const START: &str = "OpCapability Shader\n";

pub(super) fn check(text: &str, flags: &str, setup: &Setup, case: &Case) -> Outcome {
    let mut options = PipelineOptions::default();
    options.optimizer = setup.options.clone();
    options.pack_varyings = match flags {
        "" => false,
        "--pack-varyings" => true,
        _ => return Err(format!("unknown flag '{flags}'")),
    };
    let module = |rest: &str| assemble(format!("{START}{rest}"), setup.env, &Default::default());
    let modules = text.split(START).skip(1).map(module).collect::<Result<Vec<_>, _>>();
    let modules = modules.map_err(|error| format!("a stage does not assemble: {error}"))?;
    let stages: Vec<PipelineStage> = modules.iter().map(|words| PipelineStage::new(words)).collect();
    check_result(optimize_pipeline(&stages, setup.env, &options), "", setup, case)
}
