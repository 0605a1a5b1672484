//! Which variables the passes may turn into values.

use crate::grammar::{Op, StorageClass};
use crate::ir::{Func, Inst, Ir, Marks};

/// The function's variables that are not volatile.
pub fn variables(ir: &Ir, func: Func) -> impl Iterator<Item = Inst> {
    let start = ir.insts(ir.entry_block(func)).take_while(|&inst| {
        matches!(ir[inst].op, Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::Nop | Op::ExtInst)
    });
    start.filter(|&inst| {
        ir[inst].op == Op::Variable
            && ir.arg(inst, 0) == StorageClass::Function
            && ir.pointee(ir[inst].ty) != 0
            && !ir.marks(ir[inst].result).any(Marks::VOLATILE)
    })
}
