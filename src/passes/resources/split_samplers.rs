//! `--split-combined-image-sampler`: each sampled image that is a variable or a parameter becomes an image and a
//! sampler, which are joined again where they are used.

use rustc_hash::FxHashMap;

use super::declarations::{declared_type, replace_in_interfaces, set_parameters};
use crate::analysis::memory::{is_chain, root};
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{ArrayType, Call, FunctionType, SampledImage, SampledImageType};
use crate::ir::{Builder, Field, Id, Inst, Ir, Marks, Section, StorageClass, Type, Value};
use crate::passes::Run;
use crate::support::tables::SideTable;

/// An image and a sampler.
type Halves<T> = [T; 2];

#[derive(Default)]
struct Splitter {
    /// Sampled images, and arrays of and `UniformConstant` pointers to these, with their halves once they are made.
    types: FxHashMap<Type, Option<Halves<Type>>>,
    values: FxHashMap<Value, Halves<Value>>,
    /// The values that are removed once all is split, each with the one that debug information gets in its place.
    obsolete: Vec<(Value, Value)>,
}

pub fn split(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut splitter = Splitter::default();
    let globals: Vec<Inst> = ir.section(Section::Globals).collect();
    for &inst in &globals {
        if let Some(ty) = declared_type(ir, inst) {
            if ir[inst].op == Op::TypeSampledImage || splitter.is_combined(inner_type(ir, ty)) {
                splitter.types.insert(ty, None);
            }
        } else if ir[inst].op == Op::Variable && splitter.is_combined(ir[inst].ty()) {
            splitter.split_definition(ir, inst, None);
        }
    }
    if splitter.types.is_empty() {
        return Ok(());
    }
    for func in ir.functions().collect::<Vec<_>>() {
        for inst in ir.function_insts(func).collect::<Vec<_>>() {
            splitter.visit(ir, inst).map_err(|id| {
                run.error(format!(
                    "the sampled image {} cannot be split where {} uses it",
                    ir.describe(id),
                    ir[inst].op
                ))
            })?;
        }
    }
    for &inst in &globals {
        splitter.split_signature(ir, inst);
    }
    replace_in_interfaces(ir, |id| splitter.values.get(&id).map(|halves| halves.to_vec()));
    splitter.obsolete.iter().for_each(|&(old, new)| ir.replace(old, new));
    splitter.remove_unused_types(ir, &globals);
    Ok(())
}

/// What an array holds, or a `UniformConstant` pointer points to.
fn inner_type(ir: &Ir, ty: Type) -> Option<Type> {
    match ir.storage_class(ty) {
        Some(StorageClass::UniformConstant) => ir.pointee(ty),
        _ => ArrayType::of(ir, ty).map(|array| array.element),
    }
}

impl Splitter {
    fn is_combined(&self, ty: impl Into<Option<Type>>) -> bool {
        ty.into().is_some_and(|ty| self.types.contains_key(&ty))
    }

    /// For a type in `self.types`.
    fn half_types(&mut self, ir: &mut Ir, mut ty: Type) -> Halves<Type> {
        let mut outer = Vec::new();
        let mut halves = loop {
            match (self.types.get(&ty), inner_type(ir, ty)) {
                (Some(&Some(halves)), _) => break halves,
                (_, Some(inner)) => outer.push(std::mem::replace(&mut ty, inner)),
                (_, None) => {
                    let image = SampledImageType::of(ir, ty).map_or(ty, |sampled| sampled.image);
                    break [image, ir.intern_type(Op::TypeSampler, ())];
                }
            }
        };
        for ty in outer.into_iter().rev() {
            halves = halves.map(|half| match ir.storage_class(ty) {
                Some(class) => ir.pointer_type(class, half),
                None => ir.array_of(ty, half),
            });
            self.types.insert(ty, Some(halves));
        }
        halves
    }

    /// Makes two copies of the instruction, each with one half of its type. An access has `bases`, the halves of its
    /// first operand, and each copy takes one. A variable or a parameter has none.
    fn split_definition(&mut self, ir: &mut Ir, inst: Inst, bases: Option<Halves<Value>>) {
        let (id, op, ty) = (ir[inst].value(), ir[inst].op, ir[inst].value_type());
        let types = self.half_types(ir, ty);
        let is_declaration = bases.is_none();
        // A variable keeps its storage class, and loses its initializer.
        let (first, rest) = ir.words(inst).split_at_checked(1).unwrap_or_default();
        let shared = if is_declaration { first } else { rest }.to_vec();
        let place = if op == Op::Variable { Builder::in_section(Section::Globals) } else { Builder::before(inst) };
        let halves = [(0, "image"), (1, "sampler")].map(|(half, suffix)| {
            let new = place.value(ir, op, types[half], (bases.map(|bases| bases[half]), &shared));
            ir.copy_decorations(id, new, |_| true);
            if let Some(name) = ir.name(id).filter(|_| is_declaration) {
                ir.add_name(new, &format!("{name}_{suffix}"));
            }
            new
        });
        self.values.insert(id, halves);
        if !is_declaration && ir.op_of(ty) == Op::TypeSampledImage {
            ir.rewrite(inst, Op::SampledImage, halves);
        } else {
            self.obsolete.push((id, halves[0]));
        }
    }

