//! Removes locals that only ever hold a copy of a constant, or of memory that does not change.

use rustc_hash::FxHashMap;

use super::variables::typed_variables;
use crate::analysis::effects::{is_interpolation, is_ordered};
use crate::analysis::memory::{self, Memory, Path, Role, Use, UseVisitor, is_chain, stated_alignment, walk_uses};
use crate::analysis::uniform::{Among, is_uniform};
use crate::edit::copy_value::Copier;
use crate::grammar::Op;
use crate::ir::view::{Chain, Construct, CopyMemory, Extract, Insert, Load, Store, Unary, Variable};
use crate::ir::{Block, Builder, Cfg, Decoration, Func, Id, Inst, Ir, Marks, StorageClass, Type, Value};
use crate::support::tables::SideMap;

/// How many instructions one search for a value's origin may look at, and how deep.
const SEARCH_STEPS: u32 = 4096;
const SEARCH_DEPTH: u32 = 16;

/// What becomes of a local that is only given a constant.
#[derive(Clone, Copy, PartialEq)]
pub enum Constants {
    /// It gets the constant as its initializer.
    Initialize,
    Leave,
}

#[derive(Clone, Copy)]
struct Local {
    variable: Variable,
    ty: Type,
    store: Option<(Inst, Block)>,
    /// Whether it is written whole, once, and otherwise only loaded.
    is_copy: bool,
    /// Whether that store dominates every other use.
    is_stored_first: bool,
}

/// A place in memory: a pointer, and indexes from there.
#[derive(Clone, PartialEq)]
struct Origin {
    root: Value,
    indexes: Vec<Index>,
    /// Whether the load from there, or its pointer or an index, says `NonUniform`.
    is_non_uniform: bool,
    /// The header of the loop around that load, if a computed index may be uniform in each iteration alone.
    within: Option<Block>,
}

#[derive(Clone, Copy, PartialEq)]
enum Index {
    Known(u32),
    Computed(Value),
}

/// A place in the list of locals, and a chain, a read or a description of that local.
type LocalUse = (usize, Inst);

#[derive(Default)]
pub struct Copies {
    /// From a pointer to its place in `locals`.
    owners: SideMap<Id, usize>,
    locals: Vec<Local>,
    uses: Vec<LocalUse>,
    /// By constant: the local that it initializes.
    tables: SideMap<Value, Value>,
    copier: Copier,
}

/// The walk that lists the uses, and finds which locals are copies.
struct Survey<'a> {
    copies: &'a mut Copies,
    cfg: &'a Cfg,
}

impl UseVisitor for Survey<'_> {
    #[inline(always)]
    fn owner(&self, _: &Ir, id: Id) -> Option<usize> {
        self.copies.owners.get(id)
    }

    #[inline]
    fn visit(&mut self, ir: &Ir, Use { inst, block, pointer, owner, role }: Use) {
        let Copies { owners, locals, uses, .. } = self.copies;
        let local = &mut locals[owner];
        match role {
            _ if ir.is_debug(inst) => return uses.push((owner, inst)),
            _ if is_ordered(ir, inst) => return local.is_copy = false,
            Role::Stores(_) => {
                let is_first = local.store.replace((inst, block)).is_none() && local.variable.initializer.is_none();
                return local.is_copy &= is_first && pointer == local.variable.result;
            }
            Role::Derives(derived) if is_chain(ir[inst].op) => owners.insert(derived.result, owner),
            Role::Loads | Role::FindsTexel => {}
            Role::PassesToGlsl if ir.glsl(inst).is_some_and(is_interpolation) => {}
            _ => return local.is_copy = false,
        }
        local.is_stored_first &= local.store.is_some_and(|(_, home)| self.cfg.dominates(home, block));
        uses.push((owner, inst));
    }
}

impl Copies {
    pub fn start(&mut self) {
        self.copier = Copier::default();
    }

