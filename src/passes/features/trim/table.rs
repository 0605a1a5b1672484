//! When each capability is needed, by the SPIR-V specification, its extensions and Vulkan.
//!
//! A capability that has no rule here stays, and so does its extension. That goes for any that the grammar gains, and
//! on purpose for these:
//!
//! | Capabilities | Why they stay |
//! |---|---|
//! | `Shader`, `Matrix`, `Kernel`, `Addresses`, `Linkage`, `GraphARM` | They say what kind of module it is |
//! | `VulkanMemoryModel`, `FloatControls2`, `UntypedPointersKHR`, `DescriptorHeapEXT`, `BindlessTextureNV`, `LongVectorEXT`, `PushConstantBanksNV`, `Shader64BitIndexingEXT` | They change the rules for instructions that do not name them |
//! | Tile images, tile shading, `ShaderEnqueueAMDX`, and the kinds of ray tracing geometry | Declaring them bears on the pipeline |
//! | Provisional ones, and those of one vendor's compute or FPGA compiler | Their rules have not been checked |

use super::Caps;
use super::usage::{Sign, Usage};
use crate::grammar::{Kind, Op};
use crate::ir::view::ImageType;
use crate::ir::{BuiltIn, Capability as Cap, Decoration, Dim, ImageOperands, MemoryModel, Scope, StorageClass};

/// Needed just when the grammar lists them for something in the module, even as one of several.
#[rustfmt::skip]
const BY_GRAMMAR: &[Cap] = &[
    // Stages and their interfaces.
    Cap::ClipDistance, Cap::CullDistance, Cap::SampleRateShading, Cap::GeometryStreams, Cap::DrawParameters,
    Cap::DeviceGroup, Cap::MultiView, Cap::MultiViewport, Cap::ShaderLayer, Cap::ShaderViewportIndex,
    Cap::ShaderViewportIndexLayerEXT, Cap::ShaderViewportMaskNV, Cap::ShaderStereoViewNV, Cap::PerViewAttributesNV,
    Cap::GeometryShaderPassthroughNV, Cap::MeshShadingEXT, Cap::MeshShadingNV, Cap::CoreBuiltinsARM,
    Cap::ShaderSMBuiltinsNV,
    // Fragments and derivatives.
    Cap::DerivativeControl, Cap::ComputeDerivativeGroupQuadsKHR, Cap::ComputeDerivativeGroupLinearKHR,
    Cap::DemoteToHelperInvocation, Cap::SampleMaskPostDepthCoverage, Cap::SampleMaskOverrideCoverageNV,
    Cap::StencilExportEXT, Cap::FragmentFullyCoveredEXT, Cap::FragmentBarycentricKHR, Cap::QuadControlKHR,
    // Images.
    Cap::Sampled1D, Cap::SampledRect, Cap::SampledBuffer, Cap::InputAttachment, Cap::SparseResidency, Cap::MinLod,
    Cap::ImageQuery, Cap::StorageImageExtendedFormats, Cap::FragmentMaskAMD, Cap::ImageFootprintNV,
    Cap::ImageGatherLinearQCOM, Cap::ImageGatherExtendedModesQCOM,
    // Groups.
    Cap::Groups, Cap::GroupNonUniformShuffle, Cap::GroupNonUniformShuffleRelative, Cap::GroupNonUniformRotateKHR,
    Cap::GroupUniformArithmeticKHR, Cap::SubgroupBallotKHR, Cap::SubgroupVoteKHR, Cap::SplitBarrierEXT,
    // Rays.
    Cap::RayTracingNV, Cap::RayTraversalPrimitiveCullingKHR, Cap::RayCullMaskKHR, Cap::RayTracingPositionFetchKHR,
    Cap::RayQueryPositionFetchKHR, Cap::ShaderInvocationReorderNV, Cap::ShaderInvocationReorderEXT,
    // Numbers. A float control only allows the execution mode of its name.
    Cap::DenormPreserve, Cap::DenormFlushToZero, Cap::SignedZeroInfNanPreserve, Cap::RoundingModeRTE,
    Cap::RoundingModeRTZ, Cap::BFloat16TypeKHR, Cap::Float8EXT, Cap::Float6EXT, Cap::Float4EXT,
    Cap::Float8UnsignedE8M0EXT, Cap::MXInt8EXT, Cap::BitcastExtractEXT, Cap::DotProduct, Cap::BitInstructions,
    Cap::FMAKHR, Cap::DotProductFloat16AccFloat32VALVE, Cap::DotProductFloat16AccFloat16VALVE,
    Cap::DotProductBFloat16AccVALVE, Cap::DotProductFloat8AccFloat32VALVE, Cap::CooperativeMatrixKHR,
    Cap::CooperativeMatrixNV, Cap::CooperativeVectorNV, Cap::CooperativeVectorTrainingNV, Cap::TensorsARM,
    // Memory.
    Cap::AtomicStorage, Cap::PhysicalStorageBufferAddresses, Cap::RawAccessChainsNV, Cap::ShaderNonUniform,
    Cap::UniformDecoration,
    // Kernels.
    Cap::Pipes, Cap::PipeStorage, Cap::DeviceEnqueue, Cap::SubgroupDispatch, Cap::LiteralSampler, Cap::GenericPointer,
    Cap::NamedBarrier,
    // The rest.
    Cap::ShaderClockKHR, Cap::ExpectAssumeKHR, Cap::ReplicatedCompositesEXT, Cap::OptNoneEXT, Cap::ArithmeticFenceEXT,
    Cap::AbortKHR,
];

