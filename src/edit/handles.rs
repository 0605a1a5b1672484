//! Some values are valid only where they are made, so a use elsewhere gets a copy of their instruction.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers;
use crate::grammar::{Class, Op, StorageClass};
use crate::ir::{Id, Inst, Ir};

/// Logical pointers, handles and numbers that are only for storage may not pass through a phi. Nor may an address in a
/// matrix, which gets its layout from the chain that leads to it.
pub fn is_recomputed(ir: &Ir, def: Inst) -> bool {
    let loads_constant = || {
        let root = pointers::root(ir, ir.arg(def, 0));
        ir[def].op == Op::Load && ir.storage_class(ir.type_of(root)) == Some(StorageClass::UniformConstant)
    };
    let ty = ir[def].ty;
    (ir.is_barred_from_phis(ty) || pointers::parent(ir, ir[def].result).is_some() || ir.is_narrow(ty))
        && (matches!(effect(ir, def), Effect::Pure | Effect::Guarded) || loads_constant())
}

pub fn copy_before(ir: &mut Ir, def: Inst, anchor: Inst) -> Inst {
    let id = ir.fresh_id();
    let copy = ir.duplicate(def, id);
    ir.move_before(copy, anchor);
    copy
}

/// An image or a sampler may only be used in the block that loads or combines it. Gives `user` copies of those that
/// are made in another.
#[inline]
pub fn localize_handles(ir: &mut Ir, user: Inst) {
    if (0..2).any(|at| stray_handle(ir, user, at).is_some()) {
        copy_stray_handles(ir, user);
    }
}

#[inline]
fn stray_handle(ir: &Ir, user: Inst, at: usize) -> Option<Inst> {
    let def = ir.def(ir.arg(user, at) * u32::from(ir.arg_kinds(user).get(at)?.is_id()));
    (ir.is_image_or_sampler(ir[def].ty)
        && ![0, ir.block_of(user)].contains(&ir.block_of(def))
        && is_recomputed(ir, def))
    .then_some(def)
}

#[inline(never)]
fn copy_stray_handles(ir: &mut Ir, user: Inst) {
    // An image taken from a sampled image, which is made of two loads, needs the most in unfolded code.
    const MOST_COPIES: usize = 8;
    let (mut users, mut done) = (vec![user], 0);
    while let Some(&user) = users.get(done).filter(|_| users.len() <= MOST_COPIES) {
        done += 1;
        for at in 0..2 {
            if let Some(def) = stray_handle(ir, user, at) {
                let copy = copy_before(ir, def, user);
                ir.set_arg(user, at, ir[copy].result);
                users.push(copy);
            }
        }
    }
}

/// The validator enforces that rule for `OpSampledImage`, so after every pass each other block gets a copy.
#[inline]
pub fn localize_sampled_images(ir: &mut Ir) {
    if ir.may_have([Op::SampledImage]) && ir.functions().any(|func| ir.has_branches(func)) {
        copy_stray_images(ir);
    }
}

#[inline(never)]
fn copy_stray_images(ir: &mut Ir) {
    let is_stray =
        |inst: Inst, id: Id| ir.op_of(id) == Op::SampledImage && ir.block_of(ir.def(id)) != ir.block_of(inst);
    let takes_image = |op: Op| op.class() == Class::Image || matches!(op, Op::CopyObject | Op::FunctionCall);
    let users = ir.all_insts().filter(|&inst| takes_image(ir[inst].op));
    let strays: Vec<Inst> = users.filter(|&inst| ir.arg_ids(inst).any(|id| is_stray(inst, id))).collect();
    for user in strays {
        for at in 0..ir.arg_count(user) {
            let def = ir.def(ir.arg(user, at));
            if ir.arg_kinds(user)[at].is_id() && ir[def].op == Op::SampledImage && ir.block_of(def) != ir.block_of(user)
            {
                let copy = copy_before(ir, def, user);
                ir.set_arg(user, at, ir[copy].result);
            }
        }
    }
}
