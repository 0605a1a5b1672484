//! Removes locals that only ever hold a copy of a constant, or of memory that does not change.

use super::variables::variables;
use crate::analysis::effects::{is_ordered, stated_alignment};
use crate::analysis::pointers::{self, Memory, MemoryKinds, Path, is_chain, may_take_pointer};
use crate::analysis::uniform::{Among, is_uniform};
use crate::edit::copy_value::Copier;
use crate::grammar::{Decoration, Op, StorageClass};
use crate::ir::{Cfg, Func, Id, Inst, Ir, Marks, SideTable};

/// How many instructions one search for a value's origin may look at, and how deep.
const SEARCH_STEPS: u32 = 4096;
const SEARCH_DEPTH: u32 = 16;

#[derive(Clone, Copy)]
struct Local {
    inst: Inst,
    store: Inst,
    store_block: u32,
    /// Whether it is written whole, once, and otherwise only loaded.
    is_copy: bool,
    /// Whether that store dominates every other use.
    is_stored_first: bool,
}

/// A place in memory: a pointer, and constant indexes from there.
#[derive(Clone, PartialEq)]
struct Origin {
    root: Id,
    indexes: Vec<Index>,
    /// Whether the load from there, or its pointer or an index, says `NonUniform`.
    is_non_uniform: bool,
    /// The label of the loop around that load, if a computed index may be uniform in each iteration alone; or 0.
    within: Id,
}

#[derive(Clone, Copy, PartialEq)]
enum Index {
    Known(u32),
    Computed(Id),
}

#[derive(Default)]
pub struct Copies {
    owners: SideTable<u32>,
    locals: Vec<Local>,
    /// A local's index, and a chain, a load or a description of it.
    uses: Vec<(u32, Inst)>,
    /// By constant: the local that it initializes.
    tables: SideTable<Id>,
    copier: Copier,
}

impl Copies {
    pub fn start(&mut self) {
        self.copier = Copier::default();
    }

    /// With `initialize`, a local that is only given a constant gets it as its initializer.
    pub fn run(&mut self, ir: &mut Ir, func: Func, kinds: &mut MemoryKinds, initialize: bool) {
        self.owners.clear();
        self.tables.clear();
        self.locals.clear();
        for inst in variables(ir, func).filter(|&inst| ir.part_count(ir.pointee(ir[inst].ty)).is_some()) {
            self.locals.push(Local { inst, store: Inst::NONE, store_block: 0, is_copy: true, is_stored_first: true });
            self.owners.set(ir[inst].result, self.locals.len() as u32);
        }
        if !self.locals.is_empty() {
            self.propagate(ir, func, kinds, initialize);
        }
    }

