//! From words that have not been validated straight to the IR, in one walk.
//!
//! It takes only modules that are sound and in the usual form. Any other goes through the index, which gives the same
//! result or names the fault.

use super::load::HIGHEST_DENSE_BOUND;
use super::{Data, Id, Input, Inst, Ir};
use crate::binary::{HEADER_WORDS, Header, Module, Shape, classify, classify_import};
use crate::error::Result;
use crate::grammar::{Kind, OPS, Op, table};

/// How an opcode's operands are checked.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// They are ids that come earlier, or no ids.
    Plain,
    /// A name or a plain decoration has one id, which may come later.
    Target,
    /// There are rules beyond those for every operand.
    Ruled,
}

static OPERANDS: [Operands; OPS.len()] = table!(OPS, Operands::Plain, |info| match info.op {
    Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate => Operands::Target,
    Op::SelectionMerge | Op::LoopMerge | Op::Phi | Op::FunctionCall | Op::Function => Operands::Ruled,
    op if op.is_branch() => Operands::Ruled,
    _ => Operands::Plain,
});

impl Ir {
    pub fn read_unchecked(words: &[u32]) -> Result<Box<Ir>> {
        Ir::read_usual(words).map_or_else(|| Ir::load(Module::read(words)?, Input::Unchecked), Ok)
    }

    fn read_usual(words: &[u32]) -> Option<Box<Ir>> {
        let header = Header::of_native(words).filter(|header| (1..=HIGHEST_DENSE_BOUND).contains(&header.bound))?;
        let mut ir = Ir::with_room(header, words.len() / 4, words.len(), header.bound as usize);
        ir.input = Input::Unchecked;
        ir.start_lists(words, header.bound);
        let (mut kinds, mut suspects) = (std::mem::take(&mut ir.kinds), std::mem::take(&mut ir.unused.suspects));
        // A shape writes its kinds whole, past the end of a short instruction.
        kinds.resize(words.len() + Shape::WORDS, Kind::IdRef);
        kinds[..HEADER_WORDS].fill(Kind::LiteralInteger);
        suspects.clear();
        ir.read_instructions(words, &mut kinds, &mut suspects)?;
        kinds.truncate(words.len());
        ir.kinds = kinds;
        ir.complete(&suspects).ok()?;
        ir.unused.suspects = suspects;
        Some(ir)
    }

    /// Lists the instructions whose references are not plainly sound.
    #[inline(never)]
    fn read_instructions(&mut self, all: &[u32], kinds: &mut [Kind], suspects: &mut Vec<Inst>) -> Option<()> {
        let kinds = &mut kinds[..all.len() + Shape::WORDS];
        // The first function's handle, and how many after it belong to functions that have ended.
        let (mut at, mut foreign) = (HEADER_WORDS, (0, 0));
        while let Some(&first) = all.get(at) {
            let (len, inst) = (first as usize >> 16, Inst(self.insts.len() as u32));
            let words = all.get(at..at + len)?;
            let (op, shape) = Shape::of_code(first & 0xFFFF).filter(|(_, shape)| shape.head() <= len)?;
            let ((ty, result), head) = (shape.type_and_result(words), shape.head());
            kinds[at..][..Shape::WORDS].copy_from_slice(&shape.kinds);
            let kinds = &mut kinds[at..][..len];
            if !shape.is_plain(len) && (op == Op::ExtInstImport || !shape.completes(self, op, words, kinds)) {
                self.classify_unusual(op, shape, words, kinds)?;
            }

            let is_in_scope = |id: u32| {
                let def = self.def(Id(id));
                (def != Inst::NONE) & (def.0.wrapping_sub(foreign.0) >= foreign.1)
            };
            let is_sound = match OPERANDS[op as usize] {
                Operands::Target => (1..self.bound()).contains(words.get(1)?),
                Operands::Ruled => false,
                Operands::Plain => {
                    let mut operands = words[head..].iter().zip(&kinds[head..]);
                    (!shape.has_type | self.op_of(Id(ty)).is_type())
                        && operands.all(|(&word, kind)| !kind.is_id() | is_in_scope(word))
                }
            };
            if !is_sound {
                (!has_id_0(words, kinds)).then_some(())?;
                suspects.push(inst);
                if op == Op::Function {
                    let start = if foreign.0 == 0 { inst.0 } else { foreign.0 };
                    foreign = (start, inst.0 - start);
                }
            }

            let slot = self.ids.get_mut(result as usize).filter(|slot| slot.def == Inst::NONE)?;
            (shape.has_result == (result != 0)).then_some(())?;
            slot.def = Inst(inst.0 * u32::from(shape.has_result));
            self.seen.note_op(op);
            self.insts.push(Data::as_read(op, ty, result, at + head..at + len, inst));
            at += len;
        }
        Some(())
    }

    #[inline(never)]
    fn classify_unusual(&mut self, op: Op, shape: &Shape, words: &[u32], kinds: &mut [Kind]) -> Option<()> {
        let ((ty, result), head) = (shape.type_and_result(words), shape.head());
        if op == Op::ExtInstImport {
            self.imports.push((Id(result), classify_import(self, &words[head..], &mut kinds[head..]).ok()?));
            return Some(());
        }
        classify(self, op, ty, &words[head..], &mut kinds[head..]).ok()
    }
}

#[inline(never)]
fn has_id_0(words: &[u32], kinds: &[Kind]) -> bool {
    words.iter().zip(kinds).any(|(&word, kind)| word == 0 && kind.is_id())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_what_the_index_does_and_reads_the_same() {
        let bytes = include_bytes!("../../tests/debug/lit.frag.spv");
        let original: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..1000 {
            let (mut words, at) = (original.clone(), random.usize(HEADER_WORDS..original.len()));
            words[at] = [0, words[at] + 1, random.u32(..original[3]), words[at] ^ 1 << 16][random.usize(..4)];
            let state = |ir: Box<Ir>| (format!("{:?} {:?} {:?}", ir.insts, ir.ids, ir.imports), ir.kinds);
            let slow = Module::read(&words).and_then(|module| Ir::load(module, Input::Unchecked)).ok().map(state);
            let quick = Ir::read_usual(&words).map(state);
            assert!(quick == slow || quick.is_none() && words[at] >= original[3], "word {at}");
            taken += usize::from(quick.is_some());
        }
        assert!((100..900).contains(&taken), "{taken}");
    }
}
