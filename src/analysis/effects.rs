//! What an instruction does besides giving its result. What the table does not list is opaque, so a new extension is
//! safe without an edit.

use crate::grammar::{
    Class, Decoration, ExtSet, Glsl, ImageOperands, Kind, MemoryAccess, MemorySemantics, OPS, Op, table,
};
use crate::ir::{Id, Inst, Ir, Marks};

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
    /// `OpLoad`. See [`super::pointers::MemoryKinds`] before removing or merging one.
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

/// Whether the instruction promises not to overflow. It is still pure, but must get no operands that it did not have.
#[inline]
pub fn promises_no_wrap(ir: &Ir, inst: Inst) -> bool {
    [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap]
        .into_iter()
        .any(|promise| ir.has_decoration(ir[inst].result, promise))
}

/// Whether the instruction may run where it would not have. What its decorations promise may only hold where it is.
pub fn can_speculate(ir: &Ir, inst: Inst) -> bool {
    use Decoration::*;
    let is_promise = |decoration: u32| matches!(decoration, NoSignedWrap | NoUnsignedWrap | Uniform | UniformId);
    let result = ir[inst].result;
    effect(ir, inst) == Effect::Pure
        && !(ir.marks(result).any(Marks::OTHER) && ir.decorations(result).any(|d| is_promise(d.decoration)))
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
        Some((ExtSet::Glsl, Glsl::Modf | Glsl::Frexp)) => Effect::Opaque,
        Some((ExtSet::Glsl, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset)) => {
            Effect::Convergent
        }
        Some((ExtSet::Glsl | ExtSet::AmdTrinaryMinMax, _)) => Effect::Pure,
        Some((ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo, _)) => Effect::Structure,
        Some((ExtSet::OpenClStd, _)) if ir.arg_ids(inst).all(|id| ir.storage_class(ir.type_of(id)).is_none()) => {
            Effect::Guarded
        }
        _ => Effect::Opaque,
    }
}

/// Whether the instruction's memory or image operands make it volatile, or part of the memory model's ordering.
#[inline]
pub fn is_ordered(ir: &Ir, inst: Inst) -> bool {
    const MEMORY: u32 = !(MemoryAccess::Aligned | MemoryAccess::Nontemporal);
    const TEXEL: u32 = ImageOperands::VolatileTexel | ImageOperands::MakeTexelVisible | ImageOperands::NonPrivateTexel;
    ir.args(inst).iter().zip(ir.arg_kinds(inst)).any(|(&mask, &kind)| match kind {
        Kind::MemoryAccess => mask & MEMORY != 0,
        Kind::ImageOperands => mask & TEXEL != 0,
        _ => false,
    })
}

/// The pointer through which the instruction writes, if it writes nothing else.
#[inline]
pub fn written_pointer(ir: &Ir, inst: Inst) -> Option<Id> {
    use Op::*;
    match ir[inst].op {
        Store
        | CopyMemory
        | CopyMemorySized
        | CooperativeMatrixStoreKHR
        | CooperativeMatrixStoreNV
        | CooperativeMatrixStoreTensorNV
        | CooperativeVectorStoreNV => Some(ir.arg(inst, 0)),
        ExtInst => matches!(ir.glsl(inst), Some(Glsl::Modf | Glsl::Frexp)).then(|| ir.arg(inst, 3)),
        op => (op.class() == Class::Atomic).then(|| ir.arg(inst, 0)),
    }
}

/// Whether an access matters even if nothing reads its memory: it is volatile, or it orders other accesses.
#[inline]
pub fn has_own_effect(ir: &Ir, access: Inst) -> bool {
    use MemorySemantics::*;
    const EFFECTS: u32 = Acquire | Release | AcquireRelease | SequentiallyConsistent | Volatile;
    ir.arg_kinds(access).iter().enumerate().any(|(at, kind)| match kind {
        Kind::MemoryAccess => ir.arg(access, at) & MemoryAccess::Volatile != 0,
        Kind::IdMemorySemantics => ir.const_u32(ir.arg(access, at)).is_none_or(|bits| bits & EFFECTS != 0),
        _ => false,
    })
}

/// The `Aligned` operand of a load or a store.
pub fn stated_alignment(ir: &Ir, access: Inst) -> Option<u32> {
    let at = ir.arg_kinds(access).iter().position(|&kind| kind == Kind::MemoryAccess)?;
    (ir.arg(access, at) & MemoryAccess::Aligned != 0).then(|| ir.arg(access, at + 1))
}
