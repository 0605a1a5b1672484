//! Holds each built-in to its row of the table: where it is declared, and in each stage that uses it.

use StorageClass::{Input, Output};
use rustc_hash::FxHashMap;

use super::built_in_table::{PerPrimitive, Rule, rule_of};
use super::{built_ins_of, is_arrayed, variables};
use crate::validate::prelude::*;

/// One `BuiltIn` decoration.
struct Declared<'v> {
    v: &'v Validator<'v>,
    decoration: &'v Decorated<'v>,
    built_in: u32,
    rule: Rule,
    /// The variable, the struct or the constant.
    target: &'v Inst,
    ty: &'v Type,
}

#[inline(never)]
pub fn check(v: &Validator) -> Result<()> {
    let all = v.all_decorations().iter().filter(|d| d.kind == Decoration::BuiltIn);
    for decoration in all.clone() {
        v.report(declaration(v, decoration))?;
    }
    for entry in v.entry_points.iter().filter(|entry| entry.model == ExecutionModel::MeshEXT) {
        v.report(mesh_outputs(v, entry))?;
    }
    if all.clone().any(|decoration| decoration.member.is_some()) {
        for pointer in v.types().iter().filter(|ty| ty.op == Op::TypePointer) {
            let members = v.decorations(v.strip_arrays(pointer.element).id);
            let mut members = members.iter().filter_map(|d| Declared::new(v, d));
            v.report(members.try_for_each(|member| member.storage(v.def(pointer.id), pointer.storage)))?;
        }
    }
    for var in v.global_variables() {
        let mut declared = built_ins_of(v, &var).filter_map(|d| Declared::new(v, d));
        v.report(declared.try_for_each(|built_in| built_in.uses(var.id, var.storage)))?;
    }
    for constant in all.filter(|d| v.op_of(d.target).is_constant()).filter_map(|d| Declared::new(v, d)) {
        v.report(constant.uses(constant.target.result, NONE))?;
    }
    Ok(())
}

fn declaration(v: &Validator, decoration: &Decorated) -> Result<()> {
    require!(
        v,
        v.def(decoration.target),
        decoration.value() != BuiltIn::VertexId,
        InvalidData,
        "Vulkan numbers vertices with VertexIndex, and has no VertexId"
    );
    let Some(declared) = Declared::new(v, decoration) else { return Ok(()) };
    let Declared { target, rule, built_in, .. } = declared;
    require!(
        v,
        target,
        rule.may_be_member || decoration.member.is_none(),
        InvalidData,
        "{} must be a variable, not a member of a struct",
        declared.name()
    );
    if !rule.is_per_vertex {
        let may_be_arrayed = false;
        declared.shape(target, may_be_arrayed)?;
    }
    if matches!(built_in, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
        require!(
            v,
            target,
            v.has_decoration_anywhere(target.result, Decoration::Patch),
            InvalidData["TessLevelInner-10880"],
            "{} belongs to a whole patch, so it needs Patch in %{}",
            declared.name(),
            target.result
        );
    }
    if let Some(var) = v.as_variable(target) {
        declared.storage(Some(target), var.storage)?;
    }
    Ok(())
}

impl<'v> Declared<'v> {
    fn new(v: &'v Validator<'v>, decoration: &'v Decorated<'v>) -> Option<Self> {
        let built_in = (decoration.kind == Decoration::BuiltIn).then(|| decoration.value())?;
        let target = v.def(decoration.target).filter(|target| target.op != Op::DecorationGroup)?;
        let ty = match decoration.member {
            Some(member) => v.ty(*v.members(target.result).get(member as usize)?),
            None => v.as_variable(target).map_or(v.ty(target.ty), |var| var.data),
        };
        Some(Declared { v, decoration, built_in, rule: rule_of(built_in)?, target, ty })
    }

