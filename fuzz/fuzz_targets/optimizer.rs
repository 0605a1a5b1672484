//! A recipe, or up to three passes, with validation off.

#![no_main]

mod input;

use spirv_hone::{Optimizer, OptimizerOptions, TargetEnv, passes};

const RECIPES: usize = 3;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (words, choice) = input::module(bytes);
    let [rows @ .., count] = (choice as u32).to_le_bytes().map(usize::from);
    let chosen = if count % 4 == 0 { &[choice % 251 % RECIPES] } else { &rows[..count % 4] };
    let mut optimizer = Optimizer::new(TargetEnv::Universal1_6);
    for pass in chosen.iter().filter_map(|row| passes().nth(row % passes().count())) {
        let dashes = if pass.flag().starts_with('O') { "-" } else { "--" };
        let arguments = ["", "=2", "=0:1", "=add", "=0;0", "=Block:std140"];
        arguments.iter().find(|argument| optimizer.add_flag(&format!("{dashes}{}{argument}", pass.flag())).is_ok());
    }
    let mut options = OptimizerOptions::default();
    options.validate = false;
    let _ = optimizer.run(&words, &options);
});
