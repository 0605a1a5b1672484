//! `--convert-relaxed-to-half`: relaxed arithmetic computes in 16 bits.
//!
//! It first chooses the instructions, and then makes every operand in the module agree with its user: 16 bits for
//! those chosen, and 32 for all others.

use rustc_hash::FxHashMap;

use super::roles::{Role, component, is_single, live_code, role};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{MatrixType, Unary};
use crate::ir::{Builder, Capability, Decoration, Field, Id, Inst, Ir, Label, Marks, Section, Type, Value};
use crate::passes::Run;
use crate::support::tables::{SideMap, SideTable};

pub fn convert(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let code = live_code(ir);
    let relaxed = find_relaxed(ir, &code);
    let is_relaxed = |ir: &Ir, inst: Inst| value_of(ir, inst).is_some_and(|value| relaxed.get(value));
    let chosen: Vec<Inst> = code.iter().copied().filter(|&inst| is_relaxed(ir, inst) && can_narrow(ir, inst)).collect();
    let mut converter = Converter::default();
    for &inst in &chosen {
        converter.wide_types.insert(ir[inst].value(), ir[inst].value_type());
        let half = half_type(ir, ir[inst].value_type());
        ir.set_type(inst, half);
    }
    if !chosen.is_empty() {
        ir.add_capability(Capability::Float16);
        // Phis come last, as they convert at the ends of blocks, where earlier users could not share the result.
        let (phis, others): (Vec<Inst>, Vec<Inst>) = code.iter().partition(|&&inst| ir[inst].op == Op::Phi);
        others.into_iter().chain(phis).for_each(|inst| converter.convert_operands(ir, inst));
    }
    let computed = code.iter().copied().filter(|&inst| is_relaxed(ir, inst));
    let globals = ir.section(Section::Globals).filter(|&inst| ir[inst].op != Op::TypeStruct);
    for id in computed.chain(globals).filter_map(|inst| ir[inst].result()).collect::<Vec<Id>>() {
        ir.remove_decoration(id, Decoration::RelaxedPrecision);
    }
    Ok(())
}

fn value_of(ir: &Ir, inst: Inst) -> Option<Value> {
    ir.as_value(ir[inst].result()?)
}

fn gives_single(ir: &Ir, inst: Inst) -> bool {
    ir[inst].ty().is_some_and(|ty| is_single(ir, ty))
}

/// A part of an array, a struct or a cooperative matrix cannot narrow: it has the type that its composite gives it.
fn can_narrow(ir: &Ir, inst: Inst) -> bool {
    matches!(role(ir, inst), Some(Role::Moves | Role::Computes))
        && gives_single(ir, inst)
        && ir.values(inst).all(|operand| component(ir, ir.type_of(operand)).is_some())
}

/// The 32-bit floats that are decorated, and those that only move components from such values or to such arithmetic.
fn find_relaxed(ir: &Ir, code: &[Inst]) -> SideTable<Value, bool> {
    const OPERANDS: usize = 0;
    const USERS: usize = 1;
    let mut relaxed = SideTable::default();
    let is_decorated =
        |&inst: &Inst| ir.result_marks(inst).intersects(Marks::RELAXED_PRECISION) && gives_single(ir, inst);
    let mut work: Vec<Inst> = code.iter().copied().filter(is_decorated).collect();
    work.iter().for_each(|&inst| relaxed.set(ir[inst].value(), true));
    if work.is_empty() {
        return relaxed;
    }
    let uses = Uses::new(ir);
    let operands = |inst: Inst| {
        let mut singles: Vec<Value> = ir.values(inst).filter(|&value| is_single(ir, ir.type_of(value))).collect();
        singles.sort_unstable();
        singles.dedup();
        singles
    };
    let users = |inst: Inst| uses.of(ir[inst].value()).filter(|&user| !ir.is_debug(user));
    let movers = code.iter().filter(|&&inst| role(ir, inst) == Some(Role::Moves) && can_narrow(ir, inst));
    // For each instruction that moves components, how many of its operands and of its users are not yet relaxed.
    let mut waiting: FxHashMap<Inst, [usize; 2]> =
        movers.map(|&inst| (inst, [operands(inst).len(), users(inst).count()])).collect();
    while let Some(inst) = work.pop() {
        let feeding = if can_narrow(ir, inst) { operands(inst) } else { Vec::new() };
        let sources = feeding.into_iter().map(|operand| (ir.def(operand), USERS));
        for (other, side) in users(inst).map(|user| (user, OPERANDS)).chain(sources) {
            let Some(counts) = waiting.get_mut(&other) else { continue };
            counts[side] = counts[side].saturating_sub(1);
            if counts[side] == 0 && !relaxed.get(ir[other].value()) {
                relaxed.set(ir[other].value(), true);
                work.push(other);
            }
        }
    }
    relaxed
}

