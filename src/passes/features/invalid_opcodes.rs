//! Replaces derivatives and barriers that the module's stage cannot run.

use crate::error::Result;
use crate::grammar::{Capability, Class, ExecutionMode, ExecutionModel, Op};
use crate::ir::{Id, Inst, Ir, Section};
use crate::passes::Run;

/// Easy to spot in a debugger.
const FILLER: u64 = 0xDEAD_BEEF_DEAD_BEEF;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    use ExecutionModel::*;
    let model = ir.execution_model().filter(|&model| model != Kernel && !ir.has_capability(Capability::Linkage));
    let Some(model) = model else {
        run.warn("nothing is replaced, as the module is not a whole shader of one stage");
        return Ok(());
    };
    let groups_derivatives = ir.section(Section::ExecutionModes).any(|inst| {
        matches!(ir.arg(inst, 1), ExecutionMode::DerivativeGroupQuadsKHR | ExecutionMode::DerivativeGroupLinearKHR)
    });
    let has_derivatives = model == Fragment || groups_derivatives;
    let has_barriers =
        ir.is_at_least(3) || matches!(model, TessellationControl | GLCompute | TaskNV | MeshNV | TaskEXT | MeshEXT);
    let is_invalid =
        |op: Op| if op == Op::ControlBarrier { !has_barriers } else { !has_derivatives && is_derivative(op) };

    let code = ir.all_code();
    for inst in code.filter(|&inst| is_invalid(ir[inst].op)).collect::<Vec<Inst>>() {
        run.warn(format_args!("removed {}, which this stage cannot run", ir[inst].op));
        if ir[inst].ty == 0 {
            ir.remove(inst);
        } else {
            let value = filler(ir, ir[inst].ty);
            ir.replace(ir[inst].result, value);
        }
    }
    Ok(())
}

fn is_derivative(op: Op) -> bool {
    let class = op.class();
    class == Class::Derivative || op == Op::ImageQueryLod || class == Class::Image && op.name().ends_with("ImplicitLod")
}

/// A sparse sample gives a struct of a code and a texel; everything else gives a scalar or a vector.
fn filler(ir: &mut Ir, ty: Id) -> Id {
    if ir.op_of(ty) != Op::TypeStruct {
        return filled_lanes(ir, ty);
    }
    let members: Vec<Id> = ir.arg_ids(ir.def(ty)).collect();
    let parts: Vec<Id> = members.into_iter().map(|member| filled_lanes(ir, member)).collect();
    ir.intern(Op::ConstantComposite, ty, &parts)
}

fn filled_lanes(ir: &mut Ir, ty: Id) -> Id {
    match ir.lanes(ty) {
        (lane, count) if ir.scalar(lane).is_none() || count > 16 => ir.null(ty),
        (lane, _) if lane == ty => ir.constant(ty, FILLER),
        (lane, count) => {
            let value = ir.constant(lane, FILLER);
            ir.intern(Op::ConstantComposite, ty, &vec![value; count as usize])
        }
    }
}
