//! Optimizing, validating and linking for modules that are held as [`rspirv::dr::Module`].

use rspirv::binary::Assemble;
use rspirv::dr::{Module, load_words};

use crate::{Error, ErrorKind, LinkOptions, Optimizer, OptimizerOptions, Result, TargetEnv, ValidatorOptions};

/// As [`Optimizer::run`]. It also fails if `rspirv` cannot hold the result.
pub fn optimize(optimizer: &Optimizer, module: &Module, options: &OptimizerOptions) -> Result<Module> {
    load(&optimizer.run(&module.assemble(), options)?)
}

/// As [`validate`](crate::validate()).
pub fn validate(module: &Module, env: TargetEnv, options: &ValidatorOptions) -> Result<()> {
    crate::validate(&module.assemble(), env, options)
}

/// As [`link`](crate::link()). It also fails if `rspirv` cannot hold the result.
pub fn link(modules: &[&Module], env: TargetEnv, options: &LinkOptions, warn: &mut dyn FnMut(&str)) -> Result<Module> {
    let binaries: Vec<Vec<u32>> = modules.iter().map(|module| module.assemble()).collect();
    let binaries: Vec<&[u32]> = binaries.iter().map(Vec::as_slice).collect();
    load(&crate::link(&binaries, env, options, warn)?)
}

fn load(words: &[u32]) -> Result<Module> {
    load_words(words)
        .map_err(|error| Error::new(ErrorKind::Internal, format!("rspirv cannot load the result: {error}")))
}
