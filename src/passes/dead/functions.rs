//! Removes the functions that nothing calls.

use crate::analysis::calls::{CallGraph, is_one_entry_point};
use crate::ir::{Func, Ir};

/// Removes the functions that no entry point or export needs.
#[inline]
pub fn remove_dead_functions(ir: &mut Ir) {
    if !is_one_entry_point(ir) {
        let graph = CallGraph::new(ir);
        keep_functions(ir, &graph.live());
        graph.give_back();
    }
}

/// Removes all functions but the `live` ones.
pub fn keep_functions(ir: &mut Ir, live: &[Func]) {
    if live.len() == ir.functions().count() {
        return;
    }
    let mut is_live = vec![false; ir.function_limit()];
    live.iter().for_each(|func| is_live[func.index()] = true);
    let dead: Vec<Func> = ir.functions().filter(|func| !is_live[func.index()]).collect();
    dead.into_iter().rev().for_each(|func| ir.remove_function(func));
}
