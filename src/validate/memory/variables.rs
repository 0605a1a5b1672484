//! Rules on `OpVariable` and `OpUntypedVariableKHR`.

use StorageClass::*;

use super::{LOGICAL_POINTER, MAY_VARY, may_vary};
use crate::grammar::Dim;
use crate::validate::declarations::is_storage_only;
use crate::validate::prelude::*;

pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    let Some(var) = &v.as_variable(inst) else { return Ok(()) };
    declared_type(v, var)?;
    if var.initializer != 0 {
        initializer_value(v, var)?;
    }
    if var.data.holds(Holds::BOOL) {
        boolean(v, var)?;
    }
    storage_class(v, var)?;
    if var.data.holds(LOGICAL_POINTER) && v.restricts_logical_pointers() {
        held_pointer(v, var)?;
    }
    if var.initializer != 0 {
        initializer_storage(v, var)?;
    }
    if v.is_vulkan {
        vulkan_type(v, var)?;
    }
    require!(
        v,
        inst,
        var.storage != PhysicalStorageBuffer,
        InvalidId,
        "PhysicalStorageBuffer memory is reached through addresses only, so no variable can be declared in it"
    );
    if v.is_vulkan {
        runtime_array(v, var)?;
    }
    special_types(v, var)?;
    if is_storage_only(v, var.data) {
        SMALL_SCALARS.iter().try_for_each(|rule| small_scalar(v, var, rule))?;
    }
    match var.storage {
        TileImageEXT => tile_image(v, var),
        TileAttachmentQCOM => tile_attachment(v, var),
        _ => Ok(()),
    }
}

fn class(var: &Variable) -> &'static str {
    Kind::StorageClass.name_of(var.storage)
}

fn declared_type(v: &Validator, var: &Variable) -> Result<()> {
    let inst = var.inst;
    let expected = if inst.op == Op::Variable { Op::TypePointer } else { Op::TypeUntypedPointerKHR };
    require!(
        v,
        inst,
        v.ty(inst.ty).op == expected,
        InvalidId,
        "the result type of {} must be an {expected}, and %{} is not",
        inst.op,
        inst.ty
    );
    if inst.op == Op::Variable || var.data.exists() {
        return Ok(());
    }
    let data = v.arg(inst, 1);
    require!(v, inst, data == 0, InvalidId, "an untyped variable's Data Type must be a type, and %{data} is not");
    require!(
        v,
        inst,
        !matches!(var.storage, Function | Private | Workgroup),
        InvalidId,
        "an untyped variable in {} memory needs a Data Type to give it a size",
        class(var)
    );
    if v.is_vulkan {
        require!(
            v,
            inst,
            var.storage == UniformConstant,
            InvalidId["OpUntypedVariableKHR-11167"],
            "an untyped variable in {} memory needs a Data Type",
            class(var)
        );
        require!(
            v,
            inst,
            v.is_descriptor_heap(var.id),
            InvalidId["OpUntypedVariableKHR-11347"],
            "an untyped UniformConstant variable needs a Data Type, unless it is a descriptor heap"
        );
    }
    Ok(())
}

fn initializer_value(v: &Validator, var: &Variable) -> Result<()> {
    let value = var.initializer;
    let is_global = v.variable(value).is_some_and(|other| other.storage != Function);
    require!(
        v,
        var.inst,
        v.op_of(value).is_constant() || is_global,
        InvalidId,
        "an initializer must be a constant or a global variable, and %{value} is neither"
    );
    require!(
        v,
        var.inst,
        v.type_of(value).id == var.data.id,
        InvalidId,
        "the variable holds a %{}, but its initializer %{value} is a %{}",
        var.data.id,
        v.type_of(value).id
    );
    Ok(())
}

fn initializer_storage(v: &Validator, var: &Variable) -> Result<()> {
    if v.is_vulkan && var.storage == Workgroup {
        require!(
            v,
            var.inst,
            v.op_of(var.initializer) == Op::ConstantNull,
            InvalidId["OpVariable-04734"],
            "a Workgroup variable can only start as an OpConstantNull, and %{} is not one",
            var.initializer
        );
    } else if v.is_vulkan {
        require!(
            v,
            var.inst,
            matches!(var.storage, Output | Private | Function),
            InvalidId["OpVariable-04651"],
            "only Output, Private, Function and Workgroup variables take an initializer, and this one is {}",
            class(var)
        );
    }
    let is_given =
        matches!(var.storage, Input | TaskPayloadWorkgroupEXT | HitObjectAttributeNV | HitObjectAttributeEXT);
    require!(v, var.inst, !is_given, InvalidId, "a variable in {} memory takes no initializer", class(var));
    Ok(())
}

