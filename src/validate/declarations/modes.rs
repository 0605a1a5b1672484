//! Execution modes: which models take each, their operands, and which exclude each other.

use rustc_hash::FxHashSet;

use crate::grammar::ExecutionMode::*;
use crate::grammar::ExecutionModel::*;
use crate::grammar::FPFastMathMode;
use crate::validate::prelude::*;

/// The models that may have a mode, or none if any may.
#[rustfmt::skip]
fn models_of(mode: u32) -> &'static [u32] {
    match mode {
        Invocations | InputPoints | InputLines | InputLinesAdjacency | InputTrianglesAdjacency | OutputLineStrip
        | OutputTriangleStrip => &[Geometry],
        SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd | VertexOrderCw | VertexOrderCcw | PointMode | Quads
        | Isolines => &[TessellationControl, TessellationEvaluation],
        Triangles => &[Geometry, TessellationControl, TessellationEvaluation],
        OutputVertices => &[Geometry, TessellationControl, TessellationEvaluation, MeshEXT, MeshNV],
        OutputPoints => &[Geometry, MeshEXT, MeshNV],
        OutputLinesEXT | OutputTrianglesEXT | OutputPrimitivesEXT => &[MeshEXT, MeshNV],
        PixelCenterInteger | OriginUpperLeft | OriginLowerLeft | EarlyFragmentTests | EarlyAndLateFragmentTestsAMD
        | DepthReplacing | DepthGreater | DepthLess | DepthUnchanged | PostDepthCoverage | RequireFullQuadsKHR
        | NonCoherentColorAttachmentReadEXT | NonCoherentDepthAttachmentReadEXT | NonCoherentStencilAttachmentReadEXT
        | StencilRefReplacingEXT | StencilRefUnchangedFrontAMD | StencilRefGreaterFrontAMD | StencilRefLessFrontAMD
        | StencilRefUnchangedBackAMD | StencilRefGreaterBackAMD | StencilRefLessBackAMD
        | PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT | SampleInterlockOrderedEXT | SampleInterlockUnorderedEXT
        | ShadingRateInterlockOrderedEXT | ShadingRateInterlockUnorderedEXT => &[Fragment],
        QuadDerivativesKHR => &[Fragment, GLCompute],
        LocalSize | LocalSizeId => &[GLCompute, Kernel, TaskEXT, TaskNV, MeshEXT, MeshNV],
        LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => &[Kernel],
        _ => &[],
    }
}

pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    let [function, mode, first, second] = v.operands(inst);
    let name = Kind::ExecutionMode.named(mode);
    let entries = v.entry_points_of(function);
    require!(
        v,
        inst,
        entries.clone().next().is_some(),
        InvalidId,
        "%{function} has an execution mode, but is not an entry point"
    );

    let takes_ids = v.module.arg_kinds(inst)[2..].iter().any(|kind| kind.is_id());
    if inst.op == Op::ExecutionModeId {
        require!(v, inst, takes_ids, InvalidId, "{name} takes no ids, so it needs OpExecutionMode");
        check_id_operands(v, inst, mode)?;
    } else {
        require!(v, inst, !takes_ids, InvalidData, "{name} takes ids, so it needs OpExecutionModeId");
    }

    let models = models_of(mode);
    for entry in entries {
        if !models.is_empty() && !models.contains(&entry.model) {
            let names: Vec<_> = models.iter().map(|&model| Kind::ExecutionModel.name_of(model)).collect();
            fail!(
                v,
                inst,
                InvalidData,
                "the mode {name} is for {}, not {}",
                names.join(", "),
                Kind::ExecutionModel.name_of(entry.model)
            );
        }
        if v.is_vulkan && entry.model == MeshEXT && matches!(mode, OutputVertices | OutputPrimitivesEXT) {
            let vuid = if mode == OutputVertices { "MeshEXT-07330" } else { "MeshEXT-07331" };
            require!(v, inst, first != 0, InvalidData[vuid], "a mesh shader's {name} must be at least 1");
        }
    }
    match mode {
        FPFastMathDefault => {
            if let Some(&other) =
                [ContractionOff, SignedZeroInfNanPreserve].iter().find(|&&other| v.has_mode(function, other))
            {
                fail!(
                    v,
                    inst,
                    InvalidData,
                    "FPFastMathDefault excludes the mode {}",
                    Kind::ExecutionMode.name_of(other)
                );
            }
        }
        LocalSizeId if v.is_vulkan && v.env.api_version() < (1, 3) && !v.options.allow_local_size_id => {
            fail!(
                v,
                inst,
                InvalidData,
                "before Vulkan 1.3, LocalSizeId needs the maintenance4 feature (--allow-localsizeid)"
            )
        }
        OriginLowerLeft if v.is_vulkan => {
            fail!(v, inst, InvalidData["OriginLowerLeft-04653"], "Vulkan needs OriginUpperLeft, not {name}")
        }
        PixelCenterInteger if v.is_vulkan => {
            fail!(v, inst, InvalidData["PixelCenterInteger-04654"], "Vulkan does not allow {name}")
        }
        TileShadingRateQCOM if v.is_vulkan => {
            let valid = first.is_power_of_two() && second.is_power_of_two();
            require!(
                v,
                inst,
                valid,
                InvalidData,
                "the x and y of {name} must be powers of 2, not {first} and {second}"
            );
        }
        _ => {}
    }
    Ok(())
}