/// Where a list names several of these, any one will do. So one stays if its rule says so, or to meet such a list.
#[rustfmt::skip]
pub const INTERCHANGEABLE: &[Cap] = &[
    Cap::Geometry, Cap::Tessellation, Cap::RayQueryKHR, Cap::RayTracingKHR,
    Cap::GroupNonUniform, Cap::GroupNonUniformVote, Cap::GroupNonUniformArithmetic, Cap::GroupNonUniformBallot,
    Cap::GroupNonUniformClustered, Cap::GroupNonUniformQuad, Cap::GroupNonUniformPartitionedEXT,
    Cap::FragmentShaderSampleInterlockEXT, Cap::FragmentShaderShadingRateInterlockEXT,
    Cap::FragmentShaderPixelInterlockEXT,
    Cap::StorageBuffer16BitAccess, Cap::UniformAndStorageBuffer16BitAccess, Cap::StoragePushConstant16,
    Cap::StorageInputOutput16, Cap::WorkgroupMemoryExplicitLayout16BitAccessKHR,
    Cap::StorageBuffer8BitAccess, Cap::UniformAndStorageBuffer8BitAccess, Cap::StoragePushConstant8,
    Cap::WorkgroupMemoryExplicitLayout8BitAccessKHR,
];

/// The `Sampled` operand of an image type. 0 leaves it open.
const FOR_SAMPLING: u32 = 1;
const FOR_STORAGE: u32 = 2;

const HALF: Sign = Sign::Number(Op::TypeFloat, 16);

/// `None` if the capability has no rule.
pub fn is_needed(capability: Cap, module: &Usage) -> Option<bool> {
    let by_prose = module.narrow.needs(capability).or_else(|| by_prose(capability, module));
    if INTERCHANGEABLE.contains(&capability) {
        return by_prose.or(Some(false));
    }
    in_place_of_grammar(capability, module).or_else(|| {
        by_prose.or(BY_GRAMMAR.contains(&capability).then_some(false)).map(|is| is || module.lists(capability))
    })
}

/// The grammar lists these for instructions that need them only for some operands.
fn in_place_of_grammar(capability: Cap, module: &Usage) -> Option<bool> {
    let adds = |width| module.has(Sign::Atomic(Op::AtomicFAddEXT, width));
    let compares = |width| [Op::AtomicFMinEXT, Op::AtomicFMaxEXT].iter().any(|&op| module.has(Sign::Atomic(op, width)));
    Some(match capability {
        Cap::AtomicFloat16AddEXT => adds(16),
        Cap::AtomicFloat32AddEXT => adds(32),
        Cap::AtomicFloat64AddEXT => adds(64),
        Cap::AtomicFloat16MinMaxEXT => compares(16),
        Cap::AtomicFloat32MinMaxEXT => compares(32),
        Cap::AtomicFloat64MinMaxEXT => compares(64),
        Cap::VariablePointers | Cap::VariablePointersStorageBuffer => module.has(Sign::VariablePointer),
        _ => return None,
    })
}

