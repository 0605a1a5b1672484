//! The assembler, the disassembler and the binary reader, through the public API.

use spirv_hone::{AssembleOptions, DisassembleOptions, ErrorKind, TargetEnv, assemble, disassemble};

fn words(text: &str) -> Vec<u32> {
    assemble(text, TargetEnv::Universal1_6, &AssembleOptions::default()).unwrap()
}

fn show(module: &[u32], set: impl FnOnce(&mut DisassembleOptions)) -> String {
    let mut options = DisassembleOptions::default();
    options.no_header = true;
    set(&mut options);
    disassemble(module, &options).unwrap()
}

fn constant(ty: &str, literal: &str) -> spirv_hone::Result<Vec<u32>> {
    let text = format!("%1 = OpType{ty} %2 = OpConstant %1 {literal}");
    assemble(text, TargetEnv::Universal1_6, &AssembleOptions::default())
}

const SHADER: &str = r#"OpCapability Shader
%1 = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %2 "main"
OpName %2 "a \"b\" \\ é"
%3 = OpTypeVoid
%4 = OpTypeFunction %3
%5 = OpTypeInt 64 1
%6 = OpConstant %5 -5000000000
%7 = OpSpecConstantOp %5 IAdd %6 %6
%2 = OpFunction %3 Inline|Pure %4
%8 = OpLabel
%9 = OpExtInst %5 %1 SAbs %7
OpStore %9 %6 Volatile|Aligned 8
OpSwitch %9 %10 -1 %10
%10 = OpLabel
OpReturn
OpFunctionEnd
"#;

#[test]
fn text_survives_either_byte_order() {
    let module = words(SHADER);
    let swapped: Vec<u32> = module.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(show(&module, |_| {}), SHADER);
    assert_eq!(show(&swapped, |_| {}), SHADER);
    let with_header = |module| show(module, |options| options.no_header = false);
    assert_eq!(with_header(&swapped), with_header(&module));
    assert_eq!(words(&with_header(&swapped)), module);
}

#[test]
fn literals_have_their_bits_and_their_spelling() {
    let cases: &[(&str, &str, &[u32], &str)] = &[
        ("Int 8 1", "0xff", &[0xFFFF_FFFF], "-1"),
        ("Int 16 0", "010", &[8], "8"),
        ("Int 64 1", "-9223372036854775808", &[0, 0x8000_0000], "-9223372036854775808"),
        ("Int 32 0", "10000", &[10_000], "10000"),
        ("Int 32 0", "99999999", &[99_999_999], "99999999"),
        ("Int 32 0", "100000007", &[100_000_007], "100000007"),
        ("Int 64 0", "0xffffffffffffffff", &[u32::MAX, u32::MAX], "18446744073709551615"),
        ("Float 32", "0.1", &[0x3DCC_CCCD], "0.100000001"),
        ("Float 32", "-0.0", &[0x8000_0000], "-0"),
        ("Float 32", "1e9", &[0x4E6E_6B28], "1e+09"),
        ("Float 32", "0.0009765625", &[0x3A80_0000], "0.0009765625"),
        ("Float 32", "1e-4", &[0x38D1_B717], "9.99999975e-05"),
        ("Float 32", "1e-45", &[1], "0x1p-149"),
        ("Float 32", "0x1.8p128", &[0x7FC0_0000], "0x1.8p+128"),
        ("Float 64", "1e16", &[0x37E0_8000, 0x4341_C379], "10000000000000000"),
        ("Float 16", "1.9999", &[0x3FFF], "0x1.ffcp+0"),
        ("Float 16 BFloat16KHR", "-2", &[0xC000], "-0x1p+1"),
        ("Float 8 Float8E4M3EXT", "256", &[0x78], "0x1p+8"),
        ("Float 6 Float6E2M3EXT", "0x1p-1", &[4], "0x1p-1"),
        ("Float 8 Float8UnsignedE8M0EXT", "8", &[0x82], "0x1p+3"),
        ("Float 8 MXInt8EXT", "-0.75", &[0xD0], "-0x1.8p-1"),
        ("Int 96 0", "!1 !2 !3", &[1, 2, 3], "!1 !2 !3"),
    ];
    for &(ty, literal, bits, spelling) in cases {
        let module = constant(ty, literal).unwrap();
        assert!(module.ends_with(bits), "{literal}: {module:x?}");
        assert!(show(&module, |_| {}).ends_with(&format!("%1 {spelling}\n")), "{literal}");
    }
}

