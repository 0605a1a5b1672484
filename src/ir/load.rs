//! Builds the IR from the index.
//!
//! Clients may skip validation, so this checks that functions and blocks nest, and that blocks end in one terminator.
//! [`super::check`] has the rest of what a pass can count on.

use super::location::{Run, is_marker};
use super::{Data, Func, Function, Id, Inst, Ir, Label, Loc, Location, Pending, Section, Seen, Slot, attached};
use crate::binary::{Definitions, Module};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{OPS, Op, Part, table};
use crate::support::tables::Key;

/// Tables by id are dense, so a module with higher ids has to be renumbered first.
pub(super) const HIGHEST_DENSE_BOUND: u32 = 1 << 23;
/// The handle of the binary's first instruction.
pub(super) const FIRST: u32 = Section::COUNT as u32 + 1;

#[cold]
pub(super) fn fault(kind: ErrorKind, inst: Inst, message: std::fmt::Arguments) -> Error {
    Error::new(kind, format!("the module is invalid: {message}")).at_index((inst.0 + 1).saturating_sub(FIRST) as usize)
}

/// How far a module can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// The validator has accepted it.
    Validated,
    /// It has been loaded before, so its structure is sound, but it may be invalid.
    Reloaded,
    #[default]
    Unchecked,
}

impl Input {
    /// For what a pass has made of this module.
    pub fn again(self) -> Input {
        if self == Input::Validated { Input::Validated } else { Input::Reloaded }
    }
}

/// What decides an instruction's list. Each is a bit, so that a set of them can say how far a run goes.
type Role = u16;
/// Starts or ends a list, or is a marker. It joins no run.
const BOUNDARY: Role = 0;
/// Goes where the instruction before it went. The lower bits are those of the sections.
const ANYWHERE: Role = 1 << 12;
/// Likewise, but only in a block.
const IN_BLOCK: Role = 1 << 13;
/// May be a marker, and may follow a function.
const EXTENDED: Role = 1 << 14;
const DECLARATION: Role = 1 << Section::Globals as u16;

static ROLES: [Role; OPS.len()] = table!(OPS, BOUNDARY, |info| role_of(info.op));

const fn section_of(part: Part) -> Section {
    match part {
        Part::Capabilities => Section::Capabilities,
        Part::Extensions => Section::Extensions,
        Part::Imports => Section::Imports,
        Part::MemoryModel | Part::SamplerAddressing => Section::MemoryModel,
        Part::EntryPoints => Section::EntryPoints,
        Part::Modes => Section::ExecutionModes,
        Part::Sources => Section::Sources,
        Part::Names => Section::Names,
        Part::Processes => Section::Processes,
        Part::Annotations => Section::Annotations,
        Part::Globals | Part::Declarations | Part::Definitions => Section::Globals,
        Part::Graphs => Section::Graphs,
    }
}

const fn role_of(op: Op) -> Role {
    match (op, Part::of(op)) {
        (_, Some(part)) => 1 << section_of(part) as u16,
        (Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::Label | Op::Line | Op::NoLine, _) => BOUNDARY,
        (Op::GraphEntryPointARM | Op::GraphARM, _) => BOUNDARY,
        (Op::Phi | Op::SelectionMerge | Op::LoopMerge, _) => IN_BLOCK,
        // Validators disagree on whether it belongs with the constants, so it stays where it is.
        (Op::ConstantPipeStorage, _) => ANYWHERE,
        _ if op.is_terminator() => BOUNDARY,
        _ if op.is_ext_inst() => EXTENDED,
        _ if op.is_type() || op.is_constant() || matches!(op, Op::TypeForwardPointer) => DECLARATION,
        _ => ANYWHERE,
    }
}

/// Where the next instruction goes.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Outside,
    Parameters,
    Block,
    BetweenBlocks,
    Graphs,
}

impl Data {
    /// The record of the instruction `at`, linked to its neighbours in the binary.
    #[inline(always)]
    pub(super) fn as_read(op: Op, ty: u32, result: u32, operands: std::ops::Range<usize>, at: Inst) -> Data {
        let (start, len) = (operands.start as u32, (operands.end - operands.start) as u16);
        Data { op, len, ty, result, loc: Loc::default(), start, prev: Inst(at.0 - 1), next: Inst(at.0 + 1), owner: 0 }
    }
}

