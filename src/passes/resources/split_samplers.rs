//! `--split-combined-image-sampler`: each sampled image that is a variable or a parameter becomes an image and a
//! sampler, which are joined again where they are used.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::{is_chain, root};
use crate::error::Result;
use crate::grammar::{Op, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};
use crate::passes::Run;

/// An image and a sampler.
type Halves = [Id; 2];

#[derive(Default)]
struct Splitter {
    /// Sampled images, and arrays of and `UniformConstant` pointers to these, with their halves once they are made.
    types: FxHashMap<Id, Option<Halves>>,
    values: FxHashMap<Id, Halves>,
    /// What goes at the end, with what debug information gets in its place.
    obsolete: Vec<(Id, Id)>,
}

pub fn split(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let mut splitter = Splitter::default();
    let globals: Vec<Inst> = ir.section(Section::Globals).collect();
    for &inst in &globals {
        if ir[inst].op == Op::TypeSampledImage || splitter.types.contains_key(&inner_type(ir, ir[inst].result)) {
            splitter.types.insert(ir[inst].result, None);
        } else if ir[inst].op == Op::Variable && splitter.types.contains_key(&ir[inst].ty) {
            splitter.split_definition(ir, inst);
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
    super::replace_in_interfaces(ir, |id| splitter.values.get(&id).map(|halves| halves.to_vec()));
    splitter.obsolete.iter().for_each(|&(old, new)| ir.replace(old, new));
    splitter.remove_unused_types(ir, &globals);
    Ok(())
}

/// What an array holds, or a `UniformConstant` pointer points to; 0 for any other type.
fn inner_type(ir: &Ir, ty: Id) -> Id {
    match ir.storage_class(ty) {
        Some(StorageClass::UniformConstant) => ir.pointee(ty),
        _ if ir.is_array(ty) => ir.part_type(ty, 0),
        _ => 0,
    }
}

impl Splitter {
    /// For a type in `self.types`.
    fn half_types(&mut self, ir: &mut Ir, mut ty: Id) -> Halves {
        let mut outer = Vec::new();
        let mut halves = loop {
            match (self.types.get(&ty), inner_type(ir, ty)) {
                (Some(&Some(halves)), _) => break halves,
                (_, 0) => break [ir.arg_of(ty, 0), ir.intern(Op::TypeSampler, 0, &[])],
                (_, inner) => outer.push(std::mem::replace(&mut ty, inner)),
            }
        };
        for ty in outer.into_iter().rev() {
            let (mut args, at) = (ir.args(ir.def(ty)).to_vec(), usize::from(!ir.is_array(ty)));
            halves = halves.map(|half| {
                args[at] = half;
                ir.intern(ir.op_of(ty), 0, &args)
            });
            self.types.insert(ty, Some(halves));
        }
        halves
    }

    /// Puts two copies before the instruction, each of one half of its type, and on one half of its first operand.
    fn split_definition(&mut self, ir: &mut Ir, inst: Inst) {
        let (id, op) = (ir[inst].result, ir[inst].op);
        let types = self.half_types(ir, ir[inst].ty);
        let is_declaration = matches!(op, Op::Variable | Op::FunctionParameter);
        let bases = self.values.get(&ir.arg(inst, 0)).copied().filter(|_| !is_declaration);
        let halves = [(0, "image"), (1, "sampler")].map(|(half, suffix)| {
            let mut args = ir.args(inst).to_vec();
            match bases {
                Some(bases) => args[0] = bases[half],
                None => args.truncate(1),
            }
            let new = if op == Op::Variable {
                let variable = ir.add(Section::Globals, op, types[half], &args);
                ir[variable].result
            } else {
                ir.insert_before(inst, op, types[half], &args)
            };
            ir.copy_decorations(id, new, |_| true);
            if let Some(name) = ir.name(id).filter(|_| is_declaration) {
                ir.add_name(new, &format!("{name}_{suffix}"));
            }
            new
        });
        self.values.insert(id, halves);
        if !is_declaration && ir.op_of(ir[inst].ty) == Op::TypeSampledImage {
            ir.rewrite(inst, Op::SampledImage, &halves);
        } else {
            self.obsolete.push((id, halves[0]));
        }
    }

    /// The error is the value that cannot be split.
    fn visit(&mut self, ir: &mut Ir, inst: Inst) -> Result<(), Id> {
        let (op, id) = (ir[inst].op, ir[inst].result);
        let is_combined = self.types.contains_key(&ir[inst].ty);
        let is_access = is_chain(op) || matches!(op, Op::Load | Op::CompositeExtract);
        match self.values.get(&ir.arg(inst, 0)).copied() {
            _ if is_combined && op == Op::FunctionParameter => self.split_definition(ir, inst),
            Some(_) if is_combined && is_access => self.split_definition(ir, inst),
            Some(halves) if op == Op::CopyObject => {
                if ir.marks(id).any(Marks::NON_UNIFORM) {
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

    fn split_arguments(&mut self, ir: &mut Ir, call: Inst) -> Result<(), Id> {
        let mut args = vec![ir.arg(call, 0)];
        for at in 1..ir.arg_count(call) {
            let id = ir.arg(call, at);
            let def = ir.def(root(ir, id));
            match self.values.get(&id) {
                Some(halves) => args.extend(halves),
                None if !self.types.contains_key(&ir.type_of(id)) => args.push(id),
                None if ir[def].op == Op::SampledImage => args.extend(ir.arg_ids(def)),
                None if ir[def].op == Op::Undef => {
                    args.extend(self.half_types(ir, ir.type_of(id)).map(|ty| ir.undef(ty)))
                }
                None => return Err(id),
            }
        }
        if args.len() != ir.arg_count(call) {
            ir.rewrite(call, Op::FunctionCall, &args);
        }
        Ok(())
    }

    /// An `OpSampledImage` must be in the block of its user, and cannot be chosen at run time or passed on.
    fn join_operands(&mut self, ir: &mut Ir, inst: Inst) -> Result<(), Id> {
        use Op::*;
        let is_passed_on =
            matches!(ir[inst].op, Phi | Select | ReturnValue | Store | CompositeConstruct | CompositeInsert);
        for at in 0..ir.arg_count(inst) {
            let (id, def) = (ir.arg(inst, at), ir.def(ir.arg(inst, at)));
            let Some(halves) = self.values.get(&id).filter(|_| ir.arg_kinds(inst)[at].is_id()) else { continue };
            if ir.op_of(ir[def].ty) != Op::TypeSampledImage || is_passed_on {
                return Err(id);
            }
            if ir[def].op != Op::SampledImage || ir.block_of(def) != ir.block_of(inst) {
                let joined = ir.insert_before(inst, Op::SampledImage, ir[def].ty, halves);
                ir.copy_decorations(id, joined, |_| true);
                if halves.iter().any(|&half| ir.marks(half).any(Marks::NON_UNIFORM)) {
                    ir.mark_non_uniform(joined);
                }
                ir.set_arg(inst, at, joined);
            }
        }
        Ok(())
    }

    fn split_signature(&mut self, ir: &mut Ir, inst: Inst) {
        if ir[inst].op != Op::TypeFunction || !ir.arg_ids(inst).skip(1).any(|ty| self.types.contains_key(&ty)) {
            return;
        }
        let mut args = vec![ir.arg(inst, 0)];
        for ty in ir.args_from(inst, 1).to_vec() {
            if self.types.contains_key(&ty) { args.extend(self.half_types(ir, ty)) } else { args.push(ty) }
        }
        super::rewrite_type(ir, inst, &args);
    }

    /// Arrays of sampled images, and pointers to them.
    fn remove_unused_types(&self, ir: &mut Ir, globals: &[Inst]) {
        let is_candidate =
            |ir: &Ir, inst: Inst| inner_type(ir, ir[inst].result) != 0 && self.types.contains_key(&ir[inst].result);
        let mut used = SideTable::<bool>::default();
        for inst in ir.all_insts().filter(|&inst| !is_candidate(ir, inst) && !ir.is_attachment(inst)) {
            ir.arg_ids(inst).chain([ir[inst].ty]).for_each(|id| used.set(id, true));
        }
        for &inst in globals.iter().rev() {
            match (is_candidate(ir, inst), used.get(ir[inst].result)) {
                (true, true) => used.set(inner_type(ir, ir[inst].result), true),
                (true, false) => ir.remove(inst),
                (false, _) => {}
            }
        }
    }
}
