//! Gives `InterpolateAt…` the pointer that it needs, where an HLSL front end gave it a loaded value.

use crate::grammar::Op;
use crate::ir::view::{CopyObject, Extended, Extract, Load};
use crate::ir::{Builder, Capability, Field, Glsl, Inst, Ir, StorageClass, Type, Value};

/// How many extracts and copies may lie between the load and the interpolation.
const MAX_STEPS: usize = 64;
/// The first operand of the function.
const INTERPOLANT: Field<Value> = Field::at(2);

/// An input, or the part of it at `indexes`.
struct Source {
    pointer: Value,
    indexes: Vec<u32>,
    ty: Type,
}

pub fn fix(ir: &mut Ir) {
    if !ir.has_capability(Capability::InterpolationFunction) {
        return;
    }
    let interpolates = |&inst: &Inst| {
        matches!(
            ir.glsl(inst),
            Some(Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset)
        )
    };
    for inst in ir.all_insts().filter(interpolates).collect::<Vec<_>>() {
        let Some(value) = ir.operand(inst, INTERPOLANT.position()) else { continue };
        if let Some(source) = source_of(ir, value) {
            let pointer = point_at(ir, &source, inst);
            ir.set(inst, INTERPOLANT, pointer);
        } else if matches!(ir.op_of(value), Op::VectorShuffle | Op::CompositeConstruct) {
            interpolate_then_swizzle(ir, inst, ir.def(value));
        }
    }
}

fn source_of(ir: &Ir, mut value: Value) -> Option<Source> {
    let (ty, mut indexes) = (ir.type_of(value), Vec::new());
    for _ in 0..MAX_STEPS {
        if let Some(extract) = Extract::of(ir, value) {
            indexes.splice(..0, extract.path(ir));
            value = extract.composite;
        } else if let Some(copy) = CopyObject::of(ir, value) {
            value = copy.source;
        } else {
            let pointer = Load::of(ir, value)?.pointer;
            return (ir.class_of(pointer) == Some(StorageClass::Input)).then_some(Source { pointer, indexes, ty });
        }
    }
    None
}

fn point_at(ir: &mut Ir, source: &Source, anchor: Inst) -> Value {
    if source.indexes.is_empty() {
        return source.pointer;
    }
    let indexes: Vec<Value> = source.indexes.iter().map(|&at| ir.uint(at)).collect();
    let ty = ir.pointer_type(StorageClass::Input, source.ty);
    Builder::before(anchor).chain(ir, ty, source.pointer, &indexes)
}

/// Interpolation works lane by lane, so it can come before a `swizzle` of inputs.
fn interpolate_then_swizzle(ir: &mut Ir, inst: Inst, swizzle: Inst) {
    let sources: Option<Vec<Source>> = ir.ids(swizzle).take(4).map(|id| source_of(ir, ir.as_value(id)?)).collect();
    let (Some(sources), Some(call)) = (sources, Extended::at(ir, inst)) else { return };
    let sample_or_offset: Vec<Value> = call.operands(ir).skip(1).collect();
    let interpolate = |source: &Source| {
        let operands = (call.import, call.number, point_at(ir, source, inst), &sample_or_offset);
        Builder::before(inst).value(ir, Op::ExtInst, source.ty, operands)
    };
    let parts: Vec<Value> = sources.iter().map(interpolate).collect();
    let lanes = ir.words_from(swizzle, parts.len()).to_vec();
    ir.rewrite(inst, ir[swizzle].op, (&parts, &lanes));
}
