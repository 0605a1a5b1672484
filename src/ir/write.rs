//! The IR back to words, with the line and scope markers that its instructions need.

use super::{Data, Inst, Ir, Location, Operand, Section, ShaderDebugInfo};
use crate::grammar::{Kind, MAGIC, Op};
use crate::support::spare::{Spare, refill, shelve};
use crate::support::tables::Key;

/// Up to this many operands are copied in one move, and the excess is dropped.
const STRIDE: usize = 8;

/// What the writer does with `OpNop`. Its line is written either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nops {
    Keep,
    Skip,
}

struct Writer<'a> {
    ir: &'a Ir,
    nops: Nops,
    out: Vec<u32>,
    /// A marker that is written twice needs a second id.
    bound: u32,
    written: Vec<bool>,
    in_force: Location,
    follows_merge: bool,
    dense: Option<DenseIds>,
}

/// Numbers ids from 1, by first appearance.
#[derive(Default)]
struct DenseIds {
    /// By old id; 0 until it appears.
    new: Vec<u32>,
    count: u32,
}

shelve!(DenseIds);

impl DenseIds {
    /// `words` is an instruction after its first word, and `kinds` are those of the operands that end it.
    #[inline(never)]
    fn renumber(&mut self, words: &mut [u32], kinds: &[Kind]) {
        let (head, operands) = words.split_at_mut(words.len() - kinds.len());
        head.iter_mut().for_each(|id| self.map(id));
        operands.iter_mut().zip(kinds).filter(|(_, kind)| kind.is_id()).for_each(|(id, _)| self.map(id));
    }

    #[inline(always)]
    fn map(&mut self, id: &mut u32) {
        if *id as usize >= self.new.len() {
            std::hint::cold_path();
            self.new.resize(*id as usize + 1, 0);
        }
        let new = &mut self.new[*id as usize];
        self.count += u32::from(*new == 0);
        *new = std::hint::select_unpredictable(*new == 0, self.count, *new);
        *id = *new;
    }
}

impl Ir {
    /// The module in native byte order. It must be settled.
    pub fn write(&self, nops: Nops) -> Vec<u32> {
        self.write_with(nops, None)
    }

    /// The same with its ids numbered from 1, by first appearance.
    pub fn write_dense(&self) -> Vec<u32> {
        let mut new = DenseIds::take().new;
        refill(&mut new, self.bound() as usize, 0);
        self.write_with(Nops::Skip, Some(DenseIds { new, count: 0 }))
    }

    /// The pool also holds all that has been removed, which in a large module may be far more than is left.
    fn size_hint(&self) -> usize {
        self.pool.len().min(self.code_start.1 as usize + 8192) + STRIDE
    }

    fn write_with(&self, nops: Nops, dense: Option<DenseIds>) -> Vec<u32> {
        let mut out = Vec::take();
        out.clear();
        out.reserve(self.size_hint());
        out.extend([MAGIC, self.header.version, self.header.generator, 0, self.header.schema]);
        let written = vec![false; if self.has_locations() { self.insts.len() } else { 0 }];
        let (bound, in_force) = (self.bound(), Location::default());
        let mut writer = Writer { ir: self, nops, out, bound, written, in_force, follows_merge: false, dense };
        for head in 1..=Section::Globals as u32 {
            writer.members(Inst(head));
        }
        for func in self.functions() {
            let function = &self.functions[func.index()];
            let labels = self.blocks(func).map(|block| self.def(block));
            for head in std::iter::once(function.def).chain(labels).chain([function.end]) {
                writer.run(head, head);
            }
        }
        writer.members(Section::Graphs.head());
        if let Some((_, run)) = self.locations.entries.last().filter(|(_, run)| run.before.is_none()) {
            run.markers.clone().filter(|_| self.edits == 0).for_each(|marker| writer.marker(Inst(marker)));
        }
        writer.out[3] = writer.bound;
        if let Some(dense) = writer.dense {
            writer.out[3] = dense.count + 1;
            dense.keep(self.size());
        }
        writer.out
    }
}

