//! Restores dominance after control flow has changed.

use rustc_hash::FxHashMap;

use crate::edit::handles::{copy_before, is_recomputed};
use crate::grammar::Op;
use crate::ir::{Builder, Field, Func, Inst, Ir, Label, ScalarKind, Signedness, StorageClass, Type, Value};
use crate::passes::locals::ssa::{Promote, Ssa};

/// A variable that holds the latest result of an instruction.
#[derive(Clone, Copy)]
struct Spill {
    variable: Value,
    /// The type that it holds.
    ty: Type,
}

/// Makes every definition dominate its uses again. A use gets the value from the last time that the definition ran.
pub fn restore_dominance(ir: &mut Ir, func: Func, ssa: &mut Ssa) {
    let (cfg, first_new) = (ir.cfg(func), ir.next_id());
    let mut spills: FxHashMap<Value, Spill> = FxHashMap::default();
    let mut users: Vec<Inst> = ir.code(func).collect();
    let mut copies_left = 16 * users.len();
    users.reverse();
    while let Some(user) = users.pop() {
        for at in 0..ir.word_count(user) {
            let Some(value) = ir.operand(user, at).and_then(|id| ir.as_value(id)).filter(|&value| ir.exists(value))
            else {
                continue;
            };
            // A phi uses a value at the end of the block that the next operand names.
            let is_phi = ir[user].op == Op::Phi;
            let place = if is_phi { ir.operand(user, at + 1) } else { ir.block_of(user) };
            let (Some(home), Some(place)) = (ir.block_of(ir.def(value)), place) else { continue };
            if home == place || !cfg.is_reachable(cfg.block(place)) || cfg.dominates(cfg.block(home), cfg.block(place))
            {
                continue;
            }
            if ir.is_debug(user) {
                ir.remove(user);
                break;
            }
            let anchor = if is_phi || ir[user].op.is_terminator() { ir.body_end(place) } else { user };
            let replacement = if is_recomputed(ir, value) && copies_left > 0 {
                copies_left -= 1;
                let copy = copy_before(ir, value, anchor);
                users.push(ir.def(copy));
                copy
            } else {
                let Spill { variable, ty } = *spills.entry(value).or_insert_with(|| spill(ir, func, value, home));
                let loaded = Builder::before(anchor).load(ir, ty, variable);
                convert(ir, loaded, ir.type_of(value), anchor)
            };
            ir.set(user, Field::at(at), replacement);
        }
    }
    if !spills.is_empty() {
        ssa.run(ir, func, Promote { first_id: Some(first_new), ..Promote::ALL });
    }
}

/// Stores the value, which block `home` defines, in a new variable: at 32 bits if it [`Ir::is_narrow`].
fn spill(ir: &mut Ir, func: Func, value: Value, home: Label) -> Spill {
    let (def, mut ty) = (ir.def(value), ir.type_of(value));
    let (component, count) = ir.lanes(ty);
    if let Some(scalar) = ir.scalar(component).filter(|_| ir.is_narrow(ty)) {
        let wide = match scalar.kind {
            ScalarKind::Signed => ir.int_type(32, Signedness::Signed),
            ScalarKind::Unsigned => ir.int_type(32, Signedness::Unsigned),
            _ => ir.intern_type(Op::TypeFloat, 32u32),
        };
        ty = ir.vector_type(wide, count.max(1));
    }
    let variable = Builder::at_start(ir.entry_block(func)).carrying(value).variable(ir, StorageClass::Function, ty);
    let after = if ir[def].op == Op::Phi { ir.body_start(home) } else { ir.next(def) };
    let stored = convert(ir, value, ty, after);
    Builder::before(after).store(ir, variable, stored);
    Spill { variable, ty }
}

/// `value` at the width of `ty`.
fn convert(ir: &mut Ir, value: Value, ty: Type, anchor: Inst) -> Value {
    let op = match ir.scalar(ir.lanes(ty).0).map(|scalar| scalar.kind) {
        _ if ir.type_of(value) == ty => return value,
        Some(ScalarKind::Signed) => Op::SConvert,
        Some(ScalarKind::Unsigned) => Op::UConvert,
        _ => Op::FConvert,
    };
    Builder::before(anchor).value(ir, op, ty, value)
}
