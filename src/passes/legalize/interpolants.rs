//! Gives `InterpolateAt…` the pointer that it needs, where an HLSL front end gave it a loaded value.
//!
//! Where the value is one of several inputs, the pointer is as much a choice, for [`super::resolve_choices`].

use rustc_hash::FxHashMap;

use super::Budget;
use super::flow::{Flow, Shadows};
use super::resources::{class_at_root, local_of};
use crate::analysis::effects::is_interpolation;
use crate::analysis::memory::Path;
use crate::grammar::Op;
use crate::ir::view::{CopyObject, Extended, Extract, Load};
use crate::ir::{Builder, Capability, Field, Func, Id, Inst, Ir, Marks, StorageClass, Type, Value};

/// How many extracts and copies may lie between the load and the interpolation, and how many lanes' swizzles.
const MAX_STEPS: usize = 64;
/// The first operand of the function.
const INTERPOLANT: Field<Value> = Field::at(2);

/// An input, or the part of it at `indexes`.
struct Source {
    load: Load,
    indexes: Vec<u32>,
    value: Value,
}

pub fn fix_interpolants(ir: &mut Ir) {
    if !ir.has_capability(Capability::InterpolationFunction) {
        return;
    }
    let mut budget = Budget::new(ir);
    ir.each_body(|ir, func| {
        let calls: Vec<Inst> = ir.code(func).filter(|&inst| ir.glsl(inst).is_some_and(is_interpolation)).collect();
        let mut fixer = Fixer { func, flow: None, pointers: FxHashMap::default(), budget: &mut budget };
        for call in calls {
            let (mut work, mut done) = (vec![call], 0);
            while let Some(&call) = work.get(done).filter(|_| done < MAX_STEPS) {
                done += 1;
                fixer.fix(ir, call, &mut work);
            }
        }
    });
}

struct Fixer<'a> {
    func: Func,
    flow: Option<Flow>,
    /// By their type.
    pointers: FxHashMap<Type, Shadows>,
    budget: &'a mut Budget,
}

impl Fixer<'_> {
    fn fix(&mut self, ir: &mut Ir, call: Inst, work: &mut Vec<Inst>) -> Option<()> {
        let mut value: Value = ir.operand(call, INTERPOLANT.position())?;
        if let Some(ty) = ir.pointee_of(value) {
            local_of(ir, value)?;
            value = Builder::before(call).carrying(value).load(ir, ty, value);
        }
        if let Some(source) = source_of(ir, value) {
            let pointer = point_at(ir, &source, call);
            ir.set(call, INTERPOLANT, pointer);
            return Some(());
        }
        load_whole_vector(ir, value);
        let takes_lanes = match ir.op_of(value) {
            Op::VectorShuffle | Op::CompositeConstruct | Op::CompositeInsert | Op::VectorExtractDynamic => true,
            _ => extract_whole_vector(ir, value).is_some(),
        };
        if takes_lanes {
            return interpolate_then_swizzle(ir, call, ir.def(value), work);
        }
        let flow = self.flow.get_or_insert_with(|| Flow::new(ir, self.func));
        let trace = flow.trace(ir, value, self.budget)?;
        let sources: Option<FxHashMap<Value, Source>> =
            trace.sources().map(|value| Some((value, source_of(ir, value)?))).collect();
        let (sources, ty) = (sources?, ir.pointer_type(StorageClass::Input, ir.type_of(value)));
        let given = |ir: &mut Ir, value| point_at(ir, &sources[&value], ir.def(value));
        let pointer = flow.shadow(ir, &trace, (ty, self.pointers.entry(ty).or_default()), self.budget, given)?;
        ir.set(call, INTERPOLANT, pointer);
        Some(())
    }
}

fn source_of(ir: &Ir, value: Value) -> Option<Source> {
    let (mut whole, mut indexes) = (value, Vec::new());
    for _ in 0..MAX_STEPS {
        if let Some(extract) = Extract::of(ir, whole) {
            indexes.splice(..0, extract.path(ir));
            whole = extract.composite;
        } else if let Some(copy) = CopyObject::of(ir, whole) {
            whole = copy.source;
        } else {
            let load = Load::of(ir, whole)?;
            return (class_at_root(ir, load.pointer) == Some(StorageClass::Input)).then_some(Source {
                load,
                indexes,
                value,
            });
        }
    }
    None
}

