//! The validator, in every environment. Reporting all errors must give the verdict of reporting the first.

#![no_main]

mod input;

use spirv_hone::{TargetEnv, ValidatorOptions, validate, validate_all};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (words, choice) = input::module(bytes);
    let env = if choice >> 8 & 1 == 0 { TargetEnv::Vulkan1_4 } else { TargetEnv::ALL[choice % TargetEnv::ALL.len()] };
    let mut options = ValidatorOptions::default();
    options.before_hlsl_legalization = choice >> 9 & 1 != 0;
    options.scalar_block_layout = choice >> 10 & 1 != 0;
    assert_eq!(validate(&words, env, &options).is_ok(), validate_all(&words, env, &options).is_empty());
});
