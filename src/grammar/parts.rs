//! The parts that the specification lays a module out in.

use super::Op;

/// A module's parts, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    #[default]
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    SamplerAddressing,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Processes,
    Annotations,
    Globals,
    /// Functions without a body.
    Declarations,
    Definitions,
    Graphs,
}

impl Part {
    /// The part for an opcode that only one can hold, up to the annotations.
    pub const fn of(op: Op) -> Option<Part> {
        Some(match op {
            Op::Capability | Op::ConditionalCapabilityINTEL => Part::Capabilities,
            Op::Extension | Op::ConditionalExtensionINTEL => Part::Extensions,
            Op::ExtInstImport => Part::Imports,
            Op::MemoryModel => Part::MemoryModel,
            Op::SamplerImageAddressingModeNV => Part::SamplerAddressing,
            Op::EntryPoint | Op::ConditionalEntryPointINTEL => Part::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Part::Modes,
            Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Part::Sources,
            Op::Name | Op::MemberName => Part::Names,
            Op::ModuleProcessed => Part::Processes,
            _ if op.is_annotation() => Part::Annotations,
            _ => return None,
        })
    }
}
