//! Which variables the passes may turn into values.

use crate::grammar::Op;
use crate::ir::view::Variable;
use crate::ir::{Func, Ir, Marks, StorageClass, Type};

/// The function's variables that are not volatile.
pub fn variables(ir: &Ir, func: Func) -> impl Iterator<Item = Variable> {
    typed_variables(ir, func).map(|(variable, _)| variable)
}

/// False only if [`variables`] is empty.
#[inline]
pub fn may_have_variables(ir: &Ir, func: Func) -> bool {
    ir.insts(ir.entry_block(func)).next().is_some_and(|first| may_lead_variables(ir[first].op))
}

#[inline]
fn may_lead_variables(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::Nop | Op::ExtInst)
}

/// [`variables`], each with the type that it holds.
pub fn typed_variables(ir: &Ir, func: Func) -> impl Iterator<Item = (Variable, Type)> {
    let start = ir.insts(ir.entry_block(func)).take_while(|&inst| may_lead_variables(ir[inst].op));
    start.filter_map(|inst| {
        let variable = Variable::at(ir, inst).filter(|variable| {
            variable.class == StorageClass::Function && !ir.marks(variable.result).intersects(Marks::VOLATILE)
        })?;
        Some((variable, ir.pointee(ir[inst].value_type())?))
    })
}
