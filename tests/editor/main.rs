//! Passes of a client's, through the Rust API.

#[path = "../../examples/passes/flip_y.rs"]
#[allow(dead_code, reason = "its `main`")]
mod flip_y;
mod methods;
mod misuse;
mod random;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use spirv_hone::editor::{Editor, Instruction, PassError};
use spirv_hone::{DisassembleOptions, ErrorKind, Event, Optimizer, OptimizerOptions, TargetEnv, assemble, disassemble};

const ENV: TargetEnv = TargetEnv::Vulkan1_2;

#[rustfmt::skip]
mod op {
    macro_rules! numbers { ($($name:ident $number:literal)*) => { $(pub const $name: u32 = $number;)* }; }
    numbers! {
        NAME 5 EXT_INST 12 ENTRY_POINT 15 EXECUTION_MODE 16 CAPABILITY 17 TYPE_BOOL 20 TYPE_INT 21 TYPE_FLOAT 22
        TYPE_POINTER 32 CONSTANT 43 VARIABLE 59 LOAD 61 STORE 62 F_NEGATE 127 F_ADD 129 F_MUL 133
        PHI 245 LOOP_MERGE 246 LABEL 248 BRANCH 249 BRANCH_IF 250 KILL 252 RETURN 253
    }
}

fn shader() -> Vec<u32> {
    assemble(include_str!("shader.spvasm"), ENV, &Default::default()).unwrap()
}

fn read(path: &str) -> Vec<u32> {
    let bytes = std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn text(words: &[u32]) -> String {
    let mut options = DisassembleOptions::default();
    options.friendly_names = true;
    disassemble(words, &options).unwrap()
}

fn run_on(
    words: &[u32],
    pass: impl Fn(&mut Editor) -> Result<(), PassError> + Send + Sync + 'static,
) -> spirv_hone::Result<Vec<u32>> {
    Optimizer::new(ENV).add_pass("mine", pass).run(words, &Default::default())
}

/// The test shader after `pass`.
fn edit(pass: fn(&mut Editor) -> Result<(), PassError>) -> String {
    text(&run_on(&shader(), pass).unwrap_or_else(|error| panic!("{error}")))
}

fn named<const N: usize>(editor: &Editor, names: [&str; N]) -> [Instruction; N] {
    let all: Vec<_> = editor.find(op::NAME).unwrap().iter().map(|&name| editor.operands(name).unwrap()).collect();
    names.map(|name| all.iter().find(|operands| operands[1] == name.into()).unwrap()[0].id().unwrap())
}

/// Each of `parts` is on the line after the one before.
#[track_caller]
fn assert_lines(text: &str, parts: &[&str]) {
    let lines: Vec<&str> = text.lines().collect();
    let is_there = lines.windows(parts.len()).any(|run| run.iter().zip(parts).all(|(line, part)| line.contains(part)));
    assert!(is_there, "no {parts:?} in\n{text}");
}

#[test]
fn the_example_flips_y() {
    let output = format!("{}/flipped.spv", env!("CARGO_TARGET_TMPDIR"));
    flip_y::convert(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shaders/skinned.vert.spv"), &output).unwrap();
    let text = text(&read(&output));
    assert_lines(&text, &["OpFNegate %float", "OpStore", "OpReturn"]);
    assert_lines(&text, &["%uint_0 %uint_1"]);
}

#[test]
fn passes_run_in_order_among_ours_and_under_their_names() {
    let mut optimizer = Optimizer::new(ENV);
    optimizer.add_words_pass("rename", |words| {
        Ok(assemble(text(words).replace("\"main\"", "\"a\""), ENV, &Default::default())?)
    });
    optimizer.add_flag("--rename-entry-point=a:b").unwrap().add_pass("look", |editor| {
        assert_eq!(editor.operands(editor.find(op::ENTRY_POINT)?[0])?[2], "b".into());
        Ok(())
    });
    let mut seen = Vec::new();
    let mut observer = |event: Event| {
        if let Event::PassFinished { name, .. } = event {
            seen.push(name.to_string());
        }
    };
    let output = optimizer.run_with(&shader(), &Default::default(), &mut observer).unwrap();
    assert_lines(&text(&output), &["OpEntryPoint Fragment %a \"b\""]);
    assert_eq!(seen, ["rename", "rename-entry-point", "look"]);
    assert!(optimizer.pass_names().eq(seen));
}

#[test]
fn clones_share_a_pass_between_threads() {
    let (calls, mut optimizer) = (Arc::new(AtomicUsize::new(0)), Optimizer::new(ENV));
    let counted = calls.clone();
    optimizer.add_pass("count", move |_| Ok(_ = counted.fetch_add(1, Ordering::Relaxed)));
    std::thread::scope(|scope| {
        for optimizer in [optimizer.clone(), optimizer] {
            scope.spawn(move || assert_eq!(optimizer.run(&shader(), &Default::default()).unwrap(), shader()));
        }
    });
    assert_eq!((calls.load(Ordering::Relaxed), Arc::strong_count(&calls)), (2, 1));
}

#[test]
fn a_failure_or_a_panic_is_an_error_with_the_name_of_the_pass() {
    assert_eq!(run_on(&shader(), |_| Err("no luck".into())).unwrap_err().message(), "mine: no luck");
    assert_eq!(run_on(&shader(), |_| panic!("oh")).unwrap_err().message(), "mine: it panicked: oh");
}

#[test]
fn returned_words_are_checked_even_without_validation() {
    let mut options = OptimizerOptions::default();
    for validate in [true, false] {
        options.validate = validate;
        let mut optimizer = Optimizer::new(ENV);
        optimizer.add_words_pass("cut", |words| Ok(words[..words.len() - 1].to_vec()));
        let error = optimizer.run(&shader(), &options).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidLayout && error.message().starts_with("after cut: "), "{error}");
    }
}
