//! Instructions that belong to one stage (geometry, task, mesh, fragment), with clocks and hints to the compiler.

use super::conversion::{HANDLE, is_64_bit_handle};
use super::prelude::*;
use super::synchronization::scope;
use crate::grammar::Scope;

const TASK_PAYLOAD: Want = ANY.pointer(&[StorageClass::TaskPayloadWorkgroupEXT]);

pub fn check(s: &Site) -> Result<()> {
    use ExecutionModel::{Fragment, Geometry, MeshEXT, TaskEXT};
    use Op::*;
    let (model, signature) = match s.op {
        EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => (Geometry, sig!(ANY => INT.constant())),
        EmitMeshTasksEXT => (TaskEXT, sig!(ANY => U32, U32, U32, TASK_PAYLOAD)),
        SetMeshOutputsEXT => (MeshEXT, sig!(ANY => U32, U32)),
        DemoteToHelperInvocation | BeginInvocationInterlockEXT | EndInvocationInterlockEXT => (Fragment, sig!(ANY =>)),
        IsHelperInvocationEXT => (Fragment, sig!(BOOL =>)),
        ReadClockKHR => return check_clock(s),
        AssumeTrueKHR => return s.failing(ErrorKind::InvalidId).operand(0, &BOOL),
        ExpectKHR => return s.failing(ErrorKind::InvalidId).matches(sig!(INTS.or(BOOL) => AS_RESULT, AS_RESULT)),
        _ => return Ok(()),
    };
    s.only_in(&[model]);
    s.matches(signature)?;
    match s.op {
        EmitMeshTasksEXT if s.args.len() > 3 => {
            let is_variable = s.v.op_of(s.arg(3)).is_variable();
            rule!(s, is_variable, "'Payload' must be a variable, but %{} is an {}", s.arg(3), s.v.op_of(s.arg(3)));
        }
        SetMeshOutputsEXT => limit_mesh_outputs(s),
        BeginInvocationInterlockEXT | EndInvocationInterlockEXT => limit_interlock(s),
        _ => {}
    }
    Ok(())
}

fn limit_mesh_outputs(s: &Site) {
    for (&count, mode) in s.args.iter().zip([ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT]) {
        let Some(count) = s.v.const_u32(count) else { continue };
        limit!(
            s.v,
            s.inst,
            |entry| s.v.mode(entry.function, mode).is_none_or(|most| count <= most[0]),
            "{}: a count of {count} needs the mode {} to allow as many",
            s.op,
            Kind::ExecutionMode.name_of(mode)
        );
    }
}

fn limit_interlock(s: &Site) {
    use ExecutionMode::*;
    let modes = [
        PixelInterlockOrderedEXT,
        PixelInterlockUnorderedEXT,
        SampleInterlockOrderedEXT,
        SampleInterlockUnorderedEXT,
        ShadingRateInterlockOrderedEXT,
        ShadingRateInterlockUnorderedEXT,
    ];
    limit!(
        s.v,
        s.inst,
        |entry| modes.iter().any(|&mode| s.v.has_mode(entry.function, mode)),
        "{}: the instruction is for entry points with an interlock execution mode",
        s.op
    );
}

fn check_clock(s: &Site) -> Result<()> {
    if let Some(found) = scope(s, s.arg(0))? {
        let exists = match found {
            Scope::Subgroup | Scope::Device => true,
            Scope::Workgroup => !s.v.is_vulkan,
            _ => !s.v.is_vulkan && !s.v.env.is_opencl(),
        };
        rule!(s, exists, ["OpReadClockKHR-04652"], "{} has no clock of scope {}", s.v.env, Kind::Scope.name_of(found));
    }
    rule!(s, is_64_bit_handle(s.result), "the result type must be {HANDLE}, but is %{}", s.result.id);
    Ok(())
}
