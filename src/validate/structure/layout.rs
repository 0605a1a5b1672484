//! The logical layout: the order of a module's sections, and the nesting of functions, blocks and graphs.

use std::hint::select_unpredictable;

use super::{environment, limits};
use crate::grammar::Part;
use crate::grammar::{ClDebugInfo, OPS, ShaderDebugInfo, table};
use crate::validate::prelude::*;

impl Part {
    fn name(self) -> &'static str {
        match self {
            Part::Capabilities => "capabilities",
            Part::Extensions => "extensions",
            Part::Imports => "instruction set imports",
            Part::MemoryModel => "memory model",
            Part::SamplerAddressing => "sampler addressing mode",
            Part::EntryPoints => "entry points",
            Part::Modes => "execution modes",
            Part::Sources => "strings and sources",
            Part::Names => "names",
            Part::Processes => "OpModuleProcessed instructions",
            Part::Annotations => "annotations",
            Part::Globals => "types, constants and global variables",
            Part::Declarations | Part::Definitions => "functions",
            Part::Graphs => "graphs",
        }
    }
}

/// Where an instruction may stand.
#[derive(Clone, Copy)]
enum Place {
    Section(Part),
    /// Among the declarations, or in a block.
    DeclarationOrBlock,
    /// From the declarations on, but inside a function only in a block.
    NonSemantic,
    /// Among the annotations or the declarations.
    Alias,
    /// Anywhere from the declarations on.
    Line,
    /// In a function, whether in a block or not.
    Function,
    Block,
    /// Wherever its set and its number say.
    Extended,
}

static PLACES: [Place; OPS.len()] = table!(OPS, Place::Block, |info| place_of(info.op));

const fn place_of(op: Op) -> Place {
    if let Some(part) = Part::of(op) {
        return Place::Section(part);
    }
    Place::Section(match op {
        Op::TypeForwardPointer
        | Op::TypeStructContinuedINTEL
        | Op::ConstantCompositeContinuedINTEL
        | Op::SpecConstantCompositeContinuedINTEL
        | Op::GraphConstantARM
        | Op::AsmTargetINTEL
        | Op::AsmINTEL => Part::Globals,
        Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::Label => Part::Definitions,
        Op::GraphEntryPointARM | Op::GraphARM | Op::GraphInputARM | Op::GraphSetOutputARM | Op::GraphEndARM => {
            Part::Graphs
        }
        Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::PoisonKHR => return Place::DeclarationOrBlock,
        Op::ConstantPipeStorage => return Place::DeclarationOrBlock,
        Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => return Place::Alias,
        Op::Line | Op::NoLine => return Place::Line,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return Place::Extended,
        op if op.is_type() || op.is_constant() => Part::Globals,
        _ => return Place::Block,
    })
}

fn place_of_extended(v: &Validator, inst: &Inst) -> Place {
    use ClDebugInfo::{DebugDeclare, DebugNoScope, DebugScope, DebugValue};
    use ShaderDebugInfo::{DebugFunctionDefinition, DebugLine, DebugNoLine};
    match v.ext_inst(inst) {
        // The three sets number these four alike.
        Some((set, DebugScope | DebugNoScope | DebugDeclare | DebugValue)) if set.is_debug_info() => Place::Function,
        Some((ExtSet::ShaderDebugInfo, DebugLine | DebugNoLine | DebugFunctionDefinition)) => Place::Function,
        Some((set, _)) if set.is_debug_info() => Place::Section(Part::Globals),
        Some((set, _)) if set.is_non_semantic() => Place::NonSemantic,
        _ => Place::Block,
    }
}

/// A set of the ways in which an instruction can be routine: it is where it belongs, changes nothing in the layout, and
/// has no rule of its own in this phase. The low bits are for the module's parts, and `Definitions` stands for a block.
#[derive(Clone, Copy)]
pub struct Routine(u32);

impl Routine {
    const NEVER: Routine = Routine(0);
    const IN_BLOCK: Routine = Routine::among(Part::Definitions);
    // These hold only in a module that is too simple for the opcode's own rules to matter.
    const VARIABLE: Routine = Routine(1 << 16);
    const STRUCT: Routine = Routine(1 << 17);
    const EXTENDED: Routine = Routine(1 << 18);
    const CAPABILITY: Routine = Routine(1 << 19);

    const fn among(part: Part) -> Routine {
        Routine(1 << part as u32)
    }

    /// Every way that this module allows.
    pub fn allowed_in(v: &Validator) -> Routine {
        let when = |holds: bool, way: Routine| way.0 * u32::from(holds);
        let only_computes = v.module.imports.iter().all(|&(_, set)| set == ExtSet::Glsl);
        Routine(
            u32::from(u16::MAX)
                | when(!limits::may_have_too_many_variables(v), Routine::VARIABLE)
                | when(!limits::may_have_too_large_a_struct(v), Routine::STRUCT)
                | when(only_computes, Routine::EXTENDED)
                | when(environment::allows_every_capability(v), Routine::CAPABILITY),
        )
    }

