//! The command-line tools, run as a build script runs them.

#[path = "support/folder.rs"]
mod folder;

use std::fs;
use std::process::Stdio;

use folder::{Folder, PROGRAM};
use serde_json::Value;

const SHADER: &str = "; SPIR-V
; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"main\"
OpExecutionMode %main LocalSize 1 1 1
OpSourceExtension \"two
lines é\"
%void = OpTypeVoid
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%entry = OpLabel
OpReturn
OpFunctionEnd
";

impl Folder {
    /// Holds `a.spvasm` and `a.spv`.
    fn new() -> Folder {
        let folder = Folder::empty();
        folder.write("a.spvasm", SHADER);
        folder.succeed("as a.spvasm -o a.spv");
        folder
    }
}

fn listed<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect()
}

#[test]
fn every_form_of_input_gives_the_same_module() {
    let folder = Folder::new();
    let module = folder.read("a.spv");
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes)).collect();
    let (crlf, hex) = (SHADER.replace('\n', "\r\n"), listed(&words, |word| format!("{word:#010x},\n")));
    let forms: Vec<Vec<u8>> = vec![
        words.iter().flat_map(|word| word.swap_bytes().to_ne_bytes()).collect(),
        crlf.clone().into(),
        SHADER.replace('\n', "\r").into(),
        format!("\u{FEFF}{}", SHADER.trim_end()).into(),
        format!("\u{FEFF}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        SHADER.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("\t// 11.2\n{hex}").into(),
        format!("#pragma once\n/* {{ */ const uint32_t code[{}] = {{\n{hex}}};\n", words.len()).into(),
        format!("{{{}}}", listed(&words, |word| format!("{word}u, "))).into(),
        listed(&words, |word| format!("{word:08X} ")).into(),
        format!("unsigned char a[] = {{{}}}; int len = 9;", listed(&module, |byte| format!("{byte:#04x}, "))).into(),
        listed(&module, |byte| format!("{byte:02x}")).into(),
    ];
    for (at, form) in forms.iter().enumerate() {
        assert_eq!(folder.run("as - -o -", form).stdout, module, "form {at}");
        assert!(folder.run("val", form).status.success(), "form {at}");
    }
}

#[test]
fn a_carriage_return_in_a_string_stays_where_lines_end_without_one() {
    let text = Folder::new().run("dis --no-indent --no-header", b"OpSourceExtension \"a\r\nb\"\nOpNop\r\n").stdout;
    assert_eq!(text, b"OpSourceExtension \"a\r\nb\"\nOpNop\n");
}

#[test]
fn other_input_is_named_and_the_old_output_kept() {
    let folder = Folder::new();
    let module = folder.read("a.spv");
    let padded = [&module[..], &[0; 8]].concat();
    let cases: &[(&[u8], &str)] = &[
        (b"", "empty"),
        (b"#version 450\nvoid main() {}\n", "GLSL"),
        (b"float4 main() : SV_Target { return 0; }", "HLSL"),
        (b"DXBC\x01\x00", "DXIL"),
        (b";\ntarget triple = \"dxil-ms-dx\"\n", "DXIL"),
        (&module[..module.len() - 6], "cut short"),
        (&module[..module.len() - 12], "cut short"),
        (&module[..8], "cut short"),
        (b"{0x07230203, 0x10000, 0, 1, 0", "cut short"),
        (&padded, "8 bytes of trailing padding"),
        (b"\x89PNG\0\0\x01", "neither text nor"),
        (b"OpSource GLSL 450 %1 \"#version 450\"\nOpCapability Shadr", "error: 2: 14: 'Shadr'"),
    ];
    folder.write("old", "old");
    for (input, message) in cases {
        folder.write("in", input);
        let printed = folder.fail("opt in -o old");
        assert!(printed.contains(message), "{printed}");
        assert_eq!(folder.read("old"), b"old");
    }
}

#[test]
fn the_version_comes_from_the_flag_or_else_the_header() {
    let folder = Folder::new();
    assert!(folder.succeed("dis a.spv").contains("; Version: 1.3\n"));
    folder.succeed("as a.spvasm --target-env=vulkan1.0");
    assert!(folder.succeed("dis out.spv").contains("; Version: 1.0\n"));
}

