//! Constant evaluation against the host's own types, and against worked examples.

use super::super::Folder;
use super::super::constant::{Constant, Number, Shape};
use super::{GLSL, edges, module};
use crate::grammar::Op::{self, *};
use crate::ir::{Glsl, Ir, Operand, Operands, ScalarKind, Signedness, Type, Value};

struct Bench {
    ir: Ir,
    folder: Folder,
}

impl Bench {
    fn new() -> Bench {
        let ir = Ir::from_text(&module(""));
        Bench { folder: Folder::new(&ir), ir }
    }

    /// Holds `op` to `plain` on every pair of edge values. A unary one takes the first of each.
    fn check(&mut self, op: Op, out: Type, ty: Type, plain: impl Fn(u64, u64) -> Option<u64>) {
        let (values, result) = (edges(self.ir.scalar(ty).unwrap()), self.ir.scalar(out).unwrap());
        let canonical = |bits: u64| {
            let number = Number { scalar: result, bits: bits & result.mask() };
            if result.kind == ScalarKind::Float && number.float().is_nan() { u64::MAX } else { number.bits }
        };
        for (&a, &b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            let args = [a, b].map(|bits| self.ir.constant(ty, bits).word());
            let found = self.folder.evaluate(&mut self.ir, op, out, &args[..op.info().operands.len()]);
            let found = found.map(|id| self.ir.const_bits(id).unwrap());
            assert_eq!(found.map(canonical), plain(a, b).map(canonical), "{op} {a:#x} {b:#x} to {result:?}");
        }
    }

    /// A scalar, a vector, or with more than one column a matrix, of 32-bit floats.
    fn floats(&mut self, columns: usize, lanes: &[f64]) -> Value {
        let scalar = self.ir.intern_type(TypeFloat, 32u32);
        let column = self.ir.vector_type(scalar, (lanes.len() / columns) as u32);
        let ty = if columns == 1 { column } else { self.ir.intern_type(TypeMatrix, (column, columns as u32)) };
        Constant::from_floats(Shape::of(&self.ir, ty).unwrap(), |at| lanes[at]).unwrap().intern(&mut self.ir, ty)
    }

    fn expect(&mut self, op: Op, operands: impl Operands, expected: Value) {
        let mut args = Vec::new();
        operands.write(&mut args);
        let ty = self.ir.type_of(expected);
        let found = self.folder.evaluate(&mut self.ir, op, ty, &args);
        let lanes =
            |id: Option<Value>| Some(Constant::read(&self.ir, id?)?.lanes().map(|k| k.bits).collect::<Vec<_>>());
        assert_eq!(found, Some(expected), "{op} {args:?}: {:x?}, not {:x?}", lanes(found), lanes(Some(expected)));
    }
}

#[test]
#[rustfmt::skip]
fn integers_match_the_host_at_every_width() {
    let mut b = Bench::new();
    let (boolean, wide) = (b.ir.bool_type(), b.ir.int_type(64, Signedness::Unsigned));
    let float = b.ir.intern_type(TypeFloat, 32u32);
    macro_rules! width {
        ($($u:ty, $i:ty);*) => {$({
            let ty = b.ir.int_type(<$u>::BITS, Signedness::Unsigned);
            let mut unsigned = |op, out, f: fn($u, $u) -> Option<u64>| b.check(op, out, ty, |x, y| f(x as $u, y as $u));
            unsigned(IAdd, ty, |x, y| Some(x.wrapping_add(y).into()));
            unsigned(ISub, ty, |x, y| Some(x.wrapping_sub(y).into()));
            unsigned(IMul, ty, |x, y| Some(x.wrapping_mul(y).into()));
            unsigned(UDiv, ty, |x, y| Some(x.checked_div(y)?.into()));
            unsigned(UMod, ty, |x, y| Some(x.checked_rem(y)?.into()));
            unsigned(ShiftLeftLogical, ty, |x, y| Some(x.checked_shl(u32::try_from(u64::from(y)).ok()?)?.into()));
            unsigned(ShiftRightLogical, ty, |x, y| Some(x.checked_shr(u32::try_from(u64::from(y)).ok()?)?.into()));
            unsigned(BitwiseAnd, ty, |x, y| Some((x & y).into()));
            unsigned(BitwiseOr, ty, |x, y| Some((x | y).into()));
            unsigned(BitwiseXor, ty, |x, y| Some((x ^ y).into()));
            unsigned(Not, ty, |x, _| Some((!x).into()));
            unsigned(BitReverse, ty, |x, _| Some(x.reverse_bits().into()));
            unsigned(BitCount, ty, |x, _| Some(x.count_ones().into()));
            unsigned(UConvert, wide, |x, _| Some(x.into()));
            unsigned(ConvertUToF, float, |x, _| Some((x as f32).to_bits().into()));
            unsigned(IEqual, boolean, |x, y| Some((x == y).into()));
            unsigned(ULessThan, boolean, |x, y| Some((x < y).into()));
            unsigned(UGreaterThanEqual, boolean, |x, y| Some((x >= y).into()));
            let ty = b.ir.int_type(<$u>::BITS, Signedness::Signed);
            let mut signed = |op, out, f: fn($i, $i) -> Option<i64>| b.check(op, out, ty, |x, y| Some(f(x as $i, y as $i)? as u64));
            signed(SNegate, ty, |x, _| Some(x.wrapping_neg().into()));
            signed(SDiv, ty, |x, y| Some(x.checked_div(y)?.into()));
            signed(SRem, ty, |x, y| Some(x.checked_rem(y)?.into()));
            signed(SMod, ty, |x, y| Some(((i128::from(x.checked_rem(y)?) + i128::from(y)) % i128::from(y)) as i64));
            signed(ShiftRightArithmetic, ty, |x, y| Some(x.checked_shr(y.try_into().ok()?)?.into()));
            signed(SConvert, wide, |x, _| Some(x.into()));
            signed(ConvertSToF, float, |x, _| Some((x as f32).to_bits().into()));
            signed(SLessThanEqual, boolean, |x, y| Some((x <= y).into()));
            signed(SGreaterThan, boolean, |x, y| Some((x > y).into()));
        })*};
    }
    width!(u8, i8; u16, i16; u32, i32; u64, i64);
}

