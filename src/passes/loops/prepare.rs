//! The edits that prepare a loop to be copied, which the passes share.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::Loop;
use crate::edit::copy_blocks::{Renaming, copy_blocks};
use crate::grammar::Op;
use crate::ir::{Block, Builder, Field, Func, Handle, Id, Inst, Ir, Label, Value};
use crate::support::tables::SideMap;

/// The incoming values that the phis which close a loop may have: for the loop, and for each of its instructions.
const VALUES_PER_LOOP: usize = 1024;
const VALUES_PER_INST: usize = 8;

/// Puts a copy of a loop before it. `blocks` are the loop's as they are now. The copy leaves to a new block, which
/// this gives, and which enters the original.
pub fn copy_in_front(ir: &mut Ir, func: Func, each: Loop, blocks: &[Label], copies: &mut Renaming) -> Label {
    let (header, entry, between) = (each.label(each.header), each.label(each.entry), ir.add_block(func));
    Builder::at_end(between).branch(ir, header);
    copies.clear();
    copies.insert(each.label(each.merge), between);
    copy_blocks(ir, func, blocks, copies);
    ir.retarget(entry, header, copies.of(header));
    ir.rename_predecessor(header, entry, between);
    between
}

/// The blocks that were made since [`Ir::next_id`] gave `first`.
pub fn blocks_since(ir: &Ir, first: Id) -> impl Iterator<Item = Label> {
    ir.ids_since(first).filter(|&id| ir.op_of(id) == Op::Label).map(Label::from_id)
}

/// Makes code after each loop that `wanted` picks take the loop's values through phis in its merge block, so that
/// copies can add their own. Drops the plan of a loop that hands on something which a phi cannot carry, or too many
/// values through too many exits, unless the loop is illegal as it is, and its copies are the way to legalize it.
pub fn close_loops<T>(ir: &mut Ir, plans: &mut Vec<(Loop, T)>, wanted: impl Fn(&(Loop, T)) -> bool) {
    let loops: Vec<Loop> = plans.iter().filter(|plan| wanted(plan)).map(|plan| plan.0).collect();
    let Some(&Loop { cfg, .. }) = loops.first() else { return };
    // By block, the place in `loops` of the one around it.
    let mut places = SideMap::<Block, usize>::default();
    for (place, each) in loops.iter().enumerate() {
        each.range().iter().for_each(|block| places.insert(block, place));
    }
    let is_illegal: Vec<bool> = loops.iter().map(|each| each.has_illegal_phi(ir)).collect();
    let loop_around = |block: Option<Label>| places.get(cfg.block(block?)?);
    // Each operand that is to take a phi, and by loop the incoming values of those phis.
    let (mut operands, mut seen, mut costs) = (Vec::new(), FxHashSet::default(), vec![0; loops.len()]);
    let mut open_headers: Vec<Block> = Vec::new();
    for inst in cfg.labels().iter().flat_map(|&block| ir.insts(block)).collect::<Vec<Inst>>() {
        for at in 0..ir.word_count(inst) {
            let Some(value) = ir.operand(inst, at).and_then(|id| ir.as_value(id)) else { continue };
            let Some(place) = loop_around(ir.block_of(ir.def(value))) else { continue };
            // A phi uses a value in the predecessor that follows it among the operands.
            let used_in = if ir[inst].op == Op::Phi { ir.operand(inst, at + 1) } else { ir.block_of(inst) };
            if loop_around(used_in) == Some(place) {
                continue;
            }
            if ir.is_debug(inst) {
                ir.remove(inst);
                break;
            }
            let (each, ty) = (loops[place], ir.type_of(value));
            let is_plain = (ir.scalar(ty).is_some() || ir.part_count(ty).is_some()) && !ir.is_narrow(ty);
            if !is_plain && !is_illegal[place] {
                open_headers.push(each.header);
                continue;
            }
            costs[place] += if seen.insert(value) { cfg.predecessors(each.merge).len() } else { 0 };
            operands.push((inst, Field::at(at), value, place));
        }
    }
    let is_costly = |(each, cost): (&Loop, usize)| {
        cost > VALUES_PER_LOOP && cost - VALUES_PER_LOOP > VALUES_PER_INST * each.size(ir)
    };
    let is_costly: Vec<bool> = loops.iter().zip(costs).map(is_costly).collect();
    let mut phis: FxHashMap<Value, Value> = FxHashMap::default();
    for (inst, field, value, place) in operands {
        let (Loop { header, merge, .. }, ty) = (loops[place], ir.type_of(value));
        if is_costly[place] && !is_illegal[place] {
            open_headers.push(header);
            continue;
        }
        let phi = *phis.entry(value).or_insert_with(|| {
            let incoming: Vec<(Value, Label)> =
                cfg.predecessors(merge).iter().map(|from| (value, cfg.label(from))).collect();
            Builder::at_start(cfg.label(merge)).carrying(value).phi(ir, ty, &incoming)
        });
        ir.set(inst, field, phi);
    }
    open_headers.sort_unstable();
    plans.retain(|plan| open_headers.binary_search(&plan.0.header).is_err());
}
