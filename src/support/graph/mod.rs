//! Search orders and dominators over any directed graph whose nodes are `0..n`. Nothing here recurses.
//!
//! Each structure can be rebuilt in place, so that a caller with many small graphs allocates once.

mod dominators;
pub mod reach;

pub use dominators::Dominators;

/// No node.
pub const NONE: u32 = u32::MAX;

/// Adjacency lists in two flat arrays. Edges keep the order in which they were given, repeats included.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Where each node's edges end in `targets`.
    ends: Vec<u32>,
    targets: Vec<u32>,
}

impl Graph {
    pub fn clear(&mut self) {
        self.ends.clear();
        self.targets.clear();
    }

    /// Adds an edge from the node that the next [`Graph::end_node`] adds.
    #[inline]
    pub fn push_edge(&mut self, to: u32) {
        self.targets.push(to);
    }

    #[inline]
    pub fn end_node(&mut self) {
        self.ends.push(self.targets.len() as u32);
    }

    /// Becomes the graph of `nodes` nodes with these `(from, to)` edges.
    pub fn rebuild(&mut self, nodes: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) {
        self.clear();
        self.ends.resize(nodes, 0);
        edges.clone().for_each(|(from, _)| self.ends[from as usize] += 1);
        let mut total = 0;
        for end in &mut self.ends {
            (*end, total) = (total, total + *end);
        }
        self.targets.resize(total as usize, 0);
        edges.for_each(|(from, to)| {
            let end = &mut self.ends[from as usize];
            self.targets[*end as usize] = to;
            *end += 1;
        });
    }

    /// Becomes `other` with every edge turned around.
    pub fn rebuild_reversed(&mut self, other: &Graph) {
        let nodes = 0..other.len() as u32;
        self.rebuild(other.len(), nodes.flat_map(|from| other.edges(from).iter().map(move |&to| (to, from))));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn edge_count(&self) -> usize {
        self.targets.len()
    }

    #[inline]
    pub fn edges(&self, node: u32) -> &[u32] {
        let start = self.ends.get((node as usize).wrapping_sub(1)).copied().unwrap_or(0);
        &self.targets[start as usize..self.ends[node as usize] as usize]
    }
}

/// A depth-first search that follows edges in order.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub preorder: Vec<u32>,
    pub postorder: Vec<u32>,
    /// Each node's place in `preorder`, or [`NONE`] if it was not reached.
    pub number: Vec<u32>,
    /// By place in `preorder`: the place of the node from which it was reached, or [`NONE`] for a root.
    parent: Vec<u32>,
    stack: Vec<(u32, u32)>,
}

impl Search {
    /// Searches from each of `roots` that an earlier one did not reach.
    pub fn run(&mut self, graph: &Graph, roots: impl IntoIterator<Item = u32>) {
        for list in [&mut self.preorder, &mut self.postorder, &mut self.parent, &mut self.number] {
            list.clear();
            list.reserve(graph.len());
        }
        self.number.resize(graph.len(), NONE);
        for root in roots {
            self.enter(root, NONE);
            while let Some((node, next)) = self.stack.last_mut() {
                let node = *node;
                if let Some(&to) = graph.edges(node).get(*next as usize) {
                    *next += 1;
                    self.enter(to, self.number[node as usize]);
                } else {
                    self.postorder.push(node);
                    self.stack.pop();
                }
            }
        }
    }

    #[inline]
    fn enter(&mut self, node: u32, parent: u32) {
        if !self.reached(node) {
            self.number[node as usize] = self.preorder.len() as u32;
            self.preorder.push(node);
            self.parent.push(parent);
            self.stack.push((node, 0));
        }
    }

    #[inline]
    pub fn reached(&self, node: u32) -> bool {
        self.number[node as usize] != NONE
    }
}
