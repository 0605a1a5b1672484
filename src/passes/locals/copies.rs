//! Removes locals that only ever hold a copy of a constant, or of memory that does not change while they are read.

use rustc_hash::FxHashMap;

use super::early_reads::early_reads;
use super::origins::{Origin, Search};
use super::tables::Table;
use super::variables::typed_variables;
use crate::analysis::effects::{is_interpolation, is_ordered};
use crate::analysis::memory::{self, Role, Use, UseVisitor, Writes, is_chain, stated_alignment, walk_uses};
use crate::analysis::uniform::{Among, is_uniform};
use crate::edit::copy_value::Copier;
use crate::grammar::Op;
use crate::ir::view::{Chain, CopyMemory, Load, Store, Variable};
use crate::ir::{Block, Builder, Cfg, Decoration, Func, Id, Inst, Ir, StorageClass, Type, Value};
use crate::support::tables::SideMap;

/// What a local may be a copy of. Each takes in those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Sources {
    /// Memory that never changes, copied by one store.
    ReadOnly,
    /// A constant, which becomes its initializer.
    Constants,
    /// Memory that nothing writes between the copy and its reads, also where it is copied part by part or by a loop.
    Any,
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
    /// Whether it is only stored and then only loaded, in structured order, whole or in parts.
    is_filled: bool,
    is_read: bool,
    /// How many entries it has among the uses, and how many of those come before its last store.
    use_count: usize,
    early_uses: usize,
}

/// A place in the list of locals, and a chain, a read or a description of that local.
type LocalUse = (usize, Inst);

#[derive(Default)]
pub struct Copies {
    /// From a pointer to its place in `locals`.
    owners: SideMap<Id, usize>,
    locals: Vec<Local>,
    uses: Vec<LocalUse>,
    /// Each with its local's place.
    stores: Vec<(usize, Store)>,
    writes: Writes,
    /// Whether `writes` is of this run's function. Most runs never need it.
    has_writes: bool,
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
        let Copies { owners, locals, uses, stores, .. } = self.copies;
        let local = &mut locals[owner];
        match role {
            _ if ir.is_debug(inst) => {
                local.use_count += 1;
                return uses.push((owner, inst));
            }
            _ if is_ordered(ir, inst) => return local.give_up(),
            Role::Stores(store) => {
                local.is_filled &= !local.is_read;
                local.early_uses = local.use_count;
                stores.extend(local.is_filled.then_some((owner, store)));
                let is_first = local.store.replace((inst, block)).is_none() && local.variable.initializer.is_none();
                return local.is_copy &= is_first && pointer == local.variable.result;
            }
            Role::Derives(derived) if is_chain(ir[inst].op) => owners.insert(derived.result, owner),
            Role::Loads => local.is_read = true,
            Role::FindsTexel => local.is_filled = false,
            Role::PassesToGlsl if ir.glsl(inst).is_some_and(is_interpolation) => local.is_filled = false,
            _ => return local.give_up(),
        }
        local.use_count += 1;
        local.is_stored_first &= local.store.is_some_and(|(_, home)| self.cfg.dominates(home, block));
        uses.push((owner, inst));
    }
}

impl Local {
    fn give_up(&mut self) {
        (self.is_copy, self.is_filled) = (false, false);
    }
}

impl Copies {
    pub fn start(&mut self) {
        self.copier = Copier::default();
    }

    pub fn run(&mut self, ir: &mut Ir, func: Func, sources: Sources) {
        self.owners.clear();
        self.tables.clear();
        self.locals.clear();
        for (variable, ty) in typed_variables(ir, func).filter(|&(_, ty)| ir.part_count(ty).is_some()) {
            self.owners.insert(variable.result, self.locals.len());
            self.locals.push(Local {
                variable,
                ty,
                store: None,
                is_copy: true,
                is_stored_first: true,
                is_filled: sources == Sources::Any,
                is_read: false,
                use_count: 0,
                early_uses: 0,
            });
        }
        if !self.locals.is_empty() {
            self.propagate(ir, func, sources);
        }
    }

