//! The capabilities that each client API allows.

use crate::env::Api;
use crate::grammar::Capability::*;
use crate::validate::prelude::*;

/// Each row adds to those before it, from this version of the API on.
type Allowed = &'static [((u32, u32), &'static [u32])];

#[rustfmt::skip]
const VULKAN: Allowed = &[
    ((1, 0), &[
        Matrix, Shader, Geometry, Tessellation, Float16, Float64, Int8, Int16, Int64, Int64Atomics,
        TessellationPointSize, GeometryPointSize, ClipDistance, CullDistance, SampleRateShading, DerivativeControl,
        InterpolationFunction, TransformFeedback, GeometryStreams, MultiViewport,
        UniformBufferArrayDynamicIndexing, SampledImageArrayDynamicIndexing, StorageBufferArrayDynamicIndexing,
        StorageImageArrayDynamicIndexing,
        ImageGatherExtended, StorageImageMultisample, ImageCubeArray, InputAttachment, SparseResidency, MinLod,
        Sampled1D, Image1D, SampledCubeArray, SampledBuffer, ImageBuffer, ImageMSArray, StorageImageExtendedFormats,
        ImageQuery, StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat,
        BFloat16TypeKHR, Float8EXT, Float6EXT, Float4EXT, Float8UnsignedE8M0EXT, MXInt8EXT, BitcastExtractEXT,
        PushConstantBanksNV,
    ]),
    ((1, 1), &[
        GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad,
        StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
        DrawParameters, DeviceGroup, MultiView, VariablePointersStorageBuffer, VariablePointers,
    ]),
    ((1, 2), &[
        ShaderLayer, ShaderViewportIndex, StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess,
        StoragePushConstant8, DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE,
        RoundingModeRTZ, VulkanMemoryModel, VulkanMemoryModelDeviceScope, PhysicalStorageBufferAddresses,
        ShaderNonUniform, RuntimeDescriptorArray, InputAttachmentArrayDynamicIndexing,
        UniformTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing,
        UniformBufferArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing, StorageBufferArrayNonUniformIndexing,
        StorageImageArrayNonUniformIndexing, InputAttachmentArrayNonUniformIndexing,
        UniformTexelBufferArrayNonUniformIndexing, StorageTexelBufferArrayNonUniformIndexing,
    ]),
    ((1, 3), &[DemoteToHelperInvocation, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked, DotProduct]),
    ((1, 4), &[FloatControls2]),
];

const OPENCL: Allowed = &[
    ((1, 2), &[Addresses, Linkage, Kernel, Vector16, Float16Buffer, Float16, Float64, Int8, Int16, ImageBasic]),
    ((2, 0), &[Pipes, Groups, DeviceEnqueue, GenericPointer]),
    ((2, 2), &[SubgroupDispatch, PipeStorage]),
];

/// What an OpenCL device with images also has.
const OPENCL_IMAGES: Allowed =
    &[((1, 2), &[LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer]), ((2, 0), &[ImageReadWrite])];

pub fn allows_every_capability(v: &Validator) -> bool {
    matches!(v.env.api(), Api::Universal | Api::OpenGl)
}

#[inline(never)]
pub fn check_capability(v: &Validator, inst: &Inst) -> Result<()> {
    let capability = v.arg(inst, 0);
    let listed =
        |table: Allowed| table.iter().any(|(since, list)| *since <= v.env.api_version() && list.contains(&capability));
    let in_core = match v.env.api() {
        Api::Universal | Api::OpenGl => true,
        Api::Vulkan => listed(VULKAN),
        Api::OpenCl if capability == Int64 => true,
        Api::OpenCl | Api::OpenClEmbedded => listed(OPENCL) || (v.has(ImageBasic) && listed(OPENCL_IMAGES)),
    };
    if in_core {
        return Ok(());
    }
    let extensions = Kind::Capability.enumerant(capability).map_or(&[][..], |known| known.needs.extensions);
    if v.has_any_extension(extensions) {
        return Ok(());
    }
    let name = Kind::Capability.named(capability);
    require!(v, inst, !extensions.is_empty(), InvalidCapability, "{} does not allow the capability {name}", v.env);
    fail!(
        v,
        inst,
        InvalidCapability,
        "{} allows the capability {name} only with OpExtension {}",
        v.env,
        extensions.join(" or ")
    )
}
