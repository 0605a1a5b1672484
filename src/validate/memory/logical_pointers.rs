//! Which instructions may take or give a logical pointer.

use Op::*;

use super::{MAY_VARY, is_logical_pointer, may_vary};
use crate::grammar::{Class, OPS, table};
use crate::validate::prelude::*;

/// What kind of logical pointer an opcode can give or take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Any.
    Fixed,
    /// A variable pointer only.
    Variable,
    /// None.
    Other,
}

#[inline]
pub fn source(op: Op) -> Source {
    match op {
        Op::Variable
        | UntypedVariableKHR
        | AccessChain
        | InBoundsAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | FunctionParameter
        | ImageTexelPointer
        | UntypedImageTexelPointerEXT
        | CopyObject
        | RawAccessChainNV
        | BufferPointerEXT
        | AllocateNodePayloadsAMDX => Source::Fixed,
        Select | Phi | FunctionCall | PtrAccessChain | UntypedPtrAccessChainKHR | Load | ConstantNull => {
            Source::Variable
        }
        _ => Source::Other,
    }
}

static CONSUMERS: [Source; OPS.len()] = table!(OPS, Source::Fixed, |info| consumer(info.op, info.class));

const fn consumer(op: Op, class: Class) -> Source {
    match op {
        Select | Phi | ReturnValue | PtrAccessChain | UntypedPtrAccessChainKHR | PtrEqual | PtrNotEqual | PtrDiff => {
            Source::Variable
        }
        InBoundsPtrAccessChain | UntypedInBoundsPtrAccessChainKHR => Source::Other,
        CopyObject | FunctionCall | SpecConstantOp => Source::Fixed,
        _ => match class {
            Class::Composite
            | Class::Conversion
            | Class::Arithmetic
            | Class::Bit
            | Class::RelationalAndLogical
            | Class::Derivative
            | Class::ConstantCreation
            | Class::ControlFlow
            | Class::NonUniform
            | Class::Barrier
            | Class::Primitive
            | Class::Image => Source::Other,
            _ => Source::Fixed,
        },
    }
}

#[inline]
pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    let takes = CONSUMERS[inst.op as usize];
    if takes != Source::Fixed {
        for id in v.module.arg_ids(inst) {
            if is_logical_pointer(v.type_of(id)) && !(inst.op == Bitcast && has_untyped_pointers(v)) {
                allowed(v, inst, takes, v.type_of(id), "take")?;
            }
        }
    }
    let result = v.ty(inst.ty);
    if !is_logical_pointer(result) {
        return Ok(());
    }
    match inst.op {
        Op::Function | Undef | ConstantFunctionPointerINTEL => Ok(()),
        Bitcast | SpecConstantOp if has_untyped_pointers(v) => Ok(()),
        op => allowed(v, inst, source(op), result, "give"),
    }
}

fn has_untyped_pointers(v: &Validator) -> bool {
    v.has(crate::grammar::Capability::UntypedPointersKHR)
}

#[inline(never)]
fn allowed(v: &Validator, inst: &Inst, rule: Source, pointer: &Type, verb: &str) -> Result<()> {
    let op = inst.op;
    require!(
        v,
        inst,
        rule != Source::Other,
        InvalidData,
        "{op} cannot {verb} a logical pointer, such as a %{}",
        pointer.id
    );
    require!(
        v,
        inst,
        rule == Source::Fixed || may_vary(v, pointer.storage),
        InvalidData,
        "{op} cannot {verb} a logical pointer into {}, only one into {MAY_VARY}",
        Kind::StorageClass.name_of(pointer.storage)
    );
    Ok(())
}