fn check_id_operands(v: &Validator, inst: &Inst, mode: u32) -> Result<()> {
    use FPFastMathMode::{AllowContract, AllowReassoc, AllowTransform, Fast};
    let [_, _, first, second] = v.operands(inst);
    if mode == FPFastMathDefault {
        require!(
            v,
            inst,
            v.ty(first).is_float(),
            InvalidId,
            "the target %{first} must be a floating-point scalar type"
        );
        let Some(flags) = v.const_u32(second) else {
            fail!(
                v,
                inst,
                InvalidId,
                "the flags %{second} must be a 32-bit integer constant that cannot be specialized"
            )
        };
        let known = Kind::FPFastMathMode.info().enumerants.iter().fold(0, |all, bit| all | bit.value);
        require!(v, inst, flags & !known == 0, InvalidId, "the flags {flags:#x} have bits that are no FPFastMathMode");
        require!(v, inst, flags & Fast == 0, InvalidId, "the default flags cannot include Fast");
        let is_complete = flags & AllowTransform == 0 || !flags & (AllowContract | AllowReassoc) == 0;
        require!(v, inst, is_complete, InvalidId, "AllowTransform needs both AllowContract and AllowReassoc");
    } else if mode == OpacityMicromapIdKHR {
        let valid = v.op_of(first).is_constant() && v.type_of(first).is_bool();
        require!(
            v,
            v.def(first),
            valid,
            InvalidData,
            "the operand %{first} of OpacityMicromapIdKHR must be a Boolean constant"
        );
    } else if let Some(id) = v.args(inst)[2..].iter().find(|&&id| !v.op_of(id).is_constant()) {
        fail!(v, inst, InvalidId, "the operand %{id} of {} must be a constant", Kind::ExecutionMode.name_of(mode));
    }
    Ok(())
}

/// Checks each statement of the workgroup's size whose three values are known.
#[inline(never)]
pub fn check_workgroup_size(v: &Validator, entry: &EntryPoint) -> Result<()> {
    let constants =
        |ids: &[Id]| Some([v.const_u64(*ids.first()?)?, v.const_u64(*ids.get(1)?)?, v.const_u64(*ids.get(2)?)?]);
    // The built-in takes the place of a mode.
    if let Some(def) = v.workgroup_size {
        let is_known = def.op == Op::ConstantComposite && v.has(Capability::Shader);
        return constants(v.args(def)).filter(|_| is_known).map_or(Ok(()), |size| check_size(v, entry, def, size));
    }
    for &inst in v.modes(entry.function) {
        let size = match v.args(inst) {
            &[_, LocalSize, x, y, z] => Some([x, y, z].map(u64::from)),
            [_, LocalSizeId, ids @ ..] => constants(ids),
            _ => None,
        };
        size.map_or(Ok(()), |size| check_size(v, entry, inst, size))?;
    }
    Ok(())
}

