//! Words to an immutable index of instructions. The validator, the disassembler and the IR all start from it.
//!
//! Reading checks what the grammar says: opcodes, operand counts, enumerants, and that no id is 0 or defined twice.
//! It does not check that a used id is defined, or that an id is under the header's bound.

mod id_map;
mod lines;
mod operands;
mod read;
mod renumber;
mod shape;
mod string;

use std::borrow::Cow;

use crate::grammar::{ExtSet, Kind, Op};
use crate::support::spare::{Spare, shelve};

pub use id_map::IdMap;
pub use lines::Lines;
pub use operands::{Definitions, classify, set_bits};
pub use read::classify_import;
pub use shape::Shape;
pub use string::{decode_string, encode_string, string_bytes, string_is, string_len, zero_bytes};

pub type Id = u32;
pub const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub version: u32,
    pub generator: u32,
    pub bound: u32,
    pub schema: u32,
}

/// One instruction of a [`Module`].
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// Words after the result type and the result.
    arg_count: u16,
    /// 0 if it has none.
    pub ty: Id,
    /// 0 if it has none.
    pub result: Id,
    first_arg: u32,
    /// Its place in [`Module::insts`].
    pub index: u32,
}

impl Inst {
    /// The offset in words of its first word.
    pub fn offset(&self) -> usize {
        self.first_arg as usize - 1 - usize::from(self.ty != 0) - usize::from(self.result != 0)
    }

    /// The instruction `op` that an `OpSpecConstantOp` stands for.
    pub fn inner_operation(&self, op: Op) -> Inst {
        Inst { op, arg_count: self.arg_count - 1, first_arg: self.first_arg + 1, ..*self }
    }

    /// Where its operands lie in the module's words.
    #[inline]
    pub fn arg_range(&self) -> std::ops::Range<usize> {
        self.first_arg as usize..self.first_arg as usize + usize::from(self.arg_count)
    }
}

#[derive(Debug)]
pub struct Module<'a> {
    pub header: Header,
    /// Whether the input was in the other byte order. `words` is always native.
    pub swapped: bool,
    pub words: Cow<'a, [u32]>,
    /// The operand kind of each word. A pair shows as its two halves.
    pub kinds: Vec<Kind>,
    pub insts: Vec<Inst>,
    /// The defining instruction's index plus 1.
    defs: IdMap<u32>,
    /// The result of each `OpExtInstImport`, with its set, in the module's order.
    pub imports: Vec<(Id, ExtSet)>,
    /// Where the tables came from, and go back to.
    home: Option<Box<Tables>>,
}

/// The memory of a [`Module`].
#[derive(Debug, Default)]
struct Tables {
    kinds: Vec<Kind>,
    insts: Vec<Inst>,
    defs: IdMap<u32>,
    imports: Vec<(Id, ExtSet)>,
}

shelve!(Box<Tables>);

impl Drop for Module<'_> {
    fn drop(&mut self) {
        let Some(mut home) = self.home.take() else { return };
        let items = self.size();
        self.swap_tables(&mut home);
        home.keep(items);
    }
}

impl Module<'_> {
    #[inline(never)]
    fn swap_tables(&mut self, tables: &mut Tables) {
        use std::mem::swap;
        swap(&mut self.kinds, &mut tables.kinds);
        swap(&mut self.insts, &mut tables.insts);
        swap(&mut self.defs, &mut tables.defs);
        swap(&mut self.imports, &mut tables.imports);
    }

    /// About how long its tables by id or by instruction are.
    pub fn size(&self) -> usize {
        (self.words.len() / 4).max(self.insts.len()).max(self.header.bound as usize)
    }

    /// The operand words after the result type and the result.
    #[inline]
    pub fn args(&self, inst: &Inst) -> &[u32] {
        &self.words[inst.arg_range()]
    }

    /// The kind of each word of [`Module::args`].
    #[inline]
    pub fn arg_kinds(&self, inst: &Inst) -> &[Kind] {
        &self.kinds[inst.arg_range()]
    }

    /// The ids among [`Module::args`].
    #[inline]
    pub fn arg_ids(&self, inst: &Inst) -> impl Iterator<Item = Id> {
        self.args(inst).iter().zip(self.arg_kinds(inst)).filter(|(_, kind)| kind.is_id()).map(|(&id, _)| id)
    }

    #[inline]
    pub fn def(&self, id: Id) -> Option<&Inst> {
        self.insts.get(self.defs.get(id).wrapping_sub(1) as usize)
    }

    /// An empty table for this module's ids.
    pub fn id_map<T: Copy + Default>(&self) -> IdMap<T> {
        self.reuse_id_map(IdMap::default())
    }

    /// As [`Module::id_map`], in the memory of another.
    #[inline]
    pub fn reuse_id_map<T: Copy + Default>(&self, mut map: IdMap<T>) -> IdMap<T> {
        map.reset(self.header.bound, self.words.len());
        map
    }
}

impl Definitions for Module<'_> {
    #[inline]
    fn type_of(&self, id: Id) -> Id {
        self.def(id).map_or(0, |inst| inst.ty)
    }

    #[inline]
    fn number_type(&self, ty: Id) -> Option<(Op, u32)> {
        let inst = self.def(ty).filter(|inst| matches!(inst.op, Op::TypeInt | Op::TypeFloat))?;
        Some((inst.op, self.args(inst)[0]))
    }

    #[inline]
    fn ext_set(&self, import: Id) -> Option<ExtSet> {
        if let [(only, set)] = self.imports[..] {
            return (only == import).then_some(set);
        }
        if let few @ ([] | [_, _] | [_, _, _]) = &self.imports[..] {
            return few.iter().find(|&&(id, _)| id == import).map(|&(_, set)| set);
        }
        let found = self.imports.binary_search_by_key(&self.defs.get(import), |&(id, _)| self.defs.get(id));
        found.ok().map(|at| self.imports[at].1)
    }
}
