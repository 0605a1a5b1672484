//! The assembler.

#![no_main]

use spirv_hone::{AssembleOptions, TargetEnv, assemble};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut options = AssembleOptions::default();
    options.preserve_numeric_ids = text.len() % 2 == 0;
    let _ = assemble(text, TargetEnv::Universal1_6, &options);
});