    #[inline(never)]
    fn propagate(&mut self, ir: &mut Ir, func: Func, kinds: &mut MemoryKinds, initialize: bool) {
        let cfg = ir.cfg(func);
        self.find_uses(ir, &cfg);
        let uses = std::mem::take(&mut self.uses);
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let local = self.locals[uses[0].0 as usize];
            let value = if local.store == Inst::NONE { ir.arg(local.inst, 1) } else { ir.arg(local.store, 1) };
            if !local.is_copy || uses.iter().all(|entry| ir.is_debug(entry.1)) {
                continue;
            }
            if ir.op_of(value).is_constant() && ir.type_of(value) == ir.pointee(ir[local.inst].ty) {
                if initialize {
                    self.initialize(ir, local, value);
                }
            } else if local.store != Inst::NONE && local.is_stored_first {
                let origin = self.origin(ir, &cfg, kinds, value, SEARCH_DEPTH, &mut { SEARCH_STEPS });
                // What a load says of its alignment holds for the local alone.
                let is_movable = || uses.iter().all(|entry| stated_alignment(ir, entry.1).is_none());
                let origin = origin.filter(|origin| {
                    is_movable()
                        && stays_uniform(ir, &cfg, origin, uses)
                        && can_be_indexed(ir, &cfg, kinds, origin, uses)
                });
                origin.into_iter().for_each(|origin| self.redirect(ir, local, &origin, uses));
            }
        }
        self.uses = uses;
    }

    fn find_uses(&mut self, ir: &Ir, cfg: &Cfg) {
        self.uses.clear();
        for block in 0..cfg.len() {
            for inst in ir.insts(cfg.label(block)).filter(|&inst| may_take_pointer(ir[inst].op)) {
                let op = ir[inst].op;
                for (at, id) in ir.arg_ids(inst).enumerate() {
                    let Some(index) = self.owners.get(id).checked_sub(1) else { continue };
                    let local = &mut self.locals[index as usize];
                    if ir.is_debug(inst) {
                        self.uses.push((index, inst));
                    } else if at > 0 && ir.glsl(inst).is_none() || is_ordered(ir, inst) {
                        local.is_copy = false;
                    } else if op == Op::Store {
                        local.is_copy &=
                            id == ir[local.inst].result && local.store == Inst::NONE && ir.arg_count(local.inst) == 1;
                        (local.store, local.store_block) = (inst, block);
                    } else {
                        local.is_copy &= is_chain(op)
                            || matches!(op, Op::Load | Op::ImageTexelPointer)
                            || is_interpolation(ir, inst);
                        local.is_stored_first &= local.store != Inst::NONE && cfg.dominates(local.store_block, block);
                        self.uses.push((index, inst));
                        if is_chain(op) {
                            self.owners.set(ir[inst].result, index + 1);
                        }
                    }
                }
            }
        }
        // A phi of pointers may name one that is only defined later.
        for phi in
            cfg.blocks.iter().flat_map(|&block| ir.phis(block)).filter(|&phi| ir.storage_class(ir[phi].ty).is_some())
        {
            for index in ir.arg_ids(phi).filter_map(|id| self.owners.get(id).checked_sub(1)) {
                self.locals[index as usize].is_copy = false;
            }
        }
        self.uses.sort_by_key(|entry| entry.0);
    }

    fn initialize(&mut self, ir: &mut Ir, local: Local, constant: Id) {
        let (variable, earlier) = (ir[local.inst].result, self.tables.get(constant));
        ir.remove(local.store);
        if earlier != 0 && ir.type_of(earlier) == ir[local.inst].ty && ir.same_decorations(earlier, variable) {
            return ir.replace(variable, earlier);
        }
        self.tables.set(constant, variable);
        if ir.arg_count(local.inst) == 1 {
            ir.rewrite(local.inst, Op::Variable, &[StorageClass::Function, constant]);
        }
    }

    /// The memory that holds `value`, part for part, for as long as the value is in use.
    fn origin(
        &self,
        ir: &Ir,
        cfg: &Cfg,
        kinds: &mut MemoryKinds,
        value: Id,
        depth: u32,
        steps: &mut u32,
    ) -> Option<Origin> {
        let (def, depth) = (ir.def(value), depth.checked_sub(1)?);
        *steps = steps.checked_sub(1)?;
        if ir.marks(value).any(Marks::NON_UNIFORM) && ir[def].op != Op::Load {
            return None;
        }
        match ir[def].op {
            Op::Load => {
                let path = Path::of(ir, ir.arg(def, 0));
                let index = |&id: &Id| ir.const_u32(id).map_or(Index::Computed(id), Index::Known);
                let pointers = std::iter::successors(Some(ir.arg(def, 0)), |&at| pointers::parent(ir, at));
                let mut ids =
                    pointers.take(path.indexes().len() + 1).chain(path.indexes().iter().copied()).chain([value]);
                let around = cfg.label(cfg.loop_of(cfg.number(ir.block_of(def))));
                (kinds.of_access(ir, def) == Memory::ReadOnly || self.is_fixed_local(ir, path.root)).then(|| Origin {
                    root: path.root,
                    indexes: path.indexes().iter().map(index).collect(),
                    is_non_uniform: ids.any(|id| ir.marks(id).any(Marks::NON_UNIFORM)),
                    within: if path.needs_uniform_index(ir) { around } else { 0 },
                })
            }
            Op::CopyObject | Op::CopyLogical => self.origin(ir, cfg, kinds, ir.arg(def, 0), depth, steps),
            Op::CompositeExtract => {
                let mut origin = self.origin(ir, cfg, kinds, ir.arg(def, 0), depth, steps)?;
                origin.indexes.extend(ir.args_from(def, 1).iter().map(|&part| Index::Known(part)));
                Some(origin)
            }
            Op::CompositeConstruct | Op::CompositeInsert => {
                let mut whole: Option<Origin> = None;
                let parts = parts_of(ir, def)?;
                for (&part, at) in parts.iter().zip(0..) {
                    let mut origin = self.origin(ir, cfg, kinds, part, depth, steps)?;
                    if origin.indexes.pop() != Some(Index::Known(at))
                        || *whole.get_or_insert_with(|| origin.clone()) != origin
                    {
                        return None;
                    }
                }
                whole.filter(|whole| {
                    let ty = whole.ty(ir);
                    ir.part_count(ty) == Some(parts.len() as u32) && ir.op_of(ty) == ir.op_of(ir[def].ty)
                })
            }
            _ => None,
        }
    }

    /// A local that is stored once in the entry block, before any use, never changes afterwards.
    fn is_fixed_local(&self, ir: &Ir, root: Id) -> bool {
        let local = self.owners.get(root).checked_sub(1).map(|index| self.locals[index as usize]);
        local.is_some_and(|local| {
            local.is_copy && local.is_stored_first && local.store_block == 0 && ir[local.inst].result == root
        })
    }

    /// Makes the local's chains and loads go to `origin`, whose types may differ from the local's in their layout.
    fn redirect(&mut self, ir: &mut Ir, local: Local, origin: &Origin, uses: &[(u32, Inst)]) {
        let (variable, Some(class)) = (ir[local.inst].result, ir.storage_class(ir.type_of(origin.root))) else {
            return;
        };
        let mut types: rustc_hash::FxHashMap<Id, Id> = [(variable, origin.ty(ir))].into_iter().collect();
        for &(_, inst) in uses {
            let ty = types.get(&ir.arg(inst, 0)).copied().unwrap_or(0);
            if is_chain(ir[inst].op) {
                types.insert(ir[inst].result, ir.chain_type(ty, ir.arg_ids(inst).skip(1)));
            } else if ir[inst].op == Op::Load && ty != ir[inst].ty && !self.copier.can_copy(ir, ty, ir[inst].ty) {
                return;
            }
        }
        if types.values().any(|&ty| ty == 0) || !ir.exists(origin.root) {
            return;
        }
        let mut pointer = origin.root;
        if !origin.indexes.is_empty() {
            let mut args = vec![origin.root];
            args.extend(origin.indexes.iter().map(|&index| match index {
                Index::Known(part) => ir.uint(part),
                Index::Computed(id) => id,
            }));
            let ty = ir.pointer_type(class, types[&variable]);
            pointer = ir.insert_before(local.store, Op::AccessChain, ty, &args);
        }
        for &(_, inst) in uses {
            if is_chain(ir[inst].op) {
                let ty = ir.pointer_type(class, types[&ir[inst].result]);
                ir.set_type(inst, ty);
            } else if ir[inst].op == Op::Load && types[&ir.arg(inst, 0)] != ir[inst].ty {
                let loaded = ir.insert_before(inst, Op::Load, types[&ir.arg(inst, 0)], &[ir.arg(inst, 0)]);
                let converted = Copier::default().copy_as(ir, loaded, ir[inst].ty, inst).unwrap_or(loaded);
                ir.replace(ir[inst].result, converted);
            } else if ir.is_debug(inst) && pointer != origin.root {
                ir.remove(inst);
            }
            if origin.is_non_uniform && ir.is_placed(inst) && !ir.is_debug(inst) {
                ir.mark_non_uniform(ir[inst].result);
            }
        }
        if origin.is_non_uniform {
            ir.mark_non_uniform(pointer);
        }
        // The origin now has uses that its own list lacks, so it waits for the next run.
        if let Some(index) = self.owners.get(origin.root).checked_sub(1) {
            self.locals[index as usize].is_copy = false;
        }
        ir.remove(local.store);
        ir.remove_decoration(variable, Decoration::NonUniform);
        ir.replace(variable, pointer);
    }
}

