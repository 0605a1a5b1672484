//! The stages of one pipeline, optimized together.

use std::borrow::Cow;

use super::specializer::{specialization, spv_hone_specialization_info_t, spv_hone_specializer_t};
use crate::ffi::boundary::{array, module, null};
use crate::ffi::context::{call, spv_const_context};
use crate::ffi::diagnostic::{Source, spv_diagnostic, spv_result_t};
use crate::ffi::optimizer::spv_const_optimizer_options;
use crate::ffi::text::{deliver, spv_binary};
use crate::{Error, ErrorKind, MapEntry, PipelineOptions, PipelineStage, Result, Specializer, optimize_pipeline};

/// A flag of `spvHoneOptimizePipeline`: also move the varyings that are left into fewer locations.
pub const SPV_HONE_PIPELINE_PACK_VARYINGS: u32 = 1;

/// One stage of a pipeline: either `words`, or a `specializer` with its `info`. The other fields are null.
#[repr(C)]
pub struct spv_hone_stage_t {
    pub words: *const u32,
    pub num_words: usize,
    pub specializer: *const spv_hone_specializer_t,
    /// As for `spvHoneSpecialize`, it may be null.
    pub info: *const spv_hone_specialization_info_t,
}

/// What a [`PipelineStage`] borrows.
enum Input<'a> {
    Module(Cow<'a, [u32]>),
    Specialized(&'a Specializer, (Vec<MapEntry>, &'a [u8])),
}

unsafe fn input(stage: &spv_hone_stage_t) -> Result<Input<'_>> {
    unsafe {
        match stage.specializer.as_ref() {
            Some(prepared) if stage.words.is_null() => Ok(Input::Specialized(&prepared.0, specialization(stage.info)?)),
            None if stage.info.is_null() => module(stage.words, stage.num_words).map(Input::Module),
            _ => Err(Error::new(ErrorKind::InvalidValue, "a stage is either words, or a specializer and its values")),
        }
    }
}

/// Optimizes all the stages of one graphics pipeline, given in any order, and removes what need not pass between them.
/// `optimized` has room for `num_stages` modules, which come in the same order, or are all null after an error.
/// Null `options` are the default ones. `flags` is 0, or a sum of `SPV_HONE_PIPELINE_` flags.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizePipeline(
    context: spv_const_context,
    options: spv_const_optimizer_options,
    stages: *const spv_hone_stage_t,
    num_stages: usize,
    flags: u32,
    optimized: *mut spv_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe {
        let stages = array(stages, num_stages, "the list of stages");
        if stages.is_ok() && !optimized.is_null() {
            (0..num_stages).for_each(|at| optimized.add(at).write(std::ptr::null_mut()));
        }
        let optimize = |env| {
            if optimized.is_null() && num_stages > 0 {
                return Err(null("the place for the output modules"));
            }
            if flags & !SPV_HONE_PIPELINE_PACK_VARYINGS != 0 {
                return Err(Error::new(ErrorKind::InvalidValue, format!("the flags {flags:#x} have an unknown bit")));
            }
            let options = PipelineOptions {
                optimizer: options.as_ref().map(|options| options.0.clone()).unwrap_or_default(),
                pack_varyings: flags & SPV_HONE_PIPELINE_PACK_VARYINGS != 0,
            };
            let inputs = stages?.iter().enumerate().map(|(at, stage)| input(stage).map_err(|error| error.in_input(at)));
            let inputs = inputs.collect::<Result<Vec<Input>>>()?;
            let stages = inputs.iter().map(|input| match input {
                Input::Module(words) => PipelineStage::new(words),
                Input::Specialized(prepared, (entries, data)) => PipelineStage::specialized(prepared, entries, data),
            });
            let modules = optimize_pipeline(&stages.collect::<Vec<_>>(), env, &options)?;
            modules.into_iter().enumerate().try_for_each(|(at, words)| deliver(optimized.add(at), || Ok(words)))
        };
        call(context, diagnostic, Source::Binary, |env| optimize(env).map_err(Error::naming_input))
    }
}
