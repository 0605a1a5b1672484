//! Promotes local variables to SSA values: phis at iterated dominance frontiers, then one renaming walk for all
//! variables (Cytron et al., 1991). A phi is only made once a load is found to need it.

use std::cmp::Reverse;

use super::variables::variables;
use crate::analysis::effects::is_ordered;
use crate::analysis::pointers::{self, is_chain, may_take_pointer};
use crate::grammar::{Decoration, Op, ShaderDebugInfo};
use crate::ir::{Cfg, Func, Id, Inst, Ir, Location, SideTable};
use crate::support::graph::{Graph, NONE};
use crate::support::spare::refill;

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
    pub first_id: Id,
}

impl Promote {
    pub const ALL: Promote = Promote { chains: true, single_store: false, handle_phis: true, first_id: 0 };
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Undefined,
    Id(Id),
    Phi(u32),
}

#[derive(Clone, Copy)]
struct Variable {
    inst: Inst,
    ty: Id,
    pinned: bool,
    /// Whether some load can see a store of another block.
    crosses_blocks: bool,
    /// A block that writes it whole before anything reads it, and dominates every access; or [`NONE`].
    home: u32,
    /// The last block that wrote it whole.
    written_in: u32,
    accesses: u32,
    stores: u32,
    /// The latest in its chain of `store_blocks`, and later of `definitions`.
    latest: u32,
    /// The first and the latest of its debug declarations that the renaming walk has passed.
    declarations: [Inst; 2],
}

struct Phi {
    variable: u32,
    block: u32,
    /// The next phi of the block.
    next: u32,
    /// Where its values start in `incoming`, one for each predecessor.
    start: u32,
    /// 0 until it is needed.
    id: Id,
}

#[derive(Clone, Copy)]
struct Block {
    accesses: (u32, u32),
    first_phi: u32,
    /// The last variable that was given a phi here, and that was queued here.
    has_phi: u32,
    queued: u32,
}

#[derive(Default)]
pub struct Ssa {
    /// From a pointer to its variable's index plus 1.
    owners: SideTable<u32>,
    variables: Vec<Variable>,
    accesses: Vec<(Inst, u32)>,
    blocks: Vec<Block>,
    /// A block, and the previous entry of the same variable.
    store_blocks: Vec<(u32, u32)>,
    /// A value, its block, and the previous entry of the same variable.
    definitions: Vec<(Value, u32, u32)>,
    phis: Vec<Phi>,
    incoming: Vec<Value>,
    frontiers: Graph,
    frontier_edges: Vec<(u32, u32)>,
    /// The blocks in a preorder of the dominator tree.
    order: Vec<u32>,
    work: Vec<u32>,
    words: Vec<u32>,
    path: Vec<u32>,
    /// A debug set's import, and its empty `DebugExpression`.
    empty_expression: (Id, Id),
}

impl Ssa {
    pub fn start(&mut self) {
        self.empty_expression = (0, 0);
    }

