//! GLSL lets a tessellation control shader write an output only at `gl_InvocationID`, spelled just so.
//!
//! SPIRV-Cross spells a load that way unless it keeps the value in a temporary. It does that for a use at another
//! precision, and for a use outside the construct that loads it. Value numbering gives a load such uses, so the outputs
//! then get a load of their own, at the start of the function.

use crate::analysis::memory::{is_chain, parent, written_pointer};
use crate::analysis::uses::Uses;
use crate::ir::view::{Chain, Load, Variable};
use crate::ir::{Builder, BuiltIn, Cfg, ExecutionModel, Field, Func, Inst, Ir, Marks, StorageClass, Value};
use crate::support::tables::{SideMap, SideTable};

/// Of a [`Chain`].
const FIRST_INDEX: Field<Value> = Field::at(1);

#[inline]
pub fn mend(ir: &mut Ir) {
    if ir.has_stage(ExecutionModel::TessellationControl) {
        mend_functions(ir);
    }
}

#[cold]
fn mend_functions(ir: &mut Ir) {
    let uses = ir.may_have_marks(Marks::RELAXED_PRECISION).then(|| Uses::new(ir));
    ir.each_body(|ir, func| {
        if uses.is_some() || ir.has_branches(func) {
            mend_function(ir, func, uses.as_ref());
        }
    });
}

/// `uses` is `None` if all values have one precision.
fn mend_function(ir: &mut Ir, func: Func, uses: Option<&Uses>) {
    let cfg = ir.cfg(func);
    // By load, whether its users differ from it in precision. By variable, the load that is for outputs alone.
    let (mut is_mixed, mut own) = (SideTable::<Value, Option<bool>>::default(), SideMap::<Value, Value>::default());
    for write in ir.code(func).collect::<Vec<Inst>>() {
        let Some((chain, Load { inst: load, result: index, pointer: variable })) =
            written_pointer(ir, write).and_then(|pointer| vertex_index(ir, pointer))
        else {
            continue;
        };
        if let Some(uses) = uses.filter(|_| is_mixed.get(index).is_none()) {
            let is_relaxed = |inst: Inst| ir.result_marks(inst).intersects(Marks::RELAXED_PRECISION);
            let mut users = uses.of(index).filter(|&user| !is_chain(ir[user].op) && !ir.only_describes(user));
            is_mixed.set(index, Some(users.any(|user| is_relaxed(user) != is_relaxed(load))));
        }
        if is_mixed.get(index) == Some(true) || !is_in_scope(ir, &cfg, load, write) {
            let own_index = own.get(variable).unwrap_or_else(|| {
                let start = ir.body_start(ir.entry_block(func));
                Builder::before(start).load(ir, ir.type_of(index), variable)
            });
            own.insert(variable, own_index);
            ir.set(chain, FIRST_INDEX, own_index);
        }
    }
}

/// The access chain that picks a vertex of an output, and the load of `InvocationId` that is its index.
fn vertex_index(ir: &Ir, pointer: Value) -> Option<(Inst, Load)> {
    let upward = std::iter::successors(Some(pointer), |&at| parent(ir, at)).take(16);
    let mut chains = upward.filter_map(|pointer| Chain::of(ir, pointer));
    let (chain, variable) = chains.find_map(|chain| Some((chain, Variable::of(ir, chain.base)?)))?;
    let load = Load::of(ir, chain.indexes(ir).next()?)?;
    (variable.class == StorageClass::Output && ir.built_in(load.pointer) == Some(BuiltIn::InvocationId))
        .then_some((chain.inst, load))
}

/// Whether `user` is within the braces that source code would have around `def`.
fn is_in_scope(ir: &Ir, cfg: &Cfg, def: Inst, user: Inst) -> bool {
    let [home, block] = [def, user].map(|inst| cfg.block_of(ir, inst));
    let around = home.filter(|&home| cfg.is_loop_header(home)).or(cfg.place(home).construct);
    around.is_none_or(|header| cfg.construct_blocks(header).contains(block))
}
