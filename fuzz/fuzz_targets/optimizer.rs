//! A recipe or any one pass, with validation off.

#![no_main]

mod input;

use spirv_hone::{Optimizer, OptimizerOptions, TargetEnv, passes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (words, choice) = input::module(bytes);
    let pass = passes().nth(if choice >> 8 & 1 == 0 { choice % 3 } else { (choice & 0xFF) % passes().count() }).unwrap();
    let dashes = if pass.flag().starts_with('O') { "-" } else { "--" };
    let mut optimizer = Optimizer::new(TargetEnv::Universal1_6);
    let arguments = ["", "=2", "=0:1", "=add", "=0;0", "=Block:std140"];
    if arguments.iter().any(|argument| optimizer.add_flag(&format!("{dashes}{}{argument}", pass.flag())).is_ok()) {
        let mut options = OptimizerOptions::default();
        options.validate = false;
        let _ = optimizer.run(&words, &options);
    }
});
