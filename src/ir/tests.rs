//! The promises of the IR that no pass shows on its own.

use super::{Id, Input, Ir, Nops, Operand, Signedness};
use crate::binary::Module;
use crate::grammar::Op;
use crate::{AssembleOptions, DisassembleOptions, TargetEnv, assemble, disassemble};

impl Ir {
    /// Loads assembly text, with its numeric ids kept.
    pub fn from_text(text: &str) -> Ir {
        *Ir::load(Module::read(&words(text)).unwrap(), Input::Unchecked).unwrap()
    }

    pub fn settled_text(&mut self, nops: Nops) -> String {
        self.settle().unwrap();
        disassemble(&self.write(nops), &DisassembleOptions { no_header: true, ..Default::default() }).unwrap()
    }
}

fn words(text: &str) -> Vec<u32> {
    assemble(text, TargetEnv::Universal1_6, &AssembleOptions { preserve_numeric_ids: true }).unwrap()
}

const MODULE: &str = r#"
OpCapability Shader
%1 = OpExtInstImport "NonSemantic.Notes"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %10 "main"
%2 = OpString "a.comp"
OpName %13 "sum"
OpDecorate %7 RelaxedPrecision
%7 = OpDecorationGroup
OpGroupDecorate %7 %12 %13
%3 = OpTypeVoid
%4 = OpTypeFunction %3
OpLine %2 1 0
OpLine %2 1 0
%5 = OpTypeInt 32 0
OpNoLine
%6 = OpConstant %5 1
%8 = OpExtInst %3 %1 1
%10 = OpFunction %3 None %4
%11 = OpLabel
OpLine %2 7 0
%12 = OpIAdd %5 %6 %6
%13 = OpIMul %5 %6 %6
OpNoLine
%14 = OpISub %5 %6 %6
OpNop
OpReturn
OpFunctionEnd
%15 = OpExtInst %3 %1 2 %10
%20 = OpFunction %3 None %4
%21 = OpLabel
%22 = OpIAdd %5 %6 %6
OpReturn
OpFunctionEnd
%23 = OpExtInst %3 %1 3 %22
%24 = OpExtInst %3 %1 4 %23
%25 = OpExtInst %3 %1 5 %8
OpLine %2 9 0
"#;

#[test]
fn an_untouched_module_is_written_word_for_word() {
    assert_eq!(Ir::from_text(MODULE).write(Nops::Keep), words(MODULE));
}

#[test]
fn removing_an_instruction_keeps_the_line_of_the_next() {
    let mut ir = Ir::from_text(MODULE);
    ir.remove(ir.def(Id(12)));
    let text = ir.settled_text(Nops::Skip);
    assert!(text.contains("%11 = OpLabel\nOpLine %2 7 0\n%13 = OpIMul %5 %6 %6\nOpNoLine\n%14"), "{text}");
    assert!(text.contains("OpGroupDecorate %7 %13\n"), "{text}");
}

#[test]
fn a_no_op_keeps_its_line_whether_written_or_not() {
    let text = MODULE.replace("%14 = OpISub %5 %6 %6\nOpNop", "%14 = OpISub %5 %6 %6\nOpLine %2 8 0\nOpNop\nOpNoLine");
    let mut ir = Ir::from_text(&text);
    assert!(ir.settled_text(Nops::Keep).contains("OpLine %2 8 0\nOpNop\nOpNoLine\nOpReturn"));
    assert!(ir.settled_text(Nops::Skip).contains("OpLine %2 8 0\nOpNoLine\nOpReturn"));
}

#[test]
fn walks_include_or_skip_what_follows_a_function() {
    let ir = Ir::from_text(MODULE);
    let main = ir.function(Id(10)).unwrap();
    assert_eq!(ir[ir.function_insts(main).last().unwrap()].op, Op::FunctionEnd);
    assert_eq!(ir.trailer(main).collect::<Vec<_>>(), [ir.def(Id(15))]);
    let notes = ir.module_insts().filter(|&inst| ir.is_non_semantic(inst)).map(|inst| ir[inst].id().word());
    assert_eq!(notes.collect::<Vec<_>>(), [8, 15, 23, 24, 25]);
}

#[test]
fn a_removed_function_takes_the_notes_that_use_it() {
    let mut ir = Ir::from_text(MODULE);
    ir.remove_function(ir.function(Id(20)).unwrap());
    assert!(
        ir.settled_text(Nops::Skip)
            .ends_with("OpFunctionEnd\n%15 = OpExtInst %3 %1 2 %10\n%25 = OpExtInst %3 %1 5 %8\n")
    );
}

#[test]
fn a_copy_has_the_decorations_of_a_group() {
    let mut ir = Ir::from_text(MODULE);
    let id: Id = ir.fresh_id();
    let copy = ir.duplicate(ir.def(Id(12)), Some(id));
    ir.move_after(copy, ir.def(Id(12)));
    assert!(ir.settled_text(Nops::Skip).contains(&format!("OpDecorate {id} RelaxedPrecision")));
}

#[test]
fn a_global_is_written_after_what_it_needs() {
    let mut ir = Ir::from_text(MODULE);
    let signed = ir.int_type(32, Signedness::Signed);
    ir.set_type(ir.def(Id(6)), signed);
    let text = ir.settled_text(Nops::Skip);
    assert!(
        text.find("OpTypeInt 32 1").unwrap() < text.find(&format!("%6 = OpConstant %{}", signed.word())).unwrap(),
        "{text}"
    );
}
