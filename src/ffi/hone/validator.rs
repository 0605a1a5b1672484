//! Every error of a module in one run, and the count of caught panics.

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering;

use crate::ffi::boundary::{c_string, module};
use crate::ffi::context::{call, spv_const_context};
use crate::ffi::diagnostic::{Source, spv_diagnostic, spv_position_t, spv_result_t};
use crate::ffi::host::{PANICS, call_back};
use crate::ffi::validator::spv_const_validator_options;
use crate::{ValidatorOptions, validate_all};

/// Receives one validation error. The pointers last until it returns.
pub type spv_hone_error_fn_t = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        code: spv_result_t,
        position: *const spv_position_t,
        message: *const c_char,
    ),
>;

/// Validates a module, and passes every independent error to `on_error`. Null `options` are the default ones.
/// The result and `diagnostic` are those of the first error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneValidateAll(
    context: spv_const_context,
    options: spv_const_validator_options,
    words: *const u32,
    num_words: usize,
    user_data: *mut c_void,
    on_error: spv_hone_error_fn_t,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe {
        call(context, diagnostic, Source::Binary, |env| {
            let default = ValidatorOptions::default();
            let options = options.as_ref().map_or(&default, |options| &options.0);
            let errors = validate_all(&module(words, num_words)?, env, options);
            if let Some(on_error) = on_error {
                for error in &errors {
                    let (position, message) = (error.position().into(), c_string(error.message()));
                    call_back(|| on_error(user_data, error.kind().into(), &position, message.as_ptr()));
                }
            }
            errors.into_iter().next().map_or(Ok(()), Err)
        })
    }
}

/// How many internal faults the library has caught in this process. Anything but 0 is a bug in it.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneCaughtPanicCount() -> usize {
    PANICS.load(Ordering::Relaxed)
}
