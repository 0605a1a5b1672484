//! Groups of opcodes that the specification names but the grammar does not mark.

use super::OPS;
use super::Op::{self, *};

const TYPE: u8 = 1;
const CONSTANT: u8 = 2;
const SPEC_CONSTANT: u8 = 4;

const fn starts_with(name: &str, prefix: &str) -> bool {
    let (name, prefix) = (name.as_bytes(), prefix.as_bytes());
    let mut at = 0;
    while at < prefix.len() && at < name.len() && name[at] == prefix[at] {
        at += 1;
    }
    at == prefix.len()
}

/// Taken from the names, so that a new release's types and constants need no edit here.
static GROUPS: [u8; OPS.len()] = {
    let mut table = [0; OPS.len()];
    let mut at = 0;
    while at < OPS.len() {
        let info = &OPS[at];
        if info.has_result && starts_with(info.name, "OpType") {
            table[at] = TYPE;
        } else if info.has_result && starts_with(info.name, "OpConstant") {
            table[at] = CONSTANT;
        } else if info.has_result && starts_with(info.name, "OpSpecConstant") {
            table[at] = CONSTANT | SPEC_CONSTANT;
        }
        at += 1;
    }
    table
};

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
        matches!(self, Variable | UntypedVariableKHR)
    }

    /// The instructions of a module's annotation section.
    #[inline]
    #[rustfmt::skip]
    pub const fn is_annotation(self) -> bool {
        matches!(self,
            Decorate | DecorateId | DecorateString | MemberDecorate | MemberDecorateIdEXT | MemberDecorateString
            | DecorationGroup | GroupDecorate | GroupMemberDecorate)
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
        self.is_branch() || self.is_return() || self.is_abort()
    }

    #[inline]
    pub const fn is_ext_inst(self) -> bool {
        matches!(self, ExtInst | ExtInstWithForwardRefsKHR)
    }

    /// Whether its two operands can be swapped.
    #[inline]
    #[rustfmt::skip]
    pub fn is_commutative(self) -> bool {
        matches!(self,
            IAdd | FAdd | IMul | FMul | Dot | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr | LogicalEqual
            | LogicalNotEqual | IEqual | INotEqual | FOrdEqual | FOrdNotEqual | FUnordEqual | FUnordNotEqual)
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
