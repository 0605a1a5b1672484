//! Between a pass's operands and words, checked against the grammar.

use super::{Editor, Instruction, misuse};
use crate::Result;
use crate::binary::{Definitions, classify, decode_string, encode_string};
use crate::grammar::{ExtSet, Kind, Op};
use crate::ir::{Func, Id, Inst, Operand as _, Type};

/// A word count has 16 bits, and covers the opcode, the type and the result too.
const MAX_WORDS: usize = 0xFFFF - 3;

/// One of the operands that follow an instruction's result type and result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// The result of another instruction.
    Id(Instruction),
    /// A number, an enumerant or a mask. A 64-bit number is two of these, the low one first.
    Literal(u32),
    /// A string.
    Text(String),
}

impl Operand {
    /// `None` for another kind of operand.
    pub fn id(&self) -> Option<Instruction> {
        if let Operand::Id(instruction) = *self { Some(instruction) } else { None }
    }

    /// `None` for another kind of operand.
    pub fn literal(&self) -> Option<u32> {
        if let Operand::Literal(word) = *self { Some(word) } else { None }
    }

    fn sort(&self) -> &'static str {
        match self {
            Operand::Id(_) => "an id",
            Operand::Literal(_) => "a literal",
            Operand::Text(_) => "a string",
        }
    }
}

impl From<Instruction> for Operand {
    fn from(instruction: Instruction) -> Operand {
        Operand::Id(instruction)
    }
}

impl From<u32> for Operand {
    fn from(word: u32) -> Operand {
        Operand::Literal(word)
    }
}

impl From<&str> for Operand {
    fn from(text: &str) -> Operand {
        Operand::Text(text.into())
    }
}

impl Editor<'_> {
    pub(super) fn decode(&self, inst: Inst) -> Vec<Operand> {
        let (words, kinds) = (self.ir.words(inst), self.ir.kinds(inst));
        let (mut operands, mut at) = (Vec::with_capacity(words.len()), 0);
        while at < words.len() {
            operands.push(match kinds[at] {
                Kind::LiteralString => {
                    let text = decode_string(&words[at..]);
                    at += kinds[at + 1..].iter().take_while(|&&kind| kind == Kind::Continued).count();
                    Operand::Text(text)
                }
                kind if kind.is_id() => Operand::Id(self.handle_of(Id::from_word(words[at]))),
                _ => Operand::Literal(words[at]),
            });
            at += 1;
        }
        operands
    }

    /// The operand words of a well-formed instruction that stands in the function `home`, or outside all.
    pub(super) fn encode(
        &self,
        op: Op,
        ty: Option<Type>,
        operands: &[Operand],
        home: Option<Func>,
    ) -> Result<Vec<u32>> {
        if op.info().has_type != ty.is_some() {
            return misuse(format!("{op} {} result type", if ty.is_some() { "takes no" } else { "needs a" }));
        }
        let (mut words, mut starts) = (Vec::new(), Vec::new());
        for operand in operands {
            starts.push(words.len());
            match operand {
                &Operand::Id(handle) => {
                    words.push(self.result(handle)?.word());
                    self.check_reach(self.inst(handle)?, op, home)?;
                }
                &Operand::Literal(word) => words.push(word),
                Operand::Text(text) if text.contains('\0') => return misuse("a string cannot have a zero byte"),
                Operand::Text(text) => encode_string(text.as_bytes(), &mut words),
            }
        }
        if words.len() > MAX_WORDS {
            return misuse(format!("{op} cannot hold {} words", words.len()));
        }
        let mut kinds = vec![Kind::IdRef; words.len()];
        classify(&*self.ir, op, ty.map_or(0, |ty| ty.word()), &words, &mut kinds)?;
        for (index, (operand, start)) in operands.iter().zip(starts).enumerate() {
            let wanted = match kinds[start] {
                Kind::LiteralString => "a string",
                kind if kind.is_id() => "an id",
                _ => "a literal",
            };
            if operand.sort() != wanted {
                return misuse(format!("operand {index} of {op} must be {wanted}, not {}", operand.sort()));
            }
        }
        let is_block = |&word: &u32| self.ir.op_of(Id::from_word(word)) == Op::Label;
        if op == Op::Phi && !words.chunks(2).all(|pair| matches!(pair, [a, b] if !is_block(a) && is_block(b))) {
            return misuse("OpPhi takes pairs of a value and a block");
        }
        Ok(words)
    }

    /// As [`Editor::encode`], for an instruction that may be extended. The IR alone writes debug information.
    pub(super) fn encode_code(
        &self,
        op: Op,
        ty: Option<Type>,
        operands: &[Operand],
        home: Option<Func>,
    ) -> Result<Vec<u32>> {
        let words = self.encode(op, ty, operands, home)?;
        if op.is_ext_inst() && self.ir.ext_set(words[0]).is_some_and(ExtSet::is_debug_info) {
            return misuse("a pass cannot make debug information");
        }
        Ok(words)
    }

    /// What a function defines is of use in that function alone. Names and decorations can be about anything.
    pub(super) fn check_reach(&self, def: Inst, user: Op, home: Option<Func>) -> Result<()> {
        let is_local = self.ir.block_of(def).is_some() || self.ir[def].op == Op::FunctionParameter;
        let describes = user.is_annotation() || matches!(user, Op::Name | Op::MemberName);
        if is_local && !describes && self.ir.function_of(def) != home {
            return self.refuse(def, &format!("cannot be used by an {user} outside its function"));
        }
        Ok(())
    }
}
