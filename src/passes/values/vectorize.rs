//! Where each lane of a vector is computed by the same scalar instruction, computes them all with one.
//!
//! Every lane gets the same operation on the same operands as before, so no value changes.

use super::fold::{Folded, Folder};
use crate::analysis::effects::is_lane_wise;
use crate::grammar::Op;
use crate::ir::view::{Construct, Extended, Extract, VectorType};
use crate::ir::{Builder, Func, Inst, Ir, Marks, Operand, Value};

const MAX_LANES: usize = 4;

/// Gives the functions that it changed, where the scalar code is left for dead-code removal.
pub fn vectorize(ir: &mut Ir, folder: &mut Folder) -> Vec<Func> {
    let constructs = ir.scan_code(|op| op == Op::CompositeConstruct);
    let work: Vec<Inst> = constructs.filter(|&inst| has_like_lanes(ir, inst)).collect();
    if work.is_empty() { Vec::new() } else { join_all(ir, folder, work) }
}

#[inline(never)]
fn join_all(ir: &mut Ir, folder: &mut Folder, mut work: Vec<Inst>) -> Vec<Func> {
    // The work of one function stays together, as what is added to it comes next.
    work.sort_unstable_by_key(|&inst| (ir.function_of(inst), inst));
    let (mut changed, mut counted) = (Vec::<Func>::new(), None);
    while let Some(inst) = work.pop() {
        let Some(func) = ir.function_of(inst).filter(|_| has_like_lanes(ir, inst)) else { continue };
        // A joined operand takes the place of its scalar's use, so the counts stay true.
        if counted.replace(func) != Some(func) {
            folder.count_uses(func);
        }
        if ir.values(inst).all(|lane| folder.is_used_once(ir, lane)) {
            changed.extend(join(ir, folder, inst, &mut work).map(|()| func));
        }
    }
    changed.dedup();
    changed
}

/// Where the values start among the operands.
fn first_value(op: Op) -> usize {
    if op == Op::ExtInst { Extended::number.position() + 1 } else { 0 }
}

/// Whether it makes a vector of scalars that its own block computes alike, and that are decorated as it is.
#[inline]
fn has_like_lanes(ir: &Ir, inst: Inst) -> bool {
    let op_at = |at: usize| ir.operand::<Value>(inst, at).map(|lane| ir.op_of(lane));
    let is_likely = |op: Op| !matches!(op, Op::CompositeExtract | Op::Load) && op_at(1) == Some(op);
    op_at(0).is_some_and(is_likely) && Construct::at(ir, inst).is_some_and(|construct| are_alike(ir, construct))
}

#[inline(never)]
fn are_alike(ir: &Ir, construct: Construct) -> bool {
    let (mut lanes, marks) = (construct.parts(ir).map(|lane| ir.def(lane)), ir.marks(construct.result));
    let vector = VectorType::of(ir, ir.type_of(construct.result));
    let Some(first) = lanes.clone().next() else { return false };
    let (op, start) = (ir[first].op, first_value(ir[first].op));
    let is_like = |lane: Inst| {
        (ir[lane].op, ir.result_marks(lane), ir.block_of(lane)) == (op, marks, ir.block_of(construct.inst))
            && ir.words(lane).get(..start) == ir.words(first).get(..start)
            && ir.values(lane).map(|value| ir.type_of(value)).eq(ir.values(first).map(|value| ir.type_of(value)))
    };
    let is_plain_scalar = |value: Value| ir.scalar(ir.type_of(value)).is_some() && !ir.is_narrow(ir.type_of(value));
    vector.is_some_and(|vector| vector.count as usize == lanes.len() && lanes.len() <= MAX_LANES)
        && Marks::RELAXED_PRECISION.contains(marks)
        && is_lane_wise(ir, first)
        && has_vector_form(op)
        && ir.values(first).chain([ir[first].value()]).all(is_plain_scalar)
        && lanes.all(is_like)
}

/// Arithmetic and its functions, which every shading language spells alike for scalars and for vectors.
fn has_vector_form(op: Op) -> bool {
    use Op::*;
    matches!(op, FAdd | FSub | FMul | FDiv | FNegate | IAdd | ISub | IMul | ConvertSToF | ConvertUToF | ExtInst)
}

/// Adds to `work` the constructs that it makes for the operands.
fn join(ir: &mut Ir, folder: &mut Folder, inst: Inst, work: &mut Vec<Inst>) -> Option<()> {
    let lanes: Vec<Inst> = ir.ids(inst).map(|lane| ir.def(lane)).collect();
    let (op, count) = (ir[lanes[0]].op, lanes.len() as u32);
    let column = |at: usize| lanes.iter().map(|&lane| ir.operand(lane, at)).collect::<Option<Vec<Value>>>();
    let columns: Vec<Vec<Value>> = (first_value(op)..ir.word_count(lanes[0])).map(column).collect::<Option<_>>()?;
    (columns.iter().filter(|column| !is_whole_vector(ir, column)).count() < lanes.len()).then_some(())?;

    let mut words: Vec<u32> = ir.words(lanes[0])[..first_value(op)].to_vec();
    for column in &columns {
        let ty = ir.vector_type(ir.type_of(column[0]), count);
        let mut vector = Builder::replacing(ir, inst).construct(ir, ty, column);
        match folder.fold_fully(ir, ir.def(vector)) {
            Folded::Value(value) => ir.replace(std::mem::replace(&mut vector, value), value),
            _ => work.push(ir.def(vector)),
        }
        words.push(vector.word());
    }
    ir.rewrite(inst, op, &words);
    Some(())
}

/// Whether the scalars are all the lanes of one vector, in order.
fn is_whole_vector(ir: &Ir, scalars: &[Value]) -> bool {
    let source = |(&scalar, lane): (&Value, u32)| {
        Extract::of(ir, scalar).filter(|extract| extract.path(ir).eq([lane])).map(|extract| extract.composite)
    };
    let mut sources = scalars.iter().zip(0..).map(source);
    sources.next().flatten().is_some_and(|vector| {
        ir.lanes(ir.type_of(vector)).1 as usize == scalars.len() && sources.all(|other| other == Some(vector))
    })
}
