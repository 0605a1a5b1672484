//! The named passes that fold, propagate and number values.

use super::number::Jobs;
use crate::error::Result;
use crate::grammar::{Decoration, Op};
use crate::ir::{Inst, Ir};
use crate::passes::Run;
use crate::passes::each_body;
use crate::passes::locals::variables::variables;
use crate::pipeline::engines::Engines;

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

fn walk(ir: &mut Ir, run: &mut Run, jobs: Jobs) -> Result<()> {
    let Engines { numbering, kinds, .. } = run.engines;
    each_body(ir, |ir, func| {
        if !jobs.only_locals || variables(ir, func).chain(ir.params(func)).next().is_some() {
            numbering.run(ir, func, kinds, None, jobs);
        }
    })
}

pub fn forward_in_blocks(ir: &mut Ir, run: &mut Run) -> Result<()> {
    walk(ir, run, Jobs { number: false, forward: true, only_locals: true, across_blocks: false })
}

pub fn number_values(ir: &mut Ir, run: &mut Run) -> Result<()> {
    walk(ir, run, Jobs { forward: false, ..Jobs::ALL })
}

pub fn number_values_in_blocks(ir: &mut Ir, run: &mut Run) -> Result<()> {
    walk(ir, run, Jobs { forward: false, across_blocks: false, ..Jobs::ALL })
}