fn boolean(v: &Validator, var: &Variable) -> Result<()> {
    match var.storage {
        Input | Output => {
            let is_built_in = |id| v.has_decoration_anywhere(id, Decoration::BuiltIn);
            require!(
                v,
                var.inst,
                is_built_in(var.id) || is_built_in(v.strip_arrays(var.data.id).id),
                InvalidId["Input-07290"],
                "only a built-in can bring a Boolean into {} memory",
                class(var)
            );
        }
        Uniform
        | PushConstant
        | StorageBuffer
        | PhysicalStorageBuffer
        | ShaderRecordBufferKHR
        | Image
        | AtomicCounter
        | Generic
        | TileImageEXT
        | TileAttachmentQCOM => {
            fail!(
                v,
                var.inst,
                InvalidId,
                "a Boolean has no bit pattern, so it cannot be in {} memory, but %{} holds one",
                class(var),
                var.data.id
            );
        }
        _ => {}
    }
    Ok(())
}

fn storage_class(v: &Validator, var: &Variable) -> Result<()> {
    let inst = var.inst;
    require!(v, inst, var.storage != Generic, InvalidBinary, "Generic is for pointers only: no variable can be in it");
    if v.function_of(inst).is_some() {
        require!(
            v,
            inst,
            var.storage == Function,
            InvalidLayout,
            "a variable inside a function must be in Function memory, not {}",
            class(var)
        );
    } else {
        require!(v, inst, var.storage != Function, InvalidLayout, "a Function variable must be inside a function");
    }
    let of_type = v.ty(inst.ty).storage;
    require!(
        v,
        inst,
        var.storage == of_type,
        InvalidId,
        "the variable is in {} memory, but its type points into {}",
        class(var),
        Kind::StorageClass.name_of(of_type)
    );
    Ok(())
}

fn held_pointer(v: &Validator, var: &Variable) -> Result<()> {
    let is_allowed = |bits, storage| !var.data.holds(bits) || may_vary(v, storage);
    let fits =
        is_allowed(Holds::POINTER_TO_BUFFER, StorageBuffer) && is_allowed(Holds::POINTER_TO_WORKGROUP, Workgroup);
    require!(
        v,
        var.inst,
        fits && !var.data.holds(Holds::POINTER_TO_OTHER),
        InvalidId,
        "a variable may only hold logical pointers into {MAY_VARY}, and %{} has another",
        var.data.id
    );
    require!(
        v,
        var.inst,
        matches!(var.storage, Function | Private),
        InvalidId,
        "a variable that holds a logical pointer must be Function or Private, not {}",
        class(var)
    );
    Ok(())
}

fn vulkan_type(v: &Validator, var: &Variable) -> Result<()> {
    let (inst, data) = (var.inst, var.data);
    let element = v.strip_array(data);
    match var.storage {
        _ if !data.exists() => {}
        PushConstant => require!(
            v,
            inst,
            data.is_struct(),
            InvalidId["PushConstant-06808"],
            "a PushConstant variable must hold a struct, and %{} is an {}",
            data.id,
            data.op
        ),
        Uniform | StorageBuffer => require!(
            v,
            inst,
            element.is_struct(),
            InvalidId["Uniform-06807"],
            "a {} variable must hold a struct or an array of structs, and %{} is neither",
            class(var),
            data.id
        ),
        UniformConstant => require!(
            v,
            inst,
            is_handle(element),
            InvalidId["UniformConstant-04655"],
            "a UniformConstant variable must hold an image, a sampler, a sampled image, an acceleration structure, \
             a tensor, or an array of one of those, and %{} is none",
            data.id
        ),
        _ => {}
    }
    if matches!(var.storage, Input | Output) {
        require!(
            v,
            inst,
            !data.holds(Holds::BFLOAT16),
            InvalidId["OpTypeFloat-10370"],
            "{} variables cannot hold BFloat16 values, but %{} does",
            class(var),
            data.id
        );
        require!(
            v,
            inst,
            !data.holds(Holds::FLOAT8 | Holds::SUB_BYTE_FLOAT),
            InvalidId["OpTypeFloat-10823"],
            "{} variables cannot hold floats of 8 bits or fewer, but %{} does",
            class(var),
            data.id
        );
    } else {
        let is_invariant = v.has_decoration(var.id, Decoration::Invariant)
            || v.has_decoration_anywhere(data.id, Decoration::Invariant);
        require!(
            v,
            inst,
            !is_invariant,
            InvalidId["Invariant-04677"],
            "Invariant is for Input and Output variables and their members, and this variable is {}",
            class(var)
        );
    }
    Ok(())
}

