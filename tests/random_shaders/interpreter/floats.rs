//! Float arithmetic that has a result only where the module leaves the device no choice.
//!
//! So an optimizer that drops `NoContraction`, or adds a freedom, turns an exact result into none.

use std::cmp::Ordering;

use super::Word;
use crate::module::{Id, Module};

// The bits of `FPFastMathMode`.
const NOT_NAN: u32 = 1;
const NOT_INF: u32 = 2;
const UNSIGNED_ZERO: u32 = 4;
/// `AllowContract`, `AllowReassoc` and `AllowTransform`.
const REARRANGE: u32 = 0x70000;

pub struct FloatRules {
    /// For an instruction with no decoration.
    freedoms: u32,
    keeps_denormals: bool,
    flushes_denormals: bool,
    truncates: bool,
}

/// Every NaN counts as the same.
pub fn canonical(value: f32) -> u32 {
    if value.is_nan() { f32::NAN } else { value }.to_bits()
}

impl FloatRules {
    pub fn new(module: &Module) -> FloatRules {
        let has = |mode| module.execution_mode(mode).is_some();
        let freedoms = match module.execution_mode("FPFastMathDefault") {
            Some(mode) => module.definition(mode.id(3)).words.first().copied().unwrap_or(0),
            None if has("SignedZeroInfNanPreserve") => REARRANGE,
            None => REARRANGE | NOT_NAN | NOT_INF | UNSIGNED_ZERO,
        };
        FloatRules {
            freedoms,
            keeps_denormals: has("DenormPreserve"),
            flushes_denormals: has("DenormFlushToZero"),
            truncates: has("RoundingModeRTZ"),
        }
    }

    pub fn compute(&self, module: &Module, id: Id, op: &str, operands: &[Word]) -> Word {
        let mut freedoms = module.decoration(id, "FPFastMathMode").unwrap_or(self.freedoms);
        if module.decoration(id, "NoContraction").is_some() {
            freedoms &= !REARRANGE;
        }
        let is_comparison = op.starts_with("FOrd") || op.starts_with("FUnord");
        let settle = |value: f32| match value {
            _ if value.is_nan() && freedoms & NOT_NAN != 0 || value.is_infinite() && freedoms & NOT_INF != 0 => None,
            _ if !value.is_subnormal() || self.keeps_denormals => Some(value),
            _ => (self.flushes_denormals && !is_comparison).then_some(0f32.copysign(value)),
        };
        let operands: Vec<f32> = operands.iter().map(|&word| settle(f32::from_bits(word?))).collect::<Option<_>>()?;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let result = settle(match op {
            _ if is_comparison => return Some(compare(op, a, b).into()),
            "FNegate" => -a,
            "FAbs" => a.abs(),
            "NMin" => choose(a, b, f32::min)?,
            "NMax" => choose(a, b, f32::max)?,
            "NClamp" if operands[1] <= b => choose(choose(a, operands[1], f32::max)?, b, f32::min)?,
            "FMin" | "FMax" | "FClamp" | "NClamp" => return None,
            _ if freedoms & REARRANGE != 0 => return None,
            "FAdd" => self.add(a, b),
            "FSub" => self.add(a, -b),
            "FMul" | "VectorTimesScalar" => self.round(f64::from(a) * f64::from(b), 0.0),
            _ => panic!("the interpreter has no exact Op{op}"),
        })?;
        (result != 0.0 || freedoms & UNSIGNED_ZERO == 0).then(|| canonical(result))
    }

    fn add(&self, a: f32, b: f32) -> f32 {
        let (large, small) = if a.abs() > b.abs() { (a.into(), b.into()) } else { (f64::from(b), f64::from(a)) };
        self.round(large + small, small - (large + small - large))
    }

    /// The true result is `value + error`.
    fn round(&self, value: f64, error: f64) -> f32 {
        let nearest = value as f32;
        let is_too_far = f64::from(nearest).abs() > value.abs() || f64::from(nearest) == value && error * value < 0.0;
        if self.truncates && is_too_far { f32::from_bits(nearest.to_bits() - 1) } else { nearest }
    }
}

/// The least or greatest of two zeros may be either.
fn choose(a: f32, b: f32, which: fn(f32, f32) -> f32) -> Option<f32> {
    (a != b || a.to_bits() == b.to_bits()).then(|| which(a, b))
}

fn compare(op: &str, a: f32, b: f32) -> bool {
    match a.partial_cmp(&b) {
        None => op.starts_with("FUnord"),
        Some(Ordering::Equal) => op.ends_with("Equal") && !op.ends_with("NotEqual"),
        Some(Ordering::Less) => op.contains("Less") || op.ends_with("NotEqual"),
        Some(Ordering::Greater) => op.contains("Greater") || op.ends_with("NotEqual"),
    }
}
