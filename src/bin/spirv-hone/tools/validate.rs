//! `spirv-val`, and the validator's flags, which `spirv-opt` takes too.

use std::ffi::OsStr;

use spirv_hone::DescriptorLayout;

use super::Tool;
use crate::batch::{self, Job, Outcome};
use crate::flags::{Flag, Settings, number, switch, value};
use crate::message::{Listing, Message, Result};

pub const TOOL: Tool = Tool {
    name: "val",
    about: "Checks that SPIR-V modules are valid.",
    usage: "[options] [<input>]",
    details: "Reads a file, standard input ('-', the default), or every .spv file under a folder.",
    flags: &[FLAGS, RULES, batch::FLAGS],
    takes_passes: false,
    joins_inputs: false,
    run,
};

macro_rules! relax {
    ($name:literal, $($field:ident)&+, $help:literal) => {
        switch($name, $help, |s| { $(s.optimize.validator.$field = true;)+ })
    };
}

macro_rules! limit {
    ($name:literal, $field:ident, $help:literal) => {
        value($name, " <n>", $help, |s, n| number(n).map(|n| s.optimize.validator.limits.$field = n))
    };
}

macro_rules! descriptor {
    ($name:literal, $field:ident, $what:literal) => {
        value($name, " <size>:<alignment>", concat!("The bytes that a heap gives to ", $what, "."), |s, text| {
            descriptor_layout(text).map(|layout| s.optimize.validator.$field = Some(layout))
        })
    };
}

const FLAGS: &[Flag] = &[
    switch("--all-errors", "Reports every independent error, not only the first.", |s| s.all_errors = true),
    limit!("--max-id-bound", id_bound, "The highest id bound."),
];

pub const RULES: &[Flag] = &[
    limit!("--max-struct-members", struct_members, "The most members in one struct."),
    limit!("--max-struct-depth", struct_depth, "The deepest nesting of structs."),
    limit!("--max-local-variables", local_variables, "The most variables in one function."),
    limit!("--max-global-variables", global_variables, "The most variables outside functions."),
    limit!("--max-switch-branches", switch_branches, "The most cases in one switch."),
    limit!("--max-function-args", function_args, "The most parameters of one function."),
    limit!("--max-control-flow-nesting-depth", control_flow_nesting_depth, "The deepest nesting of constructs."),
    limit!("--max-access-chain-indexes", access_chain_indexes, "The most indexes in one access chain."),
    relax!("--relax-logical-pointer", relax_logical_pointer, "Lets variables hold, and functions return, pointers."),
    relax!("--relax-struct-store", relax_struct_store, "Lets a struct be stored as another of the same layout."),
    relax!("--relax-block-layout", relax_block_layout, "As VK_KHR_relaxed_block_layout, which Vulkan 1.1 includes."),
    relax!(
        "--uniform-buffer-standard-layout",
        uniform_buffer_standard_layout,
        "As VK_KHR_uniform_buffer_standard_layout."
    ),
    relax!("--scalar-block-layout", scalar_block_layout, "As VK_EXT_scalar_block_layout."),
    relax!("--workgroup-scalar-block-layout", workgroup_scalar_block_layout, "Scalar layout for Workgroup blocks."),
    relax!("--skip-block-layout", skip_block_layout, "Checks no offset or stride in a block."),
    relax!("--allow-localsizeid", allow_local_size_id, "Accepts LocalSizeId in any environment."),
    relax!("--allow-offset-texture-operand", allow_offset_texture_operand, "Accepts Offset outside gathers."),
    relax!("--allow-vulkan-32-bit-bitwise", allow_vulkan_32_bit_bitwise, "Accepts bit fields of any width in Vulkan."),
    relax!(
        "--before-hlsl-legalization",
        before_hlsl_legalization & relax_logical_pointer,
        "Accepts what --legalize-hlsl removes from an HLSL compiler's output."
    ),
    descriptor!("--buffer-descriptor-layout", buffer_descriptor, "a buffer or an acceleration structure"),
    descriptor!("--image-descriptor-layout", image_descriptor, "an image"),
    descriptor!("--sampler-descriptor-layout", sampler_descriptor, "a sampler"),
    descriptor!("--tensor-descriptor-layout", tensor_descriptor, "a tensor"),
];

fn descriptor_layout(text: &OsStr) -> Result<DescriptorLayout> {
    let text = text.to_string_lossy();
    match text.split_once(':').map(|(size, alignment)| (number(size.as_ref()), number(alignment.as_ref()))) {
        Some((Ok(size @ 1..), Ok(alignment @ 1..))) => Ok(DescriptorLayout { size, alignment }),
        _ => Err(Message::error(format!("'{text}' is not a size and an alignment above 0, such as 32:16"))),
    }
}

fn run(settings: &Settings) -> Result<bool> {
    let (env, options) = (settings.env(), &settings.optimize.validator);
    let convert = &|words: &[u32], outcome: &mut Outcome| {
        let errors = if settings.all_errors {
            spirv_hone::validate_all(words, env, options)
        } else {
            spirv_hone::validate(words, env, options).err().into_iter().collect()
        };
        let listing = Listing::new(words);
        outcome.messages.extend(errors.iter().map(|error| listing.explain(error)));
        Ok(Vec::new())
    };
    batch::run(settings, &Job { reads: "spv", writes: None, default_output: None, forces_env: false, convert })
}
