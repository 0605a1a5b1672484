//! Gives a struct or an array that outlives its scope a form that SPIRV-Cross can write as HLSL.
//!
//! SPIRV-Cross declares such a value ahead of the scope, and assigns it where it is computed. For an
//! `OpCompositeConstruct` that gives `x = { a, b };`, which HLSL allows only in a declaration. So the uses outside the
//! block take an `OpCopyObject`, which gives `T t = { a, b }; x = t;`.

use crate::grammar::Op;
use crate::ir::{Block, Builder, Cfg, Func, Id, Inst, Ir, Value};
use crate::support::tables::SideMap;

#[inline]
pub fn mend(ir: &mut Ir) {
    if ir.may_have([Op::SelectionMerge, Op::LoopMerge]) && ir.may_have([Op::CompositeConstruct]) {
        mend_functions(ir);
    }
}

#[inline(never)]
fn mend_functions(ir: &mut Ir) {
    let constructs = ir.all_insts().filter(|&inst| builds_aggregate(ir, inst));
    let mut functions: Vec<Func> = constructs.filter_map(|inst| ir.function_of(inst)).collect();
    functions.sort_unstable();
    functions.dedup();
    for func in functions {
        let cfg = ir.cfg(func);
        if cfg.has_constructs() {
            mend_function(ir, &cfg, func);
        }
    }
}

pub fn builds_aggregate(ir: &Ir, inst: Inst) -> bool {
    ir[inst].op == Op::CompositeConstruct && matches!(ir.op_of(ir[inst].value_type()), Op::TypeStruct | Op::TypeArray)
}

fn mend_function(ir: &mut Ir, cfg: &Cfg, func: Func) {
    let is_out_of_scope = |ir: &Ir, value: Value, used_in: Option<Block>| {
        builds_aggregate(ir, ir.def(value))
            && cfg.home_of(ir, value).zip(used_in).is_some_and(|(home, used_in)| !is_in_scope(cfg, home, used_in))
    };
    let mut uses: Vec<(Inst, Value)> = Vec::new();
    for user in ir.code(func).filter(|&user| !ir.is_non_semantic(user)) {
        if ir[user].op == Op::Phi {
            let far = ir.incoming(user).filter(|&(value, from)| is_out_of_scope(ir, value, cfg.block(from)));
            uses.extend(far.map(|(value, _)| (user, value)));
        } else {
            let far = ir.values(user).filter(|&value| is_out_of_scope(ir, value, cfg.block_of(ir, user)));
            uses.extend(far.map(|value| (user, value)));
        }
    }
    let mut copies: SideMap<Value, Value> = SideMap::default();
    for (user, value) in uses {
        let copy = copies.get(value).unwrap_or_else(|| {
            Builder::after(ir.def(value)).carrying(value).value(ir, Op::CopyObject, ir.type_of(value), value)
        });
        copies.insert(value, copy);
        ir.map_ids(user, |id: Id| if id == value { copy.into() } else { id });
    }
}

/// Whether the text of block `used_in` sees what the text of `home` declares.
fn is_in_scope(cfg: &Cfg, home: Block, used_in: Block) -> bool {
    let place = cfg.place(home);
    home == used_in
        || !cfg.is_loop_header(home)
            && !cfg.place(used_in).in_continue
            && place.construct.is_none_or(|header| cfg.construct_blocks(header).contains(used_in))
}
