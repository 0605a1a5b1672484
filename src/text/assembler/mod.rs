//! Assembly text to words.

mod quick;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use self::quick::Found;
use super::AssembleOptions;
use super::keywords::{self, Opcode};
use super::lexer::{next_word, position, unquote, word_at, words};
use super::literal::{NumberType, encoding_info, parse_number, parse_word};
use super::symbols::{Symbol, Symbols};
use super::word_table::{Key, WordTable};
use crate::binary::{Id, IdMap, encode_string, set_bits};
use crate::grammar::{Category, ExtSet, Kind, MAGIC, Op, Operand, Quantifier};
use crate::support::spare::{Spare, shelve};
use crate::{Error, ErrorKind, Result, TargetEnv};

/// The registered number for SPIR-V assembly, which golden files and drivers' workarounds expect.
const GENERATOR: u32 = 7 << 16;
const MAX_INSTRUCTION_WORDS: usize = 0xFFFF;
/// Few texts have fewer bytes than these for each id and each word.
const BYTES_PER_ID: usize = 32;
const BYTES_PER_WORD: usize = 8;

/// What later literals need to know about an id.
#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unknown,
    Type,
    Value(Id),
    Import(ExtSet),
}

/// An instruction's result if it has one and that is a name, its opcode, and the text from its operands on.
type Head<'a> = (Option<Symbol>, &'static Opcode, &'a [u8]);

/// What a thread keeps for its next text.
#[derive(Default)]
struct Tables {
    symbols: Symbols,
    meanings: IdMap<Meaning>,
    number_types: FxHashMap<Id, NumberType>,
}

shelve!(Box<Tables>);

/// Its methods call each other only as deep as the grammar nests, whatever the input.
struct Assembler<'a> {
    text: &'a [u8],
    /// The text from the next word on.
    rest: &'a [u8],
    /// The next instruction's result, if looking for an operand has found it, and the text after its `=`.
    next_result: Option<(Symbol, &'a [u8])>,
    minor_version: u8,
    tables: &'a mut Tables,
    out: Vec<u32>,
    /// The current instruction's opcode, and its offset in `out`.
    op: Op,
    start: usize,
    /// After a `!` word, the rest of an instruction does not follow the grammar.
    raw: bool,
}

pub fn assemble(text: &[u8], env: TargetEnv, options: &AssembleOptions) -> Result<Vec<u32>> {
    // A C caller may count the closing zero byte in the text's length.
    let has_zero = text.iter().copied().fold(u8::MAX, u8::min) == 0;
    let text = if has_zero { text.split(|&byte| byte == 0).next().unwrap_or(text) } else { text };
    if u32::try_from(text.len()).is_err() {
        return Err(Error::new(ErrorKind::InvalidText, "the text is longer than 4 GiB"));
    }
    let mut tables: Box<Tables> = Spare::take();
    let (mut out, size) = (Vec::<u32>::take(), text.len() / BYTES_PER_ID + 16);
    out.clear();
    out.reserve_exact(text.len() / BYTES_PER_WORD + 64);
    out.extend([MAGIC, env.spirv_version(), GENERATOR, 0, 0]);
    tables.symbols.reset(size);
    tables.meanings.reset(size as u32, size);
    tables.number_types.clear();
    if options.preserve_numeric_ids {
        tables.symbols.preserve(words(text).filter_map(|(_, word)| word.strip_prefix(b"%")));
    }
    let (rest, minor_version) = (&text[next_word(text, 0)..], (env.spirv_version() >> 8) as u8);
    let mut assembler = Assembler {
        text,
        rest,
        next_result: None,
        minor_version,
        tables: &mut tables,
        out,
        op: Op::Nop,
        start: 0,
        raw: false,
    };
    let outcome = assembler.instructions();
    let mut out = assembler.out;
    out[3] = tables.symbols.bound();
    tables.keep(size.max(out.len() / 4));
    outcome.map(|()| out)
}

#[inline]
fn is_opcode(word: &[u8]) -> bool {
    matches!(word, [b'O', b'p', b'A'..=b'Z', ..])
}

