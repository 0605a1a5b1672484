//! Splits array and matrix inputs and outputs into one variable, a *leaf*, for each element or column.
//!
//! An array over vertices stays, around each leaf.

use rustc_hash::FxHashMap;

use super::locations::Layouts;
use super::variables::{is_decorated, is_initialized, vertex_array};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{Access, ChainOrCopy, Load, Store, Variable};
use crate::ir::{Builder, Decoration, EntryPoint, Inst, Ir, Section, StorageClass, Type, Value};
use crate::passes::Run;

const MAX_LEVELS: usize = 16;
/// The leaves that the pass may make and touch in all, each vertex counted.
const BUDGET: u32 = 1 << 18;
const MAX_LEAVES: u32 = 1024;

/// What a variable's outermost array runs over.
#[derive(Clone, Copy, PartialEq)]
enum Outermost {
    Vertices,
    Locations,
}

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let entries: Vec<EntryPoint> = ir.entry_points().collect();
    // `None` where entry points disagree.
    let mut outermost: FxHashMap<Value, Option<Outermost>> = FxHashMap::default();
    for &entry in &entries {
        for variable in ir.interface(entry).filter(|&variable| has_location(ir, variable)) {
            let here = vertex_array(ir, variable, entry.model).map_or(Outermost::Locations, |_| Outermost::Vertices);
            let known = outermost.entry(variable).or_insert(Some(here));
            *known = known.filter(|&known| known == here);
        }
    }

    let (uses, layouts, mut budget) = (Uses::new(ir), Layouts::new(ir), BUDGET);
    let mut leaves: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let globals = ir.section(Section::Globals).filter_map(|inst| Variable::at(ir, inst));
    let located: Vec<_> = globals.filter_map(|global| Some((global, *outermost.get(&global.result)?))).collect();
    for (Variable { result: variable, class, .. }, outermost) in located {
        let Some(outermost) = outermost else {
            let name = ir.describe(variable);
            return Err(run.error(format_args!("{name} is an array over vertices for only some of its entry points")));
        };
        let planned = Split::new(ir, variable, class, outermost).and_then(|split| {
            split.map(|split| split.plan(ir, &uses, &mut budget).map(|plan| (split, plan))).transpose()
        });
        match planned {
            Ok(Some((mut split, plan))) => {
                split.make_leaves(ir, &layouts);
                let mut bypassed = Vec::new();
                plan.into_iter().for_each(|(inst, pointer)| split.rewrite(ir, inst, pointer, &mut bypassed));
                bypassed.into_iter().for_each(|chain| ir.remove(chain));
                leaves.insert(variable, split.leaves);
            }
            Ok(None) => {}
            Err(why) => run.warn(format_args!("{} stays whole, as {why}", ir.describe(variable))),
        }
    }

    for entry in entries {
        let old = ir.interface(entry);
        let firsts = old.clone().map(|variable| leaves.get(&variable).map_or(variable, |leaves| leaves[0]));
        let others = old.filter_map(|variable| leaves.get(&variable)).flat_map(|leaves| leaves[1..].iter().copied());
        let interface: Vec<Value> = firsts.chain(others).collect();
        ir.set_interface(entry, &interface);
    }
    leaves.into_keys().for_each(|variable| ir.remove(ir.def(variable)));
    Ok(())
}

fn has_location(ir: &Ir, variable: Value) -> bool {
    Variable::of(ir, variable)
        .is_some_and(|variable| matches!(variable.class, StorageClass::Input | StorageClass::Output))
        && ir.has_decoration(variable, Decoration::Location)
}

/// An array or a matrix around the leaves.
#[derive(Clone, Copy)]
struct Level {
    ty: Type,
    /// 0 if it is not fixed, which counts as no leaves.
    length: u32,
}

struct Split {
    variable: Value,
    class: StorageClass,
    /// The array over vertices.
    vertices: Option<Level>,
    /// Each array or matrix that goes, outermost first.
    levels: Vec<Level>,
    leaf_type: Type,
    leaves: Vec<Value>,
}

/// Where a pointer into the variable points.
#[derive(Clone, Copy, Default)]
struct Pointer {
    /// The index of the vertex, once a chain has picked one.
    vertex: Option<Value>,
    /// How many of the levels it is inside.
    depth: usize,
    first_leaf: u32,
    /// For an access chain that reaches a leaf, how many of its indexes lead there. The others index that leaf.
    indexes_to_leaf: usize,
}

