//! Copies the pieces that are needed, and writes the constants, phis and branches that have changed.

use std::ops::Range;

use super::call::Call;
use super::{ALWAYS, BlockNumber, Markers, Node, Phi, Piece};
use crate::binary::HEADER_WORDS;
use crate::grammar::Op;
use crate::ir::{Operand, ScalarKind, ShaderDebugInfo};
use crate::support::spare::Spare;

/// The header's word that holds the bound.
const BOUND: usize = 3;

fn push(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op.code());
    out.extend_from_slice(operands);
}

fn fresh_id(out: &mut [u32]) -> u32 {
    out[BOUND] += 1;
    out[BOUND] - 1
}

impl Call<'_> {
    pub fn write(&mut self) -> Vec<u32> {
        let (template, mut out) = (self.template, Vec::take());
        out.clear();
        out.reserve(self.most_words());
        out.extend_from_slice(&template.words[..HEADER_WORDS]);
        self.number_constants(&mut out);
        self.write_pieces(0..template.global_pieces, &mut out);
        for function in &template.functions {
            self.write_pieces(function.opening.clone(), &mut out);
            self.write_blocks(function.blocks.clone(), &mut out);
            self.write_pieces(function.closing.clone(), &mut out);
        }
        out
    }

    /// An estimate. A client may keep the result for long, so it should not have room for the code that went.
    fn most_words(&self) -> usize {
        let template = self.template;
        let left_out = template.blocks.iter().zip(&self.tables.blocks).filter(|(_, state)| state.label == ALWAYS);
        template.words.len() - left_out.map(|(block, _)| block.word_count).sum::<usize>() + 4 * self.tables.made.len()
    }

    fn number_constants(&mut self, out: &mut [u32]) {
        let facts = &self.template.facts;
        for (made, _) in self.tables.made.iter_mut().zip(&self.tables.is_needed[facts.len()..]).filter(|pair| *pair.1) {
            made.id = if made.heir_of == ALWAYS { fresh_id(out) } else { facts[made.heir_of as usize].id };
        }
    }

    #[inline]
    fn id(&self, node: Node) -> u32 {
        self.made(node).map_or_else(|| self.template.facts[node as usize].id, |made| made.id)
    }

    fn label(&self, block: BlockNumber) -> u32 {
        self.id(self.template.blocks[block as usize].label)
    }

    fn write_pieces(&self, pieces: Range<usize>, out: &mut Vec<u32>) {
        let template = self.template;
        for piece in &template.pieces[pieces] {
            match piece {
                Piece::Words { part, words, patches } if self.tables.is_needed[*part as usize] => {
                    let start = out.len();
                    out.extend_from_slice(&template.words[words.start as usize..words.end as usize]);
                    for &(at, node) in &template.patches[patches.start as usize..patches.end as usize] {
                        out[start + (at - words.start) as usize] = self.id(self.resolve(node));
                    }
                }
                Piece::Words { .. } => {}
                &Piece::Label(label) if self.is_needed(label) => push(out, Op::Label, &[self.id(label)]),
                Piece::Label(_) => {}
                &Piece::Phi(phi) => self.write_phi(&template.phis[phi as usize], out),
                Piece::Constants => self.write_constants(out),
            }
        }
    }

    fn write_constants(&self, out: &mut Vec<u32>) {
        for made in self.tables.made.iter().filter(|made| made.id != 0) {
            let (ty, id, scalar, bits) = (self.id(made.ty), made.id, made.numbers.scalar, made.numbers.lanes[0]);
            let bits = if scalar.kind == ScalarKind::Signed { scalar.sign_extend(bits) as u64 } else { bits };
            if made.numbers.len > 1 {
                let [x, y, z, w] = made.lanes.map(|lane| self.id(lane));
                push(out, Op::ConstantComposite, &[ty, id, x, y, z, w][..2 + made.numbers.len]);
            } else if scalar.kind == ScalarKind::Bool {
                push(out, if bits != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, &[ty, id]);
            } else {
                push(
                    out,
                    Op::Constant,
                    &[ty, id, bits as u32, (bits >> 32) as u32][..if scalar.width > 32 { 4 } else { 3 }],
                );
            }
        }
    }

    fn write_phi(&self, phi: &Phi, out: &mut Vec<u32>) {
        if self.is_needed(phi.node) {
            let (start, facts) = (out.len(), &self.template.facts[phi.node as usize]);
            out.extend([Op::Phi.code(), self.id(facts.ty), facts.id]);
            for &(value, from) in &self.template.incoming[phi.incoming.clone()] {
                if self.is_taken(from, phi.block) {
                    out.extend([self.id(self.resolve(value)), self.id(self.state(from).label)]);
                }
            }
            out[start] |= ((out.len() - start) as u32) << 16;
        }
    }

    fn write_blocks(&self, blocks: Range<BlockNumber>, out: &mut Vec<u32>) {
        let mut written = blocks.filter(|&number| self.state(number).label != ALWAYS).peekable();
        let mut in_force = Markers::empty();
        while let Some(number) = written.next() {
            let (block, state) = (&self.template.blocks[number as usize], self.state(number));
            if !state.is_live {
                push(out, Op::Label, &[self.id(block.label)]);
                push(out, Op::Unreachable, &[]);
                continue;
            }
            self.end_markers(in_force - block.first_markers, out);
            self.write_pieces(block.pieces.start..block.pieces.end - 1, out);
            if written.peek().is_some_and(|&next| self.state(next).label == state.label) {
                in_force = block.markers;
                continue;
            }
            in_force = Markers::empty();
            if !state.is_dissolved {
                out.extend_from_slice(&self.template.words[block.merge_inst.clone()]);
            }
            match (state.taken, &block.choice) {
                (Some(taken), Some(choice)) if self.is_bare_switch(number) => {
                    push(out, Op::Switch, &[self.id(self.resolve(choice.selector)), self.label(taken)]);
                }
                (Some(taken), _) => push(out, Op::Branch, &[self.label(taken)]),
                (None, _) => self.write_pieces(block.pieces.end - 1..block.pieces.end, out),
            }
        }
    }

    /// A terminator ends all markers, so code that is joined to the block before it must not take that one's.
    fn end_markers(&self, markers: Markers, out: &mut Vec<u32>) {
        for kind in markers.iter() {
            let [ty, set] = self.template.marker_sets[kind.bits().trailing_zeros() as usize];
            if kind.contains(Markers::LINE) {
                push(out, Op::NoLine, &[]);
            } else {
                let number = if kind.contains(Markers::SCOPE) {
                    ShaderDebugInfo::DebugNoScope
                } else {
                    ShaderDebugInfo::DebugNoLine
                };
                let id = fresh_id(out);
                push(out, Op::ExtInst, &[ty, id, set, number.word()]);
            }
        }
    }
}
