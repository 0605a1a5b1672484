//! The IR back to words, with the line and scope markers that its instructions need.

use super::{Data, Inst, Ir, Location, Operand, Section, ShaderDebugInfo};
use crate::grammar::{MAGIC, Op};
use crate::support::spare::Spare;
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
}

impl Ir {
    /// The module in native byte order. It must be settled.
    pub fn write(&self, nops: Nops) -> Vec<u32> {
        let mut out = Vec::take();
        out.clear();
        out.reserve(self.pool.len() + STRIDE);
        out.extend([MAGIC, self.header.version, self.header.generator, 0, self.header.schema]);
        let written = vec![false; if self.has_locations() { self.insts.len() } else { 0 }];
        let in_force = Location::default();
        let mut writer = Writer { ir: self, nops, out, bound: self.bound(), written, in_force, follows_merge: false };
        for head in 1..=Section::Globals as u32 {
            writer.members(Inst(head));
        }
        for func in self.functions() {
            let function = &self.functions[func.index()];
            let labels = self.blocks(func).map(|block| self.def(block));
            for head in std::iter::once(function.def).chain(labels).chain([function.end]) {
                writer.run(head, head, true);
            }
        }
        writer.members(Section::Graphs.head());
        if let Some((_, run)) = self.locations.entries.last().filter(|(_, run)| run.before.is_none()) {
            run.markers.clone().filter(|_| self.edits == 0).for_each(|marker| writer.marker(Inst(marker)));
        }
        writer.out[3] = writer.bound;
        writer.out
    }
}

impl Writer<'_> {
    #[inline]
    fn members(&mut self, head: Inst) {
        if self.ir[head].next != head {
            self.run(self.ir[head].next, head, false);
        }
    }

    /// The list from `inst` round to its `head`. With `is_head`, it starts there.
    fn run(&mut self, mut inst: Inst, head: Inst, mut is_head: bool) {
        let ir = self.ir;
        while inst != head || std::mem::take(&mut is_head) {
            let data = &ir[inst];
            if !self.written.is_empty() && ir.attached_to(inst).is_none() {
                self.locate(inst);
            }
            if data.op != Op::Nop || self.nops == Nops::Keep {
                self.words(data.op, data.ty, data.result, &ir.pool[data.start as usize..], data.len.into());
            }
            inst = data.next;
        }
    }

    /// The operands are the first `count` of `pool`. Lengths follow no pattern, so this does not branch on them.
    #[inline(always)]
    fn words(&mut self, op: Op, ty: u32, result: u32, pool: &[u32], count: usize) {
        let (start, head) = (self.out.len(), 1 + usize::from(ty != 0) + usize::from(result != 0));
        let first = ((head + count) as u32) << 16 | op.code();
        self.out.extend_from_slice(&[first, if ty != 0 { ty } else { result }, result]);
        self.out.truncate(start + head);
        match pool.first_chunk::<STRIDE>() {
            Some(chunk) if count <= STRIDE => self.out.extend_from_slice(chunk),
            _ => self.out.extend_from_slice(&pool[..count]),
        }
        self.out.truncate(start + head + count);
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
            && (ir.edits == 0 || !ir.locations.minimal)
        {
            let markers = run.markers.clone().map(Inst);
            markers.filter(|&marker| ir.edits == 0 || allows(marker)).for_each(|marker| self.marker(marker));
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
            let Data { op, ty, mut result, .. } = self.ir[marker];
            if std::mem::replace(&mut self.written[marker.0 as usize], true) && result != 0 {
                result = self.fresh_id();
            }
            self.words(op, ty, result, self.ir.words(marker), self.ir.word_count(marker));
            self.in_force.apply(self.ir, marker);
        }
    }

    /// Writes the opposite of a marker that is in force.
    fn end_marker(&mut self, marker: Inst) {
        if Some(marker) == self.in_force.line {
            self.in_force.line = None;
            return self.words(Op::NoLine, 0, 0, &[], 0);
        }
        let (field, number) = if Some(marker) == self.in_force.scope {
            (&mut self.in_force.scope, ShaderDebugInfo::DebugNoScope)
        } else {
            (&mut self.in_force.debug_line, ShaderDebugInfo::DebugNoLine)
        };
        *field = None;
        let result = self.fresh_id();
        self.words(Op::ExtInst, self.ir[marker].ty, result, &[self.ir.required(marker, 0), number.word()], 2);
    }
}
