//! Splits array and matrix inputs and outputs into one variable, a *leaf*, for each element or column.
//!
//! An array over vertices stays, around each leaf.

use rustc_hash::FxHashMap;

use super::locations::Layouts;
use super::{is_decorated, is_per_vertex};
use crate::analysis::pointers::is_chain;
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::{Decoration, Op, StorageClass};
use crate::ir::{EntryPoint, Id, Inst, Ir, Section};
use crate::passes::Run;

const MAX_LEVELS: usize = 16;
/// The leaves that the pass may make and touch in all, each vertex counted.
const BUDGET: u32 = 1 << 18;
const MAX_LEAVES: u32 = 1024;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let entries: Vec<EntryPoint> = ir.entry_points().collect();
    // `None` if entry points disagree on whether it is an array over vertices.
    let mut per_vertex: FxHashMap<Id, Option<bool>> = FxHashMap::default();
    for &entry in &entries {
        for &id in ir.interface(entry).iter().filter(|&&id| has_location(ir, id)) {
            let here = Some(is_per_vertex(ir, id, entry.model));
            per_vertex.entry(id).and_modify(|known| *known = here.filter(|_| here == *known)).or_insert(here);
        }
    }

    let (uses, layouts, mut budget) = (Uses::new(ir), Layouts::new(ir), BUDGET);
    let mut leaves: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    let globals = ir.section(Section::Globals).map(|inst| ir[inst].result);
    for (variable, per_vertex) in globals.filter_map(|id| Some((id, *per_vertex.get(&id)?))).collect::<Vec<_>>() {
        let Some(per_vertex) = per_vertex else {
            let name = ir.describe(variable);
            return Err(run.error(format_args!("{name} is an array over vertices for only some of its entry points")));
        };
        let planned = Split::new(ir, variable, per_vertex).and_then(|split| {
            split.map(|split| split.plan(ir, &uses, &mut budget).map(|plan| (split, plan))).transpose()
        });
        match planned {
            Ok(Some((mut split, plan))) => {
                split.make_leaves(ir, &layouts);
                plan.into_iter().for_each(|(inst, pointer)| split.rewrite(ir, inst, pointer));
                leaves.insert(variable, split.leaves);
            }
            Ok(None) => {}
            Err(why) => run.warn(format_args!("{} stays whole, as {why}", ir.describe(variable))),
        }
    }

    for entry in entries {
        let old = ir.interface(entry);
        let firsts = old.iter().map(|id| leaves.get(id).map_or(*id, |leaves| leaves[0]));
        let others = old.iter().filter_map(|id| leaves.get(id)).flat_map(|leaves| leaves[1..].iter().copied());
        let interface: Vec<Id> = firsts.chain(others).collect();
        ir.set_interface(entry, &interface);
    }
    leaves.into_keys().for_each(|variable| ir.remove(ir.def(variable)));
    Ok(())
}

fn has_location(ir: &Ir, id: Id) -> bool {
    ir.op_of(id) == Op::Variable
        && matches!(ir.arg_of(id, 0), StorageClass::Input | StorageClass::Output)
        && ir.has_decoration(id, Decoration::Location)
}

struct Split {
    variable: Id,
    class: u32,
    /// The type and the length of the array over vertices.
    vertices: Option<(Id, u32)>,
    /// The type and the length of each array or matrix that goes, outermost first.
    levels: Vec<(Id, u32)>,
    leaf_type: Id,
    leaves: Vec<Id>,
}

/// Where a pointer into the variable points.
#[derive(Clone, Copy, Default)]
struct Pointer {
    /// The index of the vertex; 0 if there is none, or none yet.
    vertex: Id,
    /// How many of the levels it is inside.
    depth: usize,
    first_leaf: u32,
    /// For an access chain that reaches a leaf, the operand from which it indexes that leaf.
    rest: usize,
}

