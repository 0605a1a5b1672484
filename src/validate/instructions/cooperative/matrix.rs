//! Products, reductions, conversions and mappings of cooperative matrices.

use super::super::prelude::*;
use super::{MATRIX, Shape, agree};
use crate::grammar::CooperativeMatrixReduce::{Column, CooperativeMatrixReduce2x2, Row};
use crate::grammar::CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};

const MATRIX_NV: Want = typed(Op::TypeCooperativeMatrixNV);

pub fn check(s: &Site) -> Result<()> {
    match s.op {
        Op::CooperativeMatrixMulAddKHR => check_product(s, sig!(MATRIX => MATRIX, MATRIX, MATRIX)),
        Op::CooperativeMatrixMulAddNV => check_product(s, sig!(MATRIX_NV => MATRIX_NV, MATRIX_NV, MATRIX_NV)),
        Op::CooperativeMatrixReduceEXT => check_reduce(s),
        Op::CooperativeMatrixConvertUseEXT | Op::CooperativeMatrixTransposeNV => {
            s.matches(sig!(MATRIX => MATRIX))?;
            if s.op == Op::CooperativeMatrixConvertUseEXT {
                let is_integer = s.result.scalar == Scalar::Int;
                s.operand(0, &if is_integer { INT.cooperative().width_of(RESULT) } else { ANY.component_of(RESULT) })?;
            }
            check_conversion(s)
        }
        Op::CooperativeMatrixPerElementOpEXT => check_per_element(&s.failing(ErrorKind::InvalidId)),
        _ => Ok(()),
    }
}

fn check_product(s: &Site, signature: &Signature) -> Result<()> {
    s.matches(signature)?;
    let [a, b, c, result] = [s.ty(0), s.ty(1), s.ty(2), s.result].map(|ty| Shape::of(s.v, ty));
    for (name, shape, usage) in [
        ("A", a, MatrixAKHR),
        ("B", b, MatrixBKHR),
        ("C", c, MatrixAccumulatorKHR),
        ("the result", result, MatrixAccumulatorKHR),
    ] {
        rule!(
            s,
            agree(shape.usage, Some(usage)),
            "{name} must have the use {}",
            Kind::CooperativeMatrixUse.name_of(usage)
        );
    }
    let shared: [(&str, &[Option<u32>]); 4] = [
        ("all four matrices must have one scope", &[a.scope, b.scope, c.scope, result.scope]),
        ("A, C and the result must have one number of rows (M)", &[a.rows, c.rows, result.rows]),
        ("B, C and the result must have one number of columns (N)", &[b.columns, c.columns, result.columns]),
        ("A must have as many columns as B has rows (K)", &[a.columns, b.rows]),
    ];
    for (rule, values) in shared {
        let known = || values.iter().flatten();
        rule!(s, known().min() == known().max(), "{rule}, but these are {}", list(known(), "and"));
    }
    Ok(())
}

/// The shapes of a conversion's operand and result, one of which is a cooperative matrix.
pub fn check_conversion(s: &Site) -> Result<()> {
    let (v, from_id, to_id) = (s.v, s.ty(0).id, s.result.id);
    rule!(s, s.ty(0).op == s.result.op, "%{from_id} and %{to_id} must be cooperative matrices of one kind");
    let (mut from, to) = (Shape::of(v, s.ty(0)), Shape::of(v, s.result));
    let is_decorated = v.has_decoration(s.inst.result, Decoration::CooperativeMatrixTransposeEXT);
    let transposes = is_decorated || s.op == Op::CooperativeMatrixTransposeNV;
    if transposes {
        std::mem::swap(&mut from.rows, &mut from.columns);
    }
    let how = if transposes { ", once one is transposed" } else { "" };
    let holds = Shape { usage: None, ..from }.agrees(&to);
    rule!(s, holds, "%{from_id} and %{to_id} must have the same scope, rows and columns{how}");

    let may_differ = v.def_args(from_id).get(4) != v.def_args(to_id).get(4);
    let leaves_accumulator = may_differ && from.may_be_accumulator() && to.may_be_factor();
    let enters_accumulator = may_differ && from.may_be_factor() && to.may_be_accumulator();
    let converts_both_ways = v.has(Capability::CooperativeMatrixConversionsEXT);
    let changes_use = (leaves_accumulator && (converts_both_ways || v.has(Capability::CooperativeMatrixConversionsNV)))
        || (enters_accumulator && converts_both_ways);
    if s.op == Op::CooperativeMatrixTransposeNV {
        let holds = from.may_be_accumulator() && agree(to.usage, Some(MatrixBKHR));
        rule!(s, holds, "must go from the use MatrixAccumulatorKHR to MatrixBKHR");
    } else if is_decorated {
        rule!(s, leaves_accumulator, "a transposing conversion must go from an accumulator to the use A or B");
    } else if s.op == Op::CooperativeMatrixConvertUseEXT {
        rule!(
            s,
            changes_use,
            "must go from an accumulator to the use A or B, or back with CooperativeMatrixConversionsEXT"
        );
    } else {
        rule!(s, changes_use || agree(from.usage, to.usage), "%{from_id} and %{to_id} must have the same use");
    }
    Ok(())
}

