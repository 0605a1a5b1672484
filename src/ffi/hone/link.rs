//! The linker, which SPIRV-Tools offers to C++ alone.

use std::ffi::c_char;

use crate::ffi::boundary::{array, module, string};
use crate::ffi::context::{call, spv_const_context};
use crate::ffi::diagnostic::{Source, spv_diagnostic, spv_result_t};
use crate::ffi::text::{deliver, spv_binary};
use crate::{LinkOptions, Result, link};

/// How `spvHoneLink` treats its inputs. All zeros make a complete program from modules of one version.
#[repr(C)]
pub struct spv_hone_link_options_t {
    /// Keeps exports, so that the result can be linked again.
    pub create_library: bool,
    /// Checks that no id of the result is defined twice.
    pub verify_ids: bool,
    /// Leaves an import that nothing exports as it is, rather than failing.
    pub allow_partial_linkage: bool,
    /// Accepts inputs of different SPIR-V versions, and gives the result the highest.
    pub use_highest_version: bool,
    /// Lets an imported function's pointer parameters differ in pointee type from the export's.
    pub allow_pointer_mismatch: bool,
    /// For `SPV_INTEL_function_variants`: each variant also depends on the capabilities that it declares.
    pub variant_capabilities: bool,
    /// For `SPV_INTEL_function_variants`: CSV text that gives each input's target and features, or null.
    pub variant_targets_csv: *const c_char,
    /// For `SPV_INTEL_function_variants`: CSV text that gives each input's architecture, or null.
    pub variant_architectures_csv: *const c_char,
    /// The name of each input, by which the CSV texts refer to it.
    pub input_names: *const *const c_char,
    pub num_input_names: usize,
}

unsafe fn link_options(options: &spv_hone_link_options_t) -> Result<LinkOptions> {
    let text = |&text: &*const c_char| match text.is_null() {
        true => Ok(String::new()),
        false => unsafe { string(text, "a text among the linker's options") }.map(String::from),
    };
    let names = unsafe { array(options.input_names, options.num_input_names, "the list of input names") }?;
    Ok(LinkOptions {
        create_library: options.create_library,
        verify_ids: options.verify_ids,
        allow_partial_linkage: options.allow_partial_linkage,
        use_highest_version: options.use_highest_version,
        allow_pointer_mismatch: options.allow_pointer_mismatch,
        variant_targets_csv: text(&options.variant_targets_csv)?,
        variant_architectures_csv: text(&options.variant_architectures_csv)?,
        variant_capabilities: options.variant_capabilities,
        input_names: names.iter().map(text).collect::<Result<_>>()?,
    })
}

/// Links `num_modules` modules into `*linked`. Null `options` are all zeros. Warnings go to the context's consumer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneLink(
    context: spv_const_context,
    modules: *const *const u32,
    word_counts: *const usize,
    num_modules: usize,
    options: *const spv_hone_link_options_t,
    linked: *mut spv_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe {
        call(context, diagnostic, Source::Binary, |env| {
            let options = options.as_ref().map(|options| link_options(options)).transpose()?.unwrap_or_default();
            let modules = array(modules, num_modules, "the list of modules")?;
            let counts = array(word_counts, num_modules, "the list of word counts")?;
            let modules = modules.iter().zip(counts).map(|(&words, &count)| module(words, count));
            let modules = modules.collect::<Result<Vec<_>>>()?;
            let modules: Vec<&[u32]> = modules.iter().map(AsRef::as_ref).collect();
            deliver(linked, || link(&modules, env, &options, &mut |message| (*context).consumer.warning(message)))
        })
    }
}