impl Split {
    /// `None` if there is nothing to split.
    fn new(ir: &Ir, variable: Value, class: StorageClass, outermost: Outermost) -> Result<Option<Split>, &'static str> {
        let (Some(mut ty), mut levels) = (ir.pointee_of(variable), Vec::new()) else { return Ok(None) };
        while let Some(part) = ir.part_type(ty, 0).filter(|_| ir.is_array(ty) || ir.op_of(ty) == Op::TypeMatrix) {
            if levels.len() == MAX_LEVELS {
                return Err("it is nested too deeply");
            }
            levels.push(Level { ty, length: ir.part_count(ty).unwrap_or(0) });
            ty = part;
        }
        let vertices = (outermost == Outermost::Vertices).then(|| levels.remove(0));
        let split = Split { variable, class, vertices, levels, leaf_type: ty, leaves: Vec::new() };
        match split.leaf_count(0) {
            _ if split.levels.is_empty() => Ok(None),
            0 => Err("its length is not fixed"),
            count if count > MAX_LEAVES => Err("it has too many elements"),
            _ if is_initialized(ir, variable) => Err("it has an initializer"),
            _ if is_decorated(ir, variable, Decoration::PerViewNV) => Err("it has an element for each view"),
            _ if is_decorated(ir, variable, Decoration::Offset) => Err("transform feedback captures it"),
            _ => Ok(Some(split)),
        }
    }

    /// How many leaves a pointer at this depth covers.
    fn leaf_count(&self, depth: usize) -> u32 {
        self.levels[depth..].iter().fold(1, |count, level| count.saturating_mul(level.length))
    }

    /// The array over vertices, if the pointer has not picked a vertex.
    fn open_vertices(&self, pointer: Pointer) -> Option<Level> {
        self.vertices.filter(|_| pointer.vertex.is_none())
    }

    /// The instructions to rewrite, each with where it points if it is an access chain, or else with what it accesses.
    fn plan(&self, ir: &Ir, uses: &Uses, budget: &mut u32) -> Result<Vec<(Inst, Pointer)>, &'static str> {
        let mut spend = |cost: u32| budget.checked_sub(cost).map(|left| *budget = left).ok_or("it needs too much code");
        spend(self.leaf_count(0))?;
        let is_storage_only = ir.is_storage_only(self.leaf_type);
        let (mut plan, mut todo) = (Vec::new(), vec![(self.variable, Pointer::default())]);
        while let Some((base, pointer)) = todo.pop() {
            for user in uses.of(base).filter(|&user| ir.is_placed(user) && !ir.only_describes(user)) {
                let is_only_first = ir.operand(user, 0) == Some(base) && ir.ids(user).skip(1).all(|id| id != base);
                let is_access = Access::at(ir, user).is_some();
                if !is_only_first || ir.block_of(user).is_none() {
                    return Err("a pointer to it is passed on");
                } else if let Some(chain) = ChainOrCopy::at(ir, user) {
                    let inner = self.follow(ir, chain, pointer)?;
                    todo.extend((inner.depth < self.levels.len()).then_some((chain.result, inner)));
                    plan.push((user, inner));
                } else if is_access && is_storage_only {
                    return Err("it is copied whole, and its type is for storage only");
                } else if is_access {
                    let vertices = self.open_vertices(pointer).map_or(1, |level| level.length);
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

    fn follow(&self, ir: &Ir, chain: ChainOrCopy, mut pointer: Pointer) -> Result<Pointer, &'static str> {
        pointer.indexes_to_leaf = 0;
        for index in chain.indexes(ir) {
            if self.open_vertices(pointer).is_some() {
                pointer.vertex = Some(index);
            } else if let Some(&Level { length, .. }) = self.levels.get(pointer.depth) {
                let index = ir.const_u32(index).filter(|&index| index < length).ok_or("an index is not constant")?;
                pointer.depth += 1;
                pointer.first_leaf += index * self.leaf_count(pointer.depth);
            } else {
                break;
            }
            pointer.indexes_to_leaf += 1;
        }
        Ok(pointer)
    }

    fn make_leaves(&mut self, ir: &mut Ir, layouts: &Layouts) {
        let ty = self.vertices.map_or(self.leaf_type, |level| ir.array_of(level.ty, self.leaf_type));
        let size = layouts.size(self.leaf_type);
        let takes_component = size == 1 && ir.scalar(ir.lanes(self.leaf_type).0).is_some();
        let first = ir.decoration_value(self.variable, Decoration::Location).unwrap_or(0);
        for number in 0..self.leaf_count(0) {
            let leaf = Builder::in_section(Section::Globals).variable(ir, self.class, ty);
            ir.decorate(leaf, Decoration::Location, first.saturating_add(size.saturating_mul(number)));
            if takes_component && !ir.has_decoration(self.variable, Decoration::Component) {
                ir.decorate(leaf, Decoration::Component, 0);
            }
            ir.copy_decorations(self.variable, leaf, |kind| kind != Decoration::Location);
            if let Some(name) = ir.name(self.variable) {
                ir.add_name(leaf, &if number == 0 { name } else { format!("{name}_{}", number - 1) });
            }
            self.leaves.push(leaf);
        }
    }

    /// A chain that is no longer needed joins `bypassed`, as its users still take its decorations.
    fn rewrite(&self, ir: &mut Ir, inst: Inst, pointer: Pointer, bypassed: &mut Vec<Inst>) {
        if let Some(load) = Load::at(ir, inst) {
            self.load(ir, load, pointer);
        } else if let Some(store) = Store::at(ir, inst) {
            self.store(ir, store, pointer);
        } else if let Some(chain) = ChainOrCopy::at(ir, inst).filter(|_| pointer.depth == self.levels.len()) {
            let leaf = self.leaves[pointer.first_leaf as usize];
            let in_leaf = chain.indexes(ir).skip(pointer.indexes_to_leaf);
            let indexes: Vec<Value> = pointer.vertex.into_iter().chain(in_leaf).collect();
            if indexes.is_empty() {
                ir.replace(chain.result, leaf);
            } else {
                ir.carry(chain.base, chain.result);
                ir.rewrite(inst, ir[inst].op, (leaf, &indexes));
            }
        } else {
            // A chain that stops short of a leaf. Its users are in the plan too, and go straight to the leaves.
            bypassed.push(inst);
        }
    }

    /// The levels of the value behind the pointer, and a pointer to each of its leaves, made before `access`.
    fn spread(&self, ir: &mut Ir, access: Access, pointer: Pointer) -> (Vec<Level>, Vec<Value>) {
        let open = self.open_vertices(pointer);
        let levels = open.into_iter().chain(self.levels[pointer.depth..].iter().copied()).collect();
        let leaves = &self.leaves[pointer.first_leaf as usize..][..self.leaf_count(pointer.depth) as usize];
        let vertices: Vec<Value> = match (open, pointer.vertex) {
            (Some(level), _) => (0..level.length).map(|vertex| ir.uint(vertex)).collect(),
            (None, Some(vertex)) => vec![vertex],
            (None, None) => return (levels, leaves.to_vec()),
        };
        let ty = ir.pointer_type(self.class, self.leaf_type);
        let pairs = vertices.iter().flat_map(|&vertex| leaves.iter().map(move |&leaf| (leaf, vertex)));
        let build = Builder::before(access.inst).carrying(access.pointer);
        (levels, pairs.map(|(leaf, vertex)| build.chain(ir, ty, leaf, &[vertex])).collect())
    }

    fn load(&self, ir: &mut Ir, load: Load, pointer: Pointer) {
        let (levels, mut parts) = self.spread(ir, Access { inst: load.inst, pointer: load.pointer }, pointer);
        let (build, mask) =
            (Builder::before(load.inst), ir.words_from(load.inst, Load::pointer.position() + 1).to_vec());
        for part in &mut parts {
            *part = build.value(ir, Op::Load, self.leaf_type, (*part, &mask));
            ir.copy_decorations(load.result, *part, |_| true);
        }
        for level in levels[1..].iter().rev() {
            parts = parts
                .chunks(level.length as usize)
                .map(|group| build.carrying(load.result).construct(ir, level.ty, group))
                .collect();
        }
        ir.rewrite(load.inst, Op::CompositeConstruct, &parts);
    }

    fn store(&self, ir: &mut Ir, store: Store, pointer: Pointer) {
        let (levels, targets) = self.spread(ir, Access { inst: store.inst, pointer: store.pointer }, pointer);
        let (build, mask) =
            (Builder::before(store.inst), ir.words_from(store.inst, Store::value.position() + 1).to_vec());
        let mut path = vec![0; levels.len()];
        for (target, mut number) in targets.into_iter().zip(0..) {
            for (index, level) in path.iter_mut().zip(&levels).rev() {
                (*index, number) = (number % level.length, number / level.length);
            }
            let part = build.carrying(store.value).extract(ir, self.leaf_type, store.value, &path);
            build.effect(ir, Op::Store, (target, part, &mask));
        }
        ir.remove(store.inst);
    }
}
