//! Splits local structs and arrays into a variable for each part.
//!
//! The constant paths that the code takes into a variable form a tree, and only its nodes get variables. So an array
//! of a million elements of which three are used costs three. A part that is indexed by a computed value, or whose
//! pointer escapes, stays whole.

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::variables::typed_variables;
use crate::analysis::effects::is_ordered;
use crate::analysis::memory::{self, Path, Role, Use, UseVisitor, stated_alignment, walk_uses};
use crate::grammar::Op;
use crate::ir::view::{ChainOrCopy, Construct, DebugValue, Store, Variable};
use crate::ir::{
    Builder, Decoration, Func, Id, Inst, Ir, Marks, Operand, ShaderDebugInfo, ShaderDebugOperation, StorageClass, Type,
    Value,
};
use crate::support::tables::SideMap;

/// The most loads and stores of parts that may stand in for whole ones in a module, beyond those for each access.
const BUDGET: u64 = 400_000;
pub(super) const BUDGET_PER_ACCESS: u64 = 8;
/// A node that is loaded whole needs all its parts. Unless told to split it, it may have this many that nothing names.
const UNNAMED_PARTS: u32 = 16;
/// A composite of this many parts may not fit in one instruction.
pub(super) const TOO_MANY_PARTS: u32 = 0xFFF0;
/// The most indexes with which debug information names a part.
const MAX_DEBUG_INDEXES: usize = 59;

#[derive(Clone, Copy)]
pub enum Policy {
    /// Where the code names a part.
    Named,
    /// Also every struct, so that no handle is left inside one.
    Structs,
    /// Everything with at most this many parts.
    UpTo(u32),
}

/// A variable, or a part of one. Nodes refer to each other by their places in the list.
struct Node {
    ty: Type,
    parent: Option<usize>,
    /// Which part of its parent it is.
    index: u32,
    first_child: Option<usize>,
    next_sibling: Option<usize>,
    children: u32,
    /// Whole accesses; once it is planned, those of its ancestors too.
    loads: u32,
    stores: u32,
    /// Whether it must stay whole.
    pinned: bool,
    is_split: bool,
    /// For a root, and for a whole part of a split node.
    variable: Option<Value>,
}

impl Node {
    fn new(ty: Type) -> Node {
        Node {
            ty,
            parent: None,
            index: 0,
            first_child: None,
            next_sibling: None,
            children: 0,
            loads: 0,
            stores: 0,
            pinned: false,
            is_split: false,
            variable: None,
        }
    }

    /// The variable that holds it, once it is planned to stay whole.
    fn whole(&self) -> Option<Value> {
        self.variable.filter(|_| !self.is_split)
    }
}

#[derive(Default)]
pub struct Splitter {
    /// From a pointer to its node.
    targets: SideMap<Id, usize>,
    nodes: Vec<Node>,
    /// By parent and index.
    children: FxHashMap<(usize, u32), usize>,
    /// An instruction, and the node that its pointer operand points to.
    accesses: Vec<(Inst, usize)>,
    /// The nodes under one split node, parents first, each with its value once that is known.
    tree: Vec<(usize, Option<Value>)>,
    operands: Vec<Value>,
    has_addresses: bool,
    /// Splitting choices draws on it too.
    pub budget: Budget,
}

fn is_aggregate(ir: &Ir, ty: Type) -> bool {
    matches!(ir.op_of(ty), Op::TypeStruct | Op::TypeArray) && ir.part_count(ty).is_some()
}

/// Whether an access inside a part promises more alignment than its type has. That may hold only where the part lies now.
fn counts_on_offsets(ir: &Ir, access: Inst, pointer: Value) -> bool {
    let Some(alignment) = stated_alignment(ir, access) else { return false };
    let bytes = ir.pointee_of(pointer).and_then(|ty| {
        let (component, count) = ir.lanes(ty);
        Some((ir.scalar(component)?.width / 8).saturating_mul(count))
    });
    let path = Path::of(ir, pointer);
    let is_at_start = path.indexes().iter().skip(1).all(|&index| ir.const_bits(index) == Some(0));
    alignment > bytes.unwrap_or(0) && !(is_at_start && ir.op_of(path.root) == Op::Variable)
}

impl UseVisitor for Splitter {
    /// With physical addresses it is the root's node, as the address of any part can be moved to its neighbours.
    #[inline(always)]
    fn owner(&self, ir: &Ir, id: Id) -> Option<usize> {
        if self.has_addresses { self.root_node(ir, id) } else { self.targets.get(id) }
    }

