//! Builds the index in one pass over the words.

use std::borrow::Cow;

use super::operands::unknown;
use super::{HEADER_WORDS, Header, IdMap, Inst, Module, classify, decode_string};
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
        let insts = Vec::with_capacity(words.len() / 3);
        Ok(Module { header, swapped, words, kinds: Vec::new(), insts, defs, imports: Vec::new() })
    }

    /// On failure, the instructions before the faulty one stay indexed.
    pub fn read_instructions(&mut self) -> Result<()> {
        self.read_instructions_or_skip(None)
    }

    /// With `skipped`, an instruction that uses something the grammar lacks is left out, and its offset is noted.
    pub fn read_instructions_or_skip(&mut self, mut skipped: Option<&mut Vec<usize>>) -> Result<()> {
        let mut kinds = vec![Kind::LiteralInteger; self.words.len()];
        let mut at = HEADER_WORDS;
        let mut outcome = Ok(());
        while at < kinds.len() {
            match self.read_instruction(at, &mut kinds) {
                Ok(next) => at = next,
                Err(error) if let (ErrorKind::InvalidLookup, Some(skipped)) = (error.kind(), &mut skipped) => {
                    skipped.push(at);
                    at += self.words[at] as usize >> 16;
                }
                Err(error) => {
                    let kind =
                        if error.kind() == ErrorKind::InvalidId { error.kind() } else { ErrorKind::InvalidBinary };
                    let number = self.insts.len() + skipped.map_or(0, |skipped| skipped.len()) + 1;
                    outcome = Err(Error::new(kind, error.message()).at_index(number));
                    break;
                }
            }
        }
        self.kinds = kinds;
        outcome
    }

    #[inline(always)]
    fn read_instruction(&mut self, at: usize, kinds: &mut [Kind]) -> Result<usize> {
        let words = &*self.words;
        let (len, code) = (words[at] as usize >> 16, words[at] & 0xFFFF);
        if len == 0 {
            return malformed(format!("the instruction at word {at} has a word count of 0"));
        }
        let end = at + len;
        if end > words.len() {
            return malformed(format!("the module is cut short: the instruction at word {at} needs {len} words"));
        }
        let Some(op) = Op::from_code(code) else {
            return Err(unknown(format!("unknown opcode {code} at word {at}")));
        };
        let info = op.info();
        let first_arg = at + 1 + usize::from(info.has_type) + usize::from(info.has_result);
        if first_arg > end {
            return malformed(format!("{op} at word {at} ends before its result"));
        }
        let (mut ty, mut result) = (0, 0);
        if info.has_type {
            (ty, kinds[at + 1]) = (words[at + 1], Kind::IdResultType);
        }
        if info.has_result {
            (result, kinds[first_arg - 1]) = (words[first_arg - 1], Kind::IdResult);
        }
        if (info.has_type && ty == 0) || (info.has_result && result == 0) {
            return Err(Error::new(ErrorKind::InvalidId, format!("{op} uses id 0, but ids start at 1")));
        }
        if info.has_result && self.defs.get(result) != 0 {
            return Err(Error::new(ErrorKind::InvalidId, format!("%{result} is defined twice")));
        }
        let args = &words[first_arg..end];
        classify(self, op, ty, args, &mut kinds[first_arg..end])?;
        if op == Op::ExtInstImport {
            let name = decode_string(args);
            let Some(set) = ExtSet::from_import(&name) else {
                return malformed(format!("unknown extended instruction set '{name}'"));
            };
            self.imports.push((result, set));
        }
        let index = self.insts.len() as u32;
        self.insts.push(Inst { op, arg_count: args.len() as u16, ty, result, first_arg: first_arg as u32, index });
        if info.has_result {
            self.defs.set(result, index + 1);
        }
        Ok(end)
    }
}