#[test]
fn mistakes_in_flags_are_explained() {
    let folder = Folder::new();
    let cases = [
        ("dis --rawid a.spv", "did you mean '--raw-id'?"),
        ("opt --preserve-binding a.spv", "did you mean '--preserve-bindings'?"),
        ("val --target-env vulcan1.2 a.spv", "did you mean 'vulkan1.2'?"),
        ("dissasemble", "did you mean 'dis'?"),
        ("val a.spv --max-struct-depth", "needs a value"),
        ("val a.spv --image-descriptor-layout 0:4", "above 0"),
        ("opt a.spv -o b --max-id-bound=5", "0x3FFFFF"),
        ("opt a.spv", "no output"),
        ("opt . -o a.spv", "a folder to write to"),
        ("val missing.spv", "cannot read missing.spv"),
    ];
    for (line, message) in cases {
        assert!(folder.fail(line).contains(message), "{line}");
    }
}

#[test]
fn an_invalid_instruction_is_shown_once() {
    let folder = Folder::new();
    folder.write("in", SHADER.replace("%signature =", "%odd = OpTypeInt 33 0\n%signature ="));
    for line in ["val in", "val --all-errors in", "opt in -o out"] {
        let printed = folder.fail(line);
        assert!(printed.starts_with("error: line 7: "), "{printed}");
        assert_eq!(printed.matches("\n  %u33 = OpTypeInt 33 0\n").count(), 1, "{printed}");
        assert_eq!(printed.lines().count(), 2, "{printed}");
    }
    let located = SHADER.replace("%void =", "%file = OpString \"a.comp\"\n%void =");
    folder.write("in", located.replace("OpReturn", "OpLine %file 12 1\n%x = OpCopyObject %void %void\nOpReturn"));
    assert!(folder.fail("val in").contains("at a.comp:12"));
}

#[test]
fn a_stage_error_shows_the_instruction_and_its_function() {
    let folder = Folder::new();
    folder.write("in", SHADER.replace("OpReturn", "OpKill"));
    let printed = folder.fail("val in");
    assert!(printed.starts_with("error: line 8: "), "{printed}");
    assert!(printed.ends_with("\n  OpKill\n  %1 = OpFunction %void None %3\n"), "{printed}");
}

#[test]
fn a_missing_input_makes_no_folder() {
    let folder = Folder::new();
    assert!(folder.fail("opt --scalar-replacement 50 a.spv -o b.spv").contains("the input 50 does not exist"));
    assert!(!folder.path("b.spv").exists());
    folder.succeed("opt --scalar-replacement=50 a.spv -o b.spv");
    assert!(folder.path("b.spv").is_file());
}

#[test]
fn a_file_of_flags_stands_for_them() {
    let folder = Folder::new();
    folder.write("flags", "# --bad\r\n-o \"b c.spv\" --print-all # to the log\r\n");
    let done = folder.run("opt -Oconfig=flags a.spv", b"");
    assert!(String::from_utf8_lossy(&done.stderr).contains("; IR after last pass"));
    assert_eq!(folder.read("b c.spv")[20..], folder.read("a.spv")[20..]);
    folder.write("flags", "-Oconfig=flags");
    assert!(folder.fail("opt -Oconfig=flags a.spv -o b").contains("cannot name another"));
}

