//! Structured control flow (section 2.11 of the specification), in time linear in the edges.
//!
//! The structural graph has an edge from each header to its merge block and its continue target. Where the rules hold,
//! the header is then the immediate dominator of both, so one walk down the dominator tree gives every block its
//! innermost construct, and an edge need only be checked against the constructs at its two ends. Post-dominators are
//! not needed: the back-edge block post-dominates a continue target if it is the only way out of the continue construct.

use super::switches::Switches;
use super::{Cfg, label, name, terminator};
use crate::support::graph::{Dominators, Graph, Search};
use crate::support::spare::{Spare, refill, shelve};
use crate::validate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Function,
    Selection,
    Switch,
    Loop,
    Continue,
}

#[derive(Clone, Copy)]
struct Construct {
    sort: Sort,
    /// Its first block.
    start: u32,
    /// The block with the merge instruction: for a continue construct, the loop's header.
    header: u32,
    parent: u32,
    depth: u32,
    /// The innermost loop or continue construct that it is or lies in. 0, the function, if there is none.
    loop_like: u32,
    /// The innermost switch that it is or lies in, inside `loop_like`.
    switch: u32,
    /// The innermost continue construct that it is or lies in.
    continuing: u32,
}

impl Construct {
    fn describe(&self, v: &Validator) -> String {
        let sort = match self.sort {
            Sort::Function => return "its function".into(),
            Sort::Selection => "selection",
            Sort::Switch => "switch",
            Sort::Loop => "loop",
            Sort::Continue => "continue",
        };
        format!("the {sort} construct headed by %{}", name(v, self.start))
    }
}

/// A block's constructs, as places in `Structure::constructs`.
#[derive(Clone, Copy, Default)]
struct Nest {
    /// The innermost that holds the block.
    inner: u32,
    /// The same, leaving out the one that the block's own merge instruction declares.
    outer: u32,
    /// The first block of the case that holds it, where `outer` is a switch.
    case: u32,
}

struct Structure<'a> {
    v: &'a Validator<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    /// For each loop header, its back-edge block.
    latches: &'a [u32],
    constructs: &'a mut Vec<Construct>,
    nests: &'a mut Vec<Nest>,
}

#[derive(Default)]
struct Tables {
    /// The structural graph, and its reverse.
    forward: Graph,
    backward: Graph,
    dominators: Dominators,
    latches: Vec<u32>,
    constructs: Vec<Construct>,
    nests: Vec<Nest>,
    /// A flag for each block, for one walk after another.
    flags: Vec<bool>,
}

shelve!(Box<Tables>);

pub fn check(v: &Validator, cfg: &Cfg) -> Result<()> {
    let mut tables: Box<Tables> = Spare::take();
    let outcome = check_with(v, cfg, &mut tables);
    tables.keep(v.module.size());
    outcome
}

fn check_with(v: &Validator, cfg: &Cfg, tables: &mut Tables) -> Result<()> {
    let (root, Tables { forward, backward, dominators, latches, constructs, nests, flags }) = (cfg.root(), tables);
    forward.clear();
    for block in 0..=root {
        let declared = cfg.headers.get(block as usize).map_or([NONE; 2], |h| [h.merge, h.continue_target]);
        declared
            .iter()
            .filter(|&&to| to != NONE)
            .chain(cfg.successors.edges(block))
            .for_each(|&to| forward.push_edge(to));
        forward.end_node();
    }
    backward.rebuild_reversed(forward);
    dominators.rebuild(forward, backward, root);

    // A cycle must be a loop even where nothing reaches it.
    let mut whole = Search::default();
    let search = if dominators.search.preorder.len() == forward.len() {
        &dominators.search
    } else {
        whole
            .run(forward, [root].into_iter().chain((0..root).filter(|&b| backward.edges(b).is_empty())).chain(0..root));
        &whole
    };
    find_latches(v, cfg, search, dominators, latches, flags)?;

    let mut structure = Structure { v, cfg, dominators, latches, constructs, nests };
    structure.nest()?;
    refill(flags, root as usize, false);
    // The search takes the functions in turn, each from its first block, which it leaves last.
    let mut rest = &structure.dominators.search.postorder[..];
    for &first in cfg.successors.edges(root) {
        let postorder = rest.split_off(..structure.dominators.subtree(first).len()).unwrap_or_default();
        v.report(structure.check_function(postorder, flags))?;
    }
    Ok(())
}

