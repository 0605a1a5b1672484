//! The binary reader, through the disassembler in every layout.

#![no_main]

mod input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (words, choice) = input::module(bytes);
    let mut options = spirv_hone::DisassembleOptions::default();
    let switches = [
        &mut options.friendly_names,
        &mut options.comments,
        &mut options.nested_indent,
        &mut options.reorder_blocks,
        &mut options.handle_unknown_opcodes,
        &mut options.indent,
        &mut options.byte_offsets,
        &mut options.color,
    ];
    switches.into_iter().enumerate().for_each(|(bit, switch)| *switch = choice >> bit & 1 != 0);
    let _ = spirv_hone::disassemble(&words, &options);
});
