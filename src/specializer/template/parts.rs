//! Gathers the instructions that are needed together into parts, and their words into pieces. A call then marks and
//! copies a stretch of code that no constant reaches as one thing.

use std::ops::Range;

use super::build::{Bond, Builder};
use super::{ALWAYS, Node, Piece, Role, Template, Traits};
use crate::grammar::Op;
use crate::ir::{Id, Operand};
use crate::support::graph::Graph;

impl Builder<'_> {
    pub fn finish(mut self) -> Template {
        let (count, mut needs) = (self.bonds.len(), Graph::default());
        needs.rebuild(count, self.needs.iter().copied());
        self.pin_globals(&needs);
        let users = self.users();
        (0..self.spans.len()).for_each(|block| self.gather(block, &users));
        for node in 0..count {
            if let Bond::With(other) = self.bonds[node] {
                let leader = if let Bond::With(leader) = self.bonds[other as usize] { leader } else { other };
                self.template.facts[node].part = self.part(leader);
            }
        }
        let between_parts = self.needs.iter().map(|&(user, needed)| (self.part(user), self.part(needed)));
        let mut edges: Vec<(Node, Node)> =
            between_parts.filter(|&(user, needed)| needed != ALWAYS && needed != user).collect();
        edges.sort_unstable();
        edges.dedup();
        self.template.needs.rebuild(count, edges.into_iter());
        self.add_pieces();
        self.template
    }

    fn part(&self, node: Node) -> Node {
        self.template.facts[node as usize].part
    }

    /// From each node to those that need it, or may in a call.
    fn users(&self) -> Graph {
        let (Template { phis, incoming, blocks, .. }, mut users) = (&self.template, Graph::default());
        let of_phis =
            phis.iter().flat_map(|phi| incoming[phi.incoming.clone()].iter().map(|&(value, _)| (value, phi.node)));
        let of_choices = blocks.iter().filter_map(|block| Some((block.choice.as_ref()?.selector, block.ending)));
        let fixed = self.needs.iter().map(|&(user, needed)| (needed, user));
        users.rebuild(self.bonds.len(), fixed.chain(of_phis).chain(of_choices));
        users
    }

    /// Finds the part that every result has.
    fn pin_globals(&mut self, needs: &Graph) {
        let mut work = needs.edges(ALWAYS).to_vec();
        while let Some(node) = work.pop() {
            if self.bonds[node as usize] == Bond::Free && self.ir.block_of(self.inst(node.max(1))).is_none() {
                self.bonds[node as usize] = Bond::Alone;
                self.template.facts[node as usize].part = ALWAYS;
                work.extend(needs.edges(node));
            }
        }
    }

    /// An instruction joins its block's effects if they use it, or else the one part that all its users are in.
    fn gather(&mut self, block: usize, users: &Graph) {
        let (span, effects) = (self.spans[block].clone(), self.template.blocks[block].effects);
        for node in span.clone().rev() {
            let part = match self.bonds[node as usize] {
                Bond::With(leader) => leader,
                Bond::Free => {
                    let mut parts = users.edges(node).iter().filter(|&&user| user != node).map(|&user| self.part(user));
                    // What may be replaced can hand its users on to an operand, and then is not needed itself.
                    let can_lead =
                        |&part: &Node| span.contains(&part) && part > node && !self.has(part, Traits::REPLACEABLE);
                    match parts.next() {
                        Some(first)
                            if effects != ALWAYS && (first == effects || parts.clone().any(|part| part == effects)) =>
                        {
                            effects
                        }
                        first => {
                            first.filter(|&first| parts.all(|part| part == first)).filter(can_lead).unwrap_or(node)
                        }
                    }
                }
                Bond::Alone | Bond::Dropped => node,
            };
            self.template.facts[node as usize].part = part;
        }
    }

    fn add_pieces(&mut self) {
        let count = self.bonds.len() as Node;
        let code = self.template.functions.first().map_or(count, |function| function.node);
        let is_open = |node: Node| self.module.insts[node as usize - 1].op.is_spec_constant();
        let constants = (1..code).find(|&node| is_open(node)).unwrap_or(code);
        self.add_span(1..constants);
        self.template.pieces.push(Piece::Constants);
        self.template.global_pieces = self.add_span(constants..code).end;
        for at in 0..self.template.functions.len() {
            let (node, blocks) = (self.template.functions[at].node, self.template.functions[at].blocks.clone());
            let next = self.template.functions.get(at + 1).map_or(count, |next| next.node);
            let spans = &self.spans[blocks.start as usize..blocks.end as usize];
            let body_start = spans.iter().map(|span| span.start).min().unwrap_or(next);
            let body_end = spans.iter().map(|span| span.end + 1).max().unwrap_or(next);
            self.template.functions[at].opening = self.add_span(node..body_start);
            for block in blocks.map(|block| block as usize) {
                let span = self.spans[block].clone();
                self.template.blocks[block].word_count = self.words_of(span.end).end - self.words_of(span.start).start;
                let start = self.add_span(span.clone()).start;
                self.template.blocks[block].pieces = start..self.add_span(span.end..span.end + 1).end;
            }
            self.template.functions[at].closing = self.add_span(body_end..next);
        }
    }

    /// Gives the pieces that it has made of these nodes.
    fn add_span(&mut self, nodes: Range<Node>) -> Range<usize> {
        let first = self.template.pieces.len();
        for node in nodes {
            let (inst, part) = (&self.module.insts[node as usize - 1], self.part(node));
            let piece = match self.template.facts[node as usize].role {
                _ if self.bonds[node as usize] == Bond::Dropped => continue,
                _ if inst.op == Op::Label => Piece::Label(node),
                Role::Phi(phi) => Piece::Phi(phi),
                _ => {
                    let (words, patches) = (inst.offset() as u32..inst.arg_range().end as u32, self.add_patches(node));
                    if let Some(Piece::Words { part: last_part, words: last_words, patches: last_patches }) =
                        self.template.pieces[first..].last_mut()
                        && *last_part == part
                        && last_words.end == words.start
                    {
                        (last_words.end, last_patches.end) = (words.end, patches.end);
                        continue;
                    }
                    Piece::Words { part, words, patches }
                }
            };
            self.template.pieces.push(piece);
        }
        first..self.template.pieces.len()
    }

    fn add_patches(&mut self, node: Node) -> Range<u32> {
        let (start, inst) = (self.template.patches.len() as u32, self.inst(node));
        // A name or a decoration goes with its target.
        let operands =
            self.module.insts[node as usize - 1].arg_range().skip(self.ir.attached_to(inst).is_some().into());
        for at in operands.filter(|&at| self.module.kinds[at].is_id()) {
            let operand = self.node(Id::from_word(self.module.words[at]));
            if self.has(operand, Traits::REPLACEABLE) || self.ir.is_debug(inst) && !self.has(operand, Traits::GLOBAL) {
                self.template.patches.push((at as u32, operand));
            }
        }
        start..self.template.patches.len() as u32
    }
}
