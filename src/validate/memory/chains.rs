//! Rules on access chains.

use StorageClass::*;

use super::access::is_negative;
use super::{is_logical_pointer, may_vary};
use crate::grammar::RawAccessChainOperands;
use crate::validate::prelude::*;

/// The operands of any access chain but a raw one.
pub struct Chain<'v> {
    pub base: Id,
    /// The type that the first index selects from.
    pub start: &'v Type,
    /// The step of a pointer access chain.
    element: Option<Id>,
    pub indexes: &'v [Id],
    pub is_untyped: bool,
}

impl<'v> Chain<'v> {
    #[inline(always)]
    pub fn of(v: &'v Validator, inst: &Inst) -> Option<Chain<'v>> {
        use Op::*;
        let (is_untyped, has_element) = match inst.op {
            AccessChain | InBoundsAccessChain => (false, false),
            PtrAccessChain | InBoundsPtrAccessChain => (false, true),
            UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => (true, false),
            UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => (true, true),
            _ => return None,
        };
        let args = v.args(inst);
        let (&base, rest) = args.get(usize::from(is_untyped)..)?.split_first()?;
        let (element, indexes) = rest.split_at_checked(usize::from(has_element))?;
        let start = v.ty(if is_untyped { args[0] } else { v.type_of(base).element });
        Some(Chain { base, start, element: element.first().copied(), indexes, is_untyped })
    }
}

/// The type of the part that `index` selects, if `composite` has such a part.
#[inline(always)]
pub fn select<'v>(v: &'v Validator, composite: &Type, index: Id) -> Option<&'v Type> {
    use Op::*;
    match composite.op {
        TypeStruct => v.members(composite.id).get(usize::try_from(v.const_u64(index)?).ok()?).map(|&ty| v.ty(ty)),
        TypeVector
        | TypeVectorIdEXT
        | TypeMatrix
        | TypeArray
        | TypeRuntimeArray
        | TypeNodePayloadArrayAMDX
        | TypeCooperativeMatrixKHR
        | TypeCooperativeMatrixNV => Some(v.ty(composite.element)),
        _ => None,
    }
}

pub fn access_chain(v: &Validator, inst: &Inst) -> Result<()> {
    let Some(chain) = Chain::of(v, inst) else { return Ok(()) };
    let (op, result, base) = (inst.op, v.ty(inst.ty), v.type_of(chain.base));
    let expected = if chain.is_untyped { Op::TypeUntypedPointerKHR } else { Op::TypePointer };
    require!(
        v,
        inst,
        result.op == expected,
        InvalidId,
        "the result type of {op} must be an {expected}, not an {}",
        result.op
    );
    require!(
        v,
        inst,
        base.op == Op::TypePointer || (chain.is_untyped && base.is_pointer()),
        InvalidId,
        "the base of {op} must be a pointer that it can index, and %{} is not",
        chain.base
    );
    require!(
        v,
        inst,
        result.storage == base.storage,
        InvalidId,
        "{op} stays in its base's {} memory, but its result type points into {}",
        Kind::StorageClass.name_of(base.storage),
        Kind::StorageClass.name_of(result.storage)
    );
    if chain.is_untyped {
        base_type(v, inst, &chain)?;
    }
    let (count, most) = (chain.indexes.len(), v.options.limits.access_chain_indexes);
    require!(v, inst, count <= most as usize, InvalidId, "{op} has {count} indexes, and the limit is {most}");

    let mut reached = chain.start;
    for &index in chain.indexes {
        require!(v, inst, v.type_of(index).is_int(), InvalidId, "an index must be one integer, and %{index} is not");
        require!(
            v,
            inst,
            !(v.restricts_logical_pointers() && is_logical_pointer(base) && is_negative(v, index)),
            InvalidId,
            "a logical pointer cannot be indexed by the negative constant %{index}"
        );
        reached = match select(v, reached, index) {
            Some(part) => part,
            None if reached.is_struct() => fail!(
                v,
                inst,
                InvalidId,
                "an index into the struct %{} must be a constant below {}, and %{index} is not",
                reached.id,
                reached.count
            ),
            None => fail!(v, inst, InvalidId, "the index %{index} selects from %{}, which has no parts", reached.id),
        };
    }
    require!(
        v,
        inst,
        chain.is_untyped || reached.id == result.element,
        InvalidId,
        "the indexes of {op} lead to a %{}, but its result type points to a %{}",
        reached.id,
        result.element
    );
    if let Some(element) = chain.element {
        require!(v, inst, v.type_of(element).is_int(), InvalidData, "the Element %{element} must be one integer");
    }
    Ok(())
}

