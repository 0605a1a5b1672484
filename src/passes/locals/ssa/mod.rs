//! Promotes local variables to SSA values: phis at iterated dominance frontiers, then one renaming walk for all
//! variables (Cytron et al., 1991). A phi is only made once a load is found to need it.

mod describe;
mod place;

use std::cmp::Reverse;

use self::describe::describe;
use super::budget::Budget;
use super::variables::typed_variables;
use crate::analysis::effects::is_ordered;
use crate::analysis::memory::{self, Role, Use, UseVisitor, walk_uses};
use crate::grammar::Op;
use crate::ir::view::{self, ChainOrCopy, DebugValue, Load, Store};
use crate::ir::{Block, Builder, Cfg, Func, Handle, Id, Inst, Ir, Label, Type, Value};
use crate::support::graph::Graph;
use crate::support::tables::{SideMap, Table};

/// A variable stays in memory if a pointer into it is derived in more steps than this, or with more indexes in one.
const MAX_DEPTH: usize = 16;
const MAX_INDEXES: usize = 14;

/// Which variables to promote.
#[derive(Clone, Copy)]
pub struct Promote {
    /// Those reached through access chains, too.
    pub chains: bool,
    /// Only those with one store, which need no phi.
    pub single_store: bool,
    /// Those whose phis would be of images or logical pointers, too. Such a phi is invalid unless it folds away.
    pub handle_phis: bool,
    /// Only those with this id or a later one.
    pub first_id: Option<Id>,
}

impl Promote {
    pub const ALL: Promote = Promote { chains: true, single_store: false, handle_phis: true, first_id: None };
}

/// A place in one of the lists of [`Ssa`], which are long enough for its size to matter.
type Index = u32;

/// What a variable holds.
#[derive(Clone, Copy)]
enum Content {
    Undefined,
    Value(Value),
    Phi(Index),
}

#[derive(Clone, Copy)]
struct Variable {
    inst: Inst,
    pointer: Value,
    ty: Type,
    /// Whether it stays in memory.
    pinned: bool,
    /// Whether some load can see a store of another block.
    crosses_blocks: bool,
    /// A block that writes it whole before anything reads it, and dominates every access.
    home: Option<Block>,
    /// The last block that wrote it whole.
    written_in: Option<Block>,
    accesses: u32,
    stores: u32,
    /// The latest in its chain of `store_blocks`, and later of `definitions`.
    latest: Option<Index>,
    /// The first and the latest of its debug declarations that the renaming walk has passed.
    declarations: [Option<Inst>; 2],
}

#[derive(Clone, Copy)]
struct Phi {
    variable: Index,
    block: Block,
    /// The next phi of the block.
    next: Option<Index>,
    /// Where its values start in `incoming`, one for each predecessor.
    start: Index,
    /// `None` until it is needed.
    result: Option<Value>,
}

#[derive(Clone, Copy)]
struct BlockState {
    /// Its run of `accesses`.
    accesses: (Index, Index),
    first_phi: Option<Index>,
    /// The last variable that was given a phi here, and that was queued here.
    has_phi: Option<Index>,
    queued: Option<Index>,
}

#[derive(Clone, Copy)]
struct Definition {
    content: Content,
    block: Block,
    /// That of the same variable.
    previous: Option<Index>,
}

/// A computed index into a vector.
#[derive(Clone, Copy)]
struct Lane {
    index: Value,
    vector_type: Type,
}

#[derive(Default)]
pub struct Ssa {
    /// From a pointer to its place in `variables`.
    owners: SideMap<Id, usize>,
    variables: Vec<Variable>,
    /// Each load, store, derived pointer and debug declaration, with its variable.
    accesses: Vec<(Inst, Index)>,
    blocks: Table<Block, BlockState>,
    /// A block, and the previous entry of the same variable.
    store_blocks: Vec<(Block, Option<Index>)>,
    definitions: Vec<Definition>,
    phis: Vec<Phi>,
    /// The phis that have a result, and are still to be made.
    needed: Vec<(Index, Value)>,
    incoming: Vec<Content>,
    /// A block, and a join in its dominance frontier.
    frontier_edges: Vec<(Block, Block)>,
    /// From a block to its places in `frontier_edges`.
    frontiers: Graph,
    /// The join that was last added to the block's frontier.
    last_joins: Table<Block, Option<Block>>,
    /// The blocks in a preorder of the dominator tree.
    order: Vec<Block>,
    work: Vec<Block>,
    pairs: Vec<(Value, Label)>,
    path: Vec<u32>,
    /// For the search for the places of phis.
    steps: Budget,
    /// The incoming values that the module may still get beyond its allowances.
    spare_values: usize,
}

