//! Narrows phis and selects to what they really choose, for legalization: a handle or a constant on which every way
//! agrees must not pass through one.

use super::budget::Budget;
use super::split::{BUDGET_PER_ACCESS, TOO_MANY_PARTS, part_of};
use crate::analysis::memory::Path;
use crate::grammar::Op;
use crate::ir::view::{Load, Select};
use crate::ir::{Builder, Func, Inst, Ir, Label, Marks, StorageClass, Value};

/// The most values that a phi of handles is traced through.
const MOST_VALUES: usize = 64;

/// Arrays are split only for the handles in them.
fn is_split(ir: &Ir, inst: Inst) -> bool {
    matches!(ir[inst].op, Op::Phi | Op::Select) && {
        let ty = ir[inst].value_type();
        match ir.op_of(ty) {
            Op::TypeStruct => true,
            Op::TypeArray => ir.contains_type(ty, |part| ir.is_handle(part)),
            _ => false,
        }
    }
}

pub fn narrow(ir: &mut Ir, func: Func, budget: &mut Budget) {
    let is_wanted = |&inst: &Inst| is_split(ir, inst) || ir[inst].op == Op::Phi && ir.is_handle(ir[inst].value_type());
    let (aggregates, handles): (Vec<Inst>, Vec<Inst>) =
        ir.code(func).filter(is_wanted).partition(|&inst| is_split(ir, inst));
    split(ir, aggregates, budget);
    handles.into_iter().for_each(|phi| _ = load_again(ir, func, phi));
}

/// Makes a phi into a load, if all its values are undefined or loaded from one descriptor.
fn load_again(ir: &mut Ir, func: Func, phi: Inst) -> Option<()> {
    let (mut values, mut done) = (vec![ir[phi].value()], 0);
    let mut first: Option<(Load, Path)> = None;
    while let Some(&value) = values.get(done) {
        done += 1;
        match ir.op_of(value) {
            Op::Undef => {}
            Op::Phi => {
                for (value, _) in ir.incoming(ir.def(value)) {
                    (values.len() < MOST_VALUES).then_some(())?;
                    values.extend((!values.contains(&value)).then_some(value));
                }
            }
            _ => {
                let load = Load::of(ir, value)?;
                let path = Path::of(ir, load.pointer);
                let (_, other) = first.get_or_insert((load, path));
                ((other.root, other.indexes()) == (path.root, path.indexes())).then_some(())?;
            }
        }
    }
    let ((load, path), cfg) = (first?, ir.cfg(func));
    // An index that comes before every phi has not changed since the load.
    let is_fixed = |operand: Value| {
        let home = cfg.home_of(ir, operand);
        let mut phis = values.iter().filter(|&&value| ir.op_of(value) == Op::Phi).map(|&phi| cfg.home_of(ir, phi));
        ir.is_global(operand) || phis.all(|block| block != home && cfg.dominates(home, block))
    };
    let is_descriptor = ir.class_of(path.root) == Some(StorageClass::UniformConstant);
    (is_descriptor && path.indexes().iter().chain([&path.root]).all(|&operand| is_fixed(operand))).then_some(())?;
    let (anchor, mut pointer) = (ir.body_start(ir.block_of(phi)?), path.root);
    if !path.indexes().is_empty() {
        let ty = ir.type_of(load.pointer);
        pointer = Builder::before(anchor).chain(ir, ty, path.root, path.indexes());
    }
    ir.move_before(phi, anchor);
    ir.rewrite(phi, Op::Load, pointer);
    if values.iter().any(|&value| ir.marks(value).intersects(Marks::NON_UNIFORM)) {
        [pointer, ir[phi].value()].into_iter().for_each(|value| ir.mark_non_uniform(value));
    }
    Some(())
}

/// Gives each part a choice of its own.
fn split(ir: &mut Ir, mut work: Vec<Inst>, budget: &mut Budget) {
    budget.allow(BUDGET_PER_ACCESS * work.len() as u64);
    // In the order of the code, so that a choice which takes another's result finds its parts.
    work.reverse();
    while let Some(choice) = work.pop() {
        let Some(count) = ir.part_count(ir[choice].value_type()).filter(|&count| count < TOO_MANY_PARTS) else {
            continue;
        };
        if !budget.spend(ir, ir[choice].value_type(), u64::from(count) * ir.word_count(choice) as u64) {
            continue;
        }
        let parts: Option<Vec<Value>> = (0..count).map(|index| choose_part(ir, choice, index)).collect();
        let Some(parts) = parts else { continue };
        work.extend(parts.iter().map(|&part| ir.def(part)).filter(|&part| is_split(ir, part)));
        if let Some(block) = ir.block_of(choice).filter(|_| ir[choice].op == Op::Phi) {
            ir.move_before(choice, ir.body_start(block));
        }
        ir.rewrite(choice, Op::CompositeConstruct, &parts);
    }
}

fn choose_part(ir: &mut Ir, choice: Inst, index: u32) -> Option<Value> {
    let ty = ir.part_type(ir[choice].value_type(), index)?;
    let builder = Builder::before(choice).carrying(ir[choice].value());
    if let Some(Select { condition, on_true, on_false, .. }) = Select::at(ir, choice) {
        let operands = (condition, part_of(ir, on_true, index, choice)?, part_of(ir, on_false, index, choice)?);
        return Some(builder.value(ir, Op::Select, ty, operands));
    }
    let mut incoming: Vec<(Value, Label)> = ir.incoming(choice).collect();
    for (value, from) in &mut incoming {
        *value = part_of(ir, *value, index, ir.body_end(*from))?;
    }
    Some(builder.phi(ir, ty, &incoming))
}
