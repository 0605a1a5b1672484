//! Builds the index in one pass over the words.

use std::borrow::Cow;

use super::operands::unknown;
use super::shape::Shape;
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
        let mut kinds = vec![Kind::IdRef; self.words.len()];
        kinds[..HEADER_WORDS].fill(Kind::LiteralInteger);
        let mut at = HEADER_WORDS;
        let mut outcome = Ok(());
        loop {
            at = self.read_plain_instructions(at, &mut kinds);
            if at == kinds.len() {
                break;
            }
            kinds[at] = Kind::LiteralInteger;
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

    /// Reads on while instructions are well formed and fit a [`Shape`]. `kinds` already says that each word is an id.
    #[inline(always)]
    fn read_plain_instructions(&mut self, mut at: usize, kinds: &mut [Kind]) -> usize {
        let words = &*self.words;
        while let Some(&first) = words.get(at)
            && let Some(shape) = Shape::find(first & 0xFFFF)
        {
            let (len, head) = (first as usize >> 16, 1 + usize::from(shape.has_type) + usize::from(shape.has_result));
            let arg_count = len.wrapping_sub(head);
            let Some(words) = words.get(at..at + len) else { break };
            if arg_count < usize::from(shape.least) || arg_count > usize::from(shape.most) {
                break;
            }
            let ids_end = head + arg_count.min(shape.ids.into());
            if words[1..ids_end].iter().any(|&id| id == 0) {
                break;
            }
            let (kinds, index) = (&mut kinds[at..at + len], self.insts.len() as u32);
            let (mut ty, mut result) = (0, 0);
            if shape.has_result {
                result = words[head - 1];
                let def = self.defs.get_mut(result);
                if *def != 0 {
                    break;
                }
                (*def, kinds[head - 1]) = (index + 1, Kind::IdResult);
            }
            if shape.has_type {
                (ty, kinds[1]) = (words[1], Kind::IdResultType);
            }
            kinds[0] = Kind::LiteralInteger;
            if ids_end < len {
                kinds[ids_end..].fill(Kind::LiteralInteger);
            }
            let (arg_count, first_arg) = (arg_count as u16, (at + head) as u32);
            self.insts.push(Inst { op: shape.op, arg_count, ty, result, first_arg, index });
            at += len;
        }
        at
    }

    /// Returns where the next instruction starts.
    fn read_instruction(&mut self, at: usize, kinds: &mut [Kind]) -> Result<usize> {
        let len = self.words[at] as usize >> 16;
        if len == 0 {
            return malformed(format!("the instruction at word {at} has a word count of 0"));
        }
        let end = kinds.len().min(at + len);
        let parsed = self.parse(at, end, kinds);
        // A bad id among the words that are there is met before the end is.
        if end < at + len && !parsed.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidId) {
            return malformed(format!("the module is cut short: the instruction at word {at} needs {len} words"));
        }
        let inst = parsed?;
        if inst.op == Op::ExtInstImport {
            let name = decode_string(self.args(&inst));
            let Some(set) = ExtSet::from_import(&name) else {
                return malformed(format!("unknown extended instruction set '{name}'"));
            };
            self.imports.push((inst.result, set));
        }
        if inst.result != 0 {
            self.defs.set(inst.result, inst.index + 1);
        }
        self.insts.push(inst);
        Ok(end)
    }

    #[inline(always)]
    fn parse(&self, at: usize, end: usize, kinds: &mut [Kind]) -> Result<Inst> {
        let words = &*self.words;
        let code = words[at] & 0xFFFF;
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
        let index = self.insts.len() as u32;
        Ok(Inst { op, arg_count: args.len() as u16, ty, result, first_arg: first_arg as u32, index })
    }
}
