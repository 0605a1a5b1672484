//! Removes the functions that nothing calls.

use crate::analysis::calls::{CallGraph, is_one_entry_point};
use crate::ir::{Func, Ir};
use crate::support::tables::Table;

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
    let mut is_live = Table::new(ir.function_limit(), false);
    live.iter().for_each(|&func| is_live[func] = true);
    let mut dead: Vec<Func> = Vec::with_capacity(ir.function_limit() - live.len());
    dead.extend(ir.functions().filter(|&func| !is_live[func]));
    dead.into_iter().rev().for_each(|func| ir.remove_function(func));
}
