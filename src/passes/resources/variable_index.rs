//! `--replace-desc-array-access-using-var-index`: a switch over the index, with a constant index in each case.
//!
//! A resource cannot pass through a phi, so the switch goes around each instruction that turns the resource into a
//! plain value or an effect, and each case repeats the steps from the array to that instruction. The steps that were
//! there before are left for dead-code elimination.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::descriptors;
use crate::analysis::pointers::is_chain;
use crate::edit::control::empty_loop_header;
use crate::edit::handles::localize_sampled_images;
use crate::error::Result;
use crate::grammar::{Op, SelectionControl, StorageClass};
use crate::ir::{Func, Id, Inst, Ir};
use crate::passes::Run;

/// The instructions that one run may add.
const MAX_GROWTH: usize = 1 << 19;
/// The specification's limit for one `OpSwitch`.
const MAX_CASES: u32 = 16383;
/// The steps from a descriptor to one use.
const MAX_STEPS: usize = 64;

pub fn replace(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let sized = descriptors(ir).map(|(id, _)| (id, ir.pointee(ir.type_of(id)))).filter(|&(_, ty)| ir.is_array(ty));
    let lengths: FxHashMap<Id, u32> = sized.filter_map(|(id, ty)| Some((id, ir.part_count(ty)?))).collect();
    let length_of = |ir: &Ir, step: Inst| {
        let is_variable = is_chain(ir[step].op) && ir.arg_count(step) > 1 && !ir.is_const(ir.arg(step, 1));
        lengths.get(&ir.arg(step, 0)).copied().filter(|_| is_variable)
    };
    let (limit, mut declined) = (ir.inst_limit() + MAX_GROWTH, FxHashSet::default());
    let bound = ir.bound();
    for func in ir.bodies() {
        let mut work: Vec<Inst> = ir.code(func).collect();
        let mut has_arrays = false;
        for &inst in &work {
            match length_of(ir, inst) {
                Some(1) => {
                    let zero = ir.uint(0);
                    ir.set_arg(inst, 1, zero);
                }
                length => has_arrays |= length.is_some(),
            }
        }
        if !has_arrays {
            continue;
        }
        // From the end, so that splitting a block moves each instruction once.
        while let Some(inst) = work.pop() {
            if is_step(ir, inst) || ir.is_debug(inst) {
                continue;
            }
            let steps = steps_to(ir, inst);
            let Some((chain, length)) = steps.iter().find_map(|&step| Some((step, length_of(ir, step)?))) else {
                continue;
            };
            let growth = length as usize * (steps.len() + 4);
            let outcome = if length > MAX_CASES || steps.len() > MAX_STEPS || ir.inst_limit() + growth > limit {
                Err("the switch would be too large")
            } else {
                switch_around(ir, func, inst, &steps, chain, length)
            };
            match outcome {
                Ok(copies) => work.extend(copies),
                Err(why) if declined.insert(ir.arg(chain, 0)) => {
                    run.warn(format!("{} keeps a variable index: {why}", ir.describe(ir.arg(chain, 0))));
                }
                Err(_) => {}
            }
        }
    }
    if ir.bound() > bound {
        localize_sampled_images(ir);
    }
    Ok(())
}

/// Whether the instruction derives a pointer or a resource, and gives the same wherever it is repeated.
fn is_step(ir: &Ir, inst: Inst) -> bool {
    match ir[inst].op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::ImageTexelPointer | Op::SampledImage | Op::Image => true,
        Op::Load if ir.storage_class(ir.type_of(ir.arg(inst, 0))) != Some(StorageClass::UniformConstant) => false,
        Op::Load | Op::CopyObject | Op::CompositeExtract => is_resource(ir, ir[inst].ty),
        _ => false,
    }
}

fn is_resource(ir: &Ir, ty: Id) -> bool {
    ir.is_handle(ir.without_arrays(ty))
        || ir.storage_class(ty).is_some_and(|c| c != StorageClass::PhysicalStorageBuffer)
}

/// The steps that `inst` depends on, each after those that it uses. It stops just past [`MAX_STEPS`].
fn steps_to(ir: &Ir, inst: Inst) -> Vec<Inst> {
    let (mut steps, mut path) = (Vec::new(), vec![inst]);
    while let Some(&user) = path.last() {
        let is_new = |def: &Inst| is_step(ir, *def) && !steps.contains(def) && !path.contains(def);
        match ir.arg_ids(user).map(|id| ir.def(id)).find(is_new).filter(|_| steps.len() + path.len() <= MAX_STEPS + 1) {
            Some(def) => path.push(def),
            None => steps.extend(path.pop().filter(|&step| step != inst)),
        }
    }
    steps
}

/// Gives the copies of `inst`, which may still depend on another array.
fn switch_around(
    ir: &mut Ir,
    func: Func,
    inst: Inst,
    steps: &[Inst],
    chain: Inst,
    length: u32,
) -> Result<Vec<Inst>, &'static str> {
    let (ty, loc, selector) = (ir[inst].ty, ir[inst].loc, ir.arg(chain, 1));
    if matches!(ir[inst].op, Op::Phi | Op::Variable) || ir[inst].op.is_terminator() || is_resource(ir, ty) {
        return Err("an element is passed on as a value");
    }
    if ir.is_storage_only(ty) {
        return Err("it gives a value whose type is for storage only");
    }
    let index_type = ir.scalar(ir.type_of(selector)).filter(|s| s.is_integer()).ok_or("its index is no integer")?;
    if ir.merge_inst(ir.block_of(inst)).is_some_and(|merge| ir[merge].op == Op::LoopMerge) {
        empty_loop_header(ir, func, ir.block_of(inst));
    }
    let header = ir.block_of(inst);
    let merge = ir.split_block(inst);
    let (mut targets, mut incoming, mut copies) = (Vec::new(), Vec::new(), Vec::new());
    // Indexes are signed.
    for index in (0..length).take_while(|&index| u64::from(index) <= index_type.mask() >> 1) {
        let block = ir.add_block(func);
        let (mut renamed, mut last) = (FxHashMap::<Id, Id>::default(), Inst::NONE);
        for &original in steps.iter().chain([&inst]) {
            let result = if ir[original].result == 0 { 0 } else { ir.fresh_id() };
            last = ir.duplicate(original, result);
            ir.map_ids(last, |id| renamed.get(&id).copied().unwrap_or(id));
            ir.move_before(last, ir.def(block));
            if original == chain {
                let constant = ir.uint(index);
                ir.set_arg(last, 1, constant);
            }
            renamed.insert(ir[original].result, result);
        }
        ir.append(block, Op::Branch, 0, &[merge], loc);
        targets.extend([index].into_iter().chain((index_type.width > 32).then_some(0)).chain([block]));
        incoming.extend([ir[last].result, block]);
        copies.push(last);
    }
    let default = ir.add_block(func);
    ir.append(default, Op::Branch, 0, &[merge], loc);
    ir.append(header, Op::SelectionMerge, 0, &[merge, SelectionControl::None], loc);
    ir.append(header, Op::Switch, 0, &[&[selector, default], &targets[..]].concat(), loc);
    if ty == 0 || ir.op_of(ty) == Op::TypeVoid {
        ir.remove(inst);
    } else {
        // A physical pointer has no null constant.
        let holds_pointer = ir.contains_type(ty, |part| ir.storage_class(part).is_some());
        incoming.extend([if holds_pointer { ir.undef(ty) } else { ir.null(ty) }, default]);
        ir.rewrite(inst, Op::Phi, &incoming);
    }
    Ok(copies)
}
