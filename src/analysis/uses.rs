//! Who uses each id, as a picture of the module at one moment. The hot passes do without it.

use crate::ir::{Id, Inst, Ir};
use crate::support::graph::Graph;

/// Names and decorations are not users of their target; everything else that mentions an id is, as a result type too.
pub struct Uses {
    /// From an id to places in `insts`.
    graph: Graph,
    insts: Vec<Inst>,
}

impl Uses {
    /// Costs one walk over the module, so build it once for a pass and not once for an edit.
    pub fn new(ir: &Ir) -> Uses {
        let markers = ir.section(crate::ir::Section::Markers);
        let insts: Vec<Inst> = ir.module_insts().chain(markers).collect();
        let mut edges: Vec<(Id, u32)> = Vec::with_capacity(3 * insts.len());
        let mut last_user = vec![u32::MAX; ir.bound() as usize];
        for (&inst, at) in insts.iter().zip(0..) {
            for id in ir.arg_ids(inst).skip(ir.is_attachment(inst).into()).chain([ir[inst].ty]) {
                if last_user.get_mut(id as usize).is_some_and(|last| std::mem::replace(last, at) != at) && id != 0 {
                    edges.push((id, at));
                }
            }
        }
        let mut graph = Graph::default();
        graph.rebuild(ir.bound() as usize, edges.iter().copied());
        Uses { graph, insts }
    }

    /// Each user once, in the order of the binary. An id made after the picture has none.
    pub fn of(&self, id: Id) -> impl ExactSizeIterator<Item = Inst> + Clone + '_ {
        let places = if (id as usize) < self.graph.len() { self.graph.edges(id) } else { &[] };
        places.iter().map(|&at| self.insts[at as usize])
    }
}
