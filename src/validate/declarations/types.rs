//! Type declarations.

use rustc_hash::FxHashSet;

use super::tensors;
use crate::grammar::{FPEncoding, Scope};
use crate::validate::prelude::*;

/// Up to this many types are compared with each other, and more go through a table.
const FEW: usize = 256;

#[derive(Default)]
pub struct Types<'a> {
    /// A bit for a small hash of each type so far. A type whose bit is clear needs no comparing.
    hashes: [u64; 4],
    declared: FxHashSet<(Op, &'a [u32])>,
    /// Structs that are not blocks, but hold one.
    block_holders: FxHashSet<Id>,
}

impl<'a> Types<'a> {
    pub fn check(&mut self, v: &Validator<'a>, inst: &Inst) -> Result<()> {
        let (op, ty) = (inst.op, v.ty(inst.result));
        if !(ty.is_array() || ty.is_struct() || ty.is_pointer() || op == Op::TypeNodePayloadArrayAMDX) {
            let is_new = self.is_new(v, inst) || v.has_extension("SPV_VALIDATOR_ignore_type_decl_unique");
            require!(
                v,
                inst,
                is_new,
                InvalidData,
                "%{} repeats an earlier {op}, which only aggregates and pointers may do",
                ty.id
            );
        }
        match op {
            Op::TypeInt => check_int(v, inst),
            Op::TypeFloat => check_float(v, inst, ty),
            Op::TypeVector => check_vector(v, inst),
            Op::TypeVectorIdEXT => check_vector_id(v, inst),
            Op::TypeMatrix => check_matrix(v, inst),
            Op::TypeArray | Op::TypeRuntimeArray => check_array(v, inst),
            Op::TypeStruct => self.check_struct(v, inst, ty),
            Op::TypePointer => check_pointer(v, inst),
            Op::TypeUntypedPointerKHR => check_untyped_pointer(v, inst, ty),
            Op::TypeFunction => check_function(v, inst),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => check_cooperative_matrix(v, inst),
            Op::TypeTensorARM => tensors::check_tensor(v, inst),
            Op::TypeTensorLayoutNV | Op::TypeTensorViewNV => tensors::check_addressing(v, inst),
            Op::TypeBufferEXT => {
                let valid = matches!(v.arg(inst, 0), StorageClass::Uniform | StorageClass::StorageBuffer);
                require!(v, inst, valid, InvalidId, "a buffer's storage class must be Uniform or StorageBuffer");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn is_new(&mut self, v: &Validator<'a>, inst: &Inst) -> bool {
        let mix = |hash: u32, &word: &u32| (hash ^ word).wrapping_mul(0x9E37_79B9);
        let hash = v.args(inst).iter().fold(mix(0, &(inst.op as u32)), mix) >> 24;
        let (bits, bit) = (&mut self.hashes[hash as usize / 64], 1 << (hash % 64));
        let is_first = std::mem::replace(bits, *bits | bit) & bit == 0;
        (is_first && v.types().len() <= FEW) || self.has_no_equal(v, inst)
    }

    #[inline(never)]
    fn has_no_equal(&mut self, v: &Validator<'a>, inst: &Inst) -> bool {
        if v.types().len() > FEW {
            return self.declared.insert((inst.op, v.args(inst)));
        }
        let earlier = v.types().iter().take_while(|ty| ty.id != inst.result);
        !earlier.filter(|ty| ty.op == inst.op).any(|ty| v.def_args(ty.id).iter().eq(v.args(inst)))
    }

    fn check_struct(&mut self, v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
        let (id, members) = (ty.id, v.args(inst));
        let mut holds_block = false;
        for (at, &member) in members.iter().enumerate() {
            let member = check_part(v, inst, member, "member")?;
            let inner = v.strip_arrays(member.id);
            holds_block |= inner.is_struct() && (v.is_block(inner.id) || self.block_holders.contains(&inner.id));
            if member.is_struct() {
                require!(
                    v,
                    inst,
                    !v.has_member_decoration(member.id, Decoration::BuiltIn),
                    InvalidId,
                    "%{} has built-in members, so it cannot be inside another struct",
                    member.id
                );
            } else if member.op == Op::TypeRuntimeArray && v.is_vulkan {
                require!(
                    v,
                    inst,
                    at + 1 == members.len(),
                    InvalidId[RUNTIME_ARRAY],
                    "only a struct's last member can be a runtime array, not member {at}"
                );
                require!(
                    v,
                    inst,
                    v.is_block(id),
                    InvalidId[RUNTIME_ARRAY],
                    "%{id} ends in a runtime array, so it must be a Block or a BufferBlock"
                );
            }
        }
        if holds_block {
            require!(v, inst, !v.is_block(id), InvalidId, "the block %{id} holds another Block or BufferBlock");
            self.block_holders.insert(id);
        }
        let count = if v.has_member_decoration(id, Decoration::BuiltIn) { built_in_members(v, id) } else { 0 };
        require!(
            v,
            inst,
            count == 0 || count == members.len(),
            InvalidId,
            "all members of %{id} must be built-ins or none, but {count} of {} are",
            members.len()
        );

        if v.is_vulkan && !v.options.before_hlsl_legalization {
            let has_heap = v.has(Capability::DescriptorHeapEXT);
            let handles = match (v.has(Capability::BindlessTextureNV), has_heap) {
                (true, _) => 0,
                (false, true) => Holds::SAMPLED_IMAGE,
                (false, false) => Holds::IMAGE_OR_SAMPLER,
            };
            let vuid = if has_heap { "DescriptorHeapEXT-11482" } else { "None-04667" };
            require!(
                v,
                inst,
                !ty.reaches(handles | Holds::OTHER_OPAQUE),
                InvalidId[vuid],
                "Vulkan does not allow an opaque type inside the struct %{id}"
            );
        }
        Ok(())
    }
}

#[inline(never)]
fn built_in_members(v: &Validator, id: Id) -> usize {
    let built_ins = v.decorations(id).iter().filter(|d| d.kind == Decoration::BuiltIn).filter_map(|d| d.member);
    let mut last = None;
    built_ins.filter(|&member| last.replace(member) != Some(member)).count()
}

const RUNTIME_ARRAY: &str = "OpTypeRuntimeArray-04680";

fn check_part<'v>(v: &'v Validator, inst: &Inst, id: Id, role: &str) -> Result<&'v Type> {
    let ty = v.ty(id);
    require!(v, inst, ty.exists() && id != inst.result, InvalidId, "the {role} type %{id} is not a type");
    require!(v, inst, !ty.is_void(), InvalidId, "the {role} type cannot be void");
    Ok(ty)
}

fn stores_16_bits(v: &Validator) -> bool {
    v.has_any(STORAGE_16_BIT) || v.has(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR)
}

fn check_int(v: &Validator, inst: &Inst) -> Result<()> {
    use Capability::*;
    let [width, signedness] = v.operands(inst);
    let (enabled, needs) = match width {
        32 => (true, ""),

        4 => (v.has_any(&[Int4TypeINTEL, ArbitraryPrecisionIntegersALTERA]), "Int4TypeINTEL"),
        8 => {
            let stores =
                v.has_any(&[StorageBuffer8BitAccess, StoragePushConstant8, WorkgroupMemoryExplicitLayout8BitAccessKHR]);
            (v.has(Int8) || stores, "Int8, or one for 8-bit storage")
        }
        16 => (
            v.has(Int16) || stores_16_bits(v) || v.has_extension("SPV_AMD_gpu_shader_int16"),
            "Int16, or one for 16-bit storage",
        ),
        64 => (v.has(Int64), "Int64"),
        1.. if v.has(ArbitraryPrecisionIntegersALTERA) => (true, ""),
        _ => fail!(v, inst, InvalidData, "an integer cannot have {width} bits"),
    };
    require!(v, inst, enabled, InvalidData, "an integer of {width} bits needs the capability {needs}");
    require!(v, inst, signedness <= 1, InvalidValue, "signedness is 0 or 1, not {signedness}");
    // Kernels in use declare signed integers of other widths, and consumers accept them.
    require!(
        v,
        inst,
        signedness == 0 || width != 32 || !v.has(Kernel),
        InvalidBinary,
        "with the capability Kernel, an integer's signedness must be 0"
    );
    Ok(())
}

fn check_float(v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
    use FPEncoding::*;
    let width = ty.width;
    match (width, ty.encoding) {
        (32, NONE) | (16, BFloat16KHR) | (6, Float6E2M3EXT | Float6E3M2EXT) | (4, Float4E2M1EXT) => {}
        (8, Float8E4M3EXT | Float8E5M2EXT | Float8UnsignedE8M0EXT | MXInt8EXT) => {}
        (16, NONE) => {
            let enabled = v.has_any(&[Capability::Float16, Capability::Float16Buffer])
                || stores_16_bits(v)
                || v.has_any_extension(&["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_half_float_fetch"]);
            require!(
                v,
                inst,
                enabled,
                InvalidData,
                "a float of 16 bits needs the capability Float16, Float16Buffer, or one for 16-bit storage"
            );
        }
        (64, NONE) => require!(
            v,
            inst,
            v.has(Capability::Float64),
            InvalidData,
            "a float of 64 bits needs the capability Float64"
        ),
        (_, NONE) => fail!(v, inst, InvalidData, "a float with no encoding has 16, 32 or 64 bits, not {width}"),
        (_, encoding) => fail!(
            v,
            inst,
            InvalidData,
            "a float encoded as {} cannot have {width} bits",
            Kind::FPEncoding.name_of(encoding)
        ),
    }
    Ok(())
}

fn check_vector(v: &Validator, inst: &Inst) -> Result<()> {
    let [component, count] = v.operands(inst);
    let is_gathered = v.ty(component).op == Op::TypePointer && v.has(Capability::MaskedGatherScatterINTEL);
    require!(
        v,
        inst,
        v.ty(component).is_scalar() || is_gathered,
        InvalidId,
        "the component type %{component} must be a scalar type"
    );
    match count {
        2..=4 => Ok(()),
        1.. if v.has(Capability::LongVectorEXT) => Ok(()),
        8 | 16 if v.has(Capability::Vector16) => Ok(()),
        8 | 16 => fail!(
            v,
            inst,
            InvalidData["None-12295"],
            "a vector of {count} components needs the capability Vector16 or LongVectorEXT"
        ),
        _ => fail!(v, inst, InvalidData["None-12295"], "a vector has 2, 3 or 4 components, not {count}"),
    }
}

fn check_vector_id(v: &Validator, inst: &Inst) -> Result<()> {
    let [component, count] = v.operands(inst);
    let ty = v.ty(component);
    let valid = ty.is_scalar() && (ty.is_numeric() || v.has(Capability::LongVectorEXT));
    require!(v, inst, valid, InvalidId, "the component type %{component} must be an integer or float scalar type");
    require!(
        v,
        inst,
        v.type_of(count).is_int_of(32),
        InvalidId,
        "the component count %{count} must be a 32-bit integer"
    );
    check_length(v, inst, count, "component count")
}

fn check_matrix(v: &Validator, inst: &Inst) -> Result<()> {
    let [column, count] = v.operands(inst);
    require!(v, inst, v.ty(column).op == Op::TypeVector, InvalidId, "the column type %{column} must be a vector type");
    require!(
        v,
        inst,
        v.ty(column).scalar == Scalar::Float,
        InvalidData,
        "the column type %{column} must be a vector of floats"
    );
    require!(v, inst, (2..=4).contains(&count), InvalidData, "a matrix has 2, 3 or 4 columns, not {count}");
    Ok(())
}

pub fn check_integer_constant(v: &Validator, inst: &Inst, id: Id, role: &str) -> Result<()> {
    require!(
        v,
        inst,
        v.op_of(id).is_constant() && v.type_of(id).is_int(),
        InvalidId,
        "the {role} %{id} must be an integer scalar constant"
    );
    Ok(())
}

pub fn check_length(v: &Validator, inst: &Inst, id: Id, role: &str) -> Result<()> {
    check_integer_constant(v, inst, id, role)?;
    if let Some(length) = v.const_i64(id) {
        require!(
            v,
            inst,
            length > 0 || (length < 0 && !v.type_of(id).signed),
            InvalidId,
            "the {role} %{id} must be at least 1, but is {length}"
        );
    }
    Ok(())
}

fn check_array(v: &Validator, inst: &Inst) -> Result<()> {
    let element = check_part(v, inst, v.arg(inst, 0), "element")?;
    if element.is_struct() && v.has(Capability::Shader) && v.is_block(element.id) {
        let has_stride = v.array_stride(inst.result).is_some();
        require!(v, inst, !has_stride, InvalidId, "%{} is an array of blocks, so it cannot have a stride", inst.result);
    }
    require!(
        v,
        inst,
        !v.is_vulkan || element.op != Op::TypeRuntimeArray,
        InvalidId[RUNTIME_ARRAY],
        "Vulkan does not allow an array of the runtime array %{}",
        element.id
    );
    if inst.op == Op::TypeArray { check_length(v, inst, v.arg(inst, 1), "length") } else { Ok(()) }
}

pub fn check_pointer(v: &Validator, inst: &Inst) -> Result<()> {
    use StorageClass::{AtomicCounter, CodeSectionINTEL, CrossWorkgroup, DeviceOnlyALTERA, Generic, HostOnlyALTERA};
    let ty = v.ty(inst.result);
    require!(v, inst, v.ty(ty.element).exists(), InvalidId, "the pointee type %{} is not a type", ty.element);
    if v.is_vulkan
        && matches!(
            ty.storage,
            CrossWorkgroup | Generic | AtomicCounter | CodeSectionINTEL | DeviceOnlyALTERA | HostOnlyALTERA
        )
    {
        fail!(
            v,
            inst,
            InvalidBinary["None-04643"],
            "Vulkan has no {} storage class",
            Kind::StorageClass.name_of(ty.storage)
        );
    }
    Ok(())
}

fn check_untyped_pointer(v: &Validator, inst: &Inst, ty: &Type) -> Result<()> {
    use StorageClass::{
        Image, PhysicalStorageBuffer, PushConstant, StorageBuffer, Uniform, UniformConstant, Workgroup,
    };
    match ty.storage {
        _ if !v.is_vulkan => {}
        StorageBuffer | PhysicalStorageBuffer | Uniform | PushConstant | UniformConstant | Image => {}
        Workgroup => {
            require!(
                v,
                inst,
                v.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
                InvalidId,
                "an untyped Workgroup pointer needs the capability WorkgroupMemoryExplicitLayoutKHR"
            );
        }
        other => fail!(
            v,
            inst,
            InvalidId["OpTypeUntypedPointerKHR-11417"],
            "an untyped pointer cannot point into {}, which has no explicit layout",
            Kind::StorageClass.name_of(other)
        ),
    }
    Ok(())
}

pub fn check_forward_pointer(v: &Validator, inst: &Inst) -> Result<()> {
    let [id, storage] = v.operands(inst);
    let (pointer, name) = (v.ty(id), Kind::StorageClass.name_of(storage));
    require!(
        v,
        inst,
        pointer.op == Op::TypePointer,
        InvalidId,
        "%{id} is declared forward, but is not an OpTypePointer"
    );
    require!(
        v,
        inst,
        pointer.storage == storage,
        InvalidId,
        "%{id} is declared forward into {name}, but points into {}",
        Kind::StorageClass.name_of(pointer.storage)
    );
    require!(
        v,
        inst,
        v.ty(pointer.element).is_struct(),
        InvalidId,
        "the forward pointer %{id} must point to a struct, not to %{}",
        pointer.element
    );
    require!(
        v,
        inst,
        !v.is_vulkan || storage == StorageClass::PhysicalStorageBuffer,
        InvalidId["OpTypeForwardPointer-04711"],
        "Vulkan allows forward pointers only into PhysicalStorageBuffer, not {name}"
    );
    Ok(())
}

fn check_function(v: &Validator, inst: &Inst) -> Result<()> {
    let [result, parameters @ ..] = v.args(inst) else { return Ok(()) };
    require!(v, inst, v.ty(*result).exists(), InvalidId, "the return type %{result} is not a type");
    parameters.iter().try_for_each(|&parameter| check_part(v, inst, parameter, "parameter").map(drop))?;
    let (count, limit) = (parameters.len(), v.options.limits.function_args);
    require!(v, inst, count <= limit as usize, InvalidId, "there are {count} parameters, but the limit is {limit}");
    Ok(())
}

fn check_cooperative_matrix(v: &Validator, inst: &Inst) -> Result<()> {
    let (component, scope) = (v.ty(v.arg(inst, 0)), v.const_u64(v.arg(inst, 1)).map(|scope| scope as u32));
    require!(
        v,
        inst,
        component.is_scalar() && component.is_numeric(),
        InvalidId,
        "the component type %{} must be an integer or float scalar type",
        v.arg(inst, 0)
    );
    let needs = match component.encoding {
        FPEncoding::BFloat16KHR => Some(Capability::BFloat16CooperativeMatrixKHR),
        FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT => Some(Capability::Float8CooperativeMatrixEXT),
        _ => None,
    };
    if let Some(needs) = needs.filter(|&needs| !v.has(needs)) {
        fail!(
            v,
            inst,
            InvalidId,
            "a cooperative matrix of %{} needs the capability {}",
            component.id,
            Kind::Capability.name_of(needs)
        );
    }
    for (&id, role) in v.args(inst)[1..].iter().zip(["scope", "row count", "column count", "use"]) {
        check_integer_constant(v, inst, id, role)?;
    }
    if inst.op == Op::TypeCooperativeMatrixKHR {
        require!(
            v,
            inst,
            matches!(scope, None | Some(Scope::Workgroup | Scope::Subgroup)),
            InvalidData["Scope-12243"],
            "a cooperative matrix's scope must be Workgroup or Subgroup"
        );
    }
    // The matrix's share for each invocation depends on the workgroup's size, so that comes first.
    for entry in v.entry_points.iter().filter(|_| scope == Some(Scope::Workgroup)) {
        if let Some(size) = v.mode(entry.function, ExecutionMode::LocalSizeId) {
            if let Some(late) = size.iter().find(|&&id| v.def(id).is_some_and(|def| def.index > inst.index)) {
                fail!(
                    v,
                    inst,
                    InvalidId,
                    "a matrix of Workgroup scope must come after %{late}, which LocalSizeId uses"
                );
            }
        } else {
            require!(
                v,
                inst,
                v.has_mode(entry.function, ExecutionMode::LocalSize),
                InvalidId,
                "a matrix of Workgroup scope needs LocalSize or LocalSizeId on the entry point '{}'",
                entry.name()
            );
        }
    }
    Ok(())
}
