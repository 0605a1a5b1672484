//! A function's control-flow graph, dominators and constructs. The context caches it until an edit changes it.

use std::ops::Range;
use std::sync::Arc;

use super::{Func, Id, Ir};
use crate::grammar::Op;
use crate::support::graph::{Dominators, Graph, NONE};
use crate::support::spare::refill;

/// Where a block stands among the constructs. Each field is a block's number, or [`NONE`].
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The merge block that this block declares.
    pub merge: u32,
    /// The continue target that this block declares.
    pub continue_target: u32,
    /// The header of the innermost construct around this block. A header is not around itself.
    pub construct: u32,
    /// Likewise, of the innermost loop.
    pub in_loop: u32,
    /// Likewise, of the innermost loop or switch: what a `break` leaves.
    pub breakable: u32,
    /// The header that declares this block as its merge block.
    pub merge_of: u32,
    /// The header that declares this block as its continue target.
    pub continue_of: u32,
    /// How many constructs are around this block.
    pub depth: u32,
    /// Whether the block is in the continue construct of any loop around it.
    pub in_continue: bool,
}

const NOWHERE: Place = Place {
    merge: NONE,
    continue_target: NONE,
    construct: NONE,
    in_loop: NONE,
    breakable: NONE,
    merge_of: NONE,
    continue_of: NONE,
    depth: 0,
    in_continue: false,
};

/// Blocks are numbered in structured order: the entry is 0, only a back edge leads to a lower number, and a construct
/// is the run from its header up to its merge block, with a loop's continue construct last.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// The label of each number.
    pub blocks: Vec<Id>,
    /// Blocks from this number on are neither reachable, nor the merge or continue of a block below it.
    pub structural: u32,
    /// Without repeats.
    pub successors: Graph,
    /// Without repeats, ascending.
    pub predecessors: Graph,
    pub dom: Dominators,
    pub places: Vec<Place>,
    numbers: Numbers,
    /// While it is built, by stored place: each block's merge block and continue target.
    declared: Vec<[u32; 2]>,
}

/// From a label to a number, by open addressing. Neighbouring labels get neighbouring entries, which keeps a walk over
/// a large function in the cache. One that collides goes on in strides of its own.
#[derive(Clone, Debug, Default)]
struct Numbers(Vec<(Id, u32)>);

impl Numbers {
    fn rebuild(&mut self, labels: &[Id]) {
        refill(&mut self.0, (2 * labels.len() + 1).next_power_of_two(), (0, NONE));
        for (&label, number) in labels.iter().zip(0..) {
            let at = self.place(label);
            self.0[at] = (label, number);
        }
    }

    /// The label's entry, or an empty one.
    #[inline]
    fn place(&self, label: Id) -> usize {
        let mask = self.0.len() - 1;
        let mut at = label as usize & mask;
        while self.0[at].0 != label && self.0[at].0 != 0 {
            at = (at + (label.wrapping_mul(0x9E37_79B9) >> 8 | 1) as usize) & mask;
        }
        at
    }
}

impl Cfg {
    #[inline]
    pub fn len(&self) -> u32 {
        self.blocks.len() as u32
    }

    /// A block's number; [`NONE`] if the function did not have it.
    #[inline]
    pub fn number(&self, block: Id) -> u32 {
        self.numbers.0[self.numbers.place(block)].1
    }

    /// A number's label; 0 for [`NONE`].
    #[inline]
    pub fn label(&self, number: u32) -> Id {
        self.blocks.get(number as usize).copied().unwrap_or(0)
    }

    /// Every field is [`NONE`] for [`NONE`].
    #[inline]
    pub fn place(&self, number: u32) -> &Place {
        self.places.get(number as usize).unwrap_or(&NOWHERE)
    }

    #[inline]
    pub fn is_reachable(&self, number: u32) -> bool {
        number < self.len() && self.dom.reached(number)
    }

