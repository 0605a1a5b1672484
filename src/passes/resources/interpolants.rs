//! Gives `InterpolateAt…` the pointer that it needs, where an HLSL front end gave it a loaded value.

use crate::grammar::{Capability, Glsl, Op, StorageClass};
use crate::ir::{Id, Inst, Ir};

/// How many extracts and copies may lie between the load and the interpolation.
const MAX_STEPS: usize = 64;

/// An input, or the part of it at `indexes`.
struct Source {
    pointer: Id,
    indexes: Vec<u32>,
    ty: Id,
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
        let value = ir.arg(inst, 2);
        if let Some(source) = source_of(ir, value) {
            let pointer = point_at(ir, &source, inst);
            ir.set_arg(inst, 2, pointer);
        } else if matches!(ir.op_of(value), Op::VectorShuffle | Op::CompositeConstruct) {
            interpolate_then_swizzle(ir, inst, ir.def(value));
        }
    }
}

fn source_of(ir: &Ir, mut value: Id) -> Option<Source> {
    let (ty, mut indexes) = (ir.type_of(value), Vec::new());
    for _ in 0..MAX_STEPS {
        let def = ir.def(value);
        value = ir.arg(def, 0);
        match ir[def].op {
            Op::CompositeExtract | Op::CopyObject => drop(indexes.splice(..0, ir.args_from(def, 1).iter().copied())),
            Op::Load if ir.storage_class(ir.type_of(value)) == Some(StorageClass::Input) => {
                return Some(Source { pointer: value, indexes, ty });
            }
            _ => break,
        }
    }
    None
}

fn point_at(ir: &mut Ir, source: &Source, anchor: Inst) -> Id {
    if source.indexes.is_empty() {
        return source.pointer;
    }
    let args: Vec<Id> = [source.pointer].into_iter().chain(source.indexes.iter().map(|&at| ir.uint(at))).collect();
    let ty = ir.pointer_type(StorageClass::Input, source.ty);
    ir.insert_before(anchor, Op::AccessChain, ty, &args)
}

/// Interpolation works lane by lane, so it can come before a `swizzle` of inputs.
fn interpolate_then_swizzle(ir: &mut Ir, inst: Inst, swizzle: Inst) {
    let Some(sources) = ir.arg_ids(swizzle).take(4).map(|id| source_of(ir, id)).collect::<Option<Vec<_>>>() else {
        return;
    };
    let (mut call, mut args) = (ir.args(inst).to_vec(), ir.args(swizzle).to_vec());
    for (arg, source) in args.iter_mut().zip(&sources) {
        call[2] = point_at(ir, source, inst);
        *arg = ir.insert_before(inst, Op::ExtInst, source.ty, &call);
    }
    ir.rewrite(inst, ir[swizzle].op, &args);
}
