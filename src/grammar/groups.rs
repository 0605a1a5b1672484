//! Groups of opcodes that the specification names but the grammar does not mark.

use super::Op::{self, *};
use super::{OPS, OpInfo, table};

const TYPE: u8 = 1;
const CONSTANT: u8 = 2;
const SPEC_CONSTANT: u8 = 4;
const VARIABLE: u8 = 8;
const ANNOTATION: u8 = 16;
const TERMINATOR: u8 = 32;
const EXTENDED: u8 = 64;
const COMMUTATIVE: u8 = 128;

const fn starts_with(name: &str, prefix: &str) -> bool {
    let (name, prefix) = (name.as_bytes(), prefix.as_bytes());
    let mut at = 0;
    while at < prefix.len() && at < name.len() && name[at] == prefix[at] {
        at += 1;
    }
    at == prefix.len()
}

/// One test of a bit takes less code than comparisons with opcodes that lie far apart.
static GROUPS: [u8; OPS.len()] = table!(OPS, 0, |info| groups_of(info));

#[rustfmt::skip]
const fn groups_of(info: &OpInfo) -> u8 {
    match info.op {
        // Taken from the names, so that a new release's types and constants need no edit here.
        _ if info.has_result && starts_with(info.name, "OpType") => TYPE,
        _ if info.has_result && starts_with(info.name, "OpConstant") => CONSTANT,
        _ if info.has_result && starts_with(info.name, "OpSpecConstant") => CONSTANT | SPEC_CONSTANT,
        Variable | UntypedVariableKHR => VARIABLE,
        Decorate | DecorateId | DecorateString | MemberDecorate | MemberDecorateIdEXT | MemberDecorateString
        | DecorationGroup | GroupDecorate | GroupMemberDecorate => ANNOTATION,
        op if op.is_branch() || op.is_return() || op.is_abort() => TERMINATOR,
        ExtInst | ExtInstWithForwardRefsKHR => EXTENDED,
        IAdd | FAdd | IMul | FMul | Dot | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr | LogicalEqual
        | LogicalNotEqual | IEqual | INotEqual | FOrdEqual | FOrdNotEqual | FUnordEqual | FUnordNotEqual => COMMUTATIVE,
        _ => 0,
    }
}

impl Op {
    /// Whether the result is a type. `OpTypeForwardPointer` has no result.
    #[inline]
    pub const fn is_type(self) -> bool {
        GROUPS[self as usize] & TYPE != 0
    }

    /// Specialization constants included.
    #[inline]
    pub const fn is_constant(self) -> bool {
        GROUPS[self as usize] & CONSTANT != 0
    }

    #[inline]
    pub fn is_spec_constant(self) -> bool {
        GROUPS[self as usize] & SPEC_CONSTANT != 0
    }

    /// Typed or untyped.
    #[inline]
    pub const fn is_variable(self) -> bool {
        GROUPS[self as usize] & VARIABLE != 0
    }

    /// The instructions of a module's annotation section.
    #[inline]
    pub const fn is_annotation(self) -> bool {
        GROUPS[self as usize] & ANNOTATION != 0
    }

    /// For an instruction that applies a decoration group, how many words name each target.
    pub fn group_target_words(self) -> Option<usize> {
        match self {
            GroupDecorate => Some(1),
            GroupMemberDecorate => Some(2),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_branch(self) -> bool {
        matches!(self, Branch | BranchConditional | Switch)
    }

    #[inline]
    pub const fn is_return(self) -> bool {
        matches!(self, Return | ReturnValue)
    }

    /// Terminators that neither branch nor return.
    #[inline]
    pub const fn is_abort(self) -> bool {
        matches!(
            self,
            Kill | Unreachable
                | TerminateInvocation
                | IgnoreIntersectionKHR
                | TerminateRayKHR
                | EmitMeshTasksEXT
                | AbortKHR
        )
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        GROUPS[self as usize] & TERMINATOR != 0
    }

    #[inline]
    pub const fn is_ext_inst(self) -> bool {
        GROUPS[self as usize] & EXTENDED != 0
    }

    /// Whether its two operands can be swapped.
    #[inline]
    pub fn is_commutative(self) -> bool {
        GROUPS[self as usize] & COMMUTATIVE != 0
    }

    /// Whether it is an invocation repack instruction, after which the invocations of a subgroup may be others.
    #[rustfmt::skip]
    pub fn repacks(self) -> bool {
        matches!(self,
            TraceRayKHR | TraceRayMotionNV | ReportIntersectionKHR | ExecuteCallableKHR
            | ReorderThreadWithHintNV | ReorderThreadWithHitObjectNV | ReorderThreadWithHintEXT
            | ReorderThreadWithHitObjectEXT | HitObjectTraceRayEXT | HitObjectTraceRayMotionEXT
            | HitObjectReorderExecuteShaderEXT | HitObjectTraceReorderExecuteEXT | HitObjectTraceMotionReorderExecuteEXT)
    }

    /// Whether `OpSpecConstantOp` may name this opcode under some capability.
    #[rustfmt::skip]
    pub fn is_spec_constant_operation(self) -> bool {
        matches!(self,
            SConvert | UConvert | FConvert | QuantizeToF16 | ConvertFToS | ConvertSToF | ConvertFToU | ConvertUToF
            | ConvertPtrToU | ConvertUToPtr | GenericCastToPtr | PtrCastToGeneric | Bitcast
            | SNegate | Not | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod
            | ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical | BitwiseOr | BitwiseXor | BitwiseAnd
            | FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod
            | VectorShuffle | CompositeExtract | CompositeInsert
            | LogicalOr | LogicalAnd | LogicalNot | LogicalEqual | LogicalNotEqual | Select
            | IEqual | INotEqual | ULessThan | SLessThan | UGreaterThan | SGreaterThan
            | ULessThanEqual | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual
            | AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain
            | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR
            | CooperativeMatrixLengthNV | CooperativeMatrixLengthKHR)
    }
}
