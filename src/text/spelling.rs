//! Numeric literals: words to text.

use std::io::Write;

use super::literal::{FIXED_POINT_EXPONENT, Layout, NumberType, POWER_OF_TWO_BIAS, float_layout};
use crate::binary::zero_bytes;
use crate::number::{FloatFormat, Parts};

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");
pub const EIGHT_DIGITS: u64 = 100_000_000;

/// Appends the first `len` of `bytes`. Growing by a fixed size and cutting back beats a copy of variable length.
#[inline(always)]
pub fn write_prefix<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// Appends the bytes of the string at the start of `words`, after `change` has had each word. Returns how many words it takes.
#[inline(always)]
pub fn write_string_bytes(out: &mut Vec<u8>, words: &[u32], mut change: impl FnMut(u32) -> u32) -> usize {
    for (at, &word) in words.iter().enumerate() {
        let zeros = zero_bytes(word);
        write_prefix(out, &change(word).to_le_bytes(), zeros.trailing_zeros() as usize / 8);
        if zeros != 0 {
            return at + 1;
        }
    }
    words.len()
}

/// The eight decimal digits of a value under [`EIGHT_DIGITS`], as numbers, the highest in the low byte.
#[inline(always)]
fn eight_digits(value: u32) -> u64 {
    let fours = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = (pairs * 103) >> 10 & 0x000F_000F_000F_000F;
    tens | (pairs - tens * 10) << 8
}

#[inline(always)]
pub fn write_unsigned(out: &mut Vec<u8>, value: impl Into<u64>) {
    match value.into() {
        digit @ ..10 => out.push(b'0' + digit as u8),
        value => write_u64(out, value),
    }
}

#[inline(never)]
fn write_u64(out: &mut Vec<u8>, value: u64) {
    if value >= EIGHT_DIGITS {
        write_u64(out, value / EIGHT_DIGITS);
        return out.extend_from_slice(&(eight_digits((value % EIGHT_DIGITS) as u32) | ZEROS).to_le_bytes());
    }
    let (digits, len) = short_spelling(value as u32);
    write_prefix(out, &digits.to_le_bytes(), len);
}

/// The text of a value under [`EIGHT_DIGITS`], from the low byte on, and its length.
#[inline(always)]
pub fn short_spelling(value: u32) -> (u64, usize) {
    let digits = eight_digits(value);
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    ((digits | ZEROS) >> (8 * zeros), 8 - zeros as usize)
}

fn write_sign(out: &mut Vec<u8>, negative: bool) {
    if negative {
        out.push(b'-');
    }
}

/// A number that has no literal is written as immediates, which assemble to the same words.
pub fn write_number(out: &mut Vec<u8>, words: &[u32], ty: Option<NumberType>) {
    let (bits, signed_value) = match *words {
        [word] => (u64::from(word), i64::from(word as i32)),
        [low, high] => (u64::from(high) << 32 | u64::from(low), i64::from(high) << 32 | i64::from(low)),
        _ => return write_immediates(out, words),
    };
    match ty {
        Some(NumberType::Int { signed: false, .. }) => write_unsigned(out, bits),
        Some(NumberType::Int { signed: true, .. }) => {
            write_sign(out, signed_value < 0);
            write_unsigned(out, signed_value.unsigned_abs());
        }
        Some(NumberType::Float { width, encoding }) if let Some(layout) = float_layout(width, encoding) => {
            write_float(out, bits, layout);
        }
        _ => write_immediates(out, words),
    }
}

#[cold]
fn write_immediates(out: &mut Vec<u8>, words: &[u32]) {
    for (at, &word) in words.iter().enumerate() {
        out.extend_from_slice(if at == 0 { b"!" } else { b" !" });
        write_unsigned(out, word);
    }
}

/// Zero and normal values of 32 and 64 bits are decimal. All others are hexadecimal.
fn write_float(out: &mut Vec<u8>, bits: u64, layout: Layout) {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let value = match layout {
        Layout::Binary(FloatFormat::F32, _) if single.is_normal() || single == 0.0 => {
            return write_decimal(out, single.into(), 9);
        }
        Layout::Binary(FloatFormat::F64, _) if double.is_normal() || double == 0.0 => {
            return write_decimal(out, double, 17);
        }
        Layout::Binary(format, _) => format.decode(bits),
        Layout::PowerOfTwo => {
            Parts { negative: false, significand: 1, exponent: i64::from(bits as u8) - POWER_OF_TWO_BIAS }
        }
        Layout::FixedPoint => {
            let count = bits as i8;
            Parts { negative: count < 0, significand: count.unsigned_abs().into(), exponent: FIXED_POINT_EXPONENT }
        }
    };
    write_hex(out, value);
}

