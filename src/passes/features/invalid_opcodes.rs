//! Replaces derivatives and barriers that the module's stage cannot run.

use crate::error::Result;
use crate::grammar::{Class, Op};
use crate::ir::view::{Mode, StructType};
use crate::ir::{Capability, ExecutionMode, ExecutionModel as Stage, Inst, Ir, Section, Type, Value};
use crate::passes::Run;

/// Easy to spot in a debugger.
const FILLER: u64 = 0xDEAD_BEEF_DEAD_BEEF;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let model = ir.execution_model().filter(|&model| model != Stage::Kernel && !ir.has_capability(Capability::Linkage));
    let Some(model) = model else {
        run.warn("nothing is replaced, as the module is not a whole shader of one stage");
        return Ok(());
    };
    let groups_derivatives =
        ir.section(Section::ExecutionModes).filter_map(|inst| Mode::at(ir, inst)).any(|Mode { mode, .. }| {
            matches!(mode, ExecutionMode::DerivativeGroupQuadsKHR | ExecutionMode::DerivativeGroupLinearKHR)
        });
    let has_derivatives = model == Stage::Fragment || groups_derivatives;
    let has_barriers = ir.is_at_least(3)
        || matches!(
            model,
            Stage::TessellationControl
                | Stage::GLCompute
                | Stage::TaskNV
                | Stage::MeshNV
                | Stage::TaskEXT
                | Stage::MeshEXT
        );
    let is_invalid =
        |op: Op| if op == Op::ControlBarrier { !has_barriers } else { !has_derivatives && is_derivative(op) };

    let code = ir.all_code();
    for inst in code.filter(|&inst| is_invalid(ir[inst].op)).collect::<Vec<Inst>>() {
        run.warn(format_args!("removed {}, which this stage cannot run", ir[inst].op));
        if let Some(ty) = ir[inst].ty() {
            let value = filler(ir, ty);
            ir.replace(ir[inst].value(), value);
        } else {
            ir.remove(inst);
        }
    }
    Ok(())
}

fn is_derivative(op: Op) -> bool {
    let class = op.class();
    class == Class::Derivative || op == Op::ImageQueryLod || class == Class::Image && op.name().ends_with("ImplicitLod")
}

/// A sparse sample gives a struct of a code and a texel; everything else gives a scalar or a vector.
fn filler(ir: &mut Ir, ty: Type) -> Value {
    let Some(sparse) = StructType::of(ir, ty) else { return filled_lanes(ir, ty) };
    let members: Vec<Type> = sparse.members(ir).collect();
    let parts: Vec<Value> = members.into_iter().map(|member| filled_lanes(ir, member)).collect();
    ir.intern(Op::ConstantComposite, ty, &parts)
}

fn filled_lanes(ir: &mut Ir, ty: Type) -> Value {
    match ir.lanes(ty) {
        (lane, count) if ir.scalar(lane).is_none() || count > 16 => ir.null(ty),
        (lane, _) if lane == ty => ir.constant(ty, FILLER),
        (lane, count) => {
            let value = ir.constant(lane, FILLER);
            ir.intern(Op::ConstantComposite, ty, &vec![value; count as usize])
        }
    }
}
