//! Dominators by Semi-NCA (Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems", 2005).

use super::{Graph, NONE, Search};
use crate::support::spare::refill;

/// The dominator tree of the nodes that one root reaches. For post-dominators, pass the two graphs swapped.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    /// The search from the root that the tree was built on.
    pub search: Search,
    nodes: Vec<Node>,
    work: Vec<Work>,
    path: Vec<u32>,
}

/// A node's subtree takes the places `enter..enter + size` in a preorder of the tree.
#[derive(Clone, Copy, Debug)]
struct Node {
    idom: u32,
    enter: u32,
    size: u32,
}

/// Indexed by, and holding, places in the search's preorder.
#[derive(Clone, Copy, Debug)]
struct Work {
    ancestor: u32,
    semi: u32,
    lowest_semi: u32,
    idom: u32,
}

impl Dominators {
    pub fn rebuild(&mut self, successors: &Graph, predecessors: &Graph, root: u32) {
        self.search.run(successors, [root]);
        let count = self.search.preorder.len();
        self.work.clear();
        let parents = self.search.parent.iter().zip(0..);
        self.work.extend(parents.map(|(&parent, at)| Work {
            ancestor: parent,
            semi: at,
            lowest_semi: at,
            idom: parent,
        }));

        for at in (1..count).rev() {
            let mut semi = self.search.parent[at];
            for &from in predecessors.edges(self.search.preorder[at]) {
                let from = self.search.number[from as usize];
                if from != NONE {
                    semi = semi.min(self.lowest_semi(from, at as u32));
                }
            }
            (self.work[at].semi, self.work[at].lowest_semi) = (semi, semi);
        }
        for at in 1..count {
            let Work { mut idom, semi, .. } = self.work[at];
            while idom > semi {
                idom = self.work[idom as usize].idom;
            }
            self.work[at].idom = idom;
        }
        self.number_tree(successors.len());
    }

    /// The least semidominator on the path up from `from` through nodes after `current`, compressing that path.
    fn lowest_semi(&mut self, from: u32, current: u32) -> u32 {
        if from <= current {
            return from;
        }
        let mut top = from;
        while self.work[top as usize].ancestor > current {
            self.path.push(top);
            top = self.work[top as usize].ancestor;
        }
        let Work { ancestor, mut lowest_semi, .. } = self.work[top as usize];
        while let Some(at) = self.path.pop() {
            let node = &mut self.work[at as usize];
            lowest_semi = lowest_semi.min(node.lowest_semi);
            (node.ancestor, node.lowest_semi) = (ancestor, lowest_semi);
        }
        lowest_semi
    }

    fn number_tree(&mut self, nodes: usize) {
        refill(&mut self.nodes, nodes, Node { idom: NONE, enter: NONE, size: 0 });
        let order = &self.search.preorder;
        for at in (0..order.len()).rev() {
            let node = &mut self.nodes[order[at] as usize];
            node.size += 1;
            if at > 0 {
                node.idom = order[self.work[at].idom as usize];
                let Node { idom, size, .. } = *node;
                self.nodes[idom as usize].size += size;
            }
        }
        // `semi` is spent, and now holds the next free place in each subtree.
        for (at, &node) in order.iter().enumerate() {
            let node = &mut self.nodes[node as usize];
            node.enter = 0;
            if at > 0 {
                let parent = self.work[at].idom as usize;
                node.enter = self.work[parent].semi;
                self.work[parent].semi += node.size;
            }
            self.work[at].semi = node.enter + 1;
        }
    }

    #[inline]
    pub fn reached(&self, node: u32) -> bool {
        self.nodes[node as usize].size != 0
    }

    /// The immediate dominator; [`NONE`] for the root and for a node that it does not reach.
    #[inline]
    pub fn idom(&self, node: u32) -> u32 {
        self.nodes[node as usize].idom
    }

    /// True for `a == b`; false if either is not reached.
    #[inline]
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        let a = &self.nodes[a as usize];
        self.nodes[b as usize].enter.wrapping_sub(a.enter) < a.size
    }

    /// The places that the node's subtree takes in a preorder of the tree.
    #[inline]
    pub fn subtree(&self, node: u32) -> std::ops::Range<u32> {
        let node = &self.nodes[node as usize];
        node.enter..node.enter + node.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut below = |n: u32| random.u32(..n);
        let (mut forward, mut backward, mut tree, mut search) = <(Graph, Graph, Dominators, Search)>::default();
        for _ in 0..500 {
            let n = 1 + below(12);
            let edges: Vec<_> = (0..below(3 * n)).map(|_| (below(n), below(n))).collect();
            forward.rebuild(n as usize, edges.iter().copied());
            backward.rebuild_reversed(&forward);
            tree.rebuild(&forward, &backward, 0);
            for a in 0..n {
                forward.rebuild(n as usize, edges.iter().copied().filter(|&(from, _)| from != a));
                search.run(&forward, [0]);
                for b in 0..n {
                    let expected = tree.reached(b) && (a == b || !search.reached(b));
                    assert_eq!(tree.dominates(a, b), expected, "{a} over {b} in {edges:?}");
                }
            }
        }
    }
}