    #[inline(always)]
    fn visit(&mut self, ir: &Ir, Use { inst, pointer, owner, role, .. }: Use) {
        match role {
            Role::Loads | Role::Stores(_) => {
                self.nodes[owner].pinned |= self.has_addresses && counts_on_offsets(ir, inst, pointer);
            }
            Role::Derives(_) | Role::Declares => {}
            Role::Describes => return,
            _ => return self.nodes[owner].pinned = true,
        }
        let Some(target) = self.targets.get(pointer) else { return };
        self.accesses.push((inst, target));
        let node = &mut self.nodes[target];
        match role {
            Role::Loads => {
                node.loads += 1;
                node.pinned |= is_ordered(ir, inst) || ir[inst].value_type() != node.ty;
            }
            Role::Stores(_) => {
                node.stores += 1;
                node.pinned |= is_ordered(ir, inst);
            }
            Role::Derives(derived) => self.follow_chain(ir, derived, target),
            _ => {}
        }
    }
}

impl Splitter {
    /// Renews the budget, for a pass or a recipe.
    pub fn start(&mut self) {
        self.budget = Budget::new(BUDGET);
    }

    pub fn run(&mut self, ir: &mut Ir, func: Func, policy: Policy) {
        self.targets.clear();
        self.nodes.clear();
        for (variable, ty) in typed_variables(ir, func).filter(|&(_, ty)| is_aggregate(ir, ty)) {
            let stores = variable.initializer.is_some().into();
            self.targets.insert(variable.result, self.nodes.len());
            self.nodes.push(Node { variable: Some(variable.result), stores, ..Node::new(ty) });
        }
        if !self.nodes.is_empty() {
            self.split(ir, func, policy);
        }
    }

    #[inline(never)]
    fn split(&mut self, ir: &mut Ir, func: Func, policy: Policy) {
        let (roots, cfg) = (self.nodes.len(), ir.cfg(func));
        self.has_addresses = ir.has_physical_addresses();
        self.children.clear();
        self.accesses.clear();
        walk_uses(ir, &cfg, self);
        self.plan(ir, func, policy);
        let mut body_start = None;
        for root in 0..roots {
            let Node { is_split, variable, .. } = self.nodes[root];
            if is_split && let Some(initializer) = variable.and_then(|it| Variable::of(ir, it)?.initializer) {
                let anchor = *body_start.get_or_insert_with(|| ir.body_start(ir.entry_block(func)));
                self.store(ir, root, initializer, anchor);
            }
        }
        for at in 0..self.accesses.len() {
            let (inst, node) = self.accesses[at];
            if self.nodes[node].is_split {
                self.rewrite(ir, inst, node);
            }
        }
        for variable in self.nodes[..roots].iter().filter(|root| root.is_split).filter_map(|root| root.variable) {
            ir.remove(ir.def(variable));
        }
    }

    #[inline(never)]
    fn root_node(&self, ir: &Ir, id: Id) -> Option<usize> {
        self.targets.get(memory::root(ir, ir.as_value(id)?))
    }

    /// Adds the node if it is missing. `None` if the parent's type has no such part.
    fn child(&mut self, ir: &Ir, parent: usize, index: u32) -> Option<usize> {
        let (ty, next) = (ir.part_type(self.nodes[parent].ty, index)?, self.nodes.len());
        let child = *self.children.entry((parent, index)).or_insert(next);
        if child == next {
            self.nodes[parent].children += 1;
            let next_sibling = self.nodes[parent].first_child.replace(child);
            self.nodes.push(Node { parent: Some(parent), index, next_sibling, ..Node::new(ty) });
        }
        Some(child)
    }

    fn follow_chain(&mut self, ir: &Ir, derived: ChainOrCopy, mut node: usize) {
        for index in derived.indexes(ir) {
            let ty = self.nodes[node].ty;
            let part = ir.const_u32(index).filter(|&part| is_aggregate(ir, ty) && Some(part) < ir.part_count(ty));
            match part.and_then(|part| self.child(ir, node, part)) {
                Some(child) => node = child,
                None => return self.nodes[node].pinned = true,
            }
        }
        self.targets.insert(derived.result, node);
    }

