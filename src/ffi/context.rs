//! The context that carries a target environment into each call, and the library's version.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::boundary::{c_string, create, destroy};
use super::diagnostic::{Consumer, Source, new_diagnostic, spv_diagnostic, spv_result_t};
use super::environment::{spv_target_env, target_env};
use super::host::guard;
use crate::{Error, ErrorKind, Result, TargetEnv};

/// The release of SPIRV-Tools whose API this library has.
#[unsafe(no_mangle)]
pub extern "C" fn spvSoftwareVersionString() -> *const c_char {
    c"2026.4".as_ptr()
}

/// This library's name and its own version. Key a cache of optimized shaders on this.
#[unsafe(no_mangle)]
pub extern "C" fn spvSoftwareVersionDetailsString() -> *const c_char {
    concat!("spirv-hone ", env!("CARGO_PKG_VERSION"), ", with the API of SPIRV-Tools 2026.4\0").as_ptr().cast()
}

/// A target environment, and optionally a message consumer. Several threads may use one at once.
pub struct spv_context_t {
    env: TargetEnv,
    pub(super) consumer: Consumer,
}

pub type spv_context = *mut spv_context_t;
pub type spv_const_context = *const spv_context_t;

/// Makes a context. Returns null if the environment is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvContextCreate(env: MaybeUninit<spv_target_env>) -> spv_context {
    let context = |env| create(spv_context_t { env, consumer: Consumer::Plain(None) });
    unsafe { target_env(env) }.map_or(std::ptr::null_mut(), context)
}

/// Frees a context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvContextDestroy(context: spv_context) {
    unsafe { destroy(context) }
}

/// Runs `body` under the guard. Its error goes to `diagnostic`, or to the context's consumer if that is null.
pub(super) unsafe fn call(
    context: spv_const_context,
    diagnostic: *mut spv_diagnostic,
    source: Source,
    body: impl FnOnce(TargetEnv) -> Result<()>,
) -> spv_result_t {
    let (context, mut diagnostic) = unsafe { (context.as_ref(), diagnostic.cast::<MaybeUninit<_>>().as_mut()) };
    if let Some(diagnostic) = &mut diagnostic {
        diagnostic.write(std::ptr::null_mut());
    }
    let outcome = guard(|| match context {
        Some(context) => body(context.env),
        None => Err(Error::new(
            ErrorKind::InvalidPointer,
            "the context is a null pointer, which spvContextCreate returns for an unknown target environment",
        )),
    });
    let Err(error) = outcome else { return spv_result_t::SPV_SUCCESS };
    if let Some(diagnostic) = diagnostic {
        diagnostic.write(new_diagnostic(error.position().into(), &c_string(error.message()), source));
    } else if let Some(context) = context {
        context.consumer.error(&error);
    }
    error.kind().into()
}
