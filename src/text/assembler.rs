//! Assembly text to words.

use rustc_hash::FxHashMap;

use super::lexer::{Token, position, tokenize, unquote};
use super::literal::{NumberType, encoding_info, parse_number, parse_word};
use super::symbols::Symbols;
use super::{AssembleOptions, keywords};
use crate::binary::{Id, IdMap, encode_string, set_bits};
use crate::grammar::{Category, ExtSet, Kind, MAGIC, Op, Operand, Quantifier};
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

/// Its methods call each other only as deep as the grammar nests, whatever the input.
struct Assembler<'a> {
    text: &'a [u8],
    tokens: Vec<Token>,
    /// The next token.
    at: usize,
    symbols: Symbols<'a>,
    meanings: IdMap<Meaning>,
    number_types: FxHashMap<Id, NumberType>,
    out: Vec<u32>,
    /// The current instruction's opcode, and its offset in `out`.
    op: Op,
    start: usize,
    /// After a `!` word, the rest of an instruction does not follow the grammar.
    raw: bool,
    string: Vec<u8>,
}

pub fn assemble(text: &[u8], env: TargetEnv, options: &AssembleOptions) -> Result<Vec<u32>> {
    // A C caller may count the closing zero byte in the text's length.
    let has_zero = text.iter().copied().fold(u8::MAX, u8::min) == 0;
    let text = if has_zero { text.split(|&byte| byte == 0).next().unwrap_or(text) } else { text };
    if u32::try_from(text.len()).is_err() {
        return Err(Error::new(ErrorKind::InvalidText, "the text is longer than 4 GiB"));
    }
    let tokens = tokenize(text);
    let size = tokens.len();
    let mut out = Vec::with_capacity(size + 64);
    out.extend([MAGIC, env.spirv_version(), GENERATOR, 0, 0]);
    let mut symbols = Symbols::new(size);
    if options.preserve_numeric_ids {
        let words = tokens.iter().map(|token| &text[token.start as usize..token.end as usize]);
        symbols.preserve(size, words.filter_map(|word| word.strip_prefix(b"%")));
    }
    let mut assembler = Assembler {
        text,
        tokens,
        at: 0,
        symbols,
        meanings: IdMap::with_dense(size / 2),
        number_types: FxHashMap::default(),
        out,
        op: Op::Nop,
        start: 0,
        raw: false,
        string: Vec::new(),
    };
    while assembler.at < size {
        assembler.instruction()?;
    }
    assembler.out[3] = assembler.symbols.bound();
    Ok(assembler.out)
}

#[inline]
fn is_opcode(word: &[u8]) -> bool {
    matches!(word, [b'O', b'p', b'A'..=b'Z', ..])
}