    #[inline(never)]
    fn propagate(&mut self, ir: &mut Ir, func: Func, sources: Sources) {
        let cfg = ir.cfg(func);
        self.uses.clear();
        self.stores.clear();
        self.has_writes = false;
        walk_uses(ir, &cfg, &mut Survey { copies: self, cfg: &cfg });
        let mut uses = std::mem::take(&mut self.uses);
        self.stores.sort_by_key(|entry| entry.0);
        uses.sort_by_key(|entry| entry.0);
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let local = self.locals[uses[0].0];
            if local.is_copy && !uses.iter().all(|entry| ir.is_debug(entry.1)) {
                self.remove_whole_copy(ir, &cfg, local, uses, sources);
            } else if local.is_filled && local.is_read {
                let place = |owner: usize| self.stores.partition_point(|entry| entry.0 < owner);
                let own = &self.stores[place(uses[0].0)..place(uses[0].0 + 1)];
                let stores: Vec<Store> = own.iter().filter_map(|entry| Store::at(ir, entry.1.inst)).collect();
                if self.remove_copy_of_parts(ir, &cfg, local, &stores, uses).is_none() {
                    self.bypass_table(ir, &cfg, local, &stores, uses);
                }
            }
        }
        self.uses = uses;
    }

    fn remove_whole_copy(
        &mut self,
        ir: &mut Ir,
        cfg: &Cfg,
        local: Local,
        uses: &[LocalUse],
        sources: Sources,
    ) -> Option<()> {
        let store = local.store.and_then(|(store, _)| Store::at(ir, store));
        let value = store.map(|store| store.value).or(local.variable.initializer)?;
        if ir.op_of(value).is_constant() && ir.type_of(value) == local.ty {
            return (sources != Sources::ReadOnly).then(|| self.initialize(ir, local, value));
        }
        let (store, is_fixed) = (store.filter(|_| local.is_stored_first)?, |root| self.is_fixed_local(root));
        let mut search = Search::new(ir, cfg, &is_fixed);
        let (origin, changing) = (search.of_value(value)?, search.changing);
        (changing.is_empty() || sources == Sources::Any).then_some(())?;
        can_read_instead(ir, cfg, &origin, uses).then_some(())?;
        self.read_before_writes(ir, cfg, &changing, store, uses)?;
        self.redirect(ir, local, &[store], &origin, uses)
    }

    /// Before SPIR-V 1.4 a front end copies between layouts part by part, and an unrolled loop does the same.
    fn remove_copy_of_parts(
        &mut self,
        ir: &mut Ir,
        cfg: &Cfg,
        local: Local,
        stores: &[Store],
        uses: &[LocalUse],
    ) -> Option<()> {
        let (_, home) = local.store?;
        let is_placed_well = |(at, &(_, inst)): (usize, &LocalUse)| {
            let block = cfg.block_of(ir, inst);
            ir.is_debug(inst) || if at < local.early_uses { block == Some(home) } else { cfg.dominates(home, block) }
        };
        stores.iter().all(|store| cfg.block_of(ir, store.inst) == Some(home)).then_some(())?;
        let is_fixed = |root| self.is_fixed_local(root);
        let mut search = Search::new(ir, cfg, &is_fixed);
        let (origin, changing) = (search.of_parts(local.variable.result, stores)?, search.changing);
        uses.iter().enumerate().all(is_placed_well).then_some(())?;
        can_read_instead(ir, cfg, &origin, uses).then_some(())?;
        self.read_before_writes(ir, cfg, &changing, *stores.last()?, uses)?;
        self.redirect(ir, local, stores, &origin, uses)
    }

    fn bypass_table(
        &mut self,
        ir: &mut Ir,
        cfg: &Cfg,
        local: Local,
        stores: &[Store],
        uses: &[LocalUse],
    ) -> Option<()> {
        let mut table = Table::of(ir, cfg, local.variable, stores)?;
        let reads: Vec<Load> = uses.iter().filter_map(|entry| Load::at(ir, entry.1)).collect();
        self.survey_writes(ir, cfg);
        table.replace(ir, &self.writes, &mut self.copier, &reads)?;
        table.sources(ir).for_each(|source| self.note_new_uses(source));
        Some(())
    }

    fn survey_writes(&mut self, ir: &Ir, cfg: &Cfg) {
        if !std::mem::replace(&mut self.has_writes, true) {
            self.writes.survey(ir, cfg);
        }
    }

    /// A local with uses that its own list lacks waits for the next run.
    fn note_new_uses(&mut self, root: Value) {
        if let Some(owner) = self.owners.get(root) {
            self.locals[owner].give_up();
        }
    }

    /// Succeeds if no write can come between `loads`, which made the copy, and its reads. Moves reads up to `store`, the
    /// copy's last, where that makes it so.
    fn read_before_writes(
        &mut self,
        ir: &mut Ir,
        cfg: &Cfg,
        loads: &[Load],
        store: Store,
        uses: &[LocalUse],
    ) -> Option<()> {
        let Some(first) = loads.iter().filter_map(|load| cfg.block_of(ir, load.inst)).min() else {
            return loads.is_empty().then_some(());
        };
        self.survey_writes(ir, cfg);
        let (writes, copied) = (&self.writes, self.writes.time_of(store.inst)?);
        let reads: Vec<Inst> =
            uses.iter().map(|entry| entry.1).filter(|&inst| !ir.is_debug(inst) && !is_chain(ir[inst].op)).collect();
        let is_safe = |moved: &[Inst]| {
            let mut places = reads.iter().map(|read| if moved.contains(read) { store.inst } else { *read });
            let end = places.try_fold(0, |end, place| Some(writes.horizon(ir, cfg, first, place)?.max(end)))?;
            loads
                .iter()
                .try_for_each(|&load| writes.leave_alone(ir, load, writes.time_of(load.inst)?..end).then_some(()))
        };
        if is_safe(&[]).is_none() {
            let moved = early_reads(ir, store.inst, &reads);
            is_safe(&moved)?;
            for &inst in moved.iter().rev() {
                ir.move_after(inst, store.inst);
                self.writes.note_move(inst, copied);
            }
        }
        Some(())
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

    /// A local that is stored once in the entry block, before any use, never changes afterwards.
    fn is_fixed_local(&self, root: Value) -> bool {
        self.owners.get(root).map(|owner| &self.locals[owner]).is_some_and(|local| {
            let is_set_at_start = local.store.is_none_or(|(_, block)| block == Block::ENTRY);
            local.is_copy && local.is_stored_first && is_set_at_start && local.variable.result == root
        })
    }

    /// Makes the chains and loads of the local that `stores` write go to `origin`, whose types may differ from the
    /// local's in their layout.
    fn redirect(
        &mut self,
        ir: &mut Ir,
        local: Local,
        stores: &[Store],
        origin: &Origin,
        uses: &[LocalUse],
    ) -> Option<()> {
        let (variable, class, whole_type) = (local.variable.result, ir.class_of(origin.root)?, origin.ty(ir)?);
        let anchor = stores.last()?.inst;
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
            let indexes: Vec<Value> = origin.indexes.iter().map(|index| index.value(ir)).collect();
            let ty = ir.pointer_type(class, whole_type);
            pointer = Builder::before(anchor).chain(ir, ty, origin.root, &indexes);
        }
        // The chains that lead to the stores of parts may serve reads too, so they follow the new pointer.
        for &(_, inst) in &uses[..local.early_uses] {
            if is_chain(ir[inst].op) {
                ir.move_before(inst, anchor);
            }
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
            } else if ir.is_debug(inst) && (pointer != origin.root || !local.is_copy) {
                ir.remove(inst);
            }
            if origin.is_non_uniform && ir.is_placed(inst) && !ir.is_debug(inst) {
                ir.mark_non_uniform(ir[inst].value());
            }
        }
        if origin.is_non_uniform {
            ir.mark_non_uniform(pointer);
        }
        self.note_new_uses(origin.root);
        stores.iter().for_each(|store| ir.remove(store.inst));
        ir.remove_decoration(variable, Decoration::NonUniform);
        ir.replace(variable, pointer);
        Some(())
    }
}

fn can_read_instead(ir: &Ir, cfg: &Cfg, origin: &Origin, uses: &[LocalUse]) -> bool {
    // What a load says of its alignment holds for the local alone.
    uses.iter().all(|entry| stated_alignment(ir, entry.1).is_none())
        && stays_uniform(ir, cfg, origin, uses)
        && can_be_indexed(ir, cfg, origin, uses)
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
