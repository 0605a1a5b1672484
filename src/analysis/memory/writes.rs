//! Whether memory still holds what a load read, at a later place that the load dominates.
//!
//! In structured order only a back edge leads to an earlier block. So all that can run between the two places, without
//! the load running again, stands between them, or in a loop that is around the later one alone.

use super::kinds::of_access;
use super::overlap::Target;
use crate::analysis::effects::{Effect, effect};
use crate::ir::view::{Load, Store};
use crate::ir::{Block, Cfg, Inst, Ir, Memory, Value};
use crate::support::tables::{Key, SideMap, Table};

/// How many writes to other parts of the same memory an answer looks past.
const WINDOW: usize = 64;

/// How many writes and fences come before a place, in structured order.
pub type Time = usize;

/// A picture of one function.
#[derive(Default)]
pub struct Writes {
    /// Each store's region, time and pointer, sorted.
    stores: Vec<(usize, Time, Value)>,
    /// The times of what may write anything, or let another invocation do so: barriers, atomics, calls and the like.
    fences: Vec<Time>,
    /// Of loads and stores.
    times: SideMap<Inst, Time>,
    starts: Table<Block, Time>,
    /// Whether a cycle has no loop header, as in a kernel. Nothing is known then.
    is_unstructured: bool,
}

impl Writes {
    pub fn survey(&mut self, ir: &Ir, cfg: &Cfg) {
        self.stores.clear();
        self.fences.clear();
        self.times.clear();
        self.starts.reset(cfg.len(), 0);
        self.is_unstructured = false;
        for block in cfg.blocks() {
            let is_loose =
                |to: Block| to <= block && !(cfg.is_loop_header(to) && cfg.construct_blocks(to).contains(block));
            self.is_unstructured |= cfg.is_reachable(block) && cfg.successors(block).iter().any(is_loose);
            self.starts[block] = self.now();
            ir.insts(cfg.label(block)).for_each(|inst| self.note(ir, inst));
        }
        self.stores.sort_unstable();
    }

    fn now(&self) -> Time {
        self.stores.len() + self.fences.len()
    }

    fn note(&mut self, ir: &Ir, inst: Inst) {
        let now = self.now();
        match effect(ir, inst) {
            Effect::Load if matches!(of_access(ir, inst), Memory::Coherent | Memory::Volatile) => self.fences.push(now),
            Effect::Load => self.times.insert(inst, now),
            Effect::Store => {
                self.times.insert(inst, now);
                match Store::at(ir, inst).and_then(|store| Target::of(ir, store.pointer, of_access(ir, inst))) {
                    Some(target) => self.stores.push((target.region.index(), now, target.pointer)),
                    None => self.fences.push(now),
                }
            }
            Effect::Opaque if !ir[inst].op.is_terminator() => self.fences.push(now),
            _ => {}
        }
    }

    /// `None` for an access that was made since the survey.
    pub fn time_of(&self, access: Inst) -> Option<Time> {
        self.times.get(access)
    }

    /// For an instruction that writes nothing.
    pub fn note_move(&mut self, inst: Inst, time: Time) {
        self.times.insert(inst, time);
    }

    pub fn start_of(&self, block: Block) -> Time {
        self.starts[block]
    }

    /// The time up to which code can run between a place in `from` and the access `reader`, which that place dominates.
    pub fn horizon(&self, ir: &Ir, cfg: &Cfg, from: Block, reader: Inst) -> Option<Time> {
        let loops = std::iter::successors(cfg.loop_of(cfg.block_of(ir, reader)), |&inner| cfg.place(inner).in_loop);
        match loops.take_while(|&header| header > from).last() {
            Some(header) => cfg.place(header).merge.map(|merge| self.start_of(merge)),
            None => self.time_of(reader),
        }
    }

    /// Whether nothing in the span can change what the load reads.
    pub fn leave_alone(&self, ir: &Ir, load: Load, span: std::ops::Range<Time>) -> bool {
        let Some(target) = Target::of(ir, load.pointer, of_access(ir, load.inst)) else { return false };
        let (region, footprint) = (target.region.index(), target.footprint(ir));
        let place = |time: Time| self.stores.partition_point(|store| (store.0, store.1) < (region, time));
        let stores = self.stores.get(place(span.start)..place(span.end)).unwrap_or_default();
        let next_fence = self.fences.get(self.fences.partition_point(|&time| time < span.start));
        !self.is_unstructured
            && next_fence.is_none_or(|&time| time >= span.end)
            && stores.len() <= WINDOW
            && !stores.iter().any(|&(_, _, pointer)| footprint.may_overlap(ir, Target { pointer, ..target }))
    }
}
