//! The evaluator against the host's arithmetic, and the rules against the evaluator.

mod evaluator;
mod programs;
mod rules;

use super::constant::{float_bits, format, sign_bit};
use crate::ir::{Scalar, ScalarKind};

/// The id of the import in [`module`].
const GLSL: u32 = 1;

/// `%1` is `GLSL.std.450`, and `%2` a function whose block is `%3`.
fn module(modes: &str) -> String {
    format!(
        r#"OpCapability Shader
        OpCapability Int8
        OpCapability Int16
        OpCapability Int64
        OpCapability Float16
        OpCapability Float64
        OpCapability SignedZeroInfNanPreserve
        %1 = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %2 "main"
        OpExecutionMode %2 LocalSize 1 1 1
        {modes}
        %4 = OpTypeVoid
        %5 = OpTypeFunction %4
        %2 = OpFunction %4 None %5
        %3 = OpLabel
        OpReturn
        OpFunctionEnd"#
    )
}

/// The values at which arithmetic changes its behaviour, and a few plain ones.
fn edges(scalar: Scalar) -> Vec<u64> {
    let (sign, width) = (sign_bit(scalar), u64::from(scalar.width));
    let values = match scalar.kind {
        ScalarKind::Bool => vec![0, 1],
        ScalarKind::Float => {
            let (infinity, least_normal) = (format(scalar).infinity(), 1 << format(scalar).fraction_bits);
            let plain = [1.0, -1.0, 2.0, 0.5, 3.0, -2.5, 0.1, 255.5, f64::NAN].map(|value| float_bits(scalar, value));
            [0, sign, 1, least_normal, infinity - 1, infinity, infinity | sign].into_iter().chain(plain).collect()
        }
        _ => vec![0, 1, 2, 3, 4, 7, width - 1, width, sign - 1, sign, sign + 1, !0xF, !1, !0],
    };
    values.into_iter().map(|bits| bits & scalar.mask()).collect()
}
