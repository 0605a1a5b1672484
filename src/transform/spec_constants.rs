//! Specialization constants: setting their defaults, freezing them, and folding what is computed from them.
//!
//! Each keeps its id, and with it its name, its decorations and the types that it sizes.

use super::fold::Folder;
use crate::grammar::{Decoration, Op};
use crate::ir::{Id, Inst, Ir, Section, SideTable};
use crate::text::{NumberType, parse_number};

/// Each constant that can be specialized, after its `SpecId`.
pub fn specializable(ir: &Ir) -> Vec<(u32, Inst)> {
    let scalars = ir.section(Section::Globals).filter(|&inst| frozen(ir[inst].op).is_some());
    scalars.filter_map(|inst| Some((ir.decoration_value(ir[inst].result, Decoration::SpecId)?, inst))).collect()
}

fn frozen(op: Op) -> Option<Op> {
    match op {
        Op::SpecConstant => Some(Op::Constant),
        Op::SpecConstantTrue => Some(Op::ConstantTrue),
        Op::SpecConstantFalse => Some(Op::ConstantFalse),
        _ => None,
    }
}

/// The words of `text` as a value of the constant's type.
pub fn parse_value(ir: &Ir, constant: Inst, text: &str) -> Result<Vec<u32>, String> {
    let ty = ir.def(ir[constant].ty);
    let Some(ty) = NumberType::declared_by(ir[ty].op, ir.args(ty)) else {
        let value = text.parse::<bool>().map_err(|_| format!("'{text}' is neither true nor false"))?;
        return Ok(vec![value.into()]);
    };
    let mut words = Vec::new();
    parse_number(text.as_bytes(), ty, &mut words).map_err(|error| error.to_string())?;
    Ok(words)
}

/// Sets a default from its words, the low one first. A boolean is true if any is not zero.
/// False if a number has another count of words.
#[must_use]
pub fn set_default(ir: &mut Ir, constant: Inst, words: &[u32]) -> bool {
    if ir[constant].op != Op::SpecConstant {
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

/// Makes each scalar specialization constant a plain one with its default value.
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
