//! Quick ways through the commonest instructions, which give the kinds that walking the grammar would.

use super::{Definitions, Id, string_len};
use crate::grammar::{Kind, OPS, Op, OpInfo, Operand, Quantifier};

/// An instruction with `least..=most` words of operands has `ids` plain ids, or fewer, and then plain integers.
#[derive(Clone, Copy)]
pub struct Shape {
    pub has_type: bool,
    pub has_result: bool,
    least: u16,
    most: u16,
    ids: u16,
}

static SHAPES: [Shape; OPS.len()] = {
    let (mut shapes, mut at) = ([Shape::new(&OPS[0]); OPS.len()], 0);
    while at < OPS.len() {
        shapes[at] = Shape::new(&OPS[at]);
        at += 1;
    }
    shapes
};

impl Shape {
    #[inline(always)]
    pub fn of(op: Op) -> &'static Shape {
        &SHAPES[op as usize]
    }

    const fn new(info: &OpInfo) -> Shape {
        let (mut least, mut most, mut ids, mut at) = (0, 0, 0, 0);
        while at < info.operands.len() {
            let operand = &info.operands[at];
            let is_id = matches!(operand.kind, Kind::IdRef | Kind::PairIdRefIdRef) && ids == most;
            least += matches!(operand.quantifier, Quantifier::One) as u16;
            if !is_id && !matches!(operand.kind, Kind::LiteralInteger) {
                break;
            }
            most = if matches!(operand.quantifier, Quantifier::Many) { u16::MAX } else { most + 1 };
            if is_id {
                ids = most;
            }
            at += 1;
        }
        Shape { has_type: info.has_type, has_result: info.has_result, least, most, ids }
    }

    /// Fills `kinds`, which all start as ids, if the operands are well formed and have this shape.
    #[inline(always)]
    pub fn fits(&self, args: &[u32], kinds: &mut [Kind]) -> bool {
        let ids = args.len().min(self.ids.into());
        let fits = (self.least..=self.most).contains(&(args.len() as u16)) && args[..ids].iter().all(|&id| id != 0);
        if fits && ids < args.len() {
            kinds[ids..].fill(Kind::LiteralInteger);
        }
        fits
    }
}

/// As [`Shape::fits`], for the usual forms of names, decorations, constants and variables.
#[inline(always)]
pub fn is_usual(defs: &impl Definitions, op: Op, ty: Id, args: &[u32], kinds: &mut [Kind]) -> bool {
    let parameters = |kind: Kind, value| kind.enumerant(value).map(|enumerant| enumerant.operands);
    let is_integer = |operand: &Operand| operand.kind == Kind::LiteralInteger;
    match (op, args, kinds) {
        (Op::Name, [(1..), text @ ..], [_, first, rest @ ..]) if string_len(text) == Some(text.len()) => {
            *first = Kind::LiteralString;
            rest.fill(Kind::Continued);
        }
        (Op::Decorate, &[(1..), which], [_, kind]) if let Some([]) = parameters(Kind::Decoration, which) => {
            *kind = Kind::Decoration;
        }
        (Op::Decorate, &[(1..), which, _], [_, member @ .., kind, value])
        | (Op::MemberDecorate, &[(1..), _, which, _], [_, member @ .., kind, value])
            if matches!(parameters(Kind::Decoration, which), Some([operand]) if is_integer(operand)) =>
        {
            member.iter_mut().take(1).for_each(|member| *member = Kind::LiteralInteger);
            (*kind, *value) = (Kind::Decoration, Kind::LiteralInteger);
        }
        (Op::Variable, &[storage], [kind]) | (Op::TypePointer, &[storage, (1..)], [kind, _])
            if let Some([]) = parameters(Kind::StorageClass, storage) =>
        {
            *kind = Kind::StorageClass;
        }
        (Op::Constant, _, [kind]) if let Some((_, 1..=32)) = defs.number_type(ty) => {
            *kind = Kind::LiteralContextDependentNumber;
        }
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::{Module, classify};
    use crate::grammar::{MAGIC, version};

    #[test]
    fn the_quick_ways_agree_with_the_grammar() {
        let words = [MAGIC, version(1, 0), 0, 2, 0, 4 << 16 | Op::TypeInt.code(), 1, 32, 0];
        let module = Module::read(&words).unwrap();
        let values = [0, 1, 11, 12, 30, 0x6161_6161];
        for info in &OPS {
            let lists =
                (0..7).flat_map(|len| (0..36).map(move |n| [values[n / 6], values[n % 6]].repeat(3)[..len].to_vec()));
            for args in lists.flat_map(|args| [args.iter().rev().copied().collect(), args]) {
                let (mut quick, mut slow) = (vec![Kind::IdRef; args.len()], vec![Kind::IdRef; args.len()]);
                if Shape::of(info.op).fits(&args, &mut quick) || is_usual(&module, info.op, 1, &args, &mut quick) {
                    classify(&module, info.op, 1, &args, &mut slow).unwrap();
                    assert_eq!(quick, slow, "{} {args:?}", info.op);
                }
            }
        }
    }
}
