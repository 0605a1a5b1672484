//! Builds the index in one pass over the words.

use std::borrow::Cow;
use std::ops::Range;

use super::operands::unknown;
use super::shape::{Shape, is_usual};
use super::{HEADER_WORDS, Header, Id, IdMap, Inst, Module, classify, decode_string, string_bytes};
use crate::buffer::Buffer;
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{ExtSet, Kind, LATEST_VERSION, MAGIC, Op, version};

fn malformed<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidBinary, message))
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
        let words: Cow<[u32]> = if swapped { words.iter().map(|w| w.swap_bytes()).collect() } else { words.into() };
        let header = Header { version: words[1], generator: words[2], bound: words[3], schema: words[4] };
        if header.version & 0xFF00_00FF != 0 || !(version(1, 0)..=LATEST_VERSION).contains(&header.version) {
            return malformed(format!("the header's version word {:#010x} is no known SPIR-V version", header.version));
        }
        let defs = IdMap::new(header.bound, words.len());
        let insts = Buffer::with_capacity(words.len() / 3);
        Ok(Module { header, swapped, words, kinds: Buffer::default(), insts, defs, imports: Vec::new() })
    }

    /// On failure, the instructions before the faulty one stay indexed.
    pub fn read_instructions(&mut self) -> Result<()> {
        self.read_instructions_or_skip(None)
    }

    /// With `skipped`, an instruction that uses something the grammar lacks is left out, and its offset is noted.
    pub fn read_instructions_or_skip(&mut self, mut skipped: Option<&mut Vec<usize>>) -> Result<()> {
        let mut kinds = Buffer::filled(Kind::IdRef, self.words.len());
        kinds[..HEADER_WORDS].fill(Kind::LiteralInteger);
        let mut at = HEADER_WORDS;
        let mut outcome = Ok(());
        while at < kinds.len() {
            let len = self.words[at] as usize >> 16;
            let read = if len > 0 && len <= kinds.len() - at {
                self.read_instruction(at, &mut kinds[at..at + len])
            } else {
                Err(self.bad_length(at, &mut kinds[at..]))
            };
            match (read, &mut skipped) {
                (Ok(()), _) => {}
                (Err(error), Some(skipped)) if error.kind() == ErrorKind::InvalidLookup => skipped.push(at),
                (Err(error), skipped) => {
                    let kind =
                        if error.kind() == ErrorKind::InvalidId { error.kind() } else { ErrorKind::InvalidBinary };
                    let number = self.insts.len() + skipped.as_ref().map_or(0, |skipped| skipped.len()) + 1;
                    outcome = Err(Error::new(kind, error.message()).at_index(number));
                    break;
                }
            }
            at += len;
        }
        self.kinds = kinds;
        outcome
    }

    #[cold]
    fn bad_length(&self, at: usize, rest: &mut [Kind]) -> Error {
        let message = match (self.words[at] >> 16, self.parse(at, rest)) {
            (0, _) => format!("the instruction at word {at} has a word count of 0"),
            // A bad id among the words that are there is met before the end is.
            (_, Err(error)) if error.kind() == ErrorKind::InvalidId => return error,
            (len, _) => format!("the module is cut short: the instruction at word {at} needs {len} words"),
        };
        Error::new(ErrorKind::InvalidBinary, message)
    }

    #[inline(always)]
    fn read_instruction(&mut self, at: usize, kinds: &mut [Kind]) -> Result<()> {
        let inst = self.parse(at, kinds)?;
        if inst.op == Op::ExtInstImport {
            self.import(inst.result, inst.arg_range())?;
        }
        if inst.result != 0 {
            self.defs.set(inst.result, inst.index + 1);
        }
        self.insts.push(inst);
        Ok(())
    }

    #[cold]
    fn import(&mut self, id: Id, name: Range<usize>) -> Result<()> {
        // Nearly every shader imports this one.
        if string_bytes(&self.words[name.clone()]).eq(*b"GLSL.std.450") {
            self.imports.push((id, ExtSet::Glsl));
            return Ok(());
        }
        let name = decode_string(&self.words[name]);
        let Some(set) = ExtSet::from_import(&name) else {
            return malformed(format!("unknown extended instruction set '{name}'"));
        };
        self.imports.push((id, set));
        Ok(())
    }

    /// `kinds` has one entry for each word of the instruction, and each starts as an id.
    #[inline(always)]
    fn parse(&self, at: usize, kinds: &mut [Kind]) -> Result<Inst> {
        let words = &self.words[at..at + kinds.len()];
        let Some(op) = Op::from_code(words[0] & 0xFFFF) else { return Err(self.bad_head(at, words.len())) };
        let shape = Shape::of(op);
        let head = 1 + usize::from(shape.has_type) + usize::from(shape.has_result);
        if head > words.len() {
            return Err(self.bad_head(at, words.len()));
        }
        // Selected, not branched on, as opcodes follow no pattern.
        let (second, last) = (words[usize::from(shape.has_type).min(head - 1)], words[head - 1]);
        let (ty, result) = (second * u32::from(shape.has_type), last * u32::from(shape.has_result));
        if second == 0 || last == 0 || self.defs.get(result) != 0 {
            return Err(self.bad_head(at, words.len()));
        }
        kinds[head - 1] = Kind::IdResult;
        kinds[usize::from(shape.has_type).min(head - 1)] = Kind::IdResultType;
        kinds[0] = Kind::LiteralInteger;
        let (args, kinds) = (&words[head..], &mut kinds[head..]);
        if !shape.fits(args, kinds) && !is_usual(self, op, ty, args, kinds) {
            self.classify(op, ty, args, kinds)?;
        }
        let (arg_count, first_arg, index) = (args.len() as u16, (at + head) as u32, self.insts.len() as u32);
        Ok(Inst { op, arg_count, ty, result, first_arg, index })
    }

    #[inline(never)]
    fn classify(&self, op: Op, ty: Id, args: &[u32], kinds: &mut [Kind]) -> Result<()> {
        classify(self, op, ty, args, kinds)
    }

    /// What is wrong with an instruction's opcode, result type or result.
    #[cold]
    fn bad_head(&self, at: usize, len: usize) -> Error {
        let code = self.words[at] & 0xFFFF;
        let Some(op) = Op::from_code(code) else { return unknown(format!("unknown opcode {code} at word {at}")) };
        let ids = usize::from(op.info().has_type) + usize::from(op.info().has_result);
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
