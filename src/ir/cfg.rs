//! A function's control-flow graph, dominators and constructs. The context caches it until an edit changes it.

use std::sync::Arc;

use super::{Block, Func, Id, Inst, Ir, Label};
use crate::grammar::Op;
use crate::support::graph::{Dominators, Graph, NONE};
use crate::support::spare::refill;
use crate::support::tables::Key;

/// Where a block stands among the constructs. The graph stores it with numbers, where [`NONE`] is no block.
#[derive(Clone, Copy, Debug)]
pub struct Place<B = Option<Block>> {
    /// The merge block that this block declares.
    pub merge: B,
    /// The continue target that this block declares.
    pub continue_target: B,
    /// The header of the innermost construct around this block. A header is not around itself.
    pub construct: B,
    /// Likewise, of the innermost loop.
    pub in_loop: B,
    /// Likewise, of the innermost loop or switch: what a `break` leaves.
    pub breakable: B,
    /// The header that declares this block as its merge block.
    pub merge_of: B,
    /// The header that declares this block as its continue target.
    pub continue_of: B,
    /// Whether the block is in the continue construct of any loop around it.
    pub in_continue: bool,
}

const NOWHERE: Place<u32> = Place {
    merge: NONE,
    continue_target: NONE,
    construct: NONE,
    in_loop: NONE,
    breakable: NONE,
    merge_of: NONE,
    continue_of: NONE,
    in_continue: false,
};

/// Blocks are numbered in structured order: the entry is 0, only a back edge leads to a lower number, and a construct
/// is the run from its header up to its merge block, with a loop's continue construct last.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    labels: Vec<Label>,
    /// Blocks from this number on are neither reachable, nor the merge or continue of a block below it.
    structural: u32,
    successors: Graph,
    predecessors: Graph,
    dom: Dominators,
    places: Vec<Place<u32>>,
    numbers: Numbers,
    /// While it is built, by stored place: each block's merge block and continue target.
    declared: Vec<[u32; 2]>,
}

/// A run of blocks in structured order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocks {
    pub start: Block,
    /// The first that is not among them.
    pub end: Block,
}

impl Blocks {
    /// False for `None`.
    #[inline]
    pub fn contains(self, block: impl Into<Option<Block>>) -> bool {
        block.into().is_some_and(|block| self.start <= block && block < self.end)
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone {
        (self.start.0..self.end.0).map(Block)
    }
}

/// The blocks at the other end of a block's edges, without repeats.
#[derive(Clone, Copy, Debug)]
pub struct Edges<'a>(&'a [u32]);

impl<'a> Edges<'a> {
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone + use<'a> {
        self.0.iter().map(|&number| Block(number))
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// The blocks, if there are just `N`.
    #[inline]
    pub fn exactly<const N: usize>(self) -> Option<[Block; N]> {
        <[u32; N]>::try_from(self.0).ok().map(|numbers| numbers.map(Block))
    }

    /// For predecessors, which ascend: how many come before `block`.
    #[inline]
    pub fn rank(self, block: Block) -> usize {
        self.0.partition_point(|&number| number < block.0)
    }
}

#[inline]
fn some(number: u32) -> Option<Block> {
    (number != NONE).then_some(Block(number))
}

/// From a label to a number, by open addressing. Neighbouring labels get neighbouring entries, which keeps a walk over
/// a large function in the cache. One that collides goes on in strides of its own.
#[derive(Clone, Debug, Default)]
struct Numbers(Vec<(u32, u32)>);

impl Numbers {
    fn rebuild(&mut self, labels: &[Label]) {
        refill(&mut self.0, (2 * labels.len() + 1).next_power_of_two(), (0, NONE));
        for (&Label(label), number) in labels.iter().zip(0..) {
            let at = self.place(label);
            self.0[at] = (label, number);
        }
    }

    /// The label's entry, or an empty one.
    #[inline]
    fn place(&self, label: u32) -> usize {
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
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone + use<> {
        (0..self.labels.len() as u32).map(Block)
    }

    /// The blocks that are reachable, or that a merge instruction of such a block names. They come first.
    pub fn structural(&self) -> Blocks {
        Blocks { start: Block::ENTRY, end: Block(self.structural) }
    }

    /// By [`Block`].
    #[inline]
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    #[inline]
    pub fn labels_of(&self, blocks: Blocks) -> &[Label] {
        self.labels.get(blocks.start.index()..blocks.end.index()).unwrap_or_default()
    }

    #[inline]
    pub fn label(&self, block: Block) -> Label {
        self.labels[block.index()]
    }

    /// `None` if the function did not have the label when the graph was built.
    #[inline]
    pub fn block(&self, label: Label) -> Option<Block> {
        some(self.number(label))
    }

    #[inline]
    fn number(&self, label: Label) -> u32 {
        self.numbers.0[self.numbers.place(label.0)].1
    }

    /// The block that holds the instruction.
    #[inline]
    pub fn block_of(&self, ir: &Ir, inst: Inst) -> Option<Block> {
        self.block(ir.block_of(inst)?)
    }

    /// The block that defines the id; `None` for a global or a parameter.
    #[inline]
    pub fn home_of(&self, ir: &Ir, id: impl Into<Id>) -> Option<Block> {
        self.block_of(ir, ir.def(id))
    }

    #[inline]
    pub fn successors(&self, block: Block) -> Edges<'_> {
        Edges(self.successors.edges(block.0))
    }

