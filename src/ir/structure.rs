//! Passes take a merge instruction at its word. Only shaders have to keep that word: a kernel's front end declares a
//! loop to hold its hint, and leaves it by any edge.

use super::cfg::Place;
use super::{Cfg, Inst, Ir};
use crate::grammar::{Capability, Op};
use crate::support::graph::NONE;

impl Ir {
    pub(super) fn may_have_loose_merges(&self) -> bool {
        self.may_have([Op::LoopMerge, Op::SelectionMerge]) && !self.has_capability(Capability::Shader)
    }

    /// Removes every merge instruction, unless all functions are structured. Inlining would mix the two sorts.
    #[cold]
    pub(super) fn remove_loose_merges(&mut self) {
        if !self.bodies().into_iter().all(|func| is_structured(&self.cfg(func))) {
            let is_merge = |&inst: &Inst| matches!(self[inst].op, Op::LoopMerge | Op::SelectionMerge);
            let merges: Vec<Inst> = self.all_code().filter(is_merge).collect();
            merges.into_iter().for_each(|merge| self.remove(merge));
        }
    }
}

fn is_structured(cfg: &Cfg) -> bool {
    (0..cfg.structural).all(|block| {
        let (merge, is_loop) = (cfg.place(block).merge, cfg.is_loop_header(block));
        let back_edges = cfg.predecessors.edges(block).iter().filter(|&&from| (block..cfg.structural).contains(&from));
        let edges = || cfg.successors.edges(block).iter().map(|&to| classify(cfg, block, to));
        let may_choose = merge != NONE && !is_loop;
        (merge == NONE || merge > block && cfg.place(merge).merge_of == block)
            && back_edges.count() == usize::from(is_loop)
            && edges().all(|edge| edge != Edge::Stray)
            && (may_choose || edges().filter(|&edge| edge == Edge::Inside).count() <= 1)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    /// To another block of the same construct.
    Inside,
    /// The end of a construct, a `break`, a `continue` or a back edge.
    Jump,
    Stray,
}

fn classify(cfg: &Cfg, from: u32, to: u32) -> Edge {
    let (place, target, header) = (cfg.place(from), cfg.place(to), cfg.loop_of(from));
    let own = if place.merge == NONE { place.construct } else { from };
    let Place { merge, continue_target, .. } = *cfg.place(header);
    let continues = |block: u32| block >= continue_target;
    let (is_allowed, edge) = match to {
        _ if to <= from => (to == header && continues(from), Edge::Jump),
        // Only its back-edge block may leave a continue construct.
        _ if to == merge => {
            (continue_target == header || !continues(from) || cfg.successors.edges(from).contains(&header), Edge::Jump)
        }
        _ if to == continue_target || to == cfg.place(own).merge => (true, Edge::Jump),
        _ if to == cfg.place(place.breakable).merge => (!cfg.is_loop_header(from), Edge::Jump),
        _ => (target.construct == own && target.merge_of == NONE && continues(from) == continues(to), Edge::Inside),
    };
    if is_allowed { edge } else { Edge::Stray }
}
