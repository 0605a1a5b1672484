//! What may be assumed of floats: from the kind of module, its execution modes and an instruction's decorations.

use rustc_hash::FxHashMap;

use crate::analysis::floats::needs_invariance;
use crate::ir::view::Mode;
use crate::ir::{Capability, Decoration, ExecutionMode, FPFastMathMode, Id, Ir, Marks, Operand, Section, Type, Value};

bitflags::bitflags! {
    /// The bits of `FPFastMathMode`, and two more.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Freedoms: u32 {
        const NOT_NAN = FPFastMathMode::NotNaN.bits();
        const NOT_INFINITE = FPFastMathMode::NotInf.bits();
        const UNSIGNED_ZERO = FPFastMathMode::NSZ.bits();
        const RECIPROCAL = FPFastMathMode::AllowRecip.bits();
        const CONTRACT = FPFastMathMode::AllowContract.bits();
        const REASSOCIATE = FPFastMathMode::AllowReassoc.bits();
        /// Any law of the real numbers may be used, such as taking out a common factor.
        const TRANSFORM = FPFastMathMode::AllowTransform.bits();
        /// Results may be rounded to nearest.
        const NEAREST = 1 << 30;
        /// Denormals may be kept, so an operation that changes no other value can go.
        const KEEP_DENORMALS = 1 << 31;
    }
}

impl Freedoms {
    pub const FINITE: Freedoms = Self::NOT_NAN.union(Self::NOT_INFINITE);
    /// Anything times zero is zero.
    pub const ZERO_ABSORBS: Freedoms = Self::FINITE.union(Self::UNSIGNED_ZERO);
    /// What a rewrite needs that is exact in IEEE 754's default arithmetic, such as moving a sign.
    pub const IEEE: Freedoms = Self::NEAREST.union(Self::KEEP_DENORMALS);
    const INEXACT: Freedoms = Self::RECIPROCAL.union(Self::REASSOCIATE).union(Self::TRANSFORM).union(Self::CONTRACT);
    const FAST: Freedoms = Self::ZERO_ABSORBS.union(Self::INEXACT);

    fn of_fast_math(mask: FPFastMathMode) -> Freedoms {
        if mask.contains(FPFastMathMode::Fast) { Self::FAST } else { Self::from_bits_retain(mask.bits()) & Self::FAST }
    }
}

/// The operand of a float control that says which width it is about.
const TARGET_WIDTH: usize = 2;
/// The operands of `FPFastMathDefault`.
const DEFAULT_TYPE: usize = 2;
const DEFAULT_MASK: usize = 3;

/// For 16, 32 and 64 bits: what holds under every entry point, as they may share functions.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatModes([Freedoms; 3]);

fn slot(width: u32) -> usize {
    (width as usize / 32).min(2)
}

fn execution_modes(ir: &Ir) -> impl Iterator<Item = Mode> {
    ir.section(Section::ExecutionModes).filter_map(|inst| Mode::at(ir, inst))
}

/// An entry point that gives one type a default leaves the others with no freedom.
#[cold]
fn restrict_to_defaults(ir: &Ir, modes: &mut [Freedoms; 3]) {
    let mut defaults: FxHashMap<Id, [Freedoms; 3]> = FxHashMap::default();
    for Mode { inst, function, .. } in execution_modes(ir).filter(|it| it.mode == ExecutionMode::FPFastMathDefault) {
        let entry = defaults.entry(function).or_default();
        if let Some(scalar) = ir.operand::<Type>(inst, DEFAULT_TYPE).and_then(|ty| ir.scalar(ty)) {
            let mask = ir.operand::<Value>(inst, DEFAULT_MASK).and_then(|mask| ir.const_u32(mask));
            entry[slot(scalar.width)] =
                mask.map(FPFastMathMode::from_word).map_or(Freedoms::empty(), Freedoms::of_fast_math);
        }
    }
    for default in defaults.values() {
        modes.iter_mut().zip(default).for_each(|(mode, &default)| *mode &= Freedoms::IEEE | default);
    }
}

/// The flags that the instruction has of its own.
#[inline]
pub fn fast_math_of(ir: &Ir, value: Value) -> Option<FPFastMathMode> {
    ir.decoration_value(value, Decoration::FPFastMathMode).map(FPFastMathMode::from_word)
}

impl FloatModes {
    pub fn new(ir: &Ir) -> FloatModes {
        if needs_invariance(ir) {
            return FloatModes([Freedoms::empty(); 3]);
        }
        let wide = if ir.has_capability(Capability::Shader) { Freedoms::IEEE | Freedoms::FAST } else { Freedoms::IEEE };
        // Code in 16 bits is written around their narrow range, so nothing is assumed of it.
        let mut modes = [Freedoms::IEEE, wide, wide];
        let mut has_defaults = false;
        for Mode { inst, mode, .. } in execution_modes(ir) {
            let mut forbid = |lost: Freedoms| {
                if let Some(width) = ir.operand(inst, TARGET_WIDTH) {
                    modes[slot(width)] -= lost;
                }
            };
            match mode {
                ExecutionMode::SignedZeroInfNanPreserve => forbid(Freedoms::FAST),
                ExecutionMode::DenormPreserve | ExecutionMode::RoundingModeRTE => forbid(Freedoms::INEXACT),
                ExecutionMode::DenormFlushToZero => forbid(Freedoms::INEXACT | Freedoms::KEEP_DENORMALS),
                ExecutionMode::RoundingModeRTZ
                | ExecutionMode::RoundingModeRTPINTEL
                | ExecutionMode::RoundingModeRTNINTEL => forbid(Freedoms::INEXACT | Freedoms::NEAREST),
                ExecutionMode::FloatingPointModeALTINTEL => forbid(Freedoms::all()),
                ExecutionMode::ContractionOff => modes = modes.map(|mode| mode - Freedoms::INEXACT),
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

    /// For the instruction that defines `value` and computes with floats of this width.
    #[inline]
    pub fn of(&self, ir: &Ir, value: Value, width: u32) -> Freedoms {
        let (mode, marks) = (self.of_width(width), ir.marks(value));
        match fast_math_of(ir, value) {
            _ if marks.intersects(Marks::NO_CONTRACTION) => Freedoms::empty(),
            Some(mask) if mode.contains(Freedoms::IEEE) => Freedoms::IEEE | Freedoms::of_fast_math(mask),
            Some(mask) => mode & (Freedoms::IEEE | Freedoms::of_fast_math(mask)),
            // It may run in 16 bits.
            None if marks.intersects(Marks::RELAXED_PRECISION) => mode - Freedoms::INEXACT,
            None => mode,
        }
    }
}