#[test]
fn one_bad_file_does_not_stop_a_folder() {
    let folder = Folder::new();
    let module = folder.read("a.spv");
    folder.write("in/bad.spv", "OpNop !0");
    folder.write("in/deep/good.frag.spv", &module);
    folder.write("in/notes.txt", "");
    for _ in 0..2 {
        let done = folder.run("opt in -o in/out --json -j2", b"");
        let log = String::from_utf8(done.stderr).unwrap();
        assert_eq!(done.status.code(), Some(1));
        assert!(log.contains("bad.spv:2: ") && log.contains("1 ok, 1 failed"), "{log}");
        let report: Value = serde_json::from_slice(&done.stdout).unwrap();
        assert_eq!(report["summary"]["files"], 2);
        assert_eq!(report["files"][0]["messages"][0]["instruction"], 2);
        assert_eq!(report["files"][1]["stats"]["instructions"]["before"], 11);
    }
    assert_eq!(folder.read("in/out/deep/good.frag.spv")[20..], module[20..]);
    assert!(!folder.path("in/out/bad.spv").exists());
    folder.succeed("dis in/deep -o text");
    assert!(folder.read("text/good.frag.spvasm").starts_with(b"; SPIR-V"));
    assert!(folder.fail("as a.spv a.spvasm -o both").contains("two inputs"));
}

#[test]
fn stats_stay_out_of_a_pipe() {
    let folder = Folder::new();
    assert!(folder.succeed("opt a.spv -o b.spv --stats").contains("instructions"));
    let piped = folder.run("opt - -o - --stats", &folder.read("a.spv"));
    assert_eq!(piped.stdout, folder.read("b.spv"));
    assert!(String::from_utf8_lossy(&piped.stderr).contains("instructions"));
}

#[cfg(unix)]
#[test]
fn links_modes_and_devices_survive_a_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    symlink("target.spv", folder.path("link.spv")).unwrap();
    folder.succeed("as a.spvasm -o link.spv");
    fs::set_permissions(folder.path("target.spv"), fs::Permissions::from_mode(0o640)).unwrap();
    folder.succeed("as link.spv -o link.spv");
    assert!(folder.path("link.spv").is_symlink());
    assert_eq!(folder.read("target.spv"), folder.read("a.spv"));
    assert_eq!(folder.path("target.spv").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.run("as a.spvasm -o /dev/stdout", b"").stdout, folder.read("a.spv"));
    if cfg!(target_os = "linux") {
        assert!(folder.fail("as a.spvasm -o /dev/full").contains("cannot write /dev/full"));
    }
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 4);
}

#[cfg(unix)]
#[test]
fn a_file_name_picks_the_tool() {
    let folder = Folder::new();
    let program = folder.path("SPIRV-DIS-2026.EXE");
    std::os::unix::fs::symlink(PROGRAM, &program).unwrap();
    assert_eq!(folder.run_program(&program, "a.spv", b"").stdout, folder.succeed("dis a.spv").as_bytes());
    assert!(!folder.run_program(&program, "a.spv a.spvasm -o b", b"").status.success());
}

#[test]
fn a_string_that_is_not_utf8_keeps_its_bytes() {
    let text = b"OpSourceExtension \"caf\xE9\"\n";
    let marked = [b"\xEF\xBB\xBF", &text[..], b"\x1A"].concat();
    assert_eq!(Folder::new().run("dis --no-indent --no-header", &marked).stdout, text);
}

#[test]
fn outputs_that_differ_in_case_are_both_written_or_refused() {
    let folder = Folder::new();
    let ignores_case = folder.path("A.SPV").exists();
    folder.write("s/Sub/x.spv", folder.read("a.spv"));
    folder.write("t/sub/X.spv", folder.read("a.spv"));
    if ignores_case {
        assert!(folder.fail("opt s t -o out").contains("two inputs would both be written"));
        assert!(!folder.path("out").exists());
    } else {
        folder.succeed("opt s t -o out");
        assert!(folder.path("out/Sub/x.spv").is_file() && folder.path("out/sub/X.spv").is_file());
    }
}

#[test]
fn no_output_overwrites_another_input() {
    let folder = Folder::new();
    folder.write("s/in/x.spv", "first");
    folder.write("s/in/in/x.spv", folder.read("a.spv"));
    assert!(folder.fail("opt s/in -o s").contains("would overwrite the input"));
    assert_eq!(folder.read("s/in/x.spv"), b"first");
}

#[test]
fn the_null_device_discards() {
    let folder = Folder::new();
    let null = if cfg!(windows) { "NUL" } else { "/dev/null" };
    folder.succeed(&format!("opt a.spv -o {null}"));
    assert!(folder.fail(&format!("opt . -o {null}")).contains("a folder to write to"));
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 2);
}

