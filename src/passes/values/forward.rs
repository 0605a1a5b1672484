//! What memory is known to hold during a walk over blocks in structured order. It answers loads, and finds stores that
//! change nothing or that nothing can see.
//!
//! Every write that the walk has passed is logged, whichever branch it is on. Only a back edge leads to an earlier
//! block, so a fact holds if its block dominates, no loop has been entered since, and no later write may touch it.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::floats::{is_less_precise, may_extract_from_load};
use crate::analysis::memory::{self, Memory, Path, Region, Target};
use crate::grammar::Op;
use crate::ir::view::{Load, Store};
use crate::ir::{Block, Cfg, Func, Inst, Ir, StorageClass, Value};
use crate::support::tables::SideTable;

/// How many writes to other parts of the same memory a fact outlives, and how many stores are watched at once.
const WINDOW: usize = 24;

/// A length of the log.
type Time = u32;

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    value: Value,
    block: Block,
    /// When it was learnt.
    time: Time,
    /// The value was loaded, not stored, so memory may hold more of its bits than it does.
    is_loaded: bool,
}

#[derive(Clone, Copy)]
struct Write {
    pointer: Value,
    /// The time after the previous write to its region.
    previous: Time,
}

#[derive(Default)]
pub struct Forwarding {
    /// By pointer.
    facts: SideTable<Value, Option<Fact>>,
    /// `None` where memory changed in a way that is not known.
    log: Vec<Option<Write>>,
    /// The time after the region's latest write.
    latest: SideTable<Region, Time>,
    /// Facts from before these times are lost: about the function's variables, and about everything else.
    locals_since: Time,
    others_since: Time,
    /// Stores of the current block that nothing has read.
    unread: Vec<(Inst, Target)>,
    has_addresses: bool,
    /// Whether only the function's own variables and its parameters are followed.
    only_locals: bool,
}

#[inline]
fn is_local(target: Target) -> bool {
    target.class == StorageClass::Function
}

impl Forwarding {
    pub fn start_function(&mut self, ir: &Ir) {
        self.facts.clear();
        self.latest.clear();
        self.log.clear();
        (self.locals_since, self.others_since) = (0, 0);
        (self.has_addresses, self.only_locals) = (ir.has_physical_addresses(), false);
    }

    /// A walk of its own, which follows the function's variables and parameters within each block.
    pub fn forward_locals(&mut self, ir: &mut Ir, func: Func) {
        let cfg = ir.cfg(func);
        self.start_function(ir);
        self.only_locals = true;
        // No local lies in a global variable, unless addresses can be computed.
        let is_global = |ir: &Ir, access: Inst| {
            let root = ir.operand(access, 0).map(|pointer| memory::root(ir, pointer));
            root.is_some_and(|root| ir.op_of(root) == Op::Variable && ir.is_global(root))
        };
        for block in cfg.blocks().filter(|&block| cfg.is_reachable(block)) {
            self.forget_all();
            let mut cursor = ir.cursor(cfg.label(block));
            while let Some(inst) = cursor.next(ir) {
                match effect(ir, inst) {
                    Effect::Load | Effect::Store if !self.has_addresses && is_global(ir, inst) => {}
                    Effect::Load => match memory::of_access(ir, inst) {
                        Memory::ReadOnly => {}
                        memory => self.load(ir, &cfg, block, inst, memory),
                    },
                    Effect::Store => self.store(ir, &cfg, block, inst),
                    Effect::Opaque => self.opaque(ir, inst),
                    _ => {}
                }
            }
        }
    }

    /// Follow it with [`Forwarding::forget_all`] unless the facts of earlier blocks may still hold.
    pub fn start_block(&mut self) {
        self.unread.clear();
    }

    pub fn forget_all(&mut self) {
        self.unread.clear();
        self.forget_non_locals();
        self.locals_since = self.others_since;
    }

    fn forget_non_locals(&mut self) {
        self.log.push(None);
        self.others_since = self.now();
        self.reads();
    }

    #[inline]
    fn now(&self) -> Time {
        self.log.len() as Time
    }

    /// An instruction that may read and write anything that it can reach.
    pub fn opaque(&mut self, ir: &Ir, inst: Inst) {
        let is_local_pointer = |value: Value| ir.class_of(value) == Some(StorageClass::Function);
        if self.has_addresses || ir[inst].op == Op::FunctionCall || ir.values(inst).any(is_local_pointer) {
            self.forget_all();
        } else {
            self.forget_non_locals();
        }
    }

    /// An instruction that reads memory which no pointer names, such as an image that overlaps a buffer.
    pub fn reads(&mut self) {
        self.unread.retain(|&(_, target)| is_local(target));
    }

    /// `None` for an access that is not followed.
    #[inline]
    fn target(&self, ir: &Ir, pointer: Value, memory: Memory) -> Option<Target> {
        Target::of(ir, pointer, memory).filter(|&target| !self.only_locals || is_local(target))
    }

