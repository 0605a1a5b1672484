//! Rules on variables, pointers and memory accesses.

mod access;
mod chains;
mod cooperative;
mod logical_pointers;
mod operands;
mod pointers;
mod variable_pointers;
mod variables;

pub use access::{load, store};
pub use chains::access_chain;
pub use variables::{check as variable, is_handle};

use super::prelude::*;

#[inline]
pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    use Op::*;
    match inst.op {
        Variable | UntypedVariableKHR => variables::check(v, inst),
        Load => access::load(v, inst),
        Store => access::store(v, inst),
        CopyMemory | CopyMemorySized => access::copy(v, inst),
        PredicatedLoadINTEL | PredicatedStoreINTEL => access::predicated(v, inst),
        AccessChain
        | InBoundsAccessChain
        | InBoundsPtrAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR => chains::access_chain(v, inst),
        PtrAccessChain | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => {
            chains::pointer_access_chain(v, inst)
        }
        RawAccessChainNV => chains::raw_access_chain(v, inst),
        ArrayLength | UntypedArrayLengthKHR => pointers::array_length(v, inst),
        PtrEqual | PtrNotEqual | PtrDiff => pointers::comparison(v, inst),
        BufferPointerEXT => pointers::buffer_pointer(v, inst),
        CooperativeMatrixLoadNV | CooperativeMatrixStoreNV => cooperative::matrix_access_nv(v, inst),
        CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR => cooperative::matrix_access(v, inst),
        CooperativeMatrixLoadTensorNV | CooperativeMatrixStoreTensorNV => cooperative::tensor_access(v, inst),
        CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV => cooperative::matrix_length(v, inst),
        CooperativeMatrixGetCoordinateEXT => cooperative::matrix_coordinate(v, inst),
        CooperativeVectorLoadNV
        | CooperativeVectorStoreNV
        | CooperativeVectorReduceSumAccumulateNV
        | CooperativeVectorOuterProductAccumulateNV => cooperative::vector_access(v, inst),
        CooperativeVectorMatrixMulNV | CooperativeVectorMatrixMulAddNV => cooperative::vector_product(v, inst),
        _ => Ok(()),
    }
}

#[inline]
pub fn check_module(v: &Validator) -> Result<()> {
    if v.restricts_logical_pointers() { check_logical_pointers(v) } else { Ok(()) }
}

#[inline(never)]
fn check_logical_pointers(v: &Validator) -> Result<()> {
    for inst in v.insts {
        v.report(logical_pointers::check(v, inst))?;
    }
    if has_variable_pointers(v) { variable_pointers::check(v) } else { Ok(()) }
}

/// `VariablePointers` implies the capability that this asks for.
fn has_variable_pointers(v: &Validator) -> bool {
    v.has(Capability::VariablePointersStorageBuffer)
}

const LOGICAL_POINTER: u32 = Holds::POINTER_TO_BUFFER | Holds::POINTER_TO_WORKGROUP | Holds::POINTER_TO_OTHER;

/// For a module that has logical pointers at all.
fn is_logical_pointer(ty: &Type) -> bool {
    ty.is_pointer() && ty.holds(LOGICAL_POINTER)
}

/// Whether the module's capabilities allow variable pointers into this storage class.
pub fn may_vary(v: &Validator, storage: u32) -> bool {
    match storage {
        StorageClass::StorageBuffer => has_variable_pointers(v),
        StorageClass::Workgroup => v.has(Capability::VariablePointers),
        _ => false,
    }
}

const MAY_VARY: &str = "StorageBuffer with VariablePointersStorageBuffer, or Workgroup with VariablePointers";