/// The 16-bit type of the shape of a scalar, a vector or a matrix.
fn half_type(ir: &mut Ir, ty: Type) -> Type {
    let matrix = MatrixType::of(ir, ty);
    let (_, lanes) = ir.lanes(matrix.map_or(ty, |matrix| matrix.column));
    let half = ir.intern_type(Op::TypeFloat, 16);
    let vector = ir.vector_type(half, lanes);
    matrix.map_or(vector, |matrix| ir.intern_type(Op::TypeMatrix, (vector, matrix.count)))
}

#[derive(Default)]
struct Converter {
    /// The type that each narrowed value had.
    wide_types: SideMap<Value, Type>,
    /// Each value at its other width, by the block that converts it.
    converted: FxHashMap<(Option<Label>, Value), Value>,
}

impl Converter {
    fn convert_operands(&mut self, ir: &mut Ir, inst: Inst) {
        let op = ir[inst].op;
        if op == Op::FConvert {
            let Some(Unary { result, operand, .. }) = Unary::at(ir, inst) else { return };
            if ir.type_of(operand) == ir.type_of(result) {
                ir.remove_decoration(result, Decoration::FPRoundingMode);
                ir.rewrite(inst, Op::CopyObject, operand);
            }
            // A conversion takes either width. Only one to another 16-bit encoding must start from 32 bits.
            if component(ir, ir.type_of(result)).is_some() {
                return;
            }
        } else if ir.is_debug(inst) {
            return;
        }
        let is_narrowed = value_of(ir, inst).is_some_and(|result| self.wide_types.get(result).is_some());
        for at in 0..ir.word_count(inst) {
            let Some(value) = ir.operand::<Value>(inst, at) else { continue };
            let ty = match (is_narrowed, self.wide_types.get(value)) {
                (true, _) if is_single(ir, ir.type_of(value)) => half_type(ir, ir.type_of(value)),
                (false, Some(wide)) => wide,
                _ => continue,
            };
            // A phi's value is followed by the block that it comes from.
            let from = ir.operand::<Label>(inst, at + 1).filter(|_| op == Op::Phi);
            let anchor = from.map_or(inst, |from| ir.body_end(from));
            let key = (ir.block_of(anchor), value);
            let converted = *self.converted.entry(key).or_insert_with(|| convert_value(ir, value, ty, anchor));
            ir.set(inst, Field::at(at), converted);
        }
    }
}

fn convert_value(ir: &mut Ir, value: Value, ty: Type, anchor: Inst) -> Value {
    /// No capability allows more.
    const MAX_COLUMNS: u32 = 4;
    let build = Builder::before(anchor);
    if ir.op_of(value) == Op::Undef {
        return build.value(ir, Op::Undef, ty, ());
    }
    let Some((from, to)) = MatrixType::of(ir, ir.type_of(value)).zip(MatrixType::of(ir, ty)) else {
        return build.value(ir, Op::FConvert, ty, value);
    };
    let columns: Vec<Value> = (0..to.count.min(MAX_COLUMNS))
        .map(|index| {
            let column = build.extract(ir, from.column, value, &[index]);
            build.value(ir, Op::FConvert, to.column, column)
        })
        .collect();
    build.construct(ir, ty, &columns)
}