    /// The fact about `pointer`, which is `target` or a whole that holds it, if it is still true at `target`.
    fn known(&self, ir: &Ir, cfg: &Cfg, block: Block, pointer: Value, target: Target) -> Option<Fact> {
        let since = if is_local(target) { self.locals_since } else { self.others_since };
        let fact = self.facts.get(pointer).filter(|fact| fact.time >= since && cfg.dominates(fact.block, block))?;
        let mut time = self.latest.get(target.region);
        if time > fact.time {
            let footprint = target.footprint(ir);
            for _ in 0..WINDOW {
                let Write { pointer, previous } = self.log[time as usize - 1]?;
                if footprint.may_overlap(ir, Target { pointer, ..target }) {
                    return None;
                }
                time = previous;
                if time <= fact.time {
                    break;
                }
            }
        }
        (time <= fact.time).then(|| Fact { value: ir.resolve(fact.value), ..fact })
    }

    /// Replaces the load if its value is known, or rewrites it to take a part of a known value.
    pub fn load(&mut self, ir: &mut Ir, cfg: &Cfg, block: Block, inst: Inst, memory: Memory) {
        let Some(Load { result, pointer, .. }) = Load::at(ir, inst) else { return self.forget_all() };
        let Some(target) = self.target(ir, pointer, memory) else {
            return match memory {
                Memory::Volatile => self.forget_all(),
                _ => self.unread.clear(),
            };
        };
        if let Some(Fact { value, is_loaded, .. }) = self.known(ir, cfg, block, pointer, target)
            && ir.type_of(value) == ir[inst].value_type()
            && !(is_loaded && is_less_precise(ir, value, result))
        {
            return ir.replace(result, value);
        }
        let footprint = target.footprint(ir);
        let is_part = !self.only_locals && footprint.path.root != pointer;
        let whole = is_part.then(|| self.known(ir, cfg, block, footprint.path.root, target)).flatten();
        let whole = whole.filter(|whole| !whole.is_loaded || may_extract_from_load(ir, whole.value, result));
        self.facts.set(pointer, Some(Fact { value: result, block, time: self.now(), is_loaded: true }));
        if !whole.is_some_and(|whole| extract_from(ir, inst, &footprint.path, whole.value)) {
            self.unread.retain(|&(_, stored)| !footprint.may_overlap(ir, stored));
        }
    }

    /// Removes the store if it changes nothing, or else the unread ones that it overwrites.
    pub fn store(&mut self, ir: &mut Ir, cfg: &Cfg, block: Block, inst: Inst) {
        let Some(Store { pointer, value, .. }) = Store::at(ir, inst) else { return self.forget_all() };
        let memory = memory::of_access(ir, inst);
        let Some(target) = self.target(ir, pointer, memory) else {
            let may_be_local =
                self.has_addresses || ir.class_of(pointer).is_none_or(|class| class == StorageClass::Function);
            return if may_be_local { self.forget_all() } else { self.forget_non_locals() };
        };
        let is_there = |fact: Fact| fact.value == value;
        if memory != Memory::Shared && self.known(ir, cfg, block, pointer, target).is_some_and(is_there) {
            return ir.remove(inst);
        }
        let footprint = target.footprint(ir);
        let is_typed = ir.op_of(ir.type_of(pointer)) == Op::TypePointer;
        self.unread.retain(|&(earlier, other)| {
            // Through an untyped pointer, the value says how much is written.
            let is_as_large = |earlier: Store| ir.type_of(earlier.value) == ir.type_of(value);
            let is_covered =
                footprint.covers(ir, other) && (is_typed || Store::at(ir, earlier).is_some_and(is_as_large));
            if is_covered {
                ir.remove(earlier);
            }
            !is_covered
        });
        if self.unread.len() == WINDOW {
            self.unread.remove(0);
        }
        self.unread.push((inst, target));
        self.log.push(Some(Write { pointer, previous: self.latest.get(target.region) }));
        self.latest.set(target.region, self.now());
        // With robust access, a store past the end of what is bound is dropped, and a load from there does not see it.
        if target.region != Region::Buffers {
            self.facts.set(pointer, Some(Fact { value, block, time: self.now(), is_loaded: false }));
        }
    }
}

/// Rewrites a load along `path` to extract from `whole`, the value of the path's root. Says whether it could.
pub fn extract_from(ir: &mut Ir, load: Inst, path: &Path, whole: Value) -> bool {
    let mut parts: Vec<u32> = Vec::new();
    let ty = path.indexes().iter().try_fold(ir.type_of(whole), |ty, &index| {
        let part = ir.const_u32(index).filter(|&part| Some(part) < ir.part_count(ty))?;
        parts.push(part);
        ir.part_type(ty, part)
    });
    // A type that may only be stored cannot be taken apart.
    let is_wide = |ty| ir.scalar(ir.lanes(ty).0).is_some_and(|scalar| scalar.width >= 32);
    let is_possible = !parts.is_empty() && ty == ir[load].ty() && ty.is_some_and(is_wide);
    if is_possible {
        ir.rewrite(load, Op::CompositeExtract, (whole, &parts));
    }
    is_possible
}
