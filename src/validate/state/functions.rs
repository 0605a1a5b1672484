//! Functions, blocks, entry points and their modes.

use std::ops::Range;

use super::Validator;
use crate::binary::{Id, Inst, string_len};
use crate::grammar::Op;
use crate::support::graph::NONE;
use crate::validate::report::verbatim;

#[derive(Clone, Debug)]
pub struct Function {
    pub id: Id,
    /// Its place in `Validator::functions`.
    pub index: u32,
    /// From `OpFunction` through `OpFunctionEnd`, as places in `Validator::insts`.
    pub insts: Range<usize>,
    /// Places in `Validator::blocks`. Empty for a declaration.
    pub blocks: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub label: Id,
    /// From the label through the terminator, as places in `Validator::insts`.
    pub insts: Range<usize>,
}

/// One `OpEntryPoint`. Several can share a function, and then share its modes.
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint<'a> {
    pub inst: &'a Inst,
    /// An `ExecutionModel`.
    pub model: u32,
    pub function: Id,
    pub name_words: &'a [u32],
    pub interface: &'a [Id],
}

impl<'a> EntryPoint<'a> {
    pub(super) fn new(inst: &'a Inst, args: &'a [u32]) -> EntryPoint<'a> {
        let (name_words, interface) = args[2..].split_at(string_len(&args[2..]).unwrap_or(0));
        EntryPoint { inst, model: args[0], function: args[1], name_words, interface }
    }

    /// For messages.
    pub fn name(&self) -> String {
        verbatim(self.name_words)
    }
}

/// The function and the block that an instruction is in, or `NONE`.
#[derive(Clone, Copy)]
pub struct Place {
    pub(super) function: u32,
    block: u32,
}

impl Place {
    pub const OUTSIDE: Place = Place { function: NONE, block: NONE };
}

impl<'a> Validator<'a> {
    /// Takes an instruction that starts or ends a function or a block, and moves `place` on to the next instruction.
    #[inline(never)]
    pub(super) fn move_on(&mut self, inst: &Inst, place: &mut Place) {
        let (at, blocks) = (inst.index as usize, self.blocks.len());
        if inst.op == Op::Function {
            let index = self.functions.len() as u32;
            *place = Place { function: index, block: NONE };
            self.functions.push(Function { id: inst.result, index, insts: at..at + 1, blocks: blocks..blocks });
        } else if inst.op == Op::Label
            && let Some(function) = self.functions.get_mut(place.function as usize)
        {
            place.block = blocks as u32;
            function.blocks.end = blocks + 1;
            self.blocks.push(Block { label: inst.result, insts: at..at + 1 });
        }
        self.places[at] = *place;
        if inst.op == Op::FunctionEnd {
            if let Some(function) = self.functions.get_mut(place.function as usize) {
                function.insts.end = at + 1;
            }
            *place = Place::OUTSIDE;
        } else if inst.op.is_terminator()
            && let Some(block) = self.blocks.get_mut(place.block as usize)
        {
            block.insts.end = at + 1;
            place.block = NONE;
        }
    }

    /// Each of `calls` is a place in `functions` and the id that it calls. The list is then used for other work.
    pub(super) fn link_functions(&mut self, calls: &mut Vec<(u32, Id)>) {
        if self.modes.len() > 1 {
            self.sort_modes();
        }
        if let ([only], [entry], []) = (&self.functions[..], &self.entry_points[..], &calls[..]) {
            let kept = &mut *self.kept;
            kept.calls.clear();
            kept.calls.end_node();
            kept.reached_by.clear();
            if entry.function == only.id {
                kept.reached_by.push_edge(0);
            }
            return kept.reached_by.end_node();
        }
        self.link_calls(calls);
    }

    #[inline(never)]
    fn sort_modes(&mut self) {
        let words = self.words;
        self.modes.sort_by_key(|mode| words[mode.arg_range().start]);
    }

    #[inline(never)]
    fn link_calls(&mut self, edges: &mut Vec<(u32, u32)>) {
        edges.retain_mut(|(caller, callee)| {
            *callee = self.function(*callee).map_or(NONE, |function| function.index);
            *caller != NONE && *callee != NONE
        });
        edges.sort_unstable();
        edges.dedup();
        self.kept.calls.rebuild(self.functions.len(), edges.iter().copied());
        self.link_entry_points(edges);
    }

    /// The function whose `OpFunction` defines `id`.
    pub fn function(&self, id: Id) -> Option<&Function> {
        self.function_of(self.def(id).filter(|inst| inst.op == Op::Function)?)
    }

    /// The function that holds `inst`, from its `OpFunction` through its `OpFunctionEnd`.
    #[inline]
    pub fn function_of(&self, inst: &Inst) -> Option<&Function> {
        self.functions.get(self.places[inst.index as usize].function as usize)
    }

    /// The place in `blocks` of the block that holds `inst`, or `NONE`.
    #[inline]
    pub fn block_of(&self, inst: &Inst) -> u32 {
        self.places[inst.index as usize].block
    }

    /// The functions that `function` calls, each once.
    pub fn callees(&self, function: &Function) -> impl Iterator<Item = &Function> {
        self.kept.calls.edges(function.index).iter().map(|&callee| &self.functions[callee as usize])
    }

    pub fn all_modes(&self) -> &[&'a Inst] {
        &self.modes
    }

    /// The `OpExecutionMode` and `OpExecutionModeId` instructions of an entry point's function.
    pub fn modes(&self, function: Id) -> &[&'a Inst] {
        if let [first, .., last] | [first @ last] = self.modes[..]
            && [first, last].iter().all(|mode| self.arg(mode, 0) == function)
        {
            return &self.modes;
        }
        let rest = &self.modes[self.modes.partition_point(|mode| self.arg(mode, 0) < function)..];
        &rest[..rest.partition_point(|mode| self.arg(mode, 0) == function)]
    }

    /// The operands that follow `mode`, if the entry point's function declares it.
    pub fn mode(&self, function: Id, mode: u32) -> Option<&'a [u32]> {
        self.modes(function).iter().find(|inst| self.arg(inst, 1) == mode).map(|inst| &self.args(inst)[2..])
    }

    pub fn has_mode(&self, function: Id, mode: u32) -> bool {
        self.mode(function, mode).is_some()
    }
}
