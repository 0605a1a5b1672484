//! One of the two modules, described without its ids.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::DiffOptions;
use crate::binary::{Id, IdMap, Inst, Module, string_len};
use crate::grammar::Decoration::{Binding, BuiltIn, Component, DescriptorSet, LinkageAttributes, Location, SpecId};
use crate::grammar::Op;
use crate::text::blocks::arrange;

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Hashes of what an id is. One that is 0 says nothing.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Its definition and its decorations, through all that they refer to.
    pub content: u64,
    /// Its `OpName`.
    pub name: u64,
    pub member_names: u64,
    /// How the application or another stage finds it: by binding, location, entry point's name and the like.
    pub role: u64,
}

pub struct Side<'a> {
    pub module: Module<'a>,
    /// The instructions, with each function's blocks in the order in which control flow reads.
    pub order: Vec<usize>,
    /// Where each function is in `order`.
    pub functions: FxHashMap<Id, Range<usize>>,
    /// The ids that are defined outside functions, and the functions.
    pub globals: Vec<Id>,
    /// Those, and the local variables: the ids whose place means nothing.
    is_loose: IdMap<bool>,
    pub facts: IdMap<Facts>,
}

impl<'a> Side<'a> {
    pub fn new(module: Module<'a>, options: &DiffOptions) -> Side<'a> {
        let (is_loose, facts) = (module.id_map(), module.id_map());
        let mut side =
            Side { module, order: Vec::new(), functions: FxHashMap::default(), globals: Vec::new(), is_loose, facts };
        side.find_functions();
        side.read_annotations(options);
        side.hash_contents();
        side
    }

    pub fn is_loose(&self, id: Id) -> bool {
        self.is_loose.get(id)
    }

    pub fn op_of(&self, id: Id) -> Option<Op> {
        self.module.def(id).map(|inst| inst.op)
    }

    /// From `OpFunction` to `OpFunctionEnd`.
    pub fn code(&self, function: Id) -> impl Iterator<Item = &Inst> + Clone {
        let places = self.functions.get(&function).cloned().unwrap_or_default();
        self.order[places].iter().map(|&at| &self.module.insts[at])
    }

    /// The opcode, the type and the operands, with each id as `stand_in` gives it.
    pub fn hash_with(&self, inst: &Inst, stand_in: impl Fn(Id) -> u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        (inst.op as u32, stand_in(inst.ty)).hash(&mut hasher);
        // The order of a phi's pairs means nothing.
        if inst.op == Op::Phi {
            self.module.arg_ids(inst).map(stand_in).fold(0, u64::wrapping_add).hash(&mut hasher);
        } else {
            for (&word, kind) in self.module.args(inst).iter().zip(self.module.arg_kinds(inst)) {
                hasher.write_u64(if kind.is_id() { stand_in(word) } else { word.into() });
            }
        }
        hasher.finish()
    }

    fn find_functions(&mut self) {
        let (insts, mut at) = (&self.module.insts, 0);
        while let Some(inst) = insts.get(at) {
            self.globals.extend((inst.result != 0).then_some(inst.result));
            let length = match inst.op {
                Op::Function => {
                    insts[at..].iter().position(|inst| inst.op == Op::FunctionEnd).unwrap_or(insts.len() - at - 1)
                }
                _ => 0,
            };
            let (last, body) = (at + length, (at..at + length).find(|&at| insts[at].op == Op::Label));
            self.order.extend(at..body.unwrap_or(last));
            if let Some(body) = body {
                let (blocks, order) = arrange(&self.module, body..last);
                self.order.extend(order.iter().flat_map(|&block| blocks[block].insts.clone()));
            }
            self.order.push(last);
            if inst.op == Op::Function {
                self.functions.insert(inst.result, at..last + 1);
            }
            at = last + 1;
        }
        let variables = insts.iter().filter(|inst| inst.op.is_variable()).map(|inst| inst.result);
        variables.chain(self.globals.iter().copied()).for_each(|id| self.is_loose.set(id, true));
    }

    /// Sums make the order of the annotations count for nothing.
    fn read_annotations(&mut self, options: &DiffOptions) {
        let add = |sum: &mut u64, part: u64| *sum = sum.wrapping_add(part);
        for inst in &self.module.insts {
            match (inst.op, self.module.args(inst)) {
                (Op::Name, &[id, ref name @ ..]) if name != [0] => self.facts.get_mut(id).name = hash(name),
                (Op::MemberName, &[id, ref name @ ..]) => add(&mut self.facts.get_mut(id).member_names, hash(name)),
                (Op::EntryPoint, &[model, id, ref rest @ ..]) => {
                    add(&mut self.facts.get_mut(id).role, hash((model, &rest[..string_len(rest).unwrap_or(0)])));
                }
                (Op::Decorate, [_, DescriptorSet | Binding, ..]) if options.ignore_set_binding => {}
                (Op::Decorate, [_, Location | Component, ..]) if options.ignore_location => {}
                (
                    Op::Decorate | Op::DecorateString | Op::MemberDecorate | Op::MemberDecorateString,
                    &[id, ref rest @ ..],
                ) => {
                    let facts = self.facts.get_mut(id);
                    add(&mut facts.content, hash((inst.op as u32, rest)));
                    if let (
                        Op::Decorate,
                        [DescriptorSet | Binding | Location | Component | BuiltIn | SpecId | LinkageAttributes, ..],
                    ) = (inst.op, rest)
                    {
                        let variable = self.module.def(id).filter(|def| def.op.is_variable());
                        add(&mut facts.role, hash((rest, variable.map(|variable| self.module.args(variable)[0]))));
                    }
                }
                _ => {}
            }
        }
    }

    fn hash_contents(&mut self) {
        let mut is_done: IdMap<bool> = self.module.id_map();
        for &at in &self.order {
            let inst = &self.module.insts[at];
            // Whether a callee comes before its caller must not show.
            let known = |id: Id| if is_done.get(id) { self.facts.get(id).content } else { 0 };
            if inst.result != 0 {
                let content = hash((self.facts.get(inst.result).content, self.hash_with(inst, known)));
                self.facts.get_mut(inst.result).content = content;
                is_done.set(inst.result, inst.op != Op::Function);
            }
        }
        for &function in self.functions.keys() {
            let known = |id: Id| if is_done.get(id) { self.facts.get(id).content } else { 0 };
            let code = self.code(function).filter(|inst| !inst.op.is_variable());
            let content = code.fold(0, |sum: u64, inst| hash((sum, self.hash_with(inst, known))));
            self.facts.get_mut(function).content = content;
        }
    }
}
