//! Binary floating-point formats of any width, and conversion between 16 and 64 bits.

/// A sign bit, a biased exponent and a fraction, laid out as in IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

/// The value `significand × 2^exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    pub negative: bool,
    pub significand: u64,
    pub exponent: i64,
}

impl Parts {
    /// The exponent of the highest set bit. The value is not zero.
    pub fn magnitude(self) -> i64 {
        self.exponent + i64::from(self.significand.ilog2())
    }

    /// The significand in units of `2^exponent`, rounded toward zero. The result must fit.
    pub fn in_units_of(self, exponent: i64) -> u64 {
        match self.exponent - exponent {
            up @ 0..64 => self.significand << up,
            down @ -63..0 => self.significand >> -down,
            _ => 0,
        }
    }
}

impl FloatFormat {
    pub const F16: FloatFormat = FloatFormat::new(5, 10);
    pub const F32: FloatFormat = FloatFormat::new(8, 23);
    pub const F64: FloatFormat = FloatFormat::new(11, 52);

    pub const fn new(exponent_bits: u32, fraction_bits: u32) -> FloatFormat {
        FloatFormat { exponent_bits, fraction_bits }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The bits of positive infinity, which are also the mask of the exponent field.
    pub fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// Infinities and NaNs are read as numbers just above the largest finite one, so `encode` gives their bits back.
    pub fn decode(self, bits: u64) -> Parts {
        let field = (bits & self.infinity()) >> self.fraction_bits;
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        Parts {
            negative: bits & self.sign_bit() != 0,
            significand: fraction | u64::from(field != 0) << self.fraction_bits,
            exponent: field.max(1) as i64 - self.bias() - i64::from(self.fraction_bits),
        }
    }

    /// The inverse of [`FloatFormat::decode`]. Rounds toward zero, and gives infinity past the highest exponent.
    pub fn encode(self, value: Parts) -> u64 {
        let sign = if value.negative { self.sign_bit() } else { 0 };
        if value.significand == 0 {
            return sign;
        }
        let magnitude = value.magnitude().max(1 - self.bias());
        if magnitude > self.bias() + 1 {
            return sign | self.infinity();
        }
        // A normal value's leading bit carries into the exponent field.
        let field = (magnitude + self.bias() - 1) as u64;
        sign | ((field << self.fraction_bits) + value.in_units_of(magnitude - i64::from(self.fraction_bits)))
    }
}

const EXTRA_FRACTION_BITS: u32 = FloatFormat::F64.fraction_bits - FloatFormat::F16.fraction_bits;

/// Exact. A NaN keeps its payload.
pub fn f16_to_f64(bits: u16) -> f64 {
    let (half, double, bits) = (FloatFormat::F16, FloatFormat::F64, u64::from(bits));
    if bits & half.infinity() == half.infinity() {
        return f64::from_bits(bits >> 15 << 63 | double.infinity() | (bits & 0x3FF) << EXTRA_FRACTION_BITS);
    }
    f64::from_bits(double.encode(half.decode(bits)))
}

/// Rounds to nearest, ties to even. A NaN becomes a quiet one.
pub fn f64_to_f16(value: f64) -> u16 {
    const INFINITY: u16 = 0x7C00;
    let sign = u16::from(value.is_sign_negative()) << 15;
    let size = value.abs();
    if value.is_nan() {
        return sign | INFINITY | 0x200 | (value.to_bits() >> EXTRA_FRACTION_BITS) as u16 & 0x3FF;
    }
    if size >= 65520.0 {
        return sign | INFINITY;
    }
    let below = FloatFormat::F16.encode(FloatFormat::F64.decode(size.to_bits())) as u16;
    let middle = (f16_to_f64(below) + f16_to_f64(below + 1)) / 2.0;
    sign | (below + u16::from(size > middle || (size == middle && below & 1 == 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_widening() {
        for bits in 0..=u16::MAX {
            let wide = f16_to_f64(bits);
            assert_eq!(f64_to_f16(wide), if wide.is_nan() { bits | 0x200 } else { bits });
        }
        assert_eq!([0x3C00, 0x7BFF, 0x0001, 0xC100].map(f16_to_f64), [1.0, 65504.0, 1.0 / 16_777_216.0, -2.5]);
    }

    #[test]
    fn narrowing_rounds_to_nearest_even() {
        let cases = [(2049.0, 0x6800), (2051.0, 0x6802), (2049.001, 0x6801), (65519.9, 0x7BFF), (-65520.0, 0xFC00)];
        for (value, bits) in cases.into_iter().chain([(0.5 / 16_777_216.0, 0), (3e-8, 1), (-1e-300, 0x8000)]) {
            assert_eq!(f64_to_f16(value), bits, "{value}");
        }
    }
}