#[test]
fn paths_can_be_long() {
    let folder = Folder::new();
    let deep = format!("{}x.spv", "a-folder-of-shaders/".repeat(20));
    folder.write(&format!("in/{deep}"), folder.read("a.spv"));
    for _ in 0..2 {
        folder.succeed("opt in -o out");
        assert_eq!(folder.read(&format!("out/{deep}"))[20..], folder.read("a.spv")[20..]);
    }
}

#[cfg(windows)]
#[test]
fn an_output_that_is_open_is_written_if_its_reader_allows() {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ: u32 = 1;
    const SHARE_WRITE: u32 = 2;
    let folder = Folder::new();
    folder.write("b.spv", [7; 1000]);
    let open = |sharing| fs::OpenOptions::new().read(true).share_mode(sharing).open(folder.path("b.spv")).unwrap();
    let reader = open(SHARE_READ);
    assert!(folder.fail("as a.spvasm -o b.spv").contains("cannot write b.spv"));
    assert_eq!(folder.read("b.spv"), [7; 1000]);
    drop(reader);
    let _reader = open(SHARE_READ | SHARE_WRITE);
    folder.succeed("as a.spvasm -o b.spv");
    assert_eq!(folder.read("b.spv"), folder.read("a.spv"));
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 3);
}

#[test]
fn control_characters_are_escaped() {
    let folder = Folder::new();
    let done = folder.run("val \x1b[2J\u{9b} --json", b"");
    for printed in [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap()) {
        assert!(printed.contains(r"\u001b[2J\u009b") && !printed.contains(['\x1b', '\u{9b}']), "{printed}");
    }
    assert!(folder.fail("val a\nb").contains(r"cannot read a\u000ab: "));
}

#[test]
fn a_closed_pipe_fails_in_silence() {
    let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
    drop(reader);
    // More than a pipe holds, as a process that another test is starting can have the reading end for a moment.
    folder.write("long", "OpNop\n".repeat(10_000));
    let done = folder.command(PROGRAM, "dis long").stdout(writer).output().unwrap();
    assert_eq!((done.status.code(), &done.stderr[..]), (Some(1), &b""[..]));
}

#[cfg(unix)]
#[test]
fn standard_output_that_takes_nothing_is_an_error() {
    let folder = Folder::new();
    for (redirection, status) in [(">&-", 1), ("1<a.spv", 1), ("1<>/dev/null", 0)] {
        let done = folder.command("sh", "-c").args([&format!("\"$0\" dis a.spv {redirection}"), PROGRAM]).output();
        assert_eq!(done.unwrap().status.code(), Some(status), "{redirection}");
    }
}

#[cfg(unix)]
#[test]
fn linked_folders_are_entered_or_named() {
    let folder = Folder::new();
    folder.write("s/real/b.spv", folder.read("a.spv"));
    for (name, target) in [("s/linked", "real"), ("s/cycle", "."), ("s/broken", "nowhere")] {
        folder.link(name, target);
    }
    let log = String::from_utf8(folder.run("opt s -o out", b"").stderr).unwrap();
    assert!(log.contains("s/cycle: skipped") && log.contains("s/broken: skipped") && log.contains("2 ok"), "{log}");
    assert_eq!(folder.read("out/linked/b.spv"), folder.read("out/real/b.spv"));
    assert!(String::from_utf8(folder.run("opt s -o s", b"").stderr).unwrap().contains("1 ok, 0 failed"));
}

#[cfg(unix)]
#[test]
fn outputs_that_a_link_joins_are_refused() {
    for (second, link, target) in [("s/b.spv", "out/b.spv", "a.spv"), ("s/sub/a.spv", "out/sub", ".")] {
        let folder = Folder::new();
        folder.write("s/a.spv", folder.read("a.spv"));
        folder.write(second, folder.read("a.spv"));
        folder.link(link, target);
        assert!(folder.fail("opt s -o out").contains("two inputs would both be written"));
        assert!(!folder.path("out/a.spv").exists());
    }
}

