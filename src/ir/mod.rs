//! The editable module, and the context that sees every edit to it.
//!
//! - An instruction is one small record, linked into a block or a section. Ids index a dense table.
//! - Read one through a [`view`], and make one with a [`Builder`].
//! - There are no use lists. [`Ir::replace`] writes an alias, which every reader of operands follows.
//! - Names and decorations belong to their id, and lines and scopes to their instruction.
//! - Queries are total: an id with no definition is defined by an `OpNop`. So a pass that meets an invalid module sees
//!   something that it does not understand, and leaves it alone.
//! - A pass need not keep order, drop a cache, or chase references from outside code: edits and [`Ir::settle`] do that.

mod attached;
mod blocks;
mod builder;
mod caches;
mod cfg;
mod check;
mod constants;
mod debug;
mod edit;
mod enumerants;
mod handles;
mod intern;
mod load;
mod location;
mod operands;
mod preamble;
mod read;
mod seen;
mod settle;
mod storage;
mod structure;
mod types;
pub mod view;
mod write;

#[cfg(test)]
mod tests;

use std::hint::cold_path;
use std::sync::Arc;

use crate::binary::Header;
use crate::error::Error;
use crate::grammar::{ExtSet, Kind, Op};
use seen::Seen;

pub use attached::Marks;
pub use builder::Builder;
pub use caches::{DescriptorSlot, Memory, MemoryCache};
pub use cfg::{Blocks, Cfg, Place};
pub use enumerants::*;
pub use handles::{Block, Func, Handle, Id, Inst, Label, Loc, Type, Value};
pub use intern::{InstSet, must_be_unique};
pub use load::Input;
pub use location::Location;
pub use operands::{Field, Operand, Operands};
pub use preamble::EntryPoint;
pub use types::{Scalar, ScalarKind, Signedness};
pub use write::Nops;

/// An instruction's record, as `ir[inst]` gives it.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub op: Op,
    len: u16,
    /// 0 if it has none.
    ty: u32,
    /// 0 if it has none.
    result: u32,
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

impl Data {
    #[inline]
    pub fn result(&self) -> Option<Id> {
        (self.result != 0).then_some(Id(self.result))
    }

    #[inline]
    pub fn ty(&self) -> Option<Type> {
        (self.ty != 0).then_some(Type(self.ty))
    }

    /// The result, for an opcode that is known to have one.
    #[inline]
    pub fn id(&self) -> Id {
        debug_assert!(self.result != 0 || self.op == Op::Nop, "{} has no result", self.op);
        Id(self.result)
    }

    /// The result, for an opcode that is known to have a type.
    #[inline]
    pub fn value(&self) -> Value {
        self.value_type();
        Value(self.result)
    }

    /// The type, for an opcode that is known to have one.
    #[inline]
    pub fn value_type(&self) -> Type {
        debug_assert!(self.ty != 0 || self.op == Op::Nop, "{} has no type", self.op);
        Type(self.ty)
    }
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
    alias: u32,
    /// The latest of its names and decorations.
    attached: Inst,
    marks: Marks,
}

impl Slot {
    const EMPTY: Slot = Slot { def: Inst::NONE, alias: 0, attached: Inst::NONE, marks: Marks::empty() };
}

#[derive(Clone, Debug)]
struct Function {
    /// Heads the parameters.
    def: Inst,
    /// Heads the non-semantic instructions that follow the function.
    end: Inst,
    /// The entry first. Removed and moved blocks linger until the next [`Ir::cfg`].
    blocks: Vec<Label>,
    cfg: Option<Arc<Cfg>>,
    /// Whether control flow has changed since the blocks were last in a valid order.
    disordered: bool,
}

