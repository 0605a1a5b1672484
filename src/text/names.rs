//! Friendly names: each id is called after its `OpName`, its built-in, or what type or constant it is.

use std::mem::take;

use super::literal::{NumberType, encoding_info};
use super::padded::write_enumerant;
use super::spelling::{short_spelling, write_number, write_prefix, write_string_bytes, write_unsigned};
use super::symbols::{decimal_name, is_name_byte};
use super::word_table::{Key, WordTable};
use crate::binary::{Id, IdMap, Inst, Module};
use crate::grammar::{BuiltIn, Decoration, Kind, OPS, Op, table};
use crate::support::spare::{Spare, shelve};

/// A type whose name would be built from more names than this keeps its number, so that text stays linear in size.
const MAX_PARTS: u8 = 64;
/// No name is built on one that would take it past this many bytes, for the same reason.
const MAX_BYTES: usize = 1024;

/// A name of up to this many bytes with its prefix is copied as a block of that size, with no branch on its length.
pub(super) const BLOCK: usize = 32;
/// What comes before each name where it is an operand, and in [`Tables::bytes`].
const PREFIX: &[u8; 2] = b" %";
/// Ids under this have their numbers spelled in advance, in eight bytes each.
const SPELLED_NUMBERS: usize = 1_000_000;

/// Each byte that a name can hold maps to itself, and any other to `_`.
static NAME_BYTES: [u8; 256] = {
    let (mut table, mut byte) = ([b'_'; 256], 0u8);
    while byte < 128 {
        if is_name_byte(byte) {
            table[byte as usize] = byte;
        }
        byte += 1;
    }
    table
};

/// Whether [`Namer::describe`] may find a name in an instruction.
static MAY_SUGGEST: [bool; OPS.len()] = table!(OPS, false, |info| {
    matches!(info.op, Op::Name | Op::Decorate | Op::Constant | Op::ConstantTrue | Op::ConstantFalse)
        || info.op.is_type()
});

#[derive(Clone, Copy, Default)]
struct Name {
    /// Its place in [`Tables::bytes`], with its prefix. Empty if the id goes by its number, and that is not spelled there.
    start: u32,
    len: u32,
    /// False if the id goes by its number.
    is_given: bool,
    /// How many names it was built from, or 0 until the id is named.
    parts: u8,
}

/// What each id of a module is called in text.
#[derive(Default)]
pub struct Names {
    tables: Tables,
    /// That of the module, or 0 if the tables are not the thread's.
    size: usize,
}

#[derive(Default)]
struct Tables {
    names: IdMap<Name>,
    /// The names, and then a [`BLOCK`] of padding.
    bytes: Vec<u8>,
    /// For each name that is given, the next suffix to try on it.
    taken: WordTable<u32>,
    draft: Vec<u8>,
}

shelve!(Tables);

impl Drop for Names {
    fn drop(&mut self) {
        if self.size > 0 {
            let size = self.size.max(self.tables.bytes.len() / 32).max(self.tables.draft.capacity() / 32);
            take(&mut self.tables).keep(size);
        }
    }
}

impl Names {
    /// Every id goes by its number.
    pub fn numeric() -> Names {
        Names::default()
    }

    /// As [`Names::numeric`], but quicker for the text of a whole module.
    pub(super) fn numbers_of(module: &Module) -> Names {
        let mut all = Names { tables: Tables::take(), size: module.size() };
        let Tables { names, bytes, .. } = &mut all.tables;
        names.reset(module.header.bound, module.words.len());
        let count = (module.header.bound as usize).min(module.words.len()).min(SPELLED_NUMBERS);
        bytes.resize(8 * count + BLOCK, 0);
        let runs = names.dense_mut()[..count].chunks_mut(10).zip(bytes.as_chunks_mut().0.chunks_mut(10));
        for ((names, spellings), tens) in runs.zip(0..) {
            let (digits, len) = short_spelling(10 * tens);
            let (mut text, len) = (digits << 16 | u64::from(u16::from_le_bytes(*PREFIX)), PREFIX.len() + len);
            let mut start = 80 * tens;
            for (name, spelling) in names.iter_mut().zip(spellings) {
                (*spelling, name.start, name.len) = (text.to_le_bytes(), start, len as u32);
                (text, start) = (text + (1 << (8 * len - 8)), start + 8);
            }
        }
        all
    }

