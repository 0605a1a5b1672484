//! Constants, and the instructions that only compute.

use super::floats::canonical;
use super::{Lanes, Machine, Value, Word, each};
use crate::module::{Id, Inst};

impl Machine<'_> {
    pub fn evaluate(&self, inst: &Inst, lane: usize, lanes: Lanes) -> Value {
        let words = |at: usize| &self.values[lane][inst.id(at)].words[..];
        let layout = &self.layouts[inst.ty];
        let splat = |word: Word| Value::from_iter(vec![word; layout.scalars.len()]);
        let specialized = |default: u32| {
            let number = self.module.decoration(inst.result, "SpecId");
            splat(Some(number.map_or(default, |number| self.inputs.spec_constants[number as usize])))
        };
        match inst.op {
            "Undef" => splat(None),
            "ConstantNull" | "ConstantFalse" => splat(Some(0)),
            "ConstantTrue" => splat(Some(1)),
            "Constant" if layout.is_float => splat(Some(canonical(f32::from_bits(inst.words[0])))),
            "Constant" => splat(Some(inst.words[0])),
            "SpecConstant" => specialized(inst.words[0]),
            "SpecConstantTrue" | "SpecConstantFalse" => specialized((inst.op == "SpecConstantTrue").into()),
            "SpecConstantOp" => {
                let inner = Inst { op: inst.text[0], words: &inst.words[1..], text: inst.text[1..].into(), ..*inst };
                self.evaluate(&inner, lane, lanes)
            }
            "ConstantComposite" | "SpecConstantComposite" | "CompositeConstruct" => {
                (0..inst.words.len()).flat_map(words).copied().collect()
            }
            "CopyObject" | "CopyLogical" => self.values[lane][inst.id(0)].clone(),
            "CompositeExtract" => {
                let start = self.start_of(self.module.definition(inst.id(0)).ty, &inst.words[1..]);
                words(0)[start..][..layout.scalars.len()].iter().copied().collect()
            }
            "CompositeInsert" => {
                let (mut whole, start) = (words(1).to_vec(), self.start_of(inst.ty, &inst.words[2..]));
                whole[start..][..words(0).len()].copy_from_slice(words(0));
                Value::from_iter(whole)
            }
            "VectorShuffle" => {
                let both = [words(0), words(1)].concat();
                inst.words[2..].iter().map(|&at| *both.get(at as usize)?).collect()
            }
            "VectorExtractDynamic" => splat(words(1)[0].and_then(|at| *words(0).get(at as usize)?)),
            "VectorInsertDynamic" => {
                (0..).zip(words(0)).map(|(at, &old)| if words(2)[0]? == at { words(1)[0] } else { old }).collect()
            }
            "Select" => {
                let condition = |at: usize| words(0)[at % words(0).len()];
                (0..words(1).len()).map(|at| words(if condition(at)? != 0 { 1 } else { 2 })[at]).collect()
            }
            "ExtInst" if inst.text[1].starts_with("Debug") => Value::default(),
            op if op.starts_with("GroupNonUniform") => self.subgroup_operation(inst, lane, lanes),
            _ => {
                let (op, first) = if inst.op == "ExtInst" { (inst.text[1], 2) } else { (inst.op, 0) };
                let on_floats = self.layouts[self.module.definition(inst.id(first)).ty].is_float;
                let component = |at: usize| {
                    let operands: Vec<Word> =
                        (first..inst.words.len()).map(words).map(|all| all[at % all.len()]).collect();
                    if on_floats {
                        self.floats.compute(self.module, inst.result, op, &operands)
                    } else {
                        compute(op, &operands)
                    }
                };
                (0..layout.scalars.len()).map(component).collect()
            }
        }
    }

    /// How many scalars come before the part that `path` leads to.
    fn start_of(&self, mut ty: Id, path: &[u32]) -> usize {
        let mut start = 0;
        for &index in path {
            let (before, rest) = self.layouts[ty].parts.split_at(index as usize);
            start += before.iter().map(|part| self.layouts[part.ty].scalars.len()).sum::<usize>();
            ty = rest[0].ty;
        }
        start
    }

    fn subgroup_operation(&self, inst: &Inst, lane: usize, lanes: Lanes) -> Value {
        let operand = |lane: usize| self.scalar(lane, inst.id(inst.words.len() - 1));
        let ballot = || each(lanes).map(|lane| Some(operand(lane)? << lane)).sum::<Word>();
        let first = lanes.trailing_zeros() as usize;
        Value::from_iter([match &inst.op["GroupNonUniform".len()..] {
            "Ballot" => return Value::from_iter([ballot(), Some(0), Some(0), Some(0)]),
            "Elect" => Some((lane == first).into()),
            "Any" => ballot().map(|votes| (votes != 0).into()),
            "All" => ballot().map(|votes| (votes == lanes).into()),
            "BroadcastFirst" => operand(first),
            "IAdd" => each(lanes)
                .filter(|&other| inst.text[1] == "Reduce" || other < lane)
                .try_fold(0, |sum: u32, other| Some(sum.wrapping_add(operand(other)?))),
            _ => panic!("the interpreter has no Op{}", inst.op),
        }])
    }
}

/// On integers and Booleans.
fn compute(op: &str, operands: &[Word]) -> Word {
    match op {
        "LogicalAnd" if operands.contains(&Some(0)) => return Some(0),
        "LogicalOr" if operands.contains(&Some(1)) => return Some(1),
        _ => {}
    }
    let (a, b) = (operands[0]?, operands[operands.len() - 1]?);
    Some(match op {
        "IAdd" => a.wrapping_add(b),
        "ISub" => a.wrapping_sub(b),
        "IMul" => a.wrapping_mul(b),
        "UDiv" => a.checked_div(b)?,
        "UMod" => a.checked_rem(b)?,
        "ShiftLeftLogical" => a.checked_shl(b)?,
        "ShiftRightLogical" => a.checked_shr(b)?,
        "SNegate" => a.wrapping_neg(),
        "Bitcast" => a,
        "Not" => !a,
        "UMin" => a.min(b),
        "UMax" => a.max(b),
        "BitwiseAnd" | "LogicalAnd" => a & b,
        "BitwiseOr" | "LogicalOr" => a | b,
        "BitwiseXor" => a ^ b,
        "LogicalNot" => a ^ 1,
        "IEqual" | "LogicalEqual" => u32::from(a == b),
        "INotEqual" | "LogicalNotEqual" => u32::from(a != b),
        "ULessThan" => u32::from(a < b),
        "ULessThanEqual" => u32::from(a <= b),
        "UGreaterThan" => u32::from(a > b),
        "UGreaterThanEqual" => u32::from(a >= b),
        _ => panic!("the interpreter has no Op{op}"),
    })
}
