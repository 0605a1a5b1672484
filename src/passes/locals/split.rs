//! Splits local structs and arrays into a variable for each part.
//!
//! The constant paths that the code takes into a variable form a tree, and only its nodes get variables. So an array
//! of a million elements of which three are used costs three. A part that is indexed by a computed value, or whose
//! pointer escapes, stays whole.

use rustc_hash::FxHashMap;

use super::variables::variables;
use crate::analysis::effects::{is_ordered, stated_alignment};
use crate::analysis::pointers::{self, Path, is_chain, may_take_pointer};
use crate::grammar::{Decoration, Op, ShaderDebugInfo, ShaderDebugOperation, StorageClass};
use crate::ir::{Func, Id, Inst, Ir, Marks, SideTable};
use crate::support::graph::NONE;

/// The most loads and stores of parts that may stand in for whole ones in one run, beyond 8 for each access.
const BUDGET: u64 = 100_000;
/// A node that is loaded whole needs all its parts. Unless told to split it, it may have this many that nothing names.
const UNNAMED_PARTS: u32 = 16;

#[derive(Clone, Copy)]
pub enum Policy {
    /// Where the code names a part.
    Named,
    /// Also every struct, so that no handle is left inside one.
    Structs,
    /// Everything with at most this many parts.
    UpTo(u32),
}

struct Node {
    ty: Id,
    parent: u32,
    index: u32,
    first_child: u32,
    next_sibling: u32,
    children: u32,
    /// Whole accesses; once it is planned, those of its ancestors too.
    loads: u32,
    stores: u32,
    pinned: bool,
    is_split: bool,
    /// For a root, and for a whole part of a split node.
    variable: Id,
}

#[derive(Default)]
pub struct Splitter {
    /// From a pointer to the index of its node plus 1.
    targets: SideTable<u32>,
    nodes: Vec<Node>,
    children: FxHashMap<(u32, u32), u32>,
    /// An instruction, and the node that its pointer operand points to.
    accesses: Vec<(Inst, u32)>,
    /// The split nodes under one node, parents first, each with its value.
    tree: Vec<(u32, Id)>,
    words: Vec<u32>,
    /// A debug set's import, and its `DebugExpression` of one `Deref`.
    dereference: (Id, Id),
    has_addresses: bool,
    /// Whether the budget has ever left something whole.
    pub is_over_budget: bool,
}

fn is_aggregate(ir: &Ir, ty: Id) -> bool {
    matches!(ir.op_of(ty), Op::TypeStruct | Op::TypeArray) && ir.part_count(ty).is_some()
}

/// Whether an access inside a part promises more alignment than its type has. That may hold only where the part lies now.
fn counts_on_offsets(ir: &Ir, access: Inst) -> bool {
    let Some(alignment) = stated_alignment(ir, access) else { return false };
    let (pointer, path) = (ir.arg(access, 0), Path::of(ir, ir.arg(access, 0)));
    let (component, count) = ir.lanes(ir.pointee(ir.type_of(pointer)));
    let bytes = ir.scalar(component).map_or(0, |scalar| (scalar.width / 8).saturating_mul(count));
    let is_at_start = path.indexes().iter().skip(1).all(|&index| ir.const_bits(index) == Some(0));
    alignment > bytes && !(is_at_start && ir.op_of(path.root) == Op::Variable)
}

impl Splitter {
    pub fn start(&mut self) {
        (self.dereference, self.is_over_budget) = Default::default();
    }

    pub fn run(&mut self, ir: &mut Ir, func: Func, policy: Policy) {
        self.targets.clear();
        self.nodes.clear();
        for inst in variables(ir, func).filter(|&inst| is_aggregate(ir, ir.pointee(ir[inst].ty))) {
            let root = self.add_node(ir.pointee(ir[inst].ty), NONE, 0);
            let node = &mut self.nodes[root as usize];
            (node.variable, node.stores) = (ir[inst].result, u32::from(ir.arg_count(inst) > 1));
            self.targets.set(ir[inst].result, root + 1);
        }
        if !self.nodes.is_empty() {
            self.split(ir, func, policy);
        }
    }

