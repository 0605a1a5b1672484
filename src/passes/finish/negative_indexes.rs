//! A logical pointer may not be indexed by a negative constant, even in code that never runs, and folding can make one.
//! An unsigned constant with the same bits is valid and means the same, as indexes are read as signed.

use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir, ScalarKind, Section};

#[inline]
pub fn mend(ir: &mut Ir) {
    if ir.may_have_negative_constant() {
        mend_chains(ir);
    }
}

#[inline(never)]
fn mend_chains(ir: &mut Ir) {
    if !ir.section(Section::Globals).any(|inst| ir[inst].op == Op::Constant && is_negative(ir, ir[inst].result)) {
        return;
    }
    let is_faulty = |&chain: &Inst| {
        first_index(ir[chain].op).is_some_and(|first| ir.arg_ids(chain).skip(first).any(|id| is_negative(ir, id)))
            && ir.is_barred_from_phis(ir[chain].ty)
    };
    for chain in ir.all_code().filter(is_faulty).collect::<Vec<Inst>>() {
        for at in first_index(ir[chain].op).unwrap_or(0)..ir.arg_count(chain) {
            let index = ir.arg(chain, at);
            if let (true, Some(scalar), Some(bits)) =
                (is_negative(ir, index), ir.scalar(ir.type_of(index)), ir.const_bits(index))
            {
                let ty = ir.int_type(scalar.width, false);
                let unsigned = ir.constant(ty, bits);
                ir.set_arg(chain, at, unsigned);
            }
        }
    }
}

/// The first operand of an access chain that picks a part. The one that steps over whole pointees may be negative.
fn first_index(op: Op) -> Option<usize> {
    match op {
        Op::AccessChain | Op::InBoundsAccessChain => Some(1),
        Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR => Some(2),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Some(3),
        _ => None,
    }
}

fn is_negative(ir: &Ir, id: Id) -> bool {
    let signed = || ir.scalar(ir.type_of(id)).filter(|scalar| scalar.kind == ScalarKind::Signed);
    ir.const_bits(id).is_some_and(|bits| signed().is_some_and(|scalar| scalar.sign_extend(bits) < 0))
}
