//! Numeric literals: their types, and text to words.

use crate::binary::{Definitions, Id, Inst, Module};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{FPEncoding, Op};
use crate::number::{FloatFormat, Parts};

/// The type that gives a literal its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Int { width: u32, signed: bool },
    Float { width: u32, encoding: Option<u32> },
}

/// How a floating-point type's bits are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// With the bits of its largest finite value.
    Binary(FloatFormat, u64),
    /// Eight bits of exponent alone.
    PowerOfTwo,
    /// A signed byte that counts 64ths.
    FixedPoint,
}

pub(super) const POWER_OF_TWO_BIAS: i64 = 127;
pub(super) const FIXED_POINT_EXPONENT: i64 = -6;

/// Each encoding's width, layout and friendly name.
const ENCODINGS: [(u32, u32, Layout, &str); 8] = [
    (FPEncoding::BFloat16KHR, 16, Layout::Binary(FloatFormat::new(8, 7), 0x7F7F), "bfloat16"),
    (FPEncoding::Float8E4M3EXT, 8, Layout::Binary(FloatFormat::new(4, 3), 0x7E), "fp8e4m3"),
    (FPEncoding::Float8E5M2EXT, 8, Layout::Binary(FloatFormat::new(5, 2), 0x7B), "fp8e5m2"),
    (FPEncoding::Float6E2M3EXT, 6, Layout::Binary(FloatFormat::new(2, 3), 0x1F), "fp6e2m3"),
    (FPEncoding::Float6E3M2EXT, 6, Layout::Binary(FloatFormat::new(3, 2), 0x1F), "fp6e3m2"),
    (FPEncoding::Float4E2M1EXT, 4, Layout::Binary(FloatFormat::new(2, 1), 0x7), "fp4e2m1"),
    (FPEncoding::Float8UnsignedE8M0EXT, 8, Layout::PowerOfTwo, "fp8e8m0"),
    (FPEncoding::MXInt8EXT, 8, Layout::FixedPoint, "mxint8"),
];

pub(super) fn encoding_info(encoding: u32) -> Option<(u32, Layout, &'static str)> {
    ENCODINGS.iter().find(|row| row.0 == encoding).map(|&(_, width, layout, name)| (width, layout, name))
}

pub(super) fn float_layout(width: u32, encoding: Option<u32>) -> Option<Layout> {
    let format = match (width, encoding) {
        (_, Some(encoding)) => return encoding_info(encoding).map(|(_, layout, _)| layout),
        (16, None) => FloatFormat::F16,
        (32, None) => FloatFormat::F32,
        (64, None) => FloatFormat::F64,
        _ => return None,
    };
    Some(Layout::Binary(format, format.infinity() - 1))
}

impl NumberType {
    pub const U32: NumberType = NumberType::Int { width: 32, signed: false };
    pub const I32: NumberType = NumberType::Int { width: 32, signed: true };
    pub const F32: NumberType = NumberType::Float { width: 32, encoding: None };

    /// The type that an instruction declares, from its operands after the result.
    pub fn declared_by(op: Op, args: &[u32]) -> Option<NumberType> {
        match (op, args) {
            (Op::TypeInt, &[width, signed]) => Some(NumberType::Int { width, signed: signed != 0 }),
            (Op::TypeFloat, &[width]) => Some(NumberType::Float { width, encoding: None }),
            (Op::TypeFloat, &[width, encoding]) => Some(NumberType::Float { width, encoding: Some(encoding) }),
            _ => None,
        }
    }

    /// The type of an instruction's context-dependent literals: a switch's selector's, or else its result's.
    pub fn of_literals(module: &Module, inst: &Inst) -> Option<NumberType> {
        NumberType::of(module, if inst.op == Op::Switch { module.type_of(module.args(inst)[0]) } else { inst.ty })
    }

    pub(super) fn of(module: &Module, ty: Id) -> Option<NumberType> {
        module.def(ty).and_then(|inst| NumberType::declared_by(inst.op, module.args(inst)))
    }
}

impl std::fmt::Display for NumberType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            NumberType::Int { width, signed: true } => write!(f, "{width}-bit signed integer"),
            NumberType::Int { width, signed: false } => write!(f, "{width}-bit unsigned integer"),
            NumberType::Float { width, .. } => write!(f, "{width}-bit float"),
        }
    }
}

