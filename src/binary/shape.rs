//! Quick ways through the commonest instructions, which give the kinds that walking the grammar would.

use super::{Definitions, Id, string_len};
use crate::grammar::{Enumerant, ExtSet, KINDS, Kind, OPS, Op, OpInfo, Operand, Quantifier, SETS, table};

/// What the opcode alone says of an instruction's words.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Those of the first words, from the opcode on. Any later ones are ids.
    pub kinds: [Kind; Shape::WORDS],
    has_type: bool,
    has_result: bool,
    /// An instruction of `least..=most` words has nothing but plain ids and integers, as `kinds` lists them.
    least: u16,
    most: u16,
}

static SHAPES: [Shape; OPS.len()] = table!(OPS, Shape::new(&OPS[0]), |info| Shape::new(info));

impl Shape {
    pub const WORDS: usize = 8;

    #[inline(always)]
    pub fn of(op: Op) -> &'static Shape {
        &SHAPES[op as usize]
    }

    const fn new(info: &OpInfo) -> Shape {
        let head = 1 + info.has_type as usize + info.has_result as usize;
        let mut kinds = [Kind::IdRef; Shape::WORDS];
        kinds[head - 1] = Kind::IdResult;
        kinds[info.has_type as usize] = Kind::IdResultType;
        kinds[0] = Kind::LiteralInteger;
        let (mut least, mut most, mut rest) = (head, head, info.operands);
        while let [Operand { kind, quantifier, .. }, others @ ..] = rest {
            let repeats = matches!(quantifier, Quantifier::Many);
            least += matches!(quantifier, Quantifier::One) as usize;
            match kind {
                Kind::IdRef | Kind::PairIdRefIdRef => most = if repeats { u16::MAX as usize } else { most + 1 },
                Kind::LiteralInteger if most < Shape::WORDS => {
                    let end = if repeats { Shape::WORDS } else { most + 1 };
                    while most < end {
                        kinds[most] = Kind::LiteralInteger;
                        most += 1;
                    }
                }
                _ => break,
            }
            rest = others;
        }
        Shape { kinds, has_type: info.has_type, has_result: info.has_result, least: least as u16, most: most as u16 }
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

    /// Whether `kinds` holds for an instruction of `len` words.
    #[inline(always)]
    pub fn fits(&self, len: usize) -> bool {
        (usize::from(self.least) <= len) & (len <= usize::from(self.most))
    }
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

const BARE_DECORATIONS: u128 = taking(of_kind(Kind::Decoration), 0, Kind::IdRef);
const NUMBER_DECORATIONS: u128 = taking(of_kind(Kind::Decoration), 1, Kind::LiteralInteger);
const BUILT_IN_DECORATIONS: u128 = taking(of_kind(Kind::Decoration), 1, Kind::BuiltIn);
const BUILT_INS: u128 = taking(of_kind(Kind::BuiltIn), 0, Kind::IdRef);
const STORAGE_CLASSES: u128 = taking(of_kind(Kind::StorageClass), 0, Kind::IdRef);
/// By the number of their operands, from 1.
static GLSL_FUNCTIONS: [u128; 3] =
    table!([1, 2, 3], 0, |count| taking(SETS[ExtSet::Glsl as usize].instructions, *count, Kind::IdRef));

#[inline(always)]
fn is_in(value: u32, values: u128) -> bool {
    values.checked_shr(value).is_some_and(|bits| bits & 1 != 0)
}

/// Completes the `kinds` that a [`Shape`] has begun, for the usual forms of the other common instructions.
#[inline(always)]
pub fn is_usual(defs: &impl Definitions, op: Op, ty: Id, args: &[u32], kinds: &mut [Kind]) -> bool {
    let member = usize::from(matches!(op, Op::MemberName | Op::MemberDecorate));
    let (Some(rest), Some(rest_kinds)) = (args.get(1 + member..), kinds.get_mut(1 + member..)) else { return false };
    match (op, rest, rest_kinds) {
        (Op::Name | Op::MemberName, text, [first, others @ ..]) if string_len(text) == Some(text.len()) => {
            *first = Kind::LiteralString;
            others.fill(Kind::Continued);
        }
        (Op::Decorate | Op::MemberDecorate, &[which], [kind]) if is_in(which, BARE_DECORATIONS) => {
            *kind = Kind::Decoration;
        }
        (Op::Decorate | Op::MemberDecorate, &[which, value], [kind, operand]) => {
            let is_built_in = is_in(which, BUILT_IN_DECORATIONS) && is_in(value, BUILT_INS);
            (*kind, *operand) = (Kind::Decoration, if is_built_in { Kind::BuiltIn } else { Kind::LiteralInteger });
            return is_built_in || is_in(which, NUMBER_DECORATIONS);
        }
        (Op::Variable, [], _) | (Op::TypePointer, [_], _) if is_in(args[0], STORAGE_CLASSES) => {
            kinds[0] = Kind::StorageClass;
        }
        (Op::Constant, [], _) if let Some((_, 1..=32)) = defs.number_type(ty) => {
            kinds[0] = Kind::LiteralContextDependentNumber;
        }
        (Op::Function, [_], _) if args[0] == 0 => kinds[0] = Kind::FunctionControl,
        (Op::SelectionMerge, [0], [kind]) => *kind = Kind::SelectionControl,
        (Op::ExtInst, &[number, _, ref more @ ..], [kind, ..])
            if GLSL_FUNCTIONS.get(more.len()).is_some_and(|&functions| is_in(number, functions))
                && defs.ext_set(args[0]) == Some(ExtSet::Glsl) =>
        {
            *kind = Kind::LiteralExtInstInteger;
        }
        _ => return false,
    }
    true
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
        let values = [0, 1, 11, 12, 30, 0x6161_6161];
        for info in &OPS {
            let shape = Shape::of(info.op);
            let lists =
                (0..11).flat_map(|len| (0..36).map(move |n| [values[n / 6], values[n % 6]].repeat(5)[..len].to_vec()));
            for args in lists.flat_map(|args| [args.iter().rev().copied().collect(), args]) {
                let (mut quick, mut slow) = (shape.kinds[shape.head()..].to_vec(), vec![Kind::IdRef; args.len()]);
                quick.resize(args.len(), Kind::IdRef);
                if shape.fits(shape.head() + args.len()) || is_usual(&module, info.op, 1, &args, &mut quick) {
                    let has_id_0 = args.iter().zip(&quick).any(|(&word, kind)| word == 0 && kind.is_id());
                    assert_eq!(classify(&module, info.op, 1, &args, &mut slow).is_err(), has_id_0, "{}", info.op);
                    assert!(has_id_0 || quick == slow, "{} {args:?}", info.op);
                }
            }
        }
    }
}