    #[inline(always)]
    pub fn has(self, op: Op) -> bool {
        static BY_OPCODE: [Routine; OPS.len()] = table!(OPS, Routine::NEVER, |info| Routine::of(info.op));
        BY_OPCODE[op as usize].0 & self.0 != 0
    }

    const fn of(op: Op) -> Routine {
        match (op, place_of(op)) {
            (Op::SelectionMerge | Op::LoopMerge | Op::TypeForwardPointer | Op::SourceContinued, _) => Routine::NEVER,
            // These always refer forward.
            (_, Place::Section(Part::EntryPoints | Part::Modes)) => Routine::NEVER,
            (Op::Variable, _) => Routine::VARIABLE,
            (Op::TypeStruct, _) => Routine::STRUCT,
            (Op::ExtInst, _) => Routine::EXTENDED,
            (Op::Capability, _) => Routine::CAPABILITY,
            (_, Place::Block | Place::Line) if !op.is_terminator() => Routine::IN_BLOCK,
            (_, Place::Section(part)) if is_plain_list(part) => Routine::among(part),
            _ => Routine::NEVER,
        }
    }
}

/// Whether a part holds any number of its instructions, and asks nothing else of the layout.
const fn is_plain_list(part: Part) -> bool {
    use Part::*;
    matches!(part, Extensions | Imports | EntryPoints | Modes | Sources | Names | Annotations | Globals)
}

/// The part that each opcode belongs to, if that is a plain list, and otherwise the first.
static PLAIN_LISTS: [Part; OPS.len()] = table!(OPS, Part::Capabilities, |info| match place_of(info.op) {
    Place::Section(part) if is_plain_list(part) => part,
    _ => Part::Capabilities,
});

/// What the last instruction left open.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Open {
    #[default]
    Nothing,
    Parameters,
    Block,
    BetweenBlocks,
    GraphInputs,
    GraphBody,
    GraphOutputs,
}

#[derive(Default)]
pub struct Layout {
    section: Part,
    open: Open,
    has_definitions: bool,
    has_sampler_addressing: bool,
}

impl Layout {
    #[inline]
    pub fn check(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        let place = PLACES[inst.op as usize];
        match if matches!(place, Place::Extended) { place_of_extended(v, inst) } else { place } {
            Place::Section(section) => self.enter(v, inst, section),
            Place::Alias => self.enter(v, inst, self.section.clamp(Part::Annotations, Part::Globals)),
            _ if self.open == Open::Block => {
                if inst.op.is_terminator() {
                    self.open = Open::BetweenBlocks;
                }
                Ok(())
            }
            place => self.outside_block(v, inst, place),
        }
    }

    /// What is routine for the next instruction, an `op`. If that opens a part in the usual way, the part is open after this.
    #[inline]
    pub fn routine_for(&mut self, op: Op, allowed: Routine) -> Routine {
        // These are joined without branching, as each case comes up only a few times.
        let part = PLAIN_LISTS[op as usize];
        let follows = (self.section >= Part::MemoryModel) | (part < Part::MemoryModel);
        self.section = select_unpredictable(follows, self.section.max(part), self.section);
        let when = |holds: bool, ways: u32| ways * u32::from(holds);
        let is_outside_block = (self.section == Part::Definitions) & (self.open != Open::Block);
        let ways = Routine::among(self.section).0
            | when(self.section == Part::Capabilities, Routine::CAPABILITY.0)
            | when(self.section == Part::Globals, Routine::VARIABLE.0 | Routine::STRUCT.0)
            | when(self.section == Part::Definitions, Routine::VARIABLE.0 | Routine::EXTENDED.0);
        Routine(when(!is_outside_block, ways & allowed.0))
    }

    /// Whether the names or the annotations are the current part.
    #[inline]
    pub fn is_in_descriptions(&self) -> bool {
        matches!(self.section, Part::Names | Part::Annotations)
    }

    fn in_function(&self) -> bool {
        matches!(self.open, Open::Parameters | Open::Block | Open::BetweenBlocks)
    }

    fn outside_block(&mut self, v: &Validator, inst: &Inst, place: Place) -> Result<()> {
        let op = inst.op;
        match place {
            _ if self.section == Part::Graphs => self.in_graphs(v, inst),
            Place::DeclarationOrBlock | Place::NonSemantic | Place::Line if self.section <= Part::Globals => {
                self.enter(v, inst, Part::Globals)
            }
            Place::Line => Ok(()),
            Place::NonSemantic if !self.in_function() => Ok(()),
            Place::Function if self.in_function() => Ok(()),
            Place::Function => fail!(v, inst, InvalidLayout, "this debug instruction must be inside a function"),
            _ => fail!(v, inst, InvalidLayout, "{op} must be inside a block, between its label and its terminator"),
        }
    }

