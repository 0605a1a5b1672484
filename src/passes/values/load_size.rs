//! Loads only the parts of a uniform or input aggregate that are extracted from it.

use crate::analysis::pointers::{self, Memory, MemoryKinds};
use crate::analysis::uses::Uses;
use crate::grammar::{Op, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks};
use crate::passes::{Action, action, number};

pub fn parse(argument: Option<&str>) -> Result<Action, String> {
    let threshold: f64 = number(argument, Some(0.9))?;
    if threshold.is_nan() || threshold < 0.0 {
        return Err("it must be a number that is not negative".into());
    }
    action(move |ir, run| {
        reduce(ir, &mut run.engines.kinds, threshold);
        Ok(())
    })
}

fn reduce(ir: &mut Ir, memory: &mut MemoryKinds, threshold: f64) {
    let mut loads: Vec<Inst> = Vec::new();
    for func in ir.functions() {
        ir.for_each_inst(func, |inst| loads.extend(is_candidate(ir, memory, inst).then_some(inst)));
    }
    if loads.is_empty() {
        return;
    }
    let uses = Uses::new(ir);
    loads.reverse();
    while let Some(load) = loads.pop() {
        let users: Vec<Inst> = uses.of(ir[load].result).filter(|&user| !ir.is_debug(user)).collect();
        if users.iter().all(|&user| ir[user].op == Op::CompositeExtract) && share_used(ir, load, &users) < threshold {
            for &extract in users.iter().rev() {
                load_part(ir, load, extract);
                loads.extend(is_candidate(ir, memory, extract).then_some(extract));
            }
        }
    }
}

#[inline(always)]
fn is_candidate(ir: &Ir, memory: &mut MemoryKinds, inst: Inst) -> bool {
    matches!(ir.op_of(ir[inst].ty), Op::TypeStruct | Op::TypeArray)
        && ir[inst].op == Op::Load
        && is_plain(ir, memory, inst)
}

fn is_plain(ir: &Ir, memory: &mut MemoryKinds, inst: Inst) -> bool {
    let pointer = ir.arg(inst, 0);
    let class = ir.storage_class(ir.type_of(pointer));
    matches!(class, Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::Input))
        && ir.arg_count(inst) == 1
        && ir.pointee(ir.type_of(pointer)) == ir[inst].ty
        && ir.op_of(pointers::root(ir, pointer)) == Op::Variable
        && memory.of_access(ir, inst) != Memory::Volatile
}

/// An array whose length is specialized counts as very long.
fn share_used(ir: &Ir, load: Inst, extracts: &[Inst]) -> f64 {
    let mut parts: Vec<u32> = extracts.iter().map(|&extract| ir.arg(extract, 1)).collect();
    parts.sort_unstable();
    parts.dedup();
    parts.len() as f64 / f64::from(ir.part_count(ir[load].ty).unwrap_or(u32::MAX))
}

/// The new load stands where the whole one does, as the memory may change after it.
fn load_part(ir: &mut Ir, load: Inst, extract: Inst) {
    let pointer = ir.arg(load, 0);
    let Some(class) = ir.storage_class(ir.type_of(pointer)) else { return };
    let path = ir.args_from(extract, 1).to_vec();
    let args: Vec<Id> = [pointer].into_iter().chain(path.into_iter().map(|index| ir.uint(index))).collect();
    let ty = ir.pointer_type(class, ir[extract].ty);
    let chain = ir.insert_after(load, Op::AccessChain, ty, &args);
    ir.rewrite(extract, Op::Load, &[ir[chain].result]);
    ir.move_after(extract, chain);
    if (ir.marks(pointer) | ir.marks(ir[load].result)).any(Marks::NON_UNIFORM) {
        ir.mark_non_uniform(ir[chain].result);
        ir.mark_non_uniform(ir[extract].result);
    }
}
