//! A function's control-flow graph, dominators and constructs. The context caches it until an edit changes it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Func, Id, Ir};
use crate::grammar::Op;
use crate::graph::{Dominators, Graph, NONE, Search};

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
#[derive(Debug, Default)]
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
    numbers: FxHashMap<Id, u32>,
}

impl Cfg {
    #[inline]
    pub fn len(&self) -> u32 {
        self.blocks.len() as u32
    }

    /// A block's number; [`NONE`] if the function did not have it.
    #[inline]
    pub fn number(&self, block: Id) -> u32 {
        self.numbers.get(&block).copied().unwrap_or(NONE)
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

    /// The blocks of the construct that `header` starts.
    pub fn construct_blocks(&self, header: u32) -> Range<u32> {
        let merge = self.place(header).merge;
        header..if merge == NONE { header } else { merge }
    }

    fn build(ir: &Ir, stored: &[Id]) -> Cfg {
        let count = stored.len();
        let mut cfg = Cfg { blocks: Vec::with_capacity(count), ..Cfg::default() };
        if count == 0 {
            return cfg;
        }
        cfg.numbers.reserve(count);
        cfg.numbers.extend(stored.iter().copied().zip(0..));

        // A search that takes the merge block first finishes it first, which puts it last in the reversed order.
        let mut graph = Graph::with_capacity(count, 3 * count);
        let mut declared: Vec<[u32; 2]> = Vec::with_capacity(count);
        for &block in stored {
            let mut exits = [NONE; 2];
            if let Some(merge) = ir.merge_inst(block) {
                exits.iter_mut().zip(ir.arg_ids(merge)).for_each(|(exit, id)| *exit = cfg.number(id));
            }
            let targets = exits.into_iter().chain(ir.successors(block).rev().map(|id| cfg.number(id)));
            targets.filter(|&to| to != NONE).for_each(|to| graph.push_edge(to));
            graph.end_node();
            declared.push(exits);
        }
        let mut search = Search::default();
        search.run(&graph, [0]);
        cfg.structural = search.postorder.len() as u32;
        let mut order = std::mem::take(&mut search.postorder);
        order.reverse();
        order.extend((0..count as u32).filter(|&at| !search.reached(at)));
        let renumbered = &mut search.number;
        order.iter().zip(0..).for_each(|(&at, number)| renumbered[at as usize] = number);
        cfg.numbers.values_mut().for_each(|number| *number = renumbered[*number as usize]);

        cfg.successors = Graph::with_capacity(count, 2 * count);
        cfg.places = vec![NOWHERE; count];
        let last_source = &mut search.preorder;
        last_source.clear();
        last_source.resize(count, NONE);
        for (&at, number) in order.iter().zip(0..) {
            cfg.blocks.push(stored[at as usize]);
            let exits = declared[at as usize];
            for &to in graph.edges(at).iter().skip(exits.iter().filter(|&&exit| exit != NONE).count()).rev() {
                if std::mem::replace(&mut last_source[to as usize], number) != number {
                    cfg.successors.push_edge(renumbered[to as usize]);
                }
            }
            cfg.successors.end_node();
            let place = &mut cfg.places[number as usize];
            [place.merge, place.continue_target] = exits.map(|at| renumbered.get(at as usize).copied().unwrap_or(NONE));
        }
        graph.rebuild_reversed(&cfg.successors);
        cfg.predecessors = graph;
        cfg.dom.search = search;
        cfg.dom.rebuild(&cfg.successors, &cfg.predecessors, 0);
        cfg.find_constructs(ir);
        cfg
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
    pub fn cfg(&mut self, func: Func) -> Arc<Cfg> {
        if let Some(cfg) = &self.functions[func.index()].cfg {
            return cfg.clone();
        }
        let mut blocks = std::mem::take(&mut self.functions[func.index()].blocks);
        blocks.retain(|&block| self.holds_block(func, block));
        let cfg = Arc::new(Cfg::build(self, &blocks));
        let function = &mut self.functions[func.index()];
        if std::mem::take(&mut function.disordered) {
            blocks.copy_from_slice(&cfg.blocks);
        }
        (function.blocks, function.cfg) = (blocks, Some(cfg.clone()));
        cfg
    }
}