    fn enter(&mut self, v: &Validator, inst: &Inst, section: Part) -> Result<()> {
        let (op, current) = (inst.op, self.section);
        if section != current {
            let (name, current_name) = (section.name(), current.name());
            require!(
                v,
                inst,
                section > current,
                InvalidLayout,
                "{op} belongs with the {name}, before the {current_name}"
            );
            let skips_model = current < Part::MemoryModel && section > Part::MemoryModel;
            require!(v, inst, !skips_model, InvalidLayout, "{op} must come after OpMemoryModel");
            require!(v, inst, !self.in_function(), InvalidLayout, "{op} cannot be inside a function");
            self.section = section;
        }
        match section {
            Part::MemoryModel | Part::SamplerAddressing => {
                require!(v, inst, section != current, InvalidLayout, "a module has only one {op}");
                self.has_sampler_addressing = section == Part::SamplerAddressing;
                Ok(())
            }
            Part::Sources if op == Op::SourceContinued => {
                let follows_source = matches!(v.insts[inst.index as usize - 1].op, Op::Source | Op::SourceContinued);
                require!(
                    v,
                    inst,
                    follows_source,
                    InvalidLayout,
                    "{op} must come straight after the source text that it continues"
                );
                Ok(())
            }
            Part::Definitions => self.in_functions(v, inst),
            Part::Graphs => self.in_graphs(v, inst),
            _ => Ok(()),
        }
    }

    fn in_functions(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        let op = inst.op;
        self.open = match (op, self.open) {
            (Op::Function, Open::Nothing) | (Op::FunctionParameter, Open::Parameters) => Open::Parameters,
            (Op::Function, _) => fail!(v, inst, InvalidLayout, "a function starts before the last one's OpFunctionEnd"),
            (_, Open::Nothing) => fail!(v, inst, InvalidLayout, "{op} must be inside a function"),
            (Op::FunctionParameter, _) => {
                fail!(v, inst, InvalidLayout, "parameters must come before a function's first block")
            }
            (_, Open::Block) => fail!(v, inst, InvalidLayout, "the block before this {op} has no terminator"),
            (Op::Label, _) => {
                self.has_definitions = true;
                Open::Block
            }
            (_, Open::Parameters) if self.has_definitions => {
                fail!(v, inst, InvalidLayout, "a function with no body must come before every function that has one")
            }
            _ => Open::Nothing,
        };
        Ok(())
    }

    fn in_graphs(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        let op = inst.op;
        self.open = match (op, self.open) {
            (Op::GraphEntryPointARM, Open::Nothing) | (Op::GraphEndARM, Open::GraphOutputs) => Open::Nothing,
            (Op::GraphARM, Open::Nothing) | (Op::GraphInputARM, Open::GraphInputs) => Open::GraphInputs,
            (Op::GraphEntryPointARM | Op::GraphARM, _) => {
                fail!(v, inst, InvalidLayout, "{op} cannot be inside a graph")
            }
            (_, open) if v.ext_inst(inst).is_some_and(|(set, _)| set.is_non_semantic()) => open,
            (_, Open::Nothing) => fail!(v, inst, InvalidLayout, "{op} cannot stand between or after graphs"),
            (Op::GraphInputARM, _) => fail!(v, inst, InvalidLayout, "a graph's inputs must be its first instructions"),
            (Op::GraphEndARM, _) => fail!(v, inst, InvalidLayout, "a graph must set an output before it ends"),
            (Op::GraphSetOutputARM, _) => Open::GraphOutputs,
            (_, Open::GraphOutputs) => fail!(v, inst, InvalidLayout, "a graph's outputs must be its last instructions"),
            (Op::ExtInst | Op::CompositeExtract, _) => Open::GraphBody,
            _ => fail!(v, inst, InvalidLayout, "{op} cannot be inside a graph"),
        };
        Ok(())
    }

    pub fn finish(&self, v: &Validator) -> Result<()> {
        require!(v, None, self.section >= Part::MemoryModel, InvalidLayout, "the module has no OpMemoryModel");
        require!(v, None, !self.in_function(), InvalidLayout, "the last function has no OpFunctionEnd");
        require!(v, None, self.open == Open::Nothing, InvalidLayout, "the last graph has no OpGraphEndARM");
        let addressed = self.has_sampler_addressing || !v.has(Capability::BindlessTextureNV);
        require!(
            v,
            None,
            addressed,
            InvalidLayout,
            "the capability BindlessTextureNV needs an OpSamplerImageAddressingModeNV"
        );
        Ok(())
    }
}