    pub fn run(&mut self, ir: &mut Ir, func: Func, constants: Constants) {
        self.owners.clear();
        self.tables.clear();
        self.locals.clear();
        for (variable, ty) in typed_variables(ir, func).filter(|&(_, ty)| ir.part_count(ty).is_some()) {
            self.owners.insert(variable.result, self.locals.len());
            self.locals.push(Local { variable, ty, store: None, is_copy: true, is_stored_first: true });
        }
        if !self.locals.is_empty() {
            self.propagate(ir, func, constants);
        }
    }

    #[inline(never)]
    fn propagate(&mut self, ir: &mut Ir, func: Func, constants: Constants) {
        let cfg = ir.cfg(func);
        self.uses.clear();
        walk_uses(ir, &cfg, &mut Survey { copies: self, cfg: &cfg });
        let mut uses = std::mem::take(&mut self.uses);
        uses.sort_by_key(|entry| entry.0);
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let local = self.locals[uses[0].0];
            if !local.is_copy || uses.iter().all(|entry| ir.is_debug(entry.1)) {
                continue;
            }
            let store = local.store.and_then(|(store, _)| Store::at(ir, store));
            let Some(value) = store.map(|store| store.value).or(local.variable.initializer) else { continue };
            if ir.op_of(value).is_constant() && ir.type_of(value) == local.ty {
                if constants == Constants::Initialize {
                    self.initialize(ir, local, value);
                }
            } else if let Some(store) = store.filter(|_| local.is_stored_first)
                && let Some(origin) = self.origin(ir, &cfg, value, SEARCH_DEPTH, &mut { SEARCH_STEPS })
                // What a load says of its alignment holds for the local alone.
                && uses.iter().all(|entry| stated_alignment(ir, entry.1).is_none())
                && stays_uniform(ir, &cfg, &origin, uses)
                && can_be_indexed(ir, &cfg, &origin, uses)
            {
                self.redirect(ir, store, &origin, uses);
            }
        }
        self.uses = uses;
    }

    fn initialize(&mut self, ir: &mut Ir, local: Local, constant: Value) {
        let Variable { inst, result: variable, class, initializer } = local.variable;
        local.store.into_iter().for_each(|(store, _)| ir.remove(store));
        if let Some(earlier) = self.tables.get(constant)
            && ir.type_of(earlier) == ir.type_of(variable)
            && ir.same_decorations(earlier.into(), variable.into())
        {
            return ir.replace(variable, earlier);
        }
        self.tables.insert(constant, variable);
        if initializer.is_none() {
            ir.rewrite(inst, Op::Variable, (class, constant));
        }
    }

    /// The memory that holds `value`, part for part, for as long as the value is in use.
    fn origin(&self, ir: &Ir, cfg: &Cfg, value: Value, depth: u32, steps: &mut u32) -> Option<Origin> {
        let (def, depth) = (ir.def(value), depth.checked_sub(1)?);
        *steps = steps.checked_sub(1)?;
        match ir[def].op {
            Op::Load => self.origin_of_load(ir, cfg, Load::at(ir, def)?),
            _ if ir.marks(value).intersects(Marks::NON_UNIFORM) => None,
            Op::CopyObject | Op::CopyLogical => self.origin(ir, cfg, Unary::at(ir, def)?.operand, depth, steps),
            Op::CompositeExtract => {
                let extract = Extract::at(ir, def)?;
                let mut origin = self.origin(ir, cfg, extract.composite, depth, steps)?;
                origin.indexes.extend(extract.path(ir).map(Index::Known));
                Some(origin)
            }
            Op::CompositeConstruct | Op::CompositeInsert => {
                let mut whole: Option<Origin> = None;
                let parts = parts_of(ir, value)?;
                for (&part, at) in parts.iter().zip(0..) {
                    let mut origin = self.origin(ir, cfg, part, depth, steps)?;
                    if origin.indexes.pop() != Some(Index::Known(at))
                        || *whole.get_or_insert_with(|| origin.clone()) != origin
                    {
                        return None;
                    }
                }
                let ty = whole.as_ref()?.ty(ir)?;
                let is_alike = ir.op_of(ty) == ir.op_of(ir.type_of(value));
                whole.filter(|_| is_alike && ir.part_count(ty) == Some(parts.len() as u32))
            }
            _ => None,
        }
    }

    fn origin_of_load(&self, ir: &Ir, cfg: &Cfg, load: Load) -> Option<Origin> {
        let path = Path::of(ir, load.pointer);
        let index = |&index: &Value| ir.const_u32(index).map_or(Index::Computed(index), Index::Known);
        let pointers = std::iter::successors(Some(load.pointer), |&at| memory::parent(ir, at));
        let mut involved =
            pointers.take(path.indexes().len() + 1).chain(path.indexes().iter().copied()).chain([load.result]);
        (memory::of_access(ir, load.inst) == Memory::ReadOnly || self.is_fixed_local(path.root)).then(|| Origin {
            root: path.root,
            indexes: path.indexes().iter().map(index).collect(),
            is_non_uniform: involved.any(|value| ir.marks(value).intersects(Marks::NON_UNIFORM)),
            within: cfg.loop_of(cfg.block_of(ir, load.inst)).filter(|_| path.needs_uniform_index(ir)),
        })
    }

    /// A local that is stored once in the entry block, before any use, never changes afterwards.
    fn is_fixed_local(&self, root: Value) -> bool {
        self.owners.get(root).map(|owner| &self.locals[owner]).is_some_and(|local| {
            let is_set_at_start = local.store.is_none_or(|(_, block)| block == Block::ENTRY);
            local.is_copy && local.is_stored_first && is_set_at_start && local.variable.result == root
        })
    }

    /// Makes the chains and loads of the local that `store` writes go to `origin`, whose types may differ from the
    /// local's in their layout.
    fn redirect(&mut self, ir: &mut Ir, store: Store, origin: &Origin, uses: &[LocalUse]) -> Option<()> {
        let (variable, class, whole_type) = (store.pointer, ir.class_of(origin.root)?, origin.ty(ir)?);
        // What each pointer will point to.
        let mut types: FxHashMap<Value, Type> = [(variable, whole_type)].into_iter().collect();
        for &(_, inst) in uses {
            if let Some(chain) = Chain::at(ir, inst) {
                types.insert(chain.result, ir.chain_type(*types.get(&chain.base)?, chain.indexes(ir))?);
            } else if let Some(load) = Load::at(ir, inst) {
                let (from, to) = (*types.get(&load.pointer)?, ir[inst].value_type());
                (from == to || self.copier.can_copy(ir, from, to)).then_some(())?;
            }
        }
        ir.exists(origin.root).then_some(())?;
        let mut pointer = origin.root;
        if !origin.indexes.is_empty() {
            let as_value = |&index: &Index| match index {
                Index::Known(part) => ir.uint(part),
                Index::Computed(value) => value,
            };
            let indexes: Vec<Value> = origin.indexes.iter().map(as_value).collect();
            let ty = ir.pointer_type(class, whole_type);
            pointer = Builder::before(store.inst).chain(ir, ty, origin.root, &indexes);
        }
        for &(_, inst) in uses {
            if let Some(&pointee) = Chain::at(ir, inst).and_then(|chain| types.get(&chain.result)) {
                let ty = ir.pointer_type(class, pointee);
                ir.set_type(inst, ty);
            } else if let Some(load) = Load::at(ir, inst) {
                let wanted = ir[inst].value_type();
                if let Some(&ty) = types.get(&load.pointer).filter(|&&ty| ty != wanted) {
                    let loaded = Builder::before(inst).load(ir, ty, load.pointer);
                    let converted = Copier::default().copy_as(ir, loaded, wanted, inst).unwrap_or(loaded);
                    ir.replace(load.result, converted);
                }
            } else if ir.is_debug(inst) && pointer != origin.root {
                ir.remove(inst);
            }
            if origin.is_non_uniform && ir.is_placed(inst) && !ir.is_debug(inst) {
                ir.mark_non_uniform(ir[inst].value());
            }
        }
        if origin.is_non_uniform {
            ir.mark_non_uniform(pointer);
        }
        // The origin now has uses that its own list lacks, so it waits for the next run.
        if let Some(owner) = self.owners.get(origin.root) {
            self.locals[owner].is_copy = false;
        }
        ir.remove(store.inst);
        ir.remove_decoration(variable, Decoration::NonUniform);
        ir.replace(variable, pointer);
        Some(())
    }
}

