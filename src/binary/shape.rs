//! Quick ways through the commonest instructions, which give the kinds that walking the grammar would.

use super::{Definitions, Id, set_bits, zero_bytes};
use crate::grammar::{
    CAPABILITY_WORDS, Enumerant, ExtSet, KINDS, Kind, OPS, Op, OpInfo, Operand, Quantifier, SETS, table,
};

/// What the opcode alone says of an instruction's words.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Those of the first words, from the opcode on. Any later ones are ids.
    pub kinds: [Kind; Shape::WORDS],
    pub has_type: bool,
    pub has_result: bool,
    /// A bit for each number of words at which `kinds` holds, whatever they are. The last stands for all higher ones.
    plain_lengths: u16,
    /// `kinds` can hold for an instruction of `least..=most` words. [`Shape::ANY`] is no limit.
    least: u8,
    most: u8,
    /// A bit for each word whose value decides that: an enumerant, which must take no operands, or a string.
    checked: u8,
    /// Whether ids may follow the string.
    has_tail: bool,
}

static SHAPES: [Shape; OPS.len()] = table!(OPS, Shape::new(&OPS[0]), |info| Shape::new(info));

/// The shapes of the core opcodes by their numbers, so that finding one need not wait for the opcode.
static SHAPES_BY_CODE: [Shape; 448] = {
    let (mut shapes, mut at) = ([SHAPES[0]; _], 0);
    while (OPS[at].code as usize) < shapes.len() {
        shapes[OPS[at].code as usize] = SHAPES[at];
        at += 1;
    }
    shapes
};

impl Shape {
    pub const WORDS: usize = 8;
    const ANY: usize = u8::MAX as usize;
    const LONG: usize = u16::BITS as usize - 1;

    #[inline(always)]
    pub fn of(op: Op) -> &'static Shape {
        &SHAPES[op as usize]
    }

    #[inline(always)]
    pub fn of_code(code: u32) -> Option<(Op, &'static Shape)> {
        let op = Op::from_code(code)?;
        Some((
            op,
            SHAPES_BY_CODE.get(code as usize).unwrap_or_else(|| {
                std::hint::cold_path();
                Shape::of(op)
            }),
        ))
    }

    const fn new(info: &OpInfo) -> Shape {
        let head = 1 + info.has_type as usize + info.has_result as usize;
        let mut kinds = [Kind::IdRef; Shape::WORDS];
        kinds[head - 1] = Kind::IdResult;
        kinds[info.has_type as usize] = Kind::IdResultType;
        kinds[0] = Kind::LiteralInteger;
        let (mut least, mut most, mut checked, mut rest) = (head, head, 0, info.operands);
        let mut has_tail = false;
        while let [Operand { kind, quantifier, .. }, others @ ..] = rest {
            let repeats = matches!(quantifier, Quantifier::Many);
            least += matches!(quantifier, Quantifier::One) as usize;
            match (*kind, others) {
                (Kind::IdRef | Kind::PairIdRefIdRef, _) => {
                    most = if repeats || most == Shape::ANY { Shape::ANY } else { most + 1 }
                }
                _ if most >= Shape::WORDS => break,
                (Kind::LiteralInteger, _) if repeats => {
                    while most < Shape::WORDS {
                        (kinds[most], most) = (*kind, most + 1);
                    }
                }
                (Kind::LiteralInteger | Kind::IdScope | Kind::IdMemorySemantics, _) if !repeats => {
                    (kinds[most], most) = (*kind, most + 1);
                }
                (Kind::LiteralString, [] | [Operand { kind: Kind::IdRef, quantifier: Quantifier::Many, .. }]) => {
                    (kinds[most], checked, has_tail) = (*kind, checked | 1 << most, !others.is_empty());
                    most = Shape::ANY;
                }
                _ if BARE[*kind as usize] != 0 && !repeats => {
                    (kinds[most], checked, most) = (*kind, checked | 1 << most, most + 1);
                }
                _ => break,
            }
            rest = others;
        }
        let (mut plain_lengths, mut len) = (0, least);
        while len <= most && len <= Shape::LONG && (checked as u32).trailing_zeros() as usize >= len {
            plain_lengths |= ((len < Shape::LONG || most == Shape::ANY) as u16) << len;
            len += 1;
        }
        let (has_type, has_result) = (info.has_type, info.has_result);
        Shape { kinds, has_type, has_result, plain_lengths, least: least as u8, most: most as u8, checked, has_tail }
    }

    /// The words before the operands.
    #[inline(always)]
    pub fn head(&self) -> usize {
        1 + usize::from(self.has_type) + usize::from(self.has_result)
    }

    /// Each is 0 if the opcode has none. They are selected, not branched on, as opcodes follow no pattern.
    #[inline(always)]
    pub fn type_and_result(&self, words: &[u32]) -> (Id, Id) {
        let ty = words[usize::from(self.has_type)] * u32::from(self.has_type);
        (ty, words[self.head() - 1] * u32::from(self.has_result))
    }

    /// Whether `kinds` holds for an instruction of `len` words, whatever they are.
    #[inline(always)]
    pub fn is_plain(&self, len: usize) -> bool {
        self.plain_lengths >> len.min(Shape::LONG) & 1 != 0
    }

    #[inline(always)]
    fn allows(&self, len: usize) -> bool {
        (usize::from(self.least) <= len) & (len.min(Shape::ANY) <= usize::from(self.most))
    }

    #[inline(always)]
    fn checked_among(&self, len: usize) -> u32 {
        u32::from(self.checked) & ((1 << len.min(Shape::WORDS)) - 1)
    }

    /// Completes `kinds`, which has begun as the shape's, if the instruction's `words` have one of the usual forms.
    #[inline(always)]
    pub fn completes(&self, defs: &impl Definitions, op: Op, words: &[u32], kinds: &mut [Kind]) -> bool {
        if !self.allows(words.len()) {
            return is_usual(defs, op, words, kinds);
        }
        set_bits(self.checked_among(words.len())).map(|bit| bit.trailing_zeros() as usize).all(|at| match kinds[at] {
            Kind::LiteralString => {
                mark_string(&words[at..], &mut kinds[at..]).is_some_and(|len| self.has_tail || at + len == words.len())
            }
            kind => is_in(words[at], BARE[kind as usize]) || kind == Kind::Capability && is_capability(words[at]),
        })
    }
}

