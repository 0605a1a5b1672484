//! The editable module, and the context that sees every edit to it.
//!
//! - An instruction is one small record, linked into a block or a section. Ids index a dense table.
//! - There are no use lists. [`Ir::replace`] writes an alias, which [`Ir::arg`] follows.
//! - Names and decorations belong to their id, and lines and scopes to their instruction.
//! - Queries are total: a missing operand reads as 0, and id 0 is defined by an `OpNop`. So a pass that meets an
//!   invalid module sees something that it does not understand, and leaves it alone.
//! - A pass need not keep order, or chase references from outside code: [`Ir::settle`] does that after it.

mod attached;
mod blocks;
mod cfg;
mod check;
mod constants;
mod debug;
mod edit;
mod intern;
mod load;
mod location;
mod memory;
mod preamble;
mod seen;
mod settle;
mod side_table;
mod structure;
mod types;
mod write;

#[cfg(test)]
mod tests;

use std::hint::cold_path;
use std::sync::Arc;

use crate::binary::Header;
use crate::error::Error;
use crate::grammar::{ExtSet, Kind, Op};
use seen::Seen;

pub use crate::binary::Id;
pub use attached::Marks;
pub use cfg::Cfg;
pub use intern::InstSet;
pub use location::{Loc, Location};
pub use preamble::EntryPoint;
pub use side_table::SideTable;
pub use types::{Scalar, ScalarKind};
pub use write::Nops;

/// A handle to an instruction. It stays valid after the instruction is removed, when it reads as an `OpNop`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);

impl Inst {
    pub const NONE: Inst = Inst(0);

    /// A small number, for tables by instruction.
    #[inline]
    pub fn index(self) -> u32 {
        self.0
    }
}

/// A handle to a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Func(u32);

impl Func {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub op: Op,
    len: u16,
    /// 0 if it has none.
    pub ty: Id,
    /// 0 if it has none.
    pub result: Id,
    pub loc: Loc,
    /// Where its operands start in the pool.
    start: u32,
    /// Every list is a ring through a head: a label, `OpFunction`, `OpFunctionEnd` or a section's sentinel.
    /// `prev` is `NONE` outside a list.
    prev: Inst,
    next: Inst,
    /// A member's head; for a head inside a function, the function's index.
    owner: u32,
}

/// The parts of a module outside its functions, in the order in which they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Capabilities = 1,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    /// `OpString` and `OpSource…`.
    Sources,
    Names,
    Processes,
    Annotations,
    /// Types, constants, variables, and non-semantic instructions before the first function.
    Globals,
    /// Graphs, which follow the functions.
    Graphs,
    /// Not written: a copy of a group's decorations for each of its targets.
    FromGroups,
    /// Not written in place: the line and scope instructions that [`Location`]s refer to.
    Markers,
}

impl Section {
    const COUNT: usize = Section::Markers as usize;

    fn head(self) -> Inst {
        Inst(self as u32)
    }
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    def: Inst,
    /// The id that replaces this one, or 0.
    alias: Id,
    /// The latest of its names and decorations.
    attached: Inst,
    marks: Marks,
}

impl Slot {
    const EMPTY: Slot = Slot { def: Inst::NONE, alias: 0, attached: Inst::NONE, marks: Marks::NONE };
}

#[derive(Clone, Debug)]
struct Function {
    /// Heads the parameters.
    def: Inst,
    /// Heads the non-semantic instructions that follow the function.
    end: Inst,
    /// The entry first. Removed and moved blocks linger until the next [`Ir::cfg`].
    blocks: Vec<Id>,
    cfg: Option<Arc<Cfg>>,
    /// Whether control flow has changed since the blocks were last in a valid order.
    disordered: bool,
}

/// Work that edits have left for [`Ir::settle`].
#[derive(Clone, Copy, Debug, Default)]
struct Pending {
    aliases: bool,
    /// Some of them are of ids from outside functions.
    global_aliases: bool,
    removals: bool,
    global_order: bool,
    /// Decorations of groups have become plain ones, which their targets may have already.
    repeated_decorations: bool,
}