/// Appends the words of the literal `text`, low word first.
pub fn parse_number(text: &[u8], ty: NumberType, out: &mut Vec<u32>) -> Result<()> {
    let unsupported = || Error::new(ErrorKind::Internal, format!("a {ty} has no literals: give its words with '!'"));
    let (width, bits) = match ty {
        NumberType::Int { width: 65.., .. } => return Err(unsupported()),
        NumberType::Int { width, signed } => (width, parse_integer(text, width, signed)),
        NumberType::Float { width, encoding } => {
            (width, parse_float(text, float_layout(width, encoding).ok_or_else(unsupported)?))
        }
    };
    let Some(bits) = bits else {
        let text = String::from_utf8_lossy(text);
        return Err(Error::new(ErrorKind::InvalidText, format!("'{text}' is not a value that a {ty} can hold")));
    };
    out.push(bits as u32);
    if width > 32 {
        out.push((bits >> 32) as u32);
    }
    Ok(())
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

#[inline]
fn parse_digits(digits: &[u8], radix: u32) -> Option<u64> {
    let push =
        |value: u64, &byte| value.checked_mul(radix.into())?.checked_add(char::from(byte).to_digit(radix)?.into());
    digits.iter().try_fold(0, push).filter(|_| !digits.is_empty())
}

/// Decimal, hexadecimal or octal, as in C.
#[inline]
fn parse_magnitude(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => parse_digits(digits, 16),
        [b'0', ..] => parse_digits(text, 8),
        _ => parse_digits(text, 10),
    }
}

#[inline]
pub(super) fn parse_word(text: &[u8]) -> Option<u32> {
    parse_magnitude(text.strip_prefix(b"+").unwrap_or(text))?.try_into().ok()
}

/// Sign-extended. Bare hexadecimal gives the bits, so it can set a signed type's sign.
fn parse_integer(text: &[u8], width: u32, signed: bool) -> Option<u64> {
    let (negative, digits) = split_sign(text);
    let magnitude = parse_magnitude(digits)?;
    let all_ones = u64::MAX.checked_shr(64 - width).unwrap_or(0);
    let largest = if signed { all_ones >> 1 } else { all_ones };
    if negative {
        (signed && magnitude <= largest + 1).then(|| magnitude.wrapping_neg())
    } else if magnitude <= largest {
        Some(magnitude)
    } else {
        (magnitude <= all_ones && matches!(text, [b'0', b'x' | b'X', ..])).then_some(magnitude | !all_ones)
    }
}

fn parse_float(text: &[u8], layout: Layout) -> Option<u64> {
    let (negative, digits) = split_sign(text);
    let hex = digits.strip_prefix(b"0x");
    let (value, exact) = match hex {
        Some(hex) => parse_hex(hex)?,
        None => (parse_decimal(digits, layout)?, true),
    };
    let value = Parts { negative, ..value };
    match layout {
        // Hexadecimal can spell infinities and NaNs.
        Layout::Binary(format, _) if hex.is_some() => Some(format.encode(value)),
        Layout::Binary(format, largest) => {
            let size = Parts { negative: false, ..value };
            // A format without infinities takes nothing above its largest value, even if that would round to it.
            let fits = if largest < format.infinity() {
                format.encode(size) <= largest
            } else {
                FloatFormat::F64.encode(size) <= FloatFormat::F64.encode(format.decode(largest))
            };
            fits.then(|| format.encode(value))
        }
        Layout::PowerOfTwo => {
            let is_power = exact && !negative && value.significand.is_power_of_two();
            let field = is_power.then(|| value.magnitude() + POWER_OF_TWO_BIAS)?;
            (0..0xFF).contains(&field).then_some(field as u64)
        }
        Layout::FixedPoint if value.significand == 0 => Some(0),
        Layout::FixedPoint => {
            let lowest_bit = value.exponent + i64::from(value.significand.trailing_zeros());
            let fits = exact && lowest_bit >= FIXED_POINT_EXPONENT && value.magnitude() <= 1;
            let count = fits.then(|| value.in_units_of(FIXED_POINT_EXPONENT) as i64)?;
            Some(u64::from(i8::try_from(if negative { -count } else { count }).ok()? as u8))
        }
    }
}

/// The nearest `f64` for that type, else the nearest `f32`.
fn parse_decimal(text: &[u8], layout: Layout) -> Option<Parts> {
    if !matches!(text, [b'0'..=b'9' | b'.', ..]) {
        return None;
    }
    let text = str::from_utf8(text).ok()?;
    let value = match layout {
        Layout::Binary(FloatFormat::F64, _) => text.parse().ok()?,
        _ => f64::from(text.parse::<f32>().ok()?),
    };
    value.is_finite().then(|| FloatFormat::F64.decode(value.to_bits()))
}

/// Reads `1.8p+3`, and says whether the significand kept every digit.
fn parse_hex(text: &[u8]) -> Option<(Parts, bool)> {
    let (digits, power) = text.split_at(text.iter().position(|&byte| byte == b'p')?);
    let (mut significand, mut exponent, mut in_fraction, mut exact) = (0u64, 0i64, false, true);
    for &byte in digits {
        if byte == b'.' && !in_fraction {
            in_fraction = true;
            continue;
        }
        let digit = char::from(byte).to_digit(16)?;
        if significand >> 60 == 0 {
            significand = significand << 4 | u64::from(digit);
        } else {
            exponent += 4;
            exact &= digit == 0;
        }
        exponent -= 4 * i64::from(in_fraction);
    }
    let (shrinks, power) = split_sign(&power[1..]);
    if power.is_empty() || !power.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let power = parse_digits(power, 10).unwrap_or(u64::MAX).min(1 << 40) as i64;
    Some((Parts { negative: false, significand, exponent: exponent + if shrinks { -power } else { power } }, exact))
}