    /// False if either is [`NONE`] or unreachable.
    #[inline]
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        a < self.len() && b < self.len() && self.dom.dominates(a, b)
    }

    #[inline]
    pub fn is_loop_header(&self, number: u32) -> bool {
        self.place(number).continue_target != NONE
    }

    /// The header of the innermost loop that repeats the block, which may be the block itself; or [`NONE`].
    #[inline]
    pub fn loop_of(&self, number: u32) -> u32 {
        if self.is_loop_header(number) { number } else { self.place(number).in_loop }
    }

    /// The blocks of the construct that `header` starts.
    pub fn construct_blocks(&self, header: u32) -> Range<u32> {
        let merge = self.place(header).merge;
        header..if merge == NONE { header } else { merge }
    }

    /// Whether some block has no path from the entry.
    pub fn has_unreachable(&self) -> bool {
        self.dom.search.preorder.len() != self.blocks.len()
    }

    fn rebuild(&mut self, ir: &Ir, stored: &[Id]) {
        self.numbers.rebuild(stored);
        // All functions without a branch have the same graph.
        if let (&[label], [old]) = (stored, &mut self.blocks[..])
            && self.successors.edge_count() == 0
            && !ir[ir.terminator(label)].op.is_branch()
        {
            *old = label;
        } else {
            self.rebuild_graphs(ir, stored);
        }
    }

    #[inline(never)]
    fn rebuild_graphs(&mut self, ir: &Ir, stored: &[Id]) {
        let count = stored.len();
        // A search that takes the merge block first finishes it first, which puts it last in the reversed order.
        let mut graph = std::mem::take(&mut self.predecessors);
        graph.clear();
        self.declared.clear();
        for &block in stored {
            let mut exits = [NONE; 2];
            if let Some(merge) = ir.merge_inst(block) {
                exits.iter_mut().zip(ir.arg_ids(merge)).for_each(|(exit, id)| *exit = self.number(id));
            }
            let targets = exits.into_iter().chain(ir.successors(block).rev().map(|id| self.number(id)));
            targets.filter(|&to| to != NONE).for_each(|to| graph.push_edge(to));
            graph.end_node();
            self.declared.push(exits);
        }
        let search = &mut self.dom.search;
        search.run(&graph, (count > 0).then_some(0));
        self.structural = search.postorder.len() as u32;
        let (order, renumbered, last_source) = (&mut search.postorder, &mut search.number, &mut search.preorder);
        order.reverse();
        order.extend((0..count as u32).filter(|&at| renumbered[at as usize] == NONE));
        order.iter().zip(0..).for_each(|(&at, number)| renumbered[at as usize] = number);
        let renumber = |at: u32| renumbered.get(at as usize).copied().unwrap_or(NONE);
        self.numbers.0.iter_mut().for_each(|(_, number)| *number = renumber(*number));

        self.blocks.clear();
        self.successors.clear();
        self.places.clear();
        refill(last_source, count, NONE);
        for (&at, number) in order.iter().zip(0..) {
            self.blocks.push(stored[at as usize]);
            let exits = self.declared[at as usize];
            for &to in graph.edges(at).iter().skip(exits.iter().filter(|&&exit| exit != NONE).count()).rev() {
                if std::mem::replace(&mut last_source[to as usize], number) != number {
                    self.successors.push_edge(renumber(to));
                }
            }
            self.successors.end_node();
            self.places.push(Place { merge: renumber(exits[0]), continue_target: renumber(exits[1]), ..NOWHERE });
        }
        graph.rebuild_reversed(&self.successors);
        self.predecessors = graph;
        if count > 0 {
            self.dom.rebuild(&self.successors, &self.predecessors, 0);
        }
        self.find_constructs(ir);
    }

    fn find_constructs(&mut self, ir: &Ir) {
        let mut header = NONE;
        for number in 0..self.structural {
            while header != NONE && self.place(header).merge <= number {
                header = self.place(header).construct;
            }
            if header != NONE {
                let outer = *self.place(header);
                let is_loop = outer.continue_target != NONE;
                let breaks = is_loop || ir[ir.terminator(self.label(header))].op == Op::Switch;
                let place = &mut self.places[number as usize];
                (place.construct, place.depth) = (header, outer.depth + 1);
                place.in_loop = if is_loop { header } else { outer.in_loop };
                place.breakable = if breaks { header } else { outer.breakable };
                place.in_continue = outer.in_continue || (is_loop && number >= outer.continue_target);
            }
            let Place { merge, continue_target, .. } = *self.place(number);
            if merge != NONE {
                self.places[merge as usize].merge_of = number;
                header = number;
            }
            if continue_target != NONE {
                self.places[continue_target as usize].continue_of = number;
            }
        }
    }
}

impl Ir {
    /// The function's graph as it is now. A pass may keep it while it edits, as a picture of the past.
    #[inline]
    pub fn cfg(&mut self, func: Func) -> Arc<Cfg> {
        self.functions[func.index()].cfg.clone().unwrap_or_else(|| self.build_cfg(func))
    }

    #[inline(never)]
    fn build_cfg(&mut self, func: Func) -> Arc<Cfg> {
        if std::mem::take(&mut self.doubts_merges) {
            self.remove_loose_merges();
        }
        let mut blocks = std::mem::take(&mut self.functions[func.index()].blocks);
        blocks.retain(|&block| self.holds_block(func, block));
        let mut cfg = self.unused.take_cfg();
        Arc::make_mut(&mut cfg).rebuild(self, &blocks);
        let function = &mut self.functions[func.index()];
        if std::mem::take(&mut function.disordered) {
            blocks.copy_from_slice(&cfg.blocks);
        }
        (function.blocks, function.cfg) = (blocks, Some(cfg.clone()));
        cfg
    }
}
