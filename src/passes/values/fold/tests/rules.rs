//! Folding changes no value of a random program, for any input on which the program is defined.

use rustc_hash::FxHashMap;

use super::super::constant::{Constant, Number, float_bits};
use super::super::{Folder, Role};
use super::programs::Programs;
use super::{edges, module};
use crate::grammar::Op;
use crate::ir::{Handle, Ir, Label, Nops, Operand, ScalarKind, Value};
use crate::{TargetEnv, ValidatorOptions, validate};

const MODULES: u64 = 12;
const EXPRESSIONS: usize = 40;
const SAMPLES: usize = 4;

fn only_block(ir: &Ir) -> Label {
    ir.entry_block(ir.bodies()[0])
}

/// The constant that each result has for these inputs. One that is undefined, or not `admitted`, has none.
fn run(ir: &mut Ir, inputs: &FxHashMap<Value, Value>, admitted: fn(Number) -> bool) -> FxHashMap<Value, Value> {
    let (folder, mut values, mut cursor) = (Folder::new(ir), inputs.clone(), ir.cursor(only_block(ir)));
    while let Some(inst) = cursor.next(ir) {
        let Some(ty) = ir[inst].ty() else { continue };
        let words = ir.words(inst).iter().zip(ir.kinds(inst));
        let known = |id: Value| if ir.block_of(ir.def(id)).is_none() { Some(id) } else { values.get(&id).copied() };
        let args: Option<Vec<u32>> = words
            .map(|(&word, kind)| if kind.is_id() { known(Value::from_word(word)).map(Value::word) } else { Some(word) })
            .collect();
        let value = args.and_then(|args| folder.evaluate(ir, ir[inst].op, ty, &args));
        values.extend(value.filter(|&id| leaves(ir, id).into_iter().all(admitted)).map(|id| (ir[inst].value(), id)));
    }
    values
}

fn leaves(ir: &mut Ir, id: Value) -> Vec<Number> {
    if let Some(value) = Constant::read(ir, id) {
        return value.lanes().collect();
    }
    let parts: Vec<Value> =
        (0..ir.part_count(ir.type_of(id)).unwrap()).map(|at| ir.const_part(id, at).unwrap()).collect();
    parts.into_iter().flat_map(|part| leaves(ir, part)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Inputs {
    /// Every edge value, with floats held to IEEE 754.
    Edges,
    /// Floats get all freedoms, and values so plain that no freedom shows, apart from the sign of a zero.
    Plain,
}

fn check(op: Op, operands: &[u32], inputs: Inputs) {
    let exact = inputs == Inputs::Edges;
    let preserve = format!("OpExecutionMode %2 SignedZeroInfNanPreserve {}", operands[0]);
    let blank = Ir::from_text(&module(if exact && op == Op::TypeFloat { &preserve } else { "" }));
    let is_plain =
        |k: Number| k.scalar.kind != ScalarKind::Float || k.float().abs() <= 32.0 && (k.float() * 16.0).fract() == 0.0;
    let agree = |(a, b): (&Number, &Number)| match a.scalar.kind {
        ScalarKind::Float if exact => a == b || a.float().is_nan() && b.float().is_nan(),
        ScalarKind::Float => (a.float() - b.float()).abs() <= a.float().abs() / 256.0,
        _ => a == b,
    };
    let (mut compared, mut edits) = (0, 0);
    for seed in 0..MODULES {
        let mut ir = blank.copy();
        let scalar = ir.intern_type(op, operands);
        let (kind, end) = (ir.scalar(scalar).unwrap(), ir.terminator(only_block(&ir)));
        let plain = [0.0, 1.0, 1.0, -1.0, 2.0, 0.5, -4.0].map(|value| float_bits(kind, value));
        let numbers = &if exact { edges(kind) } else { plain.to_vec() };
        let random =
            fastrand::Rng::with_seed(seed << 16 | u64::from(operands.iter().sum::<u32>()) << 1 | u64::from(exact));
        let mut programs =
            Programs { ir: &mut ir, random, numbers, scalar, inputs: vec![], recent: vec![], end, theme: 0 };
        for _ in 0..EXPRESSIONS {
            programs.recent.clear();
            programs.theme = programs.below(1 << 20);
            let ty = programs.any_type();
            programs.expression(ty, 2);
        }
        let inputs = programs.inputs.clone();
        let mut sample = || inputs.iter().map(|&id| (id, programs.constant(programs.ir.type_of(id)))).collect();
        let samples: [FxHashMap<Value, Value>; SAMPLES] = std::array::from_fn(|_| sample());
        let expected = samples.each_ref().map(|inputs| run(&mut ir, inputs, if exact { |_| true } else { is_plain }));

        let (mut original, func) = (ir.copy(), ir.bodies()[0]);
        let mut folder = Folder::default();
        folder.start(&ir, if seed % 2 == 1 { Role::Standalone } else { Role::InRecipe });
        folder.fold_function(&mut ir, func);
        edits += ir.edits() - original.edits();
        ir.settle().unwrap();
        validate(&ir.write(Nops::Skip), TargetEnv::Universal1_6, &ValidatorOptions::default()).unwrap();

        for (inputs, expected) in samples.iter().zip(expected) {
            let found = run(&mut ir, inputs, |_| true);
            let mut expected: Vec<(Value, Value)> = expected.into_iter().collect();
            expected.sort_unstable();
            for (id, value) in expected {
                let (new, want) = (ir.resolve(id), leaves(&mut ir, value));
                let got = if ir.is_const(new) { Some(new) } else { found.get(&new).copied() };
                let got = got.filter(|_| ir.type_of(new) == original.type_of(id)).map(|got| leaves(&mut ir, got));
                if !got.as_ref().is_some_and(|got| want.iter().zip(got).all(agree)) {
                    let (before, after) = (original.settled_text(Nops::Skip), ir.settled_text(Nops::Skip));
                    let (id, new) = (id.id(), new.id());
                    panic!("{before}\n{after}\n{inputs:?}\nseed {seed}: {id}, now {new}, is {got:x?}, not {want:x?}");
                }
                compared += 1;
            }
        }
    }
    assert!(compared > 2_000 && edits > 500, "{compared} values compared after {edits} edits");
}

#[test]
fn integer_rules_keep_values() {
    for (width, signed) in [(8, 1), (16, 0), (32, 0), (32, 1), (64, 1)] {
        check(Op::TypeInt, &[width, signed], Inputs::Edges);
    }
}

#[test]
fn float_rules_are_exact_without_freedoms() {
    [16, 32, 64].into_iter().for_each(|width| check(Op::TypeFloat, &[width], Inputs::Edges));
}

#[test]
fn float_rules_keep_values_with_freedoms() {
    [16, 32, 64].into_iter().for_each(|width| check(Op::TypeFloat, &[width], Inputs::Plain));
}
