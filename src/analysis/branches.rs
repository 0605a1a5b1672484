//! Where branches go.

use crate::grammar::Kind;
use crate::ir::view::{BranchIf, Choice, Switch};
use crate::ir::{Inst, Ir, Label, Operand};

/// The one target that the block's conditional branch or switch can take.
#[inline]
pub fn sole_target(ir: &Ir, block: Label) -> Option<Label> {
    let Choice { inst, selector } = Choice::at(ir, ir.terminator(block))?;
    match ir.const_bits(selector) {
        Some(bits) => target_when(ir, inst, bits),
        None => {
            let mut targets = ir.successors(block);
            targets.next().filter(|&first| targets.all(|other| other == first))
        }
    }
}

/// Where a conditional branch or a switch goes when its selector has these bits.
pub fn target_when(ir: &Ir, branch: Inst, bits: u64) -> Option<Label> {
    match BranchIf::at(ir, branch) {
        Some(branch) => Some(if bits == 0 { branch.on_false } else { branch.on_true }),
        None => Switch::at(ir, branch).map(|switch| switch_target(ir, switch, bits)),
    }
}

fn switch_target(ir: &Ir, switch: Switch, selector: u64) -> Label {
    let mask = ir.scalar(ir.type_of(switch.selector)).map_or(u64::MAX, |scalar| scalar.mask());
    // Each case is a literal of one or two words, and a label.
    let width = if ir.kinds(switch.inst).get(3) == Some(&Kind::Continued) { 2 } else { 1 };
    let value = |case: &[u32]| case[..width].iter().rev().fold(0u64, |bits, &word| bits << 32 | u64::from(word));
    let found = ir.words_from(switch.inst, 2).chunks_exact(width + 1).find(|case| value(case) & mask == selector);
    found.map_or(switch.default, |case| ir.resolve(Label::from_word(case[width])))
}
