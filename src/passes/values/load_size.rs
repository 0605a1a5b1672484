//! Loads only the parts of a uniform or input aggregate that are extracted from it.

use crate::analysis::memory::{self, Memory};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{Extract, Load};
use crate::ir::{Builder, Inst, Ir, Marks, StorageClass, Value};
use crate::passes::number;

/// The share below which a load is split.
pub fn parse(argument: Option<&str>) -> Result<f64, String> {
    let share: f64 = number(argument, None)?;
    if share >= 0.0 { Ok(share) } else { Err("it must be a number that is not negative".into()) }
}

pub fn reduce(ir: &mut Ir, threshold: f64) -> Result<()> {
    if ir.scan_code(|op| op == Op::Load).any(|inst| loads_aggregate(ir, inst)) {
        split_loads(ir, threshold);
    }
    Ok(())
}

#[inline]
fn loads_aggregate(ir: &Ir, load: Inst) -> bool {
    ir.is_struct_or_array(ir[load].value_type())
}

#[inline(never)]
fn split_loads(ir: &mut Ir, threshold: f64) {
    let mut loads: Vec<Load> = Vec::new();
    for func in ir.functions() {
        ir.for_each_inst(func, |inst| loads.extend(candidate(ir, inst)));
    }
    if loads.is_empty() {
        return;
    }
    let uses = Uses::new(ir);
    loads.reverse();
    while let Some(load) = loads.pop() {
        let users = uses.of(load.result).filter(|&user| !ir.is_debug(user));
        let Some(extracts) = users.map(|user| Extract::at(ir, user)).collect::<Option<Vec<Extract>>>() else {
            continue;
        };
        if share_used(ir, load, &extracts) < threshold {
            for &extract in extracts.iter().rev() {
                load_part(ir, load, extract);
                loads.extend(candidate(ir, extract.inst));
            }
        }
    }
}

/// The instruction, if it is a plain load of a struct or an array.
#[inline(always)]
fn candidate(ir: &Ir, inst: Inst) -> Option<Load> {
    Load::at(ir, inst).filter(|&load| loads_aggregate(ir, inst) && is_plain(ir, load))
}

fn is_plain(ir: &Ir, Load { inst, pointer, .. }: Load) -> bool {
    matches!(ir.class_of(pointer), Some(StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::Input))
        && ir.word_count(inst) == 1
        && ir.pointee_of(pointer) == ir[inst].ty()
        && ir.op_of(memory::root(ir, pointer)) == Op::Variable
        && memory::of_access(ir, inst) != Memory::Volatile
}

/// An array whose length is specialized counts as very long.
fn share_used(ir: &Ir, load: Load, extracts: &[Extract]) -> f64 {
    let mut parts: Vec<Option<u32>> = extracts.iter().map(|extract| extract.path(ir).next()).collect();
    parts.sort_unstable();
    parts.dedup();
    parts.len() as f64 / f64::from(ir.part_count(ir[load.inst].value_type()).unwrap_or(u32::MAX))
}

/// Makes the extract a load of its part. That stands where the whole load does, as the memory may change after it.
fn load_part(ir: &mut Ir, load: Load, extract: Extract) {
    let Some(class) = ir.class_of(load.pointer) else { return };
    let path: Vec<u32> = extract.path(ir).collect();
    let indexes: Vec<Value> = path.into_iter().map(|index| ir.uint(index)).collect();
    let ty = ir.pointer_type(class, ir[extract.inst].value_type());
    let chain = Builder::after(load.inst).chain(ir, ty, load.pointer, &indexes);
    ir.rewrite(extract.inst, Op::Load, chain);
    ir.move_after(extract.inst, ir.def(chain));
    if (ir.marks(load.pointer) | ir.marks(load.result)).intersects(Marks::NON_UNIFORM) {
        ir.mark_non_uniform(chain);
        ir.mark_non_uniform(extract.result);
    }
}