    /// Decides from the top down which nodes to split, and gives their whole parts variables.
    fn plan(&mut self, ir: &mut Ir, func: Func, policy: Policy) {
        self.budget.allow(BUDGET_PER_ACCESS * self.accesses.len() as u64);
        for node in 0.. {
            let Some(&Node { ty, parent, children, pinned, mut loads, mut stores, .. }) = self.nodes.get(node) else {
                break;
            };
            if let Some(parent) = parent.map(|parent| &self.nodes[parent]) {
                if !parent.is_split {
                    continue;
                }
                (loads, stores) = (loads + parent.loads, stores + parent.stores);
            }
            let count = ir.part_count(ty).unwrap_or(0);
            let is_named = children > 0 && (loads == 0 || count - children <= UNNAMED_PARTS.max(children));
            let mut is_split = !pinned && is_aggregate(ir, ty) && !ir.marks(ty).intersects(Marks::VOLATILE);
            is_split &= match policy {
                Policy::Named => is_named,
                Policy::Structs => is_named || ir.op_of(ty) == Op::TypeStruct,
                Policy::UpTo(limit) => count <= limit,
            };
            if is_split {
                let parts = if loads > 0 { count } else { children };
                let cost = u64::from(parts) * u64::from(loads + stores);
                let is_too_wide = loads > 0 && count >= TOO_MANY_PARTS;
                self.budget.is_passed |= is_too_wide;
                is_split = !is_too_wide && self.budget.spend(ir, ty, cost);
            }
            let planned = &mut self.nodes[node];
            (planned.loads, planned.stores, planned.is_split) = (loads, stores, is_split);
            if is_split && loads > 0 {
                (0..count).for_each(|part| _ = self.child(ir, node, part));
            } else if !is_split && parent.is_some() {
                self.add_variable(ir, func, node);
            }
        }
    }

    fn add_variable(&mut self, ir: &mut Ir, func: Func, node: usize) {
        let ty = self.nodes[node].ty;
        let variable = Builder::at_start(ir.entry_block(func)).variable(ir, StorageClass::Function, ty);
        self.nodes[node].variable = Some(variable);
        let (mut at, mut is_relaxed) = (&self.nodes[node], false);
        while let Some(parent) = at.parent.map(|parent| &self.nodes[parent]) {
            is_relaxed |= ir.member_decoration(parent.ty, at.index, Decoration::RelaxedPrecision).is_some();
            at = parent;
        }
        let Some(root) = at.variable else { return };
        if is_relaxed || ir.marks(root).intersects(Marks::RELAXED_PRECISION) {
            ir.decorate(variable, Decoration::RelaxedPrecision, ());
        }
        // Accesses to the part may count on the alignment of the whole.
        ir.copy_decorations(root, variable, |kind| matches!(kind, Decoration::Alignment | Decoration::AlignmentId));
        if ir.storage_class(ir.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer) {
            let is_restricted = ir.has_decoration(root, Decoration::RestrictPointer);
            let aliasing = if is_restricted { Decoration::RestrictPointer } else { Decoration::AliasedPointer };
            ir.decorate(variable, aliasing, ());
        }
    }

    /// `inst` uses a pointer to `node`, which is split.
    fn rewrite(&mut self, ir: &mut Ir, inst: Inst, node: usize) {
        if ir[inst].op == Op::Load {
            self.load(ir, node, inst);
        } else if let Some(derived) = ChainOrCopy::at(ir, inst) {
            self.shorten(ir, node, derived);
        } else if let Some(store) = Store::at(ir, inst) {
            self.store(ir, node, store.value, inst);
            ir.remove(inst);
        } else if let Some(declaration) = DebugValue::at(ir, inst) {
            self.declare(ir, node, declaration);
            ir.remove(inst);
        }
    }

    /// Starts a chain at the first variable on its way. One that ends at a split node has no more use.
    fn shorten(&mut self, ir: &mut Ir, mut node: usize, derived: ChainOrCopy) {
        self.operands.clear();
        for index in derived.indexes(ir) {
            let part = ir.const_u32(index).filter(|_| self.nodes[node].is_split);
            match part.and_then(|part| self.children.get(&(node, part))) {
                Some(&child) => node = child,
                None => self.operands.push(index),
            }
        }
        match self.nodes[node].whole() {
            Some(variable) if self.operands.is_empty() => ir.replace(derived.result, variable),
            Some(variable) => ir.rewrite(derived.inst, ir[derived.inst].op, (variable, &self.operands)),
            None => ir.remove(derived.inst),
        }
    }

