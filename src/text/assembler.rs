//! Assembly text to words.

use rustc_hash::FxHashMap;

use super::lexer::{Token, position, tokenize, unquote};
use super::literal::{NumberType, encoding_info, parse_number, parse_word, short_decimal};
use super::symbols::Symbols;
use super::word_table::Key;
use super::{AssembleOptions, keywords};
use crate::binary::{Id, IdMap, encode_string, set_bits};
use crate::grammar::{Category, ExtSet, Kind, MAGIC, Op, Operand, Quantifier};
use crate::support::spare::{Spare, shelve};
use crate::{Error, ErrorKind, Result, TargetEnv};

/// The registered number for SPIR-V assembly, which golden files and drivers' workarounds expect.
const GENERATOR: u32 = 7 << 16;
const MAX_INSTRUCTION_WORDS: usize = 0xFFFF;

/// What later literals need to know about an id.
#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unknown,
    Type,
    Value(Id),
    Import(ExtSet),
}

/// What a thread keeps for its next text.
#[derive(Default)]
struct Tables {
    edges: Vec<u32>,
    symbols: Symbols,
    meanings: IdMap<Meaning>,
    number_types: FxHashMap<Id, NumberType>,
    string: Vec<u8>,
}

shelve!(Tables);

/// Its methods call each other only as deep as the grammar nests, whatever the input.
struct Assembler<'a> {
    text: &'a [u8],
    tokens: &'a [Token],
    /// The next token.
    at: usize,
    symbols: &'a mut Symbols,
    meanings: &'a mut IdMap<Meaning>,
    number_types: &'a mut FxHashMap<Id, NumberType>,
    out: Vec<u32>,
    /// The current instruction's opcode, and its offset in `out`.
    op: Op,
    start: usize,
    /// After a `!` word, the rest of an instruction does not follow the grammar.
    raw: bool,
    string: &'a mut Vec<u8>,
}

pub fn assemble(text: &[u8], env: TargetEnv, options: &AssembleOptions) -> Result<Vec<u32>> {
    // A C caller may count the closing zero byte in the text's length.
    let has_zero = text.iter().copied().fold(u8::MAX, u8::min) == 0;
    let text = if has_zero { text.split(|&byte| byte == 0).next().unwrap_or(text) } else { text };
    if u32::try_from(text.len()).is_err() {
        return Err(Error::new(ErrorKind::InvalidText, "the text is longer than 4 GiB"));
    }
    let mut tables = Tables::take();
    let Tables { edges, symbols, meanings, number_types, string } = &mut tables;
    tokenize(text, edges);
    let tokens: &[Token] = edges.as_chunks().0;
    let mut out = Vec::<u32>::take();
    out.clear();
    out.reserve(tokens.len() + 64);
    out.extend([MAGIC, env.spirv_version(), GENERATOR, 0, 0]);
    symbols.reset(tokens.len());
    if options.preserve_numeric_ids {
        let words = tokens.iter().map(|&[start, end]| &text[start as usize..end as usize]);
        symbols.preserve(words.filter_map(|word| word.strip_prefix(b"%")));
    }
    // It takes three words to define an id.
    meanings.reset((tokens.len() / 3) as u32, tokens.len());
    number_types.clear();
    let (op, start, raw) = (Op::Nop, 0, false);
    let outcome =
        Assembler { text, tokens, at: 0, symbols, meanings, number_types, out, op, start, raw, string }.module();
    let size = (tokens.len() / 4).max(text.len() / 64);
    tables.keep(size);
    outcome
}

#[inline]
fn is_opcode(word: &[u8]) -> bool {
    matches!(word, [b'O', b'p', b'A'..=b'Z', ..])
}

impl<'a> Assembler<'a> {
    #[inline(never)]
    fn module(mut self) -> Result<Vec<u32>> {
        while self.at < self.tokens.len() {
            self.instruction()?;
        }
        self.out[3] = self.symbols.bound();
        Ok(self.out)
    }

    /// The text from the start of `token` on, and the token's length. Readers may look past a word to save branches.
    #[inline(always)]
    fn text_from(&self, token: usize) -> (&'a [u8], usize) {
        self.tokens.get(token).map_or((&[], 0), |&[start, end]| (&self.text[start as usize..], (end - start) as usize))
    }

