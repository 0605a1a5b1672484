//! What memory is known to hold during a walk over blocks in structured order. It answers loads, and finds stores that
//! change nothing or that nothing can see.
//!
//! Every write that the walk has passed is logged, whichever branch it is on. Only a back edge leads to an earlier
//! block, so a fact holds if its block dominates, no loop has been entered since, and no later write may touch it.

use crate::analysis::floats::{is_less_precise, may_extract_from_load};
use crate::analysis::pointers::{self, Memory, MemoryKinds, Path};
use crate::grammar::{Op, StorageClass};
use crate::ir::{Cfg, Id, Inst, Ir, Marks, SideTable};

/// How many writes to other parts of the same memory a fact outlives, and how many stores are watched at once.
const WINDOW: usize = 24;

/// Memory that nothing outside it overlaps: a variable's id, or one of these.
type Region = Id;
const BUFFERS: Region = 0;

#[derive(Clone, Copy, Default, PartialEq)]
struct Fact {
    value: Id,
    block: u32,
    /// The length of the log when it was learnt.
    time: u32,
    /// The value was loaded, not stored, so memory may hold more of its bits than it does.
    is_loaded: bool,
}

#[derive(Clone, Copy)]
struct Access {
    pointer: Id,
    region: Region,
    is_local: bool,
}

#[derive(Default)]
pub struct Forwarding {
    facts: SideTable<Fact>,
    /// A pointer that was written, and the time after the previous write to its region.
    log: Vec<(Id, u32)>,
    /// By region, the time after its latest write.
    latest: SideTable<u32>,
    /// Facts from before these times are lost: about the function's variables, and about everything else.
    locals_since: u32,
    others_since: u32,
    /// Stores of the current block that nothing has read.
    unread: Vec<(Inst, Access)>,
    /// Stands for all that the function's pointer parameters point to.
    parameters: Region,
    has_addresses: bool,
    pub only_locals: bool,
}

impl Forwarding {
    pub fn start_function(&mut self, ir: &Ir, function: Id) {
        self.facts.clear();
        self.latest.clear();
        self.log.clear();
        (self.locals_since, self.others_since) = (0, 0);
        (self.parameters, self.has_addresses) = (function, ir.has_physical_addresses());
    }

    /// `remembers` is whether facts of earlier blocks may still hold.
    pub fn start_block(&mut self, remembers: bool) {
        self.unread.clear();
        if !remembers {
            self.forget(true);
        }
    }

    fn forget(&mut self, locals: bool) {
        self.log.push((0, 0));
        self.others_since = self.log.len() as u32;
        self.locals_since = if locals { self.others_since } else { self.locals_since };
        self.unread.retain(|(_, access)| access.is_local && !locals);
    }

    /// An instruction that may read and write anything that it can reach.
    pub fn opaque(&mut self, ir: &Ir, inst: Inst) {
        let is_local_pointer = |id: Id| ir.storage_class(ir.type_of(id)) == Some(StorageClass::Function);
        self.forget(self.has_addresses || ir[inst].op == Op::FunctionCall || ir.arg_ids(inst).any(is_local_pointer));
    }

    /// An instruction that reads memory which no pointer names, such as an image that overlaps a buffer.
    pub fn reads(&mut self) {
        self.unread.retain(|(_, access)| access.is_local);
    }

    fn access(&self, ir: &Ir, inst: Inst, memory: Memory) -> Option<Access> {
        let pointer = ir.arg(inst, 0);
        let root = pointers::root(ir, pointer);
        let class = ir.storage_class(ir.type_of(root))?;
        let is_local = class == StorageClass::Function;
        let region = match memory {
            _ if self.only_locals && !is_local => return None,
            Memory::Private => root,
            Memory::Shared if class == StorageClass::Output => root,
            // Workgroup blocks overlap each other.
            Memory::Shared if class == StorageClass::Workgroup && ir.op_of(root) == Op::Variable => {
                if ir.marks(ir.without_arrays(ir.pointee(ir.type_of(root)))).any(Marks::BLOCK) { BUFFERS } else { root }
            }
            Memory::Shared => BUFFERS,
            Memory::Unknown if is_local && ir.op_of(root) == Op::FunctionParameter && !self.has_addresses => {
                self.parameters
            }
            _ => return None,
        };
        Some(Access { pointer, region, is_local })
    }

