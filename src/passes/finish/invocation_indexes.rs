//! GLSL lets a tessellation control shader write an output only at `gl_InvocationID`, spelled just so.
//!
//! SPIRV-Cross spells a load that way unless it keeps the value in a temporary. It does that for a use at another
//! precision, and for a use outside the construct that loads it. Value numbering gives a load such uses, so the outputs
//! then get a load of their own, at the start of the function.

use crate::analysis::effects::written_pointer;
use crate::analysis::pointers::{is_chain, parent};
use crate::analysis::uses::Uses;
use crate::grammar::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};
use crate::ir::{Cfg, Func, Id, Inst, Ir, Marks, SideTable};
use crate::support::graph::NONE;

#[inline]
pub fn mend(ir: &mut Ir) {
    if ir.entry_points().any(|entry| entry.model == ExecutionModel::TessellationControl) {
        let uses = Uses::new(ir);
        ir.each_body(|ir, func| mend_function(ir, func, &uses));
    }
}

#[cold]
fn mend_function(ir: &mut Ir, func: Func, uses: &Uses) {
    let cfg = ir.cfg(func);
    // By load, whether its users differ from it in precision. By variable, the load that is for outputs alone.
    let (mut is_mixed, mut own) = (SideTable::<Option<bool>>::default(), SideTable::<Id>::default());
    for write in ir.code(func).collect::<Vec<Inst>>() {
        let Some((chain, load)) = written_pointer(ir, write).and_then(|pointer| vertex_index(ir, pointer)) else {
            continue;
        };
        let (index, variable) = (ir[load].result, ir.arg(load, 0));
        if is_mixed.get(index).is_none() {
            let is_relaxed = |inst: Inst| ir.marks(ir[inst].result).any(Marks::RELAXED_PRECISION);
            let mut users = uses.of(index).filter(|&user| !is_chain(ir[user].op) && !ir.only_describes(user));
            is_mixed.set(index, Some(users.any(|user| is_relaxed(user) != is_relaxed(load))));
        }
        if is_mixed.get(index) == Some(true) || !is_in_scope(ir, &cfg, load, write) {
            if own.get(variable) == 0 {
                let start = ir.body_start(ir.entry_block(func));
                own.set(variable, ir.insert_before(start, Op::Load, ir[load].ty, &[variable]));
            }
            ir.set_arg(chain, 1, own.get(variable));
        }
    }
}

/// The access chain that picks a vertex of an output, and the load of `InvocationId` that is its index.
fn vertex_index(ir: &Ir, pointer: Id) -> Option<(Inst, Inst)> {
    let mut upward = std::iter::successors(Some(pointer), |&at| parent(ir, at)).take(16).map(|id| ir.def(id));
    let chain = upward.find(|&def| is_chain(ir[def].op) && ir.op_of(ir.arg(def, 0)) == Op::Variable)?;
    let load = ir.def(ir.arg(chain, 1));
    (ir.arg_of(ir.arg(chain, 0), 0) == StorageClass::Output
        && ir[load].op == Op::Load
        && ir.decoration_value(ir.arg(load, 0), Decoration::BuiltIn) == Some(BuiltIn::InvocationId))
    .then_some((chain, load))
}

/// Whether `user` is within the braces that source code would have around `def`.
fn is_in_scope(ir: &Ir, cfg: &Cfg, def: Inst, user: Inst) -> bool {
    let [home, block] = [def, user].map(|inst| cfg.number(ir.block_of(inst)));
    let around = if cfg.is_loop_header(home) { home } else { cfg.place(home).construct };
    around == NONE || cfg.construct_blocks(around).contains(&block)
}
