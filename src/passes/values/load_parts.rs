//! Where little of a struct or an array in a buffer or in workgroup memory is used, loads only that.
//!
//! The parts are loaded where the whole was, so no write comes between.

use crate::analysis::memory::{self, Memory, Path};
use crate::analysis::size::scalar_count;
use crate::analysis::uses::Uses;
use crate::grammar::Op;
use crate::ir::view::{CopyLogical, Extract, Load};
use crate::ir::{Builder, Inst, Ir, Marks, StorageClass, Value};

/// An extract from the load, or from a copy of it in another layout.
struct Taken {
    path: Vec<u32>,
    /// How much of the path the new load goes down.
    loaded: usize,
    extract: Extract,
}

pub fn load_parts(ir: &mut Ir) {
    if ir.scan_code(|op| op == Op::Load).any(|inst| ir.is_struct_or_array(ir[inst].value_type())) {
        narrow_all(ir);
    }
}

#[inline(never)]
fn narrow_all(ir: &mut Ir) {
    let loads = ir.scan_code(|op| op == Op::Load).filter(|&inst| ir.is_struct_or_array(ir[inst].value_type()));
    let mut loads: Vec<Load> = loads.filter_map(|inst| Load::at(ir, inst)).filter(|&load| is_plain(ir, load)).collect();
    if loads.is_empty() {
        return;
    }
    loads.sort_unstable_by_key(|load| load.result);
    let uses = Uses::new(ir);
    for load in loads {
        narrow(ir, &uses, load);
    }
}

fn is_plain(ir: &Ir, Load { inst, pointer, .. }: Load) -> bool {
    use StorageClass as Class;
    matches!(ir.class_of(pointer), Some(Class::Uniform | Class::StorageBuffer | Class::PushConstant | Class::Workgroup))
        && ir.word_count(inst) == 1
        && ir.pointee_of(pointer) == ir[inst].ty()
        && ir.op_of(Path::of(ir, pointer).root) == Op::Variable
        && matches!(memory::of_access(ir, inst), Memory::ReadOnly | Memory::Shared)
}

fn narrow(ir: &mut Ir, uses: &Uses, load: Load) -> Option<()> {
    let (ty, class, path) = (ir.type_of(load.result), ir.class_of(load.pointer)?, Path::of(ir, load.pointer));
    let (wholes, taken) = takers(ir, uses, load.result)?;
    let parts = || taken.chunk_by(|a, b| a.path[..a.loaded] == b.path[..b.loaded]);
    let part_type = |ir: &Ir, taken: &Taken| ir.type_at(ty, taken.path[..taken.loaded].iter().copied());
    let used = parts().try_fold(0u64, |sum, part| sum.checked_add(scalar_count(ir, part_type(ir, &part[0])?)?))?;
    // Each part takes a chain. That pays if a third of the whole is no longer read, and a scalar for each added chain.
    let unread = scalar_count(ir, ty).map_or(u64::MAX, |all| all.saturating_sub(used));
    (unread >= used.div_ceil(2) && unread >= (parts().count() as u64).saturating_sub(2)).then_some(())?;

    let pointers = std::iter::successors(Some(load.pointer), |&at| memory::parent(ir, at));
    let is_non_uniform = pointers.chain([load.result]).any(|value| ir.marks(value).intersects(Marks::NON_UNIFORM));
    let here = Builder::before(load.inst);
    for part in parts() {
        let (first, loaded_type) = (&part[0], part_type(ir, &part[0])?);
        let inner = first.path[..first.loaded].iter().map(|&index| ir.uint(index));
        let indexes: Vec<Value> = path.indexes().iter().copied().chain(inner).collect();
        let pointer_type = ir.pointer_type(class, loaded_type);
        let pointer = here.chain(ir, pointer_type, path.root, &indexes);
        let value =
            if part.len() == 1 { here.carrying(first.extract.result) } else { here }.load(ir, loaded_type, pointer);
        if is_non_uniform {
            [pointer, value].into_iter().for_each(|value| ir.mark_non_uniform(value));
        }
        for Taken { path, loaded, extract } in part {
            take_from(ir, *extract, value, &path[*loaded..]);
        }
    }
    wholes.into_iter().for_each(|whole| ir.remove(ir.def(whole)));
    if load.pointer != path.root && users(ir, uses, load.pointer).next().is_none() {
        ir.remove(ir.def(load.pointer));
    }
    Some(())
}

fn users(ir: &Ir, uses: &Uses, value: Value) -> impl Iterator<Item = Inst> {
    uses.of(value).filter(|&user| ir.is_placed(user) && !ir.is_debug(user))
}

/// The value with its copies, and the extracts from those, sorted by path. `None` if anything else uses one.
fn takers(ir: &Ir, uses: &Uses, value: Value) -> Option<(Vec<Value>, Vec<Taken>)> {
    let (mut wholes, mut taken, mut done) = (vec![value], Vec::new(), 0);
    while let Some(&whole) = wholes.get(done) {
        done += 1;
        for user in users(ir, uses, whole) {
            if let Some(copy) = CopyLogical::at(ir, user) {
                (!wholes.contains(&copy.result) && wholes.len() < 8).then(|| wholes.push(copy.result))?;
                continue;
            }
            let extract = Extract::at(ir, user).filter(|extract| (1..=32).contains(&extract.path(ir).len()))?;
            taken.push(Taken { path: extract.path(ir).collect(), loaded: extract.path(ir).len(), extract });
        }
    }
    taken.sort_by(|a, b| a.path.cmp(&b.path));
    for at in 1..taken.len() {
        let [earlier, later] = taken.get_disjoint_mut([at - 1, at]).ok()?;
        let outer = &earlier.path[..earlier.path.len() - 1];
        if later.path.starts_with(&earlier.path[..earlier.loaded]) {
            later.loaded = earlier.loaded;
        } else if later.path.starts_with(outer)
            && ir.op_of(ir.type_at(ir.type_of(value), outer.iter().copied())?) == Op::TypeVector
        {
            // Several lanes of a vector take one load. An equal path may stand before `earlier`, and keeps its own.
            (earlier.loaded, later.loaded) = (outer.len(), outer.len());
        }
    }
    (!taken.is_empty()).then_some((wholes, taken))
}

/// Makes the extract give what `path` leads to in `value`.
fn take_from(ir: &mut Ir, extract: Extract, value: Value, path: &[u32]) {
    let wanted = ir.type_of(extract.result);
    match ir.type_at(ir.type_of(value), path.iter().copied()).filter(|&ty| ty != wanted) {
        None if path.is_empty() => ir.replace(extract.result, value),
        None => ir.rewrite(extract.inst, Op::CompositeExtract, (value, path)),
        Some(_) if path.is_empty() => ir.rewrite(extract.inst, Op::CopyLogical, value),
        Some(ty) => {
            let part = Builder::before(extract.inst).extract(ir, ty, value, path);
            ir.rewrite(extract.inst, Op::CopyLogical, part);
        }
    }
}