    #[inline(never)]
    fn split(&mut self, ir: &mut Ir, func: Func, policy: Policy) {
        let roots = self.nodes.len();
        self.has_addresses = ir.has_physical_addresses();
        self.children.clear();
        self.accesses.clear();
        self.find_accesses(ir, func);
        self.plan(ir, func, policy);
        let mut body_start = Inst::NONE;
        for root in (0..roots as u32).filter(|&root| self.nodes[root as usize].is_split).collect::<Vec<u32>>() {
            let initializer = ir.arg_of(self.nodes[root as usize].variable, 1);
            if initializer != 0 {
                if body_start == Inst::NONE {
                    body_start = ir.body_start(ir.entry_block(func));
                }
                self.store(ir, root, initializer, body_start);
            }
        }
        for at in 0..self.accesses.len() {
            let (inst, node) = self.accesses[at];
            if self.nodes[node as usize].is_split {
                self.rewrite(ir, inst, node);
            }
        }
        for root in self.nodes[..roots].iter().filter(|root| root.is_split) {
            ir.remove(ir.def(root.variable));
        }
    }

    fn add_node(&mut self, ty: Id, parent: u32, index: u32) -> u32 {
        let node = self.nodes.len() as u32;
        let mut next_sibling = NONE;
        if let Some(parent) = self.nodes.get_mut(parent as usize) {
            next_sibling = std::mem::replace(&mut parent.first_child, node);
            parent.children += 1;
        }
        self.nodes.push(Node {
            ty,
            parent,
            index,
            first_child: NONE,
            next_sibling,
            children: 0,
            loads: 0,
            stores: 0,
            pinned: false,
            is_split: false,
            variable: 0,
        });
        node
    }

    fn child(&mut self, ir: &Ir, parent: u32, index: u32) -> u32 {
        let next = self.nodes.len() as u32;
        let child = *self.children.entry((parent, index)).or_insert(next);
        if child == next {
            self.add_node(ir.part_type(self.nodes[parent as usize].ty, index), parent, index);
        }
        child
    }

    fn target(&self, pointer: Id) -> Option<u32> {
        self.targets.get(pointer).checked_sub(1)
    }

    fn escape(&mut self, ir: &Ir, pointer: Id) {
        // An address of a part can be moved to its neighbours.
        let pointer = if self.has_addresses { pointers::root(ir, pointer) } else { pointer };
        if let Some(node) = self.target(pointer) {
            self.nodes[node as usize].pinned = true;
        }
    }

    fn find_accesses(&mut self, ir: &mut Ir, func: Func) {
        let cfg = ir.cfg(func);
        let mut phis: Vec<Inst> = Vec::new();
        for inst in cfg.blocks.iter().flat_map(|&block| ir.insts(block)).filter(|&inst| may_take_pointer(ir[inst].op)) {
            let op = ir[inst].op;
            let pointer = match op {
                Op::Load | Op::Store | Op::CopyObject | Op::AccessChain | Op::InBoundsAccessChain => ir.arg(inst, 0),
                Op::ExtInst if ir.is_debug(inst) => ir.arg(inst, 3) * u32::from(ir.is_debug_declare(inst)),
                Op::Phi => {
                    phis.extend(ir.storage_class(ir[inst].ty).map(|_| inst));
                    continue;
                }
                _ => {
                    ir.arg_ids(inst).for_each(|id| self.escape(ir, id));
                    continue;
                }
            };
            if op == Op::Store {
                self.escape(ir, ir.arg(inst, 1));
            }
            if self.has_addresses && counts_on_offsets(ir, inst) {
                self.escape(ir, pointer);
            }
            let Some(target) = self.target(pointer) else { continue };
            self.accesses.push((inst, target));
            let node = &mut self.nodes[target as usize];
            node.loads += u32::from(op == Op::Load);
            node.stores += u32::from(op == Op::Store);
            node.pinned |= is_ordered(ir, inst) || op == Op::Load && ir[inst].ty != node.ty;
            if is_chain(op) || op == Op::CopyObject {
                self.follow_chain(ir, inst, target);
            }
        }
        phis.into_iter().flat_map(|phi| ir.arg_ids(phi)).for_each(|id| self.escape(ir, id));
    }

    fn follow_chain(&mut self, ir: &Ir, chain: Inst, mut node: u32) {
        for at in 1..ir.arg_count(chain) {
            let ty = self.nodes[node as usize].ty;
            match ir.const_u32(ir.arg(chain, at)).filter(|&part| is_aggregate(ir, ty) && Some(part) < ir.part_count(ty))
            {
                Some(part) => node = self.child(ir, node, part),
                None => return self.nodes[node as usize].pinned = true,
            }
        }
        self.targets.set(ir[chain].result, node + 1);
    }