    fn name(&self) -> &'static str {
        Kind::BuiltIn.name_of(self.built_in)
    }

    fn is_in_mesh_module(&self) -> bool {
        self.v.has(Capability::MeshShadingEXT)
            && (self.built_in == BuiltIn::CullPrimitiveEXT
                || self.v.entry_points.iter().any(|entry| entry.model == ExecutionModel::MeshEXT))
    }

    fn vuid(&self, number: u32) -> String {
        if number == 0 { String::new() } else { format!("{0}-{0}-{number:05}", self.name()) }
    }

    fn shape(&self, place: &Inst, mut may_be_arrayed: bool) -> Result<()> {
        let (v, ty, (shape, mut vuid)) = (self.v, self.ty, self.rule.shape);

        if let PerPrimitive::Value { ty: mesh_vuid, .. } = self.rule.per_primitive {
            may_be_arrayed = self.is_in_mesh_module() || v.has(Capability::MeshShadingNV);
            if self.is_in_mesh_module() {
                vuid = mesh_vuid;
                require!(
                    v,
                    place,
                    self.decoration.member.is_none() || v.has_decoration(self.target.result, Decoration::Block),
                    InvalidData[self.vuid(vuid)],
                    "%{} has {} as a member, so it needs Block",
                    self.target.result,
                    self.name()
                );
            }
        }
        let is_array = may_be_arrayed && self.decoration.member.is_none() && ty.op == Op::TypeArray;
        require!(
            v,
            place,
            shape.fits(v, ty) || (is_array && shape.fits(v, v.ty(ty.element))),
            InvalidData[self.vuid(vuid)],
            "{} must be {shape}, and %{} is not",
            self.name(),
            ty.id
        );
        Ok(())
    }

    fn storage(&self, place: Option<&Inst>, storage: u32) -> Result<()> {
        let (allowed, vuid) = self.rule.storage;
        let class = |storage| Kind::StorageClass.name_of(storage);
        require!(
            self.v,
            place,
            allowed.contains(&storage),
            InvalidData[self.vuid(vuid)],
            "{} cannot be in {} memory: it is {}",
            self.name(),
            class(storage),
            if allowed.is_empty() {
                "a constant".into()
            } else {
                allowed.iter().map(|&s| class(s)).collect::<Vec<_>>().join(" or ")
            }
        );
        Ok(())
    }

    /// Checks each stage that uses `global`, which is the built-in or holds it.
    fn uses(&self, global: Id, storage: u32) -> Result<()> {
        for user in self.v.first_users(global) {
            self.v.entry_points_reaching(user).try_for_each(|entry| self.in_stage(user, entry, storage))?;
        }
        Ok(())
    }

    fn in_stage(&self, user: &Inst, entry: &EntryPoint, storage: u32) -> Result<()> {
        use Capability::*;
        let (v, model, (models, vuid)) = (self.v, entry.model, self.rule.models);
        let stage = || Kind::ExecutionModel.name_of(model);
        require!(
            v,
            user,
            models.has(model),
            InvalidData[self.vuid(vuid)],
            "{} is for {models} shaders, but the {} entry point '{}' uses it",
            self.name(),
            stage(),
            entry.name()
        );

        let ((ruled_out, vuid), other) =
            if storage == Input { (self.rule.not_input, Output) } else { (self.rule.not_output, Input) };
        require!(
            v,
            user,
            !ruled_out.has(model),
            InvalidData[self.vuid(vuid)],
            "in a {} shader {} must be an {}",
            stage(),
            self.name(),
            Kind::StorageClass.name_of(other)
        );

        if self.rule.is_per_vertex {
            self.shape(user, is_arrayed(model, Input) || is_arrayed(model, Output))?;
        }

        let is_early = matches!(model, ExecutionModel::Vertex | ExecutionModel::TessellationEvaluation);
        let (capabilities, vuid): (&[u32], _) = match self.built_in {
            BuiltIn::Layer if is_early => (&[ShaderLayer, ShaderViewportIndexLayerEXT], "Layer-Layer-04273"),
            BuiltIn::ViewportIndex if is_early => {
                (&[ShaderViewportIndex, ShaderViewportIndexLayerEXT], "ViewportIndex-ViewportIndex-04405")
            }
            BuiltIn::PrimitiveId if model == ExecutionModel::Fragment => {
                (&[Geometry, Tessellation, MeshShadingEXT, MeshShadingNV], "PrimitiveId-Fragment-04333")
            }
            BuiltIn::FragDepth => {
                require!(
                    v,
                    user,
                    v.has_mode(entry.function, ExecutionMode::DepthReplacing),
                    InvalidData[self.vuid(4216)],
                    "'{}' uses FragDepth, so it needs the DepthReplacing mode",
                    entry.name()
                );
                return Ok(());
            }
            _ => return Ok(()),
        };
        require!(
            v,
            user,
            v.has_any(capabilities),
            InvalidData[vuid],
            "{} in a {} shader needs a capability such as {}",
            self.name(),
            stage(),
            Kind::Capability.name_of(capabilities[0])
        );
        Ok(())
    }
}

/// The built-ins that a `MeshEXT` entry point has one of for each primitive.
fn mesh_outputs(v: &Validator, entry: &EntryPoint) -> Result<()> {
    let primitives = v.mode(entry.function, ExecutionMode::OutputPrimitivesEXT).and_then(|operands| operands.first());
    let mut declared_by = FxHashMap::default();
    for var in variables(v, entry) {
        for declared in built_ins_of(v, &var).filter_map(|d| Declared::new(v, d)) {
            let (target, name, member) = (declared.target, declared.name(), declared.decoration.member);
            let length_vuid = match declared.rule.per_primitive {
                PerPrimitive::No => continue,
                PerPrimitive::Indexes { mode, mode_vuid, length } => {
                    require!(
                        v,
                        target,
                        v.has_mode(entry.function, mode),
                        InvalidData[declared.vuid(mode_vuid)],
                        "'{}' has {name}, so it needs the {} mode",
                        entry.name(),
                        Kind::ExecutionMode.name_of(mode)
                    );
                    length
                }
                PerPrimitive::Value { decoration, ty, length } => {
                    require!(
                        v,
                        target,
                        member.is_some() || var.data.is_array(),
                        InvalidData[declared.vuid(ty)],
                        "a mesh shader has {name} for each primitive, so %{} must be an array",
                        var.id
                    );
                    let on_member = member
                        .and_then(|member| v.member_decoration(target.result, member, Decoration::PerPrimitiveEXT));
                    require!(
                        v,
                        target,
                        on_member.is_some() || v.has_decoration(var.id, Decoration::PerPrimitiveEXT),
                        InvalidData[declared.vuid(decoration)],
                        "in a mesh shader {name} needs PerPrimitiveEXT"
                    );
                    length + u32::from(member.is_some())
                }
            };
            if let (Some(&primitives), length @ 1..) = (primitives, var.data.count) {
                require!(
                    v,
                    target,
                    !var.data.is_array() || length == primitives,
                    InvalidData[declared.vuid(length_vuid)],
                    "%{} holds {name} for {length} primitives, but OutputPrimitivesEXT is {primitives}",
                    var.id
                );
            }
            if let (BuiltIn::CullPrimitiveEXT, Some(other)) =
                (declared.built_in, declared_by.insert(declared.built_in, var.id))
            {
                fail!(
                    v,
                    target,
                    InvalidData[declared.vuid(10591)],
                    "'{}' has {name} in both %{other} and %{}",
                    entry.name(),
                    var.id
                );
            }
        }
    }
    Ok(())
}
