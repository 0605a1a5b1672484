//! Friendly names: each id is called after its `OpName`, its built-in, or what type or constant it is.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::literal::{NumberType, encoding_info};
use super::spelling::{write_number, write_prefix, write_string_bytes, write_unsigned};
use super::symbols::{NAME_BYTES, decimal_name};
use crate::binary::{Id, IdMap, Inst, Module};
use crate::grammar::{BuiltIn, Decoration, Kind, Op};

/// A type whose name would be built from more names than this keeps its number, so that text stays linear in size.
const MAX_PARTS: u8 = 64;
/// No name is built on one that would take it past this many bytes, for the same reason.
const MAX_BYTES: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Name {
    /// Its place in [`Names::bytes`]. Empty if the id goes by its number.
    start: u32,
    len: u32,
    /// How many names it was built from, or 0 until the id is named.
    parts: u8,
}

/// What each id of a module is called in text.
pub struct Names {
    names: IdMap<Name>,
    bytes: Vec<u8>,
}

impl Names {
    /// Every id goes by its number.
    pub fn numeric() -> Names {
        Names { names: IdMap::with_dense(0), bytes: Vec::new() }
    }

    pub fn new(module: &Module) -> Names {
        let names = Names { names: module.id_map(), bytes: Vec::with_capacity(module.words.len()) };
        let taken = FxHashMap::with_capacity_and_hasher(module.insts.len() / 4, FxBuildHasher);
        let mut namer =
            Namer { module, names, taken, draft: Vec::new(), parts: 0, has_numeric_name: false, long_names: None };
        module.insts.iter().for_each(|inst| namer.visit(inst));
        namer.names
    }

    /// `%name`.
    pub fn display(&self, id: Id) -> String {
        let mut text = vec![b'%'];
        self.write(&mut text, id);
        text.into_iter().map(char::from).collect()
    }

    /// Appends the name, without `%`.
    #[inline(always)]
    pub(super) fn write(&self, out: &mut Vec<u8>, id: Id) {
        match self.names.get(id) {
            Name { len: 0, .. } => write_unsigned(out, id),
            Name { start, len: len @ ..=32, .. }
                if let Some(bytes) = self.bytes[start as usize..].first_chunk::<32>() =>
            {
                write_prefix(out, bytes, len as usize);
            }
            name => out.extend_from_slice(self.text(name)),
        }
    }

    /// The length of what [`Names::write`] appends.
    #[inline]
    pub(super) fn len(&self, id: Id) -> usize {
        match self.names.get(id).len {
            0 => id.checked_ilog10().unwrap_or(0) as usize + 1,
            len => len as usize,
        }
    }

    #[inline]
    fn text(&self, name: Name) -> &[u8] {
        &self.bytes[name.start as usize..][..name.len as usize]
    }
}

struct Namer<'a> {
    module: &'a Module<'a>,
    names: Names,
    /// By a name's hash, or the next free key after it: the id that has it, and the next suffix to try on it.
    taken: FxHashMap<u64, (Id, u32)>,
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
        if id == 0 || self.names.names.get(id).parts != 0 {
            return;
        }
        self.draft.clear();
        self.parts = 1;
        let described = self.describe(inst, args).is_some();
        if inst.result == 0 && !described {
            return;
        }
        if !described || self.parts > MAX_PARTS || !self.admit(id) || self.names.bytes.len() > (u32::MAX / 2) as usize {
            if !self.has_numeric_name {
                return self.names.names.set(id, Name { start: 0, len: 0, parts: self.parts });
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

    fn push(&mut self, text: &str) -> &mut Self {
        self.draft.extend_from_slice(text.as_bytes());
        self
    }

    fn push_number(&mut self, number: u32) -> &mut Self {
        write_unsigned(&mut self.draft, number);
        self
    }

    fn push_name(&mut self, id: Id) -> &mut Self {
        if self.draft.len() + self.names.names.get(id).len as usize > MAX_BYTES {
            self.parts = u8::MAX;
            return self;
        }
        self.names.write(&mut self.draft, id);
        self.parts = self.parts.saturating_add(self.names.names.get(id).parts);
        self
    }

    fn push_string(&mut self, words: &[u32]) -> &mut Self {
        let start = self.draft.len();
        write_string_bytes(&mut self.draft, words);
        self.draft[start..].iter_mut().for_each(|byte| *byte = NAME_BYTES[usize::from(*byte)]);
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
                self.push("_ptr_").push(Kind::StorageClass.name_of(storage)).push("_").push_name(pointee)
            }
            (Op::TypeUntypedPointerKHR, &[storage]) => self.push("_ptr_").push(Kind::StorageClass.name_of(storage)),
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

    /// The draft's key in `taken`, with the next suffix to try if some id has that name.
    fn look_up(&self) -> (u64, Option<u32>) {
        let mut key = FxBuildHasher.hash_one(&self.draft);
        while let Some(&(owner, suffix)) = self.taken.get(&key) {
            if self.names.text(self.names.names.get(owner)) == self.draft {
                return (key, Some(suffix));
            }
            key = key.wrapping_add(1);
        }
        (key, None)
    }

    /// Gives `id` the draft, or the draft with the lowest suffix that makes it unique.
    fn claim(&mut self, id: Id) {
        if let Some(number) = decimal_name(&self.draft) {
            self.has_numeric_name = true;
            if let Name { len: 0, parts: parts @ 1.., .. } = self.names.names.get(number) {
                self.store(self.look_up().0, number, parts);
            }
        }
        let (mut key, mut taken) = self.look_up();
        let (base_key, base_len) = (key, self.draft.len());
        if let Some(mut suffix) = taken {
            while taken.is_some() {
                self.draft.truncate(base_len);
                self.push("_").push_number(suffix);
                (key, taken) = self.look_up();
                suffix += 1;
            }
            self.taken.entry(base_key).and_modify(|entry| entry.1 = suffix);
        }
        self.store(key, id, self.parts);
    }

    fn store(&mut self, key: u64, id: Id, parts: u8) {
        let name = Name { start: self.names.bytes.len() as u32, len: self.draft.len() as u32, parts };
        self.names.bytes.extend_from_slice(&self.draft);
        self.names.names.set(id, name);
        self.taken.insert(key, (id, 0));
    }
}