/// The walk that lists the accesses, and pins the variables that cannot be promoted.
struct Survey<'a> {
    ssa: &'a mut Ssa,
    cfg: &'a Cfg,
    promote: Promote,
}

impl UseVisitor for Survey<'_> {
    #[inline(always)]
    fn owner(&self, _: &Ir, id: Id) -> Option<usize> {
        self.ssa.owners.get(id)
    }

    #[inline(always)]
    fn visit(&mut self, ir: &Ir, found: Use) {
        match found.role {
            Role::Loads => self.note_access(ir, found, ir[found.inst].value_type()),
            Role::Stores(store) => self.note_access(ir, found, ir.type_of(store.value)),
            Role::Derives(derived) => self.note_pointer(ir, derived, found.owner),
            Role::Declares => {}
            Role::Describes => return,
            _ => return self.ssa.variables[found.owner].pinned = true,
        }
        self.ssa.accesses.push((found.inst, found.owner as Index));
    }

    #[inline]
    fn end_block(&mut self) {
        let start = self.ssa.blocks.values().last().map_or(0, |previous| previous.accesses.1);
        let accesses = (start, self.ssa.accesses.len() as Index);
        self.ssa.blocks.push(BlockState { accesses, first_phi: None, has_phi: None, queued: None });
    }
}

impl Survey<'_> {
    fn note_pointer(&mut self, ir: &Ir, derived: ChainOrCopy, owner: usize) {
        let count = derived.indexes(ir).len();
        let reached = ir.pointee_of(derived.base).and_then(|ty| {
            derived.indexes(ir).try_fold(ty, |ty, index| {
                let part = ir.const_u32(index);
                let is_known = match part {
                    // However an array is specialized, it has a first element.
                    Some(part) => part < ir.part_count(ty).unwrap_or((ir.op_of(ty) == Op::TypeArray).into()),
                    None => ir.op_of(ty) == Op::TypeVector,
                };
                ir.part_type(ty, part.unwrap_or(0)).filter(|_| is_known)
            })
        });
        let is_known = reached.is_some() && reached == ir.pointee_of(derived.result);
        let most_indexes = if self.promote.chains { MAX_INDEXES } else { 0 };
        let mut ancestors = std::iter::successors(Some(derived.base), |&at| memory::parent(ir, at));
        self.ssa.variables[owner].pinned |= !is_known || count > most_indexes || ancestors.nth(MAX_DEPTH).is_some();
        self.ssa.owners.insert(derived.result, owner);
    }

    /// `ty` is that of what is loaded or stored.
    #[inline(always)]
    fn note_access(&mut self, ir: &Ir, Use { inst, block, pointer, owner, role }: Use, ty: Type) {
        let Ssa { variables, store_blocks, .. } = self.ssa;
        let variable = &mut variables[owner];
        let (is_store, is_whole) = (matches!(role, Role::Stores(_)), pointer == variable.pointer);
        let expected = if is_whole { Some(variable.ty) } else { ir.pointee_of(pointer) };
        // Before legalization, a stored pointer may have the wrong storage class.
        variable.pinned |= Some(ty) != expected && ir.storage_class(ty).is_none();
        variable.pinned |= ir.word_count(inst) > 1 + usize::from(is_store) && is_ordered(ir, inst);

        if variable.accesses == 0 && is_store && is_whole {
            variable.home = Some(block);
        } else if variable.home != Some(block) && !self.cfg.dominates(variable.home, block) {
            variable.home = None;
        }
        if is_store && is_whole {
            variable.written_in = Some(block);
        }
        variable.crosses_blocks |= variable.written_in != Some(block);
        variable.accesses += 1;
        if is_store {
            variable.stores += 1;
            if variable.latest.is_none_or(|latest| store_blocks[latest as usize].0 != block) {
                let previous = variable.latest.replace(store_blocks.len() as Index);
                store_blocks.push((block, previous));
            }
        }
    }
}