    /// Decides from the top down which nodes to split, and gives their whole parts variables.
    fn plan(&mut self, ir: &mut Ir, func: Func, policy: Policy) {
        let mut budget = BUDGET + 8 * self.accesses.len() as u64;
        let mut at = 0;
        while let Some(&Node { ty, parent, children, pinned, mut loads, mut stores, .. }) = self.nodes.get(at) {
            let node = at as u32;
            at += 1;
            if let Some(parent) = self.nodes.get(parent as usize) {
                if !parent.is_split {
                    continue;
                }
                (loads, stores) = (loads + parent.loads, stores + parent.stores);
            }
            let count = ir.part_count(ty).unwrap_or(0);
            let is_named = children > 0 && (loads == 0 || count - children <= UNNAMED_PARTS.max(children));
            let mut is_split = !pinned && is_aggregate(ir, ty) && !ir.marks(ty).any(Marks::VOLATILE);
            is_split &= match policy {
                Policy::Named => is_named,
                Policy::Structs => is_named || ir.op_of(ty) == Op::TypeStruct,
                Policy::UpTo(limit) => count <= limit,
            };
            if is_split {
                let parts = if loads > 0 { count } else { children };
                let cost = u64::from(parts) * u64::from(loads + stores);
                is_split = cost <= budget && (loads == 0 || count < 0xFFF0);
                budget -= if is_split { cost } else { 0 };
                self.is_over_budget |= !is_split;
            }
            let planned = &mut self.nodes[node as usize];
            (planned.loads, planned.stores, planned.is_split) = (loads, stores, is_split);
            if is_split && loads > 0 {
                (0..count).for_each(|part| _ = self.child(ir, node, part));
            } else if !is_split && parent != NONE {
                self.add_variable(ir, func, node);
            }
        }
    }

    fn add_variable(&mut self, ir: &mut Ir, func: Func, node: u32) {
        let ty = self.nodes[node as usize].ty;
        let variable = ir.add_local(func, ty);
        self.nodes[node as usize].variable = variable;
        let (mut at, mut is_relaxed) = (&self.nodes[node as usize], false);
        while let Some(parent) = self.nodes.get(at.parent as usize) {
            is_relaxed |= ir.member_decoration(parent.ty, at.index, Decoration::RelaxedPrecision).is_some();
            at = parent;
        }
        if is_relaxed || ir.marks(at.variable).any(Marks::RELAXED_PRECISION) {
            ir.decorate(variable, Decoration::RelaxedPrecision, &[]);
        }
        // Accesses to the part may count on the alignment of the whole.
        ir.copy_decorations(at.variable, variable, |kind| {
            matches!(kind, Decoration::Alignment | Decoration::AlignmentId)
        });
        if ir.storage_class(ir.without_arrays(ty)) == Some(StorageClass::PhysicalStorageBuffer) {
            let is_restricted = ir.has_decoration(at.variable, Decoration::RestrictPointer);
            ir.decorate(
                variable,
                if is_restricted { Decoration::RestrictPointer } else { Decoration::AliasedPointer },
                &[],
            );
        }
    }

    fn rewrite(&mut self, ir: &mut Ir, inst: Inst, node: u32) {
        match ir[inst].op {
            Op::Load => return self.load(ir, node, inst),
            Op::Store => self.store(ir, node, ir.arg(inst, 1), inst),
            Op::ExtInst => self.declare(ir, node, inst),
            op => {
                let (mut node, mut at) = (node, 1);
                while self.nodes[node as usize].is_split && at < ir.arg_count(inst) {
                    node = self.child(ir, node, ir.const_u32(ir.arg(inst, at)).unwrap_or(0));
                    at += 1;
                }
                let Node { is_split, variable, .. } = self.nodes[node as usize];
                if at < ir.arg_count(inst) {
                    self.words.clear();
                    self.words.extend([variable].iter().chain(ir.args_from(inst, at)));
                    return ir.rewrite(inst, op, &self.words);
                } else if !is_split {
                    return ir.replace(ir[inst].result, variable);
                }
            }
        }
        ir.remove(inst);
    }

