//! Group and subgroup instructions, uniform or not.

use super::prelude::*;
use super::synchronization::execution_scope;
use crate::grammar::{Class, GroupOperation};

const VALUES: Want = NUMBERS.or(BOOL);
const BALLOT: Want = U32.vector_of(4);
const EVENT: Want = typed(Op::TypeEvent);
const COPIED: Want = ANY_NUMBER.or_vector().pointer(&[StorageClass::Workgroup, StorageClass::CrossWorkgroup]);

/// The first operand is the execution scope.
fn signature(op: Op) -> Option<&'static Signature> {
    use Op::*;
    Some(match op {
        GroupAll | GroupAny | GroupNonUniformElect | GroupNonUniformAll | GroupNonUniformAny => sig!(BOOL => ANY, BOOL),
        GroupBroadcast | GroupNonUniformBroadcastFirst => sig!(VALUES => ANY, AS_RESULT),
        GroupAsyncCopy => sig!(EVENT => ANY, COPIED, COPIED, INT, INT, EVENT),
        GroupWaitEvents => sig!(ANY => ANY, I32, EVENT.pointer(&[])),

        GroupNonUniformAllEqual => sig!(BOOL => ANY, VALUES),
        GroupNonUniformBroadcast
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown
        | GroupNonUniformQuadBroadcast
        | GroupNonUniformQuadSwap
        | GroupNonUniformRotateKHR => sig!(VALUES => ANY, AS_RESULT, UINT, UINT.constant()),
        GroupNonUniformBallot => sig!(BALLOT => ANY, BOOL),
        GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => sig!(BOOL => ANY, BALLOT, UINT),
        GroupNonUniformBallotBitCount => sig!(UINT => ANY, ANY, BALLOT),
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => sig!(UINT => ANY, BALLOT),

        GroupIAdd
        | GroupUMin
        | GroupSMin
        | GroupUMax
        | GroupSMax
        | GroupNonUniformIAdd
        | GroupNonUniformIMul
        | GroupNonUniformSMin
        | GroupNonUniformSMax
        | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor => sig!(INTS => ANY, ANY, AS_RESULT),
        GroupNonUniformUMin | GroupNonUniformUMax => sig!(UINTS => ANY, ANY, AS_RESULT),
        GroupFAdd | GroupFMin | GroupFMax | GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin
        | GroupNonUniformFMax => sig!(REALS => ANY, ANY, AS_RESULT),
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => {
            sig!(BOOLS => ANY, ANY, AS_RESULT)
        }
        _ => return None,
    })
}

pub fn check(s: &Site) -> Result<()> {
    use Op::*;
    let Some(signature) = signature(s.op) else { return Ok(()) };
    let is_non_uniform = s.op.class() == Class::NonUniform;
    if is_non_uniform || s.op == GroupNonUniformRotateKHR {
        execution_scope(s, s.arg(0))?;
    }
    s.matches(signature)?;
    match s.op {
        GroupAsyncCopy => check_async_copy(s),
        GroupNonUniformQuadSwap => s.operand(2, &const { UINT.constant() }),
        GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast if s.v.version < version(1, 5) => {
            s.value("before SPIR-V 1.5, the source invocation", s.arg(2), &const { UINT.constant() })
        }
        GroupNonUniformBallotBitCount => {
            let holds = !s.v.is_vulkan || s.arg(1) <= GroupOperation::ExclusiveScan;
            let name = Kind::GroupOperation.name_of(s.arg(1));
            rule!(s, holds, ["OpGroupNonUniformBallotBitCount-04685"], "Vulkan cannot count bits with {name}");
            Ok(())
        }
        GroupNonUniformRotateKHR => {
            let (s, size) = (s.failing(ErrorKind::UndefinedBehavior), s.v.const_u64(s.arg(3)).unwrap_or(1));
            rule!(s, size.is_power_of_two(), "'ClusterSize' must be a power of two, but is {size}");
            Ok(())
        }
        _ if is_non_uniform && s.v.module.arg_kinds(s.inst).get(1) == Some(&Kind::GroupOperation) => check_operation(s),
        _ => Ok(()),
    }
}

/// The optional last operand of a reduction or a scan is a cluster size or a partition, as its operation says.
fn check_operation(s: &Site) -> Result<()> {
    use GroupOperation::*;
    let operation = s.arg(1);
    let is_partitioned =
        matches!(operation, PartitionedReduceEXT | PartitionedInclusiveScanEXT | PartitionedExclusiveScanEXT);
    match s.args.get(3) {
        Some(&ballot) if is_partitioned => s.value("the partition", ballot, &const { INT.vector_of(4) })?,
        Some(_) => s.operand(3, &const { UINT.constant() })?,
        None => {
            let name = Kind::GroupOperation.name_of(operation);
            rule!(s, !is_partitioned && operation != ClusteredReduce, "{name} needs an operand after 'Value'");
        }
    }
    Ok(())
}

fn check_async_copy(s: &Site) -> Result<()> {
    let (destination, source) = (s.ty(1), s.ty(2));
    let holds = destination.element == source.element;
    rule!(s, holds, "%{} and %{} must point to the same type", destination.id, source.id);
    rule!(s, destination.storage != source.storage, "must copy from Workgroup to CrossWorkgroup storage, or back");
    let size = if s.v.addressing_model == AddressingModel::Physical64 { INT.bits(64) } else { I32 };
    s.operand(3, &size)?;
    s.operand(4, &size)
}
