//! Entry points: their functions, the modes that each model must choose, and their call trees.

use crate::grammar::ExecutionMode::*;
use crate::grammar::ExecutionModel::*;
use crate::support::graph::Search;
use crate::support::spare::refill;
use crate::validate::prelude::*;

/// The groups of modes that exclude each other under a model, and whether one of each group must be there.
#[rustfmt::skip]
fn choices(model: u32) -> &'static [(bool, &'static [u32])] {
    match model {
        Fragment => &[
            (true, &[OriginUpperLeft, OriginLowerLeft]),
            (false, &[DepthGreater, DepthLess, DepthUnchanged]),
            (false, &[PixelInterlockOrderedEXT, PixelInterlockUnorderedEXT, SampleInterlockOrderedEXT,
                SampleInterlockUnorderedEXT, ShadingRateInterlockOrderedEXT, ShadingRateInterlockUnorderedEXT]),
            (false, &[StencilRefUnchangedFrontAMD, StencilRefLessFrontAMD, StencilRefGreaterFrontAMD]),
            (false, &[StencilRefUnchangedBackAMD, StencilRefLessBackAMD, StencilRefGreaterBackAMD]),
        ],
        TessellationControl | TessellationEvaluation => &[
            (false, &[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd]),
            (false, &[Triangles, Quads, Isolines]),
            (false, &[VertexOrderCw, VertexOrderCcw]),
        ],
        Geometry => &[
            (true, &[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency]),
            (true, &[OutputPoints, OutputLineStrip, OutputTriangleStrip]),
        ],
        MeshEXT => &[
            (true, &[OutputPoints, OutputLinesEXT, OutputTrianglesEXT]),
            (true, &[OutputPrimitivesEXT]),
            (true, &[OutputVertices]),
        ],
        _ => &[],
    }
}

pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    let entry = &v.entry_points[v.entry_points.partition_point(|entry| entry.inst.index < inst.index)];
    let (id, model) = (entry.function, Kind::ExecutionModel.named(entry.model));
    let Some(function) = v.def(id).filter(|def| def.op == Op::Function) else {
        fail!(v, inst, InvalidId, "the entry point %{id} is not a function")
    };
    let takes_nothing = v.def_args(v.arg(function, 1)).len() == 1;
    require!(
        v,
        inst,
        takes_nothing || entry.model == Kernel,
        InvalidId["None-04633"],
        "the {model} entry point %{id} must take no parameters"
    );
    require!(
        v,
        inst,
        v.ty(function.ty).is_void(),
        InvalidId["None-04633"],
        "the entry point %{id} must return void, not %{}",
        function.ty
    );
    let declared = v.modes(id);
    for (required, modes) in choices(entry.model).iter().filter(|(required, _)| *required || declared.len() > 1) {
        let count = modes.iter().filter(|&&mode| declared.iter().any(|inst| v.arg(inst, 1) == mode)).count();
        if (count > 1 || (count == 0 && *required)) && v.has(Capability::Shader) {
            let names: Vec<_> = modes.iter().map(|&mode| Kind::ExecutionMode.name_of(mode)).collect();
            let how_many = if *required { "exactly" } else { "at most" };
            fail!(
                v,
                inst,
                InvalidData,
                "a {model} entry point takes {how_many} one of the modes {}, but this has {count}",
                names.join(", ")
            );
        }
    }
    if v.is_vulkan {
        check_for_vulkan(v, entry)?;
    }
    super::modes::check_workgroup_size(v, entry)
}