impl Ir {
    pub fn load(module: Module<'_>, input: Input) -> Result<Box<Ir>> {
        let used_bound = module.insts.iter().map(|inst| inst.result).max().unwrap_or(0).saturating_add(1);
        if used_bound > HIGHEST_DENSE_BOUND {
            return Ir::load(Module::read(&module.with_dense_ids())?, input);
        }
        let bound =
            if module.header.bound > HIGHEST_DENSE_BOUND { used_bound } else { used_bound.max(module.header.bound) };
        let mut ir = Ir::with_room(module.header, module.insts.len(), module.words.len(), bound as usize);
        ir.input = input;
        ir.copy_index(&module, bound);
        drop(module);
        let end = if input == Input::Unchecked { ir.insts.len() as u32 } else { FIRST };
        ir.complete(&(FIRST..end).map(Inst).collect::<Vec<Inst>>())?;
        Ok(ir)
    }

    /// Follows the reading of the instructions. See [`Ir::check_references`] for `suspects`.
    pub(super) fn complete(&mut self, suspects: &[Inst]) -> Result<()> {
        self.arrange()?;
        let first = self.functions.first().map(|function| (function.def.0, self[function.def].start));
        self.code_start = first.unwrap_or((self.insts.len() as u32, self.pool.len() as u32));
        self.check_references(suspects)?;
        if self.may_have([Op::DecorationGroup]) {
            self.expand_groups();
        }
        self.doubts_merges = self.may_have_loose_merges();
        (self.edits, self.pending) = (0, Pending::default());
        self.take_fault()
    }

    /// The instruction at this place in the binary that was loaded.
    pub fn loaded(&self, index: u32) -> Inst {
        Inst(FIRST + index)
    }