/// Gives the kinds of the string at the start of `words`, and its length if it closes.
#[inline(always)]
fn mark_string(words: &[u32], kinds: &mut [Kind]) -> Option<usize> {
    let last = words.iter().zip(&mut *kinds).position(|(&word, kind)| {
        *kind = Kind::Continued;
        zero_bytes(word) != 0
    });
    kinds[0] = Kind::LiteralString;
    Some(last? + 1)
}

/// A bit for each value under 128 that takes exactly `count` operands, all of one `kind`.
const fn taking(mut enumerants: &[Enumerant], count: usize, kind: Kind) -> u128 {
    let mut values = 0;
    while let [Enumerant { value: value @ ..128, operands, .. }, others @ ..] = enumerants {
        let (mut matches, mut at) = (operands.len() == count, 0);
        while at < operands.len() {
            matches &= operands[at].kind as u8 == kind as u8 && matches!(operands[at].quantifier, Quantifier::One);
            at += 1;
        }
        (values, enumerants) = (values | (matches as u128) << *value, others);
    }
    values
}

const fn of_kind(kind: Kind) -> &'static [Enumerant] {
    KINDS[kind as usize].enumerants
}

/// By kind, the values under 128 that take no operands. For a mask, those of at most one bit.
static BARE: [u128; KINDS.len()] = table!(KINDS, 0, |kind| taking(kind.enumerants, 0, Kind::IdRef));
const NUMBER_DECORATIONS: u128 = taking(of_kind(Kind::Decoration), 1, Kind::LiteralInteger);
const BUILT_IN_DECORATIONS: u128 = taking(of_kind(Kind::Decoration), 1, Kind::BuiltIn);
const SIZE_MODES: u128 = taking(of_kind(Kind::ExecutionMode), 3, Kind::LiteralInteger);
/// By the number of their operands, from 1.
static GLSL_FUNCTIONS: [u128; 3] =
    table!([1, 2, 3], 0, |count| taking(SETS[ExtSet::Glsl as usize].instructions, *count, Kind::IdRef));