#[test]
#[rustfmt::skip]
fn floats_match_the_host() {
    let mut b = Bench::new();
    let (boolean, byte) = (b.ir.bool_type(), b.ir.int_type(8, Signedness::Unsigned));
    let single = b.ir.intern_type(TypeFloat, 32u32);
    macro_rules! width {
        ($($f:ty, $u:ty);*) => {$({
            let ty = b.ir.intern_type(TypeFloat, <$u>::BITS);
            let mut check = |op, out, f: fn($f, $f) -> Option<u64>| {
                b.check(op, out, ty, |x, y| f(<$f>::from_bits(x as $u), <$f>::from_bits(y as $u)))
            };
            check(FAdd, ty, |x, y| Some((x + y).to_bits().into()));
            check(FSub, ty, |x, y| Some((x - y).to_bits().into()));
            check(FMul, ty, |x, y| Some((x * y).to_bits().into()));
            check(FDiv, ty, |x, y| Some((x / y).to_bits().into()));
            check(FNegate, ty, |x, _| Some((-x).to_bits().into()));
            check(FConvert, single, |x, _| Some((x as f32).to_bits().into()));
            check(ConvertFToU, byte, |x, _| (x > -1.0 && x < 256.0).then_some(x as u64));
            check(ConvertFToS, byte, |x, _| (x > -129.0 && x < 128.0).then_some(x as i64 as u64));
            check(IsInf, boolean, |x, _| Some(x.is_infinite().into()));
            check(FOrdLessThan, boolean, |x, y| Some((x < y).into()));
            check(FOrdEqual, boolean, |x, y| Some((x == y).into()));
            check(FUnordNotEqual, boolean, |x, y| Some((x != y).into()));
            check(FUnordGreaterThan, boolean, |x, y| Some((x > y || x.is_nan() || y.is_nan()).into()));
        })*};
    }
    width!(f32, u32; f64, u64);
}

#[test]
fn halves_round_to_even_and_overflow() {
    let mut b = Bench::new();
    let half = b.ir.intern_type(TypeFloat, 16u32);
    let cases = [(FAdd, [0x6800, 0x3C00, 0x6800]), (FAdd, [0x6801, 0x3C00, 0x6802]), (FMul, [0x7BFF, 0x4000, 0x7C00])];
    for (op, bits) in cases.into_iter().chain([(FDiv, [0x3C00, 0x4200, 0x3555]), (FMul, [3, 0x3800, 2])]) {
        let [x, y, expected] = bits.map(|bits| b.ir.constant(half, bits));
        b.expect(op, [x, y], expected);
    }
}