impl Writer<'_> {
    #[inline]
    fn members(&mut self, head: Inst) {
        if self.ir[head].next != head {
            self.run(self.ir[head].next, head);
        }
    }

    /// The list from `inst` round to its `head`. It may start at the head.
    fn run(&mut self, mut inst: Inst, head: Inst) {
        let (ir, has_locations, mut is_head) = (self.ir, !self.written.is_empty(), inst == head);
        while inst != head || std::mem::take(&mut is_head) {
            let data = &ir[inst];
            if has_locations && ir.attached_to(inst).is_none() {
                self.locate(inst);
            }
            if data.op != Op::Nop || self.nops == Nops::Keep {
                self.words(data.op, data.ty, data.result, &ir.pool[data.start as usize..], || ir.kinds(inst), data.len);
            }
            inst = data.next;
        }
    }

    /// The operands are the first `count` of `pool`. Lengths follow no pattern, so this does not branch on them.
    #[inline(always)]
    fn words<'k>(&mut self, op: Op, ty: u32, result: u32, pool: &[u32], kinds: impl Fn() -> &'k [Kind], count: u16) {
        let count = usize::from(count);
        let (start, head) = (self.out.len(), 1 + usize::from(ty != 0) + usize::from(result != 0));
        let first = ((head + count) as u32) << 16 | op.code();
        self.out.extend_from_slice(&[first, if ty != 0 { ty } else { result }, result]);
        self.out.truncate(start + head);
        match pool.first_chunk::<STRIDE>() {
            Some(chunk) if count <= STRIDE => self.out.extend_from_slice(chunk),
            _ => self.out.extend_from_slice(&pool[..count]),
        }
        self.out.truncate(start + head + count);
        if let Some(dense) = &mut self.dense {
            dense.renumber(&mut self.out[start + 1..], kinds());
        }
    }

    #[inline(never)]
    fn locate(&mut self, inst: Inst) {
        let ir = self.ir;
        let Data { op, loc, .. } = ir[inst];
        // Nothing may part a merge from its branch, and only `OpLine` may precede phis and variables.
        let allows_line = !self.follows_merge && op != Op::FunctionEnd;
        let leads = matches!(op, Op::Label | Op::Phi | Op::Variable | Op::UntypedVariableKHR);
        let allows_extended = allows_line && !leads && ir.block_of(inst).is_some();
        let allows = |marker: Inst| if ir[marker].op == Op::ExtInst { allows_extended } else { allows_line };

        if let Some((_, run)) = ir.locations.entries.get(loc.0.wrapping_sub(1) as usize)
            && run.before == Some(inst)
            && ir.edits == 0
        {
            run.markers.clone().for_each(|marker| self.marker(Inst(marker)));
        }
        let wanted = ir.location(inst);
        if ir.edits != 0 && wanted != self.in_force {
            for (new, old) in wanted.markers().into_iter().zip(self.in_force.markers()) {
                if let Some(new) = new.filter(|&new| ir.is_placed(new)) {
                    if allows(new)
                        && !old.is_some_and(|old| ir.has_content(old, ir[new].op, ir[new].ty(), ir.words(new)))
                    {
                        self.marker(new);
                    }
                } else if let Some(old) = old.filter(|&old| allows(old) && op != Op::Label) {
                    self.end_marker(old);
                }
            }
        }
        self.follows_merge = matches!(op, Op::SelectionMerge | Op::LoopMerge);
        if op.is_terminator() || op == Op::FunctionEnd {
            self.in_force = Location::default();
        }
    }

    fn fresh_id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    fn marker(&mut self, marker: Inst) {
        if self.ir.is_placed(marker) {
            let (ir, Data { op, ty, mut result, len, .. }) = (self.ir, self.ir[marker]);
            if std::mem::replace(&mut self.written[marker.0 as usize], true) && result != 0 {
                result = self.fresh_id();
            }
            self.words(op, ty, result, ir.words(marker), || ir.kinds(marker), len);
            self.in_force.apply(self.ir, marker);
        }
    }

    /// Writes the opposite of a marker that is in force.
    fn end_marker(&mut self, marker: Inst) {
        if Some(marker) == self.in_force.line {
            self.in_force.line = None;
            return self.words(Op::NoLine, 0, 0, &[], || &[], 0);
        }
        let (field, number) = if Some(marker) == self.in_force.scope {
            (&mut self.in_force.scope, ShaderDebugInfo::DebugNoScope)
        } else {
            (&mut self.in_force.debug_line, ShaderDebugInfo::DebugNoLine)
        };
        *field = None;
        let result = self.fresh_id();
        let (words, kinds) =
            ([self.ir.required(marker, 0), number.word()], || &[Kind::IdRef, Kind::LiteralInteger][..]);
        self.words(Op::ExtInst, self.ir[marker].ty, result, &words, kinds, 2);
    }
}