impl Origin {
    fn ty(&self, ir: &Ir) -> Option<Type> {
        let parts = self.indexes.iter().map(|&index| if let Index::Known(part) = index { part } else { 0 });
        ir.type_at(ir.pointee_of(self.root)?, parts)
    }
}

/// Each part of a composite that a construct, or a chain of inserts, gives in full.
fn parts_of(ir: &Ir, mut whole: Value) -> Option<Vec<Value>> {
    let count = ir.part_count(ir.type_of(whole)).filter(|&count| count <= SEARCH_STEPS)? as usize;
    if let Some(construct) = Construct::of(ir, whole) {
        return (construct.parts(ir).len() == count).then(|| construct.parts(ir).collect());
    }
    let mut parts = vec![None; count];
    for _ in 0..count {
        let insert = Insert::of(ir, whole).filter(|insert| insert.path(ir).len() == 1)?;
        *parts.get_mut(insert.path(ir).next()? as usize).filter(|part| part.is_none())? = Some(insert.part);
        whole = insert.composite;
    }
    parts.into_iter().collect()
}

/// Whether the uses run with no more invocations than the load that they will repeat. After a loop they run with those of
/// all its iterations.
fn stays_uniform(ir: &Ir, cfg: &Cfg, origin: &Origin, uses: &[LocalUse]) -> bool {
    origin.within.is_none_or(|header| {
        let blocks = cfg.construct_blocks(header);
        uses.iter().all(|&(_, inst)| ir.is_debug(inst) || blocks.contains(cfg.block_of(ir, inst)))
    })
}