/// The return type and the parameter types of the function that is operand `n`.
fn function_type<'a>(s: &Site<'_, 'a>, n: usize) -> Result<(Id, &'a [Id])> {
    let function = s.v.def(s.arg(n)).filter(|inst| inst.op == Op::Function);
    match function.map(|function| s.v.def_args(s.v.arg(function, 1))) {
        Some([returned, parameters @ ..]) => Ok((*returned, parameters)),
        _ => Err(s.error("", format_args!("{} must be a function, and %{} is not", s.operand_name(n), s.arg(n)))),
    }
}

fn check_reduce(s: &Site) -> Result<()> {
    s.matches(sig!(MATRIX => MATRIX.component_of(RESULT)))?;
    let (from, to) = (Shape::of(s.v, s.ty(0)), Shape::of(s.v, s.result));
    rule!(s, agree(from.scope, to.scope), "'Matrix' and the result must have the same scope");
    rule!(s, from.may_be_accumulator() && to.may_be_accumulator(), "'Matrix' and the result must be accumulators");
    let doubled = |size: Option<u32>| size.map(|size| size.saturating_mul(2));
    match s.arg(1) {
        Row => rule!(s, agree(from.rows, to.rows), "reducing each row must keep the number of rows"),
        Column => rule!(s, agree(from.columns, to.columns), "reducing each column must keep the number of columns"),
        CooperativeMatrixReduce2x2 => {
            let halves = agree(from.rows, doubled(to.rows)) && agree(from.columns, doubled(to.columns));
            rule!(s, halves, "reducing 2x2 squares must halve the rows and the columns");
        }
        mask => rule!(s, mask == Row | Column, "the mask {mask:#x} must name rows, columns, both, or 2x2 alone"),
    }
    let component = s.result.component;
    let holds = function_type(s, 2)? == (component, &[component, component][..]);
    rule!(s, holds, "'CombineFunc' must take two values of the component type %{component} and return one");
    Ok(())
}

fn check_per_element(s: &Site) -> Result<()> {
    let (v, matrix) = (s.v, s.result);
    let (returned, parameters) = function_type(s, 1)?;
    s.matches(sig!(MATRIX => AS_RESULT))?;
    rule!(s, returned == matrix.component, "'Func' must return a %{}, but returns a %{returned}", matrix.component);
    let (count, wanted) = (parameters.len(), s.args.len() + 1);
    rule!(s, count == wanted, "'Func' is passed {wanted} arguments, but takes {count}");
    for &coordinate in &parameters[..2] {
        s.type_is("the type of the row and the column that 'Func' takes", v.ty(coordinate), &I32)?;
    }
    for (&id, &parameter) in s.args[..1].iter().chain(&s.args[2..]).zip(&parameters[2..]) {
        let ty = v.type_of(id);
        let is_matrix = ty.is_cooperative_matrix();
        rule!(s, !is_matrix || ty.id == matrix.id, "the matrix %{id} must have the result's type %{}", matrix.id);
        let passed = if is_matrix { ty.component } else { ty.id };
        rule!(s, passed == parameter, "%{id} passes a %{passed} where 'Func' takes a %{parameter}");
    }
    Ok(())
}