/// The reasons that the grammar lacks. A rule may hold for more modules than it has to, never for fewer.
fn by_prose(capability: Cap, module: &Usage) -> Option<bool> {
    let image = |test: fn(&ImageType) -> bool| module.images.iter().any(test);
    let storage_image =
        |test: fn(&ImageType) -> bool| module.images.iter().any(|image| image.sampled != FOR_SAMPLING && test(image));
    let decoration = |decoration: Decoration| module.uses(Kind::Decoration, decoration);
    let chooses = module.has(Sign::ChosenDescriptor) || decoration(Decoration::NonUniform);
    let has_matrix = module.has_op(&[Op::TypeCooperativeMatrixKHR]);
    Some(match capability {
        // Stages and their interfaces.
        Cap::Geometry => module.has_built_in(BuiltIn::Layer),
        Cap::GeometryPointSize | Cap::TessellationPointSize => module.has_built_in(BuiltIn::PointSize),
        Cap::TransformFeedback => module.has(Sign::OutputWithOffset),
        Cap::InterpolationFunction => module.has_extension("SPV_AMD_shader_explicit_vertex_parameter"),
        // They decide which fragments this interlock holds back.
        Cap::FragmentDensityEXT | Cap::FragmentShadingRateKHR => {
            module.lists(Cap::FragmentShaderShadingRateInterlockEXT)
        }

        // Numbers.
        Cap::Int64 => module.has(Sign::Number(Op::TypeInt, 64)),
        Cap::Float64 => module.has(Sign::Number(Op::TypeFloat, 64)),
        Cap::Float16Buffer | Cap::Float16ImageAMD | Cap::AtomicFloat16VectorNV => module.has(HALF),
        Cap::Int64Atomics => module.has(Sign::WideIntegerAtomic),
        Cap::Vector16 => module.has(Sign::LongVector),
        Cap::DotProductInputAll | Cap::DotProductInput4x8Bit | Cap::DotProductInput4x8BitPacked => {
            module.lists(Cap::DotProduct)
        }
        Cap::BFloat16DotProductKHR => module.lists(Cap::BFloat16TypeKHR) && module.has_op(&[Op::Dot]),
        Cap::BFloat16CooperativeMatrixKHR => module.lists(Cap::BFloat16TypeKHR) && has_matrix,
        Cap::Float8CooperativeMatrixEXT
        | Cap::CooperativeMatrixLayoutsARM
        | Cap::CooperativeMatrixConversionQCOM
        | Cap::CooperativeMatrixConversionsEXT
        | Cap::CooperativeMatrixConversionsNV
        | Cap::CooperativeMatrixReductionsEXT
        | Cap::CooperativeMatrixPerElementOperationsEXT
        | Cap::CooperativeMatrixGetCoordinateEXT
        | Cap::CooperativeMatrixTensorAddressingNV
        | Cap::CooperativeMatrixBlockLoadsNV
        | Cap::CooperativeMatrixDecodeVectorNV
        | Cap::TensorAddressingNV => has_matrix,

        // Images.
        Cap::ImageBasic | Cap::ImageReadWrite | Cap::ImageMipmap => module.has_op(&[Op::TypeImage, Op::TypeSampler]),
        Cap::Image1D => storage_image(|image| image.dim == Dim::Dim1D),
        Cap::ImageRect => storage_image(|image| image.dim == Dim::Rect),
        Cap::ImageBuffer => storage_image(|image| image.dim == Dim::Buffer),
        Cap::ImageCubeArray => storage_image(|image| image.dim == Dim::Cube && image.arrayed != 0),
        Cap::SampledCubeArray => image(|image| image.dim == Dim::Cube && image.arrayed != 0),
        Cap::StorageImageMultisample => storage_image(|image| image.multisampled != 0),
        Cap::ImageMSArray => storage_image(|image| image.multisampled != 0 && image.arrayed != 0),
        Cap::StorageImageReadWithoutFormat => module.has(Sign::ReadWithoutFormat),
        Cap::StorageImageWriteWithoutFormat => module.has(Sign::WriteWithoutFormat),
        Cap::Int64ImageEXT => module.has(Sign::WideTexel),
        Cap::ImageGatherExtended => module.uses(Kind::ImageOperands, ImageOperands::Offsets),
        Cap::ImageGatherBiasLodAMD => module.has_op(&[Op::ImageGather, Op::ImageSparseGather, Op::ImageGatherQCOM]),
        Cap::ImageReadWriteLodAMD => module.has_op(&[Op::ImageRead, Op::ImageSparseRead, Op::ImageWrite]),
        Cap::TextureSampleWeightedQCOM | Cap::TextureBoxFilterQCOM => decoration(Decoration::WeightTextureQCOM),
        Cap::TextureBlockMatchQCOM | Cap::TextureBlockMatch2QCOM => {
            decoration(Decoration::BlockMatchTextureQCOM) || decoration(Decoration::BlockMatchSamplerQCOM)
        }

        // Descriptors. Whether an index is uniform cannot be told from the module.
        Cap::RuntimeDescriptorArray => module.has(Sign::RuntimeDescriptorArray) || module.lists(Cap::DescriptorHeapEXT),
        Cap::UniformBufferArrayDynamicIndexing | Cap::UniformBufferArrayNonUniformIndexing => {
            chooses && module.has_class(StorageClass::Uniform)
        }
        Cap::StorageBufferArrayDynamicIndexing | Cap::StorageBufferArrayNonUniformIndexing => {
            chooses && (module.has_class(StorageClass::StorageBuffer) || decoration(Decoration::BufferBlock))
        }
        Cap::SampledImageArrayDynamicIndexing | Cap::SampledImageArrayNonUniformIndexing => {
            chooses && (image(|image| image.sampled != FOR_STORAGE) || module.has_op(&[Op::TypeSampler]))
        }
        Cap::StorageImageArrayDynamicIndexing | Cap::StorageImageArrayNonUniformIndexing => {
            chooses && storage_image(|_| true)
        }
        Cap::InputAttachmentArrayDynamicIndexing | Cap::InputAttachmentArrayNonUniformIndexing => {
            chooses && image(|image| image.dim == Dim::SubpassData)
        }
        Cap::UniformTexelBufferArrayDynamicIndexing | Cap::UniformTexelBufferArrayNonUniformIndexing => {
            chooses && image(|image| image.dim == Dim::Buffer && image.sampled != FOR_STORAGE)
        }
        Cap::StorageTexelBufferArrayDynamicIndexing | Cap::StorageTexelBufferArrayNonUniformIndexing => {
            chooses && storage_image(|image| image.dim == Dim::Buffer)
        }
        Cap::StorageTensorArrayDynamicIndexingARM | Cap::StorageTensorArrayNonUniformIndexingARM => {
            module.has_op(&[Op::TypeTensorARM])
        }

        // Memory and groups.
        Cap::VulkanMemoryModelDeviceScope => {
            module.uses(Kind::MemoryModel, MemoryModel::Vulkan) && module.uses(Kind::Scope, Scope::Device)
        }
        Cap::WorkgroupMemoryExplicitLayoutKHR => module.has_class(StorageClass::Workgroup),
        Cap::AtomicStorageOps => module.has_class(StorageClass::AtomicCounter),
        Cap::GroupNonUniformArithmetic => module.has(Sign::GroupArithmetic),
        Cap::GroupNonUniformVote | Cap::GroupNonUniformQuad => {
            module.has_op(&[Op::GroupNonUniformQuadAllKHR, Op::GroupNonUniformQuadAnyKHR])
        }

        // The rest.
        Cap::RayTracingMotionBlurNV | Cap::RayTracingOpacityMicromapKHR => {
            module.lists(Cap::RayTracingKHR) || module.lists(Cap::RayQueryKHR) || module.lists(Cap::RayTracingNV)
        }
        Cap::ConstantDataKHR => module.lists(Cap::AbortKHR),
        _ => return None,
    })
}