#[inline(never)]
fn check_size(v: &Validator, entry: &EntryPoint, inst: &Inst, [x, y, z]: [u64; 3]) -> Result<()> {
    require!(v, inst, x != 0 && y != 0 && z != 0, InvalidData, "the workgroup size {x} x {y} x {z} is empty");
    if v.has_mode(entry.function, DerivativeGroupQuadsKHR) {
        require!(
            v,
            inst,
            x % 2 == 0 && y % 2 == 0,
            InvalidData["DerivativeGroupQuadsKHR-10151"],
            "DerivativeGroupQuadsKHR needs an even width and height, but the workgroup is {x} x {y} x {z}"
        );
    }
    if v.has_mode(entry.function, DerivativeGroupLinearKHR) {
        require!(
            v,
            inst,
            x.wrapping_mul(y).wrapping_mul(z) % 4 == 0,
            InvalidData["DerivativeGroupLinearKHR-10152"],
            "DerivativeGroupLinearKHR needs a multiple of 4 invocations, but the workgroup is {x} x {y} x {z}"
        );
    }
    Ok(())
}

/// `SPV_KHR_float_controls2` replaces `NoContraction` and the `Fast` flag.
#[inline(never)]
pub fn check_fast_math_default(v: &Validator) -> Result<()> {
    let has_default = |entry: &EntryPoint| v.has_mode(entry.function, FPFastMathDefault);
    if !v.entry_points.iter().any(has_default) {
        return Ok(());
    }
    // What one decoration's walk has passed is harmless for the next too.
    let mut seen = FxHashSet::default();
    for decoration in v.all_decorations() {
        let what = match decoration.kind {
            Decoration::NoContraction => "NoContraction",
            Decoration::FPFastMathMode if decoration.value() & FPFastMathMode::Fast != 0 => "the flag Fast",
            _ => continue,
        };
        // A global value belongs to the entry points that use it, directly or through other global values.
        let mut work = Vec::from_iter(v.def(decoration.target).filter(|def| seen.insert(def.index)));
        while let Some(inst) = work.pop() {
            if v.function_of(inst).is_none() {
                work.extend(v.users(inst.result).filter(|user| seen.insert(user.index)));
            } else if let Some(entry) = v.entry_points_reaching(inst).find(|entry| has_default(entry)) {
                fail!(
                    v,
                    inst,
                    InvalidData,
                    "the entry point '{}' has FPFastMathDefault, so it cannot use {what}",
                    entry.name()
                );
            }
        }
    }
    Ok(())
}

#[inline(never)]
pub fn check_repeats(v: &Validator) -> Result<()> {
    let key = |inst: &Inst| match v.operands(inst) {
        // These are stated once for each width or type.
        key @ [
            _,
            DenormPreserve | DenormFlushToZero | SignedZeroInfNanPreserve | RoundingModeRTE | RoundingModeRTZ,
            _,
        ]
        | key @ [_, FPFastMathDefault | RoundingModeRTPINTEL | RoundingModeRTNINTEL, _]
        | key @ [_, FloatingPointModeALTINTEL | FloatingPointModeIEEEINTEL, _] => key,
        [function, mode, _] => [function, mode, 0],
    };
    let mut seen = FxHashSet::default();
    let all = v.all_modes();
    let is_repeat = |&(at, inst): &(usize, &&Inst)| match all.len() {
        ..=8 => all[..at].iter().any(|earlier| key(earlier) == key(inst)),
        _ => !seen.insert(key(inst)),
    };
    if let Some((_, &inst)) = all.iter().enumerate().find(is_repeat) {
        fail!(
            v,
            inst,
            InvalidId,
            "%{} has the mode {} twice",
            v.arg(inst, 0),
            Kind::ExecutionMode.name_of(v.arg(inst, 1))
        );
    }
    Ok(())
}