    #[inline(never)]
    pub fn new(module: &Module) -> Names {
        let mut names = Names::numbers_of(module);
        names.tables.taken.reset(module.insts.len() / 2);
        let draft = take(&mut names.tables.draft);
        let mut namer = Namer { module, names, draft, parts: 0, has_numeric_name: false, long_names: None };
        for inst in &module.insts {
            if MAY_SUGGEST[inst.op as usize] | namer.has_numeric_name {
                namer.visit(inst);
            } else {
                let name = namer.names.tables.names.get_mut(inst.result);
                name.parts = name.parts.max(1);
            }
        }
        namer.names.tables.draft = namer.draft;
        namer.names
    }

    /// `%name`.
    pub fn display(&self, id: Id) -> String {
        let mut text = vec![b'%'];
        self.write(&mut text, id);
        text.into_iter().map(char::from).collect()
    }

    /// Appends the name, without `%`.
    #[inline(never)]
    pub(super) fn write(&self, out: &mut Vec<u8>, id: Id) {
        let Name { start, len, .. } = self.get(id);
        let Some(len) = (len as usize).checked_sub(PREFIX.len()) else { return write_unsigned(out, id) };
        write_start_of(out, &self.tables.bytes[start as usize + PREFIX.len()..], len);
    }

    /// The length of what [`Names::write`] appends.
    pub(super) fn len(&self, id: Id) -> usize {
        match self.get(id).len {
            0 => id.checked_ilog10().unwrap_or(0) as usize + 1,
            len => len as usize - PREFIX.len(),
        }
    }

    /// A way to the names that are short, as nearly all are: a block that starts with ` %name`, and the length of that.
    #[inline(always)]
    pub(super) fn blocks<'a>(&'a self) -> impl Fn(Id) -> Option<(&'a [u8; BLOCK + 1], usize)> {
        let (names, bytes) = (self.tables.names.dense(), &self.tables.bytes[..]);
        move |id| {
            let name = names.get(id as usize).filter(|name| (1..=BLOCK).contains(&(name.len as usize)))?;
            let start = name.start as usize;
            Some((bytes.get(start..start + BLOCK + 1)?.first_chunk()?, name.len as usize))
        }
    }

    #[inline(always)]
    fn get(&self, id: Id) -> Name {
        self.tables.names.get(id)
    }
}

struct Namer<'a> {
    module: &'a Module<'a>,
    names: Names,
    draft: Vec<u8>,
    parts: u8,
    /// Whether some id's name is another's number.
    has_numeric_name: bool,
    /// Made at the first name of more than [`MAX_BYTES`].
    long_names: Option<LongNames>,
}

/// A name is written at each use of its id, so the long ones share a budget in proportion to the module.
struct LongNames {
    uses: IdMap<u32>,
    bytes_left: u64,
}

impl LongNames {
    #[cold]
    fn new(module: &Module) -> LongNames {
        let mut uses: IdMap<u32> = module.id_map();
        for inst in &module.insts {
            module.arg_ids(inst).chain([inst.ty]).for_each(|id| *uses.get_mut(id) += 1);
        }
        LongNames { uses, bytes_left: module.words.len() as u64 * MAX_BYTES as u64 }
    }

    /// Pays for a name of `len` bytes, if the budget allows.
    fn admit(&mut self, id: Id, len: usize) -> bool {
        let left = self.bytes_left.checked_sub(u64::from(self.uses.get(id)) * len as u64);
        self.bytes_left = left.unwrap_or(self.bytes_left);
        left.is_some()
    }
}

