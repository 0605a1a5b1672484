//! Once no resource is read from a local or a phi, those that stay for their other members get an integer in its place.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Budget;
use super::flow::load_by_parts;
use super::resources::{Resources, local_of, passes_on};
use crate::grammar::Op;
use crate::ir::view::{ChainOrCopy, Store};
use crate::ir::{Builder, Func, Handle, Id, Inst, Ir, Section, Signedness, StorageClass, Type, Value};

/// Does nothing if some resource is still read.
pub fn erase(ir: &mut Ir, func: Func, resources: Resources, budget: &mut Budget) -> Option<()> {
    let carriers = carriers(ir, func, resources, budget)?;
    budget.spend(ir.section(Section::Globals).count())?;
    let (types, zero) = (erased_types(ir, resources), ir.uint(0));
    let mut changes: Vec<(Inst, Option<Type>, FxHashMap<Id, Id>)> = Vec::new();
    for &inst in &carriers {
        let mut operands = FxHashMap::default();
        for value in ir.values(inst).filter(|&value| !is_place(ir, value, resources)).collect::<Vec<Value>>() {
            match types.get(&ir.type_of(value)) {
                Some(_) if resources.is(ir, ir.type_of(value)) => operands.insert(value.id(), zero.id()),
                Some(&ty) if ir.is_global(value) => operands.insert(value.id(), ir.undef(ty).id()),
                _ => None,
            };
        }
        let ty = match ir[inst].ty() {
            Some(ty) if is_place(ir, ir[inst].value(), resources) => {
                Some(ir.pointer_type(StorageClass::Function, *types.get(&ir.pointee(ty)?)?))
            }
            ty => ty.and_then(|ty| types.get(&ty).copied()),
        };
        changes.push((inst, ty, operands));
    }
    for (inst, ty, operands) in changes {
        ir.map_ids(inst, |id| operands.get(&id).copied().unwrap_or(id));
        match ty {
            Some(ty) if ty == ir.type_of(zero) => ir.remove(inst),
            Some(ty) => ir.set_type(inst, ty),
            None => {}
        }
    }
    Some(())
}

/// Whether the value points to a part of a local that holds a resource.
fn is_place(ir: &Ir, value: Value, resources: Resources) -> bool {
    local_of(ir, value).is_some() && ir.pointee_of(value).is_some_and(|ty| resources.is_in(ir, ty))
}

/// The choices, all that they hand resources to, and the aggregates that they take. `None` if one has another use.
fn carriers(ir: &mut Ir, func: Func, resources: Resources, budget: &mut Budget) -> Option<Vec<Inst>> {
    let mut found: Vec<Inst> = ir.code(func).filter(|&inst| resources.is_choice(ir, inst)).collect();
    found.first()?;
    let mut users: FxHashMap<Value, Vec<Inst>> = FxHashMap::default();
    for inst in ir.code(func).filter(|&inst| !ir.is_debug(inst)) {
        ir.values(inst).for_each(|value| users.entry(value).or_default().push(inst));
    }
    let (mut seen, mut done): (FxHashSet<Inst>, usize) = (found.iter().copied().collect(), 0);
    while let Some(&inst) = found.get(done) {
        done += 1;
        let is_aggregate = |ir: &Ir, ty: Type| resources.is_in(ir, ty) && !resources.is(ir, ty);
        for whole in ir.values(inst).filter(|&value| is_aggregate(ir, ir.type_of(value))).collect::<Vec<Value>>() {
            let def = ir.def(whole);
            if !ir.is_global(whole) && !seen.contains(&def) {
                load_by_parts(ir, whole, budget);
                let is_local = ir[def].op == Op::Load && ir.values(def).all(|pointer| local_of(ir, pointer).is_some());
                (is_local || passes_on(ir[def].op) || ir[def].op == Op::Undef).then_some(())?;
                found.extend(seen.insert(def).then_some(def));
            }
        }
        let Some(value) = ir[inst].ty().map(|_| ir[inst].value()) else { continue };
        for &user in users.get(&value).into_iter().flatten() {
            let carries = if let Some(store) = Store::at(ir, user) {
                (is_place(ir, store.pointer, resources) && !is_place(ir, store.value, resources)).then_some(true)?
            } else if is_place(ir, value, resources) {
                let derived = ChainOrCopy::at(ir, user).map(|derived| is_place(ir, derived.result, resources));
                derived.or((ir[user].op == Op::Load).then_some(true))?
            } else {
                (passes_on(ir[user].op) || resources.is_step(ir, user)).then_some(())?;
                resources.is_in(ir, ir[user].value_type())
            };
            found.extend((carries && seen.insert(user)).then_some(user));
        }
    }
    Some(found)
}

/// For each type that holds a resource, one that holds an integer there.
fn erased_types(ir: &mut Ir, resources: Resources) -> FxHashMap<Type, Type> {
    let (integer, mut erased) = (ir.int_type(32, Signedness::Unsigned), FxHashMap::default());
    let is_type = |&inst: &Inst| ir[inst].result().is_some() && ir[inst].ty().is_none();
    for inst in ir.section(Section::Globals).filter(is_type).collect::<Vec<Inst>>() {
        let (ty, op) = (Type::from_id(ir[inst].id()), ir[inst].op);
        if resources.is(ir, ty) {
            erased.insert(ty, integer);
        } else if matches!(op, Op::TypeStruct | Op::TypeArray) && ir.inner_types(ty).any(|it| erased.contains_key(&it))
        {
            let part = |id: Id| erased.get(&Type::from_id(id)).map_or(id, |part| part.id());
            let operands: Vec<Id> = ir.ids(inst).map(part).collect();
            erased.insert(ty, Builder::new_type(ir, op, &operands));
        }
    }
    erased
}
