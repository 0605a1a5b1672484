//! What the C++ `Optimizer` can do and the C one cannot.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::{spv_hone_consumer_t, spv_hone_set_t, spv_hone_writer_t};
use crate::ffi::boundary::{string, update};
use crate::ffi::diagnostic::Consumer;
use crate::ffi::environment::{spv_target_env, target_env};
use crate::ffi::pass_list::{Interface, Step, spv_optimizer_t};
use crate::{Error, ErrorKind};

/// As `spvOptimizerSetMessageConsumer`, for a consumer with state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerSetConsumer(optimizer: *mut spv_optimizer_t, consumer: spv_hone_consumer_t) {
    unsafe { update(optimizer, |optimizer| optimizer.consumer = Consumer::Stateful(consumer)) }
}

/// Changes the environment, and keeps the passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerSetTargetEnv(
    optimizer: *mut spv_optimizer_t,
    env: MaybeUninit<spv_target_env>,
) {
    unsafe { update(optimizer, |optimizer| optimizer.set_env(target_env(env))) }
}

/// Adds the pass or recipe that `flag` names. A bad flag makes every run fail, with the reason.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerAddPass(
    optimizer: *mut spv_optimizer_t,
    flag: *const c_char,
    preserve_interface: bool,
) {
    let interface = if preserve_interface { Interface::Preserved } else { Interface::MayShrink };
    let step = || Ok(Step::Flag(unsafe { string(flag, "a flag") }?, interface));
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(step)) }
}

/// Adds a pass that inserts the input locations and built-ins that the shader reads into the two sets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerAddAnalyzeLiveInput(
    optimizer: *mut spv_optimizer_t,
    locations: spv_hone_set_t,
    builtins: spv_hone_set_t,
) {
    let step = Step::AnalyzeLiveInput([locations, builtins]);
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(|| Ok(step))) }
}

/// Adds a pass that removes stores to outputs that are in neither set. Each run reads the sets anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerAddEliminateDeadOutputStores(
    optimizer: *mut spv_optimizer_t,
    locations: spv_hone_set_t,
    builtins: spv_hone_set_t,
) {
    let step = Step::EliminateDeadOutputStores([locations, builtins]);
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(|| Ok(step))) }
}

/// Whether `flag` is `-O`, `-Os`, or two dashes and a name, known or not. If not, the consumer is told.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerFlagHasValidForm(
    optimizer: *const spv_optimizer_t,
    flag: *const c_char,
) -> bool {
    let checked = unsafe { string(flag, "a flag") }.and_then(|flag| {
        if matches!(flag, "-O" | "-Os") || flag.strip_prefix("--").is_some_and(|name| !name.is_empty()) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::InvalidValue,
            format!("'{flag}' is not a flag: write -O, -Os, --name or --name=value"),
        ))
    });
    if let (Err(error), Some(optimizer)) = (&checked, unsafe { optimizer.as_ref() }) {
        optimizer.consumer.error(error);
    }
    checked.is_ok()
}

/// The name of the pass at `index`, or null past the last one. The string lives as long as the optimizer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerPassName(optimizer: *const spv_optimizer_t, index: usize) -> *const c_char {
    unsafe { optimizer.as_ref() }.map_or(std::ptr::null(), |optimizer| optimizer.pass_name(index))
}

/// Sets a stream for the assembly before each pass and after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerSetPrintAll(optimizer: *mut spv_optimizer_t, out: spv_hone_writer_t) {
    unsafe { update(optimizer, |optimizer| optimizer.print_all = out) }
}

/// Sets a stream for the time that each pass takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerSetTimeReport(optimizer: *mut spv_optimizer_t, out: spv_hone_writer_t) {
    unsafe { update(optimizer, |optimizer| optimizer.time_report = out) }
}

/// Whether to validate the module after every pass. Off by default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerSetValidateAfterAll(optimizer: *mut spv_optimizer_t, validate: bool) {
    unsafe { update(optimizer, |optimizer| optimizer.validate_after_each = validate) }
}