/// Equal for one module at two moments only if nothing has changed it in between.
#[derive(Clone, Copy, PartialEq)]
pub struct Revision(u32, u64);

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
    caches: caches::Caches,
    seen: Seen,
    /// How many `Invariant` decorations it has.
    invariants: u32,
    pending: Pending,
    edits: u64,
    /// How often another module has taken its place, which starts `edits` anew.
    takeovers: u32,
    /// Where the first function began in the binary, among the instructions and in the pool. All code lies from there on.
    code_start: (u32, u32),
    /// Whether the merge instructions must be checked before the first graph is built.
    doubts_merges: bool,
    input: Input,
    /// The first edit that could not be encoded. It fails the pass.
    fault: Option<Error>,
    unused: storage::Unused,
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

    /// The id that [`Ir::fresh_id`] will give next. Every later one is higher.
    #[inline]
    pub fn next_id(&self) -> Id {
        Id(self.bound())
    }

    /// Grows with every edit, so a pass can tell whether a step changed anything.
    #[inline]
    pub fn edits(&self) -> u64 {
        self.edits
    }

    /// As [`Ir::edits`], and it also changes if the whole module is replaced.
    #[inline]
    pub fn revision(&self) -> Revision {
        Revision(self.takeovers, self.edits)
    }

    /// One more than the highest index of an [`Inst`].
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
        self.ids.get(id.0 as usize).unwrap_or_else(|| {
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
    pub fn def(&self, id: impl Into<Id>) -> Inst {
        self.slot(id.into()).def
    }

    /// The opcode that defines `id`.
    #[inline]
    pub fn op_of(&self, id: impl Into<Id>) -> Op {
        self[self.def(id)].op
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        Type(self[self.def(value)].ty)
    }

    /// `None` for an id that has no type, such as a label.
    #[inline]
    pub fn as_value(&self, id: Id) -> Option<Value> {
        (self[self.def(id)].ty != 0).then_some(Value(id.0))
    }

    /// Whether `id` has a definition that has not been removed.
    #[inline]
    pub fn exists(&self, id: impl Into<Id>) -> bool {
        self.op_of(id) != Op::Nop
    }

    /// Whether the instruction is in the module.
    #[inline]
    pub fn is_placed(&self, inst: Inst) -> bool {
        self[inst].prev != Inst::NONE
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
    pub fn is_global(&self, id: impl Into<Id>) -> bool {
        self.is_in(self.def(id), Section::Globals)
    }

    /// The ids from `first` on, which were made since [`Ir::next_id`] gave it.
    pub fn ids_since(&self, first: Id) -> impl Iterator<Item = Id> + use<> {
        (first.0..self.bound()).map(Id)
    }

    /// Every instruction that is in the module, markers included, in no useful order. This is the fastest walk.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        (Section::COUNT as u32 + 1..self.insts.len() as u32).map(Inst).filter(|&inst| self.is_placed(inst))
    }

    /// If the module is as it was read, its words from the start of this section on, or of the globals if it is empty.
    #[inline]
    pub fn unedited_words_from(&self, section: Section) -> Option<usize> {
        let first =
            &self[self.section(section).chain(self.section(Section::Globals)).next().filter(|_| self.edits == 0)?];
        let head = 1 + usize::from(first.ty != 0) + usize::from(first.result != 0);
        Some(self.pool.len() - first.start as usize + head)
    }

    /// How many words the instructions with such an opcode take in the binary.
    #[inline]
    pub fn count_words(&self, wanted: impl Fn(Op) -> bool) -> usize {
        let words = |data: &Data| 1 + usize::from(data.ty != 0) + usize::from(data.result != 0) + usize::from(data.len);
        self.insts.iter().map(|data| words(data) * usize::from(wanted(data.op) & (data.prev != Inst::NONE))).sum()
    }

    /// The instructions whose opcode passes `wanted`: all those in functions, and maybe some others, in no useful order.
    /// It is the quickest way for a pass to learn that it has nothing to do.
    #[inline]
    pub fn scan_code(&self, wanted: impl Fn(Op) -> bool) -> impl Iterator<Item = Inst> {
        let first = self.code_start.0;
        let records = self.insts.get(first as usize..).unwrap_or_default().iter().zip(first..);
        records.filter(move |(data, _)| wanted(data.op) && data.prev != Inst::NONE).map(|(_, at)| Inst(at))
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
