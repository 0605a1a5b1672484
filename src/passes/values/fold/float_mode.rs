//! What may be assumed of floats: from the kind of module, its execution modes and an instruction's decorations.

use rustc_hash::FxHashMap;

use crate::analysis::floats::needs_invariance;
use crate::grammar::{Capability, Decoration, ExecutionMode, FPFastMathMode};
use crate::ir::{Id, Ir, Marks, Section};

/// Freedoms are the bits of `FPFastMathMode`, and two more.
pub type Freedoms = u32;

pub const NOT_NAN: Freedoms = FPFastMathMode::NotNaN;
pub const FINITE: Freedoms = NOT_NAN | FPFastMathMode::NotInf;
pub const UNSIGNED_ZERO: Freedoms = FPFastMathMode::NSZ;
pub const RECIPROCAL: Freedoms = FPFastMathMode::AllowRecip;
pub const REASSOCIATE: Freedoms = FPFastMathMode::AllowReassoc;
/// Any law of the real numbers may be used, such as taking out a common factor.
pub const TRANSFORM: Freedoms = FPFastMathMode::AllowTransform;
/// Anything times zero is zero.
pub const ZERO_ABSORBS: Freedoms = FINITE | UNSIGNED_ZERO;
/// Results may be rounded to nearest.
pub const NEAREST: Freedoms = 1 << 30;
/// Denormals may be kept, so an operation that changes no other value can go.
pub const KEEP_DENORMALS: Freedoms = 1 << 31;

/// What a rewrite needs that is exact in IEEE 754's default arithmetic, such as moving a sign.
pub const IEEE: Freedoms = NEAREST | KEEP_DENORMALS;
const INEXACT: Freedoms = RECIPROCAL | REASSOCIATE | TRANSFORM | FPFastMathMode::AllowContract;
const FAST: Freedoms = FINITE | UNSIGNED_ZERO | INEXACT;

/// For 16, 32 and 64 bits: what holds under every entry point, as they may share functions.
#[derive(Default)]
pub struct FloatModes([Freedoms; 3]);

fn slot(width: u32) -> usize {
    (width as usize / 32).min(2)
}

fn from_fast_math(mask: u32) -> Freedoms {
    if mask & FPFastMathMode::Fast != 0 { FAST } else { mask & FAST }
}

/// An entry point that gives one type a default leaves the others with no freedom.
#[cold]
fn restrict_to_defaults(ir: &Ir, modes: &mut [Freedoms; 3]) {
    let mut defaults: FxHashMap<Id, [Freedoms; 3]> = FxHashMap::default();
    for inst in ir.section(Section::ExecutionModes).filter(|&inst| ir.arg(inst, 1) == ExecutionMode::FPFastMathDefault)
    {
        let entry = defaults.entry(ir.arg(inst, 0)).or_default();
        if let Some(scalar) = ir.scalar(ir.arg(inst, 2)) {
            entry[slot(scalar.width)] = ir.const_u32(ir.arg(inst, 3)).map_or(0, from_fast_math);
        }
    }
    for default in defaults.values() {
        modes.iter_mut().zip(default).for_each(|(mode, default)| *mode &= IEEE | default);
    }
}

impl FloatModes {
    pub fn new(ir: &Ir) -> FloatModes {
        if needs_invariance(ir) {
            return FloatModes([0; 3]);
        }
        let wide = if ir.has_capability(Capability::Shader) { IEEE | FAST } else { IEEE };
        // Code in 16 bits is written around their narrow range, so nothing is assumed of it.
        let mut modes = [IEEE, wide, wide];
        let mut has_defaults = false;
        for inst in ir.section(Section::ExecutionModes) {
            let operand = ir.arg(inst, 2);
            match ir.arg(inst, 1) {
                ExecutionMode::SignedZeroInfNanPreserve => modes[slot(operand)] &= !FAST,
                ExecutionMode::DenormPreserve | ExecutionMode::RoundingModeRTE => modes[slot(operand)] &= !INEXACT,
                ExecutionMode::DenormFlushToZero => modes[slot(operand)] &= !(INEXACT | KEEP_DENORMALS),
                ExecutionMode::RoundingModeRTZ
                | ExecutionMode::RoundingModeRTPINTEL
                | ExecutionMode::RoundingModeRTNINTEL => modes[slot(operand)] &= !(INEXACT | NEAREST),
                ExecutionMode::FloatingPointModeALTINTEL => modes[slot(operand)] = 0,
                ExecutionMode::ContractionOff => modes = modes.map(|mode| mode & !INEXACT),
                ExecutionMode::FPFastMathDefault => has_defaults = true,
                _ => {}
            }
        }
        if has_defaults {
            restrict_to_defaults(ir, &mut modes);
        }
        FloatModes(modes)
    }

    /// What holds for all floats of this width.
    #[inline]
    pub fn of_width(&self, width: u32) -> Freedoms {
        self.0[slot(width)]
    }

    /// For the instruction that defines `id` and computes with floats of this width.
    #[inline]
    pub fn of(&self, ir: &Ir, id: Id, width: u32) -> Freedoms {
        let (mode, marks) = (self.of_width(width), ir.marks(id));
        match ir.decoration_value(id, Decoration::FPFastMathMode) {
            _ if marks.any(Marks::NO_CONTRACTION) => 0,
            Some(mask) if mode & IEEE == IEEE => IEEE | from_fast_math(mask),
            Some(mask) => mode & (IEEE | from_fast_math(mask)),
            // It may run in 16 bits.
            None if marks.any(Marks::RELAXED_PRECISION) => mode & !INEXACT,
            None => mode,
        }
    }
}
