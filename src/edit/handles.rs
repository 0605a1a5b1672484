//! Some values are valid only where they are made, so a use elsewhere gets a copy of their instruction.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory;
use crate::grammar::{Class, Op};
use crate::ir::view::Load;
use crate::ir::{Field, Inst, Ir, StorageClass, Value};

/// Whether a use that the value no longer dominates must compute it again. Logical pointers, handles and numbers that are
/// only for storage may not pass through a phi. Nor may an address in a matrix, which gets its layout from the chain
/// that leads to it.
pub fn is_recomputed(ir: &Ir, value: Value) -> bool {
    let is_descriptor = |load: Load| ir.class_of(memory::root(ir, load.pointer)) == Some(StorageClass::UniformConstant);
    let ty = ir.type_of(value);
    (ir.is_barred_from_phis(ty) || memory::parent(ir, value).is_some() || ir.is_narrow(ty))
        && (matches!(effect(ir, ir.def(value)), Effect::Pure | Effect::Guarded)
            || Load::of(ir, value).is_some_and(is_descriptor))
}

/// Computes the value again before `anchor`.
pub fn copy_before(ir: &mut Ir, value: Value, anchor: Inst) -> Value {
    let result: Value = ir.fresh_id();
    let copy = ir.duplicate(ir.def(value), Some(result.into()));
    ir.move_before(copy, anchor);
    result
}

/// An image or a sampler may only be used in the block that loads or combines it. Gives `user` copies of those that
/// are made in another.
#[inline]
pub fn localize_handles(ir: &mut Ir, user: Inst) {
    if HANDLE_OPERANDS.into_iter().any(|at| stray_handle(ir, user, at).is_some()) {
        copy_stray_handles(ir, user);
    }
}

/// Every image instruction takes its image and its sampler first.
const HANDLE_OPERANDS: [usize; 2] = [0, 1];

#[inline]
fn stray_handle(ir: &Ir, user: Inst, at: usize) -> Option<Value> {
    let is_elsewhere = |handle: Value| ir.block_of(ir.def(handle)).is_some_and(|home| Some(home) != ir.block_of(user));
    let handle = ir.operand(user, at).filter(|&value| ir.is_image_or_sampler(ir.type_of(value)))?;
    (is_elsewhere(handle) && is_recomputed(ir, handle)).then_some(handle)
}

#[inline(never)]
fn copy_stray_handles(ir: &mut Ir, user: Inst) {
    // An image taken from a sampled image, which is made of two loads, needs the most in unfolded code.
    const MOST_COPIES: usize = 8;
    let (mut users, mut done) = (vec![user], 0);
    while let Some(&user) = users.get(done).filter(|_| users.len() <= MOST_COPIES) {
        done += 1;
        for at in HANDLE_OPERANDS {
            if let Some(handle) = stray_handle(ir, user, at) {
                let copy = copy_before(ir, handle, user);
                ir.set(user, Field::at(at), copy);
                users.push(ir.def(copy));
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
    let is_stray = |ir: &Ir, user: Inst, value: Value| {
        ir.op_of(value) == Op::SampledImage && ir.block_of(ir.def(value)) != ir.block_of(user)
    };
    let takes_image = |op: Op| op.class() == Class::Image || matches!(op, Op::CopyObject | Op::FunctionCall);
    let users = ir.scan_code(takes_image);
    let strays: Vec<Inst> = users.filter(|&user| ir.values(user).any(|value| is_stray(ir, user, value))).collect();
    for user in strays {
        for at in 0..ir.word_count(user) {
            if let Some(image) = ir.operand(user, at).filter(|&value| is_stray(ir, user, value)) {
                let copy = copy_before(ir, image, user);
                ir.set(user, Field::at(at), copy);
            }
        }
    }
}
