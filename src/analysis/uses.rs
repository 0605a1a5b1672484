//! Who uses each id, as a picture of the module at one moment. The hot passes do without it.

use crate::ir::{Id, Inst, Ir, Section};
use crate::support::graph::Graph;
use crate::support::spare::{Spare, shelve};
use crate::support::tables::{Key, Table};

/// Names and decorations are not users of their target; everything else that mentions an id is, as a result type too.
pub struct Uses(Tables);

#[derive(Default)]
struct Tables {
    /// From an id to places in `insts`.
    graph: Graph,
    insts: Vec<Inst>,
    /// While it is built.
    edges: Vec<(u32, u32)>,
    last_user: Table<Id, u32>,
}

shelve!(Tables);

impl Drop for Uses {
    fn drop(&mut self) {
        let size = self.0.insts.len().max(self.0.graph.len());
        std::mem::take(&mut self.0).keep(size);
    }
}

impl Uses {
    /// Costs one walk over the module, so build it once for a pass and not once for an edit.
    pub fn new(ir: &Ir) -> Uses {
        let mut tables = Tables::take();
        let Tables { graph, insts, edges, last_user } = &mut tables;
        insts.clear();
        edges.clear();
        last_user.reset(ir.bound() as usize, u32::MAX);
        ir.module_insts().chain(ir.section(Section::Markers)).for_each(|inst| insts.push(inst));
        for (&inst, at) in insts.iter().zip(0..) {
            let operands = ir.ids(inst).skip(ir.attached_to(inst).is_some().into());
            operands.chain(ir[inst].ty().map(Id::from)).for_each(|id| {
                if last_user.get_mut(id).is_some_and(|last| std::mem::replace(last, at) != at) {
                    edges.push((id.index() as u32, at));
                }
            });
        }
        graph.rebuild(ir.bound() as usize, edges.iter().copied());
        Uses(tables)
    }

    /// Each user once, in the order of the binary. An id made after the picture has none.
    pub fn of(&self, id: impl Into<Id>) -> impl ExactSizeIterator<Item = Inst> + Clone {
        let index = id.into().index();
        let places = if index < self.0.graph.len() { self.0.graph.edges(index as u32) } else { &[] };
        places.iter().map(|&at| self.0.insts[at as usize])
    }
}
