//! Passes over values and constants.

pub mod access_chains;
pub mod constants;
pub mod load_size;
pub mod specialization;

use super::Run;
use super::control::each_body;
use crate::error::Result;
use crate::grammar::{Decoration, Op};
use crate::ir::{Inst, Ir};

/// A fold inside a loop can enable one at its header, so a function is walked again, up to this many times.
const MAX_ROUNDS: usize = 8;

pub fn simplify(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let folder = run.engines.folder.start(ir, true);
    each_body(ir, |ir, func| {
        for _ in 0..MAX_ROUNDS {
            let before = ir.edits();
            folder.fold_function(ir, func);
            if ir.edits() == before {
                break;
            }
        }
    })
}

pub fn propagate_constants(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let folder = run.engines.folder.start(ir, false);
    each_body(ir, |ir, func| _ = run.engines.ccp.run(ir, folder, func))
}

pub fn reduce_strength(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let is_product = |&inst: &Inst| ir[inst].op == Op::IMul;
    let products: Vec<Inst> = ir.all_insts().filter(is_product).collect();
    for inst in products {
        let exponent =
            |at: usize| Some((at, ir.const_bits(ir.arg(inst, at)).filter(|bits| bits.is_power_of_two())?.ilog2()));
        if let Some((at, exponent)) = exponent(0).or_else(|| exponent(1)) {
            let args = [ir.arg(inst, 1 - at), ir.uint(exponent)];
            // The factor may be the sign bit, and so negative.
            ir.remove_decoration(ir[inst].result, Decoration::NoSignedWrap);
            ir.rewrite(inst, Op::ShiftLeftLogical, &args);
        }
    }
    Ok(())
}
