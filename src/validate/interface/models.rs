//! Sets of execution models.

use crate::validate::prelude::*;

/// One bit for each of the grammar's execution models.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Models(u32);

const KNOWN: &[crate::grammar::Enumerant] = crate::grammar::KINDS[Kind::ExecutionModel as usize].enumerants;

impl Models {
    pub const NONE: Models = Models(0);
    pub const ALL: Models = Models(u32::MAX);

    pub const fn of(models: &[u32]) -> Models {
        let (mut bits, mut at) = (0, 0);
        while at < models.len() {
            let mut bit = 0;
            while bit < KNOWN.len() && KNOWN[bit].value != models[at] {
                bit += 1;
            }
            bits |= 1 << bit;
            at += 1;
        }
        Models(bits)
    }

    pub const fn with(self, other: Models) -> Models {
        Models(self.0 | other.0)
    }

    pub const fn without(self, other: Models) -> Models {
        Models(self.0 & !other.0)
    }

    pub fn has(self, model: u32) -> bool {
        self.0 & Models::of(&[model]).0 != 0
    }
}

impl std::fmt::Display for Models {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = KNOWN.iter().filter(|known| self.has(known.value)).map(|known| known.name).collect();
        match names.split_last() {
            Some((last, [])) => f.write_str(last),
            Some((last, others)) => write!(f, "{} and {last}", others.join(", ")),
            None => f.write_str("no"),
        }
    }
}

use ExecutionModel::*;

pub const VERTEX: Models = Models::of(&[Vertex]);
pub const CONTROL: Models = Models::of(&[TessellationControl]);
pub const EVALUATION: Models = Models::of(&[TessellationEvaluation]);
pub const GEOMETRY: Models = Models::of(&[Geometry]);
pub const FRAGMENT: Models = Models::of(&[Fragment]);
pub const COMPUTE: Models = Models::of(&[GLCompute]);
pub const MESH_NV: Models = Models::of(&[MeshNV]);
pub const MESH_EXT: Models = Models::of(&[MeshEXT]);
pub const MESH: Models = MESH_NV.with(MESH_EXT);
pub const TASK: Models = Models::of(&[TaskNV, TaskEXT]);
pub const TESSELLATION: Models = CONTROL.with(EVALUATION);
pub const WORKGROUPS: Models = COMPUTE.with(TASK).with(MESH);
pub const HIT: Models = Models::of(&[AnyHitKHR, ClosestHitKHR]);
/// Those that run for a ray and one primitive.
pub const PRIMITIVE_HIT: Models = HIT.with(Models::of(&[IntersectionKHR]));
/// Those that run for a ray.
pub const RAY: Models = PRIMITIVE_HIT.with(Models::of(&[MissKHR]));
pub const RAY_STAGES: &[u32] = &[RayGenerationKHR, IntersectionKHR, AnyHitKHR, ClosestHitKHR, MissKHR, CallableKHR];
pub const RAY_TRACING: Models = Models::of(RAY_STAGES);
/// Those that can trace a ray.
pub const TRACERS: &[u32] = &[RayGenerationKHR, ClosestHitKHR, MissKHR];
pub const TRACING: Models = Models::of(TRACERS);
