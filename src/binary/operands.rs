//! Matches an instruction's operand words against the grammar, and gives each word its kind.

use super::{Id, string_len};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{Category, ExtSet, Kind, Op, Operand, Quantifier};

/// What an operand's meaning can depend on outside its instruction.
pub trait Definitions {
    /// 0 if the id is undefined or has no type.
    fn type_of(&self, id: Id) -> Id;
    /// The opcode and the width, if `ty` is an integer or floating-point type.
    fn number_type(&self, ty: Id) -> Option<(Op, u32)>;
    fn ext_set(&self, import: Id) -> Option<ExtSet>;
}

/// Fills `kinds`, which is as long as `args`: the words after the result type `ty` and the result.
///
/// An enumerant or an extended instruction that the grammar lacks is an [`ErrorKind::InvalidLookup`].
#[inline]
pub fn classify(defs: &impl Definitions, op: Op, ty: Id, args: &[u32], kinds: &mut [Kind]) -> Result<()> {
    let mut walk = Walk { defs, op, ty, args, kinds, at: 0 };
    walk.list(op.info().listed_operands())?;
    if walk.at < args.len() {
        return Err(malformed(format!("{op} takes {} operand words here, but has {}", walk.at, args.len())));
    }
    Ok(())
}

/// Each set bit of a mask, lowest first, which is the order of their parameters.
pub fn set_bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = mask & mask.wrapping_neg();
        mask ^= bit;
        (bit != 0).then_some(bit)
    })
}

#[cold]
pub(super) fn unknown(message: String) -> Error {
    Error::new(ErrorKind::InvalidLookup, message)
}

#[cold]
fn malformed(message: String) -> Error {
    Error::new(ErrorKind::InvalidBinary, message)
}

/// Its methods call each other only as deep as the grammar nests, whatever the input.
struct Walk<'a, D> {
    defs: &'a D,
    op: Op,
    ty: Id,
    args: &'a [u32],
    kinds: &'a mut [Kind],
    at: usize,
}

impl<D: Definitions> Walk<'_, D> {
    #[inline(always)]
    fn list(&mut self, operands: &[Operand]) -> Result<()> {
        for operand in operands {
            if self.at == self.args.len() && operand.quantifier != Quantifier::One {
                return Ok(());
            }
            self.operand(operand.kind, operand.name)?;
            while operand.quantifier == Quantifier::Many && self.at < self.args.len() {
                self.operand(operand.kind, operand.name)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, kind: Kind, name: &str) -> Result<()> {
        match self.args.get(self.at) {
            Some(&word) if (kind.is_id() && word != 0) || kind == Kind::LiteralInteger => {
                self.kinds[self.at] = kind;
                self.at += 1;
                Ok(())
            }
            _ => self.rare_operand(kind, name),
        }
    }

    fn rare_operand(&mut self, kind: Kind, name: &str) -> Result<()> {
        let op = self.op;
        let Some(&word) = self.args.get(self.at) else {
            return Err(malformed(format!("{op} ends before its operand '{name}'")));
        };
        match kind {
            Kind::LiteralString => match string_len(&self.args[self.at..]) {
                Some(len) => self.take(kind, len),
                None => Err(malformed(format!("a string in {op} has no closing zero byte"))),
            },
            Kind::LiteralContextDependentNumber => self.number(self.ty),
            Kind::PairLiteralIntegerIdRef => self.switch_case(),
            // The validator counts a phi's operands.
            Kind::PairIdRefIdRef => self.operand(Kind::IdRef, name),
            Kind::LiteralExtInstInteger => self.extended(word),
            Kind::LiteralSpecConstantOpInteger => {
                let Some(inner) = Op::from_code(word).filter(|inner| inner.is_spec_constant_operation()) else {
                    return Err(malformed(format!("{op} cannot compute opcode {word}")));
                };
                self.take(kind, 1)?;
                self.list(inner.info().operands)
            }
            _ => match kind.info().category {
                Category::Id if kind != Kind::IdRef => Err(malformed(format!("{op} has id 0 as its '{name}'"))),
                Category::Id => Err(Error::new(ErrorKind::InvalidId, format!("{op} uses id 0, but ids start at 1"))),
                Category::Literal => self.take(kind, 1),
                Category::Pair => kind.info().bases.iter().try_for_each(|&half| self.operand(half, name)),
                Category::Enum => {
                    self.take(kind, 1)?;
                    self.parameters(kind, word)
                }
                Category::Mask => {
                    self.take(kind, 1)?;
                    set_bits(word).try_for_each(|bit| self.parameters(kind, bit))
                }
            },
        }
    }

    #[inline]
    fn take(&mut self, kind: Kind, len: usize) -> Result<()> {
        let Some([first, rest @ ..]) = self.kinds.get_mut(self.at..self.at + len) else {
            return Err(malformed(format!("{} ends inside a number of {len} words", self.op)));
        };
        *first = kind;
        rest.fill(Kind::Continued);
        self.at += len;
        Ok(())
    }

    #[inline]
    fn parameters(&mut self, kind: Kind, value: u32) -> Result<()> {
        match kind.enumerant(value) {
            Some(enumerant) => self.list(enumerant.operands),
            None => Err(unknown(format!("{} has {value}, which is no known {}", self.op, kind.info().name))),
        }
    }

    fn number(&mut self, ty: Id) -> Result<()> {
        match self.defs.number_type(ty) {
            Some((_, 0)) => Err(malformed(format!("{} has a number of 0 bits", self.op))),
            Some((_, width)) => self.take(Kind::LiteralContextDependentNumber, width.div_ceil(32) as usize),
            None => Err(malformed(format!("{} needs an integer or float type, and %{ty} is neither", self.op))),
        }
    }

    fn switch_case(&mut self) -> Result<()> {
        let ty = self.defs.type_of(self.args[0]);
        if !matches!(self.defs.number_type(ty), Some((Op::TypeInt, _))) {
            return Err(malformed(format!("the selector %{} of OpSwitch must be an integer value", self.args[0])));
        }
        self.number(ty)?;
        self.operand(Kind::IdRef, "Target")
    }

    fn extended(&mut self, number: u32) -> Result<()> {
        let import = self.args[0];
        let Some(set) = self.defs.ext_set(import) else {
            let message = format!("{} names %{import} as its set, which no earlier OpExtInstImport defines", self.op);
            return Err(Error::new(ErrorKind::InvalidId, message));
        };
        self.take(Kind::LiteralExtInstInteger, 1)?;
        match set.instruction(number) {
            Some(instruction) => self.list(instruction.operands)?,
            None if set.is_non_semantic() => {}
            None => return Err(unknown(format!("{} has no instruction {number}", set.info().import))),
        }
        // A later revision of a non-semantic set may add operands, which are always ids.
        if set.is_non_semantic() { self.list(&self.op.info().operands[2..]) } else { Ok(()) }
    }
}
