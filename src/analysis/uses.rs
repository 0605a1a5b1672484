//! Who uses each id, as a picture of the module at one moment. The hot passes do without it.

use crate::ir::{Id, Inst, Ir, Section};
use crate::support::graph::Graph;
use crate::support::tables::{Key, Table};

/// Names and decorations are not users of their target; everything else that mentions an id is, as a result type too.
pub struct Uses {
    /// From an id to places in `insts`.
    graph: Graph,
    insts: Vec<Inst>,
}

impl Uses {
    /// Costs one walk over the module, so build it once for a pass and not once for an edit.
    pub fn new(ir: &Ir) -> Uses {
        let mut insts: Vec<Inst> = Vec::with_capacity(ir.inst_limit());
        ir.module_insts().chain(ir.section(Section::Markers)).for_each(|inst| insts.push(inst));
        let mut edges: Vec<(u32, u32)> = Vec::with_capacity(3 * insts.len());
        let mut last_user: Table<Id, u32> = Table::new(ir.bound() as usize, u32::MAX);
        for (&inst, at) in insts.iter().zip(0..) {
            let operands = ir.ids(inst).skip(ir.attached_to(inst).is_some().into());
            operands.chain(ir[inst].ty().map(Id::from)).for_each(|id| {
                if last_user.get_mut(id).is_some_and(|last| std::mem::replace(last, at) != at) {
                    edges.push((id.index() as u32, at));
                }
            });
        }
        let mut graph = Graph::default();
        graph.rebuild(ir.bound() as usize, edges.iter().copied());
        Uses { graph, insts }
    }

    /// Each user once, in the order of the binary. An id made after the picture has none.
    pub fn of(&self, id: impl Into<Id>) -> impl ExactSizeIterator<Item = Inst> + Clone {
        let index = id.into().index();
        let places = if index < self.graph.len() { self.graph.edges(index as u32) } else { &[] };
        places.iter().map(|&at| self.insts[at as usize])
    }
}