    /// Ascending.
    #[inline]
    pub fn predecessors(&self, block: Block) -> Edges<'_> {
        Edges(self.predecessors.edges(block.0))
    }

    /// Every field is empty for `None`.
    #[inline(always)]
    pub fn place(&self, block: impl Into<Option<Block>>) -> Place {
        let place = block.into().map_or(&NOWHERE, |block| self.stored_place(block.0));
        Place {
            merge: some(place.merge),
            continue_target: some(place.continue_target),
            construct: some(place.construct),
            in_loop: some(place.in_loop),
            breakable: some(place.breakable),
            merge_of: some(place.merge_of),
            continue_of: some(place.continue_of),
            in_continue: place.in_continue,
        }
    }

    #[inline]
    fn stored_place(&self, number: u32) -> &Place<u32> {
        self.places.get(number as usize).unwrap_or(&NOWHERE)
    }

    /// False for `None`.
    #[inline]
    pub fn is_reachable(&self, block: impl Into<Option<Block>>) -> bool {
        block.into().is_some_and(|block| block.index() < self.len() && self.dom.reached(block.0))
    }

    /// False if either is `None` or unreachable.
    #[inline]
    pub fn dominates(&self, a: impl Into<Option<Block>>, b: impl Into<Option<Block>>) -> bool {
        a.into().zip(b.into()).is_some_and(|(a, b)| self.dom.dominates(a.0, b.0))
    }

    /// The nearest other block that dominates a reachable one; `None` for the entry.
    #[inline]
    pub fn dominator(&self, block: Block) -> Option<Block> {
        some(self.dom.idom(block.0))
    }

    /// A reachable block's place in a preorder of the dominator tree.
    #[inline]
    pub fn dominator_rank(&self, block: Block) -> usize {
        self.dom.subtree(block.0).start as usize
    }

    #[inline]
    pub fn reachable_count(&self) -> usize {
        self.dom.search.preorder.len()
    }

    /// Whether some block has no path from the entry.
    pub fn has_unreachable(&self) -> bool {
        self.reachable_count() != self.len()
    }

    /// Whether any block has a merge instruction.
    pub fn has_constructs(&self) -> bool {
        self.places.iter().any(|place| place.merge != NONE)
    }

    #[inline]
    pub fn is_loop_header(&self, block: Block) -> bool {
        self.stored_place(block.0).continue_target != NONE
    }

    /// The header of the innermost loop that repeats the block, which may be the block itself.
    #[inline]
    pub fn loop_of(&self, block: impl Into<Option<Block>>) -> Option<Block> {
        let block = block.into()?;
        if self.is_loop_header(block) { Some(block) } else { self.place(block).in_loop }
    }

    /// The header of the innermost construct that the block's terminator belongs to, which may be the block itself.
    #[inline]
    pub fn owner(&self, block: Block) -> Option<Block> {
        let place = self.place(block);
        if place.merge.is_some() { Some(block) } else { place.construct }
    }

    /// The blocks of the construct that `header` starts; none if it starts none.
    #[inline]
    pub fn construct_blocks(&self, header: Block) -> Blocks {
        Blocks { start: header, end: self.place(header).merge.unwrap_or(header) }
    }

    fn rebuild(&mut self, ir: &Ir, stored: &[Label]) {
        self.numbers.rebuild(stored);
        // All functions without a branch have the same graph.
        if let (&[label], [old]) = (stored, &mut self.labels[..])
            && self.successors.edge_count() == 0
            && !ir[ir.terminator(label)].op.is_branch()
        {
            *old = label;
        } else {
            self.rebuild_graphs(ir, stored);
        }
    }

    #[inline(never)]
    fn rebuild_graphs(&mut self, ir: &Ir, stored: &[Label]) {
        let count = stored.len();
        // A search that takes the merge block first finishes it first, which puts it last in the reversed order.
        let mut graph = std::mem::take(&mut self.predecessors);
        graph.clear();
        self.declared.clear();
        for &block in stored {
            let mut exits = [NONE; 2];
            if let Some(merge) = ir.merge_inst(block) {
                exits.iter_mut().zip(ir.ids(merge)).for_each(|(exit, id)| *exit = self.number(Label(id.0)));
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

        self.labels.clear();
        self.successors.clear();
        self.places.clear();
        refill(last_source, count, NONE);
        for (&at, number) in order.iter().zip(0..) {
            self.labels.push(stored[at as usize]);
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
            while header != NONE && self.stored_place(header).merge <= number {
                header = self.stored_place(header).construct;
            }
            if header != NONE {
                let outer = *self.stored_place(header);
                let is_loop = outer.continue_target != NONE;
                let breaks = is_loop || ir[ir.terminator(self.label(Block(header)))].op == Op::Switch;
                let place = &mut self.places[number as usize];
                place.construct = header;
                place.in_loop = if is_loop { header } else { outer.in_loop };
                place.breakable = if breaks { header } else { outer.breakable };
                place.in_continue = outer.in_continue || (is_loop && number >= outer.continue_target);
            }
            let Place { merge, continue_target, .. } = *self.stored_place(number);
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
            blocks.copy_from_slice(&cfg.labels);
        }
        (function.blocks, function.cfg) = (blocks, Some(cfg.clone()));
        cfg
    }
}