#[test]
fn literals_that_do_not_fit_are_refused() {
    let integers = [("Int 8 1", "128"), ("Int 8 0", "-0"), ("Int 32 0", "1.0"), ("Int 32 0", "08")];
    let floats = [("Float 32", "1e39"), ("Float 32", "inf"), ("Float 32", "0x1"), ("Float 16", "65536")];
    let small =
        [("Float 8 Float8E4M3EXT", "449"), ("Float 8 MXInt8EXT", "0.1"), ("Float 8 Float8UnsignedE8M0EXT", "3")];
    for (ty, literal) in integers.into_iter().chain(floats).chain(small) {
        assert_eq!(constant(ty, literal).unwrap_err().kind(), ErrorKind::InvalidText, "{literal}");
    }
}

#[test]
fn any_float_reads_back_as_it_is_written() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..3000 {
        let (low, high) = (random.u32(..), random.u32(..));
        let module = match round % 3 {
            0 => constant("Float 16", &format!("!{}", high >> 16)),
            1 => constant("Float 32", &format!("!{high}")),
            _ => constant("Float 64", &format!("!{low} !{high}")),
        };
        let module = module.unwrap();
        assert_eq!(words(&show(&module, |_| {})), module);
    }
}

#[test]
fn words_are_found_wherever_they_lie() {
    let long = "x".repeat(150);
    let text = format!("OpName %{long} \"a; (b)\\\" c\";\" OpNop\nOpUnknown(1,3)%a\t%{long}\r\n%b = OpTypeVoid ");
    let expected = words(&text);
    assert_eq!(expected[5..], [0x50005, 1, 0x2820_3B61, 0x2022_2962, 0x63, 0x30001, 2, 1, 0x20013, 3]);
    for padding in 0..130 {
        assert_eq!(words(&format!("{0}{text}{0}", " ".repeat(padding))), expected, "{padding}");
    }
}

#[test]
fn raw_words_bypass_the_grammar() {
    assert_eq!(words("!0x20011 1 OpCapability !7 -2 1.5 \"a\"")[5..], [0x20011, 1, 0x50011, 7, !1, 0x3FC0_0000, 0x61]);
    let module = words("OpUnknown(9999, 3) 1 2 OpCapability !99999 OpNop");
    assert_eq!(disassemble(&module, &DisassembleOptions::default()).unwrap_err().kind(), ErrorKind::InvalidBinary);
    assert_eq!(words(&show(&module, |options| options.handle_unknown_opcodes = true)), module);
}

#[test]
fn names_fill_the_gaps_between_preserved_ids() {
    let mut options = AssembleOptions::default();
    options.preserve_numeric_ids = true;
    let module = assemble("%a = OpTypeStruct %1 %b %3 %c %9", TargetEnv::Vulkan1_1, &options).unwrap();
    assert_eq!((module[1], module[3], &module[6..]), (0x0001_0300, 10, &[2, 1, 4, 3, 5, 9][..]));
}

#[test]
fn errors_give_the_line_and_the_column() {
    let cases = [
        ("OpNop\n  OpCapability Shadr", (1, 15), "'Shadr' is no known Capability"),
        ("OpName %a \"two\nlines\"\nOpName %a b", (2, 10), "expected a string"),
        ("%a = OpTypeInt 32\n%b = OpTypeVoid", (1, 0), "'Signedness' of OpTypeInt"),
        ("%a = OpCopyLogical %b %c", (0, 5), "version"),
    ];
    for (text, place, message) in cases {
        let error = assemble(text, TargetEnv::Universal1_0, &AssembleOptions::default()).unwrap_err();
        assert_eq!((error.position().line, error.position().column), place, "{text}");
        assert!(error.message().contains(message), "{error}");
    }
}

