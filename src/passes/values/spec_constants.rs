//! Specialization constants: setting their defaults, freezing them, and folding what is computed from them.
//!
//! Each keeps its id, and with it its name, its decorations and the types that it sizes.

use super::fold::Folder;
use crate::grammar::Op;
use crate::ir::{Decoration, Field, Id, Inst, Ir, ScalarKind, Section, Type, view};
use crate::support::tables::SideTable;
use crate::text::{NumberType, parse_number};

/// Each constant that can be specialized, after its `SpecId`.
pub fn specializable(ir: &Ir) -> Vec<(u32, Inst)> {
    let constants = ir.section(Section::Globals).filter(|&inst| frozen(ir[inst].op).is_some());
    constants.filter_map(|inst| Some((ir.decoration_value(ir[inst].id(), Decoration::SpecId)?, inst))).collect()
}

fn frozen(op: Op) -> Option<Op> {
    match op {
        Op::SpecConstant => Some(Op::Constant),
        Op::SpecConstantTrue => Some(Op::ConstantTrue),
        Op::SpecConstantFalse => Some(Op::ConstantFalse),
        Op::SpecConstantDataKHR => Some(Op::ConstantDataKHR),
        _ => None,
    }
}

/// The bytes of a number, or of one element of data. A boolean takes 4.
pub fn element_size(ir: &Ir, constant: Inst) -> usize {
    let ty = ir.without_arrays(ir[constant].value_type());
    if ir.op_of(ty) == Op::TypeBool { 4 } else { width_of(ir, ty).map_or(1, |bits| bits.div_ceil(8).max(1) as usize) }
}

fn width_of(ir: &Ir, ty: Type) -> Option<u32> {
    view::NumberType::of(ir, ty).map(|number| number.width)
}

/// The words that hold these bytes, the low ones first.
pub fn pack(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|chunk| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))).collect()
}

/// The bytes of `text` as a value of the constant's type, the low ones first. Data has commas between its elements.
pub fn parse_value(ir: &Ir, constant: Inst, text: &str) -> Result<Vec<u8>, String> {
    let is_data = ir[constant].op == Op::SpecConstantDataKHR;
    let mut bytes: Vec<u8> = Vec::new();
    for element in text.split(|character| is_data && character == ',') {
        let words = parse_scalar(ir, ir.without_arrays(ir[constant].value_type()), element)?;
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes).take(element_size(ir, constant)));
    }
    Ok(bytes)
}

fn parse_scalar(ir: &Ir, ty: Type, text: &str) -> Result<Vec<u32>, String> {
    let Some(ty) = NumberType::declared_by(ir.op_of(ty), ir.words(ir.def(ty))) else {
        let value = text.parse::<bool>().map_err(|_| format!("'{text}' is neither true nor false"))?;
        return Ok(vec![value.into()]);
    };
    let mut words = Vec::new();
    parse_number(text.as_bytes(), ty, &mut words).map_err(|error| error.to_string())?;
    Ok(words)
}

/// Sets a default from its words, the low one first. A boolean is true if any is not zero.
/// False if a number has another count of words. Data may have any that fits an instruction, so check [`data_size`].
#[must_use]
pub fn set_default(ir: &mut Ir, constant: Inst, words: &[u32]) -> bool {
    if ir[constant].op == Op::SpecConstantDataKHR {
        let is_possible = (1..=0xFFFF - 3).contains(&words.len());
        is_possible.then(|| ir.rewrite(constant, Op::SpecConstantDataKHR, words));
        return is_possible;
    } else if ir[constant].op != Op::SpecConstant {
        let is_true = words.iter().any(|&word| word != 0);
        ir.rewrite(constant, if is_true { Op::SpecConstantTrue } else { Op::SpecConstantFalse }, ());
        return true;
    }
    if words.len() != ir.word_count(constant) {
        return false;
    }
    // The bits above a narrow type's width repeat its sign, or are zero.
    let ty = ir[constant].value_type();
    let spare = 32 - width_of(ir, ty).map_or(32, |width| width.clamp(1, 32));
    let is_signed = ir.scalar(ty).is_some_and(|scalar| scalar.kind == ScalarKind::Signed);
    for (at, &word) in words.iter().enumerate() {
        let word = if is_signed { ((word << spare) as i32 >> spare) as u32 } else { word << spare >> spare };
        ir.set(constant, Field::at(at), word);
    }
    true
}