/// Whether the origin takes the indexes that the copy does, which may be why the shader made a copy. An array of buffers
/// needs device features for a computed index, and push constants need one on which all invocations agree.
fn can_be_indexed(ir: &Ir, cfg: &Cfg, origin: &Origin, uses: &[LocalUse]) -> bool {
    let is_of_buffers = memory::descriptor_levels(ir, origin.root) > origin.indexes.len();
    let is_allowed = |chain: Chain| {
        let (mut ty, block) = (ir.pointee_of(chain.base), cfg.block_of(ir, chain.inst));
        chain.indexes(ir).all(|index| {
            let is_into_array = ty.is_some_and(|ty| ir.is_array(ty));
            ty = ty.and_then(|ty| ir.indexed_type(ty, index));
            !is_into_array
                || ir.is_const(index)
                || !is_of_buffers && block.is_some_and(|block| is_uniform(ir, cfg, index, block, Among::All))
        })
    };
    !is_of_buffers && ir.class_of(origin.root) != Some(StorageClass::PushConstant)
        || uses.iter().filter_map(|entry| Chain::at(ir, entry.1)).all(is_allowed)
}

/// Turns `OpCopyMemory` to or from a local into a load and a store, which the other engines understand.
#[inline(never)]
pub fn expand_memory_copies(ir: &mut Ir) {
    let is_local = |pointer: Value| {
        matches!(ir.class_of(memory::root(ir, pointer)), Some(StorageClass::Function | StorageClass::Private))
    };
    let as_plain = |inst: Inst| {
        let copy = CopyMemory::at(ir, inst).filter(|_| ir.word_count(inst) == 2)?;
        let ty = ir.pointee_of(copy.source).filter(|&ty| ir.pointee_of(copy.target) == Some(ty))?;
        (is_local(copy.target) || is_local(copy.source)).then_some((copy, ty))
    };
    let copies = ir.all_insts().filter(|&inst| ir[inst].op == Op::CopyMemory).filter_map(as_plain);
    for (CopyMemory { inst, target, source }, ty) in copies.collect::<Vec<_>>() {
        let value = Builder::before(inst).load(ir, ty, source);
        ir.rewrite(inst, Op::Store, (target, value));
    }
}