/// The extensions that are needed for reasons that the grammar lacks, with the capabilities that stay.
pub fn extensions_by_prose(module: &Usage, capabilities: &Caps) -> impl Iterator<Item = &'static str> + use<> {
    let rules = [
        // `Groups` is core, but Vulkan has it only through this extension.
        ("SPV_AMD_shader_ballot", capabilities.contains(&Cap::Shader) && capabilities.contains(&Cap::Groups)),
        // It allows the type even without its capability.
        ("SPV_AMD_gpu_shader_half_float_fetch", module.has(HALF)),
    ];
    rules.into_iter().filter_map(|(name, is_needed)| is_needed.then_some(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::{KINDS, OPS};
    use crate::ir::Operand;

    /// Otherwise nothing could ever keep it.
    #[test]
    fn a_capability_without_prose_enables_something_in_the_grammar() {
        let operands = KINDS.iter().filter(|kind| kind.kind != Kind::Capability).flat_map(|kind| kind.enumerants);
        let needs = OPS.iter().map(|op| &op.needs).chain(operands.map(|known| &known.needs));
        let listed: Vec<u32> = needs.flat_map(|needs| needs.capabilities).copied().collect();
        let empty = Usage::default();
        for &capability in BY_GRAMMAR.iter().chain(INTERCHANGEABLE) {
            let has_prose = empty.narrow.needs(capability).or(by_prose(capability, &empty)).is_some();
            assert!(has_prose || listed.contains(&capability.word()), "{capability}");
        }
    }

    #[test]
    fn a_capability_that_the_grammar_gains_is_not_judged() {
        assert_eq!(is_needed(Cap::from_word(u32::MAX), &Usage::default()), None);
    }
}
