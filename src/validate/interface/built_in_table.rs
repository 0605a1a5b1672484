//! What Vulkan asks of each built-in: the stages that have it, its direction and its type, with the VUIDs' numbers.

use super::models::*;
use crate::validate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Any,
    Bool,
    /// Of any width.
    AnyInt,
    /// That many 32-bit components, or a scalar for 1.
    Vector(Scalar, u32),
    /// Of that length, or of any for 0.
    Array(&'static Shape, u32),
    /// Four columns of three floats.
    Transform,
}

const fn ints(count: u32) -> Shape {
    Shape::Vector(Scalar::Int, count)
}

const fn floats(count: u32) -> Shape {
    Shape::Vector(Scalar::Float, count)
}

const INT: Shape = ints(1);
const FLOAT: Shape = floats(1);
const INTS: Shape = Shape::Array(&INT, 0);
const FLOATS: Shape = Shape::Array(&FLOAT, 0);

impl Shape {
    /// Recurses only as deep as the table's shapes nest.
    pub fn fits(self, v: &Validator, ty: &Type) -> bool {
        match self {
            Shape::Any => true,
            Shape::Bool => ty.is_bool(),
            Shape::AnyInt => ty.is_int(),
            Shape::Vector(scalar, count) => {
                ty.is_scalar_or_vector_of(scalar)
                    && ty.is_scalar() == (count == 1)
                    && ty.count == count
                    && ty.width == 32
            }
            Shape::Array(element, length) => {
                ty.op == Op::TypeArray && (length == 0 || ty.count == length) && element.fits(v, v.ty(ty.element))
            }
            Shape::Transform => ty.is_matrix() && ty.count == 4 && floats(3).fits(v, v.ty(ty.element)),
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = |scalar| if scalar == Scalar::Int { "integer" } else { "float" };
        match *self {
            Shape::Any => f.write_str("of any type"),
            Shape::Bool => f.write_str("a Boolean"),
            Shape::AnyInt => f.write_str("an integer"),
            Shape::Vector(scalar, 1) => write!(f, "a 32-bit {}", name(scalar)),
            Shape::Vector(scalar, count) => write!(f, "a vector of {count} 32-bit {}s", name(scalar)),
            Shape::Array(element, 0) => write!(f, "an array whose element is {element}"),
            Shape::Array(element, length) => write!(f, "an array of {length} whose element is {element}"),
            Shape::Transform => f.write_str("a matrix of 4 columns, each of three 32-bit floats"),
        }
    }
}

/// What a built-in of a mesh shader's primitives needs under `MeshEXT`.
#[derive(Clone, Copy)]
pub enum PerPrimitive {
    No,
    /// An array, or a member of an array of blocks. The VUIDs are of `PerPrimitiveEXT`, of the type, and of the
    /// array's length; that of an array of blocks follows it.
    Value {
        decoration: u32,
        ty: u32,
        length: u32,
    },
    /// The indexes of primitives of this mode. The VUIDs are of the mode and of the array's length.
    Indexes {
        mode: u32,
        mode_vuid: u32,
        length: u32,
    },
}

/// In each pair the number is a VUID's, or 0 where there is none.
#[derive(Clone, Copy)]
pub struct Rule {
    pub models: (Models, u32),
    /// The storage classes that it can be in, whatever the stage.
    pub storage: (&'static [u32], u32),
    pub shape: (Shape, u32),
    /// The stages where it is not an input.
    pub not_input: (Models, u32),
    pub not_output: (Models, u32),
    /// Whether a stage with several vertices may wrap it in an array. Its type then depends on where it is used.
    pub is_per_vertex: bool,
    pub may_be_member: bool,
    pub per_primitive: PerPrimitive,
}

const IN: &[u32] = &[StorageClass::Input];
const OUT: &[u32] = &[StorageClass::Output];
const EITHER: &[u32] = &[StorageClass::Input, StorageClass::Output];

const fn rule(models: (Models, u32), storage: (&'static [u32], u32), shape: (Shape, u32)) -> Rule {
    let nowhere = (Models::NONE, 0);
    Rule {
        models,
        storage,
        shape,
        not_input: nowhere,
        not_output: nowhere,
        is_per_vertex: false,
        may_be_member: true,
        per_primitive: PerPrimitive::No,
    }
}

/// The usual built-in has three VUIDs in a row: of its stages, its storage class and its type.
const fn input(models: Models, shape: Shape, first: u32) -> Rule {
    rule((models, first), (IN, first + 1), (shape, first + 2))
}

const fn output(models: Models, shape: Shape, first: u32) -> Rule {
    rule((models, first), (OUT, first + 1), (shape, first + 2))
}

/// An input of every stage has two.
const fn everywhere(shape: Shape, first: u32) -> Rule {
    rule((Models::ALL, 0), (IN, first), (shape, first + 1))
}

impl Rule {
    const fn not_input(self, models: Models, vuid: u32) -> Rule {
        Rule { not_input: (models, vuid), ..self }
    }

    const fn not_output(self, models: Models, vuid: u32) -> Rule {
        Rule { not_output: (models, vuid), ..self }
    }

    const fn per_vertex(self) -> Rule {
        Rule { is_per_vertex: true, ..self }
    }

    const fn no_member(self) -> Rule {
        Rule { may_be_member: false, ..self }
    }

    const fn per_primitive(self, decoration: u32, ty: u32, length: u32) -> Rule {
        Rule { per_primitive: PerPrimitive::Value { decoration, ty, length }, ..self }
    }
}

const fn position(shape: Shape, first: u32) -> Rule {
    rule((BEFORE_RASTER, first), (EITHER, first + 2), (shape, first + 3))
        .not_input(VERTEX.with(MESH), first + 1)
        .per_vertex()
}

const fn distance(first: u32) -> Rule {
    let base = rule((BEFORE_RASTER.with(FRAGMENT), first), (EITHER, first + 3), (FLOATS, first + 4));
    base.not_input(VERTEX.with(MESH), first + 1).not_output(FRAGMENT, first + 2).per_vertex()
}

const fn layer(first: u32) -> Rule {
    let writers = BEFORE_RASTER.without(CONTROL);
    let base = rule((writers.with(FRAGMENT), first), (EITHER, 0), (INT, first + 4));
    base.not_input(writers, first + 2).not_output(FRAGMENT, first + 3)
}

const fn tessellation_level(length: u32, first: u32) -> Rule {
    let base = rule((TESSELLATION, first), (EITHER, 0), (Shape::Array(&FLOAT, length), first + 3));
    base.not_input(CONTROL, first + 1).not_output(EVALUATION, first + 2)
}

const fn indexes(element: &'static Shape, mode: u32, first: u32) -> Rule {
    let base = rule((MESH_EXT, first), (OUT, first + 2), (Shape::Array(element, 0), first + 3));
    Rule { per_primitive: PerPrimitive::Indexes { mode, mode_vuid: first + 1, length: first + 5 }, ..base }
}

const BEFORE_RASTER: Models = VERTEX.with(TESSELLATION).with(GEOMETRY).with(MESH);
const TILED: Models = FRAGMENT.with(COMPUTE);
const NV_MESH_STAGES: Models = Models::of(&[ExecutionModel::MeshNV, ExecutionModel::TaskNV]);
const VEC3: Shape = floats(3);

/// None for a built-in that Vulkan has no rule on.
pub fn rule_of(built_in: u32) -> Option<Rule> {
    use BuiltIn::*;
    use Shape::{AnyInt, Array, Bool, Transform};
    Some(match built_in {
        Position => position(floats(4), 4318),
        PointSize => position(FLOAT, 4314),
        ClipDistance => distance(4187),
        CullDistance => distance(4196),
        Layer => layer(4272).per_primitive(7039, 10592, 10593),
        ViewportIndex => layer(4404).per_primitive(7060, 10601, 10602),
        PrimitiveId => {
            rule((BEFORE_RASTER.without(VERTEX).with(FRAGMENT).with(PRIMITIVE_HIT), 4330), (EITHER, 0), (INT, 4337))
                .not_input(MESH, 4336)
                .not_output(TESSELLATION.with(FRAGMENT).with(PRIMITIVE_HIT), 4334)
                .per_primitive(7040, 10595, 10596)
        }
        PrimitiveShadingRateKHR => {
            output(VERTEX.with(GEOMETRY).with(MESH), INT, 4484).per_primitive(7059, 10598, 10599)
        }
        ViewIndex => input(Models::ALL.without(COMPUTE), INT, 4401),
        DeviceIndex => everywhere(INT, 4205),
        ViewportMaskNV => output(BEFORE_RASTER, Shape::Any, 4409),

        VertexIndex => input(VERTEX, INT, 4398),
        InstanceIndex => input(VERTEX, INT, 4263),
        BaseInstance => input(VERTEX, INT, 4181),
        BaseVertex => input(VERTEX, INT, 4184),
        DrawIndex => input(VERTEX.with(MESH).with(TASK), INT, 4207),

        InvocationId => input(CONTROL.with(GEOMETRY), INT, 4257),
        PatchVertices => input(TESSELLATION, INT, 4308),
        TessCoord => input(EVALUATION, VEC3, 4387),
        TessLevelOuter => tessellation_level(4, 4390),
        TessLevelInner => tessellation_level(2, 4394),

        FragCoord => input(FRAGMENT, floats(4), 4210),
        FragDepth => output(FRAGMENT, FLOAT, 4213),
        FragInvocationCountEXT => input(FRAGMENT, INT, 4217),
        FragSizeEXT => input(FRAGMENT, ints(2), 4220),
        FragStencilRefEXT => output(FRAGMENT, AnyInt, 4223),
        FrontFacing => input(FRAGMENT, Bool, 4229),
        FullyCoveredEXT => input(FRAGMENT, Bool, 4232),
        HelperInvocation => input(FRAGMENT, Bool, 4239),
        PointCoord => input(FRAGMENT, floats(2), 4311),
        SampleId => input(FRAGMENT, INT, 4354),
        SampleMask => rule((FRAGMENT, 4357), (EITHER, 4358), (INTS, 4359)),
        SamplePosition => input(FRAGMENT, floats(2), 4360),
        ShadingRateKHR => input(FRAGMENT, INT, 4490),
        BaryCoordKHR => input(FRAGMENT, VEC3, 4154),
        BaryCoordNoPerspKHR => input(FRAGMENT, VEC3, 4160),
        BaryCoordNoPerspAMD => input(FRAGMENT, floats(2), 4157),
        // Vulkan gives this one three components, and its extension two.
        BaryCoordNoPerspCentroidAMD => input(FRAGMENT, Shape::Any, 4163),
        BaryCoordNoPerspSampleAMD => input(FRAGMENT, floats(2), 4166),
        BaryCoordPullModelAMD => input(FRAGMENT, VEC3, 4169),
        BaryCoordSmoothAMD => input(FRAGMENT, floats(2), 4172),
        BaryCoordSmoothCentroidAMD => input(FRAGMENT, floats(2), 4175),
        BaryCoordSmoothSampleAMD => input(FRAGMENT, floats(2), 4178),
        TileOffsetQCOM => input(TILED, ints(2), 10626),
        // The extension and GLSL add the layer count to the two components that Vulkan describes.
        TileDimensionQCOM => input(TILED, ints(3), 10629),
        TileApronSizeQCOM => input(TILED, ints(2), 10632),

        GlobalInvocationId => input(WORKGROUPS, ints(3), 4236),
        LocalInvocationId => input(WORKGROUPS, ints(3), 4281),
        LocalInvocationIndex => input(WORKGROUPS, INT, 4284),
        NumWorkgroups => input(WORKGROUPS, ints(3), 4296),
        WorkgroupId => input(WORKGROUPS, ints(3), 4422),
        WorkgroupSize => rule((WORKGROUPS, 4425), (&[], 4426), (ints(3), 4427)),
        NumSubgroups => input(WORKGROUPS, INT, 4293).no_member(),
        SubgroupId => input(WORKGROUPS, INT, 4367).no_member(),
        SubgroupEqMask => everywhere(ints(4), 4370).no_member(),
        SubgroupGeMask => everywhere(ints(4), 4372).no_member(),
        SubgroupGtMask => everywhere(ints(4), 4374).no_member(),
        SubgroupLeMask => everywhere(ints(4), 4376).no_member(),
        SubgroupLtMask => everywhere(ints(4), 4378).no_member(),
        SubgroupLocalInvocationId => everywhere(INT, 4380).no_member(),
        SubgroupSize => everywhere(INT, 4382).no_member(),
        SMCountNV => everywhere(INT, 4363),
        SMIDNV => everywhere(INT, 4365),
        WarpsPerSMNV => everywhere(INT, 4418),
        WarpIDNV => everywhere(INT, 4420),
        CoreCountARM => everywhere(INT, 7595),
        CoreMaxIDARM => everywhere(INT, 7597),
        CoreIDARM => everywhere(INT, 7599),
        WarpMaxIDARM => everywhere(INT, 7601),
        WarpIDARM => everywhere(INT, 7603),
        ShaderIndexAMDX => everywhere(INT, 9175),
        SamplerHeapEXT => {
            rule((Models::ALL, 0), (&[StorageClass::UniformConstant], 11239), (Shape::Any, 0)).no_member()
        }
        ResourceHeapEXT => {
            rule((Models::ALL, 0), (&[StorageClass::UniformConstant], 11241), (Shape::Any, 0)).no_member()
        }

        CullPrimitiveEXT => output(MESH_EXT, Bool, 7034).per_primitive(7038, 7036, 10589),
        PrimitivePointIndicesEXT => indexes(&INT, ExecutionMode::OutputPoints, 7041),
        PrimitiveLineIndicesEXT => indexes(const { &ints(2) }, ExecutionMode::OutputLinesEXT, 7047),
        PrimitiveTriangleIndicesEXT => indexes(const { &ints(3) }, ExecutionMode::OutputTrianglesEXT, 7053),
        MeshViewCountNV => input(NV_MESH_STAGES, INT, 4287),
        MeshViewIndicesNV => input(NV_MESH_STAGES, INTS, 4290),
        PrimitiveCountNV => output(MESH_NV, INT, 4327),
        PrimitiveIndicesNV => output(MESH_NV, INTS, 4338),
        TaskCountNV => output(NV_MESH_STAGES.without(MESH_NV), INT, 4384),
        ClipDistancePerViewNV => output(MESH_NV, Shape::Any, 4192),
        CullDistancePerViewNV => output(MESH_NV, Shape::Any, 4201),
        LayerPerViewNV => output(MESH_NV, Shape::Any, 4277),

        LaunchIdKHR => input(RAY_TRACING, ints(3), 4266),
        LaunchSizeKHR => input(RAY_TRACING, ints(3), 4269),
        CullMaskKHR => input(RAY, INT, 6735),
        CurrentRayTimeNV => input(RAY, FLOAT, 4942),
        IncomingRayFlagsKHR => input(RAY, INT, 4248),
        RayTmaxKHR => input(RAY, FLOAT, 4348),
        RayTminKHR => input(RAY, FLOAT, 4351),
        WorldRayDirectionKHR => input(RAY, VEC3, 4428),
        WorldRayOriginKHR => input(RAY, VEC3, 4431),
        InstanceCustomIndexKHR => input(PRIMITIVE_HIT, INT, 4251),
        InstanceId => input(PRIMITIVE_HIT, INT, 4254),
        ObjectRayDirectionKHR => input(PRIMITIVE_HIT, VEC3, 4299),
        ObjectRayOriginKHR => input(PRIMITIVE_HIT, VEC3, 4302),
        ObjectToWorldKHR => input(PRIMITIVE_HIT, Transform, 4305),
        RayGeometryIndexKHR => input(PRIMITIVE_HIT, INT, 4345),
        WorldToObjectKHR => input(PRIMITIVE_HIT, Transform, 4434),
        HitKindKHR => input(HIT, INT, 4242),
        HitTNV => input(HIT, FLOAT, 4245),
        HitTriangleVertexPositionsKHR => input(HIT, Array(&VEC3, 3), 8747),
        HitIsSphereNV => input(HIT, Bool, 10513),
        HitIsLSSNV => input(HIT, Bool, 10516),
        HitSpherePositionNV => input(HIT, VEC3, 10519),
        HitSphereRadiusNV => input(HIT, FLOAT, 10522),
        HitLSSPositionsNV => input(HIT, Array(&VEC3, 2), 10525),
        HitLSSRadiiNV => input(HIT, Array(&FLOAT, 2), 10528),
        ClusterIDNV => input(HIT, INT, 10531),
        _ => return None,
    })
}