#[derive(Debug, Default)]
pub struct Ir {
    /// Its `bound` is the input's; see [`Ir::bound`].
    pub header: Header,
    insts: Vec<Data>,
    pool: Vec<u32>,
    /// The kind of each word of the pool.
    kinds: Vec<Kind>,
    ids: Vec<Slot>,
    functions: Vec<Function>,
    imports: Vec<(Id, ExtSet)>,
    locations: location::Locations,
    /// Undecorated types and constants by content; built on first use.
    interned: Option<InstSet>,
    seen: Seen,
    pending: Pending,
    edits: u64,
    /// Whether the merge instructions must be checked before the first graph is built.
    doubts_merges: bool,
    /// The first edit that could not be encoded. It fails the pass.
    fault: Option<Error>,
    unused: memory::Unused,
}

impl std::ops::Index<Inst> for Ir {
    type Output = Data;

    #[inline]
    fn index(&self, inst: Inst) -> &Data {
        &self.insts[inst.0 as usize]
    }
}

/// A place in a list that does not borrow the module. The instruction that it last gave may be removed or moved,
/// and any other removed; one inserted right after that instruction is skipped.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    head: Inst,
    next: Inst,
}

impl Cursor {
    #[inline]
    pub fn next(&mut self, ir: &Ir) -> Option<Inst> {
        while self.next != self.head && self.next != Inst::NONE {
            let (inst, data) = (self.next, &ir[self.next]);
            self.next = data.next;
            if data.prev != Inst::NONE {
                return Some(inst);
            }
        }
        None
    }
}

impl Ir {
    /// One more than the highest id.
    #[inline]
    pub fn bound(&self) -> u32 {
        self.ids.len() as u32
    }

    /// Grows with every edit, so a pass can tell whether a step changed anything.
    #[inline]
    pub fn edits(&self) -> u64 {
        self.edits
    }

    /// One more than the highest [`Inst::index`].
    #[inline]
    pub fn inst_limit(&self) -> usize {
        self.insts.len()
    }

    /// About how long its tables by id or by instruction are.
    pub fn size(&self) -> usize {
        self.insts.len().max(self.ids.len()).max(self.pool.len() / 4)
    }

    #[inline]
    fn slot(&self, id: Id) -> &Slot {
        self.ids.get(id as usize).unwrap_or_else(|| {
            cold_path();
            &Slot::EMPTY
        })
    }

    #[inline]
    fn data_mut(&mut self, inst: Inst) -> &mut Data {
        &mut self.insts[inst.0 as usize]
    }

    /// The instruction that defines `id`; an `OpNop` if it is removed or was never defined.
    #[inline]
    pub fn def(&self, id: Id) -> Inst {
        self.slot(id).def
    }

    /// The opcode that defines `id`.
    #[inline]
    pub fn op_of(&self, id: Id) -> Op {
        self[self.def(id)].op
    }

    #[inline]
    pub fn type_of(&self, id: Id) -> Id {
        self[self.def(id)].ty
    }

    /// Whether `id` has a definition that has not been removed.
    #[inline]
    pub fn exists(&self, id: Id) -> bool {
        self.op_of(id) != Op::Nop
    }

    /// Whether the instruction is in the module.
    #[inline]
    pub fn is_placed(&self, inst: Inst) -> bool {
        self[inst].prev != Inst::NONE
    }

    /// What `id` has been replaced by, or itself.
    #[inline]
    pub fn resolve(&self, mut id: Id) -> Id {
        while let alias @ 1.. = self.slot(id).alias {
            cold_path();
            id = alias;
        }
        id
    }

    /// The operand words after the result type and the result, as stored: an id that was replaced during this pass
    /// shows until [`Ir::resolve_args`].
    #[inline]
    pub fn args(&self, inst: Inst) -> &[u32] {
        &self.pool[self.span(inst)]
    }

    /// The kind of each word of [`Ir::args`].
    #[inline]
    pub fn arg_kinds(&self, inst: Inst) -> &[Kind] {
        &self.kinds[self.span(inst)]
    }

    /// [`Ir::args`] from word `first` on.
    #[inline]
    pub fn args_from(&self, inst: Inst, first: usize) -> &[u32] {
        self.args(inst).get(first..).unwrap_or_default()
    }