    /// The next word, without its first `skipped` bytes.
    #[inline(always)]
    fn key(&self, skipped: usize) -> Key<'a> {
        let (text, len) = self.text_from(self.at);
        Key::at_start_of(&text[skipped..], len - skipped)
    }

    /// Empty at the end of the text.
    #[inline(always)]
    fn word_at(&self, token: usize) -> &'a [u8] {
        self.tokens.get(token).map_or(&[], |&[start, end]| &self.text[start as usize..end as usize])
    }

    #[inline(always)]
    fn word(&self) -> &'a [u8] {
        self.word_at(self.at)
    }

    /// Whether the word after the next is `=`.
    #[inline(always)]
    fn assigns(&self) -> bool {
        matches!(self.text_from(self.at + 1), ([b'=', ..], 1))
    }

    /// False once the instruction has ended. An opcode's first three bytes are never split between words.
    #[inline(always)]
    fn has_operand(&self) -> bool {
        match self.text_from(self.at).0 {
            [] => false,
            [b'%', ..] => !self.assigns(),
            text => !is_opcode(text),
        }
    }

    fn operand_word(&self) -> Option<&'a [u8]> {
        self.has_operand().then(|| self.word())
    }

    #[cold]
    fn locate(&self, token: usize, error: Error) -> Error {
        error.at(position(self.text, self.tokens.get(token).map_or(self.text.len(), |&[start, _]| start as usize)))
    }

    #[cold]
    fn fail<T>(&self, token: usize, message: String) -> Result<T> {
        Err(self.locate(token, Error::new(ErrorKind::InvalidText, message)))
    }

    /// The word at `token` for a message, shortened if it is long, and with invisible characters spelled out.
    #[cold]
    fn quoted(&self, token: usize) -> String {
        let word = self.word_at(token);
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
        self.fail(self.at, format!("expected {what}, but found {}", self.quoted(self.at)))
    }

    #[cold]
    fn unknown<T>(&self, kind: ErrorKind, what: &str) -> Result<T> {
        Err(self.locate(self.at, Error::new(kind, format!("{} is no known {what}", self.quoted(self.at)))))
    }

    #[cold]
    fn not_an_id(&self, token: usize) -> Result<Id> {
        self.fail(token, format!("{} is not an id: '%' and then letters, digits or '_'", self.quoted(token)))
    }

    #[inline(always)]
    fn instruction(&mut self) -> Result<()> {
        let first = self.at;
        (self.start, self.raw) = (self.out.len(), false);
        let has_result = self.text_from(first).0.starts_with(b"%") & self.assigns();
        self.at += 2 * usize::from(has_result);
        let known = if is_opcode(self.text_from(self.at).0) { keywords::opcode(&self.key(2)) } else { None };
        let Some(info) = known else { return self.other_instruction(has_result) };
        let op = info.op;
        if info.version > self.out[1] {
            return self.unknown(ErrorKind::InvalidLookup, "opcode in the target environment's version of SPIR-V");
        }
        if has_result != info.has_result {
            let problem = if has_result { "has no result to assign" } else { "needs a result, as in '%name = '" };
            return self.fail(self.at, format!("{op} {problem}"));
        }
        self.op = op;
        self.at += 1;
        self.out.push(0);
        if info.has_type {
            self.operand(Kind::IdRef, "Result Type")?;
        }
        if has_result {
            let result = self.id(first)?;
            self.out.push(result);
        }
        self.list(info.operands)?;
        if self.raw {
            self.raw_operands()?;
        }
        let len = self.out.len() - self.start;
        if len > MAX_INSTRUCTION_WORDS {
            return self.fail(first, format!("{op} has {len} words, over the limit of {MAX_INSTRUCTION_WORDS}"));
        }
        self.out[self.start] = (len as u32) << 16 | u32::from(info.code);
        if info.has_type {
            self.meanings.set(self.out[self.start + 2], Meaning::Value(self.out[self.start + 1]));
        } else if op.is_type() && has_result {
            self.declare_type(first)?;
        }
        Ok(())
    }

    /// One that has no known opcode.
    #[cold]
    fn other_instruction(&mut self, has_result: bool) -> Result<()> {
        match (self.word(), has_result) {
            ([b'!', ..], false) => self.raw_operands(),
            ([b'%', ..], false) => {
                self.at += 1;
                self.punctuation("=")
            }
            (b"OpUnknown", false) => self.unknown_instruction(),
            (b"OpUnknown", true) => {
                self.fail(self.at, "OpUnknown takes its result id among its operands, not before '='".into())
            }
            (word, false) if !is_opcode(word) => self.expected("an opcode or a result id to start an instruction"),
            ([b'O', b'p', ..], _) => self.unknown(ErrorKind::InvalidLookup, "opcode"),
            _ => self.expected("an opcode"),
        }
    }

    #[inline(never)]
    fn declare_type(&mut self, first_token: usize) -> Result<()> {
        let (op, id) = (self.op, self.out[self.start + 1]);
        if let Meaning::Type = std::mem::replace(self.meanings.get_mut(id), Meaning::Type) {
            return self.fail(first_token, format!("the type {} is defined twice", self.quoted(first_token)));
        }
        let Some(ty) = NumberType::declared_by(op, &self.out[self.start + 2..]) else {
            if matches!(op, Op::TypeInt | Op::TypeFloat) {
                return self.fail(first_token, format!("{op} has the wrong number of operands"));
            }
            return Ok(());
        };
        if let NumberType::Float { width, encoding: Some(encoding) } = ty
            && encoding_info(encoding).is_none_or(|(needed, ..)| needed != width)
        {
            let encoding = Kind::FPEncoding.name_of(encoding);
            return self.fail(self.at - 1, format!("the encoding {encoding} is not for floats of {width} bits"));
        }
        self.number_types.insert(id, ty);
        Ok(())
    }

    #[inline]
    fn punctuation(&mut self, mark: &str) -> Result<()> {
        if self.word() != mark.as_bytes() {
            return self.expected(&format!("'{mark}' after {}", self.quoted(self.at - 1)));
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn id(&mut self, token: usize) -> Result<Id> {
        let (text, len) = self.text_from(token);
        match text.strip_prefix(b"%").and_then(|text| self.symbols.id(text, len - 1)) {
            Some(id) => Ok(id),
            None => self.not_an_id(token),
        }
    }

    #[inline(always)]
    fn emit(&mut self, word: u32) {
        self.out.push(word);
        self.at += 1;
    }

    #[inline(always)]
    fn list(&mut self, mut operands: &[Operand]) -> Result<()> {
        while let [Operand { kind, quantifier, name }, rest @ ..] = operands {
            let is_absent = *quantifier != Quantifier::One && (self.raw || !self.has_operand());
            if !is_absent {
                self.operand(*kind, name)?;
            }
            if is_absent || *quantifier != Quantifier::Many {
                operands = rest;
            }
        }
        Ok(())
    }

    /// The operands that an earlier one calls for.
    #[inline(never)]
    fn parameters(&mut self, operands: &[Operand]) -> Result<()> {
        self.list(operands)
    }

    #[inline(always)]
    fn operand(&mut self, kind: Kind, name: &str) -> Result<()> {
        if self.text_from(self.at).0.starts_with(b"%") && kind.is_id() && !self.raw && !self.assigns() {
            let id = self.id(self.at)?;
            self.emit(id);
            return Ok(());
        }
        self.other_operand(kind, name)
    }

    /// Takes the commonest operands after ids: small numbers and enumerants.
    #[inline(never)]
    fn other_operand(&mut self, kind: Kind, name: &str) -> Result<()> {
        let (text, len) = self.text_from(self.at);
        if self.raw {
            return Ok(());
        } else if kind == Kind::LiteralInteger {
            if let Some(number) = short_decimal(text, len) {
                self.emit(number);
                return Ok(());
            }
        } else if kind.is_enumeration()
            && !is_opcode(text)
            && let Some(enumerant) = keywords::enumerants(kind).get(&Key::at_start_of(text, len))
        {
            self.emit(enumerant.value);
            return if enumerant.operands.is_empty() { Ok(()) } else { self.parameters(enumerant.operands) };
        }
        self.rare_operand(kind, name)
    }

    #[inline(never)]
    fn rare_operand(&mut self, kind: Kind, name: &str) -> Result<()> {
        let Some(word) = self.operand_word() else {
            return self.expected(&format!("the operand '{name}' of {}", self.op));
        };
        if word[0] == b'!' {
            self.raw = true;
            return self.raw_operand(word);
        }
        match kind {
            Kind::LiteralInteger => self.number(word, NumberType::U32),
            Kind::LiteralFloat => self.number(word, NumberType::F32),
            Kind::LiteralString if self.op == Op::ExtInstImport => self.import(word),
            Kind::LiteralString => self.string(word),
            Kind::LiteralContextDependentNumber => match self.number_types.get(&self.out[self.start + 1]) {
                Some(&ty) => self.number(word, ty),
                None => self.fail(self.at, format!("{} needs an integer or float type, declared before it", self.op)),
            },
            Kind::PairLiteralIntegerIdRef => self.switch_case(word),
            // The validator counts a phi's operands.
            Kind::PairIdRefIdRef => self.part(Kind::IdRef, name),
            Kind::LiteralExtInstInteger => self.extended(word),
            Kind::LiteralSpecConstantOpInteger => {
                let Some(op) =
                    keywords::opcode(&Key::new(word)).map(|info| info.op).filter(|op| op.is_spec_constant_operation())
                else {
                    return self.unknown(ErrorKind::InvalidText, "operation on specialization constants");
                };
                self.emit(op.code());
                self.parameters(op.info().operands)
            }
            _ => match kind.info().category {
                Category::Pair => kind.info().bases.iter().try_for_each(|&half| self.part(half, name)),
                Category::Enum => self.unknown(ErrorKind::InvalidText, kind.info().name),
                Category::Mask => self.mask(kind, word),
                Category::Id | Category::Literal => self.expected(&format!("an id for '{name}' of {}", self.op)),
            },
        }
    }

    /// Half of a pair.
    #[inline(never)]
    fn part(&mut self, kind: Kind, name: &str) -> Result<()> {
        self.operand(kind, name)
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
        let (text, len) = self.text_from(self.at);
        match (ty, short_decimal(text, len)) {
            (NumberType::Int { width: 32, .. }, Some(number)) => self.out.push(number),
            (NumberType::F32, Some(number)) => self.out.push((number as f32).to_bits()),
            _ => parse_number(word, ty, &mut self.out).map_err(|error| self.locate(self.at, error))?,
        }
        self.at += 1;
        Ok(())
    }

    fn string(&mut self, word: &[u8]) -> Result<()> {
        let Some(string) = unquote(word, self.string) else { return self.expected("a string between two '\"'") };
        encode_string(string, &mut self.out);
        self.at += 1;
        Ok(())
    }

    fn import(&mut self, word: &[u8]) -> Result<()> {
        let token = self.at;
        self.string(word)?;
        let name = String::from_utf8_lossy(unquote(word, self.string).unwrap_or_default());
        let Some(set) = ExtSet::from_import(&name) else {
            return self.fail(token, format!("{} is no known extended instruction set", self.quoted(token)));
        };
        match std::mem::replace(self.meanings.get_mut(self.out[self.start + 1]), Meaning::Import(set)) {
            Meaning::Import(_) => self.fail(token, format!("the import {} is defined twice", self.quoted(token - 3))),
            _ => Ok(()),
        }
    }

    fn switch_case(&mut self, word: &[u8]) -> Result<()> {
        if let Meaning::Value(ty) = self.meanings.get(self.out[self.start + 1])
            && let Some(&ty @ NumberType::Int { .. }) = self.number_types.get(&ty)
        {
            self.number(word, ty)?;
            return self.part(Kind::IdRef, "Target");
        }
        self.fail(self.at, "the selector of OpSwitch must be an integer value that is defined before it".into())
    }

    fn extended(&mut self, word: &[u8]) -> Result<()> {
        let Meaning::Import(set) = self.meanings.get(self.out[self.start + 3]) else {
            return self.fail(self.at - 1, format!("no earlier OpExtInstImport defines {}", self.quoted(self.at - 1)));
        };
        if let Some(instruction) = keywords::extended_instructions(set).get(&self.key(0)) {
            self.emit(instruction.value);
            self.parameters(instruction.operands)?;
        } else if let Some(number) = parse_word(word).filter(|_| set.is_non_semantic()) {
            self.emit(number);
        } else {
            return self.unknown(ErrorKind::InvalidText, &format!("instruction of {}", set.info().import));
        }
        if set.is_non_semantic() { self.parameters(&self.op.info().operands[2..]) } else { Ok(()) }
    }

    fn raw_operands(&mut self) -> Result<()> {
        while let Some(word) = self.operand_word() {
            self.raw_operand(word)?;
        }
        Ok(())
    }

    /// An operand whose kind shows in its spelling.
    fn raw_operand(&mut self, word: &'a [u8]) -> Result<()> {
        match word {
            [b'!', ..] if self.word_at(self.at + 1) == b"=" => {
                self.fail(self.at + 1, format!("{} cannot stand for a result before '='", self.quoted(self.at)))
            }
            [b'!', digits @ ..] => match parse_word(digits) {
                Some(value) => {
                    self.emit(value);
                    Ok(())
                }
                None => self.expected("an unsigned 32-bit integer after '!'"),
            },
            [b'%', ..] => self.id(self.at).map(|id| self.emit(id)),
            [b'"', ..] => self.string(word),
            _ if word.contains(&b'.') => self.number(word, NumberType::F32),
            [b'-', ..] => self.number(word, NumberType::I32),
            [b'0'..=b'9' | b'+', ..] => self.number(word, NumberType::U32),
            _ => self.expected("a number, a string or an id, as only those can follow a raw word"),
        }
    }

    /// `OpUnknown(opcode, word count)`, then an operand for each word after the first.
    fn unknown_instruction(&mut self) -> Result<()> {
        self.at += 1;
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
        self.at += 1;
        Ok(value)
    }
}
