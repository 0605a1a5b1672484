//! How often each function runs in one invocation.

use crate::analysis::calls::{CallGraph, is_one_entry_point};
use crate::grammar::Op;
use crate::ir::view::Call;
use crate::ir::{Block, Func, Ir};
use crate::support::tables::Table;

#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    /// Once, and nothing calls it.
    Alone,
    /// At most once.
    Once,
    Often,
}

impl Runs {
    pub fn of_functions(ir: &mut Ir) -> Table<Func, Runs> {
        let mut runs = Table::new(ir.function_limit(), Runs::Alone);
        if is_one_entry_point(ir) && !ir.all_code().any(|inst| ir[inst].op == Op::FunctionCall) {
            return runs;
        }
        let graph = CallGraph::new(ir);
        graph.roots.iter().for_each(|&root| runs[root] = Runs::Often);
        ir.entry_points().for_each(|entry| runs[entry.func] = Runs::Alone);
        for func in graph.reached(ir.functions()).into_iter().rev().filter(|&func| graph.callees(func).next().is_some())
        {
            let cfg = ir.cfg(func);
            let is_structured = cfg.has_constructs();
            for block in cfg.blocks() {
                let may_repeat = cfg.loop_of(block).is_some() || block != Block::ENTRY && !is_structured;
                for callee in ir.insts(cfg.label(block)).filter_map(|inst| ir.function(Call::at(ir, inst)?.function)) {
                    let is_first = runs[callee] == Runs::Alone && callee != func;
                    let is_once = is_first && !may_repeat && runs[func] != Runs::Often;
                    runs[callee] = if is_once { Runs::Once } else { Runs::Often };
                }
            }
        }
        runs
    }
}