impl Origin {
    fn ty(&self, ir: &Ir) -> Id {
        let part = |ty: Id, index: &Index| ir.part_type(ty, if let Index::Known(part) = *index { part } else { 0 });
        self.indexes.iter().fold(ir.pointee(ir.type_of(self.root)), part)
    }
}

/// Each part of a composite that a construct, or a chain of inserts, gives in full.
fn parts_of(ir: &Ir, mut def: Inst) -> Option<Vec<Id>> {
    let count = ir.part_count(ir[def].ty).filter(|&count| count <= SEARCH_STEPS)? as usize;
    if ir[def].op == Op::CompositeConstruct {
        return (ir.arg_count(def) == count).then(|| ir.arg_ids(def).collect());
    }
    let mut parts = vec![0; count];
    for _ in 0..count {
        let part = parts.get_mut(ir.arg(def, 2) as usize).filter(|part| **part == 0)?;
        *part = (ir[def].op == Op::CompositeInsert && ir.arg_count(def) == 3).then(|| ir.arg(def, 0))?;
        def = ir.def(ir.arg(def, 1));
    }
    Some(parts)
}

/// Whether the uses run with no more invocations than the load that they will repeat. After a loop they run with those of
/// all its iterations.
fn stays_uniform(ir: &Ir, cfg: &Cfg, origin: &Origin, uses: &[(u32, Inst)]) -> bool {
    let blocks = cfg.construct_blocks(cfg.number(origin.within));
    let is_inside = |&(_, inst): &(u32, Inst)| ir.is_debug(inst) || blocks.contains(&cfg.number(ir.block_of(inst)));
    origin.within == 0 || uses.iter().all(is_inside)
}

