//! The functions of a legal module that cannot be inlined without a phi of handles.

use rustc_hash::FxHashSet;

use super::resources::Resources;
use crate::analysis::calls::CallGraph;
use crate::grammar::Op;
use crate::ir::view::Function;
use crate::ir::{Func, FunctionControl, Inst, Ir, StorageClass};
use crate::passes::Run;
use crate::passes::calls::returns;

/// Those whose returns would have to be merged, and that return a handle or get one from a call that stays: such a
/// handle cannot be loaded again after the merge. `live` has each function after all that it calls.
pub fn functions_to_keep(ir: &mut Ir, graph: &CallGraph, live: &[Func], run: &Run) -> Vec<Func> {
    let returns_handle = |ir: &Ir, func: Func| {
        let ty = ir.without_arrays(ir[ir.function_def(func)].value_type());
        ir.is_handle(ty) || ir.op_of(ty) == Op::TypeStruct && ir.contains_type(ty, |part| ir.is_handle(part))
    };
    if !live.iter().any(|&func| returns_handle(ir, func)) || needs_legalizing(ir, run) {
        return Vec::new();
    }
    // The functions that leave their callers with a handle from a call.
    let (mut givers, mut kept) = (FxHashSet::default(), Vec::new());
    for &func in live {
        let (is_given, gives) = (graph.callees(func).any(|callee| givers.contains(&callee)), returns_handle(ir, func));
        let is_kept = (is_given || gives) && ir.has_branches(func) && {
            let cfg = ir.cfg(func);
            returns::is_needed(ir, &cfg)
        };
        let stays = !ir.has_body(func)
            || Function::at(ir, ir.function_def(func))
                .is_some_and(|it| it.control.contains(FunctionControl::DontInline));
        kept.extend(is_kept.then_some(func));
        givers.extend((if is_kept || stays { gives } else { is_given }).then_some(func));
    }
    kept
}

/// Inlining may be all that such a module lacks.
fn needs_legalizing(ir: &Ir, run: &Run) -> bool {
    if run.options.validate && !run.options.validator.before_hlsl_legalization {
        return false;
    }
    let is_own = |inst: Inst| {
        ir[inst].op == Op::Variable
            && matches!(ir.class_of(ir[inst].value()), Some(StorageClass::Function | StorageClass::Private))
    };
    Resources::of(ir).is_some_and(|resources| ir.all_insts().any(|inst| is_own(inst) && resources.is_choice(ir, inst)))
}
