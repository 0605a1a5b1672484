//! Restores dominance after control flow has changed.

use rustc_hash::FxHashMap;

use crate::edit::handles::{copy_before, is_recomputed};
use crate::grammar::{Decoration, Op};
use crate::ir::{Func, Id, Inst, Ir, ScalarKind};
use crate::passes::locals::ssa::{Promote, Ssa};
use crate::support::graph::NONE;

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
