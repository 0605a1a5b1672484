//! `--replace-desc-array-access-using-var-index`: a switch over the index, with a constant index in each case.
//!
//! A resource cannot pass through a phi, so the switch goes around each instruction that turns the resource into a
//! plain value or an effect, and each case repeats the steps from the array to that instruction. The steps that were
//! there before are left for dead-code elimination.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::descriptors;
use crate::edit::control::empty_loop_header;
use crate::edit::handles::localize_sampled_images;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{Chain, Load};
use crate::ir::{Builder, Field, Func, Id, Inst, Ir, StorageClass, Type, Value};
use crate::passes::Run;

/// The instructions that one run may add.
const MAX_GROWTH: usize = 1 << 19;
/// The specification's limit for one `OpSwitch`.
const MAX_CASES: u32 = 16383;
/// The steps from a descriptor to one use.
const MAX_STEPS: usize = 64;
/// The index of a chain that chooses the descriptor.
const FIRST_INDEX: Field<Value> = Field::at(Chain::base.position() + 1);

/// An access chain into an array of descriptors, at an index that is not a constant.
#[derive(Clone, Copy)]
struct Lookup {
    chain: Chain,
    index: Value,
    length: u32,
}

pub fn replace(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let length = |variable: Value| ir.part_count(ir.pointee_of(variable).filter(|&ty| ir.is_array(ty))?);
    let lengths: FxHashMap<Value, u32> = descriptors(ir).filter_map(|(id, _)| Some((id, length(id)?))).collect();
    let lookup_at = |ir: &Ir, step: Inst| {
        let chain = Chain::at(ir, step)?;
        let index = chain.indexes(ir).next().filter(|&index| !ir.is_const(index))?;
        Some(Lookup { chain, index, length: *lengths.get(&chain.base)? })
    };
    let (limit, mut declined) = (ir.inst_limit() + MAX_GROWTH, FxHashSet::default());
    let bound = ir.bound();
    for func in ir.bodies() {
        let mut work: Vec<Inst> = ir.code(func).collect();
        let mut has_arrays = false;
        for &inst in &work {
            match lookup_at(ir, inst) {
                Some(Lookup { length: 1, .. }) => {
                    let zero = ir.uint(0);
                    ir.set(inst, FIRST_INDEX, zero);
                }
                lookup => has_arrays |= lookup.is_some(),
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
            let Some(lookup) = steps.iter().find_map(|&step| lookup_at(ir, step)) else { continue };
            let (array, length) = (lookup.chain.base, lookup.length);
            let growth = length as usize * (steps.len() + 4);
            let outcome = if length > MAX_CASES || steps.len() > MAX_STEPS || ir.inst_limit() + growth > limit {
                Err("the switch would be too large")
            } else {
                switch_around(ir, func, inst, &steps, lookup)
            };
            match outcome {
                Ok(copies) => work.extend(copies),
                Err(why) if declined.insert(array) => {
                    run.warn(format!("{} keeps a variable index: {why}", ir.describe(array)));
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
        Op::Load
            if Load::at(ir, inst).and_then(|load| ir.class_of(load.pointer)) != Some(StorageClass::UniformConstant) =>
        {
            false
        }
        Op::Load | Op::CopyObject | Op::CompositeExtract => is_resource(ir, ir[inst].value_type()),
        _ => false,
    }
}

fn is_resource(ir: &Ir, ty: Type) -> bool {
    ir.is_handle(ir.without_arrays(ty))
        || ir.storage_class(ty).is_some_and(|c| c != StorageClass::PhysicalStorageBuffer)
}

/// The steps that `inst` depends on, each after those that it uses. It stops just past [`MAX_STEPS`].
fn steps_to(ir: &Ir, inst: Inst) -> Vec<Inst> {
    let (mut steps, mut path) = (Vec::new(), vec![inst]);
    while let Some(&user) = path.last() {
        let is_new = |def: &Inst| is_step(ir, *def) && !steps.contains(def) && !path.contains(def);
        match ir.ids(user).map(|id| ir.def(id)).find(is_new).filter(|_| steps.len() + path.len() <= MAX_STEPS + 1) {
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
    lookup: Lookup,
) -> Result<Vec<Inst>, &'static str> {
    const NO_BLOCK: &str = "it is used outside a block";
    let (ty, loc, selector) = (ir[inst].ty(), ir[inst].loc, lookup.index);
    let gives_resource = ty.is_some_and(|ty| is_resource(ir, ty));
    if matches!(ir[inst].op, Op::Phi | Op::Variable) || ir[inst].op.is_terminator() || gives_resource {
        return Err("an element is passed on as a value");
    }
    if ty.is_some_and(|ty| ir.is_storage_only(ty)) {
        return Err("it gives a value whose type is for storage only");
    }
    let index_type = ir.scalar(ir.type_of(selector)).filter(|s| s.is_integer()).ok_or("its index is no integer")?;
    let home = ir.block_of(inst).ok_or(NO_BLOCK)?;
    if ir.loop_merge(home).is_some() {
        empty_loop_header(ir, func, home);
    }
    let header = ir.block_of(inst).ok_or(NO_BLOCK)?;
    let merge = ir.split_block(inst);
    let (mut cases, mut copies) = (Vec::new(), Vec::new());
    // Indexes are signed.
    for index in (0..lookup.length).take_while(|&index| u64::from(index) <= index_type.mask() >> 1) {
        let block = ir.add_block(func);
        let mut renamed = FxHashMap::<Id, Id>::default();
        for &original in steps.iter().chain([&inst]) {
            let result: Option<Id> = ir[original].result().map(|_| ir.fresh_id());
            let copy = ir.duplicate(original, result);
            ir.map_ids(copy, |id| renamed.get(&id).copied().unwrap_or(id));
            ir.move_before(copy, ir.def(block));
            if original == lookup.chain.inst {
                let constant = ir.uint(index);
                ir.set(copy, FIRST_INDEX, constant);
            }
            renamed.extend(ir[original].result().zip(result));
            copies.extend((original == inst).then_some(copy));
        }
        Builder::at_end(block).located(loc).branch(ir, merge);
        let high_word = (index_type.width > 32).then_some(0u32);
        cases.push((index, high_word, block));
    }
    let default = ir.add_block(func);
    Builder::at_end(default).located(loc).branch(ir, merge);
    Builder::at_end(header).located(loc).selection_merge(ir, merge);
    Builder::at_end(header).located(loc).effect(ir, Op::Switch, (selector, default, &cases));
    match ty.filter(|&ty| ir.op_of(ty) != Op::TypeVoid) {
        None => ir.remove(inst),
        Some(ty) => {
            // A physical pointer has no null constant.
            let holds_pointer = ir.contains_type(ty, |part| ir.storage_class(part).is_some());
            let out_of_bounds = if holds_pointer { ir.undef(ty) } else { ir.null(ty) };
            let incoming: Vec<_> =
                copies.iter().zip(&cases).map(|(&copy, &(.., block))| (ir[copy].value(), block)).collect();
            ir.rewrite(inst, Op::Phi, (&incoming, out_of_bounds, default));
        }
    }
    Ok(copies)
}
