//! Which roots reach which items, where an item is anything that some nodes use.
//!
//! A search from each root would cost roots × edges. Here 64 items at a time, a bit for each, climb from their users to
//! the roots, and pass only the nodes that reach one of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use super::{Graph, Search};

/// A node uses an item. Items are numbered from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ItemUse {
    pub item: u32,
    pub node: u32,
}

/// Calls `visit(root, item)` once for each root that uses an item or reaches a node that does. Each root gets its items
/// in order. After a `Break`, no other root gets that item.
pub fn visit_reached(
    graph: &Graph,
    is_root: impl Fn(u32) -> bool,
    mut uses: Vec<ItemUse>,
    mut visit: impl FnMut(u32, u32) -> ControlFlow<()>,
) {
    uses.sort_unstable();
    let (mut sources, mut search) = (Graph::default(), Search::default());
    sources.rebuild_reversed(graph);
    search.run(graph, 0..graph.len() as u32);
    // Outside cycles a node ranks after all that it reaches, so it leaves the queue once.
    let (order, mut ranks) = (search.postorder, search.number);
    order.iter().zip(0..).for_each(|(&node, rank)| ranks[node as usize] = rank);

    let (mut masks, mut queue, mut passed) = (vec![0u64; graph.len()], BinaryHeap::new(), Vec::new());
    let mut is_queued = vec![false; graph.len()];
    for batch in uses.chunk_by(|a, b| a.item / 64 == b.item / 64) {
        let mut arrivals: Vec<(u32, u64)> = batch.iter().map(|used| (used.node, 1 << (used.item % 64))).collect();
        loop {
            for (node, bits) in arrivals.drain(..) {
                let mask = &mut masks[node as usize];
                passed.extend((*mask == 0).then_some(node));
                if bits & !*mask != 0 && !std::mem::replace(&mut is_queued[node as usize], true) {
                    queue.push(Reverse(ranks[node as usize]));
                }
                *mask |= bits;
            }
            let Some(node) = queue.pop().map(|Reverse(rank)| order[rank as usize]) else { break };
            is_queued[node as usize] = false;
            arrivals.extend(sources.edges(node).iter().map(|&source| (source, masks[node as usize])));
        }
        let (first, mut wanted) = (batch[0].item / 64 * 64, u64::MAX);
        for node in passed.drain(..) {
            let mut mask = std::mem::take(&mut masks[node as usize]) & if is_root(node) { wanted } else { 0 };
            while mask != 0 {
                let bit = mask.trailing_zeros();
                mask &= mask - 1;
                if visit(node, first + bit).is_break() {
                    wanted &= !(1 << bit);
                }
            }
        }
    }
}

/// A graph from each of `roots` to the items that it reaches, in order.
pub fn items_by_root(graph: &Graph, roots: impl Iterator<Item = u32>, mut uses: Vec<ItemUse>) -> Graph {
    let mut reached: Vec<ItemUse> = Vec::new();
    if graph.edge_count() == 0 {
        uses.sort_unstable();
        uses.dedup();
        reached = uses;
    } else {
        let mut is_root = vec![false; graph.len()];
        roots.for_each(|root| is_root[root as usize] = true);
        let keep = |node: u32, item: u32| {
            reached.push(ItemUse { item, node });
            ControlFlow::Continue(())
        };
        visit_reached(graph, |node| is_root[node as usize], uses, keep);
    }
    let mut items = Graph::default();
    items.rebuild(graph.len(), reached.iter().map(|used| (used.node, used.item)));
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_search_from_each_root() {
        let mut state = 1u64;
        let mut below = |limit: u32| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as u32 % limit
        };
        for edge_count in 0..80 {
            let edges: Vec<(u32, u32)> = (0..edge_count).map(|_| (below(40), below(40))).collect();
            let uses: Vec<ItemUse> = (0..300).map(|_| ItemUse { item: below(200), node: below(40) }).collect();
            let (mut graph, mut search) = (Graph::default(), Search::default());
            graph.rebuild(40, edges.iter().copied());
            let found = items_by_root(&graph, 0..10, uses.clone());
            for root in 0..10 {
                search.run(&graph, [root]);
                let is_reached = |&item: &u32| uses.iter().any(|used| used.item == item && search.reached(used.node));
                assert_eq!(found.edges(root), (0..200).filter(is_reached).collect::<Vec<u32>>());
            }
        }
    }
}