impl Ssa {
    /// [`Ssa::start`] comes first.
    pub fn run(&mut self, ir: &mut Ir, func: Func, promote: Promote) {
        self.find_variables(ir, func, promote);
        if self.variables.is_empty() {
            return;
        }
        let cfg = ir.cfg(func);
        self.find_accesses(ir, &cfg, promote);
        self.place_phis(ir, &cfg, promote);
        if self.variables.iter().all(|variable| variable.pinned) {
            return;
        }
        self.rename(ir, &cfg);
        self.make_phis(ir, &cfg);
        self.remove_pointers(ir);
        for variable in self.variables.iter().filter(|variable| !variable.pinned) {
            variable.declarations.into_iter().flatten().for_each(|declaration| ir.remove(declaration));
            ir.remove(variable.inst);
        }
    }

    /// Leaves the variables in memory, but loads and stores them whole where the code used access chains.
    pub fn expand_chains(&mut self, ir: &mut Ir, func: Func) {
        self.find_variables(ir, func, Promote::ALL);
        if self.variables.is_empty() {
            return;
        }
        let cfg = ir.cfg(func);
        self.find_accesses(ir, &cfg, Promote::ALL);
        for at in 0..self.accesses.len() {
            let (inst, variable) = self.accesses[at];
            let Variable { pointer, ty, pinned, .. } = self.variables[variable as usize];
            if pinned || view::Access::at(ir, inst).is_none_or(|access| access.pointer == pointer) {
                continue;
            }
            let whole = Builder::before(inst).carrying(pointer).load(ir, ty, pointer);
            if let Some(load) = Load::at(ir, inst) {
                self.load_from(ir, load, variable, whole);
            } else if let Some(store) = Store::at(ir, inst) {
                let lane = self.find_path(ir, store.pointer, variable);
                let value = self.insert(ir, store, variable, whole, lane);
                ir.rewrite(inst, Op::Store, (pointer, value));
            }
        }
        self.remove_pointers(ir);
    }

    fn find_variables(&mut self, ir: &Ir, func: Func, promote: Promote) {
        self.owners.clear();
        self.variables.clear();
        let is_chosen = |pointer: Value| promote.first_id.is_none_or(|first| pointer.id() >= first);
        for (variable, ty) in typed_variables(ir, func).filter(|(variable, _)| is_chosen(variable.result)) {
            let stores = u32::from(variable.initializer.is_some());
            self.owners.insert(variable.result, self.variables.len());
            self.variables.push(Variable {
                inst: variable.inst,
                pointer: variable.result,
                ty,
                pinned: false,
                crosses_blocks: false,
                home: None,
                written_in: None,
                accesses: stores,
                stores,
                latest: None,
                declarations: [None; 2],
            });
        }
    }

    fn find_accesses(&mut self, ir: &Ir, cfg: &Cfg, promote: Promote) {
        self.accesses.clear();
        self.blocks.reset_to([]);
        self.store_blocks.clear();
        walk_uses(ir, cfg, &mut Survey { ssa: self, cfg, promote });
    }

    fn remove_pointers(&self, ir: &mut Ir) {
        for &(inst, variable) in &self.accesses {
            if !self.variables[variable as usize].pinned && ChainOrCopy::at(ir, inst).is_some() {
                ir.remove(inst);
            }
        }
    }

    #[inline]
    fn define(&mut self, variable: Index, content: Content, block: Block) {
        let latest = &mut self.variables[variable as usize].latest;
        match latest.map(|at| &mut self.definitions[at as usize]) {
            Some(definition) if definition.block == block => definition.content = content,
            _ => {
                let previous = latest.replace(self.definitions.len() as Index);
                self.definitions.push(Definition { content, block, previous });
            }
        }
    }

    /// Blocks come in a preorder of the dominator tree, so a definition that is out of reach never comes back.
    #[inline]
    fn current(&mut self, cfg: &Cfg, variable: Index, block: Block) -> Content {
        let latest = &mut self.variables[variable as usize].latest;
        while let Some(definition) = latest.map(|at| &self.definitions[at as usize]) {
            if definition.block == block || cfg.dominates(definition.block, block) {
                return definition.content;
            }
            *latest = definition.previous;
        }
        Content::Undefined
    }