/// As C's `%a`, with subnormal values normalized.
#[inline(never)]
fn write_hex(out: &mut Vec<u8>, value: Parts) {
    write_sign(out, value.negative);
    if value.significand == 0 {
        return out.extend_from_slice(b"0x0p+0");
    }
    let mut fraction = value.significand << value.significand.leading_zeros() << 1;
    out.extend_from_slice(if fraction == 0 { b"0x1" } else { b"0x1." });
    while fraction != 0 {
        out.push(b"0123456789abcdef"[(fraction >> 60) as usize]);
        fraction <<= 4;
    }
    out.extend_from_slice(if value.magnitude() < 0 { b"p-" } else { b"p+" });
    write_unsigned(out, value.magnitude().unsigned_abs());
}

/// As C's `%.*g`.
fn write_decimal(out: &mut Vec<u8>, value: f64, precision: usize) {
    write_sign(out, value.is_sign_negative());
    let value = value.abs();
    if value < 1e9 && f64::from(value as u32) == value {
        return write_unsigned(out, value as u32);
    }
    if precision == 9 && (1e-3..1e9).contains(&value) {
        return write_moderate_single(out, value as f32);
    }
    write_any_decimal(out, value, precision);
}

/// Nine digits of a value from 0.001 on that has a fraction. Their product with its significand fits 64 bits.
fn write_moderate_single(out: &mut Vec<u8>, value: f32) {
    let Parts { significand: mut scaled, exponent, .. } = FloatFormat::F32.decode(value.to_bits().into());
    let (shift, mut unit) = (-exponent, 1);
    while scaled >> shift < EIGHT_DIGITS {
        (scaled, unit) = (scaled * 10, unit * 10);
    }
    // A tie goes to the even digit.
    let digits = (scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
    write_unsigned(out, digits / unit);
    // A leading 1 keeps the fraction's leading zeros, and then makes way for the point.
    let point = out.len();
    write_unsigned(out, unit + digits % unit);
    out[point] = b'.';
    trim_fraction(out);
}

fn trim_fraction(out: &mut Vec<u8>) {
    while out.pop_if(|byte| *byte == b'0').is_some() {}
    out.pop_if(|byte| *byte == b'.');
}

#[inline(never)]
fn write_any_decimal(out: &mut Vec<u8>, value: f64, precision: usize) {
    let start = out.len();
    write!(out, "{value:.*e}", precision - 1).expect("a vector takes any write");
    let point = start + 1;
    let power = str::from_utf8(&out[point + precision + 1..]).ok().and_then(|text| text.parse::<i32>().ok());
    let power = power.expect("scientific notation ends with its exponent");
    out.truncate(point + precision);
    let scientific = !(-4..precision as i32).contains(&power);
    if !scientific && power >= 0 {
        out[point..=point + power as usize].rotate_left(1);
    } else if !scientific {
        out.remove(point);
        out.splice(start..start, b"0.000"[..(1 - power) as usize].iter().copied());
    }
    trim_fraction(out);
    if scientific {
        out.extend_from_slice(if power < 0 { b"e-" } else { b"e+" });
        if power.abs() < 10 {
            out.push(b'0');
        }
        write_unsigned(out, power.unsigned_abs());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moderate_singles_are_spelled_as_any_other() {
        let (least, most) = (0.001f32.to_bits(), 8_388_608f32.to_bits());
        // Those with few bits of significand have the ties.
        for bits in (least..most).step_by(4_999).flat_map(|bits| [bits, (bits | 0xFFF) + 1, bits | 0x7F_FFFF]) {
            let (value, mut quick, mut slow) = (f32::from_bits(bits), Vec::new(), Vec::new());
            write_decimal(&mut quick, value.into(), 9);
            write_any_decimal(&mut slow, value.into(), 9);
            assert_eq!(quick, slow, "{value}");
        }
    }
}