    /// What `pointer`, which is `access` or a whole that holds it, is known to hold at the place of `access`.
    fn known(&self, ir: &Ir, cfg: &Cfg, block: u32, pointer: Id, access: Access) -> Option<Id> {
        let fact = self.facts.get(pointer);
        let since = if access.is_local { self.locals_since } else { self.others_since };
        if fact.value == 0 || fact.time < since || !cfg.dominates(fact.block, block) {
            return None;
        }
        let mut time = self.latest.get(access.region);
        if time > fact.time {
            let path = Path::of(ir, access.pointer);
            for _ in 0..WINDOW {
                let (written, previous) = self.log[time as usize - 1];
                if !path.is_apart_from(ir, &Path::of(ir, written)) {
                    return None;
                }
                time = previous;
                if time <= fact.time {
                    break;
                }
            }
        }
        (time <= fact.time).then(|| ir.resolve(fact.value))
    }

    /// `access` is a load or a store.
    fn learn(&mut self, ir: &Ir, access: Inst, block: u32) {
        let is_loaded = ir[access].op == Op::Load;
        let value = if is_loaded { ir[access].result } else { ir.arg(access, 1) };
        self.facts.set(ir.arg(access, 0), Fact { value, block, time: self.log.len() as u32, is_loaded });
    }

    /// Replaces the load if its value is known, or rewrites it to take a part of a known value.
    pub fn load(&mut self, ir: &mut Ir, cfg: &Cfg, block: u32, inst: Inst, memory: Memory) {
        let Some(access) = self.access(ir, inst, memory) else {
            return match memory {
                Memory::Volatile => self.forget(true),
                _ => self.unread.clear(),
            };
        };
        let result = ir[inst].result;
        if let Some(value) = self.known(ir, cfg, block, access.pointer, access)
            && ir.type_of(value) == ir[inst].ty
            && !(is_less_precise(ir, value, result) && self.facts.get(access.pointer).is_loaded)
        {
            return ir.replace(result, value);
        }
        let path = Path::of(ir, access.pointer);
        let whole = self.known(ir, cfg, block, path.root, access).filter(|_| !self.only_locals);
        let whole =
            whole.filter(|&whole| !self.facts.get(path.root).is_loaded || may_extract_from_load(ir, whole, result));
        self.learn(ir, inst, block);
        if !whole.is_some_and(|whole| extract_from(ir, inst, &path, whole)) {
            self.unread.retain(|(_, store)| {
                store.region != access.region || path.is_apart_from(ir, &Path::of(ir, store.pointer))
            });
        }
    }

    pub fn store(&mut self, ir: &mut Ir, cfg: &Cfg, kinds: &mut MemoryKinds, block: u32, inst: Inst) {
        let memory = kinds.of_access(ir, inst);
        let Some(access) = self.access(ir, inst, memory) else {
            let class = ir.storage_class(ir.type_of(ir.arg(inst, 0)));
            return self.forget(self.has_addresses || class.is_none_or(|class| class == StorageClass::Function));
        };
        let value = ir.arg(inst, 1);
        if memory != Memory::Shared && self.known(ir, cfg, block, access.pointer, access) == Some(value) {
            return ir.remove(inst);
        }
        let path = Path::of(ir, access.pointer);
        let is_typed = ir.op_of(ir.type_of(access.pointer)) == Op::TypePointer;
        self.unread.retain(|&(earlier, other)| {
            let is_covered = other.pointer == access.pointer
                || other.region == access.region && {
                    let other = Path::of(ir, other.pointer);
                    other.root == path.root && other.indexes().starts_with(path.indexes())
                };
            // Through an untyped pointer, the value says how much is written.
            let is_covered = is_covered && (is_typed || ir.type_of(ir.arg(earlier, 1)) == ir.type_of(value));
            if is_covered {
                ir.remove(earlier);
            }
            !is_covered
        });
        if self.unread.len() == WINDOW {
            self.unread.remove(0);
        }
        self.unread.push((inst, access));
        self.log.push((access.pointer, self.latest.get(access.region)));
        self.latest.set(access.region, self.log.len() as u32);
        // With robust access, a store past the end of what is bound is dropped, and a load from there does not see it.
        if access.region != BUFFERS {
            self.learn(ir, inst, block);
        }
    }
}

/// Rewrites a load along `path` to extract from `whole`, the value of the path's root. Says whether it could.
pub fn extract_from(ir: &mut Ir, load: Inst, path: &Path, whole: Id) -> bool {
    let (mut args, mut ty) = (vec![whole], ir.type_of(whole));
    for &index in path.indexes() {
        let Some(part) = ir.const_u32(index).filter(|&part| Some(part) < ir.part_count(ty)) else { return false };
        ty = ir.part_type(ty, part);
        args.push(part);
    }
    // A type that may only be stored cannot be taken apart.
    let is_possible = args.len() > 1 && ty == ir[load].ty && ir.scalar(ir.lanes(ty).0).is_some_and(|s| s.width >= 32);
    if is_possible {
        ir.rewrite(load, Op::CompositeExtract, &args);
    }
    is_possible
}