    #[inline]
    fn value_of(&mut self, ir: &mut Ir, variable: Index, content: Content) -> Value {
        match content {
            Content::Undefined => ir.undef(self.variables[variable as usize].ty),
            Content::Value(value) => value,
            Content::Phi(index) => *self.phis[index as usize].result.get_or_insert_with(|| {
                let result = ir.fresh_id();
                self.needed.push((index, result));
                result
            }),
        }
    }

    #[inline]
    fn current_value(&mut self, ir: &mut Ir, cfg: &Cfg, variable: Index, block: Block) -> Value {
        let content = self.current(cfg, variable, block);
        self.value_of(ir, variable, content)
    }

    fn rename(&mut self, ir: &mut Ir, cfg: &Cfg) {
        self.needed.clear();
        self.walk(ir, cfg, |ssa, ir, inst, variable, block| {
            if let Some(load) = Load::at(ir, inst) {
                let whole = ssa.current_value(ir, cfg, variable, block);
                ssa.load_from(ir, load, variable, whole);
            } else if let Some(store) = Store::at(ir, inst) {
                ssa.store(ir, cfg, store, variable, block);
            } else if ir[inst].op == Op::ExtInst {
                ssa.declare(ir, cfg, inst, variable, block);
            }
        });
    }

    /// Visits each access to a variable that is not pinned, with the definitions that reach it, and fills `incoming`.
    #[inline]
    fn walk(&mut self, ir: &mut Ir, cfg: &Cfg, mut visit: impl FnMut(&mut Ssa, &mut Ir, Inst, Index, Block)) {
        self.definitions.clear();
        for index in 0..self.variables.len() {
            if let Some(value) = view::Variable::at(ir, self.variables[index].inst).and_then(|it| it.initializer) {
                self.define(index as Index, Content::Value(value), Block::ENTRY);
            }
        }
        let mut order = std::mem::take(&mut self.order);
        order.resize(cfg.reachable_count(), Block::ENTRY);
        for block in cfg.blocks() {
            if cfg.is_reachable(block) { order[cfg.dominator_rank(block)] = block } else { order.push(block) }
        }
        for &block in &order {
            let BlockState { accesses, first_phi: mut phi, .. } = self.blocks[block];
            while let Some(index) = phi {
                let Phi { variable, next, .. } = self.phis[index as usize];
                self.define(variable, Content::Phi(index), block);
                phi = next;
            }
            for at in accesses.0..accesses.1 {
                let (inst, variable) = self.accesses[at as usize];
                if !self.variables[variable as usize].pinned {
                    visit(self, ir, inst, variable, block);
                }
            }
            for successor in cfg.successors(block).iter() {
                let mut phi = self.blocks[successor].first_phi;
                let slot = phi.map_or(0, |_| cfg.predecessors(successor).rank(block));
                while let Some(Phi { variable, next, start, .. }) = phi.map(|index| self.phis[index as usize]) {
                    self.incoming[start as usize + slot] = self.current(cfg, variable, block);
                    phi = next;
                }
            }
        }
        self.order = order;
    }

    /// Leaves in `path` the constant indexes from the variable down to the pointer. Gives the last index if it is a
    /// computed one.
    fn find_path(&mut self, ir: &Ir, mut pointer: Value, variable: Index) -> Option<Lane> {
        let Variable { pointer: root, ty, .. } = self.variables[variable as usize];
        self.path.clear();
        let mut lane = None;
        while pointer != root
            && let Some(derived) = ChainOrCopy::of(ir, pointer)
        {
            for index in derived.indexes(ir).rev() {
                match ir.const_u32(index) {
                    Some(part) => self.path.push(part),
                    None => lane = Some(index),
                }
            }
            pointer = derived.base;
        }
        self.path.reverse();
        Some(Lane { index: lane?, vector_type: ir.type_at(ty, self.path.iter().copied())? })
    }

    /// The part of `whole` at `path`.
    fn extract(&self, ir: &mut Ir, anchor: Inst, whole: Value, ty: Type) -> Value {
        if self.path.is_empty() { whole } else { Builder::before(anchor).extract(ir, ty, whole, &self.path) }
    }

