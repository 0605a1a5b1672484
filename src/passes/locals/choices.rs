//! Narrows phis and selects to what they really choose, for legalization: a handle or a constant on which every way
//! agrees must not pass through one.

use super::split::part_of;
use crate::analysis::pointers::Path;
use crate::grammar::{Decoration, Op, StorageClass};
use crate::ir::{Func, Id, Inst, Ir, Marks};

/// The most operands that one run may make, beyond 8 for each choice that it starts with.
const BUDGET: usize = 100_000;
/// The most values that a phi of handles is traced through.
const MOST_VALUES: usize = 64;

/// Arrays are split only for the handles in them.
fn is_split(ir: &Ir, inst: Inst) -> bool {
    let ty = ir[inst].ty;
    matches!(ir[inst].op, Op::Phi | Op::Select)
        && match ir.op_of(ty) {
            Op::TypeStruct => true,
            Op::TypeArray => ir.contains_type(ty, |part| ir.is_handle(part)),
            _ => false,
        }
}

pub fn narrow(ir: &mut Ir, func: Func) {
    let is_wanted = |&inst: &Inst| is_split(ir, inst) || ir[inst].op == Op::Phi && ir.is_handle(ir[inst].ty);
    let (aggregates, handles): (Vec<Inst>, Vec<Inst>) =
        ir.code(func).filter(is_wanted).partition(|&inst| is_split(ir, inst));
    split(ir, aggregates);
    handles.into_iter().for_each(|phi| _ = load_again(ir, func, phi));
}

/// Makes a phi into a load, if all its values are undefined or loaded from one descriptor.
fn load_again(ir: &mut Ir, func: Func, phi: Inst) -> Option<()> {
    let (mut values, mut done) = (vec![ir[phi].result], 0);
    let mut first: Option<(Id, Path)> = None;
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
            Op::Load => {
                let path = Path::of(ir, ir.arg_of(value, 0));
                let (_, other) = first.get_or_insert((value, path));
                ((other.root, other.indexes()) == (path.root, path.indexes())).then_some(())?;
            }
            _ => return None,
        }
    }
    let ((load, path), cfg) = (first?, ir.cfg(func));
    let home = |id: Id| cfg.number(ir.block_of(ir.def(id)));
    // An index that comes before every phi has not changed since the load.
    let is_fixed = |id: Id| {
        let mut phis = values.iter().filter(|&&value| ir.op_of(value) == Op::Phi).map(|&phi| home(phi));
        ir.is_global(id) || phis.all(|block| block != home(id) && cfg.dominates(home(id), block))
    };
    let is_descriptor = ir.storage_class(ir.type_of(path.root)) == Some(StorageClass::UniformConstant);
    (is_descriptor && path.indexes().iter().chain([&path.root]).all(|&id| is_fixed(id))).then_some(())?;
    let (anchor, mut pointer) = (ir.body_start(ir.block_of(phi)), path.root);
    if !path.indexes().is_empty() {
        let ty = ir.type_of(ir.arg_of(load, 0));
        pointer = ir.insert_before(anchor, Op::AccessChain, ty, &[&[path.root], path.indexes()].concat());
    }
    ir.move_before(phi, anchor);
    ir.rewrite(phi, Op::Load, &[pointer]);
    if values.iter().any(|&value| ir.marks(value).any(Marks::NON_UNIFORM)) {
        [pointer, ir[phi].result].into_iter().for_each(|id| ir.mark_non_uniform(id));
    }
    Some(())
}

/// Gives each part a choice of its own.
fn split(ir: &mut Ir, mut work: Vec<Inst>) {
    let mut budget = BUDGET + 8 * work.len();
    // The first first, so that one which takes another's result finds its parts.
    work.reverse();
    while let Some(choice) = work.pop() {
        let Some(count) = ir.part_count(ir[choice].ty).filter(|&count| count < 0xFFF0) else { continue };
        let Some(left) = budget.checked_sub((count as usize).saturating_mul(ir.arg_count(choice))) else { continue };
        budget = left;
        let parts: Vec<Id> = (0..count).map(|index| choose_part(ir, choice, index)).collect();
        work.extend(parts.iter().map(|&part| ir.def(part)).filter(|&part| is_split(ir, part)));
        if ir[choice].op == Op::Phi {
            ir.move_before(choice, ir.body_start(ir.block_of(choice)));
        }
        ir.rewrite(choice, Op::CompositeConstruct, &parts);
    }
}

fn choose_part(ir: &mut Ir, choice: Inst, index: u32) -> Id {
    let (op, ty) = (ir[choice].op, ir.part_type(ir[choice].ty, index));
    let mut args: Vec<Id> = ir.arg_ids(choice).collect();
    if op == Op::Phi {
        for [value, from] in args.as_chunks_mut().0 {
            *value = part_of(ir, *value, index, ir.body_end(*from));
        }
    } else {
        args.iter_mut().skip(1).for_each(|value| *value = part_of(ir, *value, index, choice));
    }
    let part = ir.insert_before(choice, op, ty, &args);
    ir.copy_decorations(ir[choice].result, part, |kind| kind == Decoration::NonUniform);
    part
}
