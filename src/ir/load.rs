//! Builds the IR from the index, and checks the structure that passes rely on.
//!
//! Clients may skip validation, so this is what a pass can count on: every used id is defined; outside phis, branches
//! and calls a definition comes before its uses, so types and values have no cycles; a function uses no other's values;
//! and blocks end in one terminator, whose targets are blocks of the same function. Types may still be wrong.

use super::location::{Locations, Run, is_marker};
use super::{Data, Func, Function, Id, Inst, Ir, Loc, Location, Pending, Section, Slot, attached};
use crate::binary::{Definitions, Module};
use crate::buffer::Buffer;
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{Op, Part};

/// Tables by id are dense, so a module with higher ids has to be renumbered first.
const HIGHEST_DENSE_BOUND: u32 = 1 << 23;
const FIRST: u32 = Section::COUNT as u32 + 1;

#[cold]
fn fault(kind: ErrorKind, inst: Inst, message: String) -> Error {
    Error::new(kind, format!("the module is invalid: {message}")).at_index((inst.0 + 1).saturating_sub(FIRST) as usize)
}

fn section_of(op: Op) -> Option<Section> {
    use Section::*;
    // By `Part`, up to the annotations.
    const SECTIONS: [Section; Part::Globals as usize] = [
        Capabilities,
        Extensions,
        Imports,
        MemoryModel,
        MemoryModel,
        EntryPoints,
        ExecutionModes,
        Sources,
        Names,
        Processes,
        Annotations,
    ];
    let is_declaration = op.is_type() || op.is_constant() || op == Op::TypeForwardPointer;
    Part::of(op).map(|part| SECTIONS[part as usize]).or(is_declaration.then_some(Globals))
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

impl Ir {
    /// `validated` skips the checks that the validator has made.
    pub fn load(module: Module<'_>, validated: bool) -> Result<Ir> {
        let used_bound = module.insts.iter().map(|inst| inst.result).max().unwrap_or(0).saturating_add(1);
        if used_bound > HIGHEST_DENSE_BOUND {
            return Ir::load(Module::read(&module.with_dense_ids())?, validated);
        }
        let bound =
            if module.header.bound > HIGHEST_DENSE_BOUND { used_bound } else { used_bound.max(module.header.bound) };
        let with_room = |len: usize| len + len / 2 + 64;

        let mut insts = Buffer::with_capacity(with_room(module.insts.len()));
        let (prev, next) = (Inst::NONE, Inst::NONE);
        let blank = Data { op: Op::Nop, len: 0, ty: 0, result: 0, loc: Loc::NONE, start: 0, prev, next, owner: 0 };
        insts.extend((0..FIRST).map(|at| Data { prev: Inst(at), next: Inst(at), ..blank }));
        let mut ids = Buffer::with_capacity(bound as usize + with_room(module.insts.len()) / 2);
        ids.resize(bound as usize, Slot::default());
        insts.extend(module.insts.iter().map(|inst| {
            ids[inst.result as usize].def = Inst(inst.index + FIRST);
            let (start, len) = (inst.arg_range().start as u32, inst.arg_range().len() as u16);
            Data { op: inst.op, len, ty: inst.ty, result: inst.result, start, ..blank }
        }));
        ids[0].def = Inst::NONE;
        let mut pool = Buffer::with_capacity(with_room(module.words.len()));
        pool.extend_from_slice(&module.words);
        let mut kinds = module.kinds;
        kinds.reserve(with_room(pool.len()) - pool.len());

        let mut ir = Ir {
            header: module.header,
            insts,
            pool,
            kinds,
            ids,
            functions: Vec::new(),
            imports: module.imports,
            locations: Locations::default(),
            interned: None,
            seen: Default::default(),
            pending: Pending::default(),
            edits: 0,
            fault: None,
        };
        ir.arrange()?;
        if !validated {
            ir.check_references()?;
        }
        if ir.seen.groups {
            ir.expand_groups();
        }
        (ir.edits, ir.pending) = (0, Pending::default());
        ir.fault.take().map_or(Ok(ir), Err)
    }

    /// Replaces the module by what `edit` makes of its binary. No handle survives this.
    pub fn rebuild(&mut self, edit: impl FnOnce(&Module<'_>) -> Vec<u32>) -> Result<()> {
        self.settle()?;
        let words = edit(&Module::read(&self.write(super::Nops::Skip))?);
        *self = Ir::load(Module::read(&words)?, true)?;
        Ok(())
    }

    /// Links each instruction into its list.
    fn arrange(&mut self) -> Result<()> {
        let (mut state, mut head) = (State::Outside, Section::Globals.head());
        let (mut location, mut loc, mut run_start) = (Location::default(), Loc::NONE, FIRST);
        let end = self.insts.len() as u32;
        for inst in (FIRST..end).map(Inst) {
            let op = self[inst].op;
            let misplaced = |why: &str| Err(fault(ErrorKind::InvalidLayout, inst, format!("{op} {why}")));
            if matches!(op, Op::Line | Op::NoLine | Op::ExtInst)
                && is_marker(op, self.ext_set(self.arg(inst, 0)), self.arg(inst, 1))
            {
                location.apply(self, inst);
                self.push_member(inst, Section::Markers.head());
                continue;
            }
            if run_start != inst.0 {
                self.locations.entries.push((location, Run { markers: run_start..inst.0, before: inst }));
                loc = Loc(self.locations.entries.len() as u32);
            }
            run_start = inst.0 + 1;
            self.data_mut(inst).loc = loc;

            let func = Func((self.functions.len() as u32).wrapping_sub(1));
            match (op, state) {
                (Op::Function, State::Outside) => {
                    self.make_head(inst, Func(self.functions.len() as u32));
                    let blocks = Vec::new();
                    self.functions.push(Function { def: inst, end: Inst::NONE, blocks, cfg: None, disordered: false });
                    (state, head) = (State::Parameters, inst);
                }
                (Op::Label, State::Parameters | State::BetweenBlocks) => {
                    self.make_head(inst, func);
                    let label = self[inst].result;
                    self.functions[func.index()].blocks.push(label);
                    (state, head) = (State::Block, inst);
                }
                (Op::FunctionEnd, State::Parameters | State::BetweenBlocks) => {
                    self.make_head(inst, func);
                    self.functions[func.index()].end = inst;
                    (state, head) = (State::Outside, inst);
                    (location, loc) = Default::default();
                }
                (Op::Function | Op::Label | Op::FunctionEnd, State::Block) => {
                    return misplaced("comes before the block above it has a terminator");
                }
                (Op::Function | Op::Label | Op::FunctionEnd, _) => return misplaced("is out of place"),
                (Op::FunctionParameter, State::Parameters) => self.push_member(inst, head),
                (Op::FunctionParameter, _) => return misplaced("does not follow its OpFunction"),
                (Op::GraphEntryPointARM | Op::GraphARM, State::Outside) => {
                    (state, head) = (State::Graphs, Section::Graphs.head());
                    self.push_member(inst, head);
                }
                (_, State::Block) if super::shapes_cfg(op) => {
                    self.push_member(inst, head);
                    if op.is_terminator() {
                        state = State::BetweenBlocks;
                        (location, loc) = Default::default();
                    }
                }
                _ if super::shapes_cfg(op) || op == Op::Phi && state != State::Block => {
                    return misplaced("is outside a block");
                }
                _ => match section_of(op) {
                    Some(section) => {
                        self.push_member(inst, section.head());
                        self.seen.global(op, 0);
                        self.seen.groups |= op == Op::DecorationGroup;
                        if attached::is_attached(op) {
                            self.attach(inst);
                        }
                    }
                    None if state == State::BetweenBlocks => return misplaced("follows a terminator"),
                    None if state == State::Outside && !op.is_ext_inst() => {
                        self.seen.global(op, self.arg(inst, 0));
                        self.push_member(inst, Section::Globals.head());
                    }
                    None => {
                        self.seen.sampled_images |= op == Op::SampledImage;
                        self.push_member(inst, head);
                    }
                },
            }
        }
        if run_start != end {
            self.locations.entries.push((location, Run { markers: run_start..end, before: Inst::NONE }));
        }
        if !matches!(state, State::Outside | State::Graphs) {
            return Err(fault(ErrorKind::InvalidLayout, Inst(end - 1), "it ends inside a function".into()));
        }
        Ok(())
    }

    #[inline]
    fn push_member(&mut self, inst: Inst, head: Inst) {
        let last = std::mem::replace(&mut self.data_mut(head).prev, inst);
        self.data_mut(last).next = inst;
        let data = self.data_mut(inst);
        (data.prev, data.next, data.owner) = (last, head, head.0);
    }

    fn check_references(&self) -> Result<()> {
        // Instructions are still in the order of the binary, so a function's are one run of handles.
        let mut foreign = Inst::NONE..Inst::NONE;
        for inst in (FIRST..self.insts.len() as u32).map(Inst) {
            let Data { op, ty, owner, .. } = self[inst];
            if op == Op::Function {
                foreign = self.functions[0].def..inst;
            }
            if ty != 0 && !(self.op_of(ty).is_type() && self.def(ty) < inst) {
                return Err(fault(ErrorKind::InvalidId, inst, format!("the type %{ty} of {op} is no earlier type")));
            }
            // A name or a plain decoration has one id, which may come later.
            if matches!(op, Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate)
                && self.args(inst)[0] < self.bound()
            {
                continue;
            }
            for (&id, kind) in self.args(inst).iter().zip(self.arg_kinds(inst)) {
                if kind.is_id() {
                    let def = self.def(id);
                    if def == Inst::NONE || def >= inst || foreign.contains(&def) {
                        self.check_rare_reference(inst, id)?;
                    }
                }
            }
            let is_sound = match op {
                Op::Branch | Op::BranchConditional | Op::Switch => {
                    self.successors(self[Inst(owner)].result).all(|target| self.op_of(target) == Op::Label)
                        && (op == Op::Branch || self.type_of(self.arg(inst, 0)) != 0)
                }
                Op::SelectionMerge | Op::LoopMerge => {
                    self[self.next(inst)].op.is_branch() && self.arg_ids(inst).all(|id| self.op_of(id) == Op::Label)
                }
                Op::Phi if !self.arg_count(inst).is_multiple_of(2) => false,
                Op::Phi => self.incoming(inst).all(|(id, from)| self.type_of(id) != 0 && self.op_of(from) == Op::Label),
                Op::FunctionCall => self
                    .function(self.arg(inst, 0))
                    .is_some_and(|callee| self.params(callee).count() + 1 == self.arg_count(inst)),
                _ => true,
            };
            if !is_sound {
                return Err(fault(ErrorKind::InvalidCfg, inst, format!("{op} is misplaced, or has wrong operands")));
            }
        }
        Ok(())
    }

    /// A use of an id that is undefined, comes later, or is in an earlier function.
    fn check_rare_reference(&self, inst: Inst, id: Id) -> Result<()> {
        let (op, def) = (self[inst].op, self.def(id));
        let wrong = |why: &str| Err(fault(ErrorKind::InvalidId, inst, format!("{op} uses %{id}, which {why}")));
        let is_description = self[inst].owner < Section::Globals as u32 && !super::is_head(op);
        match self[def].op {
            Op::Nop if attached::is_attached(op) && self.args(inst)[0] == id && id < self.bound() => Ok(()),
            Op::Nop => wrong("is not defined"),
            _ if is_description || self.is_in(inst, Section::Graphs) || self.is_in(inst, Section::Markers) => Ok(()),
            _ if self.block_of(inst) == 0 && self.is_non_semantic(inst) || self.is_debug(inst) => Ok(()),
            Op::Function if !op.is_type() => Ok(()),
            Op::TypePointer | Op::TypeUntypedPointerKHR if op.is_type() || op == Op::TypeForwardPointer => Ok(()),
            _ if self.function_of(def).is_some_and(|func| Some(func) != self.function_of(inst)) => {
                wrong("belongs to another function")
            }
            Op::Label if op == Op::Phi || super::shapes_cfg(op) => Ok(()),
            _ if def >= inst && op != Op::Phi => wrong("is defined later"),
            _ => Ok(()),
        }
    }
}