    #[inline]
    pub fn arg_count(&self, inst: Inst) -> usize {
        self[inst].len.into()
    }

    /// One operand word, with a replaced id followed; 0 past the end.
    #[inline]
    pub fn arg(&self, inst: Inst, index: usize) -> u32 {
        let data = &self[inst];
        if index >= data.len.into() {
            cold_path();
            return 0;
        }
        let at = data.start as usize + index;
        let word = self.pool[at];
        // Most words are no replaced id, whatever their kind.
        if self.ids.get(word as usize).is_some_and(|slot| slot.alias != 0) { self.resolve_word(at) } else { word }
    }

    #[cold]
    #[inline(never)]
    fn resolve_word(&self, at: usize) -> u32 {
        if self.kinds[at].is_id() { self.resolve(self.pool[at]) } else { self.pool[at] }
    }

    /// An operand of the instruction that defines `id`.
    #[inline]
    pub fn arg_of(&self, id: Id, index: usize) -> u32 {
        self.arg(self.def(id), index)
    }

    /// The ids among the operands, with replaced ones followed. The result type is not one of them.
    #[inline]
    pub fn arg_ids(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Id> + Clone {
        let words = self.args(inst).iter().zip(self.arg_kinds(inst));
        words.filter(|(_, kind)| kind.is_id()).map(|(&id, _)| self.resolve(id))
    }

    #[inline]
    fn span(&self, inst: Inst) -> std::ops::Range<usize> {
        let data = &self[inst];
        data.start as usize..data.start as usize + usize::from(data.len)
    }

    #[inline]
    fn members(&self, head: Inst) -> impl Iterator<Item = Inst> + Clone {
        let mut at = head;
        std::iter::from_fn(move || {
            at = self[at].next;
            (at != head && at != Inst::NONE).then_some(at)
        })
    }

    /// The instructions of a section, in order.
    #[inline]
    pub fn section(&self, section: Section) -> impl Iterator<Item = Inst> + Clone {
        self.members(section.head())
    }

    /// From the last instruction to the first.
    #[inline]
    pub fn section_backwards(&self, section: Section) -> impl Iterator<Item = Inst> {
        self.members_backwards(section.head())
    }

    #[inline]
    fn members_backwards(&self, head: Inst) -> impl Iterator<Item = Inst> {
        let mut at = head;
        std::iter::from_fn(move || {
            at = self[at].prev;
            (at != head).then_some(at)
        })
    }

    #[inline]
    pub fn section_cursor(&self, section: Section) -> Cursor {
        Cursor { head: section.head(), next: self[section.head()].next }
    }

    /// Whether the instruction is in this section.
    #[inline]
    pub fn is_in(&self, inst: Inst, section: Section) -> bool {
        self[inst].owner == section as u32 && self.is_placed(inst) && !is_head(self[inst].op)
    }

    /// Whether `id` is defined among the types, constants and global variables.
    #[inline]
    pub fn is_global(&self, id: Id) -> bool {
        self.is_in(self.def(id), Section::Globals)
    }

    /// Every instruction that is in the module, markers included, in no useful order. This is the fastest walk.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        (Section::COUNT as u32 + 1..self.insts.len() as u32).map(Inst).filter(|&inst| self.is_placed(inst))
    }

    /// Every instruction in the order of the binary, without line and scope markers.
    pub fn module_insts(&self) -> impl Iterator<Item = Inst> {
        let preamble = (1..=Section::Globals as u32).flat_map(|head| self.members(Inst(head)));
        let functions = self.functions().flat_map(|f| self.function_insts(f).chain(self.trailer(f)));
        preamble.chain(functions).chain(self.section(Section::Graphs))
    }
}

#[inline]
fn is_head(op: Op) -> bool {
    matches!(op, Op::Label | Op::Function | Op::FunctionEnd)
}

/// Whether the instruction is part of a function's control-flow graph.
#[inline]
fn shapes_cfg(op: Op) -> bool {
    op.is_terminator() || matches!(op, Op::SelectionMerge | Op::LoopMerge)
}
