//! Specialization at pipeline-creation time.

use std::ffi::c_void;

use crate::ffi::boundary::{array, create, destroy, module, null, required, update};
use crate::ffi::context::{call, spv_const_context};
use crate::ffi::diagnostic::{Source, spv_diagnostic, spv_result_t};
use crate::ffi::optimizer::spv_const_optimizer_options;
use crate::ffi::text::{deliver, spv_binary};
use crate::{MapEntry, OptimizerOptions, Result, Specializer};

/// A module that is ready to be specialized. Specializing does not change it, so threads can share it.
pub struct spv_hone_specializer_t(pub(super) Specializer);

/// The same layout as `VkSpecializationMapEntry`.
#[repr(C)]
pub struct spv_hone_map_entry_t {
    pub constant_id: u32,
    pub offset: u32,
    pub size: usize,
}

/// The same layout as `VkSpecializationInfo`.
#[repr(C)]
pub struct spv_hone_specialization_info_t {
    pub num_entries: u32,
    pub entries: *const spv_hone_map_entry_t,
    pub data_size: usize,
    pub data: *const c_void,
}

/// Optimizes a module as far as its specialization constants allow, into `*specializer`.
/// Null `options` are the default ones. Bindings and the interface are kept, whatever they say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneSpecializerCreate(
    context: spv_const_context,
    options: spv_const_optimizer_options,
    words: *const u32,
    num_words: usize,
    specializer: *mut *mut spv_hone_specializer_t,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe {
        call(context, diagnostic, Source::Binary, |env| {
            if specializer.is_null() {
                return Err(null("the place for the specializer"));
            }
            let defaults = OptimizerOptions::default();
            let options = options.as_ref().map_or(&defaults, |options| &options.0);
            let prepared = Specializer::new(&module(words, num_words)?, env, options)?;
            specializer.write(create(spv_hone_specializer_t(prepared)));
            Ok(())
        })
    }
}

/// Whether each result is validated, by the rules that the module was prepared with. That catches values that make it
/// invalid. Off by default. No other thread may be using the specializer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneSpecializerSetValidateResults(
    specializer: *mut spv_hone_specializer_t,
    validate: bool,
) {
    unsafe { update(specializer, |specializer| _ = specializer.0.validate_results(validate)) }
}

/// Frees a specializer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneSpecializerDestroy(specializer: *mut spv_hone_specializer_t) {
    unsafe { destroy(specializer) }
}

/// Gives in `*specialized` the module with the values of `info` frozen and folded in, and without the code that they
/// turn off. A constant with no entry keeps its default, as all do if `info` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneSpecialize(
    context: spv_const_context,
    specializer: *const spv_hone_specializer_t,
    info: *const spv_hone_specialization_info_t,
    specialized: *mut spv_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe {
        call(context, diagnostic, Source::Binary, |_| {
            let specializer = required(specializer, "the specializer")?;
            let (entries, data) = specialization(info)?;
            deliver(specialized, || specializer.0.specialize(&entries, data))
        })
    }
}

/// The entries and the data. Null has neither.
pub(super) unsafe fn specialization<'a>(
    info: *const spv_hone_specialization_info_t,
) -> Result<(Vec<MapEntry>, &'a [u8])> {
    let Some(info) = (unsafe { info.as_ref() }) else { return Ok(Default::default()) };
    let entries = unsafe { array(info.entries, info.num_entries as usize, "the list of map entries") }?;
    let data = unsafe { array(info.data.cast::<u8>(), info.data_size, "the specialization data") }?;
    let entry = |&spv_hone_map_entry_t { constant_id, offset, size }| MapEntry { constant_id, offset, size };
    Ok((entries.iter().map(entry).collect(), data))
}
