//! Specialization constants: setting their defaults, freezing them, and folding what is computed from them.
//!
//! Each keeps its id, and with it its name, its decorations and the types that it sizes.

use super::fold::Folder;
use crate::grammar::{Decoration, Op};
use crate::ir::{Id, Inst, Ir, Section};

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
}

/// Makes a plain constant of each operation and composite whose value no longer depends on specialization.
pub fn fold(ir: &mut Ir, folder: &mut Folder) {
    let mut cursor = ir.section_cursor(Section::Globals);
    while let Some(inst) = cursor.next(ir) {
        let is_fixed = || ir.arg_ids(inst).all(|id| ir.is_const(id) || ir.op_of(id) == Op::Undef);
        match ir[inst].op {
            Op::SpecConstantComposite if is_fixed() && !ir.is_continued(inst) => {
                redefine(ir, inst, Op::ConstantComposite);
            }
            Op::SpecConstantCompositeReplicateEXT if is_fixed() => {
                redefine(ir, inst, Op::ConstantCompositeReplicateEXT);
            }
            Op::SpecConstantOp => {
                let first_new = ir.bound();
                if let Some(value) = evaluate(ir, folder, inst) {
                    let def = ir.def(value);
                    let (op, args) = (ir[def].op, ir.args(def).to_vec());
                    if value >= first_new {
                        ir.remove(def);
                    }
                    ir.rewrite(inst, op, &args);
                }
            }
            _ => {}
        }
    }
}

fn evaluate(ir: &mut Ir, folder: &Folder, inst: Inst) -> Option<Id> {
    ir.resolve_args(inst);
    let (op, mut args) = (Op::from_code(ir.arg(inst, 0))?, ir.args_from(inst, 1).to_vec());
    // A fixed part can be taken from a composite whose other parts are not.
    while op == Op::CompositeExtract && args.len() > 1 && lists_parts(ir, args[0]) {
        let composite = args.remove(0);
        args[0] = ir.arg_of(composite, args[0] as usize);
    }
    folder.evaluate(ir, op, ir[inst].ty, &args).filter(|&value| !ir.is_continued(ir.def(value)))
}

fn lists_parts(ir: &Ir, id: Id) -> bool {
    ir.op_of(id) == Op::SpecConstantComposite && ir.part_count(ir.type_of(id)).is_some()
}

fn redefine(ir: &mut Ir, inst: Inst, op: Op) {
    ir.resolve_args(inst);
    let args = ir.args(inst).to_vec();
    ir.rewrite(inst, op, &args);
}
