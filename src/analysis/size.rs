//! How large a module is, by measures that debug information cannot sway.

use crate::grammar::Op;
use crate::ir::{Inst, Ir, Section};

/// The instructions in functions.
pub fn code_size(ir: &Ir) -> usize {
    ir.functions().flat_map(|func| ir.function_insts(func)).filter(|&inst| !ir.is_debug(inst)).count()
}

/// The words of the functions and the global variables, of the types and constants that they need, and of their
/// decorations. Other types and constants may be there for debug information alone. The module must be settled.
pub fn needed_words(ir: &Ir) -> usize {
    let (mut is_needed, mut words) = (vec![false; ir.bound() as usize], 0);
    let mut count = |is_needed: &mut [bool], inst: Inst| {
        let (ty, result) = (ir[inst].ty, ir[inst].result);
        words += 1 + usize::from(ty != 0) + usize::from(result != 0) + ir.arg_count(inst);
        if !ir.marks(result).is_empty() {
            words += ir.decorations(result).map(|decorated| 1 + ir.arg_count(decorated.inst)).sum::<usize>();
        }
        is_needed[ty as usize] = true;
        // Any other word counts as id 0, which saves a branch.
        let operands = ir.args(inst).iter().zip(ir.arg_kinds(inst));
        operands.for_each(|(&word, kind)| is_needed[(word * u32::from(kind.is_id())) as usize] = true);
    };
    for func in ir.functions() {
        ir.for_each_inst(func, |inst| {
            if !ir.is_debug(inst) && ir[inst].op != Op::Nop {
                count(&mut is_needed, inst);
            }
        });
    }
    for inst in ir.section_backwards(Section::Globals) {
        if ir[inst].op.is_variable() || ir[inst].result != 0 && is_needed[ir[inst].result as usize] {
            count(&mut is_needed, inst);
        }
    }
    words
}
