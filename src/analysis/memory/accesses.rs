//! What one instruction does to memory.

use super::kinds::{of_access, of_pointer, of_texels};
use super::pointers::root;
use crate::analysis::effects::{Effect, of_op};
use crate::grammar::{Class, Kind, Op};
use crate::ir::view::{CopyMemory, Extended};
use crate::ir::{Glsl, Inst, Ir, Memory, MemoryAccess, MemorySemantics, Operand, StorageClass, Value};

/// The pointer through which the instruction writes, if it writes nothing else.
#[inline]
pub fn written_pointer(ir: &Ir, inst: Inst) -> Option<Value> {
    use Op::*;
    match ir[inst].op {
        Store
        | CopyMemory
        | CopyMemorySized
        | CooperativeMatrixStoreKHR
        | CooperativeMatrixStoreNV
        | CooperativeMatrixStoreTensorNV
        | CooperativeVectorStoreNV => ir.operand(inst, 0),
        ExtInst if matches!(ir.glsl(inst), Some(Glsl::Modf | Glsl::Frexp)) => {
            Extended::at(ir, inst)?.operands(ir).nth(1)
        }
        op if op.class() == Class::Atomic => ir.operand(inst, 0),
        _ => None,
    }
}

/// Whether an access matters even if nothing reads its memory: it is volatile, or it orders other accesses.
#[inline]
pub fn has_own_effect(ir: &Ir, access: Inst) -> bool {
    use MemorySemantics as Semantics;
    let effects = Semantics::Acquire
        | Semantics::Release
        | Semantics::AcquireRelease
        | Semantics::SequentiallyConsistent
        | Semantics::Volatile;
    ir.words(access).iter().zip(ir.kinds(access)).any(|(&word, kind)| match kind {
        Kind::MemoryAccess => MemoryAccess::from_word(word).contains(MemoryAccess::Volatile),
        Kind::IdMemorySemantics => {
            let bits = ir.const_u32(ir.resolve(Value::from_word(word)));
            bits.is_none_or(|bits| effects.intersects(Semantics::from_word(bits)))
        }
        _ => false,
    })
}

/// The `Aligned` operand of a load or a store.
pub fn stated_alignment(ir: &Ir, access: Inst) -> Option<u32> {
    let at = ir.kinds(access).iter().position(|&kind| kind == Kind::MemoryAccess)?;
    ir.operand::<MemoryAccess>(access, at).filter(|mask| mask.contains(MemoryAccess::Aligned))?;
    ir.operand(access, at + 1)
}

/// Whether a loop around the instruction may be waiting for another invocation to write what it reads.
#[inline]
pub fn may_be_waited_on(ir: &Ir, inst: Inst) -> bool {
    let is_coherent = |memory: Memory, pointer: Value| match memory {
        // Workgroup memory is coherent without saying so.
        Memory::Shared => ir.class_of(root(ir, pointer)) == Some(StorageClass::Workgroup),
        _ => memory == Memory::Coherent,
    };
    let first = || ir.operand::<Value>(inst, 0);
    match of_op(ir[inst].op) {
        Effect::Load => first().is_some_and(|pointer| is_coherent(of_access(ir, inst), pointer)),
        Effect::Opaque => {
            CopyMemory::at(ir, inst).is_some_and(|copy| is_coherent(of_pointer(ir, copy.source), copy.source))
        }
        Effect::Reads => of_texels(ir, inst) == Memory::Coherent,
        _ => false,
    }
}
