//! The validator and its options.

use std::mem::MaybeUninit;

use super::boundary::{create, destroy, enum_value, module, required, update};
use super::context::{call, spv_const_context};
use super::diagnostic::{Source, spv_diagnostic, spv_result_t};
use crate::{DescriptorLayout, ValidatorOptions, validate};

/// A module that the caller owns.
#[repr(C)]
pub struct spv_const_binary_t {
    pub code: *const u32,
    pub wordCount: usize,
}

/// Rules to relax and limits to change. A new one relaxes none.
pub struct spv_validator_options_t(pub(super) ValidatorOptions);

pub type spv_const_binary = *mut spv_const_binary_t;
pub type spv_validator_options = *mut spv_validator_options_t;
pub type spv_const_validator_options = *const spv_validator_options_t;

/// The specification's universal limits.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum spv_validator_limit {
    spv_validator_limit_max_struct_members,
    spv_validator_limit_max_struct_depth,
    spv_validator_limit_max_local_variables,
    spv_validator_limit_max_global_variables,
    spv_validator_limit_max_switch_branches,
    spv_validator_limit_max_function_args,
    spv_validator_limit_max_control_flow_nesting_depth,
    spv_validator_limit_max_access_chain_indexes,
    spv_validator_limit_max_id_bound,
}

/// Checks a module against the rules of the context's environment, and reports the first that it breaks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidateBinary(
    context: spv_const_context,
    words: *const u32,
    num_words: usize,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe { spvValidate(context, &mut spv_const_binary_t { code: words, wordCount: num_words }, diagnostic) }
}

/// As `spvValidateBinary`, with the words and their count in a struct.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidate(
    context: spv_const_context,
    binary: spv_const_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    let options = spv_validator_options_t(ValidatorOptions::default());
    unsafe { spvValidateWithOptions(context, &options, binary, diagnostic) }
}

/// As `spvValidate`, under `options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidateWithOptions(
    context: spv_const_context,
    options: spv_const_validator_options,
    binary: spv_const_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe {
        call(context, diagnostic, Source::Binary, |env| {
            let binary = required(binary, "the module")?;
            validate(&module(binary.code, binary.wordCount)?, env, &required(options, "the validator's options")?.0)
        })
    }
}

/// Makes the default validator options.
#[unsafe(no_mangle)]
pub extern "C" fn spvValidatorOptionsCreate() -> spv_validator_options {
    create(spv_validator_options_t(ValidatorOptions::default()))
}

/// Frees validator options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsDestroy(options: spv_validator_options) {
    unsafe { destroy(options) }
}

/// Changes one limit. An unknown `limit_type` changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetUniversalLimit(
    options: spv_validator_options,
    limit_type: MaybeUninit<spv_validator_limit>,
    limit: u32,
) {
    use spv_validator_limit::*;
    let Some(spv_validator_options_t(ValidatorOptions { limits, .. })) = (unsafe { options.as_mut() }) else { return };
    if !(0..=spv_validator_limit_max_id_bound as i32).contains(&unsafe { enum_value(limit_type) }) {
        return;
    }
    *match unsafe { limit_type.assume_init() } {
        spv_validator_limit_max_struct_members => &mut limits.struct_members,
        spv_validator_limit_max_struct_depth => &mut limits.struct_depth,
        spv_validator_limit_max_local_variables => &mut limits.local_variables,
        spv_validator_limit_max_global_variables => &mut limits.global_variables,
        spv_validator_limit_max_switch_branches => &mut limits.switch_branches,
        spv_validator_limit_max_function_args => &mut limits.function_args,
        spv_validator_limit_max_control_flow_nesting_depth => &mut limits.control_flow_nesting_depth,
        spv_validator_limit_max_access_chain_indexes => &mut limits.access_chain_indexes,
        spv_validator_limit_max_id_bound => &mut limits.id_bound,
    } = limit;
}

/// Lets a store put a struct into a different struct type of the same layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetRelaxStoreStruct(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.relax_struct_store = val) }
}

/// Lets logical pointers be kept in variables and returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetRelaxLogicalPointer(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.relax_logical_pointer = val) }
}

/// Follows `VK_KHR_relaxed_block_layout`, as Vulkan 1.1 and later always do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetRelaxBlockLayout(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.relax_block_layout = val) }
}

/// Follows `VK_KHR_uniform_buffer_standard_layout`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetUniformBufferStandardLayout(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.uniform_buffer_standard_layout = val) }
}

/// Follows `VK_EXT_scalar_block_layout`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetScalarBlockLayout(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.scalar_block_layout = val) }
}

/// Allows scalar layout for blocks in `Workgroup` memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetWorkgroupScalarBlockLayout(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.workgroup_scalar_block_layout = val) }
}

/// Checks no offset or stride in a block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetSkipBlockLayout(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.skip_block_layout = val) }
}

/// Allows `LocalSizeId` where the environment does not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetAllowLocalSizeId(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.allow_local_size_id = val) }
}

/// Allows the `Offset` image operand on instructions other than gathers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetAllowOffsetTextureOperand(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.allow_offset_texture_operand = val) }
}

/// Allows bit-field instructions on widths other than 32 under Vulkan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetAllowVulkan32BitBitwise(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.allow_vulkan_32_bit_bitwise = val) }
}

/// Allows what legalization removes from an HLSL front end's output. It also sets the logical pointer option.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetBeforeHlslLegalization(options: spv_validator_options, val: bool) {
    unsafe {
        update(options, |options| (options.0.before_hlsl_legalization, options.0.relax_logical_pointer) = (val, val))
    }
}

/// Whether messages name ids after their `OpName`, type or value. On by default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetFriendlyNames(options: spv_validator_options, val: bool) {
    unsafe { update(options, |options| options.0.raw_ids = !val) }
}

fn descriptor(size: u32, alignment: u32) -> Option<DescriptorLayout> {
    (size != 0 || alignment != 0).then_some(DescriptorLayout { size, alignment })
}

/// Gives the device's size and alignment in bytes for buffer descriptors in a heap. Two zeros mean unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetBufferDescriptorLayout(
    options: spv_validator_options,
    size: u32,
    alignment: u32,
) {
    unsafe { update(options, |options| options.0.buffer_descriptor = descriptor(size, alignment)) }
}

/// Gives the device's size and alignment in bytes for image descriptors in a heap. Two zeros mean unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetImageDescriptorLayout(
    options: spv_validator_options,
    size: u32,
    alignment: u32,
) {
    unsafe { update(options, |options| options.0.image_descriptor = descriptor(size, alignment)) }
}

/// Gives the device's size and alignment in bytes for sampler descriptors in a heap. Two zeros mean unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetSamplerDescriptorLayout(
    options: spv_validator_options,
    size: u32,
    alignment: u32,
) {
    unsafe { update(options, |options| options.0.sampler_descriptor = descriptor(size, alignment)) }
}

/// Gives the device's size and alignment in bytes for tensor descriptors in a heap. Two zeros mean unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvValidatorOptionsSetTensorDescriptorLayout(
    options: spv_validator_options,
    size: u32,
    alignment: u32,
) {
    unsafe { update(options, |options| options.0.tensor_descriptor = descriptor(size, alignment)) }
}