#[test]
fn malformed_words_give_the_kind_and_the_instruction() {
    let cases = [
        ("OpNop !0", ErrorKind::InvalidBinary, 2),
        ("OpNop OpNop !0x30013 1", ErrorKind::InvalidBinary, 3),
        ("OpBranch !0", ErrorKind::InvalidId, 1),
        ("!0x900f9 0", ErrorKind::InvalidId, 1),
        ("OpMemoryBarrier !0 1", ErrorKind::InvalidBinary, 1),
        ("%a = OpLabel %a = OpLabel", ErrorKind::InvalidId, 2),
        ("%a = OpIAdd %b !3", ErrorKind::InvalidBinary, 1),
    ];
    for (text, kind, index) in cases {
        let error = disassemble(&words(text), &DisassembleOptions::default()).unwrap_err();
        assert_eq!((error.kind(), error.position().index), (kind, index), "{text}");
    }
}

#[test]
fn friendly_names_are_unique() {
    let module = words(
        r#"OpName %a "x" OpName %b "x_0" OpName %c "x" OpName %d "8" OpDecorate %e BuiltIn VertexId
        %f = OpTypeFloat 32 %g = OpConstant %f -0.5 %h = OpTypeSampler %i = OpTypeStruct %a %b %c %d %e %g %h"#,
    );
    let text = show(&module, |options| options.friendly_names = true);
    assert!(text.ends_with("%_struct_9 = OpTypeStruct %x %x_0 %x_1 %8 %gl_VertexID %float_n0_5 %8_0\n"), "{text}");
}

#[test]
fn names_of_nested_types_stay_short() {
    let arrays = (1..2000).map(|n| format!("%{} = OpTypeArray %{n} %{n}\n", n + 1));
    let module = words(&format!("%1 = OpTypeBool {}", arrays.collect::<String>()));
    assert!(show(&module, |options| options.friendly_names = true).len() < 100_000);
}

#[test]
fn a_long_name_is_neither_built_on_nor_written_too_often() {
    let name = "a".repeat(4000);
    let text = |user: &str| {
        show(&words(&format!("OpName %1 \"{name}\" %1 = OpTypeInt 32 0 %2 = {user}")), |o| o.friendly_names = true)
    };
    assert!(text("OpConstant %1 7").ends_with(&format!("\n%2 = OpConstant %{name} 7\n")));
    assert!(text(&format!("OpTypeStruct{}", " %1".repeat(1000))).ends_with(" %1 %1\n"));
}

#[test]
fn comments_line_up_until_a_very_long_line() {
    let module = words(&format!("OpName %1 \"{}\" OpName %1 \"\" OpDecorate %1 Flat %1 = OpTypeVoid", "a".repeat(300)));
    let text = show(&module, |options| options.comments = true);
    let columns: Vec<_> = text.lines().filter_map(|line| line.find(';')).collect();
    assert_eq!(columns, [0, 316, 256, 0, 0, 52]);
    assert!(text.ends_with("; Flat\n"));
}

#[test]
fn blocks_are_reordered_and_nested() {
    let module = words(
        "%1 = OpLabel OpSelectionMerge %2 None OpBranchConditional %3 %4 %2 %2 = OpLabel OpReturn
        %4 = OpLabel OpBranch %2 OpFunctionEnd",
    );
    let text = show(&module, |options| (options.nested_indent, options.reorder_blocks) = (true, true));
    let end = "\n%4 =     OpLabel\n      OpBranch %2\n\n%2 = OpLabel\n  OpReturn\nOpFunctionEnd\n";
    assert!(text.ends_with(end), "{text}");
}
