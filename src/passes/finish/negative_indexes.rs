//! A logical pointer may not be indexed by a negative constant, even in code that never runs, and folding can make one.
//! An unsigned constant with the same bits is valid and means the same, as indexes are read as signed.

use crate::grammar::Op;
use crate::ir::{Field, Inst, Ir, ScalarKind, Section, Signedness, Value};

#[inline]
pub fn mend(ir: &mut Ir) {
    if ir.may_have_negative_constant() {
        mend_chains(ir);
    }
}

#[inline(never)]
fn mend_chains(ir: &mut Ir) {
    if !ir.section(Section::Globals).any(|inst| has_top_bit(ir, inst) && is_negative(ir, ir[inst].value())) {
        return;
    }
    let negative_at = |ir: &Ir, chain: Inst, at: usize| {
        ir.operand(chain, at).filter(|&index| has_top_bit(ir, ir.def(index)) && is_negative(ir, index))
    };
    let is_faulty = |&chain: &Inst| {
        index_places(ir, chain).any(|at| negative_at(ir, chain, at).is_some())
            && ir.is_barred_from_phis(ir[chain].value_type())
    };
    if !ir.scan_code(|op| first_index(op).is_some()).any(|inst| is_faulty(&inst)) {
        return;
    }
    for chain in ir.all_code().filter(is_faulty).collect::<Vec<Inst>>() {
        for at in index_places(ir, chain) {
            if let Some(index) = negative_at(ir, chain, at)
                && let Some((scalar, bits)) = ir.scalar(ir.type_of(index)).zip(ir.const_bits(index))
            {
                let ty = ir.int_type(scalar.width, Signedness::Unsigned);
                let unsigned = ir.constant(ty, bits);
                ir.set(chain, Field::at(at), unsigned);
            }
        }
    }
}

/// The operands that pick a part, if this is an access chain. The one that steps over whole pointees may be negative.
pub fn index_places(ir: &Ir, inst: Inst) -> std::ops::Range<usize> {
    first_index(ir[inst].op).map_or(0..0, |first| first..ir.word_count(inst))
}

#[inline]
fn first_index(op: Op) -> Option<usize> {
    use Op::*;
    match op {
        AccessChain | InBoundsAccessChain => Some(1),
        PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => Some(2),
        UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => Some(3),
        _ => None,
    }
}

/// A quick test that every negative constant passes, as a narrow one extends its sign.
#[inline]
fn has_top_bit(ir: &Ir, inst: Inst) -> bool {
    ir[inst].op == Op::Constant && ir.words(inst).last() >= Some(&(1 << 31))
}

fn is_negative(ir: &Ir, value: Value) -> bool {
    let signed = || ir.scalar(ir.type_of(value)).filter(|scalar| scalar.kind == ScalarKind::Signed);
    ir.const_bits(value).is_some_and(|bits| signed().is_some_and(|scalar| scalar.sign_extend(bits) < 0))
}