/// The bytes that data must have, if the length of its array is known.
pub fn data_size(ir: &Ir, constant: Inst) -> Option<usize> {
    (ir.part_count(ir[constant].value_type())? as usize).checked_mul(element_size(ir, constant))
}

/// Makes each constant that can be specialized a plain one with its default value.
pub fn freeze(ir: &mut Ir) {
    let mut cursor = ir.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(ir) {
        if let Some(op) = frozen(ir[inst].op) {
            redefine(ir, inst, op);
            ir.remove_decoration(ir[inst].id(), Decoration::SpecId);
        }
    }
    let mut cursor = ir.section_cursor(Section::Annotations);
    while let Some(inst) = cursor.next(ir) {
        if ir.as_decoration(inst).is_some_and(|d| d.decoration == Decoration::SpecId) {
            ir.remove(inst);
        }
    }
}

/// Makes a plain constant of each operation and composite whose operands are plain constants.
/// Nothing is computed from a constant that has an undefined part.
pub fn fold(ir: &mut Ir, folder: &Folder) {
    let (mut cursor, mut partly_undefined) = (ir.section_cursor(Section::Globals), SideTable::<Id, bool>::default());
    while let Some(inst) = cursor.next(ir) {
        let is_known = |id: Id| ir.as_value(id).is_some_and(|value| ir.is_const(value)) && !partly_undefined.get(id);
        let is_fixed = || ir.ids(inst).all(|id| is_known(id) || ir.op_of(id) == Op::Undef);
        match ir[inst].op {
            Op::SpecConstantComposite if is_fixed() && !ir.is_continued(inst) => {
                redefine(ir, inst, Op::ConstantComposite);
            }
            Op::SpecConstantCompositeReplicateEXT if is_fixed() => {
                redefine(ir, inst, Op::ConstantCompositeReplicateEXT);
            }
            Op::SpecConstantOp if ir.ids(inst).all(is_known) => evaluate(ir, folder, inst),
            _ => {}
        }
        if matches!(ir[inst].op, Op::ConstantComposite | Op::ConstantCompositeReplicateEXT)
            && ir.ids(inst).any(|id| ir.op_of(id) == Op::Undef || partly_undefined.get(id))
        {
            partly_undefined.set(ir[inst].id(), true);
        }
    }
}

/// Makes an `OpSpecConstantOp` the plain constant that it computes, if the folder can tell which.
fn evaluate(ir: &mut Ir, folder: &Folder, inst: Inst) {
    let alters_result = |kind: Decoration| matches!(kind, Decoration::SaturatedConversion | Decoration::FPRoundingMode);
    if ir.decorations(ir[inst].id()).any(|d| alters_result(d.decoration)) {
        return;
    }
    ir.resolve_operands(inst);
    let (first_new, ty, words) = (ir.next_id(), ir[inst].value_type(), ir.words(inst).to_vec());
    let Some((&code, operands)) = words.split_first() else { return };
    let value = Op::from_code(code).and_then(|op| folder.evaluate(ir, op, ty, operands));
    if let Some(def) = value.map(|value| ir.def(value)).filter(|&def| !ir.is_continued(def)) {
        let (op, words) = (ir[def].op, ir.words(def).to_vec());
        if ir[def].id() >= first_new {
            ir.remove(def);
        }
        ir.rewrite(inst, op, &words);
    }
}

/// Changes the opcode, and keeps the operands.
fn redefine(ir: &mut Ir, inst: Inst, op: Op) {
    ir.resolve_operands(inst);
    let words = ir.words(inst).to_vec();
    ir.rewrite(inst, op, &words);
}
