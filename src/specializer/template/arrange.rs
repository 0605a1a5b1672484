//! Decides whether a module can have a template, and gives it the form that one counts on.

use crate::analysis::floats::needs_invariance;
use crate::grammar::Op;
use crate::ir::view::DebugValue;
use crate::ir::{Capability, ExecutionModel, Inst, Ir, Label, Section, ShaderDebugInfo};
use crate::passes::finish::PhiOrder;
use crate::passes::values::fold::Numbers;

/// Gives the sorted headers of the loops whose phis have no order that survives all folding. `None` if only the recipe can
/// specialize the module.
pub fn arrange(ir: &mut Ir) -> Option<Vec<Label>> {
    if !is_suitable(ir) {
        return None;
    }
    if ir.may_have([Op::DecorationGroup]) {
        ir.flatten_groups();
    }
    hoist_numbers(ir);
    add_stand_ins(ir);
    let (mut order, mut tangled) = (PhiOrder::default(), Vec::new());
    ir.each_body(|ir, func| {
        let cfg = ir.cfg(func);
        for header in cfg.blocks().filter(|&block| cfg.is_loop_header(block)) {
            if !order.order_for_any_folding(ir, &cfg, header) {
                tangled.push(cfg.label(header));
            }
        }
    });
    tangled.sort_unstable();
    ir.settle().ok().map(|()| tangled)
}

fn is_suitable(ir: &Ir) -> bool {
    // Two shaders with one invariant output must not take different ways.
    !needs_invariance(ir)
        // Only a shader is sure to be structured.
        && ir.has_capability(Capability::Shader)
        // Its outputs need their index in a certain form.
        && ir.entry_points().all(|entry| entry.model != ExecutionModel::TessellationControl)
        && ir.section(Section::Graphs).next().is_none()
        && ir.functions().all(|func| ir.trailer(func).next().is_none())
        && ir.all_insts().all(|inst| {
            !ir.is_continued(inst) && (ir[inst].op != Op::Phi || !ir.is_barred_from_phis(ir[inst].value_type()))
        })
}

/// Puts the plain scalars and vectors and their types before the first specialization constant. There, a call can write
/// all the constants that it makes, and any specialization constant can give way to a plain one.
fn hoist_numbers(ir: &mut Ir) {
    let mut globals = ir.section(Section::Globals).skip_while(|&inst| !ir[inst].op.is_spec_constant());
    let Some(first) = globals.next() else { return };
    let is_number = |&inst: &Inst| match ir[inst].op {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat => true,
        Op::TypeVector => ir.operand(inst, 0).is_some_and(|component| ir.scalar(component).is_some()),
        op => op.is_constant() && ir[inst].ty().is_some() && Numbers::read(ir, ir[inst].value()).is_some(),
    };
    for inst in globals.filter(is_number).collect::<Vec<Inst>>() {
        ir.move_before(inst, first);
    }
}

/// A description of a value that goes names an `OpUndef` instead.
fn add_stand_ins(ir: &mut Ir) {
    let described = ir.all_code().filter(|&inst| ir.debug_op(inst) == Some(ShaderDebugInfo::DebugValue));
    for DebugValue { value, .. } in described.filter_map(|inst| DebugValue::at(ir, inst)).collect::<Vec<_>>() {
        if ir.can_be_undefined(ir.type_of(value)) {
            ir.undef(ir.type_of(value));
        }
    }
}