    fn load_from(&mut self, ir: &mut Ir, load: Load, variable: Index, whole: Value) {
        match self.find_path(ir, load.pointer, variable) {
            Some(lane) => {
                let vector = self.extract(ir, load.inst, whole, lane.vector_type);
                ir.rewrite(load.inst, Op::VectorExtractDynamic, (vector, lane.index));
            }
            None if self.path.is_empty() => ir.replace(load.result, whole),
            None => ir.rewrite(load.inst, Op::CompositeExtract, (whole, &self.path)),
        }
    }

    fn store(&mut self, ir: &mut Ir, cfg: &Cfg, store: Store, variable: Index, block: Block) {
        let mut value = store.value;
        let lane = self.find_path(ir, store.pointer, variable);
        if lane.is_some() || !self.path.is_empty() {
            let old = self.current_value(ir, cfg, variable, block);
            value = self.insert(ir, store, variable, old, lane);
        }
        self.define(variable, Content::Value(value), block);
        for declaration in self.variables[variable as usize].declarations.into_iter().flatten() {
            describe(ir, declaration, value, store.inst);
        }
        ir.remove(store.inst);
    }

    /// The variable's value after a store along the path that [`Ssa::find_path`] found.
    fn insert(&self, ir: &mut Ir, store: Store, variable: Index, old: Value, lane: Option<Lane>) -> Value {
        let Variable { pointer, ty, .. } = self.variables[variable as usize];
        let (before, mut value) = (Builder::before(store.inst), store.value);
        if let Some(Lane { index, vector_type }) = lane {
            let vector = self.extract(ir, store.inst, old, vector_type);
            value = before.value(ir, Op::VectorInsertDynamic, vector_type, (vector, value, index));
        }
        if !self.path.is_empty() {
            value = before.value(ir, Op::CompositeInsert, ty, (value, old, &self.path));
        }
        if value != store.value {
            ir.carry(pointer, value);
        }
        value
    }

    #[inline(never)]
    fn declare(&mut self, ir: &mut Ir, cfg: &Cfg, inst: Inst, variable: Index, block: Block) {
        let Variable { pointer, declarations: [first, latest], .. } = self.variables[variable as usize];
        if DebugValue::at(ir, inst).is_none_or(|declared| declared.value != pointer) {
            return ir.remove(inst);
        }
        // A parameter's copy is stored before the callee declares it.
        if let Content::Value(value) = self.current(cfg, variable, block) {
            describe(ir, inst, value, inst);
        }
        latest.into_iter().for_each(|latest| ir.remove(latest));
        self.variables[variable as usize].declarations[usize::from(first.is_some())] = Some(inst);
    }

    /// Makes the needed phis in the order of their blocks, so that later walks find them close together.
    fn make_phis(&mut self, ir: &mut Ir, cfg: &Cfg) {
        let mut done = 0;
        while let Some(&(index, _)) = self.needed.get(done) {
            let Phi { variable, block, start, .. } = self.phis[index as usize];
            for at in (start as usize..).take(cfg.predecessors(block).len()) {
                self.incoming[at] = Content::Value(self.value_of(ir, variable, self.incoming[at]));
            }
            done += 1;
        }
        self.needed.sort_by_key(|&(index, _)| Reverse(self.phis[index as usize].block));
        let mut body_starts: Table<Block, Option<Inst>> = Table::default();
        while let Some((index, result)) = self.needed.pop() {
            let Phi { variable, block, start, .. } = self.phis[index as usize];
            self.pairs.clear();
            for (from, at) in cfg.predecessors(block).iter().zip(start as usize..) {
                let value = self.value_of(ir, variable, self.incoming[at]);
                self.pairs.push((value, cfg.label(from)));
            }
            let Variable { pointer, ty, declarations: [first, _], .. } = self.variables[variable as usize];
            Builder::at_start(cfg.label(block)).defining(result).carrying(pointer).phi(ir, ty, &self.pairs);
            if let Some(declaration) = first {
                body_starts.grow(cfg.len(), None);
                let anchor = *body_starts[block].get_or_insert_with(|| ir.body_start(cfg.label(block)));
                describe(ir, declaration, result, anchor);
            }
        }
    }
}
