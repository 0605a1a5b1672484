//! Which function needs which.

use std::cell::RefCell;

use super::effects::{Effect, of_op};
use crate::grammar::Op;
use crate::ir::{Func, Ir, Section};
use crate::support::graph::reach::{ItemUse, items_by_root};
use crate::support::graph::{Graph, Search};
use crate::support::spare::{Spare, refill, shelve};
use crate::support::tables::Key;

#[derive(Default)]
pub struct CallGraph {
    /// By function: an edge for each call, and for each other mention of a function in code.
    graph: Graph,
    functions: Vec<Option<Func>>,
    /// Those that must stay as they are called from outside: entry points, exports, and any used other than by a call.
    pub roots: Vec<Func>,
    search: RefCell<Search>,
}

shelve!(CallGraph);

impl CallGraph {
    pub fn new(ir: &Ir) -> CallGraph {
        let CallGraph { mut graph, mut functions, mut roots, search } = CallGraph::take();
        refill(&mut functions, ir.function_limit(), None);
        ir.functions().for_each(|func| functions[func.index()] = Some(func));
        roots.clear();
        roots.extend(ir.entry_points().map(|entry| entry.func));
        graph.clear();
        for &slot in &functions {
            if let Some(func) = slot {
                roots.extend(ir.is_exported(ir.function_id(func)).then_some(func));
                for block in ir.blocks(func) {
                    for inst in ir.insts(block).filter(|&inst| may_name_function(ir[inst].op)) {
                        let is_call = ir[inst].op == Op::FunctionCall;
                        for (at, id) in ir.ids(inst).enumerate() {
                            if let Some(callee) = ir.function(id) {
                                graph.push_edge(callee.index() as u32);
                                roots.extend((!is_call || at > 0).then_some(callee));
                            }
                        }
                    }
                }
            }
            graph.end_node();
        }
        if functions.len() > 1 {
            let pointers = ir.section(Section::Globals).filter(|&inst| ir[inst].op == Op::ConstantFunctionPointerINTEL);
            roots.extend(pointers.filter_map(|inst| ir.function(ir.operand(inst, 0)?)));
        }
        roots.sort_unstable();
        roots.dedup();
        CallGraph { graph, functions, roots, search }
    }

    /// Leaves its memory to the thread.
    pub fn give_back(self) {
        let size = self.functions.len().max(self.graph.edge_count()).max(self.roots.capacity());
        self.keep(size);
    }

    /// What the function calls, once for each call.
    pub fn callees(&self, func: Func) -> impl Iterator<Item = Func> {
        self.graph.edges(func.index() as u32).iter().filter_map(|&at| self.functions[at as usize])
    }

    /// The functions that `from` need, themselves included. Outside recursion, each comes after all that it calls.
    pub fn reached(&self, from: impl IntoIterator<Item = Func>) -> Vec<Func> {
        let mut search = self.search.borrow_mut();
        search.run(&self.graph, from.into_iter().map(|func| func.index() as u32));
        let mut reached = Vec::with_capacity(search.postorder.len());
        reached.extend(search.postorder.iter().filter_map(|&at| self.functions[at as usize]));
        reached
    }

    /// By [`Key::index`] of each root, the items that it or the functions that it needs use, in order. For all entry
    /// points, this takes the place of a [`CallGraph::reached`] from each.
    pub fn items_by_root(&self, uses: impl IntoIterator<Item = (Func, usize)>) -> Graph {
        let uses = uses.into_iter().map(|(func, item)| ItemUse { item: item as u32, node: func.index() as u32 });
        items_by_root(&self.graph, self.roots.iter().map(|root| root.index() as u32), uses.collect())
    }

    /// [`CallGraph::reached`] from the roots.
    pub fn live(&self) -> Vec<Func> {
        self.reached(self.roots.iter().copied())
    }
}

/// Only the instructions that the optimizer does not understand can take a function as an operand.
fn may_name_function(op: Op) -> bool {
    of_op(op) == Effect::Opaque && !op.is_ext_inst()
}

/// Whether the module is one function, which needs no call graph.
pub fn is_one_entry_point(ir: &Ir) -> bool {
    ir.functions().nth(1).is_none() && ir.entry_points().next().is_some()
}
