//! Target environments as C names them.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use super::boundary::{c_string, enum_value, string};
use crate::env::Api;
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

/// Stores `found`, or SPIR-V 1.0 if there is none, and says which.
unsafe fn store(found: Option<TargetEnv>, out: *mut spv_target_env) -> bool {
    if !out.is_null() {
        // The two enums have the same values.
        unsafe { out.cast::<i32>().write(found.unwrap_or(TargetEnv::Universal1_0) as i32) };
    }
    found.is_some()
}

fn describe(env: TargetEnv) -> CString {
    let spirv = format!("SPIR-V 1.{}", env.spirv_version() >> 8 & 0xFF);
    let (api, profile) = match env.api() {
        Api::Universal => return c_string(&spirv),
        Api::Vulkan => ("Vulkan", ""),
        Api::OpenGl => ("OpenGL", ""),
        Api::OpenCl => ("OpenCL", " Full Profile"),
        Api::OpenClEmbedded => ("OpenCL", " Embedded Profile"),
    };
    let (major, minor) = env.api_version();
    c_string(&format!("{spirv} (under {api} {major}.{minor}{profile} semantics)"))
}

/// Describes an environment for a person, or gives "" for an unknown one. The string is never freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvTargetEnvDescription(env: MaybeUninit<spv_target_env>) -> *const c_char {
    static TEXTS: LazyLock<Vec<(TargetEnv, CString)>> =
        LazyLock::new(|| TargetEnv::ALL.iter().map(|&env| (env, describe(env))).collect());
    let env = unsafe { target_env(env) }.ok();
    TEXTS.iter().find(|(known, _)| Some(*known) == env).map_or(c"".as_ptr(), |(_, text)| text.as_ptr())
}

/// Finds the environment with the longest name, such as "vulkan1.1", that `s` starts with.
/// With none, it stores `SPV_ENV_UNIVERSAL_1_0` and returns false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvParseTargetEnv(s: *const c_char, env: *mut spv_target_env) -> bool {
    let name = unsafe { string(s, "the name") }.unwrap_or_default();
    let matching = TargetEnv::ALL.iter().copied().filter(|env| name.starts_with(env.name()));
    unsafe { store(matching.max_by_key(|env| env.name().len()), env) }
}

/// Finds the oldest Vulkan environment that has both versions, or returns false and leaves `env` alone.
/// `vulkan_ver` is packed as by `VK_MAKE_API_VERSION`, and `spirv_ver` as in a module's header.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvParseVulkanEnv(vulkan_ver: u32, spirv_ver: u32, env: *mut spv_target_env) -> bool {
    let covers = |env: &TargetEnv| {
        let (major, minor) = env.api_version();
        env.is_vulkan() && major << 22 | minor << 12 >= vulkan_ver && env.spirv_version() >= spirv_ver
    };
    let found = TargetEnv::ALL.iter().copied().find(covers);
    found.is_some() && unsafe { store(found, env) }
}