/// An array of blocks is an array of descriptors, not memory, so it cannot be reinterpreted.
fn base_type(v: &Validator, inst: &Inst, chain: &Chain) -> Result<()> {
    let stated = chain.start;
    require!(
        v,
        inst,
        stated.exists() && !stated.is_pointer(),
        InvalidId,
        "the Base Type must be a type other than a pointer, and %{} is not",
        v.arg(inst, 0)
    );
    let Some(base) = v.original_of(chain.base) else { return Ok(()) };
    let actual = v.as_variable(base).map_or_else(|| v.ty(v.ty(base.ty).element), |var| var.data);
    let is_reinterpreted = actual.exists() && actual.id != stated.id;
    require!(
        v,
        inst,
        !(is_reinterpreted && (v.is_block_array(actual) || v.is_block_array(stated))),
        InvalidId,
        "an array of blocks cannot be reinterpreted, but the base holds a %{} and the Base Type is %{}",
        actual.id,
        stated.id
    );
    Ok(())
}

pub fn pointer_access_chain(v: &Validator, inst: &Inst) -> Result<()> {
    let Some(chain @ Chain { element: Some(element), .. }) = Chain::of(v, inst) else { return Ok(()) };
    let op = inst.op;
    access_chain(v, inst)?;

    let base = v.type_of(chain.base);
    let is_laid_out = match base.storage {
        Uniform | StorageBuffer | PhysicalStorageBuffer | PushConstant => true,
        Workgroup => v.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
        _ => false,
    };
    if v.is_block(chain.start.id) && base.storage != PhysicalStorageBuffer {
        require!(
            v,
            inst,
            v.const_u64(element).unwrap_or(0) == 0,
            InvalidData,
            "%{} is a block, which has no neighbours, so the Element must be 0",
            chain.start.id
        );
    }
    if is_laid_out && v.has(Capability::Shader) {
        require!(
            v,
            inst,
            v.array_stride(base.id).is_some(),
            InvalidData,
            "{op} steps by the ArrayStride of its base's type, and %{} has none",
            base.id
        );
    }
    if v.is_vulkan && base.storage != PhysicalStorageBuffer {
        let vuid = match base.storage {
            Workgroup => "Base-07651",
            StorageBuffer => "Base-07652",
            _ => "Base-07650",
        };
        let is_free = chain.is_untyped && v.has(Capability::UntypedPointersKHR) && vuid == "Base-07650";
        require!(
            v,
            inst,
            may_vary(v, base.storage) || is_free,
            InvalidData[vuid],
            "the base of {op} points into {}, but must point into PhysicalStorageBuffer, {}",
            Kind::StorageClass.name_of(base.storage),
            super::MAY_VARY
        );
    }
    Ok(())
}

pub fn raw_access_chain(v: &Validator, inst: &Inst) -> Result<()> {
    let [_, stride, index, offset, robustness] = v.operands(inst);
    let result = v.ty(inst.ty);
    let is_buffer = matches!(result.storage, StorageBuffer | PhysicalStorageBuffer | Uniform);
    require!(
        v,
        inst,
        result.op == Op::TypePointer && is_buffer,
        InvalidData,
        "a raw access chain gives a pointer into StorageBuffer, PhysicalStorageBuffer or Uniform, and %{} is not one",
        inst.ty
    );
    require!(
        v,
        inst,
        !matches!(v.ty(result.element).op, Op::TypeArray | Op::TypeMatrix | Op::TypeStruct),
        InvalidData,
        "a raw access chain cannot point to an array, a matrix or a struct, such as %{}",
        result.element
    );
    require!(
        v,
        inst,
        v.op_of(stride) == Op::Constant && v.type_of(stride).is_int(),
        InvalidData,
        "the stride %{stride} must be an integer OpConstant"
    );
    for (name, id) in [("index", index), ("offset", offset)] {
        require!(v, inst, v.type_of(id).is_int_of(32), InvalidData, "the {name} %{id} must be a 32-bit integer");
    }
    let per_element = robustness & RawAccessChainOperands::RobustnessPerElementNV != 0;
    let per_component = robustness & RawAccessChainOperands::RobustnessPerComponentNV != 0;
    require!(
        v,
        inst,
        !per_element || v.const_u64(stride) != Some(0),
        InvalidData,
        "RobustnessPerElementNV needs a stride above zero"
    );
    require!(
        v,
        inst,
        !(per_element || per_component) || result.storage != PhysicalStorageBuffer,
        InvalidData,
        "PhysicalStorageBuffer memory has no bounds, so an access to it cannot be robust"
    );
    require!(
        v,
        inst,
        !(per_element && per_component),
        InvalidData,
        "a raw access chain is robust per element or per component, not both"
    );
    Ok(())
}