fn point_at(ir: &mut Ir, Source { load, indexes, value }: &Source, anchor: Inst) -> Value {
    let mut pointer = load.pointer;
    if !indexes.is_empty() {
        let indexes: Vec<Value> = indexes.iter().map(|&at| ir.uint(at)).collect();
        let ty = ir.pointer_type(StorageClass::Input, ir.type_of(*value));
        pointer = Builder::before(anchor).carrying(load.pointer).chain(ir, ty, load.pointer, &indexes);
    }
    if [load.result, *value].into_iter().any(|value| is_non_uniform(ir, value)) {
        ir.mark_non_uniform(pointer);
    }
    pointer
}

fn is_non_uniform(ir: &Ir, value: Value) -> bool {
    ir.marks(value).intersects(Marks::NON_UNIFORM)
}

/// If `lane` is loaded from a vector in a local, takes it from a load of that vector instead.
fn load_whole_vector(ir: &mut Ir, lane: Value) -> Option<()> {
    let load = Load::of(ir, lane).filter(|load| local_of(ir, load.pointer).is_some())?;
    let path = Path::of(ir, load.pointer);
    let (&last, outer) = path.indexes().split_last()?;
    let ty = ir.chain_type(ir.pointee_of(path.root)?, outer.iter().copied())?;
    (ir.op_of(ty) == Op::TypeVector).then_some(())?;
    let (builder, pointer_type) = (Builder::before(load.inst), ir.pointer_type(StorageClass::Function, ty));
    let pointer = match outer {
        [] => path.root,
        _ => builder.carrying(load.pointer).chain(ir, pointer_type, path.root, outer),
    };
    let vector = builder.carrying(lane).load(ir, ty, pointer);
    ir.rewrite(load.inst, Op::VectorExtractDynamic, (vector, last));
    Some(())
}

/// If `lane` is extracted from a vector, makes that vector the operand. `None` if it is not.
fn extract_whole_vector(ir: &mut Ir, lane: Value) -> Option<()> {
    let extract = Extract::of(ir, lane)?;
    let path: Vec<u32> = extract.path(ir).collect();
    let (&last, outer) = path.split_last()?;
    let ty = ir.type_at(ir.type_of(extract.composite), outer.iter().copied())?;
    (ir.op_of(ty) == Op::TypeVector).then_some(())?;
    if !outer.is_empty() {
        let vector = Builder::before(extract.inst).carrying(lane).extract(ir, ty, extract.composite, outer);
        ir.rewrite(extract.inst, Op::CompositeExtract, (vector, last));
    }
    Some(())
}

/// Interpolation works lane by lane, so it can come before a `swizzle`. Adds the new calls to `work`.
fn interpolate_then_swizzle(ir: &mut Ir, inst: Inst, swizzle: Inst, work: &mut Vec<Inst>) -> Option<()> {
    let call = Extended::at(ir, inst)?;
    let sample_or_offset: Vec<Value> = call.operands(ir).skip(1).collect();
    let component = ir.lanes(ir[inst].value_type()).0;
    let mut parts: FxHashMap<Id, Id> = FxHashMap::default();
    for part in ir.values(swizzle).collect::<Vec<Value>>() {
        let ty = ir.type_of(part);
        // A constant is the same everywhere in the pixel.
        if ir.lanes(ty).0 == component && !ir.is_global(part) && !parts.contains_key(&part.into()) {
            let operands = (call.import, call.number, part, &sample_or_offset);
            let interpolated = Builder::replacing(ir, inst).value(ir, Op::ExtInst, ty, operands);
            if is_non_uniform(ir, call.result) {
                ir.mark_non_uniform(interpolated);
            }
            parts.insert(part.into(), interpolated.into());
            work.push(ir.def(interpolated));
        }
    }
    let operands = ir.words(swizzle).to_vec();
    ir.rewrite(inst, ir[swizzle].op, &operands);
    ir.map_ids(inst, |id| parts.get(&id).copied().unwrap_or(id));
    Some(())
}