/// Only root can give a file away, so for other users this tests that their own stays theirs.
#[cfg(unix)]
#[test]
fn an_output_keeps_its_owner() {
    use std::os::unix::fs::{MetadataExt, chown};
    let folder = Folder::new();
    let owner = || folder.path("a.spv").metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let _ = chown(folder.path("a.spv"), Some(12345), Some(54321));
    let before = owner();
    folder.succeed("opt a.spv -o a.spv");
    assert_eq!(owner(), before);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_only_whole_outputs() {
    use std::os::unix::process::ExitStatusExt;

    use nix::sys::signal::Signal;
    let folder = Folder::new();
    let module = folder.read("a.spv");
    (0..200).for_each(|n| folder.write(&format!("s/{n}.spvasm"), SHADER));
    // Standard input stays open, so the run cannot end by itself.
    let mut tool = folder.command(PROGRAM, "as s - -o out -j4").stdin(Stdio::piped()).spawn().unwrap();
    let _stdin = tool.stdin.take();
    while !folder.path("out").exists() && tool.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    assert!(folder.command("sh", "-c").arg(format!("kill {}", tool.id())).status().unwrap().success());
    assert_eq!(tool.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
    for path in fs::read_dir(folder.path("out")).unwrap().map(|entry| entry.unwrap().path()) {
        assert!(path.extension().is_some() && fs::read(&path).unwrap() == module, "{path:?}");
    }
}

#[test]
fn a_pipeline_is_written_whole_or_not_at_all() {
    let folder = Folder::new();
    let stages: Vec<&str> = include_str!("fixtures/stages/pair.spvasm").split("\nOpCapability Shader").collect();
    let write = |name: &str, text: &str| folder.write(name, format!("OpCapability Shader{text}"));
    write("a.frag.spvasm", stages[1]);
    write("a.vert.spvasm", stages[2]);
    folder.succeed("pipeline a.frag.spvasm a.vert.spvasm --pack-varyings --scalar-block-layout -o out");
    assert!(folder.succeed("dis out/a.vert.spv").contains("OpDecorate %outB Location 1"));
    assert!(folder.succeed("dis out/a.frag.spv").contains("OpDecorate %inB Location 1"));

    write(
        "b.frag.spvasm",
        &stages[1].replace("%inB Location 5", "%inB Location 7").replace("Fog Location 7", "Fog Location 8"),
    );
    let error = folder.fail("pipeline a.vert.spvasm b.frag.spvasm -o unfit");
    assert!(["location 7", "'inB'", "'outFog'"].iter().all(|part| error.contains(part)), "{error}");
    write("c.frag.spvasm", &stages[1].replace("OpFAdd", "OpIAdd"));
    assert!(folder.fail("pipeline a.vert.spvasm c.frag.spvasm -o unfit").contains("c.frag.spvasm"));
    assert!(!folder.path("unfit").exists());

    folder.write("blocked/a.frag.spv", "old");
    folder.write("blocked/a.vert.spv/in the way", "");
    assert!(folder.fail("pipeline a.frag.spvasm a.vert.spvasm -o blocked").contains("cannot write"));
    assert_eq!(folder.read("blocked/a.frag.spv"), b"old");
}

#[test]
fn specialize_validates_its_result_on_request() {
    let folder = Folder::empty();
    let size = "OpDecorate %width SpecId 0
        OpDecorate %size BuiltIn WorkgroupSize
        %uint = OpTypeInt 32 0
        %uvec3 = OpTypeVector %uint 3
        %width = OpSpecConstant %uint 1
        %size = OpSpecConstantComposite %uvec3 %width %width %width
        %void =";
    folder.write("a.spvasm", SHADER.replace("%void =", size));
    folder.succeed("as a.spvasm -o a.spv");
    folder.succeed("specialize a.spv --set 0=0 -o empty.spv");
    folder.fail("val empty.spv");
    folder.succeed("specialize a.spv --set 0=2 --validate-result -o fine.spv");
    assert!(folder.fail("specialize a.spv --set 0=0 --validate-result -o refused.spv").contains("specialization"));
    assert!(!folder.path("refused.spv").exists());
}
