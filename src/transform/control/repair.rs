//! Restores the rules on where a value may be used, after control flow has changed.

use rustc_hash::FxHashMap;

use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers;
use crate::grammar::{Class, Decoration, Op, StorageClass};
use crate::graph::NONE;
use crate::ir::{Func, Id, Inst, Ir, ScalarKind};
use crate::transform::locals::ssa::{Promote, Ssa};

/// Makes every definition dominate its uses again. A use gets the value from the last time that the definition ran.
pub fn restore_dominance(ir: &mut Ir, func: Func) {
    let (cfg, first_new) = (ir.cfg(func), ir.bound());
    let mut variables: FxHashMap<Id, Id> = FxHashMap::default();
    let mut users: Vec<Inst> = ir.code(func).collect();
    let mut copies_left = 16 * users.len();
    users.reverse();
    while let Some(user) = users.pop() {
        for at in 0..ir.arg_count(user) {
            let value = ir.arg(user, at);
            if !ir.arg_kinds(user)[at].is_id() || ir.type_of(value) == 0 || !ir.exists(value) {
                continue;
            }
            let (def, is_phi) = (ir.def(value), ir[user].op == Op::Phi);
            let (home, place) = (ir.block_of(def), if is_phi { ir.arg(user, at + 1) } else { ir.block_of(user) });
            if home == 0 || home == place || cfg.number(place) == NONE || !cfg.is_reachable(cfg.number(place)) {
                continue;
            }
            if cfg.dominates(cfg.number(home), cfg.number(place)) {
                continue;
            }
            if ir.is_debug(user) {
                ir.remove(user);
                break;
            }
            let anchor = if is_phi || ir[user].op.is_terminator() { ir.body_end(place) } else { user };
            let replacement = if is_recomputed(ir, def) && copies_left > 0 {
                copies_left -= 1;
                let copy = copy_before(ir, def, anchor);
                users.push(copy);
                ir[copy].result
            } else {
                let variable = *variables.entry(value).or_insert_with(|| spill(ir, func, def));
                let loaded = ir.insert_before(anchor, Op::Load, ir.pointee(ir.type_of(variable)), &[variable]);
                convert(ir, loaded, ir[def].ty, anchor)
            };
            ir.set_arg(user, at, replacement);
        }
    }
    if !variables.is_empty() {
        Ssa::default().run(ir, func, Promote { first_id: first_new, ..Promote::ALL });
    }
}

/// Logical pointers, handles and numbers that are only for storage may not pass through a phi. Nor may an address in a
/// matrix, which gets its layout from the chain that leads to it.
fn is_recomputed(ir: &Ir, def: Inst) -> bool {
    let loads_constant = || {
        let root = pointers::root(ir, ir.arg(def, 0));
        ir[def].op == Op::Load && ir.storage_class(ir.type_of(root)) == Some(StorageClass::UniformConstant)
    };
    let ty = ir[def].ty;
    (ir.is_barred_from_phis(ty) || pointers::parent(ir, ir[def].result).is_some() || ir.is_narrow(ty))
        && (matches!(effect(ir, def), Effect::Pure | Effect::Guarded) || loads_constant())
}

fn copy_before(ir: &mut Ir, def: Inst, anchor: Inst) -> Inst {
    let id = ir.fresh_id();
    let copy = ir.duplicate(def, id);
    ir.move_before(copy, anchor);
    copy
}

/// A variable that holds the instruction's latest result, at 32 bits if it [`Ir::is_narrow`].
fn spill(ir: &mut Ir, func: Func, def: Inst) -> Id {
    let (value, mut ty) = (ir[def].result, ir[def].ty);
    let (component, count) = ir.lanes(ty);
    if let Some(scalar) = ir.scalar(component).filter(|_| ir.is_narrow(ty)) {
        ty = if scalar.is_integer() {
            ir.int_type(32, scalar.kind == ScalarKind::Signed)
        } else {
            ir.intern(Op::TypeFloat, 0, &[32])
        };
        ty = if count > 1 { ir.vector_type(ty, count) } else { ty };
    }
    let variable = ir.add_local(func, ty);
    ir.copy_decorations(value, variable, |kind| matches!(kind, Decoration::RelaxedPrecision | Decoration::NonUniform));
    let after = if ir[def].op == Op::Phi { ir.body_start(ir.block_of(def)) } else { ir.next(def) };
    let stored = convert(ir, value, ty, after);
    ir.insert_before(after, Op::Store, 0, &[variable, stored]);
    variable
}

/// `value` at the width of `ty`.
fn convert(ir: &mut Ir, value: Id, ty: Id, anchor: Inst) -> Id {
    let op = match ir.scalar(ir.lanes(ty).0).map(|scalar| scalar.kind) {
        _ if ir.type_of(value) == ty => return value,
        Some(ScalarKind::Signed) => Op::SConvert,
        Some(ScalarKind::Unsigned) => Op::UConvert,
        _ => Op::FConvert,
    };
    ir.insert_before(anchor, op, ty, &[value])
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