impl Namer<'_> {
    fn visit(&mut self, inst: &Inst) {
        let args = self.module.args(inst);
        let id = if matches!(inst.op, Op::Name | Op::Decorate) { args[0] } else { inst.result };
        if id == 0 || self.names.get(id).parts != 0 {
            return;
        }
        self.draft.clear();
        self.parts = 1;
        let described = self.describe(inst, args).is_some();
        if inst.result == 0 && !described {
            return;
        }
        if !described
            || self.parts > MAX_PARTS
            || !self.admit(id)
            || self.names.tables.bytes.len() > (u32::MAX / 2) as usize
        {
            if !self.has_numeric_name {
                self.names.tables.names.get_mut(id).parts = self.parts;
                return;
            }
            self.draft.clear();
            write_unsigned(&mut self.draft, id);
        }
        self.claim(id);
    }

    /// Whether the draft is short enough for how often `id` is used.
    fn admit(&mut self, id: Id) -> bool {
        let len = self.draft.len();
        len <= MAX_BYTES || self.long_names.get_or_insert_with(|| LongNames::new(self.module)).admit(id, len)
    }

    #[inline(always)]
    fn push(&mut self, text: &str) -> &mut Self {
        self.draft.extend_from_slice(text.as_bytes());
        self
    }

    fn push_number(&mut self, number: u32) -> &mut Self {
        write_unsigned(&mut self.draft, number);
        self
    }

    fn push_enumerant(&mut self, kind: Kind, value: u32) -> &mut Self {
        if write_enumerant(&mut self.draft, kind, value) { self } else { self.push(kind.name_of(value)) }
    }

    fn push_name(&mut self, id: Id) -> &mut Self {
        let name = self.names.get(id);
        if self.draft.len() + if name.is_given { name.len as usize - PREFIX.len() } else { 0 } > MAX_BYTES {
            self.parts = u8::MAX;
            return self;
        }
        self.names.write(&mut self.draft, id);
        self.parts = self.parts.saturating_add(name.parts);
        self
    }

    fn push_string(&mut self, words: &[u32]) -> &mut Self {
        let legal = |word: u32| u32::from_le_bytes(word.to_le_bytes().map(|byte| NAME_BYTES[usize::from(byte)]));
        write_string_bytes(&mut self.draft, words, legal);
        if self.draft.is_empty() { self.push("_") } else { self }
    }

    /// Drafts a name for the id that the instruction defines or describes, if it suggests one.
    fn describe(&mut self, inst: &Inst, args: &[u32]) -> Option<&mut Self> {
        Some(match (inst.op, args) {
            (Op::Name, [_, name @ ..]) => self.push_string(name),
            (Op::Decorate, &[_, Decoration::BuiltIn, builtin]) => self.builtin(builtin)?,
            (Op::TypeVoid, _) => self.push("void"),
            (Op::TypeBool, _) => self.push("bool"),
            (Op::TypeInt, &[width, signed]) => {
                let sign = if signed == 0 { "u" } else { "" };
                match width {
                    8 => self.push(sign).push("char"),
                    16 => self.push(sign).push("short"),
                    32 => self.push(sign).push("int"),
                    64 => self.push(sign).push("long"),
                    _ => self.push(if signed == 0 { "u" } else { "i" }).push_number(width),
                }
            }
            (Op::TypeFloat, &[_, encoding]) => self.push(encoding_info(encoding)?.2),
            (Op::TypeFloat, [16]) => self.push("half"),
            (Op::TypeFloat, [32]) => self.push("float"),
            (Op::TypeFloat, [64]) => self.push("double"),
            (Op::TypeFloat, &[width]) => self.push("fp").push_number(width),
            (Op::TypeVector, &[element, count]) => self.push("v").push_number(count).push_name(element),
            (Op::TypeMatrix, &[column, count]) => self.push("mat").push_number(count).push_name(column),
            (Op::TypeArray, &[element, length]) => self.push("_arr_").push_name(element).push("_").push_name(length),
            (Op::TypeRuntimeArray, &[element]) => self.push("_runtimearr_").push_name(element),
            (Op::TypeNodePayloadArrayAMDX, &[element]) => self.push("_payloadarr_").push_name(element),
            (Op::TypePointer, &[storage, pointee]) => {
                self.push("_ptr_").push_enumerant(Kind::StorageClass, storage).push("_").push_name(pointee)
            }
            (Op::TypeUntypedPointerKHR, &[storage]) => self.push("_ptr_").push_enumerant(Kind::StorageClass, storage),
            (Op::TypeStruct, _) => self.push("_struct_").push_number(inst.result),
            (Op::TypeOpaque, name) => self.push("Opaque_").push_string(name),
            (Op::TypePipe, &[access]) => self.push("Pipe").push(Kind::AccessQualifier.name_of(access)),
            (
                Op::TypeEvent
                | Op::TypeDeviceEvent
                | Op::TypeReserveId
                | Op::TypeQueue
                | Op::TypePipeStorage
                | Op::TypeNamedBarrier,
                _,
            ) => self.push(&inst.op.name()["OpType".len()..]),
            (Op::ConstantTrue, _) => self.push("true"),
            (Op::ConstantFalse, _) => self.push("false"),
            (Op::Constant, value) => self.push_name(inst.ty).push("_").push_value(inst.ty, value),
            _ => return None,
        })
    }

    fn push_value(&mut self, ty: Id, words: &[u32]) -> &mut Self {
        let start = self.draft.len();
        write_number(&mut self.draft, words, NumberType::of(self.module, ty));
        for byte in self.draft[start..].iter_mut() {
            *byte = if *byte == b'-' { b'n' } else { NAME_BYTES[usize::from(*byte)] };
        }
        self
    }

    /// The built-in's name in GLSL or OpenCL.
    #[allow(non_upper_case_globals)]
    fn builtin(&mut self, builtin: u32) -> Option<&mut Self> {
        use BuiltIn::*;
        let name = Kind::BuiltIn.name_of(builtin);
        Some(match builtin {
            NumWorkgroups => self.push("gl_NumWorkGroups"),
            WorkgroupSize => self.push("gl_WorkGroupSize"),
            WorkgroupId => self.push("gl_WorkGroupID"),
            Position..=LocalInvocationIndex | VertexIndex | InstanceIndex | BaseInstance => {
                match name.strip_suffix("Id") {
                    Some(stem) => self.push("gl_").push(stem).push("ID"),
                    None => self.push("gl_").push(name),
                }
            }
            WorkDim..=SubgroupLocalInvocationId => self.push(name),
            SubgroupEqMask..=SubgroupLtMask => self.push(name).push("KHR"),
            _ => return None,
        })
    }

    /// Gives `id` the draft, or the draft with the lowest suffix that makes it unique.
    fn claim(&mut self, id: Id) {
        if let Some(number) = decimal_name(&self.draft) {
            self.has_numeric_name = true;
            if let Name { is_given: false, parts: parts @ 1.., .. } = self.names.get(number) {
                _ = self.try_give(number, parts);
            }
        }
        let Err(base) = self.try_give(id, self.parts) else { return };
        let base_len = self.draft.len();
        loop {
            let suffix = self.names.tables.taken[base];
            self.names.tables.taken[base] += 1;
            self.draft.truncate(base_len);
            self.push("_").push_number(suffix);
            if self.try_give(id, self.parts).is_ok() {
                return;
            }
        }
    }

    /// Gives `id` the draft, or fails with the place in `taken` of the same name.
    #[inline(never)]
    fn try_give(&mut self, id: Id, parts: u8) -> Result<(), usize> {
        let (Tables { names, bytes, taken, .. }, len) = (&mut self.names.tables, self.draft.len());
        self.draft.extend_from_slice(&[0; BLOCK]);
        let key = Key::padded(&self.draft, len);
        let outcome = taken.find(&key).map_or_else(Ok, Err).map(|vacancy| {
            taken.insert(vacancy, &key, 0);
            let start = bytes.len() - BLOCK;
            names.set(id, Name { start: start as u32, len: (PREFIX.len() + len) as u32, is_given: true, parts });
            bytes.truncate(start);
            bytes.extend_from_slice(PREFIX);
            write_start_of(bytes, &self.draft, len);
            bytes.extend_from_slice(&[0; BLOCK]);
        });
        self.draft.truncate(len);
        outcome
    }
}

#[inline(always)]
fn write_start_of(out: &mut Vec<u8>, bytes: &[u8], len: usize) {
    match bytes.first_chunk::<BLOCK>().filter(|_| len <= BLOCK) {
        Some(block) => write_prefix(out, block, len),
        None => out.extend_from_slice(&bytes[..len]),
    }
}