pub fn is_handle(ty: &Type) -> bool {
    use Op::*;
    matches!(ty.op, TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR | TypeTensorARM)
}

fn runtime_array(v: &Validator, var: &Variable) -> Result<()> {
    const VUID: &str = "OpTypeRuntimeArray-04680";
    let (inst, data) = (var.inst, var.data);
    if !data.holds(Holds::RUNTIME_ARRAY) {
        return Ok(());
    }
    if data.op == Op::TypeRuntimeArray {
        require!(
            v,
            inst,
            v.has(Capability::RuntimeDescriptorArray),
            InvalidId[VUID],
            "a variable that is a runtime array needs the RuntimeDescriptorArray capability"
        );
        require!(
            v,
            inst,
            matches!(var.storage, StorageBuffer | Uniform | UniformConstant),
            InvalidId[VUID],
            "a variable that is a runtime array must be StorageBuffer, Uniform or UniformConstant, not {}",
            class(var)
        );
    } else if v.members(data.id).iter().any(|&member| v.ty(member).op == Op::TypeRuntimeArray) {
        let is_buffer = match var.storage {
            StorageBuffer => v.has_decoration(data.id, Decoration::Block),
            Uniform => v.is_block(data.id),
            _ => false,
        };
        require!(
            v,
            inst,
            is_buffer,
            InvalidId[VUID],
            "%{} ends in a runtime array, so it must be a block in StorageBuffer or Uniform memory",
            data.id
        );
    }
    Ok(())
}

fn special_types(v: &Validator, var: &Variable) -> Result<()> {
    let (inst, data) = (var.inst, var.data);
    if matches!(var.storage, Function | Private) {
        return Ok(());
    }
    let vectors = if v.has(Capability::LongVectorEXT) { 0 } else { Holds::COOPERATIVE_VECTOR };
    let local_only = [
        (Holds::COOPERATIVE_MATRIX, "a cooperative matrix"),
        (vectors, "a cooperative vector"),
        (if var.storage == Workgroup { Holds::SUB_BYTE_FLOAT } else { 0 }, "a float of 4 or 6 bits"),
    ];
    if let Some((_, what)) = local_only.iter().find(|(bits, _)| data.holds(*bits)) {
        fail!(
            v,
            inst,
            InvalidId,
            "%{} holds {what}, which belongs in Function or Private memory, not {}",
            data.id,
            class(var)
        );
    }
    if !v.is_vulkan || !data.holds(Holds::LONG_VECTOR | Holds::COOPERATIVE_VECTOR) {
        return Ok(());
    }
    let is_memory = matches!(var.storage, Uniform | Workgroup | StorageBuffer | PushConstant | ShaderRecordBufferKHR);
    require!(
        v,
        inst,
        is_memory || !data.holds(Holds::LONG_VECTOR),
        InvalidId["Type-12297"],
        "%{} holds a vector of more than four components, which {} memory cannot",
        data.id,
        class(var)
    );
    let is_laid_out = is_memory && (var.storage != Workgroup || v.is_block(data.id));
    require!(
        v,
        inst,
        !is_laid_out || !v.contains_type(data.id, |ty| ty.is_vector() && ty.count == 0),
        InvalidId["Function-12294"],
        "%{} is laid out explicitly, so no specialization constant may give the length of a vector in it",
        data.id
    );
    Ok(())
}

/// What lets each storage class hold scalars of one small width, in a module that cannot compute with them.
struct SmallScalar {
    width: u32,
    /// `Holds` bits, each with the capability that lifts the limits on it. The integer comes first.
    kinds: &'static [(u32, u32)],
    buffer: u32,
    uniform: u32,
    push_constant: u32,
    workgroup: u32,
    input_output: Option<u32>,
}

