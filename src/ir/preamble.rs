//! Capabilities, extensions, imports and entry points.

use super::{Func, Id, Inst, Ir, Section};
use crate::binary::{encode_string, string_bytes, string_len};
use crate::grammar::{AddressingModel, ExtSet, Kind, Op, version};

#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    pub inst: Inst,
    pub model: u32,
    pub func: Func,
    /// The operand at which its interface starts.
    pub interface_start: usize,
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
    pub fn has_capability(&self, wanted: u32) -> bool {
        // The grammar's implications are a few levels deep, whatever the input.
        fn implies(capability: u32, wanted: u32) -> bool {
            let implied = Kind::Capability.enumerant(capability).map_or(&[][..], |e| e.needs.capabilities);
            capability == wanted || implied.iter().any(|&other| implies(other, wanted))
        }
        let declared = self.section(Section::Capabilities);
        let mut declared = declared.map(|inst| self.arg(inst, usize::from(self[inst].op != Op::Capability)));
        declared.clone().any(|capability| capability == wanted) || declared.any(|other| implies(other, wanted))
    }

    pub fn add_capability(&mut self, capability: u32) {
        if !self.has_capability(capability) {
            self.add(Section::Capabilities, Op::Capability, 0, &[capability]);
        }
    }

    /// The `OpExtension` of that name.
    pub fn extension(&self, name: &str) -> Option<Inst> {
        self.section(Section::Extensions).find(|&inst| string_bytes(self.args(inst)).eq(name.bytes()))
    }

    pub fn add_extension(&mut self, name: &str) {
        if self.extension(name).is_none() {
            let mut args = Vec::new();
            encode_string(name.as_bytes(), &mut args);
            self.add(Section::Extensions, Op::Extension, 0, &args);
        }
    }

    pub fn remove_extension(&mut self, name: &str) {
        let named = self.section(Section::Extensions).filter(|&inst| string_bytes(self.args(inst)).eq(name.bytes()));
        named.collect::<Vec<_>>().into_iter().for_each(|inst| self.remove(inst));
    }

    /// The result of each `OpExtInstImport`, with its set.
    pub fn imports(&self) -> &[(Id, ExtSet)] {
        &self.imports
    }

    pub fn find_import(&self, set: ExtSet) -> Option<Id> {
        self.imports.iter().find(|&&(_, other)| other == set).map(|&(id, _)| id)
    }

    /// The import of a set whose name has no version in it, made if it is missing.
    pub fn import(&mut self, set: ExtSet) -> Id {
        self.find_import(set).unwrap_or_else(|| {
            let mut args = Vec::new();
            encode_string(set.info().import.as_bytes(), &mut args);
            let inst = self.add(Section::Imports, Op::ExtInstImport, 0, &args);
            self.imports.push((self[inst].result, set));
            self[inst].result
        })
    }

    /// The `OpMemoryModel`.
    pub fn memory_model(&self) -> Inst {
        self.section(Section::MemoryModel).next().unwrap_or(Inst::NONE)
    }

    /// Whether pointers of any storage class are addresses, open to arithmetic and casts.
    pub fn has_physical_addresses(&self) -> bool {
        matches!(self.arg(self.memory_model(), 0), AddressingModel::Physical32 | AddressingModel::Physical64)
    }

    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint> + Clone {
        self.section(Section::EntryPoints).filter_map(|inst| {
            let first = usize::from(self[inst].op == Op::ConditionalEntryPointINTEL);
            let interface_start = first + 2 + string_len(self.args_from(inst, first + 2))?;
            let func = self.function(self.arg(inst, first + 1))?;
            Some(EntryPoint { inst, model: self.arg(inst, first), func, interface_start })
        })
    }

    /// The execution model, if there are entry points and they all have the same.
    pub fn execution_model(&self) -> Option<u32> {
        let mut models = self.entry_points().map(|entry| entry.model);
        models.next().filter(|&first| models.all(|model| model == first))
    }

    pub fn interface(&self, entry: EntryPoint) -> &[Id] {
        self.args_from(entry.inst, entry.interface_start)
    }

    pub fn set_interface(&mut self, entry: EntryPoint, interface: &[Id]) {
        if self.interface(entry) != interface {
            let args = [&self.args(entry.inst)[..entry.interface_start], interface].concat();
            self.rewrite(entry.inst, self[entry.inst].op, &args);
        }
    }
}
