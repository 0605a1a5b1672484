//! Gives pointers, and what is loaded through them, the types that their variables imply.
//!
//! An HLSL front end types a pointer parameter before it knows the argument, so after inlining a `Function` pointer
//! may lead into a buffer, and to the twin of a struct that has no layout.

use crate::analysis::uses::Uses;
use crate::edit::copy_value::Copier;
use crate::grammar::Op;
use crate::ir::view::{
    Call, Chain, CopyLogical, CopyObject, Extract, Function, Insert, Load, PtrChain, Store, UntypedChain,
    UntypedPtrChain,
};
use crate::ir::{Field, Inst, Ir, StorageClass, Type, Value};
use crate::support::tables::SideTable;

/// A phi whose inputs disagree has no right type, so the changes to one value are counted.
const MAX_CHANGES: u8 = 4;

/// A type, which may have to be made.
enum Implied {
    Type(Type),
    /// An untyped pointer has no pointee.
    Pointer {
        class: StorageClass,
        pointee: Option<Type>,
    },
}

pub fn fix(ir: &mut Ir) {
    let is_wrong = |&inst: &Inst| implied(ir, inst).is_some() || is_mismatched_store(ir, inst);
    let mut work: Vec<Inst> = ir.all_insts().filter(is_wrong).collect();
    if work.is_empty() {
        return;
    }
    let uses = Uses::new(ir);
    let mut changes = SideTable::<Value, u8>::default();
    let mut next = 0;
    while let Some(&inst) = work.get(next) {
        next += 1;
        let Some(ty) = implied(ir, inst).filter(|_| changes.get(ir[inst].value()) < MAX_CHANGES) else { continue };
        let id = ir[inst].value();
        let ty = match ty {
            Implied::Type(ty) => ty,
            Implied::Pointer { class, pointee: None } => ir.intern_type(Op::TypeUntypedPointerKHR, class),
            Implied::Pointer { class, pointee: Some(pointee) } => ir.pointer_type(class, pointee),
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
    let ty = ir[inst].ty()?;
    let pointer = |base: Value, pointee: Option<Type>| {
        let class = ir.class_of(base)?;
        (ir.storage_class(ty)? != class || ir.pointee(ty) != pointee).then_some(Implied::Pointer { class, pointee })
    };
    let wanted = match ir[inst].op {
        Op::AccessChain | Op::InBoundsAccessChain => {
            let chain = Chain::at(ir, inst)?;
            return pointer(chain.base, Some(ir.chain_type(ir.pointee_of(chain.base)?, chain.indexes(ir))?));
        }
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            let chain = PtrChain::at(ir, inst)?;
            return pointer(chain.base, Some(ir.chain_type(ir.pointee_of(chain.base)?, chain.indexes(ir))?));
        }
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
            return pointer(UntypedChain::at(ir, inst)?.base, None);
        }
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
            return pointer(UntypedPtrChain::at(ir, inst)?.base, None);
        }
        Op::Load => ir.pointee_of(Load::at(ir, inst)?.pointer)?,
        Op::CopyObject => known_type(ir, CopyObject::at(ir, inst)?.source)?,
        Op::CompositeExtract => {
            let extract = Extract::at(ir, inst)?;
            ir.type_at(known_type(ir, extract.composite)?, extract.path(ir))?
        }
        Op::CompositeInsert => known_type(ir, Insert::at(ir, inst)?.composite)?,
        // A front end guesses `Function`, so an input of any other storage class is the one to believe.
        Op::Phi | Op::Select if ir.storage_class(ty).is_some() => {
            let inputs = ir.values(inst).filter(|&input| !is_placeholder(ir, input)).map(|input| ir.type_of(input));
            let mut types = inputs.filter(|&other| ir.storage_class(other).is_some());
            let is_guess = |ty: Type| ir.storage_class(ty) == Some(StorageClass::Function);
            types.clone().find(|&other| !is_guess(other)).or_else(|| types.next())?
        }
        _ => return None,
    };
    (wanted != ty).then_some(Implied::Type(wanted))
}

/// `None` where an invalid module uses something else as a value.
#[inline]
fn known_type(ir: &Ir, value: Value) -> Option<Type> {
    ir[ir.def(value)].ty()
}

fn is_placeholder(ir: &Ir, value: Value) -> bool {
    matches!(ir.op_of(value), Op::Undef | Op::ConstantNull)
}

#[inline]
fn is_mismatched_store(ir: &Ir, inst: Inst) -> bool {
    Store::at(ir, inst).is_some_and(|store| ir.pointee_of(store.pointer) != known_type(ir, store.value))
}

/// The type that the instruction needs its operand `at` to have, where that may be an aggregate or a pointer.
fn needed_type(ir: &Ir, inst: Inst, at: usize) -> Option<Type> {
    let ty = ir[inst].ty();
    match (ir[inst].op, at) {
        (Op::Store, 1) => ir.pointee_of(Store::at(ir, inst)?.pointer),
        (Op::Select, 1..) => ty,
        (Op::Phi, _) if at.is_multiple_of(2) => ty,
        (Op::CompositeConstruct, _) => ir.part_type(ty?, at as u32),
        (Op::CompositeInsert, 0) => ir.type_at(ty?, Insert::at(ir, inst)?.path(ir)),
        (Op::ReturnValue, 0) => ir[ir.function_def(ir.function_of(inst)?)].ty(),
        // A signature has each parameter where a call has its argument.
        (Op::FunctionCall, 1..) => ir.operand(ir.def(Function::of(ir, Call::at(ir, inst)?.function)?.signature), at),
        _ => None,
    }
}

/// Copies each operand that has the twin of the type that the instruction needs.
fn convert_operands(ir: &mut Ir, inst: Inst, copier: &mut Copier) {
    if let Some(copy) = CopyLogical::at(ir, inst).filter(|copy| ir.type_of(copy.source) == ir[inst].value_type()) {
        return ir.rewrite(inst, Op::CopyObject, copy.source);
    }
    let op = ir[inst].op;
    for at in 0..ir.word_count(inst) {
        let Some((wanted, value)) = needed_type(ir, inst, at).zip(ir.operand(inst, at)) else { continue };
        if ir.type_of(value) == wanted {
            continue;
        }
        let copy = if is_placeholder(ir, value) && op != Op::CompositeConstruct {
            Some(ir.intern(ir.op_of(value), wanted, ()))
        } else {
            // A phi's value is followed by the block that it comes from.
            let anchor =
                if op == Op::Phi { ir.operand(inst, at + 1).map(|from| ir.body_end(from)) } else { Some(inst) };
            anchor.and_then(|anchor| copier.copy_as(ir, value, wanted, anchor))
        };
        if let Some(copy) = copy {
            ir.set(inst, Field::at(at), copy);
        }
    }
}
