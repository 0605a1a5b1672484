//! Target environments, and the context that carries one into each call.

use std::mem::MaybeUninit;

use super::boundary::{c_string, create, destroy, enum_value, guard, update};
use super::diagnostic::{Consumer, new_diagnostic, spv_diagnostic, spv_hone_consumer_t, spv_result_t};
use crate::{Error, ErrorKind, Result, TargetEnv};

/// The environment that a module is meant for: a SPIR-V version, and the client API whose rules apply.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum spv_target_env {
    SPV_ENV_UNIVERSAL_1_0,
    SPV_ENV_VULKAN_1_0,
    SPV_ENV_UNIVERSAL_1_1,
    SPV_ENV_OPENCL_2_1,
    SPV_ENV_OPENCL_2_2,
    SPV_ENV_OPENGL_4_0,
    SPV_ENV_OPENGL_4_1,
    SPV_ENV_OPENGL_4_2,
    SPV_ENV_OPENGL_4_3,
    SPV_ENV_OPENGL_4_5,
    SPV_ENV_UNIVERSAL_1_2,
    SPV_ENV_OPENCL_1_2,
    SPV_ENV_OPENCL_EMBEDDED_1_2,
    SPV_ENV_OPENCL_2_0,
    SPV_ENV_OPENCL_EMBEDDED_2_0,
    SPV_ENV_OPENCL_EMBEDDED_2_1,
    SPV_ENV_OPENCL_EMBEDDED_2_2,
    SPV_ENV_UNIVERSAL_1_3,
    SPV_ENV_VULKAN_1_1,
    /// Withdrawn. No function accepts it.
    SPV_ENV_WEBGPU_0,
    SPV_ENV_UNIVERSAL_1_4,
    SPV_ENV_VULKAN_1_1_SPIRV_1_4,
    SPV_ENV_UNIVERSAL_1_5,
    SPV_ENV_VULKAN_1_2,
    SPV_ENV_UNIVERSAL_1_6,
    SPV_ENV_VULKAN_1_3,
    SPV_ENV_VULKAN_1_4,
    /// One more than the last environment.
    SPV_ENV_MAX,
}

pub(super) unsafe fn target_env(env: MaybeUninit<spv_target_env>) -> Result<TargetEnv> {
    let value = unsafe { enum_value(env) };
    let found = TargetEnv::ALL.iter().copied().find(|&env| env as i32 == value);
    found.ok_or_else(|| Error::new(ErrorKind::InvalidValue, format!("unknown target environment {value}")))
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

/// Sets where warnings go, and the errors of calls that are given no `diagnostic` to fill.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneContextSetConsumer(context: spv_context, consumer: spv_hone_consumer_t) {
    unsafe { update(context, |context| context.consumer = Consumer::Stateful(consumer)) }
}

/// What a call reads, which decides how its diagnostic's position is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Text,
    Binary,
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
        diagnostic.write(new_diagnostic(error.position().into(), &c_string(error.message()), source == Source::Text));
    } else if let Some(context) = context {
        context.consumer.error(&error);
    }
    error.kind().into()
}