impl<'a> Assembler<'a> {
    /// Empty at the end of the text.
    #[inline(always)]
    fn word_at(&self, token: usize) -> &'a [u8] {
        self.tokens.get(token).map_or(&[], |token| &self.text[token.start as usize..token.end as usize])
    }

    #[inline(always)]
    fn word(&self) -> &'a [u8] {
        self.word_at(self.at)
    }

    /// The next word, unless the instruction has ended.
    #[inline(always)]
    fn operand_word(&self) -> Option<&'a [u8]> {
        match self.word() {
            [] => None,
            [b'%', ..] if self.word_at(self.at + 1) == b"=" => None,
            word => Some(word).filter(|word| !is_opcode(word)),
        }
    }

    #[cold]
    fn locate(&self, token: usize, error: Error) -> Error {
        error.at(position(self.text, self.tokens.get(token).map_or(self.text.len(), |token| token.start as usize)))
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

    fn instruction(&mut self) -> Result<()> {
        let first = self.at;
        (self.start, self.raw) = (self.out.len(), false);
        let has_result = match self.word() {
            [b'!', ..] => return self.raw_operands(),
            b"OpUnknown" => return self.unknown_instruction(),
            [b'%', ..] => true,
            word if is_opcode(word) => false,
            _ => return self.expected("an opcode or a result id to start an instruction"),
        };
        if has_result {
            self.at += 1;
            self.punctuation("=")?;
        }
        let Some(name) = self.word().strip_prefix(b"Op") else { return self.expected("an opcode") };
        let Some(op) = keywords::opcode(name) else {
            if name == b"Unknown" {
                return self.fail(self.at, "OpUnknown takes its result id among its operands, not before '='".into());
            }
            return self.unknown(ErrorKind::InvalidLookup, "opcode");
        };
        let info = op.info();
        // Whatever a capability or an extension can enable is left to the validator.
        if info.needs.version > self.out[1] && info.needs.capabilities.is_empty() && info.needs.extensions.is_empty() {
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
            let result = self.id(first, self.word_at(first))?;
            self.out.push(result);
        }
        self.list(info.listed_operands())?;
        if self.raw {
            self.raw_operands()?;
        }
        let len = self.out.len() - self.start;
        if len > MAX_INSTRUCTION_WORDS {
            return self.fail(first, format!("{op} has {len} words, over the limit of {MAX_INSTRUCTION_WORDS}"));
        }
        self.out[self.start] = (len as u32) << 16 | op.code();
        if info.has_type {
            self.meanings.set(self.out[self.start + 2], Meaning::Value(self.out[self.start + 1]));
        } else if op.is_type() && has_result {
            self.declare_type(first)?;
        }
        Ok(())
    }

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
    fn id(&mut self, token: usize, word: &'a [u8]) -> Result<Id> {
        match word.strip_prefix(b"%").and_then(|name| self.symbols.id(name)) {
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
    fn list(&mut self, operands: &[Operand]) -> Result<()> {
        for operand in operands {
            if operand.quantifier == Quantifier::One {
                self.operand(operand.kind, operand.name)?;
                continue;
            }
            while let Some(word) = self.operand_word().filter(|_| !self.raw) {
                self.present_operand(operand.kind, operand.name, word)?;
                if operand.quantifier == Quantifier::Optional {
                    break;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, kind: Kind, name: &str) -> Result<()> {
        match self.operand_word() {
            _ if self.raw => Ok(()),
            Some(word) => self.present_operand(kind, name, word),
            None => self.expected(&format!("the operand '{name}' of {}", self.op)),
        }
    }

    #[inline(always)]
    fn present_operand(&mut self, kind: Kind, name: &str, word: &'a [u8]) -> Result<()> {
        if word[0] == b'%' && kind.is_id() {
            let id = self.id(self.at, word)?;
            self.emit(id);
            return Ok(());
        }
        self.other_operand(kind, name, word)
    }

    fn other_operand(&mut self, kind: Kind, name: &str, word: &'a [u8]) -> Result<()> {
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
            Kind::PairIdRefIdRef => self.operand(Kind::IdRef, name),
            Kind::LiteralExtInstInteger => self.extended(word),
            Kind::LiteralSpecConstantOpInteger => {
                let Some(op) = keywords::opcode(word).filter(|op| op.is_spec_constant_operation()) else {
                    return self.unknown(ErrorKind::InvalidText, "operation on specialization constants");
                };
                self.emit(op.code());
                self.list(op.info().operands)
            }
            _ => match kind.info().category {
                Category::Pair => kind.info().bases.iter().try_for_each(|&half| self.operand(half, name)),
                Category::Enum => {
                    let Some(enumerant) = keywords::enumerant(kind, word) else {
                        return self.unknown(ErrorKind::InvalidText, kind.info().name);
                    };
                    self.emit(enumerant.value);
                    self.list(enumerant.operands)
                }
                Category::Mask => self.mask(kind, word),
                Category::Id | Category::Literal => self.expected(&format!("an id for '{name}' of {}", self.op)),
            },
        }
    }

    fn mask(&mut self, kind: Kind, word: &[u8]) -> Result<()> {
        let add = |mask, name| Some(mask | keywords::enumerant(kind, name)?.value);
        let Some(mask) = word.split(|&byte| byte == b'|').try_fold(0, add) else {
            return self.unknown(ErrorKind::InvalidText, &format!("{} mask", kind.info().name));
        };
        self.emit(mask);
        set_bits(mask).filter_map(|bit| kind.enumerant(bit)).try_for_each(|bit| self.list(bit.operands))
    }

    fn number(&mut self, word: &[u8], ty: NumberType) -> Result<()> {
        parse_number(word, ty, &mut self.out).map_err(|error| self.locate(self.at, error))?;
        self.at += 1;
        Ok(())
    }

    fn string(&mut self, word: &[u8]) -> Result<()> {
        if !unquote(word, &mut self.string) {
            return self.expected("a string between two '\"'");
        }
        encode_string(&self.string, &mut self.out);
        self.at += 1;
        Ok(())
    }

    fn import(&mut self, word: &[u8]) -> Result<()> {
        let token = self.at;
        self.string(word)?;
        let Some(set) = ExtSet::from_import(&String::from_utf8_lossy(&self.string)) else {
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
            return self.operand(Kind::IdRef, "Target");
        }
        self.fail(self.at, "the selector of OpSwitch must be an integer value that is defined before it".into())
    }

    fn extended(&mut self, word: &[u8]) -> Result<()> {
        let Meaning::Import(set) = self.meanings.get(self.out[self.start + 3]) else {
            return self.fail(self.at - 1, format!("no earlier OpExtInstImport defines {}", self.quoted(self.at - 1)));
        };
        if let Some(instruction) = keywords::extended_instruction(set, word) {
            self.emit(instruction.value);
            self.list(instruction.operands)?;
        } else if let Some(number) = parse_word(word).filter(|_| set.is_non_semantic()) {
            self.emit(number);
        } else {
            return self.unknown(ErrorKind::InvalidText, &format!("instruction of {}", set.info().import));
        }
        if set.is_non_semantic() { self.list(&self.op.info().operands[2..]) } else { Ok(()) }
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
            [b'%', ..] => self.id(self.at, word).map(|id| self.emit(id)),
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