#[test]
#[rustfmt::skip]
fn matrices_and_geometry() {
    let mut b = Bench::new();
    type Floats = (usize, &'static [f64]);
    let (wide, square): (Floats, Floats) = ((3, &[1., 2., 3., 4., 5., 6.]), (2, &[1., 2., 3., 4.]));
    let cases: &[(Op, Option<Glsl>, &[Floats], Floats)] = &[
        (MatrixTimesVector, None, &[wide, (1, &[1., 10., 100.])], (1, &[531., 642.])),
        (VectorTimesMatrix, None, &[(1, &[1., 10.]), wide], (1, &[21., 43., 65.])),
        (MatrixTimesMatrix, None, &[square, wide], (3, &[7., 10., 15., 22., 23., 34.])),
        (OuterProduct, None, &[(1, &[1., 2.]), (1, &[3., 4., 5.])], (3, &[3., 6., 4., 8., 5., 10.])),
        (Transpose, None, &[wide], (2, &[1., 3., 5., 2., 4., 6.])),
        (FMod, None, &[(1, &[5.5, -5.5]), (1, &[2., 2.])], (1, &[1.5, 0.5])),
        (FRem, None, &[(1, &[5.5, -5.5]), (1, &[-2., 2.])], (1, &[1.5, -1.5])),
        (ExtInst, Some(Glsl::Determinant), &[(3, &[2., 0., 1., 1., 3., 0., 0., 1., 4.])], (1, &[25.])),
        (ExtInst, Some(Glsl::MatrixInverse), &[square], (2, &[-2., 1., 1.5, -0.5])),
        (ExtInst, Some(Glsl::Cross), &[(1, &[1., 2., 3.]), (1, &[4., 5., 6.])], (1, &[-3., 6., -3.])),
        (ExtInst, Some(Glsl::Normalize), &[(1, &[3., 4.])], (1, &[0.6, 0.8])),
        (ExtInst, Some(Glsl::Distance), &[(1, &[4., 6.]), (1, &[1., 2.])], (1, &[5.])),
        (ExtInst, Some(Glsl::Reflect), &[(1, &[1., -2.]), (1, &[0., 1.])], (1, &[1., 2.])),
        (ExtInst, Some(Glsl::Refract), &[(1, &[1., 0.]), (1, &[0., 1.]), (1, &[2.])], (1, &[0., 0.])),
        (ExtInst, Some(Glsl::FaceForward), &[(1, &[1., 2.]), (1, &[1., 0.]), (1, &[1., 0.])], (1, &[-1., -2.])),
        (ExtInst, Some(Glsl::SmoothStep), &[(1, &[0.]), (1, &[4.]), (1, &[1.])], (1, &[0.15625])),
        (ExtInst, Some(Glsl::Step), &[(1, &[1., 1.]), (1, &[0.5, 1.])], (1, &[0., 1.])),
        (ExtInst, Some(Glsl::Fract), &[(1, &[-0.25, 2.5])], (1, &[0.75, 0.5])),
    ];
    for &(op, function, operands, (columns, lanes)) in cases {
        let args: Vec<Value> = operands.iter().map(|&(columns, lanes)| b.floats(columns, lanes)).collect();
        let expected = b.floats(columns, lanes);
        b.expect(op, (function.map(|function| (GLSL, function)), &args), expected);
    }
}

#[test]
fn packing_and_bit_fields() {
    let mut b = Bench::new();
    let packed: [(Glsl, Glsl, &[f64], u32); 4] = [
        (Glsl::PackHalf2x16, Glsl::UnpackHalf2x16, &[1., -2.], 0xC000_3C00),
        (Glsl::PackUnorm4x8, Glsl::UnpackUnorm4x8, &[1., 0., 0.2, 1.], 0xFF33_00FF),
        (Glsl::PackSnorm4x8, Glsl::UnpackSnorm4x8, &[1., 0., -1., 0.], 0x0081_007F),
        (Glsl::PackSnorm2x16, Glsl::UnpackSnorm2x16, &[-1., 1.], 0x7FFF_8001),
    ];
    for (pack, unpack, lanes, word) in packed {
        let (vector, word) = (b.floats(1, lanes), b.ir.uint(word));
        b.expect(ExtInst, (GLSL, pack, vector), word);
        b.expect(ExtInst, (GLSL, unpack, word), vector);
    }
    let fields: [(Op, &[u32], u32); 6] = [
        (BitFieldUExtract, &[0xABCD, 4, 8], 0xBC),
        (BitFieldSExtract, &[0xABCD, 4, 8], 0xFFFF_FFBC),
        (BitFieldSExtract, &[0xABCD, 32, 0], 0),
        (BitFieldInsert, &[0xABCD, 0x112, 4, 8], 0xA12D),
        (BitFieldInsert, &[1, 2, 0, 32], 2),
        (SUDot, &[0x0000_02FF, 0x0000_03FF], -249i32 as u32),
    ];
    for (op, operands, expected) in fields {
        let (args, expected) = (operands.iter().map(|&word| b.ir.uint(word)).collect::<Vec<_>>(), b.ir.uint(expected));
        b.expect(op, &args, expected);
    }
}