    /// The error is the value that cannot be split.
    fn visit(&mut self, ir: &mut Ir, inst: Inst) -> Result<(), Value> {
        let (op, is_combined) = (ir[inst].op, self.is_combined(ir[inst].ty()));
        let is_access = is_chain(op) || matches!(op, Op::Load | Op::CompositeExtract);
        let bases = ir.values(inst).next().and_then(|base| self.values.get(&base)).copied();
        match bases {
            _ if is_combined && op == Op::FunctionParameter => self.split_definition(ir, inst, None),
            Some(_) if is_combined && is_access => self.split_definition(ir, inst, bases),
            Some(halves) if op == Op::CopyObject => {
                let id = ir[inst].value();
                if ir.marks(id).intersects(Marks::NON_UNIFORM) {
                    halves.into_iter().for_each(|half| ir.mark_non_uniform(half));
                }
                self.values.insert(id, halves);
                self.obsolete.push((id, halves[0]));
            }
            _ if op == Op::FunctionCall => return self.split_arguments(ir, inst),
            _ if !ir.only_describes(inst) => return self.join_operands(ir, inst),
            _ => {}
        }
        Ok(())
    }

    fn split_arguments(&mut self, ir: &mut Ir, inst: Inst) -> Result<(), Value> {
        let Some(call) = Call::at(ir, inst) else { return Ok(()) };
        let (old, mut new): (Vec<Value>, Vec<Value>) = (call.arguments(ir).collect(), Vec::new());
        for &argument in &old {
            let (source, ty) = (root(ir, argument), ir.type_of(argument));
            match (self.values.get(&argument), SampledImage::of(ir, source)) {
                (Some(halves), _) => new.extend(halves),
                _ if !self.is_combined(ty) => new.push(argument),
                (_, Some(joined)) => new.extend([joined.image, joined.sampler]),
                _ if ir.op_of(source) == Op::Undef => new.extend(self.half_types(ir, ty).map(|half| ir.undef(half))),
                _ => return Err(argument),
            }
        }
        if new.len() != old.len() {
            ir.rewrite(inst, Op::FunctionCall, (call.function, &new));
        }
        Ok(())
    }

    /// An `OpSampledImage` must be in the block of its user, and cannot be chosen at run time or passed on.
    fn join_operands(&mut self, ir: &mut Ir, inst: Inst) -> Result<(), Value> {
        use Op::*;
        let is_passed_on =
            matches!(ir[inst].op, Phi | Select | ReturnValue | Store | CompositeConstruct | CompositeInsert);
        for at in 0..ir.word_count(inst) {
            let Some(id) = ir.operand::<Value>(inst, at) else { continue };
            let Some(&halves) = self.values.get(&id) else { continue };
            let (def, ty) = (ir.def(id), ir.type_of(id));
            if ir.op_of(ty) != Op::TypeSampledImage || is_passed_on {
                return Err(id);
            }
            if ir[def].op != Op::SampledImage || ir.block_of(def) != ir.block_of(inst) {
                let joined = Builder::before(inst).value(ir, Op::SampledImage, ty, halves);
                ir.copy_decorations(id, joined, |_| true);
                if halves.iter().any(|&half| ir.marks(half).intersects(Marks::NON_UNIFORM)) {
                    ir.mark_non_uniform(joined);
                }
                ir.set(inst, Field::at(at), joined);
            }
        }
        Ok(())
    }

    fn split_signature(&mut self, ir: &mut Ir, inst: Inst) {
        let takes_combined = |signature: &FunctionType| signature.parameters(ir).any(|ty| self.is_combined(ty));
        let Some(signature) = FunctionType::at(ir, inst).filter(takes_combined) else { return };
        let mut parameters = Vec::new();
        for ty in signature.parameters(ir).collect::<Vec<_>>() {
            if self.is_combined(ty) { parameters.extend(self.half_types(ir, ty)) } else { parameters.push(ty) }
        }
        set_parameters(ir, signature, &parameters);
    }

    /// Removes the arrays of sampled images, and the pointers to either, that nothing uses any more.
    fn remove_unused_types(&self, ir: &mut Ir, globals: &[Inst]) {
        let candidate = |ir: &Ir, inst: Inst| {
            let ty = declared_type(ir, inst).filter(|&ty| self.is_combined(ty))?;
            Some((ty, inner_type(ir, ty)?))
        };
        let mut used = SideTable::<Id, bool>::default();
        for inst in ir.all_insts().filter(|&inst| candidate(ir, inst).is_none() && ir.attached_to(inst).is_none()) {
            ir.ids(inst).chain(ir[inst].ty().map(Id::from)).for_each(|id| used.set(id, true));
        }
        for &inst in globals.iter().rev() {
            match candidate(ir, inst) {
                Some((ty, inner)) if used.get(ty) => used.set(inner, true),
                Some(_) => ir.remove(inst),
                None => {}
            }
        }
    }
}