impl<'a> Assembler<'a> {
    /// Where the next word starts.
    #[inline(always)]
    fn at(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    /// Empty at the end of the text.
    fn word(&self) -> &'a [u8] {
        word_at(self.rest, 0)
    }

    /// The text from the word after the next on.
    fn after_word(&self) -> &'a [u8] {
        &self.rest[next_word(self.rest, self.word().len())..]
    }

    /// Where the word starts that is `count` before the next.
    #[cold]
    fn before(&self, count: usize) -> usize {
        let earlier: Vec<usize> = words(self.text).map(|(at, _)| at).take_while(|&at| at < self.at()).collect();
        earlier[earlier.len() - count]
    }

    /// The next word, unless the instruction has ended.
    #[inline(never)]
    fn operand_word(&self) -> Option<&'a [u8]> {
        match self.word() {
            [] => None,
            [b'%', ..] if word_at(self.after_word(), 0) == b"=" => None,
            word => Some(word).filter(|word| !is_opcode(word)),
        }
    }

    #[cold]
    fn locate(&self, at: usize, error: Error) -> Error {
        error.at(position(self.text, at))
    }

    #[cold]
    fn fail<T>(&self, at: usize, message: String) -> Result<T> {
        Err(self.locate(at, Error::new(ErrorKind::InvalidText, message)))
    }

    /// The word at `at` for a message, shortened if it is long, and with invisible characters spelled out.
    #[cold]
    fn quoted(&self, at: usize) -> String {
        let word = word_at(self.text, at);
        if word.is_empty() {
            return "the end of the text".into();
        }
        let (shown, rest) = word.split_at(word.len().min(60));
        let visible = |c: char| if c.is_ascii_graphic() { c.to_string() } else { c.escape_debug().to_string() };
        let shown: String = String::from_utf8_lossy(shown).chars().map(visible).collect();
        format!("'{shown}{}'", if rest.is_empty() { "" } else { "..." })
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Result<T> {
        self.fail(self.at(), format!("expected {what}, but found {}", self.quoted(self.at())))
    }

    #[cold]
    fn unknown<T>(&self, kind: ErrorKind, what: &str) -> Result<T> {
        Err(self.locate(self.at(), Error::new(kind, format!("{} is no known {what}", self.quoted(self.at())))))
    }

    #[inline(never)]
    fn instructions(&mut self) -> Result<()> {
        let opcodes = keywords::opcodes();
        while !self.rest.is_empty() {
            let first = self.rest;
            (self.start, self.raw) = (self.out.len(), false);
            let (result, info, next) = match self.quick_head(opcodes) {
                Some(head) => head,
                None => match self.head(opcodes)? {
                    Some(head) => head,
                    None => continue,
                },
            };
            self.instruction(first, result, info, next)?;
        }
        Ok(())
    }

    /// `None` if the instruction has no opcode of the grammar's, and is done.
    #[inline(never)]
    fn head(&mut self, opcodes: &'static WordTable<Opcode>) -> Result<Option<Head<'a>>> {
        let result = match self.word() {
            [b'!', ..] => return self.raw_operands().map(|()| None),
            b"OpUnknown" => return self.unknown_instruction().map(|()| None),
            [b'%', name @ ..] => Some(name),
            word if is_opcode(word) => None,
            _ => return self.expected("an opcode or a result id to start an instruction"),
        };
        if result.is_some() {
            self.rest = self.after_word();
            self.punctuation("=")?;
        }
        let Some(name) = self.word().strip_prefix(b"Op") else { return self.expected("an opcode") };
        let Some(info) = opcodes.get(&Key::new(name)) else {
            if name == b"Unknown" {
                return self.fail(self.at(), "OpUnknown takes its result id among its operands, not before '='".into());
            }
            return self.unknown(ErrorKind::InvalidLookup, "opcode");
        };
        if info.minor_version > self.minor_version {
            return self.unknown(ErrorKind::InvalidLookup, "opcode in the target environment's version of SPIR-V");
        }
        if result.is_some() != info.has_result {
            let problem = if info.has_result { "needs a result, as in '%name = '" } else { "has no result to assign" };
            return self.fail(self.at(), format!("{} {problem}", info.op));
        }
        Ok(Some((result.and_then(|name| self.tables.symbols.find(name)), info, self.after_word())))
    }

    /// `first` is the text from the instruction on, and `next` from its operands on.
    #[inline(always)]
    fn instruction(&mut self, first: &[u8], result: Option<Symbol>, info: &Opcode, next: &'a [u8]) -> Result<()> {
        let (op, at) = (info.op, self.text.len() - first.len());
        (self.op, self.rest) = (op, next);
        self.out.push(0);
        if info.has_type && self.quick_id(true) != Found::Operand {
            self.any_operand(Kind::IdRef, "Result Type")?;
        }
        if info.has_result {
            let Some(symbol) = result else { return self.not_an_id(at) };
            self.out.push(self.tables.symbols.id(symbol, first));
        }
        self.list(info.operands)?;
        if self.raw {
            self.raw_operands()?;
        }
        let len = self.out.len() - self.start;
        if len > MAX_INSTRUCTION_WORDS {
            return self.fail(at, format!("{op} has {len} words, over the limit of {MAX_INSTRUCTION_WORDS}"));
        }
        self.out[self.start] = (len as u32) << 16 | u32::from(info.code);
        if info.has_type {
            self.tables.meanings.set(self.out[self.start + 2], Meaning::Value(self.out[self.start + 1]));
        } else if op.is_type() {
            self.declare_type(at)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn declare_type(&mut self, first: usize) -> Result<()> {
        let (op, id) = (self.op, self.out[self.start + 1]);
        if let Meaning::Type = std::mem::replace(self.tables.meanings.get_mut(id), Meaning::Type) {
            return self.fail(first, format!("the type {} is defined twice", self.quoted(first)));
        }
        let Some(ty) = NumberType::declared_by(op, &self.out[self.start + 2..]) else {
            if matches!(op, Op::TypeInt | Op::TypeFloat) {
                return self.fail(first, format!("{op} has the wrong number of operands"));
            }
            return Ok(());
        };
        if let NumberType::Float { width, encoding: Some(encoding) } = ty
            && encoding_info(encoding).is_none_or(|(needed, ..)| needed != width)
        {
            let encoding = Kind::FPEncoding.name_of(encoding);
            return self.fail(self.before(1), format!("the encoding {encoding} is not for floats of {width} bits"));
        }
        self.tables.number_types.insert(id, ty);
        Ok(())
    }

    fn punctuation(&mut self, mark: &str) -> Result<()> {
        if self.word() != mark.as_bytes() {
            return self.expected(&format!("'{mark}' after {}", self.quoted(self.before(1))));
        }
        self.rest = self.after_word();
        Ok(())
    }

    #[cold]
    fn not_an_id(&self, at: usize) -> Result<()> {
        self.fail(at, format!("{} is not an id: '%' and then letters, digits or '_'", self.quoted(at)))
    }

    fn id(&mut self, name: &[u8]) -> Result<()> {
        let Some(symbol) = self.tables.symbols.find(name) else { return self.not_an_id(self.at()) };
        self.out.push(self.tables.symbols.id(symbol, self.rest));
        self.rest = self.after_word();
        Ok(())
    }

    /// Takes the next word as `value`.
    fn emit(&mut self, value: u32) {
        self.out.push(value);
        self.rest = self.after_word();
    }

    #[inline(always)]
    fn list(&mut self, mut operands: &[Operand]) -> Result<()> {
        while let [operand, others @ ..] = operands
            && !self.raw
        {
            let is_taken = match self.quick_id(matches!(operand.kind, Kind::PairIdRefIdRef) | operand.kind.is_id()) {
                Found::Operand => true,
                Found::End if operand.quantifier != Quantifier::One => false,
                _ => self.other_operand(operand)?,
            };
            if !is_taken || operand.quantifier != Quantifier::Many {
                operands = others;
            }
        }
        Ok(())
    }

    /// The operands that an earlier one calls for.
    #[inline(never)]
    fn parameters(&mut self, operands: &[Operand]) -> Result<()> {
        self.list(operands)
    }

    /// Half of a pair.
    fn operand(&mut self, kind: Kind, name: &'static str) -> Result<()> {
        self.parameters(&[Operand { kind, quantifier: Quantifier::One, name }])
    }

    /// Returns false if it is absent, and may be.
    #[inline(never)]
    fn other_operand(&mut self, &Operand { kind, quantifier, name }: &Operand) -> Result<bool> {
        match self.quick_literal(kind) {
            Some([]) => {}
            Some(parameters) => self.parameters(parameters)?,
            None if quantifier != Quantifier::One && self.operand_word().is_none() => return Ok(false),
            None => self.any_operand(kind, name)?,
        }
        Ok(true)
    }

    #[inline(never)]
    fn any_operand(&mut self, kind: Kind, name: &'static str) -> Result<()> {
        let Some(word) = self.operand_word() else {
            return self.expected(&format!("the operand '{name}' of {}", self.op));
        };
        if word[0] == b'!' {
            self.raw = true;
            return self.raw_operand(word);
        }
        match kind {
            _ if word[0] == b'%' && kind.is_id() => self.id(&word[1..]),
            Kind::LiteralInteger => self.number(word, NumberType::U32),
            Kind::LiteralFloat => self.number(word, NumberType::F32),
            Kind::LiteralString if self.op == Op::ExtInstImport => self.import(word),
            Kind::LiteralString => self.string(word).map(drop),
            Kind::LiteralContextDependentNumber => match self.tables.number_types.get(&self.out[self.start + 1]) {
                Some(&ty) => self.number(word, ty),
                None => self.fail(self.at(), format!("{} needs an integer or float type, declared before it", self.op)),
            },
            Kind::PairLiteralIntegerIdRef => self.switch_case(word),
            // The validator counts a phi's operands.
            Kind::PairIdRefIdRef => self.operand(Kind::IdRef, name),
            Kind::LiteralExtInstInteger => self.extended(word),
            Kind::LiteralSpecConstantOpInteger => {
                let Some(op) = keywords::opcodes()
                    .get(&Key::new(word))
                    .map(|info| info.op)
                    .filter(|op| op.is_spec_constant_operation())
                else {
                    return self.unknown(ErrorKind::InvalidText, "operation on specialization constants");
                };
                self.emit(op.code());
                self.parameters(op.info().operands)
            }
            _ => match kind.info().category {
                Category::Pair => kind.info().bases.iter().try_for_each(|&half| self.operand(half, name)),
                Category::Enum => {
                    let Some(enumerant) = keywords::enumerants(kind).get(&Key::new(word)) else {
                        return self.unknown(ErrorKind::InvalidText, kind.info().name);
                    };
                    self.emit(enumerant.value);
                    self.parameters(enumerant.operands)
                }
                Category::Mask => self.mask(kind, word),
                Category::Id | Category::Literal => self.expected(&format!("an id for '{name}' of {}", self.op)),
            },
        }
    }

    fn mask(&mut self, kind: Kind, word: &[u8]) -> Result<()> {
        let add = |mask, name| Some(mask | keywords::enumerants(kind).get(&Key::new(name))?.value);
        let Some(mask) = word.split(|&byte| byte == b'|').try_fold(0, add) else {
            return self.unknown(ErrorKind::InvalidText, &format!("{} mask", kind.info().name));
        };
        self.emit(mask);
        set_bits(mask).filter_map(|bit| kind.enumerant(bit)).try_for_each(|bit| self.parameters(bit.operands))
    }

    fn number(&mut self, word: &[u8], ty: NumberType) -> Result<()> {
        parse_number(word, ty, &mut self.out).map_err(|error| self.locate(self.at(), error))?;
        self.rest = &self.rest[next_word(self.rest, word.len())..];
        Ok(())
    }

    /// Gives the bytes that it stands for.
    fn string(&mut self, word: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let Some(string) = unquote(word) else { return self.expected("a string between two '\"'") };
        encode_string(&string, &mut self.out);
        self.rest = &self.rest[next_word(self.rest, word.len())..];
        Ok(string)
    }

    fn import(&mut self, word: &'a [u8]) -> Result<()> {
        let at = self.at();
        let Some(set) = ExtSet::from_import(&String::from_utf8_lossy(&self.string(word)?)) else {
            return self.fail(at, format!("{} is no known extended instruction set", self.quoted(at)));
        };
        match std::mem::replace(self.tables.meanings.get_mut(self.out[self.start + 1]), Meaning::Import(set)) {
            Meaning::Import(_) => self.fail(at, format!("the import {} is defined twice", self.quoted(self.before(4)))),
            _ => Ok(()),
        }
    }

    fn switch_case(&mut self, word: &[u8]) -> Result<()> {
        if let Meaning::Value(ty) = self.tables.meanings.get(self.out[self.start + 1])
            && let Some(&ty @ NumberType::Int { .. }) = self.tables.number_types.get(&ty)
        {
            self.number(word, ty)?;
            return self.operand(Kind::IdRef, "Target");
        }
        self.fail(self.at(), "the selector of OpSwitch must be an integer value that is defined before it".into())
    }

    fn extended(&mut self, word: &[u8]) -> Result<()> {
        let Meaning::Import(set) = self.tables.meanings.get(self.out[self.start + 3]) else {
            let import = self.before(1);
            return self.fail(import, format!("no earlier OpExtInstImport defines {}", self.quoted(import)));
        };
        if let Some(instruction) = keywords::extended_instructions(set).get(&Key::new(word)) {
            self.emit(instruction.value);
            self.parameters(instruction.operands)?;
        } else if let Some(number) = parse_word(word).filter(|_| set.is_non_semantic()) {
            self.emit(number);
        } else {
            return self.unknown(ErrorKind::InvalidText, &format!("instruction of {}", set.info().import));
        }
        if set.is_non_semantic() { self.parameters(&self.op.info().operands[2..]) } else { Ok(()) }
    }

    #[cold]
    fn raw_operands(&mut self) -> Result<()> {
        while let Some(word) = self.operand_word() {
            self.raw_operand(word)?;
        }
        Ok(())
    }

    /// An operand whose kind shows in its spelling.
    fn raw_operand(&mut self, word: &'a [u8]) -> Result<()> {
        match word {
            [b'!', ..] if word_at(self.after_word(), 0) == b"=" => self.fail(
                self.text.len() - self.after_word().len(),
                format!("{} cannot stand for a result before '='", self.quoted(self.at())),
            ),
            [b'!', digits @ ..] => match parse_word(digits) {
                Some(value) => {
                    self.emit(value);
                    Ok(())
                }
                None => self.expected("an unsigned 32-bit integer after '!'"),
            },
            [b'%', name @ ..] => self.id(name),
            [b'"', ..] => self.string(word).map(drop),
            _ if word.contains(&b'.') => self.number(word, NumberType::F32),
            [b'-', ..] => self.number(word, NumberType::I32),
            [b'0'..=b'9' | b'+', ..] => self.number(word, NumberType::U32),
            _ => self.expected("a number, a string or an id, as only those can follow a raw word"),
        }
    }

    /// `OpUnknown(opcode, word count)`, then an operand for each word after the first.
    #[cold]
    fn unknown_instruction(&mut self) -> Result<()> {
        self.rest = self.after_word();
        let code = self.half_word("(", 0, "an opcode from 0 to 65535")?;
        let len = self.half_word(",", 1, "a word count from 1 to 65535")?;
        self.punctuation(")")?;
        self.out.push(len << 16 | code);
        for done in 1..len {
            match self.operand_word() {
                Some(word) => self.raw_operand(word)?,
                None => return self.expected(&format!("{} more operands of OpUnknown", len - done)),
            }
        }
        Ok(())
    }

    fn half_word(&mut self, mark: &str, least: u32, what: &str) -> Result<u32> {
        self.punctuation(mark)?;
        let Some(value) = parse_word(self.word()).filter(|value| (least..=0xFFFF).contains(value)) else {
            return self.expected(what);
        };
        self.rest = self.after_word();
        Ok(value)
    }
}
