//! Where values start to differ between invocations.

use crate::grammar::{Class, GroupOperation, Kind, Op};
use crate::ir::view::AnyVariable;
use crate::ir::{BuiltIn, Decoration, Inst, Ir, Operand, Scope, StorageClass, Value};

/// The invocations that must agree, from few to many.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Group {
    /// The four that a derivative compares. They are of one primitive.
    Quad,
    /// It may hold several primitives and instances, but of one draw or one workgroup.
    Subgroup,
    Workgroup,
}

/// How a result relates to the group.
#[derive(Clone, Copy, PartialEq)]
pub enum Agreement {
    Always,
    IfOperandsDo,
    Never,
}

pub fn agreement(ir: &Ir, inst: Inst, group: Group) -> Agreement {
    use Agreement::*;
    let within = |widest: Group| if group <= widest { Always } else { IfOperandsDo };
    if let Some(variable) = AnyVariable::at(ir, inst) {
        return if agrees_on(ir, variable, group) { Always } else { Never };
    }
    let has_scan =
        |position: usize| ir.operand(inst, position).is_some_and(|operation: u32| operation != GroupOperation::Reduce);
    match (ir[inst].op, ir[inst].op.info().class) {
        (Op::AtomicLoad, _) => IfOperandsDo,
        (
            Op::IsHelperInvocationEXT | Op::GroupNonUniformElect | Op::GroupNonUniformInverseBallot | Op::ReadClockKHR,
            _,
        )
        | (_, Class::Atomic) => Never,
        (Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR, _) => {
            within(Group::Quad)
        }
        (
            Op::GroupNonUniformAll
            | Op::GroupNonUniformAny
            | Op::GroupNonUniformAllEqual
            | Op::GroupNonUniformBallot
            | Op::GroupNonUniformBroadcast
            | Op::GroupNonUniformBroadcastFirst
            | Op::SubgroupAllKHR
            | Op::SubgroupAnyKHR
            | Op::SubgroupAllEqualKHR
            | Op::SubgroupBallotKHR
            | Op::SubgroupFirstInvocationKHR
            | Op::SubgroupReadInvocationKHR,
            _,
        ) => within(Group::Subgroup),
        // Front ends write "read this lane" as a shuffle.
        (Op::GroupNonUniformShuffle, _) if ir.operand(inst, 2).is_some_and(|lane| ir.is_const(lane)) => {
            within(Group::Subgroup)
        }
        (_, Class::NonUniform | Class::Group) if ir.kinds(inst).get(1) == Some(&Kind::GroupOperation) => {
            if has_scan(1) { Never } else { within(Group::Subgroup) }
        }
        _ => IfOperandsDo,
    }
}

/// Whether the group reads the same from the variable, so long as it has written nothing that differs.
fn agrees_on(ir: &Ir, variable: AnyVariable, group: Group) -> bool {
    use StorageClass as Class;
    match variable.class {
        Class::Input => match ir.built_in(variable.result) {
            Some(built_in) => widest_group(built_in).is_some_and(|widest| group <= widest),
            None => group == Group::Quad && is_per_primitive(ir, variable.result),
        },
        Class::IncomingRayPayloadKHR
        | Class::IncomingCallableDataKHR
        | Class::HitAttributeKHR
        | Class::ShaderRecordBufferKHR
        | Class::RayPayloadKHR
        | Class::CallableDataKHR => false,
        _ => true,
    }
}

fn is_per_primitive(ir: &Ir, input: Value) -> bool {
    let is_flat = |decoration: Decoration| {
        matches!(decoration, Decoration::Flat | Decoration::PerPrimitiveEXT | Decoration::PerVertexKHR)
    };
    // A block with any flat member counts, which errs on the quiet side.
    let members = ir.pointee_of(input).into_iter().flat_map(|ty| ir.decorations(ir.without_arrays(ty)));
    ir.decorations(input).chain(members).any(|found| is_flat(found.decoration))
}

fn widest_group(built_in: BuiltIn) -> Option<Group> {
    use BuiltIn as B;
    match built_in {
        B::NumWorkgroups
        | B::WorkgroupSize
        | B::WorkgroupId
        | B::NumSubgroups
        | B::SubgroupSize
        | B::SubgroupMaxSize
        | B::GlobalSize
        | B::GlobalOffset
        | B::EnqueuedWorkgroupSize
        | B::NumEnqueuedSubgroups
        | B::WorkDim
        | B::DrawIndex
        | B::BaseVertex
        | B::BaseInstance
        | B::DeviceIndex
        | B::ViewIndex
        | B::PatchVertices
        | B::LaunchSizeKHR
        | B::WarpsPerSMNV
        | B::SMCountNV => Some(Group::Workgroup),
        B::SubgroupId | B::WarpIDNV | B::SMIDNV => Some(Group::Subgroup),
        B::FrontFacing
        | B::PrimitiveId
        | B::Layer
        | B::ViewportIndex
        | B::ShadingRateKHR
        | B::FragSizeEXT
        | B::SampleId
        | B::SamplePosition => Some(Group::Quad),
        _ => None,
    }
}

/// Whether each invocation has memory of this class to itself.
pub fn is_own(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Output)
}

/// The group that must reach a barrier together.
pub fn group_of_barrier(ir: &Ir, inst: Inst) -> Option<Group> {
    let scope =
        ir.operand(inst, 0).filter(|_| ir[inst].op == Op::ControlBarrier).and_then(|scope| ir.const_u32(scope))?;
    (scope == Scope::Workgroup.word()).then_some(Group::Workgroup)
}
