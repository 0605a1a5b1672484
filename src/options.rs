//! The optimizer's options.

use crate::ValidatorOptions;

/// What holds for one [`Optimizer::run`](crate::Optimizer::run).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptimizerOptions {
    /// Whether to validate the input first. On by default.
    pub validate: bool,
    /// The rules to validate by.
    pub validator: ValidatorOptions,
    /// A pass that would take the id bound past this fails.
    pub max_id_bound: u32,
    /// Keeps variables that have a descriptor set or a binding, used or not.
    pub preserve_bindings: bool,
    /// Keeps specialization constants that have a `SpecId`, used or not.
    pub preserve_spec_constants: bool,
    /// Validates the module after every pass, and after every step of `-O` and `-Os`.
    pub validate_after_each: bool,
}

impl Default for OptimizerOptions {
    fn default() -> OptimizerOptions {
        let validator = ValidatorOptions::default();
        OptimizerOptions {
            validate: true,
            max_id_bound: validator.limits.id_bound,
            validator,
            preserve_bindings: false,
            preserve_spec_constants: false,
            validate_after_each: false,
        }
    }
}