/// Whether the origin takes the indexes that the copy does, which may be why the shader made a copy. An array of buffers
/// needs device features for a computed index, and push constants need one on which all invocations agree.
fn can_be_indexed(ir: &Ir, cfg: &Cfg, kinds: &mut MemoryKinds, origin: &Origin, uses: &[(u32, Inst)]) -> bool {
    let is_of_buffers = pointers::descriptor_levels(ir, origin.root) > origin.indexes.len();
    let is_allowed = |chain: Inst| {
        let (mut ty, block) = (ir.pointee(ir.type_of(ir.arg(chain, 0))), cfg.number(ir.block_of(chain)));
        ir.arg_ids(chain).skip(1).all(|index| {
            let outer = ty;
            ty = ir.indexed_type(ty, index);
            !ir.is_array(outer)
                || ir.is_const(index)
                || !is_of_buffers && is_uniform(ir, cfg, kinds, index, block, Among::All)
        })
    };
    !is_of_buffers && ir.storage_class(ir.type_of(origin.root)) != Some(StorageClass::PushConstant)
        || uses.iter().map(|entry| entry.1).filter(|&inst| is_chain(ir[inst].op)).all(is_allowed)
}

fn is_interpolation(ir: &Ir, inst: Inst) -> bool {
    use crate::grammar::Glsl::*;
    matches!(ir.glsl(inst), Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset))
}

/// Turns `OpCopyMemory` to or from a local into a load and a store, which the other engines understand.
#[inline(never)]
pub fn expand_memory_copies(ir: &mut Ir) {
    let is_local = |pointer: Id| {
        let class = ir.storage_class(ir.type_of(pointers::root(ir, pointer)));
        matches!(class, Some(StorageClass::Function | StorageClass::Private))
    };
    let is_plain = |&inst: &Inst| {
        let [to, from] = [0, 1].map(|at| ir.pointee(ir.type_of(ir.arg(inst, at))));
        ir.arg_count(inst) == 2 && to == from && to != 0 && ir.arg_ids(inst).any(is_local)
    };
    for copy in ir.all_insts().filter(|&inst| ir[inst].op == Op::CopyMemory).filter(is_plain).collect::<Vec<Inst>>() {
        let source = ir.arg(copy, 1);
        let value = ir.insert_before(copy, Op::Load, ir.pointee(ir.type_of(source)), &[source]);
        ir.rewrite(copy, Op::Store, &[ir.arg(copy, 0), value]);
    }
}