    /// Replaces the module by what `edit` makes of its binary. No handle survives this.
    pub fn rebuild(&mut self, edit: impl FnOnce(&Module<'_>) -> Vec<u32>) -> Result<()> {
        self.settle()?;
        let words = edit(&Module::read(&self.write(super::Nops::Skip))?);
        self.reload(&words)
    }

    /// Goes back or on to another form of the same module. No handle survives this.
    pub fn reload(&mut self, words: &[u32]) -> Result<()> {
        self.take_over(Ir::load(Module::read(words)?, self.input.again())?);
        Ok(())
    }

    /// Takes the words, and makes the empty sections.
    #[inline]
    pub(super) fn start_lists(&mut self, words: &[u32], bound: u32) {
        self.pool.extend_from_slice(words);
        self.ids.resize(bound as usize, Slot::EMPTY);
        let head = |at: Inst| Data { prev: at, next: at, ..Data::as_read(Op::Nop, 0, 0, 0..0, Inst(1)) };
        self.insts.extend((0..FIRST).map(Inst).map(head));
    }

    #[inline(never)]
    fn copy_index(&mut self, module: &Module<'_>, bound: u32) {
        self.start_lists(&module.words, bound);
        self.kinds.extend_from_slice(&module.kinds);
        self.imports.extend(module.imports.iter().map(|&(id, set)| (Id(id), set)));
        let (ids, mut seen) = (&mut self.ids[..], Seen::default());
        self.insts.extend(module.insts.iter().map(|inst| {
            let at = Inst(inst.index + FIRST);
            ids[inst.result as usize].def = at;
            seen.note_op(inst.op);
            Data::as_read(inst.op, inst.ty, inst.result, inst.arg_range(), at)
        }));
        (self.ids[0].def, self.seen) = (Inst::NONE, seen);
    }

    /// Puts each run of instructions into its list.
    fn arrange(&mut self) -> Result<()> {
        let (mut state, mut head) = (State::Outside, Section::Globals.head());
        let (mut location, mut loc, mut markers_start) = (Location::default(), Loc::default(), FIRST);
        let in_block = ANYWHERE | IN_BLOCK | if self.has_debug_info() { 0 } else { EXTENDED };
        let (mut inst, end) = (Inst(FIRST), self.insts.len() as u32);
        while inst.0 < end {
            let op = self[inst].op;
            let misplaced = |why: &str| Err(fault(ErrorKind::InvalidLayout, inst, format_args!("{op} {why}")));
            if matches!(op, Op::Line | Op::NoLine | Op::ExtInst)
                && is_marker(op, self.ext_set(self.required(inst, 0)), self.required(inst, 1))
            {
                location.apply(self, inst);
                inst = self.add_run(inst, BOUNDARY, Section::Markers.head(), Loc::default());
                continue;
            }
            if markers_start != inst.0 {
                self.locations.entries.push((location, Run { markers: markers_start..inst.0, before: Some(inst) }));
                loc = Loc(self.locations.entries.len() as u32);
            }

            let (role, func) = (ROLES[op as usize], Func((self.functions.len() as u32).wrapping_sub(1)));
            // The list, and the roles that may follow in the same run. A head is a list of its own.
            let (list, roles) = match (op, state) {
                (_, State::Outside) if role & (DECLARATION | ANYWHERE) != 0 => {
                    (Section::Globals.head(), DECLARATION | ANYWHERE)
                }
                _ if (1..=DECLARATION).contains(&role) => (Inst(role.trailing_zeros()), role),
                (_, State::Block) if role != BOUNDARY => (head, in_block),
                (_, State::Block) if op.is_terminator() => {
                    state = State::BetweenBlocks;
                    (head, BOUNDARY)
                }
                (Op::Function, State::Outside) => {
                    self.make_head(inst, Func(self.functions.len() as u32));
                    let blocks = self.unused.take_block_list();
                    self.functions.push(Function { def: inst, end: Inst::NONE, blocks, cfg: None, disordered: false });
                    (state, head) = (State::Parameters, inst);
                    (inst, BOUNDARY)
                }
                (Op::Label, State::Parameters | State::BetweenBlocks) => {
                    self.make_head(inst, func);
                    let label = Label(self[inst].result);
                    self.functions[func.index()].blocks.push(label);
                    (state, head) = (State::Block, inst);
                    (inst, BOUNDARY)
                }
                (Op::FunctionEnd, State::Parameters | State::BetweenBlocks) => {
                    self.make_head(inst, func);
                    self.functions[func.index()].end = inst;
                    (state, head) = (State::Outside, inst);
                    (inst, BOUNDARY)
                }
                (Op::Function | Op::Label | Op::FunctionEnd, State::Block) => {
                    return misplaced("comes before the block above it has a terminator");
                }
                (Op::Function | Op::Label | Op::FunctionEnd, _) => return misplaced("is out of place"),
                (Op::FunctionParameter, State::Parameters) => (head, BOUNDARY),
                (Op::FunctionParameter, _) => return misplaced("does not follow its OpFunction"),
                (Op::GraphEntryPointARM | Op::GraphARM, State::Outside) => {
                    (state, head) = (State::Graphs, Section::Graphs.head());
                    (head, BOUNDARY)
                }
                _ if role == IN_BLOCK || op.is_terminator() => return misplaced("is outside a block"),
                (_, State::BetweenBlocks) => return misplaced("follows a terminator"),
                _ => (head, BOUNDARY),
            };
            if list == inst {
                self.data_mut(inst).loc = loc;
                inst.0 += 1;
            } else {
                inst = self.add_run(inst, roles, list, loc);
            }
            if op == Op::FunctionEnd || op.is_terminator() {
                (location, loc) = Default::default();
            }
            markers_start = inst.0;
        }
        if markers_start != end {
            self.locations.entries.push((location, Run { markers: markers_start..end, before: None }));
        }
        if !matches!(state, State::Outside | State::Graphs) {
            return Err(fault(ErrorKind::InvalidLayout, Inst(end - 1), format_args!("it ends inside a function")));
        }
        Ok(())
    }

    /// Appends `first`, and what follows it with one of `roles`, to the list of `head`. Gives the next instruction.
    fn add_run(&mut self, first: Inst, roles: Role, head: Inst, loc: Loc) -> Inst {
        let mut end = first;
        for data in &mut self.insts[first.0 as usize..] {
            if ROLES[data.op as usize] & roles == 0 && end != first {
                break;
            }
            (data.owner, data.loc, end.0) = (head.0, loc, end.0 + 1);
        }
        let last = Inst(end.0 - 1);
        let before = std::mem::replace(&mut self.data_mut(head).prev, last);
        self.data_mut(before).next = first;
        self.data_mut(first).prev = before;
        self.data_mut(last).next = head;
        if head == Section::Names.head() || head == Section::Annotations.head() {
            for inst in (first.0..end.0).map(Inst) {
                if attached::is_attached(self[inst].op) {
                    self.attach(inst);
                }
            }
        } else if head == Section::Globals.head() {
            for data in &self.insts[first.0 as usize..end.0 as usize] {
                self.seen.note(data.op, self.pool.get(data.start as usize).copied().unwrap_or(0));
            }
        }
        end
    }
}
