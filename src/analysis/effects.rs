//! What an instruction does besides giving its result. What the table does not list is opaque, so a new extension is
//! safe without an edit.

use crate::grammar::{Class, ExtSet, Kind, OPS, Op, table};
use crate::ir::{Decoration, Glsl, ImageOperands, Inst, Ir, Marks, MemoryAccess, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The result depends on the operands alone, and computing it is harmless: see [`can_speculate`].
    Pure,
    /// As `Pure`, but some operands may be undefined behaviour, or it is costly: it must not run where it did not.
    Guarded,
    /// The result also depends on which invocations run it together. It never moves or merges across control flow.
    Convergent,
    /// The result depends on state that can change. It can go if unused, and nothing more.
    Reads,
    /// `OpLoad`. See [`super::memory::of_access`] before removing or merging one.
    Load,
    /// `OpStore`.
    Store,
    /// Phis, variables, merges, terminators and debug information: each pass has its own rules for these.
    Structure,
    /// May read and write anything, lets its pointers escape, and stays where it is.
    Opaque,
}

#[rustfmt::skip]
const fn classify(op: Op, class: Class) -> Effect {
    use Op::*;
    match op {
        Load => Effect::Load,
        Store => Effect::Store,
        Phi | Variable | UntypedVariableKHR | Label | LoopMerge | SelectionMerge | Branch | BranchConditional | Switch
        | Return | ReturnValue | Unreachable | Nop | FunctionParameter => Effect::Structure,

        Undef | SizeOf | CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV | ImageSparseTexelsResident => Effect::Pure,

        UDiv | SDiv | UMod | SRem | SMod | ConvertFToU | ConvertFToS | VectorExtractDynamic | VectorInsertDynamic
        | AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR
        | ImageTexelPointer | ArrayLength | UntypedArrayLengthKHR | PtrEqual | PtrNotEqual | PtrDiff | SampledImage
        | Image | ImageQueryFormat | ImageQueryOrder | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels
        | ImageQuerySamples | ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjExplicitLod
        | ImageSampleProjDrefExplicitLod | ImageFetch | ImageSparseSampleExplicitLod | ImageSparseSampleDrefExplicitLod
        | ImageSparseFetch | ConvertUToAccelerationStructureKHR => Effect::Guarded,

        // A gather takes derivatives when it has a bias.
        ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageSampleProjImplicitLod | ImageSampleProjDrefImplicitLod
        | ImageSparseSampleImplicitLod | ImageSparseSampleDrefImplicitLod | ImageQueryLod | ImageGather | ImageDrefGather
        | ImageSparseGather | ImageSparseDrefGather | SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupAllKHR
        | SubgroupAnyKHR | SubgroupAllEqualKHR | SubgroupReadInvocationKHR | GroupNonUniformRotateKHR => Effect::Convergent,

        ImageRead | ImageSparseRead | IsHelperInvocationEXT | FragmentMaskFetchAMD | FragmentFetchAMD
        | ImageSampleFootprintNV | CooperativeMatrixMulAddKHR | CooperativeMatrixMulAddNV
        | CooperativeMatrixConvertUseEXT | CooperativeMatrixTransposeNV => Effect::Reads,

        CompositeConstructContinuedINTEL | ConditionalCopyObjectINTEL | CompositeConstructCoopMatQCOM
        | CompositeExtractCoopMatQCOM => Effect::Opaque,

        _ => match class {
            Class::Arithmetic | Class::Bit | Class::Composite | Class::Conversion | Class::RelationalAndLogical => Effect::Pure,
            Class::Derivative | Class::NonUniform => Effect::Convergent,
            _ => Effect::Opaque,
        },
    }
}

static EFFECTS: [Effect; OPS.len()] = table!(OPS, Effect::Opaque, |info| classify(info.op, info.class));

/// The opcodes whose operands or neighbours may give them another effect.
static DEPENDS: [bool; OPS.len()] = table!(OPS, false, |info| {
    info.op.is_ext_inst() || matches!((info.op, info.class), (Op::CompositeConstruct, _) | (_, Class::Image))
});