fn find_latches(
    v: &Validator,
    cfg: &Cfg,
    search: &Search,
    dominators: &Dominators,
    latches: &mut Vec<u32>,
    finished: &mut Vec<bool>,
) -> Result<()> {
    refill(latches, cfg.headers.len(), NONE);
    refill(finished, cfg.headers.len() + 1, false);
    let mut second_latch = None;
    for &block in &search.postorder {
        // An edge to a block that the search has not yet left is a back edge.
        for &to in cfg.successors.edges(block).iter().filter(|&&to| !finished[to as usize]) {
            let (from_name, to_name) = (name(v, block), name(v, to));
            require!(
                v,
                label(v, block),
                cfg.headers[to as usize].is_loop(),
                InvalidCfg,
                "%{from_name} branches back to %{to_name}, which is not a loop header"
            );
            if std::mem::replace(&mut latches[to as usize], block) != NONE && dominators.reached(to) {
                second_latch.get_or_insert(to);
            }
        }
        finished[block as usize] = true;
    }
    for (header, block) in cfg.headers.iter().zip(0..) {
        if header.is_loop()
            && dominators.reached(block)
            && (latches[block as usize] == NONE || second_latch == Some(block))
        {
            let found = if second_latch == Some(block) { "more" } else { "none" };
            fail!(
                v,
                label(v, block),
                InvalidCfg,
                "the loop header %{} must have one back edge, but has {found}",
                name(v, block)
            );
        }
    }
    Ok(())
}