#[inline(never)]
fn check_for_vulkan(v: &Validator, entry: &EntryPoint) -> Result<()> {
    let (inst, model) = (entry.inst, Kind::ExecutionModel.named(entry.model));
    let has = |mode| v.has_mode(entry.function, mode);
    let has_size = has(LocalSize) || has(LocalSizeId);
    if matches!(entry.model, GLCompute | MeshEXT | MeshNV | TaskEXT | TaskNV) {
        let is_sized = has_size || has(TileShadingRateQCOM) || v.workgroup_size.is_some();
        require!(
            v,
            inst,
            is_sized,
            InvalidData["None-10685"],
            "a {model} entry point needs a workgroup size: LocalSize, LocalSizeId or a WorkgroupSize built-in"
        );
    }
    if v.has(Capability::TileShadingQCOM) {
        let (has_rate, reads_tiles) = (has(TileShadingRateQCOM), has(NonCoherentTileAttachmentReadQCOM));
        require!(
            v,
            inst,
            !has_rate || entry.model == GLCompute,
            InvalidData["Execution-10688"],
            "TileShadingRateQCOM is for GLCompute, not {model}"
        );
        require!(
            v,
            inst,
            !(has_rate && has_size),
            InvalidData["TileShadingRateQCOM-10692"],
            "TileShadingRateQCOM sets the workgroup size, so it excludes LocalSize and LocalSizeId"
        );
        require!(
            v,
            inst,
            !reads_tiles || entry.model == Fragment,
            InvalidData["Execution-10687"],
            "NonCoherentTileAttachmentReadQCOM is for Fragment, not {model}"
        );
        require!(
            v,
            inst,
            matches!(entry.model, GLCompute | Fragment),
            InvalidCapability["TileShadingQCOM-10686"],
            "the capability TileShadingQCOM is for GLCompute and Fragment, not {model}"
        );
    }
    Ok(())
}

pub fn check_entry_points(v: &Validator) -> Result<()> {
    if !v.has(Capability::Linkage) {
        if v.has(Capability::GraphARM) {
            let has_graph = v.insts.iter().rev().any(|inst| inst.op == Op::GraphEntryPointARM);
            require!(
                v,
                None,
                has_graph,
                InvalidBinary,
                "a module with the capability GraphARM needs an OpGraphEntryPointARM, or the capability Linkage"
            );
        } else {
            require!(
                v,
                None,
                !v.entry_points.is_empty(),
                InvalidBinary,
                "a module needs an OpEntryPoint, or the capability Linkage"
            );
        }
    }
    if v.entry_points.len() > 1 {
        v.report(check_mesh_models(v))?;
    }
    if v.kept.calls.edge_count() > 0 {
        v.report(check_calls(v))?;
    }
    if v.has(Capability::FloatControls2) {
        v.report(super::modes::check_fast_math_default(v))?;
    }
    if v.all_modes().len() > 1 { super::modes::check_repeats(v) } else { Ok(()) }
}

#[inline(never)]
fn check_mesh_models(v: &Validator) -> Result<()> {
    let has = |models: [u32; 2]| v.entry_points.iter().any(|entry| models.contains(&entry.model));
    require!(
        v,
        None,
        !(has([TaskEXT, MeshEXT]) && has([TaskNV, MeshNV])),
        InvalidLayout["MeshEXT-07102"],
        "a module's task and mesh entry points must be all EXT or all NV"
    );
    Ok(())
}

#[inline(never)]
fn check_calls(v: &Validator) -> Result<()> {
    let roots = || v.entry_points.iter().filter_map(|entry| v.function(entry.function));
    let mut is_called = v.kept.flags.take();
    refill(&mut is_called, v.functions.len(), false);
    v.functions.iter().flat_map(|caller| v.callees(caller)).for_each(|callee| is_called[callee.index as usize] = true);
    if let Some(root) = roots().find(|root| is_called[root.index as usize]) {
        fail!(
            v,
            &v.insts[root.insts.start],
            InvalidBinary,
            "%{} is an entry point, so no function may call it",
            root.id
        );
    }
    v.kept.flags.set(is_called);
    if v.is_vulkan {
        let mut search = Search::default();
        search.run(&v.kept.calls, roots().map(|root| root.index));
        let mut finished = vec![false; v.functions.len()];
        for caller in search.postorder.iter().map(|&at| &v.functions[at as usize]) {
            if let Some(callee) = v.callees(caller).find(|callee| !finished[callee.index as usize]) {
                let root =
                    v.entry_points_reaching(&v.insts[caller.insts.start]).find_map(|entry| v.def(entry.function));
                fail!(
                    v,
                    root,
                    InvalidBinary["None-04634"],
                    "Vulkan allows no recursion, but the call from %{} to %{} closes a cycle",
                    caller.id,
                    callee.id
                );
            }
            finished[caller.index as usize] = true;
        }
    }
    Ok(())
}
