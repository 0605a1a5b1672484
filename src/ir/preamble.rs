//! Capabilities, extensions, imports and entry points.

use super::view::Models;
use super::{AddressingModel, Builder, Capability, ExecutionModel, Func, Id, Inst, Ir, Operand, Section, Value};
use crate::binary::{encode_string, string_bytes, string_len};
use crate::grammar::{ExtSet, Kind, Op, version};

#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    pub inst: Inst,
    pub model: ExecutionModel,
    pub func: Func,
    /// The operand at which its interface starts.
    interface_start: usize,
}

impl Ir {
    /// Whether the module is SPIR-V 1.`minor` or later.
    pub fn is_at_least(&self, minor: u32) -> bool {
        self.header.version >= version(1, minor)
    }

    /// Makes the module SPIR-V 1.`minor`, unless it is later.
    pub fn raise_version(&mut self, minor: u32) {
        self.header.version = self.header.version.max(version(1, minor));
    }

    /// Whether the capability is declared, or implied by one that is. It walks the declarations, so keep the answer.
    pub fn has_capability(&self, wanted: Capability) -> bool {
        let wanted = wanted.word();
        // The grammar's implications are a few levels deep, whatever the input.
        fn implies(capability: u32, wanted: u32) -> bool {
            let implied = Kind::Capability.enumerant(capability).map_or(&[][..], |e| e.needs.capabilities);
            capability == wanted || implied.iter().any(|&other| implies(other, wanted))
        }
        let declared = self.section(Section::Capabilities);
        let mut declared =
            declared.map(|inst| self.required::<u32>(inst, usize::from(self[inst].op != Op::Capability)));
        declared.clone().any(|capability| capability == wanted) || declared.any(|other| implies(other, wanted))
    }

    pub fn add_capability(&mut self, capability: Capability) {
        if !self.has_capability(capability) {
            Builder::in_section(Section::Capabilities).effect(self, Op::Capability, capability);
        }
    }

    /// The `OpExtension` of that name.
    fn extension(&self, name: &str) -> Option<Inst> {
        self.section(Section::Extensions).find(|&inst| string_bytes(self.words(inst)).eq(name.bytes()))
    }

    pub fn add_extension(&mut self, name: &str) {
        if self.extension(name).is_none() {
            let mut words = Vec::new();
            encode_string(name.as_bytes(), &mut words);
            Builder::in_section(Section::Extensions).effect(self, Op::Extension, &words);
        }
    }

    pub fn remove_extension(&mut self, name: &str) {
        let named = self.section(Section::Extensions).filter(|&inst| string_bytes(self.words(inst)).eq(name.bytes()));
        named.collect::<Vec<_>>().into_iter().for_each(|inst| self.remove(inst));
    }

    /// The result of each `OpExtInstImport`, with its set.
    pub fn imports(&self) -> &[(Id, ExtSet)] {
        &self.imports
    }

    fn find_import(&self, set: ExtSet) -> Option<Id> {
        self.imports.iter().find(|&&(_, other)| other == set).map(|&(id, _)| id)
    }

    /// The import of a set whose name has no version in it, made if it is missing.
    pub fn import(&mut self, set: ExtSet) -> Id {
        self.find_import(set).unwrap_or_else(|| {
            let mut words = Vec::new();
            encode_string(set.info().import.as_bytes(), &mut words);
            let inst = Builder::in_section(Section::Imports).effect(self, Op::ExtInstImport, &words);
            self.imports.push((self[inst].id(), set));
            self[inst].id()
        })
    }

    /// The `OpMemoryModel`.
    pub fn models(&self) -> Option<Models> {
        Models::at(self, self.section(Section::MemoryModel).next()?)
    }

    /// Whether pointers of any storage class are addresses, open to arithmetic and casts.
    pub fn has_physical_addresses(&self) -> bool {
        self.models().is_some_and(|models| {
            matches!(models.addressing, AddressingModel::Physical32 | AddressingModel::Physical64)
        })
    }

    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint> + Clone {
        self.section(Section::EntryPoints).filter_map(|inst| {
            let first = usize::from(self[inst].op == Op::ConditionalEntryPointINTEL);
            let interface_start = first + 2 + string_len(self.words_from(inst, first + 2))?;
            let func = self.function(self.required(inst, first + 1))?;
            Some(EntryPoint { inst, model: self.required(inst, first), func, interface_start })
        })
    }

    /// Whether any entry point has this model.
    #[inline]
    pub fn has_stage(&self, model: ExecutionModel) -> bool {
        let place = |inst: Inst| usize::from(self[inst].op == Op::ConditionalEntryPointINTEL);
        self.section(Section::EntryPoints).any(|inst| self.required::<ExecutionModel>(inst, place(inst)) == model)
    }

    /// The execution model, if there are entry points and they all have the same.
    pub fn execution_model(&self) -> Option<ExecutionModel> {
        let mut models = self.entry_points().map(|entry| entry.model);
        models.next().filter(|&first| models.all(|model| model == first))
    }

    /// The variables that the entry point lists.
    pub fn interface(&self, entry: EntryPoint) -> impl Iterator<Item = Value> + Clone {
        self.words_from(entry.inst, entry.interface_start).iter().map(|&word| self.decode(word))
    }

    pub fn set_interface(&mut self, entry: EntryPoint, interface: &[Value]) {
        let (head, listed) = self.words(entry.inst).split_at(entry.interface_start);
        if !listed.iter().copied().eq(interface.iter().map(|variable| variable.0)) {
            let head = head.to_vec();
            self.rewrite(entry.inst, self[entry.inst].op, (&head, interface));
        }
    }
}