impl Structure<'_> {
    fn construct(&self, at: u32) -> &Construct {
        &self.constructs[at as usize]
    }

    fn open(&mut self, sort: Sort, start: u32, header: u32, parent: u32) -> u32 {
        let (at, around) = (self.constructs.len() as u32, *self.construct(parent));
        let mut new = Construct { sort, start, header, parent, depth: around.depth + 1, ..around };
        match sort {
            Sort::Switch => new.switch = at,
            Sort::Loop => (new.loop_like, new.switch) = (at, 0),
            Sort::Continue => (new.loop_like, new.switch, new.continuing) = (at, 0, at),
            Sort::Function | Sort::Selection => {}
        }
        self.constructs.push(new);
        at
    }

    fn nest(&mut self) -> Result<()> {
        let (v, root) = (self.v, self.cfg.root());
        let function = Construct {
            sort: Sort::Function,
            start: root,
            header: root,
            parent: 0,
            depth: 0,
            loop_like: 0,
            switch: 0,
            continuing: 0,
        };
        self.constructs.clear();
        self.constructs.push(function);
        refill(self.nests, root as usize + 1, Nest::default());
        // A block's dominators come before it in the search.
        for at in 1..self.dominators.search.preorder.len() {
            let block = self.dominators.search.preorder[at];
            let idom = self.dominators.idom(block);
            let above = self.nests[idom as usize];
            let (outer, case) = match self.cfg.headers.get(idom as usize) {
                Some(header) if header.merge == block => (above.outer, above.case),
                Some(header) if header.continue_target == block => {
                    (self.open(Sort::Continue, block, idom, above.outer), NONE)
                }
                _ => (above.inner, if above.inner != above.outer { block } else { above.case }),
            };
            let (depth, limit) = (self.construct(outer).depth, v.options.limits.control_flow_nesting_depth);
            require!(
                v,
                label(v, block),
                depth <= limit,
                InvalidCfg,
                "%{} lies in {depth} nested constructs, but the limit is {limit}",
                name(v, block)
            );
            let inner = match self.cfg.headers[block as usize] {
                header if header.merge == NONE => outer,
                header if header.is_loop() => self.open(Sort::Loop, block, block, outer),
                _ if terminator(v, block).op == Op::Switch => self.open(Sort::Switch, block, block, outer),
                _ => self.open(Sort::Selection, block, block, outer),
            };
            self.nests[block as usize] = Nest { inner, outer, case };
        }
        Ok(())
    }

    fn contains(&self, construct: &Construct, block: u32) -> bool {
        let under = |top: u32| self.dominators.dominates(top, block);
        let Some(header) = self.cfg.headers.get(construct.header as usize) else { return true };
        under(construct.start)
            && match construct.sort {
                Sort::Continue => true,
                Sort::Loop if header.continue_target != construct.start => {
                    !under(header.merge) && !under(header.continue_target)
                }
                _ => !under(header.merge),
            }
    }

    fn check_function(&self, postorder: &[u32], known: &mut [bool]) -> Result<()> {
        let blocks = || postorder.iter().rev().copied();
        blocks().try_for_each(|block| self.check_header(block))?;
        let mut switches = Switches::default();
        blocks().try_for_each(|block| self.check_edges(block, &mut switches))?;
        switches.check_order(self.v)?;
        blocks().try_for_each(|block| self.check_divergence(block, known))
    }

    fn check_header(&self, block: u32) -> Result<()> {
        let (v, header, nest) = (self.v, self.cfg.headers[block as usize], self.nests[block as usize]);
        if header.merge == NONE {
            return Ok(());
        }
        let (id, merge) = (name(v, block), name(v, header.merge));
        if self.dominators.idom(header.merge) != block {
            let around = std::iter::successors(Some(self.construct(nest.outer)), |c| Some(self.construct(c.parent)));
            let without_merge =
                around.take_while(|c| c.sort != Sort::Function).filter(|c| !self.contains(c, header.merge));
            if let Some(outermost) = without_merge.last() {
                let outermost = outermost.describe(v);
                fail!(
                    v,
                    label(v, block),
                    InvalidCfg,
                    "{outermost} contains the header %{id}, so it must also contain its merge block %{merge}"
                );
            }
            fail!(
                v,
                label(v, header.merge),
                InvalidCfg,
                "the header %{id} must strictly structurally dominate its merge block %{merge}"
            );
        }
        if header.is_loop() {
            let (start, latch) = (header.continue_target, self.latches[block as usize]);
            let (target, latch_name) = (name(v, start), name(v, latch));
            require!(
                v,
                label(v, latch),
                self.dominators.dominates(start, latch),
                InvalidCfg,
                "the continue target %{target} must structurally dominate the back-edge block %{latch_name}"
            );
            require!(
                v,
                label(v, latch),
                start != block || latch == block,
                InvalidCfg,
                "the loop header %{id} is its own continue target, so the back edge must come from it, not from %{latch_name}"
            );
            require!(
                v,
                label(v, start),
                start == block || self.dominators.idom(start) == block,
                InvalidCfg,
                "the loop header %{id} must structurally dominate its continue target %{target}"
            );
        }
        Ok(())
    }

    fn check_edges(&self, block: u32, switches: &mut Switches) -> Result<()> {
        let (v, nest) = (self.v, self.nests[block as usize]);
        let (inner, successors) = (self.construct(nest.inner), self.cfg.successors.edges(block));
        if successors.is_empty() && inner.continuing != 0 {
            return self.fail_to_reach_back_edge(self.construct(inner.continuing), block);
        }
        let is_latch =
            matches!(inner.sort, Sort::Loop | Sort::Continue) && self.latches[inner.header as usize] == block;
        for &to in successors {
            let stays = self.contains(inner, to);
            if inner.sort == Sort::Switch
                && block == inner.header
                && !stays
                && to != self.cfg.headers[block as usize].merge
            {
                fail!(
                    v,
                    label(v, block),
                    InvalidCfg,
                    "the switch header %{} must structurally dominate its case %{}",
                    name(v, block),
                    name(v, to)
                );
            }
            if is_latch {
                if to != inner.header && to != self.cfg.headers[inner.header as usize].merge {
                    fail!(
                        v,
                        label(v, block),
                        InvalidCfg,
                        "the back-edge block %{} may branch only to its loop's header and merge block, not to %{}",
                        name(v, block),
                        name(v, to)
                    );
                }
            } else if !stays {
                self.check_exit(inner, block, to)?;
            } else if inner.sort == Sort::Switch && block != inner.header && !self.dominators.dominates(nest.case, to) {
                switches.fall_through(v, self.cfg, inner.header, nest.case, to)?;
            }
            self.check_entry(block, to)?;
        }
        Ok(())
    }

    fn fail_to_reach_back_edge(&self, construct: &Construct, block: u32) -> Result<()> {
        let (v, latch) = (self.v, self.latches[construct.header as usize]);
        let (construct, from) = (construct.describe(v), name(v, block));
        fail!(
            v,
            label(v, latch),
            InvalidCfg,
            "every path through {construct} must reach the back-edge block %{}, but one leaves at %{from}",
            name(v, latch)
        )
    }

    fn check_exit(&self, inner: &Construct, block: u32, to: u32) -> Result<()> {
        let (v, around) = (self.v, self.construct(inner.loop_like));
        let header_of = |construct: &Construct| self.cfg.headers.get(construct.header as usize);
        let merges = |construct: &Construct| header_of(construct).is_some_and(|header| header.merge == to);
        let continues = header_of(around).is_some_and(|header| header.continue_target == to);
        let breaks_selection = inner.sort == Sort::Selection && merges(inner);
        if breaks_selection
            || merges(self.construct(inner.switch))
            || (around.sort == Sort::Loop && (merges(around) || continues))
        {
            return Ok(());
        }
        if around.sort == Sort::Continue && !self.contains(around, to) && to != around.header {
            return self.fail_to_reach_back_edge(around, block);
        }
        let (from, to, left) = (name(v, block), name(v, to), inner.describe(v));
        fail!(
            v,
            label(v, block),
            InvalidCfg,
            "%{from} leaves {left} for %{to}, which is no merge block or continue target that it may use"
        )
    }

    fn check_entry(&self, block: u32, to: u32) -> Result<()> {
        let v = self.v;
        let mut entered = self.construct(self.nests[to as usize].outer);
        if entered.sort == Sort::Continue && entered.start == to && !self.contains(entered, block) {
            entered = self.construct(self.nests[entered.header as usize].inner);
        }
        if !self.contains(entered, block) {
            let (from, to, entered) = (name(v, block), name(v, to), entered.describe(v));
            fail!(v, label(v, block), InvalidCfg, "%{from} branches to %{to}, which only blocks of {entered} may do");
        }
        Ok(())
    }

    /// A branch with no `OpSelectionMerge` may lead to at most one block that is not `known` from an earlier construct.
    fn check_divergence(&self, block: u32, known: &mut [bool]) -> Result<()> {
        let (v, header, last) = (self.v, self.cfg.headers[block as usize], terminator(self.v, block));
        let mut is_new = |to: u32| known.get_mut(to as usize).is_some_and(|known| !std::mem::replace(known, true));
        is_new(header.merge);
        is_new(header.continue_target);
        if matches!(last.op, Op::BranchConditional | Op::Switch) {
            let new_paths = self.cfg.successors.edges(block).iter().filter(|&&to| is_new(to)).count();
            let is_selection = header.merge != NONE && !header.is_loop();
            require!(
                v,
                last,
                is_selection || (last.op != Op::Switch && new_paths < 2),
                InvalidCfg,
                "this {} needs an OpSelectionMerge before it",
                last.op
            );
        }
        Ok(())
    }
}
