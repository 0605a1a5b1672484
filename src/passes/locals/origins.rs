//! Finds the memory that a value was loaded from, part for part.

use crate::analysis::memory::{self, Memory, Path};
use crate::analysis::size::scalar_count;
use crate::grammar::Op;
use crate::ir::view::{Construct, Extract, Insert, Load, Store, Unary};
use crate::ir::{Block, Cfg, Ir, Marks, StorageClass, Type, Value};

/// How many instructions one search for a value's origin may look at, and how deep.
const SEARCH_STEPS: u32 = 4096;
const SEARCH_DEPTH: u32 = 16;

/// A place in memory: a pointer, and indexes from there.
#[derive(Clone, PartialEq)]
pub struct Origin {
    pub root: Value,
    pub indexes: Vec<Index>,
    /// Whether the load from there, or its pointer or an index, says `NonUniform`.
    pub is_non_uniform: bool,
    /// The header of the loop around that load, if a computed index may be uniform in each iteration alone.
    pub within: Option<Block>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Index {
    Known(u32),
    Computed(Value),
}

impl Index {
    pub fn of(ir: &Ir, index: Value) -> Index {
        ir.const_u32(index).map_or(Index::Computed(index), Index::Known)
    }

    pub fn known(self) -> Option<u32> {
        if let Index::Known(part) = self { Some(part) } else { None }
    }

    pub fn value(self, ir: &mut Ir) -> Value {
        match self {
            Index::Known(part) => ir.uint(part),
            Index::Computed(value) => value,
        }
    }
}

impl Origin {
    pub fn ty(&self, ir: &Ir) -> Option<Type> {
        ir.type_at(ir.pointee_of(self.root)?, self.indexes.iter().map(|index| index.known().unwrap_or(0)))
    }
}

/// Whether the root is a variable that holds plain data, which any stage can index as it can a local.
pub fn holds_data(ir: &Ir, root: Value) -> bool {
    use StorageClass as Class;
    ir.op_of(root) == Op::Variable
        && matches!(
            ir.class_of(root),
            Some(
                Class::Uniform
                    | Class::StorageBuffer
                    | Class::PushConstant
                    | Class::Workgroup
                    | Class::Private
                    | Class::Function
            )
        )
}

pub struct Search<'a> {
    ir: &'a Ir,
    cfg: &'a Cfg,
    /// Whether a local never changes once it can be read.
    is_fixed: &'a dyn Fn(Value) -> bool,
    steps: u32,
    /// The loads that it has met of memory that can change. An origin holds only while what they read is unchanged.
    pub changing: Vec<Load>,
}

impl<'a> Search<'a> {
    pub fn new(ir: &'a Ir, cfg: &'a Cfg, is_fixed: &'a dyn Fn(Value) -> bool) -> Search<'a> {
        Search { ir, cfg, is_fixed, steps: SEARCH_STEPS, changing: Vec::new() }
    }

    pub fn of_value(&mut self, value: Value) -> Option<Origin> {
        self.origin(value, SEARCH_DEPTH)
    }

    /// The origin of a variable whose every part is written once by `stores`, each from its own place in that origin.
    pub fn of_parts(&mut self, variable: Value, stores: &[Store]) -> Option<Origin> {
        let (ir, ty) = (self.ir, self.ir.pointee_of(variable)?);
        let (mut whole, mut paths, mut scalars) = (None, Vec::new(), 0u64);
        for store in stores {
            let path = Some(Path::of(ir, store.pointer)).filter(|path| path.root == variable)?;
            let parts: Vec<u32> = path.indexes().iter().map(|&index| ir.const_u32(index)).collect::<Option<_>>()?;
            self.steps += 4;
            let mut origin = self.of_value(store.value)?;
            let last = origin.indexes.split_off(origin.indexes.len().checked_sub(parts.len())?);
            if !last.iter().map(|index| index.known()).eq(parts.iter().copied().map(Some)) {
                return None;
            }
            parts.iter().try_fold((ty, origin.ty(ir)?), |(own, other), &part| {
                (ir.op_of(own) == ir.op_of(other) && part < ir.part_count(own)?).then_some(())?;
                ir.part_type(own, part).zip(ir.part_type(other, part))
            })?;
            (*whole.get_or_insert_with(|| origin.clone()) == origin).then_some(())?;
            scalars = scalars.checked_add(scalar_count(ir, ir.type_of(store.value))?)?;
            paths.push(parts);
        }
        paths.sort_unstable();
        let is_apart = paths.windows(2).all(|pair| !pair[1].starts_with(&pair[0]));
        whole.filter(|whole| is_apart && scalar_count(ir, ty) == Some(scalars) && holds_data(ir, whole.root))
    }

    fn origin(&mut self, value: Value, depth: u32) -> Option<Origin> {
        let (ir, depth) = (self.ir, depth.checked_sub(1)?);
        let def = ir.def(value);
        self.steps = self.steps.checked_sub(1)?;
        match ir[def].op {
            Op::Load => self.of_load(Load::at(ir, def)?),
            _ if ir.marks(value).intersects(Marks::NON_UNIFORM) => None,
            Op::CopyObject | Op::CopyLogical => self.origin(Unary::at(ir, def)?.operand, depth),
            Op::CompositeExtract => {
                let extract = Extract::at(ir, def)?;
                let mut origin = self.origin(extract.composite, depth)?;
                origin.indexes.extend(extract.path(ir).map(Index::Known));
                Some(origin)
            }
            Op::CompositeConstruct | Op::CompositeInsert => {
                let mut whole: Option<Origin> = None;
                let parts = parts_of(ir, value)?;
                for (&part, at) in parts.iter().zip(0..) {
                    let mut origin = self.origin(part, depth)?;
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

    fn of_load(&mut self, load: Load) -> Option<Origin> {
        let Search { ir, cfg, .. } = *self;
        let path = Path::of(ir, load.pointer);
        match memory::of_access(ir, load.inst) {
            Memory::ReadOnly => {}
            _ if (self.is_fixed)(path.root) => {}
            Memory::Shared | Memory::Private if holds_data(ir, path.root) => {
                self.changing.extend(self.changing.last().is_none_or(|last| last.inst != load.inst).then_some(load));
            }
            _ => return None,
        }
        let pointers = std::iter::successors(Some(load.pointer), |&at| memory::parent(ir, at));
        let mut involved =
            pointers.take(path.indexes().len() + 1).chain(path.indexes().iter().copied()).chain([load.result]);
        Some(Origin {
            root: path.root,
            indexes: path.indexes().iter().map(|&index| Index::of(ir, index)).collect(),
            is_non_uniform: involved.any(|value| ir.marks(value).intersects(Marks::NON_UNIFORM)),
            within: cfg.loop_of(cfg.block_of(ir, load.inst)).filter(|_| path.needs_uniform_index(ir)),
        })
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