    /// Lists `node` and the nodes under it that are split or have variables, parents first.
    fn list_tree(&mut self, node: u32) {
        self.tree.clear();
        self.tree.push((node, 0));
        let mut at = 0;
        while let Some(&(parent, _)) = self.tree.get(at) {
            let (start, parent) = (self.tree.len(), &self.nodes[parent as usize]);
            let mut child = if parent.is_split { parent.first_child } else { NONE };
            while child != NONE {
                self.tree.push((child, 0));
                child = self.nodes[child as usize].next_sibling;
            }
            self.tree[start..].sort_unstable_by_key(|&(child, _)| self.nodes[child as usize].index);
            at += 1;
        }
    }

    fn load(&mut self, ir: &mut Ir, node: u32, load: Inst) {
        self.list_tree(node);
        // Each node's parts are one run of the list, and the runs come in the order of their nodes.
        let mut end = self.tree.len();
        for at in (0..self.tree.len()).rev() {
            let Node { ty, is_split, children, variable, .. } = self.nodes[self.tree[at].0 as usize];
            if !is_split {
                self.tree[at].1 = ir.insert_before(load, Op::Load, ty, &[variable]);
                continue;
            }
            self.words.clear();
            self.words.extend(self.tree[end - children as usize..end].iter().map(|part| part.1));
            end -= children as usize;
            match at {
                0 => ir.rewrite(load, Op::CompositeConstruct, &self.words),
                _ => self.tree[at].1 = ir.insert_before(load, Op::CompositeConstruct, ty, &self.words),
            }
        }
    }

    fn store(&mut self, ir: &mut Ir, node: u32, value: Id, anchor: Inst) {
        self.list_tree(node);
        self.tree[0].1 = value;
        let mut next = 1;
        for at in 0..self.tree.len() {
            let (node, value) = self.tree[at];
            let Node { is_split, children, variable, .. } = self.nodes[node as usize];
            if !is_split {
                ir.insert_before(anchor, Op::Store, 0, &[variable, value]);
                continue;
            }
            for (part, part_value) in &mut self.tree[next..next + children as usize] {
                *part_value = part_of(ir, value, self.nodes[*part as usize].index, anchor);
            }
            next += children as usize;
        }
    }

    /// Declares each part's variable as a piece of the source variable.
    fn declare(&mut self, ir: &mut Ir, node: u32, declaration: Inst) {
        let import = ir.arg(declaration, 0);
        if self.dereference.0 != import || !ir.exists(self.dereference.1) {
            let deref = ir.debug_number(import, ShaderDebugOperation::Deref);
            let operation = ir.shared_debug(import, ShaderDebugInfo::DebugOperation, &[deref]);
            self.dereference = (import, ir.shared_debug(import, ShaderDebugInfo::DebugExpression, &[operation]));
        }
        self.list_tree(node);
        for &(part, _) in self.tree.iter().filter(|(part, _)| !self.nodes[*part as usize].is_split) {
            let (source, variable) = (ir.arg(declaration, 2), self.nodes[part as usize].variable);
            let mut args = vec![import, ShaderDebugInfo::DebugValue, source, variable, self.dereference.1];
            args.extend(ir.args_from(declaration, 5));
            let (start, mut at) = (args.len(), part);
            while at != node && args.len() < 64 {
                args.push(ir.uint(self.nodes[at as usize].index));
                at = self.nodes[at as usize].parent;
            }
            args[start..].reverse();
            ir.insert_before(declaration, Op::ExtInst, ir[declaration].ty, &args);
        }
    }
}

/// A part of a struct or an array, taken from its definition where that has it.
pub fn part_of(ir: &mut Ir, whole: Id, index: u32, anchor: Inst) -> Id {
    let (def, ty) = (ir.def(whole), ir.type_of(whole));
    if ir[def].op == Op::CompositeConstruct
        && ir.part_count(ty) == Some(ir.arg_count(def) as u32)
        && ir.marks(whole).is_empty()
    {
        return ir.arg(def, index as usize);
    }
    ir.const_part(whole, index).unwrap_or_else(|| {
        let part = ir.insert_before(anchor, Op::CompositeExtract, ir.part_type(ty, index), &[whole, index]);
        ir.copy_decorations(whole, part, |kind| kind == Decoration::NonUniform);
        part
    })
}