/// A bit for each. Those of extensions are far apart in a long list.
static CAPABILITIES: [u64; CAPABILITY_WORDS] = {
    let (mut bits, mut rest) = ([0; CAPABILITY_WORDS], of_kind(Kind::Capability));
    while let [Enumerant { value, .. }, others @ ..] = rest {
        bits[*value as usize / 64] |= 1 << (*value % 64);
        rest = others;
    }
    bits
};

#[inline(always)]
fn is_capability(value: u32) -> bool {
    CAPABILITIES.get(value as usize / 64).is_some_and(|bits| bits >> (value % 64) & 1 != 0)
}

#[inline(always)]
fn is_in(value: u32, values: u128) -> bool {
    let half = if value < 64 { values as u64 } else { (values >> 64) as u64 };
    value < 128 && half >> (value % 64) & 1 != 0
}

/// The common instructions in which one operand decides the kinds of the next.
#[inline(always)]
fn is_usual(defs: &impl Definitions, op: Op, words: &[u32], kinds: &mut [Kind]) -> bool {
    match (op, words, kinds) {
        (Op::Decorate, &[_, _, which, value], [.., kind])
        | (Op::MemberDecorate, &[_, _, _, which, value], [.., kind]) => {
            let is_built_in = is_in(which, BUILT_IN_DECORATIONS) && is_in(value, BARE[Kind::BuiltIn as usize]);
            *kind = if is_built_in { Kind::BuiltIn } else { Kind::LiteralInteger };
            is_built_in || is_in(which, NUMBER_DECORATIONS)
        }
        (Op::Constant, &[_, ty, _, _], [.., kind]) => {
            *kind = Kind::LiteralContextDependentNumber;
            matches!(defs.number_type(ty), Some((_, 1..=32)))
        }
        (Op::ExecutionMode, &[_, _, mode, _, _, _], [_, _, _, sizes @ ..]) => {
            sizes.fill(Kind::LiteralInteger);
            is_in(mode, SIZE_MODES)
        }
        (Op::TypeImage, &[_, _, _, dim, _, _, _, _, format], [.., kind]) => {
            *kind = Kind::ImageFormat;
            is_in(dim, BARE[Kind::Dim as usize]) && is_in(format, BARE[Kind::ImageFormat as usize])
        }
        (Op::ExtInst, &[_, _, _, import, number, _, ref more @ ..], [_, _, _, _, kind, ..]) => {
            *kind = Kind::LiteralExtInstInteger;
            GLSL_FUNCTIONS.get(more.len()).is_some_and(|&functions| is_in(number, functions))
                && defs.ext_set(import) == Some(ExtSet::Glsl)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::{Module, classify};
    use crate::{AssembleOptions, TargetEnv, assemble};

    #[test]
    fn the_quick_ways_agree_with_the_grammar() {
        let text = "%1 = OpTypeInt 32 0\n%12 = OpExtInstImport \"GLSL.std.450\"";
        let words = assemble(text, TargetEnv::Universal1_0, &AssembleOptions { preserve_numeric_ids: true }).unwrap();
        let module = Module::read(&words).unwrap();
        let values = [0, 1, 11, 12, 17, 30, 4427, 0x6161_6161];
        for info in &OPS {
            let shape = Shape::of(info.op);
            let lists =
                (0..18).flat_map(|len| (0..64).map(move |n| [values[n / 8], values[n % 8]].repeat(9)[..len].to_vec()));
            for args in lists.flat_map(|args| [args.iter().rev().copied().collect(), args]) {
                let words = [&[1; 3][..shape.head()], &args].concat();
                let (mut quick, mut slow) = (shape.kinds.to_vec(), vec![Kind::IdRef; args.len()]);
                quick.resize(words.len(), Kind::IdRef);
                if shape.is_plain(words.len()) || shape.completes(&module, info.op, &words, &mut quick) {
                    let quick = &quick[shape.head()..];
                    let has_id_0 = args.iter().zip(quick).any(|(&word, kind)| word == 0 && kind.is_id());
                    assert_eq!(classify(&module, info.op, 1, &args, &mut slow).is_err(), has_id_0, "{}", info.op);
                    assert!(has_id_0 || quick == slow, "{} {args:?}", info.op);
                }
            }
        }
    }
}
