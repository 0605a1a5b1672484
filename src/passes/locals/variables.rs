//! Which variables the passes may turn into values.

use crate::grammar::Op;
use crate::ir::view::Variable;
use crate::ir::{Func, Ir, Marks, StorageClass, Type};

/// The function's variables that are not volatile.
pub fn variables(ir: &Ir, func: Func) -> impl Iterator<Item = Variable> {
    typed_variables(ir, func).map(|(variable, _)| variable)
}

/// [`variables`], each with the type that it holds.
pub fn typed_variables(ir: &Ir, func: Func) -> impl Iterator<Item = (Variable, Type)> {
    let start = ir.insts(ir.entry_block(func)).take_while(|&inst| {
        matches!(ir[inst].op, Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::Nop | Op::ExtInst)
    });
    start.filter_map(|inst| {
        let variable = Variable::at(ir, inst).filter(|variable| {
            variable.class == StorageClass::Function && !ir.marks(variable.result).intersects(Marks::VOLATILE)
        })?;
        Some((variable, ir.pointee(ir[inst].value_type())?))
    })
}
