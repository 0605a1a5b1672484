//! Passes take a merge instruction at its word. Only shaders have to keep that word: a kernel's front end declares a
//! loop to hold its hint, and leaves it by any edge.

use super::{Block, Capability, Cfg, Inst, Ir, Place};
use crate::grammar::Op;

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
    cfg.structural().iter().all(|block| {
        let (merge, is_loop) = (cfg.place(block).merge, cfg.is_loop_header(block));
        let back_edges =
            cfg.predecessors(block).iter().filter(|&from| from >= block && cfg.structural().contains(from));
        let edges = || cfg.successors(block).iter().map(|to| classify(cfg, block, to));
        let may_choose = merge.is_some() && !is_loop;
        merge.is_none_or(|merge| merge > block && cfg.place(merge).merge_of == Some(block))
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

fn classify(cfg: &Cfg, from: Block, to: Block) -> Edge {
    let (target, header, own) = (cfg.place(to), cfg.loop_of(from), cfg.owner(from));
    let Place { merge, continue_target, .. } = cfg.place(header);
    let continues = |block: Block| continue_target.is_some_and(|start| block >= start);
    let is_latch = cfg.successors(from).iter().any(|next| Some(next) == header);
    let (is_allowed, edge) = match Some(to) {
        _ if to <= from => (Some(to) == header && continues(from), Edge::Jump),
        // Only its back-edge block may leave a continue construct.
        end if end == merge => (continue_target == header || !continues(from) || is_latch, Edge::Jump),
        end if end == continue_target || end == cfg.place(own).merge => (true, Edge::Jump),
        end if end == cfg.place(cfg.place(from).breakable).merge => (!cfg.is_loop_header(from), Edge::Jump),
        _ => (target.construct == own && target.merge_of.is_none() && continues(from) == continues(to), Edge::Inside),
    };
    if is_allowed { edge } else { Edge::Stray }
}
