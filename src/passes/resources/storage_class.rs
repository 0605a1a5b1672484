//! Gives pointers, and what is loaded through them, the types that their variables imply.
//!
//! An HLSL front end types a pointer parameter before it knows the argument, so after inlining a `Function` pointer
//! may lead into a buffer, and to the twin of a struct that has no layout.

use crate::analysis::uses::Uses;
use crate::edit::copy_value::Copier;
use crate::grammar::{Op, StorageClass};
use crate::ir::{Id, Inst, Ir, SideTable};

/// A phi whose inputs disagree has no right type, so the changes to one value are counted.
const MAX_CHANGES: u8 = 4;

/// A type, which may have to be made.
enum Implied {
    Type(Id),
    /// The pointee is 0 for an untyped pointer.
    Pointer {
        class: u32,
        pointee: Id,
    },
}

pub fn fix(ir: &mut Ir) {
    let is_wrong = |&inst: &Inst| implied(ir, inst).is_some() || is_mismatched_store(ir, inst);
    let mut work: Vec<Inst> = ir.all_insts().filter(is_wrong).collect();
    if work.is_empty() {
        return;
    }
    let uses = Uses::new(ir);
    let mut changes = SideTable::<u8>::default();
    let mut next = 0;
    while let Some(&inst) = work.get(next) {
        next += 1;
        let id = ir[inst].result;
        let Some(ty) = implied(ir, inst).filter(|_| changes.get(id) < MAX_CHANGES) else { continue };
        let ty = match ty {
            Implied::Type(ty) => ty,
            Implied::Pointer { class, pointee: 0 } => ir.intern(Op::TypeUntypedPointerKHR, 0, &[class]),
            Implied::Pointer { class, pointee } => ir.pointer_type(class, pointee),
        };
        changes.set(id, changes.get(id) + 1);
        ir.set_type(inst, ty);
        work.extend(uses.of(id));
    }
    work.sort_unstable();
    work.dedup();
    let mut copier = Copier::default();
    for inst in work {
        convert_operands(ir, inst, &mut copier);
    }
}

/// The type that the operands imply for the result, if it has another.
#[inline]
fn implied(ir: &Ir, inst: Inst) -> Option<Implied> {
    use Op::*;
    let (op, ty) = (ir[inst].op, ir[inst].ty);
    let operand_type = |at: usize| ir.type_of(ir.arg(inst, at));
    let pointer = |base: Id, pointee: Id| {
        let class = ir.storage_class(base)?;
        (ir.storage_class(ty)? != class || ir.pointee(ty) != pointee).then_some(Implied::Pointer { class, pointee })
    };
    let wanted = match op {
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
            let (base, first) = (operand_type(0), if matches!(op, AccessChain | InBoundsAccessChain) { 1 } else { 2 });
            let pointee = ir.chain_type(ir.pointee(base), ir.arg_ids(inst).skip(first));
            return if pointee == 0 { None } else { pointer(base, pointee) };
        }
        UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => return pointer(operand_type(1), 0),
        Load => ir.pointee(operand_type(0)),
        CopyObject => operand_type(0),
        CompositeExtract => ir.type_at(operand_type(0), ir.args_from(inst, 1)),
        CompositeInsert => operand_type(1),
        // A front end's guess is `Function`, or a type that an earlier step has since corrected in an input.
        Phi | Select if ir.storage_class(ty).is_some() => {
            let inputs = ir.arg_ids(inst).filter(|&id| !is_placeholder(ir, id)).map(|id| ir.type_of(id));
            let mut types = inputs.filter(|&other| ir.storage_class(other).is_some());
            let is_guess = |ty: Id| ir.storage_class(ty) == Some(StorageClass::Function);
            types.clone().find(|&other| !is_guess(other)).or_else(|| types.next())?
        }
        _ => return None,
    };
    (wanted != ty && wanted != 0).then_some(Implied::Type(wanted))
}

fn is_placeholder(ir: &Ir, id: Id) -> bool {
    matches!(ir.op_of(id), Op::Undef | Op::ConstantNull)
}

#[inline]
fn is_mismatched_store(ir: &Ir, inst: Inst) -> bool {
    ir[inst].op == Op::Store && ir.pointee(ir.type_of(ir.arg(inst, 0))) != ir.type_of(ir.arg(inst, 1))
}

/// Copies each operand that has the twin of the type that the instruction needs.
fn convert_operands(ir: &mut Ir, inst: Inst, copier: &mut Copier) {
    let (op, ty) = (ir[inst].op, ir[inst].ty);
    for at in 0..ir.arg_count(inst) {
        let wanted = match (op, at) {
            (Op::Store, 1) => ir.pointee(ir.type_of(ir.arg(inst, 0))),
            (Op::Select, 1..) => ty,
            (Op::Phi, _) if at % 2 == 0 => ty,
            (Op::CompositeConstruct, _) => ir.part_type(ty, at as u32),
            (Op::CompositeInsert, 0) => ir.type_at(ty, ir.args_from(inst, 2)),
            (Op::ReturnValue, 0) => ir.function_of(inst).map_or(0, |func| ir[ir.function_def(func)].ty),
            (Op::FunctionCall, 1..) => ir.arg_of(ir.arg_of(ir.arg(inst, 0), 1), at),
            (Op::CopyLogical, 0) if ir.type_of(ir.arg(inst, 0)) == ty => {
                return ir.rewrite(inst, Op::CopyObject, &[ir.arg(inst, 0)]);
            }
            _ => continue,
        };
        let value = ir.arg(inst, at);
        if wanted == 0 || ir.type_of(value) == wanted {
            continue;
        }
        let copy = if is_placeholder(ir, value) && op != Op::CompositeConstruct {
            Some(ir.intern(ir.op_of(value), wanted, &[]))
        } else {
            let anchor = if op == Op::Phi { ir.body_end(ir.arg(inst, at + 1)) } else { inst };
            copier.copy_as(ir, value, wanted, anchor)
        };
        if let Some(copy) = copy {
            ir.set_arg(inst, at, copy);
        }
    }
}
