//! `--strength-reduction`. `docs/architecture.md` shows it as its example.

use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::Binary;
use crate::ir::{Decoration, Ir, Value};
use crate::passes::Run;

pub fn run(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let products = ir.all_insts().filter(|&inst| ir[inst].op == Op::IMul);
    let products: Vec<Binary> = products.filter_map(|inst| Binary::at(ir, inst)).collect();
    for Binary { inst, result, left, right } in products {
        let exponent = |factor: Value| ir.const_bits(factor).filter(|bits| bits.is_power_of_two()).map(u64::ilog2);
        let Some((exponent, shifted)) = exponent(left).zip(Some(right)).or(exponent(right).zip(Some(left))) else {
            continue;
        };
        let distance = ir.uint(exponent);
        // The factor may be the sign bit, and so negative.
        ir.remove_decoration(result, Decoration::NoSignedWrap);
        ir.rewrite(inst, Op::ShiftLeftLogical, (shifted, distance));
    }
    Ok(())
}
