//! Pointers, and the statements that use them. An invocation touches only its own row of what is shared.

use super::Generator;
use super::declarations::member;
use super::types::{Storage, Type};

/// What lies between a variable and an invocation's data.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Whole,
    PerInvocation,
    Block,
    /// An array of descriptors.
    Blocks,
}

/// A variable or a pointer parameter.
#[derive(Clone)]
pub struct Root {
    pub id: String,
    pub storage: Storage,
    pub ty: Type,
    shape: Shape,
    pub is_writable: bool,
}

impl Root {
    pub fn new(id: &str, storage: Storage, ty: Type, shape: Shape) -> Root {
        Root { id: id.into(), storage, ty, shape, is_writable: true }
    }
}

impl Generator<'_> {
    /// Memory that holds a `ty` and passes the test.
    fn root(&mut self, ty: Type, test: impl Fn(&Root) -> bool) -> Option<Root> {
        let roots: Vec<&Root> = self.function.roots.iter().filter(|root| root.ty.contains(ty) && test(root)).collect();
        let in_waterfall = self.function.uniform_index.is_some();
        let is_favoured =
            |root: &&Root| if in_waterfall { root.shape == Shape::Blocks } else { root.shape == Shape::Whole };
        let favoured: Vec<&Root> = roots.iter().copied().filter(is_favoured).collect();
        self.random.choice(favoured).filter(|_| self.random.bool()).or_else(|| self.random.choice(roots)).cloned()
    }

    /// A random `ty` within `root`. Often one that the block has used, so that there is something to forward.
    fn pointer(&mut self, root: &Root, ty: Type) -> String {
        let used = self.function.pointers.iter().rfind(|used| used.0 == root.id && used.1 == ty);
        if let Some(used) = used.filter(|_| self.random.bool()) {
            return used.2.clone();
        }
        let pointer = self.new_pointer(root, ty);
        self.function.pointers.push((root.id.clone(), ty, pointer.clone()));
        pointer
    }

    fn new_pointer(&mut self, root: &Root, ty: Type) -> String {
        let mut indexes = Vec::new();
        let mut is_uniform = true;
        if root.shape == Shape::Blocks {
            indexes.push(match (self.function.uniform_index.clone(), self.random.u32(..3)) {
                (Some(index), _) => index,
                (_, 0) => format!("%c{}", self.random.u32(..2)),
                (_, 1) if self.features.subgroups => {
                    let index = self.below(2);
                    self.first_of(&index)
                }
                _ => {
                    let index = self.below(2);
                    self.decorate(&index, "NonUniform");
                    is_uniform = false;
                    index
                }
            });
        }
        indexes.extend(matches!(root.shape, Shape::Block | Shape::Blocks).then(|| format!("%c{}", member::ROWS)));
        indexes.extend((root.shape != Shape::Whole).then(|| self.function.lane.clone()));
        let (mut base, mut outer) = (root.id.clone(), root.ty);
        loop {
            if !indexes.is_empty() && (outer == ty || self.one_in(5)) {
                base = self.chain(&outer.pointer_in(root.storage), format!("{base} {}", indexes.join(" ")));
                indexes.clear();
                if !is_uniform {
                    self.decorate(&base, "NonUniform");
                }
            }
            if outer == ty {
                return base;
            }
            let at = self.part_with(outer, ty);
            let is_variable = self.features.aggregates && !outer.is_struct() && self.one_in(3);
            indexes.push(if is_variable { self.below(outer.parts().len()) } else { format!("%c{at}") });
            outer = outer.parts()[at];
        }
    }

    fn chain(&mut self, ty: &str, operands: String) -> String {
        let op = self.pick(&["AccessChain", "AccessChain", "InBoundsAccessChain"]);
        self.instruction(ty, op, operands)
    }

    fn access_mask(&mut self) -> &'static str {
        if self.features.qualifiers && self.one_in(6) {
            self.pick(&[" Volatile", " Volatile", " Nontemporal"])
        } else {
            ""
        }
    }

    pub fn load(&mut self, ty: Type) -> String {
        let Some(root) = self.root(ty, |_| true) else { return self.plain_constant(ty) };
        self.load_from(&root, ty)
    }

    fn load_from(&mut self, root: &Root, ty: Type) -> String {
        let operands = self.pointer(root, ty) + self.access_mask();
        if ty.name_in(root.storage) == ty.name() {
            return self.define(ty, "Load", operands);
        }
        let laid = self.instruction(&ty.name_in(root.storage), "Load", operands);
        self.define(ty, "CopyLogical", laid)
    }

    fn store(&mut self, root: &Root, ty: Type, mut value: String) {
        let pointer = self.pointer(root, ty);
        if ty.name_in(root.storage) != ty.name() {
            value = self.instruction(&ty.name_in(root.storage), "CopyLogical", value);
        }
        let mask = self.access_mask();
        self.line(format!("OpStore {pointer} {value}{mask}"));
    }

    /// Gives a whole local variable a new value.
    pub fn assign_local(&mut self) {
        let is_local = |root: &&Root| root.storage == Storage::Function && root.is_writable;
        let locals: Vec<Root> = self.function.roots.iter().filter(is_local).cloned().collect();
        let root = self.pick(&locals);
        let mut value = self.value(root.ty);
        if root.ty == Type::Int && self.one_in(2) {
            let old = self.load_from(&root, Type::Int);
            value = self.define(Type::Int, "IAdd", format!("{old} {value}"));
        }
        self.store(&root, root.ty, value);
    }

    /// A variable that is stored once, with what some memory holds now.
    pub fn take_copy(&mut self) -> Root {
        let ty = self.data_type();
        let (copy, value) = (self.temporary(ty), self.load(ty));
        self.store(&copy, ty, value);
        copy
    }

    pub fn read_copy(&mut self, copy: &Root) {
        let ty = if copy.ty.contains(Type::Int) { Type::Int } else { Type::Float };
        let value = self.load_from(copy, ty);
        self.observe(ty, value);
    }

    fn copy(&mut self, target: &Root, ty: Type) {
        let source = self.root(ty, |root| ty.name_in(root.storage) == ty.name_in(target.storage)).unwrap();
        let (to, from, mut masks) = (self.pointer(target, ty), self.pointer(&source, ty), self.access_mask());
        if self.features.qualifiers && self.one_in(8) {
            masks = self.pick(&[" None Volatile", " Volatile None"]);
        }
        self.line(format!("OpCopyMemory {to} {from}{masks}"));
    }

    fn atomic(&mut self) {
        let operand = self.value(Type::Int);
        // All invocations share the counter. Its sum is the same in any order, but not what each would read.
        if self.one_in(4) {
            let counter = self.output(Type::Int, member::COUNTER, "");
            self.instruction("%Int", "AtomicIAdd", format!("{counter} %c1 %c0 {operand}"));
            return;
        }
        let root = self.root(Type::Int, |root| root.is_writable && root.shape != Shape::Whole).unwrap();
        let place = self.pointer(&root, Type::Int) + " %c2 %c0";
        match self.pick(&["AtomicLoad", "AtomicStore", "AtomicIAdd", "AtomicExchange", "AtomicUMax"]) {
            "AtomicStore" => self.line(format!("OpAtomicStore {place} {operand}")),
            op => {
                let old =
                    self.define(Type::Int, op, if op == "AtomicLoad" { place } else { format!("{place} {operand}") });
                if self.one_in(2) {
                    self.record(&old);
                }
            }
        }
    }

    fn output(&mut self, ty: Type, member: u32, indexes: &str) -> String {
        self.chain(
            &ty.pointer_in(Storage::StorageBuffer),
            format!("{} %c{member} {indexes}", self.function.roots[0].id),
        )
    }

    /// Mixes an integer into the invocation's hash, so that the order and number of records show.
    pub fn record(&mut self, value: &str) {
        let pointer = self.output(Type::Int, member::HASHES, &self.function.lane.clone());
        let old = self.instruction("%Int", "Load", pointer.clone());
        let scaled = self.instruction("%Int", "IMul", format!("{old} %c3"));
        let new = self.instruction("%Int", "IAdd", format!("{scaled} {value}"));
        self.line(format!("OpStore {pointer} {new}"));
    }

    /// Makes one scalar of a value show in the results.
    pub fn observe(&mut self, ty: Type, value: String) {
        let wants_float = !ty.contains(Type::Int) || ty.contains(Type::Float) && self.one_in(3);
        let scalar = self.extract(ty, value, if wants_float { Type::Float } else { Type::Int });
        if !wants_float {
            return self.record(&scalar);
        }
        let row = if self.features.subgroups { self.function.lane.clone() } else { self.plain_constant(Type::Int) };
        let indexes = format!("{row} %c{}", self.random.u32(..4));
        let pointer = self.output(Type::Float, member::FLOATS, &indexes);
        self.line(format!("OpStore {pointer} {scalar}"));
    }

    /// Often nothing, since empty blocks have rules of their own.
    pub fn work(&mut self) {
        if !self.is_reachable() && !self.one_in(8) {
            return;
        }
        for _ in 0..self.pick(&[0, 0, 1, 1, 1, 2, 3]) {
            let ty = self.data_type();
            match (self.random.u32(..13), self.root(ty, |root| root.is_writable)) {
                (0 | 1, _) if self.features.atomics => self.atomic(),
                (2, _) if self.features.qualifiers => {
                    let (pointer, mask) =
                        (self.output(Type::Int, member::SCRATCH, &self.function.lane.clone()), self.access_mask());
                    self.line(format!("OpStore {pointer} %undefined{mask}"));
                }
                (3, Some(root)) if self.features.aggregates || self.features.globals => self.copy(&root, ty),
                (0..5, Some(root)) => {
                    let value = self.value(ty);
                    self.store(&root, ty, value);
                }
                (5 | 6, _) => self.call(),
                (7 | 8, _) => self.assign_local(),
                _ => {
                    let value = self.value(ty);
                    if self.one_in(4) {
                        self.describe_local("Value", &value);
                    }
                    self.observe(ty, value);
                }
            }
        }
    }
}