const SMALL_SCALARS: [SmallScalar; 2] = [
    SmallScalar {
        width: 16,
        kinds: &[(Holds::INT16, Capability::Int16), (Holds::FLOAT16, Capability::Float16)],
        buffer: Capability::StorageBuffer16BitAccess,
        uniform: Capability::UniformAndStorageBuffer16BitAccess,
        push_constant: Capability::StoragePushConstant16,
        workgroup: Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
        input_output: Some(Capability::StorageInputOutput16),
    },
    SmallScalar {
        width: 8,
        kinds: &[(Holds::INT8, Capability::Int8)],
        buffer: Capability::StorageBuffer8BitAccess,
        uniform: Capability::UniformAndStorageBuffer8BitAccess,
        push_constant: Capability::StoragePushConstant8,
        workgroup: Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
        input_output: None,
    },
];

impl SmallScalar {
    fn is_limited_in(&self, v: &Validator, ty: &Type) -> bool {
        self.kinds.iter().any(|&(bits, capability)| ty.reaches(bits) && !v.has(capability))
    }

    fn capability(&self, storage: u32) -> Option<u32> {
        match storage {
            StorageBuffer | PhysicalStorageBuffer => Some(self.buffer),
            Uniform => Some(self.uniform),
            PushConstant => Some(self.push_constant),
            Workgroup => Some(self.workgroup),
            Input | Output => self.input_output,
            _ => None,
        }
    }
}

/// The fewest bytes that can be accessed in this storage class.
pub fn granularity(v: &Validator, storage: u32) -> u64 {
    let is_allowed = |rule: &&SmallScalar| v.has(rule.kinds[0].1) || rule.capability(storage).is_some_and(|c| v.has(c));
    let allowed = SMALL_SCALARS.iter().filter(is_allowed);
    allowed.map(|rule| u64::from(rule.width / 8)).min().unwrap_or(4)
}

fn small_scalar(v: &Validator, var: &Variable, rule: &SmallScalar) -> Result<()> {
    if !rule.is_limited_in(v, var.data) {
        return Ok(());
    }
    let (storage, data) = (var.storage, var.data);
    if storage == Uniform && v.has_decoration(v.strip_array(data).id, Decoration::BufferBlock) && v.has(rule.buffer) {
        return Ok(());
    }
    let (width, class) = (rule.width, Kind::StorageClass.named(storage));
    match rule.capability(storage) {
        Some(needed) => require!(
            v,
            var.inst,
            v.has(needed),
            InvalidId,
            "{width}-bit scalars in {class} memory need the {} capability",
            Kind::Capability.name_of(needed)
        ),
        None => fail!(
            v,
            var.inst,
            InvalidId,
            "{width}-bit scalars in {class} memory need the capability for {width}-bit arithmetic"
        ),
    }
    Ok(())
}

fn tile_image(v: &Validator, var: &Variable) -> Result<()> {
    let image = v.strip_arrays(var.data.id);
    let is_tile_image = image.op == Op::TypeImage && v.def_args(image.id)[1] == Dim::TileImageDataEXT;
    require!(
        v,
        var.inst,
        is_tile_image,
        InvalidData["None-08724"],
        "a TileImageEXT variable must hold images whose Dim is TileImageDataEXT, and %{} does not",
        var.data.id
    );
    Ok(())
}

fn tile_attachment(v: &Validator, var: &Variable) -> Result<()> {
    let inst = var.inst;
    if let (Op::TypeImage, &[_, dim, _, _, _, sampled, ..]) = (var.data.op, v.def_args(var.data.id)) {
        require!(
            v,
            inst,
            dim == Dim::Dim2D,
            InvalidData["OpTypeImage-10693"],
            "a tile attachment must be a 2D image, not {}",
            Kind::Dim.name_of(dim)
        );
        require!(
            v,
            inst,
            matches!(sampled, 1 | 2),
            InvalidData["OpTypeImage-10694"],
            "a tile attachment's image type must have a Sampled of 1 or 2, not {sampled}"
        );
    }
    let has = |kind| v.has_decoration(var.id, kind);
    require!(
        v,
        inst,
        has(Decoration::DescriptorSet) && has(Decoration::Binding),
        InvalidId["TileAttachmentQCOM-10695"],
        "a tile attachment needs both a DescriptorSet and a Binding"
    );
    require!(
        v,
        inst,
        !has(Decoration::Component),
        InvalidId["TileAttachmentQCOM-10696"],
        "a tile attachment cannot have a Component"
    );
    Ok(())
}
