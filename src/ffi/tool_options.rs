//! Option objects for SPIRV-Tools' reducer and fuzzer.
//!
//! Those tools are separate libraries that this project does not replace, so nothing here reads the options.
//! The functions exist because `libspirv.h` declares them, and the inline classes of `libspirv.hpp` call them.

use super::boundary::{create, destroy, update};

/// Options for a reducer. This library has no reducer, and only holds them.
#[derive(Default)]
pub struct spv_reducer_options_t {
    step_limit: u32,
    fail_on_validation_error: bool,
    target_function: u32,
}

pub type spv_reducer_options = *mut spv_reducer_options_t;
pub type spv_const_reducer_options = *const spv_reducer_options_t;

/// Makes reducer options.
#[unsafe(no_mangle)]
pub extern "C" fn spvReducerOptionsCreate() -> spv_reducer_options {
    create(spv_reducer_options_t::default())
}

/// Frees reducer options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvReducerOptionsDestroy(options: spv_reducer_options) {
    unsafe { destroy(options) }
}

/// Records the most steps to try.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvReducerOptionsSetStepLimit(options: spv_reducer_options, step_limit: u32) {
    unsafe { update(options, |options| options.step_limit = step_limit) }
}

/// Records whether an invalid step ends the run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvReducerOptionsSetFailOnValidationError(
    options: spv_reducer_options,
    fail_on_validation_error: bool,
) {
    unsafe { update(options, |options| options.fail_on_validation_error = fail_on_validation_error) }
}

/// Records the id of the one function to reduce, or 0 for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvReducerOptionsSetTargetFunction(options: spv_reducer_options, target_function: u32) {
    unsafe { update(options, |options| options.target_function = target_function) }
}

/// Options for a fuzzer. This library has no fuzzer, and only holds them.
#[derive(Default)]
pub struct spv_fuzzer_options_t {
    replay_validation: bool,
    seed: u32,
    replay_range: i32,
    shrinker_step_limit: u32,
    pass_validation: bool,
    all_passes: bool,
}

pub type spv_fuzzer_options = *mut spv_fuzzer_options_t;
pub type spv_const_fuzzer_options = *const spv_fuzzer_options_t;

/// Makes fuzzer options.
#[unsafe(no_mangle)]
pub extern "C" fn spvFuzzerOptionsCreate() -> spv_fuzzer_options {
    create(spv_fuzzer_options_t::default())
}

/// Frees fuzzer options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsDestroy(options: spv_fuzzer_options) {
    unsafe { destroy(options) }
}

/// Records that each replayed step is to be validated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsEnableReplayValidation(options: spv_fuzzer_options) {
    unsafe { update(options, |options| options.replay_validation = true) }
}

/// Records the seed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsSetRandomSeed(options: spv_fuzzer_options, seed: u32) {
    unsafe { update(options, |options| options.seed = seed) }
}

/// Records how many steps to replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsSetReplayRange(options: spv_fuzzer_options, replay_range: i32) {
    unsafe { update(options, |options| options.replay_range = replay_range) }
}

/// Records the most steps to try when shrinking.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsSetShrinkerStepLimit(options: spv_fuzzer_options, shrinker_step_limit: u32) {
    unsafe { update(options, |options| options.shrinker_step_limit = shrinker_step_limit) }
}

/// Records that each pass is to be validated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsEnableFuzzerPassValidation(options: spv_fuzzer_options) {
    unsafe { update(options, |options| options.pass_validation = true) }
}

/// Records that every pass is to be used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvFuzzerOptionsEnableAllPasses(options: spv_fuzzer_options) {
    unsafe { update(options, |options| options.all_passes = true) }
}