    /// Lists `node` and the nodes under it that are split or have variables, parents first.
    fn list_tree(&mut self, node: usize) {
        self.tree.clear();
        self.tree.push((node, None));
        let mut at = 0;
        while let Some(&(parent, _)) = self.tree.get(at) {
            let (start, parent) = (self.tree.len(), &self.nodes[parent]);
            let first = parent.first_child.filter(|_| parent.is_split);
            let children = std::iter::successors(first, |&child| self.nodes[child].next_sibling);
            self.tree.extend(children.map(|child| (child, None)));
            self.tree[start..].sort_unstable_by_key(|&(child, _)| self.nodes[child].index);
            at += 1;
        }
    }

    fn load(&mut self, ir: &mut Ir, node: usize, load: Inst) {
        self.list_tree(node);
        // Each node's parts are one run of the list, and the runs come in the order of their nodes.
        let mut end = self.tree.len();
        for at in (0..self.tree.len()).rev() {
            let node = &self.nodes[self.tree[at].0];
            if let Some(variable) = node.whole() {
                self.tree[at].1 = Some(Builder::before(load).load(ir, node.ty, variable));
                continue;
            }
            let start = end - node.children as usize;
            self.operands.clear();
            self.operands.extend(self.tree[start..end].iter().filter_map(|part| part.1));
            end = start;
            match at {
                0 => ir.rewrite(load, Op::CompositeConstruct, &self.operands),
                _ => self.tree[at].1 = Some(Builder::before(load).construct(ir, node.ty, &self.operands)),
            }
        }
    }

    fn store(&mut self, ir: &mut Ir, node: usize, value: Value, anchor: Inst) {
        self.list_tree(node);
        self.tree[0].1 = Some(value);
        let mut next = 1;
        for at in 0..self.tree.len() {
            let (node, value) = (&self.nodes[self.tree[at].0], self.tree[at].1);
            if node.is_split {
                for (part, part_value) in &mut self.tree[next..next + node.children as usize] {
                    *part_value = value.and_then(|value| part_of(ir, value, self.nodes[*part].index, anchor));
                }
                next += node.children as usize;
            } else if let Some((variable, value)) = node.variable.zip(value) {
                Builder::before(anchor).store(ir, variable, value);
            }
        }
    }

    /// Declares each part's variable as a piece of the source variable.
    fn declare(&mut self, ir: &mut Ir, node: usize, declaration: DebugValue) {
        let DebugValue { inst, import, variable: source, .. } = declaration;
        let deref = ir.debug_number(import, ShaderDebugOperation::Deref.word());
        let operation = ir.shared_debug(import, ShaderDebugInfo::DebugOperation, Some(deref));
        let expression = ir.shared_debug(import, ShaderDebugInfo::DebugExpression, Some(operation.word()));
        let void = ir[inst].value_type();
        self.list_tree(node);
        for &(part, _) in &self.tree {
            let Some(variable) = self.nodes[part].whole() else { continue };
            self.operands.clear();
            self.operands.extend(declaration.indexes(ir));
            let start = self.operands.len();
            let upwards = std::iter::successors(Some(part), |&at| self.nodes[at].parent).take_while(|&at| at != node);
            let upwards = upwards.take(MAX_DEBUG_INDEXES.saturating_sub(start));
            self.operands.extend(upwards.map(|at| ir.uint(self.nodes[at].index)));
            self.operands[start..].reverse();
            let operands = (import, ShaderDebugInfo::DebugValue, source, variable, expression, &self.operands);
            Builder::before(inst).value(ir, Op::ExtInst, void, operands);
        }
    }
}

/// A part of a struct or an array, taken from its definition where that has it. `None` if the type has no such part.
pub fn part_of(ir: &mut Ir, whole: Value, index: u32, anchor: Inst) -> Option<Value> {
    let ty = ir.type_of(whole);
    if let Some(construct) = Construct::of(ir, whole)
        && ir.part_count(ty) == Some(construct.parts(ir).len() as u32)
        && ir.marks(whole).is_empty()
    {
        return ir.operand(construct.inst, index as usize);
    }
    ir.const_part(whole, index).or_else(|| {
        let ty = ir.part_type(ty, index)?;
        Some(Builder::before(anchor).carrying(whole).extract(ir, ty, whole, &[index]))
    })
}
