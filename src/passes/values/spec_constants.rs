//! Specialization constants: setting their defaults, freezing them, and folding what is computed from them.
//!
//! Each keeps its id, and with it its name, its decorations and the types that it sizes.

use super::fold::Folder;
use crate::grammar::{Decoration, Op};
use crate::ir::{Id, Inst, Ir, Section, SideTable};
use crate::text::{NumberType, parse_number};

/// Each constant that can be specialized, after its `SpecId`.
pub fn specializable(ir: &Ir) -> Vec<(u32, Inst)> {
    let constants = ir.section(Section::Globals).filter(|&inst| frozen(ir[inst].op).is_some());
    constants.filter_map(|inst| Some((ir.decoration_value(ir[inst].result, Decoration::SpecId)?, inst))).collect()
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
    let ty = ir.without_arrays(ir[constant].ty);
    if ir.op_of(ty) == Op::TypeBool { 4 } else { ir.arg_of(ty, 0).div_ceil(8).max(1) as usize }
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
        let words = parse_scalar(ir, ir.def(ir.without_arrays(ir[constant].ty)), element)?;
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes).take(element_size(ir, constant)));
    }
    Ok(bytes)
}

fn parse_scalar(ir: &Ir, ty: Inst, text: &str) -> Result<Vec<u32>, String> {
    let Some(ty) = NumberType::declared_by(ir[ty].op, ir.args(ty)) else {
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
        ir.rewrite(constant, if is_true { Op::SpecConstantTrue } else { Op::SpecConstantFalse }, &[]);
        return true;
    }
    if words.len() != ir.arg_count(constant) {
        return false;
    }
    // The bits above a narrow type's width repeat its sign, or are zero.
    let ty = ir.def(ir[constant].ty);
    let spare = 32 - ir.arg(ty, 0).clamp(1, 32);
    let is_signed = ir[ty].op == Op::TypeInt && ir.arg(ty, 1) != 0;
    for (at, &word) in words.iter().enumerate() {
        ir.set_arg(
            constant,
            at,
            if is_signed { ((word << spare) as i32 >> spare) as u32 } else { word << spare >> spare },
        );
    }
    true
}

/// The bytes that data must have, if the length of its array is known.
pub fn data_size(ir: &Ir, constant: Inst) -> Option<usize> {
    (ir.part_count(ir[constant].ty)? as usize).checked_mul(element_size(ir, constant))
}

/// Makes each constant that can be specialized a plain one with its default value.
pub fn freeze(ir: &mut Ir) {
    let mut cursor = ir.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(ir) {
        if let Some(op) = frozen(ir[inst].op) {
            redefine(ir, inst, op);
            ir.remove_decoration(ir[inst].result, Decoration::SpecId);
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
    let (mut cursor, mut partly_undefined) = (ir.section_cursor(Section::Globals), SideTable::<bool>::default());
    while let Some(inst) = cursor.next(ir) {
        let is_known = |id: Id| ir.is_const(id) && !partly_undefined.get(id);
        let is_fixed = || ir.arg_ids(inst).all(|id| is_known(id) || ir.op_of(id) == Op::Undef);
        match ir[inst].op {
            Op::SpecConstantComposite if is_fixed() && !ir.is_continued(inst) => {
                redefine(ir, inst, Op::ConstantComposite);
            }
            Op::SpecConstantCompositeReplicateEXT if is_fixed() => {
                redefine(ir, inst, Op::ConstantCompositeReplicateEXT);
            }
            Op::SpecConstantOp if ir.arg_ids(inst).all(is_known) => evaluate(ir, folder, inst),
            _ => {}
        }
        if matches!(ir[inst].op, Op::ConstantComposite | Op::ConstantCompositeReplicateEXT)
            && ir.arg_ids(inst).any(|id| ir.op_of(id) == Op::Undef || partly_undefined.get(id))
        {
            partly_undefined.set(ir[inst].result, true);
        }
    }
}

fn evaluate(ir: &mut Ir, folder: &Folder, inst: Inst) {
    if ir
        .decorations(ir[inst].result)
        .any(|d| matches!(d.decoration, Decoration::SaturatedConversion | Decoration::FPRoundingMode))
    {
        return;
    }
    ir.resolve_args(inst);
    let (first_new, args) = (ir.bound(), ir.args_from(inst, 1).to_vec());
    let value = Op::from_code(ir.arg(inst, 0)).and_then(|op| folder.evaluate(ir, op, ir[inst].ty, &args));
    if let Some(def) = value.map(|id| ir.def(id)).filter(|&def| !ir.is_continued(def)) {
        let (op, args) = (ir[def].op, ir.args(def).to_vec());
        if ir[def].result >= first_new {
            ir.remove(def);
        }
        ir.rewrite(inst, op, &args);
    }
}

fn redefine(ir: &mut Ir, inst: Inst, op: Op) {
    ir.resolve_args(inst);
    let args = ir.args(inst).to_vec();
    ir.rewrite(inst, op, &args);
}
