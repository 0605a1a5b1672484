//! Builds the index in one pass over the words.

use std::borrow::Cow;

use super::operands::unknown;
use super::shape::Shape;
use super::{Definitions, HEADER_WORDS, Header, Id, Inst, Module, Tables, classify, decode_string};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{ExtSet, Kind, LATEST_VERSION, MAGIC, Op, version};
use crate::support::spare::Spare;

#[cold]
fn malformed<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidBinary, message))
}

impl Header {
    /// `None` unless the words are in this machine's byte order, and of a known version.
    #[inline]
    pub fn of_native(words: &[u32]) -> Option<Header> {
        let &[MAGIC, number, generator, bound, schema, ..] = words else { return None };
        let is_known = number & 0xFF00_00FF == 0 && (version(1, 0)..=LATEST_VERSION).contains(&number);
        (is_known && u32::try_from(words.len()).is_ok()).then_some(Header { version: number, generator, bound, schema })
    }
}

impl<'a> Module<'a> {
    /// Reads a module in either byte order.
    pub fn read(words: &'a [u32]) -> Result<Module<'a>> {
        let mut module = Module::read_header(words)?;
        module.read_instructions()?;
        Ok(module)
    }

    /// A module with no instruction indexed yet.
    pub fn read_header(words: &'a [u32]) -> Result<Module<'a>> {
        if words.len() < HEADER_WORDS {
            return malformed(format!("a module starts with 5 header words, but this input has {}", words.len()));
        }
        if u32::try_from(words.len()).is_err() {
            return malformed("the module is longer than 2^32 words".into());
        }
        let swapped = words[0] == MAGIC.swap_bytes();
        if !swapped && words[0] != MAGIC {
            return malformed(format!("this is not SPIR-V: the magic number is {:#010x}, not {MAGIC:#010x}", words[0]));
        }
        let words: Cow<[u32]> = if swapped { swap_bytes(words).into() } else { words.into() };
        let Some(header) = Header::of_native(&words) else {
            return malformed(format!("the header's version word {:#010x} is no known SPIR-V version", words[1]));
        };
        let (mut home, (kinds, insts, defs, imports)): (Box<Tables>, _) = (Spare::take(), Default::default());
        home.kinds.clear();
        home.insts.clear();
        home.insts.reserve(words.len() / 3);
        home.defs.reset(header.bound, words.len());
        home.imports.clear();
        let mut module = Module { header, swapped, words, kinds, insts, defs, imports, home: None };
        module.swap_tables(&mut home);
        module.home = Some(home);
        Ok(module)
    }

    /// On failure, the instructions before the faulty one stay indexed.
    pub fn read_instructions(&mut self) -> Result<()> {
        self.read_instructions_or_skip(None)
    }

    /// With `skipped`, an instruction that uses something the grammar lacks is left out, and its offset is noted.
    pub fn read_instructions_or_skip(&mut self, mut skipped: Option<&mut Vec<usize>>) -> Result<()> {
        let (mut kinds, mut at) = (std::mem::take(&mut self.kinds), HEADER_WORDS);
        // A shape writes its kinds whole, past the end of a short instruction.
        kinds.resize(self.words.len() + Shape::WORDS, Kind::IdRef);
        kinds[..HEADER_WORDS].fill(Kind::LiteralInteger);
        let mut fault = None;
        while let Err(error) = self.read_from(&mut at, &mut kinds) {
            std::hint::cold_path();
            let Some(skipped) = skipped.as_mut().filter(|_| error.kind() == ErrorKind::InvalidLookup) else {
                fault = Some(error);
                break;
            };
            skipped.push(at);
            let len = self.words[at] as usize >> 16;
            kinds[at..at + len].fill(Kind::LiteralInteger);
            at += len;
        }
        kinds.truncate(self.words.len());
        // One flat walk finds id 0 sooner than a test of each operand.
        if self.words[..at].iter().zip(&kinds).fold(false, |found, (&word, &kind)| found | is_id_0(word, kind)) {
            fault = self.cut_at_id_0(&mut at, &mut kinds).err();
        }
        self.kinds = kinds;
        fault.map_or(Ok(()), |error| {
            let kind = if error.kind() == ErrorKind::InvalidId { error.kind() } else { ErrorKind::InvalidBinary };
            let skipped = skipped.map_or(0, |skipped| skipped.partition_point(|&offset| offset < at));
            Err(Error::new(kind, error.message()).at_index(self.insts.len() + skipped + 1))
        })
    }

    /// Reads to the end, or leaves `place` at a faulty instruction. An id of 0 may pass.
    #[inline(never)]
    fn read_from(&mut self, place: &mut usize, kinds: &mut [Kind]) -> Result<()> {
        let (all, mut at): (&[u32], usize) = (&self.words, *place);
        let kinds = &mut kinds[..all.len() + Shape::WORDS];
        while let Some(&first) = all.get(at) {
            *place = at;
            let len = first as usize >> 16;
            let Some(words) = all.get(at..at + len) else { return Err(self.bad_length(at, kinds)) };
            let Some((op, shape)) = Shape::of_code(first & 0xFFFF).filter(|(_, shape)| shape.head() <= len) else {
                return Err(if len == 0 { self.bad_length(at, kinds) } else { self.bad_head(at, len) });
            };
            let (ty, result) = shape.type_and_result(words);
            let (def, index) = (self.defs.get_mut(result), self.insts.len() as u32);
            if *def != 0 {
                return Err(self.bad_head(at, len));
            }
            // It is indexed before its operands are checked, so that little is live across that.
            *def = (index + 1) * u32::from(result != 0);
            let (arg_count, first_arg) = ((len - shape.head()) as u16, (at + shape.head()) as u32);
            self.insts.push(Inst { op, arg_count, ty, result, first_arg, index });
            kinds[at..][..Shape::WORDS].copy_from_slice(&shape.kinds);
            if !shape.is_plain(len) {
                let kinds = &mut kinds[at..][..len];
                if op == Op::ExtInstImport || !shape.completes(self, op, words, kinds) {
                    let import = self.read_closely(kinds).inspect_err(|_| {
                        self.insts.pop().into_iter().for_each(|inst| self.defs.set(inst.result, 0));
                    });
                    self.imports.extend(import?);
                }
            }
            at += len;
        }
        *place = at;
        Ok(())
    }

    /// Checks the operands of the last instruction in the index. Gives what it imports.
    #[inline(never)]
    fn read_closely(&self, kinds: &mut [Kind]) -> Result<Option<(Id, ExtSet)>> {
        let Some(inst) = self.insts.last() else { return Ok(None) };
        let (args, head) = (self.args(inst), Shape::of(inst.op).head());
        let at = inst.arg_range().start - head;
        if self.words[at + 1..at + head].contains(&0) {
            return Err(self.bad_head(at, kinds.len()));
        }
        if inst.op == Op::ExtInstImport {
            return Ok(Some((inst.result, classify_import(self, args, &mut kinds[head..])?)));
        }
        classify(self, inst.op, inst.ty, args, &mut kinds[head..]).map(|()| None)
    }

    /// Checks an instruction that is not in the index. `kinds` has one entry for each of its words.
    #[cold]
    fn parse(&self, at: usize, kinds: &mut [Kind]) -> Result<()> {
        let words = &self.words[at..at + kinds.len()];
        let Some(op) = Op::from_code(words[0] & 0xFFFF) else { return Err(self.bad_head(at, words.len())) };
        let shape = Shape::of(op);
        let Some((_, args)) = words.split_at_checked(shape.head()).filter(|(head, _)| !head[1..].contains(&0)) else {
            return Err(self.bad_head(at, words.len()));
        };
        let (ty, result) = shape.type_and_result(words);
        if self.def(result).is_some() {
            return Err(self.bad_head(at, words.len()));
        }
        classify(self, op, ty, args, &mut kinds[shape.head()..])
    }

    /// Drops the first instruction that has an id of 0 and all after it, and fails with what the grammar says of it.
    #[cold]
    fn cut_at_id_0(&mut self, at: &mut usize, kinds: &mut [Kind]) -> Result<()> {
        let zero = self.words.iter().zip(&*kinds).take_while(|&(&word, &kind)| !is_id_0(word, kind)).count();
        let inst = self.insts[self.insts.partition_point(|inst| inst.arg_range().end <= zero)];
        self.insts.truncate(inst.index as usize);
        *at = inst.arg_range().start - Shape::of(inst.op).head();
        self.parse(*at, &mut kinds[*at..inst.arg_range().end])
    }

    #[cold]
    fn bad_length(&self, at: usize, kinds: &mut [Kind]) -> Error {
        let message = match (self.words[at] >> 16, self.parse(at, &mut kinds[at..self.words.len()])) {
            (0, _) => format!("the instruction at word {at} has a word count of 0"),
            // A bad id among the words that are there is met before the end is.
            (_, Err(error)) if error.kind() == ErrorKind::InvalidId => return error,
            (len, _) => format!("the module is cut short: the instruction at word {at} needs {len} words"),
        };
        Error::new(ErrorKind::InvalidBinary, message)
    }

    /// What is wrong with an instruction's opcode, result type or result.
    #[cold]
    fn bad_head(&self, at: usize, len: usize) -> Error {
        let code = self.words[at] & 0xFFFF;
        let Some(op) = Op::from_code(code) else { return unknown(format!("unknown opcode {code} at word {at}")) };
        let ids = usize::from(op.info().has_type) + usize::from(op.has_result());
        match &self.words[at + 1..at + len.min(1 + ids)] {
            head if head.contains(&0) => {
                Error::new(ErrorKind::InvalidId, format!("{op} uses id 0, but ids start at 1"))
            }
            head @ [.., result] if head.len() == ids => {
                Error::new(ErrorKind::InvalidId, format!("%{result} is defined twice"))
            }
            _ => Error::new(ErrorKind::InvalidBinary, format!("{op} at word {at} ends before its result")),
        }
    }
}

#[cold]
fn swap_bytes(words: &[u32]) -> Vec<u32> {
    words.iter().map(|word| word.swap_bytes()).collect()
}

#[inline]
fn is_id_0(word: Id, kind: Kind) -> bool {
    (word == 0) & (kind.is_id() | (kind == Kind::IdResult))
}

/// As [`classify`], for the name in an `OpExtInstImport`. Gives its set.
#[inline]
pub fn classify_import(defs: &impl Definitions, name: &[u32], kinds: &mut [Kind]) -> Result<ExtSet> {
    // Nearly every shader imports this one.
    if name == [*b"GLSL", *b".std", *b".450", [0; 4]].map(u32::from_le_bytes) {
        kinds[1..].fill(Kind::Continued);
        return Ok(ExtSet::Glsl);
    }
    classify(defs, Op::ExtInstImport, 0, name, kinds)?;
    imported_set(name)
}

#[cold]
fn imported_set(name: &[u32]) -> Result<ExtSet> {
    let name = decode_string(name);
    ExtSet::from_import(&name).map_or_else(|| malformed(format!("unknown extended instruction set '{name}'")), Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn id_0_is_reported_before_a_later_fault_and_ends_the_index() {
        let inst = |op: Op, words: &[u32]| [&[(words.len() as u32 + 1) << 16 | op.code()], words].concat();
        let header = [MAGIC, version(1, 0), 0, 9, 0];
        let good = inst(Op::TypeBool, &[1]);
        for bad in [inst(Op::TypeVoid, &[0]), inst(Op::Undef, &[0, 2]), inst(Op::TypeVector, &[2, 0, 4])] {
            let words = [&header[..], &good, &bad, &inst(Op::TypeVoid, &[3]), &[0xFFFF_FFFF]].concat();
            let mut module = Module::read_header(&words).unwrap();
            let error = module.read_instructions().unwrap_err();
            assert_eq!((error.kind(), error.position().index, module.insts.len()), (ErrorKind::InvalidId, 2, 1));
        }
    }
}