    fn find_variables(&mut self, ir: &Ir, func: Func, promote: Promote) {
        self.owners.clear();
        self.variables.clear();
        for inst in variables(ir, func).filter(|&inst| ir[inst].result >= promote.first_id) {
            let stores = u32::from(ir.arg_count(inst) > 1);
            self.variables.push(Variable {
                inst,
                ty: ir.pointee(ir[inst].ty),
                pinned: false,
                crosses_blocks: false,
                home: NONE,
                written_in: NONE,
                accesses: stores,
                stores,
                latest: NONE,
                declarations: [Inst::NONE; 2],
            });
            self.owners.set(ir[inst].result, self.variables.len() as u32);
        }
    }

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
            variable.declarations.into_iter().for_each(|declaration| ir.remove(declaration));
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
            let (inst, index) = self.accesses[at];
            let Variable { inst: home, ty, pinned, .. } = self.variables[index as usize];
            let (op, variable) = (ir[inst].op, ir[home].result);
            if pinned || !matches!(op, Op::Load | Op::Store) || ir.arg(inst, 0) == variable {
                continue;
            }
            let whole = ir.insert_before(inst, Op::Load, ty, &[variable]);
            ir.copy_decorations(variable, whole, |kind| kind == Decoration::RelaxedPrecision);
            if op == Op::Load {
                self.load_from(ir, inst, index, whole);
            } else {
                let lane = self.find_path(ir, ir.arg(inst, 0), index);
                let value = self.insert(ir, inst, index, whole, lane);
                ir.rewrite(inst, Op::Store, &[variable, value]);
            }
        }
        self.remove_pointers(ir);
    }

    fn remove_pointers(&self, ir: &mut Ir) {
        for &(inst, index) in &self.accesses {
            if !self.variables[index as usize].pinned && derives(ir[inst].op) {
                ir.remove(inst);
            }
        }
    }

    #[inline]
    fn owner(&self, pointer: Id) -> Option<usize> {
        self.owners.get(pointer).checked_sub(1).map(|index| index as usize)
    }

    #[inline]
    fn pin(&mut self, pointer: Id) {
        if let Some(index) = self.owner(pointer) {
            self.variables[index].pinned = true;
        }
    }

    fn find_accesses(&mut self, ir: &Ir, cfg: &Cfg, promote: Promote) {
        self.accesses.clear();
        self.blocks.clear();
        self.store_blocks.clear();
        let mut pointer_phis: Vec<Inst> = Vec::new();
        for block in 0..cfg.len() {
            let start = self.accesses.len() as u32;
            for inst in ir.insts(cfg.label(block)).filter(|&inst| may_take_pointer(ir[inst].op)) {
                match ir[inst].op {
                    Op::Load | Op::Store => self.note_access(ir, cfg, inst, block),
                    op if derives(op) => self.note_pointer(ir, inst, promote),
                    Op::Phi => pointer_phis.extend(ir.storage_class(ir[inst].ty).map(|_| inst)),
                    Op::ExtInst if ir.is_debug(inst) => {
                        let index = self.owner(ir.arg(inst, 3)).filter(|_| ir.is_debug_declare(inst));
                        self.accesses.extend(index.map(|index| (inst, index as u32)));
                    }
                    _ => ir.arg_ids(inst).for_each(|id| self.pin(id)),
                }
            }
            let accesses = (start, self.accesses.len() as u32);
            self.blocks.push(Block { accesses, first_phi: NONE, has_phi: NONE, queued: NONE });
        }
        pointer_phis.into_iter().flat_map(|phi| ir.arg_ids(phi)).for_each(|id| self.pin(id));
    }

    fn note_pointer(&mut self, ir: &Ir, inst: Inst, promote: Promote) {
        let base = ir.arg(inst, 0);
        let Some(index) = self.owner(base) else { return };
        let mut ty = ir.pointee(ir.type_of(base));
        let mut is_known = promote.chains || ir.arg_count(inst) == 1;
        for at in 1..ir.arg_count(inst) {
            let part = ir.const_u32(ir.arg(inst, at));
            is_known &= match part {
                Some(part) => part < ir.part_count(ty).unwrap_or((ir.op_of(ty) == Op::TypeArray).into()),
                None => ir.op_of(ty) == Op::TypeVector,
            };
            ty = ir.part_type(ty, part.unwrap_or(0));
        }
        let is_shallow = std::iter::successors(Some(base), |&at| pointers::parent(ir, at)).nth(16).is_none();
        self.variables[index].pinned |=
            !is_known || !is_shallow || ty != ir.pointee(ir[inst].ty) || ir.arg_count(inst) > 15;
        self.owners.set(ir[inst].result, index as u32 + 1);
        self.accesses.push((inst, index as u32));
    }

    #[inline]
    fn note_access(&mut self, ir: &Ir, cfg: &Cfg, inst: Inst, block: u32) {
        let (pointer, is_store) = (ir.arg(inst, 0), ir[inst].op == Op::Store);
        if is_store {
            self.pin(ir.arg(inst, 1));
        }
        let Some(index) = self.owner(pointer) else { return };
        let variable = &mut self.variables[index];
        let is_whole = pointer == ir[variable.inst].result;
        let ty = if is_store { ir.type_of(ir.arg(inst, 1)) } else { ir[inst].ty };
        let expected = if is_whole { variable.ty } else { ir.pointee(ir.type_of(pointer)) };
        // Before legalization, a stored pointer may have the wrong storage class.
        variable.pinned |= ty != expected && ir.storage_class(ty).is_none();
        variable.pinned |= ir.arg_count(inst) > 1 + usize::from(is_store) && is_ordered(ir, inst);

        if variable.accesses == 0 && is_store && is_whole {
            variable.home = block;
        } else if variable.home != block && !cfg.dominates(variable.home, block) {
            variable.home = NONE;
        }
        if is_store && is_whole {
            variable.written_in = block;
        }
        variable.crosses_blocks |= variable.written_in != block;
        variable.accesses += 1;
        if is_store {
            variable.stores += 1;
            if self.store_blocks.get(variable.latest as usize).is_none_or(|latest| latest.0 != block) {
                self.store_blocks.push((block, variable.latest));
                variable.latest = self.store_blocks.len() as u32 - 1;
            }
        }
        self.accesses.push((inst, index as u32));
    }

    #[inline(never)]
    fn find_frontiers(&mut self, cfg: &Cfg) {
        let edges = &mut self.frontier_edges;
        edges.clear();
        refill(&mut self.work, cfg.blocks.len(), NONE);
        for join in (0..cfg.len()).filter(|&block| cfg.predecessors.edges(block).len() > 1 && cfg.is_reachable(block)) {
            for &from in cfg.predecessors.edges(join).iter().filter(|&&from| cfg.is_reachable(from)) {
                let mut runner = from;
                while runner != cfg.dom.idom(join) && std::mem::replace(&mut self.work[runner as usize], join) != join {
                    edges.push((runner, join));
                    runner = cfg.dom.idom(runner);
                }
            }
        }
        self.frontiers.rebuild(cfg.blocks.len(), edges.iter().copied());
    }

    fn place_phis(&mut self, ir: &Ir, cfg: &Cfg, promote: Promote) {
        self.phis.clear();
        self.incoming.clear();
        let mut has_frontiers = false;
        for index in 0..self.variables.len() as u32 {
            let variable = &mut self.variables[index as usize];
            let (home, mut entry) = (variable.home, std::mem::replace(&mut variable.latest, NONE));
            let is_stored_once = variable.stores == 0 || variable.stores == 1 && (home != NONE || entry == NONE);
            variable.pinned |= promote.single_store && !is_stored_once;
            if variable.pinned || !variable.crosses_blocks || is_stored_once || cfg.len() == 1 {
                continue;
            }
            if !promote.handle_phis && ir.is_barred_from_phis(variable.ty) {
                variable.pinned = true;
                continue;
            }
            if !std::mem::replace(&mut has_frontiers, true) {
                self.find_frontiers(cfg);
            }
            self.work.clear();
            while let Some(&(block, previous)) = self.store_blocks.get(entry as usize) {
                self.blocks[block as usize].queued = index;
                self.work.push(block);
                entry = previous;
            }
            while let Some(block) = self.work.pop() {
                for &join in self.frontiers.edges(block) {
                    let state = &mut self.blocks[join as usize];
                    let is_live = home == NONE || home != join && cfg.dominates(home, join);
                    if is_live && std::mem::replace(&mut state.has_phi, index) != index {
                        let next = std::mem::replace(&mut state.first_phi, self.phis.len() as u32);
                        let start = self.incoming.len();
                        self.phis.push(Phi { variable: index, block: join, next, start: start as u32, id: 0 });
                        self.incoming.resize(start + cfg.predecessors.edges(join).len(), Value::Undefined);
                        self.work.extend((std::mem::replace(&mut state.queued, index) != index).then_some(join));
                    }
                }
            }
        }
    }

    #[inline]
    fn define(&mut self, variable: u32, value: Value, block: u32) {
        let latest = &mut self.variables[variable as usize].latest;
        match self.definitions.get_mut(*latest as usize) {
            Some(definition) if definition.1 == block => definition.0 = value,
            _ => {
                self.definitions.push((value, block, *latest));
                *latest = self.definitions.len() as u32 - 1;
            }
        }
    }

    /// Blocks come in a preorder of the dominator tree, so a definition that is out of reach never comes back.
    #[inline]
    fn current(&mut self, cfg: &Cfg, variable: u32, block: u32) -> Value {
        let latest = &mut self.variables[variable as usize].latest;
        while let Some(&(value, home, previous)) = self.definitions.get(*latest as usize) {
            if home == block || cfg.dominates(home, block) {
                return value;
            }
            *latest = previous;
        }
        Value::Undefined
    }

    #[inline]
    fn id_of(&mut self, ir: &mut Ir, variable: u32, value: Value) -> Id {
        match value {
            Value::Undefined => ir.undef(self.variables[variable as usize].ty),
            Value::Id(id) => id,
            Value::Phi(index) => {
                let phi = &mut self.phis[index as usize];
                if phi.id == 0 {
                    phi.id = ir.fresh_id();
                    self.work.push(index);
                }
                phi.id
            }
        }
    }

    fn rename(&mut self, ir: &mut Ir, cfg: &Cfg) {
        self.definitions.clear();
        self.work.clear();
        for index in 0..self.variables.len() as u32 {
            let initializer = ir.arg(self.variables[index as usize].inst, 1);
            if initializer != 0 {
                self.define(index, Value::Id(initializer), 0);
            }
        }
        let mut order = std::mem::take(&mut self.order);
        order.resize(cfg.dom.search.preorder.len(), 0);
        for block in 0..cfg.len() {
            if cfg.is_reachable(block) {
                order[cfg.dom.subtree(block).start as usize] = block
            } else {
                order.push(block)
            }
        }
        for &block in &order {
            let Block { accesses, first_phi, .. } = self.blocks[block as usize];
            let mut phi = first_phi;
            while let Some(&Phi { variable, next, .. }) = self.phis.get(phi as usize) {
                self.define(variable, Value::Phi(phi), block);
                phi = next;
            }
            for at in accesses.0..accesses.1 {
                let (inst, variable) = self.accesses[at as usize];
                if !self.variables[variable as usize].pinned {
                    match ir[inst].op {
                        Op::Load => self.load(ir, cfg, inst, variable, block),
                        Op::Store => self.store(ir, cfg, inst, variable, block),
                        Op::ExtInst => self.declare(ir, cfg, inst, variable, block),
                        _ => {}
                    }
                }
            }
            for &successor in cfg.successors.edges(block) {
                let mut phi = self.blocks[successor as usize].first_phi;
                let slot =
                    if phi == NONE { 0 } else { cfg.predecessors.edges(successor).partition_point(|&p| p < block) };
                while let Some(&Phi { variable, next, start, .. }) = self.phis.get(phi as usize) {
                    self.incoming[start as usize + slot] = self.current(cfg, variable, block);
                    phi = next;
                }
            }
        }
        self.order = order;
    }

    /// Leaves in `path` the constant indexes from the variable down to the pointer. Gives the last index if it is a
    /// computed one into a vector, with that vector's type.
    fn find_path(&mut self, ir: &Ir, mut pointer: Id, variable: u32) -> Option<(Id, Id)> {
        let Variable { inst, ty, .. } = self.variables[variable as usize];
        self.path.clear();
        let mut lane = None;
        while pointer != ir[inst].result && derives(ir.op_of(pointer)) {
            let chain = ir.def(pointer);
            for index in (1..ir.arg_count(chain)).rev().map(|at| ir.arg(chain, at)) {
                match ir.const_u32(index) {
                    Some(part) => self.path.push(part),
                    None => lane = Some(index),
                }
            }
            pointer = ir.arg(chain, 0);
        }
        self.path.reverse();
        Some((lane?, ir.type_at(ty, &self.path)))
    }

    fn with_path(&mut self, first: &[Id]) -> &[u32] {
        self.words.clear();
        self.words.extend(first.iter().chain(&self.path));
        &self.words
    }

    fn extract(&mut self, ir: &mut Ir, anchor: Inst, whole: Id, ty: Id) -> Id {
        if self.path.is_empty() {
            whole
        } else {
            ir.insert_before(anchor, Op::CompositeExtract, ty, self.with_path(&[whole]))
        }
    }

    fn load(&mut self, ir: &mut Ir, cfg: &Cfg, inst: Inst, variable: u32, block: u32) {
        let value = self.current(cfg, variable, block);
        let whole = self.id_of(ir, variable, value);
        self.load_from(ir, inst, variable, whole);
    }

    fn load_from(&mut self, ir: &mut Ir, inst: Inst, variable: u32, whole: Id) {
        match self.find_path(ir, ir.arg(inst, 0), variable) {
            Some((lane, vector_type)) => {
                let vector = self.extract(ir, inst, whole, vector_type);
                ir.rewrite(inst, Op::VectorExtractDynamic, &[vector, lane]);
            }
            None if self.path.is_empty() => ir.replace(ir[inst].result, whole),
            None => ir.rewrite(inst, Op::CompositeExtract, self.with_path(&[whole])),
        }
    }

    fn store(&mut self, ir: &mut Ir, cfg: &Cfg, inst: Inst, variable: u32, block: u32) {
        let mut value = ir.arg(inst, 1);
        let lane = self.find_path(ir, ir.arg(inst, 0), variable);
        if lane.is_some() || !self.path.is_empty() {
            let old = self.current(cfg, variable, block);
            let old = self.id_of(ir, variable, old);
            value = self.insert(ir, inst, variable, old, lane);
        }
        self.define(variable, Value::Id(value), block);
        self.describe(ir, variable, value, inst);
        ir.remove(inst);
    }

    /// The variable's value after a store along the path that [`Ssa::find_path`] found.
    fn insert(&mut self, ir: &mut Ir, store: Inst, variable: u32, old: Id, lane: Option<(Id, Id)>) -> Id {
        let (Variable { ty, inst: home, .. }, mut value) = (&self.variables[variable as usize], ir.arg(store, 1));
        let (ty, home) = (*ty, ir[*home].result);
        if let Some((lane, vector_type)) = lane {
            let vector = self.extract(ir, store, old, vector_type);
            value = ir.insert_before(store, Op::VectorInsertDynamic, vector_type, &[vector, value, lane]);
        }
        if !self.path.is_empty() {
            value = ir.insert_before(store, Op::CompositeInsert, ty, self.with_path(&[value, old]));
        }
        if value != ir.arg(store, 1) {
            ir.copy_decorations(home, value, |kind| kind == Decoration::RelaxedPrecision);
        }
        value
    }

    #[inline(never)]
    fn declare(&mut self, ir: &mut Ir, cfg: &Cfg, inst: Inst, variable: u32, block: u32) {
        let Variable { inst: home, declarations, .. } = self.variables[variable as usize];
        if ir.arg(inst, 3) != ir[home].result {
            return ir.remove(inst);
        }
        // A parameter's copy is stored before the callee declares it.
        if let Value::Id(value) = self.current(cfg, variable, block) {
            self.add_debug_value(ir, inst, value, inst);
        }
        ir.remove(declarations[1]);
        self.variables[variable as usize].declarations[usize::from(declarations[0] != Inst::NONE)] = inst;
    }

    /// Tells a debugger, before `anchor`, that the variable now has this value.
    #[inline]
    fn describe(&mut self, ir: &mut Ir, variable: u32, value: Id, anchor: Inst) {
        for declaration in self.variables[variable as usize].declarations {
            if declaration != Inst::NONE {
                self.add_debug_value(ir, declaration, value, anchor);
            }
        }
    }

    #[inline(never)]
    fn add_debug_value(&mut self, ir: &mut Ir, declaration: Inst, value: Id, anchor: Inst) {
        let import = ir.arg(declaration, 0);
        if self.empty_expression.0 != import || !ir.exists(self.empty_expression.1) {
            self.empty_expression = (import, ir.shared_debug(import, ShaderDebugInfo::DebugExpression, &[]));
        }
        let head = [import, ShaderDebugInfo::DebugValue, ir.arg(declaration, 2), value, self.empty_expression.1];
        let args = [&head, ir.args_from(declaration, 5)].concat();
        let (here, declared) = (ir.location(anchor), ir.location(declaration));
        let is_in_scope = ir.arg(here.scope, 3) == ir.arg(declared.scope, 3) && here.scope != Inst::NONE;
        let loc =
            if is_in_scope { ir[anchor].loc } else { ir.add_location(Location { scope: declared.scope, ..here }) };
        let inst = ir.create(Op::ExtInst, ir[declaration].ty, &args, loc);
        ir.move_before(inst, anchor);
    }

    /// Makes the needed phis in the order of their blocks, so that later walks find them close together.
    fn make_phis(&mut self, ir: &mut Ir, cfg: &Cfg) {
        let mut done = 0;
        while let Some(&index) = self.work.get(done) {
            let Phi { variable, block, start, .. } = self.phis[index as usize];
            for at in (start as usize..).take(cfg.predecessors.edges(block).len()) {
                self.incoming[at] = Value::Id(self.id_of(ir, variable, self.incoming[at]));
            }
            done += 1;
        }
        self.work.sort_by_key(|&index| Reverse(self.phis[index as usize].block));
        let mut body_starts: Vec<Inst> = Vec::new();
        while let Some(index) = self.work.pop() {
            let Phi { variable, block, start, id, .. } = self.phis[index as usize];
            self.words.clear();
            for (&from, at) in cfg.predecessors.edges(block).iter().zip(start as usize..) {
                let value = self.id_of(ir, variable, self.incoming[at]);
                self.words.extend([value, cfg.label(from)]);
            }
            let Variable { inst: home, ty, declarations, .. } = self.variables[variable as usize];
            let phi = ir.create_as(id, Op::Phi, ty, &self.words, Default::default());
            ir.move_after(phi, ir.def(cfg.label(block)));
            ir.copy_decorations(ir[home].result, id, |kind| {
                matches!(kind, Decoration::RelaxedPrecision | Decoration::NonUniform)
            });
            if declarations[0] != Inst::NONE {
                body_starts.resize(cfg.blocks.len(), Inst::NONE);
                if body_starts[block as usize] == Inst::NONE {
                    body_starts[block as usize] = ir.body_start(cfg.label(block));
                }
                self.add_debug_value(ir, declarations[0], id, body_starts[block as usize]);
            }
        }
    }
}

/// Whether the result is a pointer into what operand 0 points to.
fn derives(op: Op) -> bool {
    is_chain(op) || op == Op::CopyObject
}
