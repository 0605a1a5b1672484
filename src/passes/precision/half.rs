//! `--convert-relaxed-to-half`: relaxed arithmetic computes in 16 bits.
//!
//! It first chooses the instructions, and then makes every operand in the module agree with its user: 16 bits for
//! those chosen, and 32 for all others.

use rustc_hash::FxHashMap;

use super::{Role, component, is_single, live_code, role};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::{Capability, Decoration, Op};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};
use crate::passes::Run;

pub fn convert(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let code = live_code(ir);
    let relaxed = find_relaxed(ir, &code);
    let chosen: Vec<Inst> = code.iter().copied().filter(|&i| relaxed.get(ir[i].result) && can_narrow(ir, i)).collect();
    let mut converter = Converter::default();
    for &inst in &chosen {
        converter.wide_types.set(ir[inst].result, ir[inst].ty);
        let half = half_type(ir, ir[inst].ty);
        ir.set_type(inst, half);
    }
    if !chosen.is_empty() {
        ir.add_capability(Capability::Float16);
        // Phis come last, as they convert at the ends of blocks, where earlier users could not share the result.
        let (phis, others): (Vec<Inst>, Vec<Inst>) = code.iter().partition(|&&inst| ir[inst].op == Op::Phi);
        others.into_iter().chain(phis).for_each(|inst| converter.convert_operands(ir, inst));
    }
    let results = code.iter().map(|&inst| ir[inst].result).filter(|&id| relaxed.get(id));
    let globals =
        ir.section(Section::Globals).filter(|&inst| ir[inst].op != Op::TypeStruct).map(|inst| ir[inst].result);
    for id in results.chain(globals).collect::<Vec<_>>() {
        ir.remove_decoration(id, Decoration::RelaxedPrecision);
    }
    Ok(())
}

/// A part of an array, a struct or a cooperative matrix has the type that its composite gives it.
fn can_narrow(ir: &Ir, inst: Inst) -> bool {
    let is_plain = |ty: Id| ty == 0 || component(ir, ty).is_some();
    matches!(role(ir, inst), Some(Role::Moves | Role::Computes))
        && is_single(ir, ir[inst].ty)
        && ir.arg_ids(inst).all(|id| is_plain(ir.type_of(id)))
}

/// The 32-bit floats that are decorated, and those that only move components from such values or to such arithmetic.
fn find_relaxed(ir: &Ir, code: &[Inst]) -> SideTable<bool> {
    let mut relaxed = SideTable::default();
    let is_decorated =
        |inst: &Inst| ir.marks(ir[*inst].result).any(Marks::RELAXED_PRECISION) && is_single(ir, ir[*inst].ty);
    let mut work: Vec<Inst> = code.iter().copied().filter(is_decorated).collect();
    work.iter().for_each(|&inst| relaxed.set(ir[inst].result, true));
    if work.is_empty() {
        return relaxed;
    }
    // For each instruction that moves components, how many of its operands and of its users are not yet relaxed.
    let uses = Uses::new(ir);
    let operands = |inst: Inst| {
        let mut ids: Vec<Id> = ir.arg_ids(inst).filter(|&id| is_single(ir, ir.type_of(id))).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    };
    let users = |inst: Inst| uses.of(ir[inst].result).filter(|&user| !ir.is_debug(user));
    let movers = code.iter().filter(|&&inst| role(ir, inst) == Some(Role::Moves) && can_narrow(ir, inst));
    let mut waiting: FxHashMap<Inst, [usize; 2]> =
        movers.map(|&inst| (inst, [operands(inst).len(), users(inst).count()])).collect();
    while let Some(inst) = work.pop() {
        let feeding = if can_narrow(ir, inst) { operands(inst) } else { Vec::new() };
        for (other, side) in users(inst).map(|user| (user, 0)).chain(feeding.into_iter().map(|id| (ir.def(id), 1))) {
            let Some(counts) = waiting.get_mut(&other) else { continue };
            counts[side] = counts[side].saturating_sub(1);
            if counts[side] == 0 && !relaxed.get(ir[other].result) {
                relaxed.set(ir[other].result, true);
                work.push(other);
            }
        }
    }
    relaxed
}

/// The 16-bit type of the shape of a scalar, a vector or a matrix.
fn half_type(ir: &mut Ir, ty: Id) -> Id {
    let is_matrix = ir.op_of(ty) == Op::TypeMatrix;
    let (_, lanes) = ir.lanes(if is_matrix { ir.part_type(ty, 0) } else { ty });
    let half = ir.intern(Op::TypeFloat, 0, &[16]);
    let vector = ir.vector_type(half, lanes);
    if is_matrix { ir.intern(Op::TypeMatrix, 0, &[vector, ir.arg_of(ty, 1)]) } else { vector }
}

#[derive(Default)]
struct Converter {
    /// The type that each narrowed value had.
    wide_types: SideTable<Id>,
    /// By block and value.
    converted: FxHashMap<(Id, Id), Id>,
}

impl Converter {
    fn convert_operands(&mut self, ir: &mut Ir, inst: Inst) {
        let op = ir[inst].op;
        if op == Op::FConvert {
            if ir.type_of(ir.arg(inst, 0)) == ir[inst].ty {
                ir.remove_decoration(ir[inst].result, Decoration::FPRoundingMode);
                ir.rewrite(inst, Op::CopyObject, &[ir.arg(inst, 0)]);
            }
            // Two 16-bit encodings convert by way of 32 bits.
            if component(ir, ir[inst].ty).is_some() {
                return;
            }
        } else if ir.is_debug(inst) {
            return;
        }
        let is_narrowed = self.wide_types.get(ir[inst].result) != 0;
        for at in 0..ir.arg_count(inst) {
            let value = ir.arg(inst, at);
            let ty = match is_narrowed {
                _ if !ir.arg_kinds(inst)[at].is_id() => continue,
                true if is_single(ir, ir.type_of(value)) => half_type(ir, ir.type_of(value)),
                false if self.wide_types.get(value) != 0 => self.wide_types.get(value),
                _ => continue,
            };
            let anchor = if op == Op::Phi { ir.body_end(ir.arg(inst, at + 1)) } else { inst };
            let key = (ir.block_of(anchor), value);
            let converted = *self.converted.entry(key).or_insert_with(|| convert_value(ir, value, ty, anchor));
            ir.set_arg(inst, at, converted);
        }
    }
}

fn convert_value(ir: &mut Ir, value: Id, ty: Id, anchor: Inst) -> Id {
    /// No capability allows more.
    const MAX_COLUMNS: u32 = 4;
    if ir.op_of(value) == Op::Undef {
        return ir.insert_before(anchor, Op::Undef, ty, &[]);
    } else if ir.op_of(ty) != Op::TypeMatrix {
        return ir.insert_before(anchor, Op::FConvert, ty, &[value]);
    }
    let (from, to) = (ir.part_type(ir.type_of(value), 0), ir.part_type(ty, 0));
    let columns: Vec<Id> = (0..ir.arg_of(ty, 1).min(MAX_COLUMNS))
        .map(|index| {
            let column = ir.insert_before(anchor, Op::CompositeExtract, from, &[value, index]);
            ir.insert_before(anchor, Op::FConvert, to, &[column])
        })
        .collect();
    ir.insert_before(anchor, Op::CompositeConstruct, ty, &columns)
}
