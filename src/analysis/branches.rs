//! Where branches go.

use crate::grammar::{Kind, Op};
use crate::ir::{Cfg, Id, Inst, Ir};
use crate::support::graph::NONE;

/// The one target that the block's conditional branch or switch can take.
#[inline]
pub fn sole_target(ir: &Ir, block: Id) -> Option<Id> {
    let last = ir.terminator(block);
    match ir[last].op {
        Op::BranchConditional if ir.arg(last, 1) == ir.arg(last, 2) => Some(ir.arg(last, 1)),
        Op::BranchConditional | Op::Switch if let Some(bits) = ir.const_bits(ir.arg(last, 0)) => {
            Some(target_when(ir, last, bits))
        }
        Op::Switch => ir.successors(block).all(|to| to == ir.arg(last, 1)).then(|| ir.arg(last, 1)),
        _ => None,
    }
}

/// Where a conditional branch or a switch goes when its first operand has these bits.
pub fn target_when(ir: &Ir, branch: Inst, bits: u64) -> Id {
    if ir[branch].op == Op::Switch {
        switch_target(ir, branch, bits)
    } else {
        ir.arg(branch, 1 + usize::from(bits == 0))
    }
}

fn switch_target(ir: &Ir, switch: Inst, selector: u64) -> Id {
    let mask = ir.scalar(ir.type_of(ir.arg(switch, 0))).map_or(u64::MAX, |scalar| scalar.mask());
    let width = if ir.arg_kinds(switch).get(3) == Some(&Kind::Continued) { 2 } else { 1 };
    let value = |case: &[u32]| case[..width].iter().rev().fold(0u64, |bits, &word| bits << 32 | u64::from(word));
    let found = ir.args_from(switch, 2).chunks_exact(width + 1).find(|case| value(case) & mask == selector);
    found.map_or(ir.arg(switch, 1), |case| ir.resolve(case[width]))
}

/// The header of the innermost construct that the block's terminator belongs to.
pub fn owner(cfg: &Cfg, block: u32) -> u32 {
    let place = cfg.place(block);
    if place.merge != NONE { block } else { place.construct }
}
