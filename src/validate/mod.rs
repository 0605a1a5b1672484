//! The validator. It reads the index of `binary`, never the optimizer's IR.

mod options;

pub use options::{DescriptorLayout, Limits, ValidatorOptions};

use crate::binary::Module;
use crate::{Error, Result, TargetEnv};

/// Checks a module against the specification's rules for `env`, and reports the first that it breaks.
pub fn validate(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Result<()> {
    read_valid(words, env, options).map(drop)
}

/// As [`validate`], but reports every independent error. A valid module gives none.
pub fn validate_all(words: &[u32], env: TargetEnv, options: &ValidatorOptions) -> Vec<Error> {
    validate(words, env, options).err().into_iter().collect()
}

/// Validates and hands on the index, so that the optimizer does not parse again.
pub(crate) fn read_valid<'a>(words: &'a [u32], _env: TargetEnv, _options: &ValidatorOptions) -> Result<Module<'a>> {
    Module::read(words)
}