impl Split {
    /// `None` if there is nothing to split.
    fn new(ir: &Ir, variable: Id, per_vertex: bool) -> Result<Option<Split>, &'static str> {
        let (mut ty, mut levels) = (ir.pointee(ir.type_of(variable)), Vec::new());
        while matches!(ir.op_of(ty), Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix) {
            if levels.len() == MAX_LEVELS {
                return Err("it is nested too deeply");
            }
            levels.push((ty, ir.part_count(ty).unwrap_or(0)));
            ty = ir.arg_of(ty, 0);
        }
        let vertices = per_vertex.then(|| levels.remove(0));
        let split =
            Split { variable, class: ir.arg_of(variable, 0), vertices, levels, leaf_type: ty, leaves: Vec::new() };
        match split.leaf_count(0) {
            _ if split.levels.is_empty() => Ok(None),
            0 => Err("its length is not fixed"),
            count if count > MAX_LEAVES => Err("it has too many elements"),
            _ if ir.arg_count(ir.def(variable)) > 1 => Err("it has an initializer"),
            _ if is_decorated(ir, variable, Decoration::PerViewNV) => Err("it has an element for each view"),
            _ if is_decorated(ir, variable, Decoration::Offset) => Err("transform feedback captures it"),
            _ => Ok(Some(split)),
        }
    }

    /// How many leaves a pointer at this depth covers.
    fn leaf_count(&self, depth: usize) -> u32 {
        self.levels[depth..].iter().fold(1, |count, &(_, length)| count.saturating_mul(length))
    }

    /// The array over vertices, if the pointer has not picked a vertex.
    fn open_vertices(&self, pointer: Pointer) -> Option<(Id, u32)> {
        self.vertices.filter(|_| pointer.vertex == 0)
    }

    /// The instructions to rewrite, each with its result if it is an access chain, or else with its pointer.
    fn plan(&self, ir: &Ir, uses: &Uses, budget: &mut u32) -> Result<Vec<(Inst, Pointer)>, &'static str> {
        let mut spend = |cost: u32| budget.checked_sub(cost).map(|left| *budget = left).ok_or("it needs too much code");
        spend(self.leaf_count(0))?;
        let is_storage_only = ir.is_storage_only(self.leaf_type);
        let (mut plan, mut todo) = (Vec::new(), vec![(self.variable, Pointer::default())]);
        while let Some((id, pointer)) = todo.pop() {
            for user in uses.of(id).filter(|&user| ir.is_placed(user) && !ir.only_describes(user)) {
                let op = ir[user].op;
                if ir.arg(user, 0) != id || ir.block_of(user) == 0 || ir.arg_ids(user).skip(1).any(|other| other == id)
                {
                    return Err("a pointer to it is passed on");
                } else if is_chain(op) || op == Op::CopyObject {
                    let inner = self.follow(ir, user, pointer)?;
                    todo.extend((inner.depth < self.levels.len()).then_some((ir[user].result, inner)));
                    plan.push((user, inner));
                } else if matches!(op, Op::Load | Op::Store) && is_storage_only {
                    return Err("it is copied whole, and its type is for storage only");
                } else if matches!(op, Op::Load | Op::Store) {
                    let vertices = self.open_vertices(pointer).map_or(1, |(_, count)| count);
                    spend(if vertices == 0 {
                        u32::MAX
                    } else {
                        self.leaf_count(pointer.depth).saturating_mul(vertices)
                    })?;
                    plan.push((user, pointer));
                } else {
                    return Err("it is used other than by loads and stores");
                }
            }
        }
        Ok(plan)
    }

    fn follow(&self, ir: &Ir, chain: Inst, mut pointer: Pointer) -> Result<Pointer, &'static str> {
        pointer.rest = 1;
        for index in ir.arg_ids(chain).skip(1) {
            if self.open_vertices(pointer).is_some() {
                pointer.vertex = index;
            } else if let Some(&(_, length)) = self.levels.get(pointer.depth) {
                let index = ir.const_u32(index).filter(|&index| index < length).ok_or("an index is not constant")?;
                pointer.depth += 1;
                pointer.first_leaf += index * self.leaf_count(pointer.depth);
            } else {
                break;
            }
            pointer.rest += 1;
        }
        Ok(pointer)
    }

    fn make_leaves(&mut self, ir: &mut Ir, layouts: &Layouts) {
        let ty = self.vertices.map_or(self.leaf_type, |(array, _)| ir.array_of(array, self.leaf_type));
        let pointer = ir.pointer_type(self.class, ty);
        let size = layouts.size(self.leaf_type);
        let takes_component = size == 1 && ir.scalar(ir.lanes(self.leaf_type).0).is_some();
        let first = ir.decoration_value(self.variable, Decoration::Location).unwrap_or(0);
        for number in 0..self.leaf_count(0) {
            let inst = ir.add(Section::Globals, Op::Variable, pointer, &[self.class]);
            let leaf = ir[inst].result;
            ir.decorate(leaf, Decoration::Location, &[first.saturating_add(size.saturating_mul(number))]);
            if takes_component && !ir.has_decoration(self.variable, Decoration::Component) {
                ir.decorate(leaf, Decoration::Component, &[0]);
            }
            ir.copy_decorations(self.variable, leaf, |kind| kind != Decoration::Location);
            if let Some(name) = ir.name(self.variable) {
                ir.add_name(leaf, &if number == 0 { name } else { format!("{name}_{}", number - 1) });
            }
            self.leaves.push(leaf);
        }
    }

    fn rewrite(&self, ir: &mut Ir, inst: Inst, pointer: Pointer) {
        match ir[inst].op {
            Op::Load => self.load(ir, inst, pointer),
            Op::Store => self.store(ir, inst, pointer),
            _ if pointer.depth < self.levels.len() => ir.remove(inst),
            op => {
                let mut args = vec![self.leaves[pointer.first_leaf as usize]];
                args.extend((pointer.vertex != 0).then_some(pointer.vertex));
                args.extend(ir.arg_ids(inst).skip(pointer.rest));
                if args.len() == 1 { ir.replace(ir[inst].result, args[0]) } else { ir.rewrite(inst, op, &args) }
            }
        }
    }

    /// The levels of the value behind the pointer, and a pointer to each of its leaves, made before `access`.
    fn spread(&self, ir: &mut Ir, access: Inst, pointer: Pointer) -> (Vec<(Id, u32)>, Vec<Id>) {
        let open = self.open_vertices(pointer);
        let levels = open.into_iter().chain(self.levels[pointer.depth..].iter().copied()).collect();
        let leaves = &self.leaves[pointer.first_leaf as usize..][..self.leaf_count(pointer.depth) as usize];
        let vertices: Vec<Id> = match open {
            Some((_, count)) => (0..count).map(|vertex| ir.uint(vertex)).collect(),
            None if pointer.vertex != 0 => vec![pointer.vertex],
            None => return (levels, leaves.to_vec()),
        };
        let ty = ir.pointer_type(self.class, self.leaf_type);
        let pairs = vertices.iter().flat_map(|&vertex| leaves.iter().map(move |&leaf| [leaf, vertex]));
        (levels, pairs.map(|args| ir.insert_before(access, Op::AccessChain, ty, &args)).collect())
    }

    fn load(&self, ir: &mut Ir, load: Inst, pointer: Pointer) {
        let (levels, mut parts) = self.spread(ir, load, pointer);
        let mut args = ir.args(load).to_vec();
        for part in &mut parts {
            args[0] = *part;
            *part = ir.insert_before(load, Op::Load, self.leaf_type, &args);
            ir.copy_decorations(ir[load].result, *part, |_| true);
        }
        for &(ty, length) in levels[1..].iter().rev() {
            let groups = parts.chunks(length as usize);
            parts = groups.map(|group| ir.insert_before(load, Op::CompositeConstruct, ty, group)).collect();
        }
        ir.rewrite(load, Op::CompositeConstruct, &parts);
    }

    fn store(&self, ir: &mut Ir, store: Inst, pointer: Pointer) {
        let (levels, targets) = self.spread(ir, store, pointer);
        let (mut args, mut path) = (ir.args(store).to_vec(), vec![ir.arg(store, 1); levels.len() + 1]);
        for (target, mut number) in targets.into_iter().zip(0..) {
            for (index, &(_, length)) in path[1..].iter_mut().zip(&levels).rev() {
                (*index, number) = (number % length, number / length);
            }
            (args[0], args[1]) = (target, ir.insert_before(store, Op::CompositeExtract, self.leaf_type, &path));
            ir.insert_before(store, Op::Store, 0, &args);
        }
        ir.remove(store);
    }
}
