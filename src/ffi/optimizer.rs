//! The optimizer and its options.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::boundary::{array, create, destroy, module, string, update};
use super::diagnostic::{Consumer, spv_message_consumer, spv_result_t};
use super::environment::{spv_target_env, target_env};
use super::host::guard;
use super::pass_list::{Interface, Step, spv_optimizer_t};
use super::text::{deliver, spv_binary};
use super::validator::spv_validator_options;
use crate::OptimizerOptions;

/// What holds for one run of an optimizer.
pub struct spv_optimizer_options_t(pub(super) OptimizerOptions);

pub type spv_optimizer_options = *mut spv_optimizer_options_t;
pub type spv_const_optimizer_options = *const spv_optimizer_options_t;

/// Makes an optimizer with no pass. If the environment is unknown, each run fails and says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerCreate(env: MaybeUninit<spv_target_env>) -> *mut spv_optimizer_t {
    create(spv_optimizer_t::new(unsafe { target_env(env) }))
}

/// Frees an optimizer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerDestroy(optimizer: *mut spv_optimizer_t) {
    unsafe { destroy(optimizer) }
}

/// Sets where the optimizer's errors and warnings go. With none, they are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerSetMessageConsumer(
    optimizer: *mut spv_optimizer_t,
    consumer: spv_message_consumer,
) {
    unsafe { update(optimizer, |optimizer| optimizer.consumer = Consumer::Plain(consumer)) }
}

/// Adds `--legalize-hlsl`, the recipe that makes an HLSL front end's output valid for Vulkan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterLegalizationPasses(optimizer: *mut spv_optimizer_t) {
    unsafe {
        update(optimizer, |optimizer| {
            optimizer.add_or_defer(|| Ok(Step::Flag("--legalize-hlsl", Interface::MayShrink)))
        })
    }
}

/// Adds `-O`, the recipe that aims at fast code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPerformancePasses(optimizer: *mut spv_optimizer_t) {
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(|| Ok(Step::Flag("-O", Interface::MayShrink)))) }
}

/// Adds `-Os`, the recipe that aims at small code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterSizePasses(optimizer: *mut spv_optimizer_t) {
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(|| Ok(Step::Flag("-Os", Interface::MayShrink)))) }
}

unsafe fn add_flags(
    optimizer: *mut spv_optimizer_t,
    flags: *const *const c_char,
    count: usize,
    interface: Interface,
) -> bool {
    let Some(optimizer) = (unsafe { optimizer.as_mut() }) else { return false };
    let add = |&flag| optimizer.add(Step::Flag(unsafe { string(flag, "a flag") }?, interface));
    let outcome = guard(|| unsafe { array(flags, count, "the list of flags") }?.iter().try_for_each(add));
    outcome.inspect_err(|error| optimizer.consumer.error(error)).is_ok()
}

/// Adds the pass or recipe that a `spirv-opt` flag names, such as `-O`, `--ccp` or `--scalar-replacement=50`.
/// For a bad flag it tells the consumer why, and returns false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPassFromFlag(
    optimizer: *mut spv_optimizer_t,
    flag: *const c_char,
) -> bool {
    unsafe { add_flags(optimizer, &flag, 1, Interface::MayShrink) }
}

/// Adds flags in order, and stops at the first bad one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPassesFromFlags(
    optimizer: *mut spv_optimizer_t,
    flags: *mut *const c_char,
    flag_count: usize,
) -> bool {
    unsafe { add_flags(optimizer, flags, flag_count, Interface::MayShrink) }
}

/// As `spvOptimizerRegisterPassesFromFlags`, but these passes keep unused variables in entry points' interfaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(
    optimizer: *mut spv_optimizer_t,
    flags: *mut *const c_char,
    flag_count: usize,
) -> bool {
    unsafe { add_flags(optimizer, flags, flag_count, Interface::Preserved) }
}

/// Runs the passes, and stores a new module in `*optimized_binary`. Null `options` are the default ones.
///
/// A failure's reason goes to the consumer. Its code is `SPV_ERROR_INVALID_POINTER` if the optimizer or
/// `optimized_binary` is null, and `SPV_ERROR_INTERNAL` otherwise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerRun(
    optimizer: *mut spv_optimizer_t,
    binary: *const u32,
    word_count: usize,
    optimized_binary: *mut spv_binary,
    options: spv_optimizer_options,
) -> spv_result_t {
    let Some(optimizer) = (unsafe { optimizer.as_ref() }) else { return spv_result_t::SPV_ERROR_INVALID_POINTER };
    let options = unsafe { options.as_ref() }.map_or_else(OptimizerOptions::default, |options| options.0.clone());
    let outcome =
        guard(|| unsafe { deliver(optimized_binary, || optimizer.run(&module(binary, word_count)?, options)) });
    match outcome.inspect_err(|error| optimizer.consumer.error(error)) {
        Ok(()) => spv_result_t::SPV_SUCCESS,
        Err(_) if optimized_binary.is_null() => spv_result_t::SPV_ERROR_INVALID_POINTER,
        Err(_) => spv_result_t::SPV_ERROR_INTERNAL,
    }
}

/// Makes the default optimizer options.
#[unsafe(no_mangle)]
pub extern "C" fn spvOptimizerOptionsCreate() -> spv_optimizer_options {
    create(spv_optimizer_options_t(OptimizerOptions::default()))
}

/// Frees optimizer options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerOptionsDestroy(options: spv_optimizer_options) {
    unsafe { destroy(options) }
}

/// Copies the rules that the input is validated by.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerOptionsSetValidatorOptions(
    options: spv_optimizer_options,
    val: spv_validator_options,
) {
    if let Some(validator) = unsafe { val.as_ref() } {
        unsafe { update(options, |options| options.0.validator = validator.0.clone()) }
    }
}

/// Whether to validate the input first. On by default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerOptionsSetRunValidator(options: spv_optimizer_options, val: bool) {
    unsafe { update(options, |options| options.0.validate = val) }
}

/// A pass that would take the id bound past `val` fails. The default is `kDefaultMaxIdBound`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerOptionsSetMaxIdBound(options: spv_optimizer_options, val: u32) {
    unsafe { update(options, |options| options.0.max_id_bound = val) }
}

/// Keeps variables that have a descriptor set or a binding, used or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerOptionsSetPreserveBindings(options: spv_optimizer_options, val: bool) {
    unsafe { update(options, |options| options.0.preserve_bindings = val) }
}

/// Keeps specialization constants that have a `SpecId`, used or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvOptimizerOptionsSetPreserveSpecConstants(options: spv_optimizer_options, val: bool) {
    unsafe { update(options, |options| options.0.preserve_spec_constants = val) }
}