/// By the opcode alone, which makes every extended instruction opaque.
#[inline]
pub fn of_op(op: Op) -> Effect {
    EFFECTS[op as usize]
}

#[inline]
pub fn effect(ir: &Ir, inst: Inst) -> Effect {
    if DEPENDS[ir[inst].op as usize] { by_operands(ir, inst) } else { of_op(ir[inst].op) }
}

/// Whether the instruction has any of these decorations, none of which has a mark of its own.
#[inline]
fn promises(ir: &Ir, inst: Inst, promises: &[Decoration]) -> bool {
    ir.result_marks(inst).intersects(Marks::OTHER)
        && ir.decorations(ir[inst].id()).any(|d| promises.contains(&d.decoration))
}

/// Whether the instruction promises not to overflow. It is still pure, but must get no operands that it did not have.
#[inline]
pub fn promises_no_wrap(ir: &Ir, inst: Inst) -> bool {
    promises(ir, inst, &[Decoration::NoSignedWrap, Decoration::NoUnsignedWrap])
}

/// Whether the instruction may run where it would not have. What its decorations promise may only hold where it is.
pub fn can_speculate(ir: &Ir, inst: Inst) -> bool {
    effect(ir, inst) == Effect::Pure
        && !promises_no_wrap(ir, inst)
        && !promises(ir, inst, &[Decoration::Uniform, Decoration::UniformId])
}

fn by_operands(ir: &Ir, inst: Inst) -> Effect {
    match ir[inst].op {
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => of_extended(ir, inst),
        _ if ir.is_continued(inst) || is_ordered(ir, inst) => Effect::Opaque,
        op => of_op(op),
    }
}

fn of_extended(ir: &Ir, inst: Inst) -> Effect {
    match ir.ext(inst) {
        Some((ExtSet::Glsl, number)) => match Glsl::from_word(number) {
            Glsl::Modf | Glsl::Frexp => Effect::Opaque,
            function if is_interpolation(function) => Effect::Convergent,
            _ => Effect::Pure,
        },
        Some((ExtSet::AmdTrinaryMinMax, _)) => Effect::Pure,
        Some((ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo, _)) => Effect::Structure,
        Some((ExtSet::OpenClStd, _)) if ir.values(inst).all(|value| ir.class_of(value).is_none()) => Effect::Guarded,
        _ => Effect::Opaque,
    }
}

/// Whether the function takes a pointer to an input, and interpolates it.
#[inline]
pub fn is_interpolation(function: Glsl) -> bool {
    matches!(function, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset)
}

/// Whether the instruction's memory or image operands make it volatile, or part of the memory model's ordering.
#[inline]
pub fn is_ordered(ir: &Ir, inst: Inst) -> bool {
    let hints = MemoryAccess::Aligned | MemoryAccess::Nontemporal;
    let ordering = ImageOperands::VolatileTexel | ImageOperands::MakeTexelVisible | ImageOperands::NonPrivateTexel;
    ir.words(inst).iter().zip(ir.kinds(inst)).any(|(&mask, &kind)| match kind {
        Kind::MemoryAccess => !hints.contains(MemoryAccess::from_word(mask)),
        Kind::ImageOperands => ordering.intersects(ImageOperands::from_word(mask)),
        _ => false,
    })
}

/// Whether each lane of the result depends on that lane of the vector operands alone, and any value there is harmless.
#[rustfmt::skip]
pub fn is_lane_wise(ir: &Ir, inst: Inst) -> bool {
    use Op::*;
    match ir[inst].op {
        _ if promises_no_wrap(ir, inst) => false,
        SNegate | FNegate | IAdd | FAdd | ISub | FSub | IMul | FMul | FDiv | FRem | FMod | VectorTimesScalar
        | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | QuantizeToF16 | Bitcast => true,
        ExtInst => ir.glsl(inst).is_some_and(|function| {
            let lane_wise = [Glsl::Round..=Glsl::InverseSqrt, Glsl::FMin..=Glsl::Fma, Glsl::NMin..=Glsl::NClamp];
            lane_wise.iter().any(|range| range.contains(&function))
        }),
        op => matches!(op.class(), Class::Bit | Class::RelationalAndLogical | Class::Derivative),
    }
}
