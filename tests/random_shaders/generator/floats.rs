//! Float arithmetic, and the modes and decorations that say how exact it is.

use fastrand::Rng;

use super::Generator;
use super::types::Type;

/// Values at which a careless rewrite shows, as assembly spells them.
pub const FLOATS: [(&str, f32); 14] = [
    ("1", 1.0),
    ("-1", -1.0),
    ("2", 2.0),
    ("0.5", 0.5),
    ("0.3", 0.3),
    ("-7.7", -7.7),
    ("1e-4", 1e-4),
    ("12582912", 12582912.0),
    ("3e38", 3e38),
    ("0", 0.0),
    ("-0.0", -0.0),
    ("0x1p-127", f32::MIN_POSITIVE / 2.0),
    ("0x1p+128", f32::INFINITY),
    ("0x1.8p+128", f32::NAN),
];

/// An index into `FLOATS`. The last six are rarer, as few modes promise anything of them.
pub fn random_float(random: &mut Rng) -> usize {
    let count = if random.u32(..3) == 0 { FLOATS.len() } else { FLOATS.len() - 6 };
    random.usize(..count)
}

/// All that `FPFastMathMode` can allow.
const FAST: u32 = 0x7000f;

#[derive(Clone, Copy)]
pub struct FloatMode {
    /// The default under `FloatControls2`. Without it, exact operations are `NoContraction`.
    fast_math: Option<u32>,
    /// Execution modes, each with a capability of the same name.
    controls: [Option<&'static str>; 3],
}

impl FloatMode {
    pub fn random(random: &mut Rng) -> FloatMode {
        let fast_math = random.choice([None, None, Some(0), Some(FAST)]).unwrap();
        let controls = [
            (fast_math.is_none() && random.bool()).then_some("SignedZeroInfNanPreserve"),
            random.choice([None, None, Some("DenormPreserve"), Some("DenormFlushToZero")]).unwrap(),
            random.choice([None, None, None, Some("RoundingModeRTE"), Some("RoundingModeRTZ")]).unwrap(),
        ];
        FloatMode { fast_math, controls }
    }

    /// Gives the execution modes, and adds what they need.
    pub fn declare(self, capabilities: &mut Vec<&str>, extensions: &mut Vec<&str>, globals: &mut String) -> String {
        let controls = self.controls.into_iter().flatten();
        capabilities.extend(controls.clone());
        let mut modes: String = controls.map(|mode| format!("OpExecutionMode %main {mode} 32\n")).collect();
        if let Some(mask) = self.fast_math {
            capabilities.push("FloatControls2");
            extensions.push("SPV_KHR_float_controls2");
            *globals += &format!("%fast_math = OpConstant %Int {mask}\n");
            modes += "OpExecutionModeId %main FPFastMathDefault %Float %fast_math\n";
        }
        modes
    }
}

impl Generator<'_> {
    /// On floats or vectors of them.
    pub fn float_operation(&mut self, ty: Type) -> String {
        let mut value = self.value(ty);
        // Most folds look at an operation and the one that feeds it.
        for _ in 0..self.random.u32(1..4) {
            value = self.float_step(ty, value);
        }
        value
    }

    fn float_step(&mut self, ty: Type, mut a: String) -> String {
        let op = self.pick(&[
            "FAdd", "FAdd", "FSub", "FSub", "FMul", "FMul", "FMul", "FNegate", "FNegate", "FAbs", "NMin", "NMax",
        ]);
        let is_unary = matches!(op, "FNegate" | "FAbs");
        let mut b = if is_unary || self.one_in(2) { self.plain_constant(ty) } else { self.value(ty) };
        if !is_unary && self.one_in(4) {
            (a, b) = (b, a);
        }
        let id = match op {
            // A change of sign is exact with no decoration.
            "FNegate" if self.one_in(2) => return self.define(ty, "FNegate", a),
            "FNegate" => self.define(ty, "FNegate", a),
            "FAbs" => self.define(ty, "ExtInst", format!("%glsl FAbs {a}")),
            "NMin" | "NMax" => self.define(ty, "ExtInst", format!("%glsl {op} {a} {b}")),
            _ => self.define(ty, op, format!("{a} {b}")),
        };
        self.constrain(&id);
        id
    }

    /// Picks one of two floats by comparing them.
    pub fn float_choice(&mut self) -> String {
        let (a, b) = (self.value(Type::Float), self.value(Type::Float));
        let op = self.pick(&["FOrdLessThan", "FUnordLessThan", "FOrdGreaterThanEqual", "FOrdEqual", "FUnordNotEqual"]);
        let mut condition = self.instruction("%Bool", op, format!("{a} {b}"));
        self.constrain(&condition);
        if self.one_in(3) {
            condition = self.instruction("%Bool", "LogicalNot", condition);
        }
        self.define(Type::Float, "Select", format!("{condition} {a} {b}"))
    }

    /// Most operations are exact, since one that is not hides every fault in what depends on it.
    fn constrain(&mut self, id: &str) {
        match self.features.floats.and_then(|mode| mode.fast_math) {
            _ if self.one_in(10) => {}
            None => self.decorate(id, "NoContraction"),
            Some(0) if self.one_in(2) => {}
            Some(_) => {
                let mask =
                    self.pick(&["None", "None", "None", "NSZ", "NotNaN", "NotInf", "NotNaN|NotInf", "AllowRecip"]);
                self.decorate(id, &format!("FPFastMathMode {mask}"));
            }
        }
    }

    pub fn maybe_relax(&mut self, ty: Type, id: &str) {
        if self.features.floats.is_some() && matches!(ty, Type::Float | Type::FloatVector) && self.one_in(10) {
            self.decorate(id, "RelaxedPrecision");
        }
    }
}
