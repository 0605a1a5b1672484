//! Rewrites AMD's ballot, GCN and trinary extensions in core and Khronos instructions.

use rustc_hash::FxHashSet;

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::{
    AmdGcnShader, AmdShaderBallot, AmdTrinaryMinMax, BuiltIn, Capability, Decoration, ExecutionModel, ExtSet, Glsl, Op,
    Scope, StorageClass,
};
use crate::ir::{Id, Inst, Ir, Section};
use crate::passes::Run;
use crate::passes::interface::lists;

const SETS: [ExtSet; 3] = [ExtSet::AmdShaderBallot, ExtSet::AmdGcnShader, ExtSet::AmdTrinaryMinMax];

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let fragments = ir.entry_points().filter(|entry| entry.model == ExecutionModel::Fragment).map(|entry| entry.func);
    let mut in_fragment = vec![false; ir.function_limit()];
    CallGraph::new(ir).reached(fragments).into_iter().for_each(|func| in_fragment[func.index()] = true);
    let is_vulkan = run.env.is_vulkan();
    let mut rewriter = Rewriter { ir, inst: Inst::NONE, in_fragment: false, is_vulkan, builtins: Vec::new() };
    for func in rewriter.ir.bodies() {
        rewriter.in_fragment = in_fragment[func.index()];
        for inst in rewriter.ir.code(func).collect::<Vec<Inst>>() {
            rewriter.inst = inst;
            rewriter.rewrite();
        }
    }
    if !rewriter.builtins.is_empty() {
        lists::complete(ir);
    }

    for set in SETS {
        if !ir.all_insts().any(|inst| ir.ext(inst).is_some_and(|(used, _)| used == set)) {
            let imports = ir.imports().iter().filter(|&&(_, imported)| imported == set).map(|&(id, _)| ir.def(id));
            imports.collect::<Vec<_>>().into_iter().for_each(|import| ir.remove(import));
            if set != ExtSet::AmdShaderBallot || !run.env.is_vulkan() || drop_groups_capability(ir) {
                ir.remove_extension(set.info().import);
            }
        }
    }
    Ok(())
}

/// Vulkan has `Groups` only through the ballot extension. Says whether the module is now without it.
fn drop_groups_capability(ir: &mut Ir) -> bool {
    let is_used = ir.all_insts().any(|inst| ir[inst].op.info().needs.capabilities.contains(&Capability::Groups));
    let declared = ir.section(Section::Capabilities).filter(|&inst| ir.args(inst) == [Capability::Groups] && !is_used);
    declared.collect::<Vec<_>>().into_iter().for_each(|inst| ir.remove(inst));
    !is_used
}

fn core_group_op(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        GroupIAddNonUniformAMD => GroupNonUniformIAdd,
        GroupFAddNonUniformAMD => GroupNonUniformFAdd,
        GroupFMinNonUniformAMD => GroupNonUniformFMin,
        GroupUMinNonUniformAMD => GroupNonUniformUMin,
        GroupSMinNonUniformAMD => GroupNonUniformSMin,
        GroupFMaxNonUniformAMD => GroupNonUniformFMax,
        GroupUMaxNonUniformAMD => GroupNonUniformUMax,
        GroupSMaxNonUniformAMD => GroupNonUniformSMax,
        _ => return None,
    })
}

/// New instructions go before `inst`, which becomes the last of them and so keeps its id and its decorations.
struct Rewriter<'a> {
    ir: &'a mut Ir,
    inst: Inst,
    in_fragment: bool,
    is_vulkan: bool,
    /// Each built-in that has been needed, in a fragment shader or outside one, with its variable.
    builtins: Vec<((u32, bool), Id)>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self) {
        use AmdShaderBallot::*;
        let operands = [2, 3, 4].map(|at| self.ir.arg(self.inst, at));
        match self.ir.ext(self.inst) {
            Some((ExtSet::AmdTrinaryMinMax, number)) => self.trinary(number, operands),
            Some((ExtSet::AmdShaderBallot, SwizzleInvocationsAMD)) => self.swizzle(operands),
            Some((ExtSet::AmdShaderBallot, SwizzleInvocationsMaskedAMD)) => self.masked_swizzle(operands),
            Some((ExtSet::AmdShaderBallot, WriteInvocationAMD)) => self.write_invocation(operands),
            Some((ExtSet::AmdShaderBallot, MbcntAMD)) => self.count_lower_bits(operands[0]),
            Some((ExtSet::AmdGcnShader, AmdGcnShader::CubeFaceIndexAMD)) => self.cube_face_index(operands[0]),
            Some((ExtSet::AmdGcnShader, AmdGcnShader::CubeFaceCoordAMD)) => self.cube_face_coord(operands[0]),
            Some((ExtSet::AmdGcnShader, AmdGcnShader::TimeAMD)) => {
                self.ir.add_capability(Capability::ShaderClockKHR);
                self.ir.add_extension("SPV_KHR_shader_clock");
                let scope = self.ir.uint(Scope::Subgroup);
                self.finish(Op::ReadClockKHR, &[scope]);
            }
            _ => {
                if let Some(op) = core_group_op(self.ir[self.inst].op) {
                    self.require_subgroups(Capability::GroupNonUniformArithmetic);
                    let args = self.ir.args(self.inst).to_vec();
                    self.finish(op, &args);
                }
            }
        }
    }

    fn emit(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        self.ir.insert_before(self.inst, op, ty, args)
    }

    /// An instruction with the type of its last operand.
    fn compute(&mut self, op: Op, args: &[Id]) -> Id {
        self.emit(op, self.ir.type_of(args[args.len() - 1]), args)
    }

    fn test(&mut self, op: Op, args: &[Id]) -> Id {
        let ty = self.ir.bool_type();
        self.emit(op, ty, args)
    }

    fn glsl(&mut self, ty: Id, number: u32, operands: &[Id]) -> Id {
        let import = self.ir.import(ExtSet::Glsl);
        self.emit(Op::ExtInst, ty, &[&[import, number], operands].concat())
    }

    fn finish(&mut self, op: Op, args: &[u32]) {
        self.ir.rewrite(self.inst, op, args);
    }

    /// Before 1.4, a vector is selected by a vector of conditions.
    fn finish_select(&mut self, mut condition: Id, chosen: Id, other: Id) {
        let (_, count) = self.ir.lanes(self.ir[self.inst].ty);
        if (2..=16).contains(&count) && !self.ir.is_at_least(4) {
            let ty = self.ir.vector_type(self.ir.type_of(condition), count);
            condition = self.emit(Op::CompositeConstruct, ty, &vec![condition; count as usize]);
        }
        self.finish(Op::Select, &[condition, chosen, other]);
    }

    fn require_subgroups(&mut self, capability: u32) {
        self.ir.add_capability(capability);
        self.ir.raise_version(3);
    }

    /// Loads a built-in that is one or more 32-bit unsigned integers.
    fn load_builtin(&mut self, builtin: u32, lanes: u32) -> Id {
        let uint = self.ir.int_type(32, false);
        let ty = self.ir.vector_type(uint, lanes);
        let key = (builtin, self.in_fragment);
        let known = self.builtins.iter().find(|&&(other, _)| other == key).map(|&(_, variable)| variable);
        let variable = known.unwrap_or_else(|| {
            let variable = self.builtin_variable(builtin, ty);
            self.builtins.push((key, variable));
            variable
        });
        let declared = self.ir.pointee(self.ir.type_of(variable));
        let value = self.emit(Op::Load, declared, &[variable]);
        if declared == ty { value } else { self.emit(Op::Bitcast, ty, &[value]) }
    }

    fn builtin_variable(&mut self, builtin: u32, ty: Id) -> Id {
        let ir = &mut *self.ir;
        // Vulkan wants `Flat` on every integer input of a fragment shader, and on no input of a vertex shader.
        let entries = ir.entry_points().filter(|entry| (entry.model == ExecutionModel::Fragment) != self.in_fragment);
        let mut foreign: FxHashSet<Id> = entries.flat_map(|entry| ir.interface(entry)).copied().collect();
        foreign.extend(self.builtins.iter().map(|&(_, variable)| variable));
        for entry in ir.entry_points().filter(|entry| (entry.model == ExecutionModel::Fragment) == self.in_fragment) {
            ir.interface(entry).iter().for_each(|id| _ = foreign.remove(id));
        }
        let globals = ir.section(Section::Globals).map(|inst| ir[inst].result);
        let existing = globals.filter(|id| !foreign.contains(id)).find(|&id| {
            ir.pointee(ir.type_of(id)) != 0 && ir.decoration_value(id, Decoration::BuiltIn) == Some(builtin)
        });
        existing.unwrap_or_else(|| {
            let pointer = ir.pointer_type(StorageClass::Input, ty);
            let inst = ir.add(Section::Globals, Op::Variable, pointer, &[StorageClass::Input]);
            let variable = ir[inst].result;
            ir.decorate(variable, Decoration::BuiltIn, &[builtin]);
            if self.is_vulkan && self.in_fragment {
                ir.decorate(variable, Decoration::Flat, &[]);
            }
            variable
        })
    }

    fn invocation_id(&mut self) -> Id {
        self.ir.add_extension("SPV_KHR_shader_ballot");
        self.load_builtin(BuiltIn::SubgroupLocalInvocationId, 1)
    }

    fn trinary(&mut self, number: u32, [x, y, z]: [Id; 3]) {
        use AmdTrinaryMinMax::*;
        let [min, max, clamp] = match number {
            FMin3AMD | FMax3AMD | FMid3AMD => [Glsl::FMin, Glsl::FMax, Glsl::FClamp],
            UMin3AMD | UMax3AMD | UMid3AMD => [Glsl::UMin, Glsl::UMax, Glsl::UClamp],
            _ => [Glsl::SMin, Glsl::SMax, Glsl::SClamp],
        };
        let (ty, import) = (self.ir[self.inst].ty, self.ir.import(ExtSet::Glsl));
        if matches!(number, FMid3AMD | UMid3AMD | SMid3AMD) {
            let [low, high] = [min, max].map(|bound| self.glsl(ty, bound, &[y, z]));
            self.finish(Op::ExtInst, &[import, clamp, x, low, high]);
        } else {
            let pick = if matches!(number, FMin3AMD | UMin3AMD | SMin3AMD) { min } else { max };
            let first = self.glsl(ty, pick, &[x, y]);
            self.finish(Op::ExtInst, &[import, pick, first, z]);
        }
    }

    /// `offsets` says, for each invocation of a group of four, which of the four it reads.
    fn swizzle(&mut self, [data, offsets, _]: [Id; 3]) {
        let (id, three) = (self.invocation_id(), self.ir.uint(3));
        let place = self.compute(Op::BitwiseAnd, &[id, three]);
        let first = self.compute(Op::BitwiseXor, &[id, place]);
        let offset = self.emit(Op::VectorExtractDynamic, self.ir.lanes(self.ir.type_of(offsets)).0, &[offsets, place]);
        let source = self.emit(Op::IAdd, self.ir.type_of(id), &[first, offset]);
        self.read_invocation(data, source);
    }

    /// `masks` are and, or and xor for the low five bits of the invocation's id.
    fn masked_swizzle(&mut self, [data, masks, _]: [Id; 3]) {
        let (id, high_bits) = (self.invocation_id(), self.ir.uint(!31));
        let (uint, lane) = (self.ir.type_of(id), self.ir.lanes(self.ir.type_of(masks)).0);
        let [and, or, xor] = [0, 1, 2].map(|at| {
            self.ir.const_part(masks, at).unwrap_or_else(|| self.emit(Op::CompositeExtract, lane, &[masks, at]))
        });
        let and = self.emit(Op::BitwiseOr, uint, &[and, high_bits]);
        let steps = [(Op::BitwiseAnd, and), (Op::BitwiseOr, or), (Op::BitwiseXor, xor)];
        let source = steps.into_iter().fold(id, |source, (op, mask)| self.emit(op, uint, &[source, mask]));
        self.read_invocation(data, source);
    }

    /// Another invocation's `data`, or 0 if it is not active.
    fn read_invocation(&mut self, data: Id, source: Id) {
        self.require_subgroups(Capability::GroupNonUniformBallot);
        self.require_subgroups(Capability::GroupNonUniformShuffle);
        let ty = self.ir[self.inst].ty;
        let (scope, always, zero) = (self.ir.uint(Scope::Subgroup), self.ir.boolean(true), self.ir.null(ty));
        let ballot_type = self.ir.vector_type(self.ir.type_of(scope), 4);
        let active = self.emit(Op::GroupNonUniformBallot, ballot_type, &[scope, always]);
        let is_active = self.test(Op::GroupNonUniformBallotBitExtract, &[scope, active, source]);
        let value = self.emit(Op::GroupNonUniformShuffle, ty, &[scope, data, source]);
        self.finish_select(is_active, value, zero);
    }

    fn write_invocation(&mut self, [kept, written, index]: [Id; 3]) {
        self.ir.add_capability(Capability::SubgroupBallotKHR);
        let id = self.invocation_id();
        let is_chosen = self.test(Op::IEqual, &[id, index]);
        self.finish_select(is_chosen, written, kept);
    }

    /// Counts the bits of `mask` that stand for invocations below this one.
    fn count_lower_bits(&mut self, mask: Id) {
        self.require_subgroups(Capability::GroupNonUniformBallot);
        let (lower, mask_type) = (self.load_builtin(BuiltIn::SubgroupLtMask, 4), self.ir.type_of(mask));
        let uint = self.ir.int_type(32, false);
        if self.ir.scalar(mask_type).is_some_and(|scalar| scalar.width == 32) {
            let lower = self.emit(Op::CompositeExtract, uint, &[lower, 0]);
            let bits = self.compute(Op::BitwiseAnd, &[mask, lower]);
            return self.finish(Op::BitCount, &[bits]);
        }
        let pair = self.ir.vector_type(uint, 2);
        let lower = self.emit(Op::VectorShuffle, pair, &[lower, lower, 0, 1]);
        if self.is_vulkan {
            // Vulkan counts bits 32 at a time.
            let halves = self.emit(Op::Bitcast, pair, &[mask]);
            let bits = self.compute(Op::BitwiseAnd, &[lower, halves]);
            let counts = self.compute(Op::BitCount, &[bits]);
            let counts = [0, 1].map(|half| self.emit(Op::CompositeExtract, uint, &[counts, half]));
            self.finish(Op::IAdd, &counts);
        } else {
            let lower = self.emit(Op::Bitcast, mask_type, &[lower]);
            let bits = self.compute(Op::BitwiseAnd, &[lower, mask]);
            self.finish(Op::BitCount, &[bits]);
        }
    }

    fn float(&mut self, ty: Id, value: f32) -> Id {
        self.ir.constant(ty, value.to_bits().into())
    }

    fn direction(&mut self, vector: Id) -> Direction {
        let ty = self.ir.lanes(self.ir[self.inst].ty).0;
        let zero = self.float(ty, 0.0);
        let axes = [0, 1, 2].map(|axis| self.emit(Op::CompositeExtract, ty, &[vector, axis]));
        let [x_size, y_size, z_size] = axes.map(|axis| self.glsl(ty, Glsl::FAbs, &[axis]));
        let is_negative = axes.map(|axis| self.test(Op::FOrdLessThan, &[axis, zero]));
        let xy_size = self.glsl(ty, Glsl::FMax, &[x_size, y_size]);
        let z_is_major = self.test(Op::FOrdGreaterThanEqual, &[z_size, xy_size]);
        let y_beats_x = self.test(Op::FOrdGreaterThanEqual, &[y_size, x_size]);
        Direction { ty, axes, is_negative, xy_size, z_size, z_is_major, y_beats_x }
    }

    /// Faces are numbered +X, -X, +Y, -Y, +Z, -Z.
    fn cube_face_index(&mut self, vector: Id) {
        let Direction { ty, is_negative, z_is_major, y_beats_x, .. } = self.direction(vector);
        let [x_face, y_face, z_face] = [0, 1, 2].map(|axis: u8| {
            let [positive, negative] = [2 * axis, 2 * axis + 1].map(|face| self.float(ty, face.into()));
            self.compute(Op::Select, &[is_negative[usize::from(axis)], negative, positive])
        });
        let xy_face = self.compute(Op::Select, &[y_beats_x, y_face, x_face]);
        self.finish(Op::Select, &[z_is_major, z_face, xy_face]);
    }

    /// Vulkan's table of cube map face selection, and then `(s, t) / (2 |major|) + 0.5`.
    fn cube_face_coord(&mut self, vector: Id) {
        let Direction { ty, axes, is_negative, xy_size, z_size, z_is_major, y_beats_x } = self.direction(vector);
        let ([x, _, z], [minus_x, minus_y, minus_z]) = (axes, axes.map(|axis| self.compute(Op::FNegate, &[axis])));
        let z_is_minor = self.test(Op::LogicalNot, &[z_is_major]);
        let y_is_major = self.test(Op::LogicalAnd, &[z_is_minor, y_beats_x]);

        let s_on_x = self.compute(Op::Select, &[is_negative[0], z, minus_z]);
        let s_on_z = self.compute(Op::Select, &[is_negative[2], minus_x, x]);
        let t_on_y = self.compute(Op::Select, &[is_negative[1], minus_z, z]);
        let s_on_xy = self.compute(Op::Select, &[y_is_major, x, s_on_x]);
        let s = self.compute(Op::Select, &[z_is_major, s_on_z, s_on_xy]);
        let t = self.compute(Op::Select, &[y_is_major, t_on_y, minus_y]);

        let (pair, [two, half]) = (self.ir[self.inst].ty, [2.0, 0.5].map(|value| self.float(ty, value)));
        let major = self.glsl(ty, Glsl::FMax, &[z_size, xy_size]);
        let side = self.compute(Op::FMul, &[two, major]);
        let point = [[s, t], [side, side]].map(|parts| self.emit(Op::CompositeConstruct, pair, &parts));
        let centred = self.compute(Op::FDiv, &point);
        let centre = self.ir.intern(Op::ConstantComposite, pair, &[half, half]);
        self.finish(Op::FAdd, &[centred, centre]);
    }
}

/// What picks the face of a cube. On a tie, z beats y and y beats x.
struct Direction {
    /// The type of a component.
    ty: Id,
    axes: [Id; 3],
    is_negative: [Id; 3],
    /// The greater of `|x|` and `|y|`.
    xy_size: Id,
    z_size: Id,
    z_is_major: Id,
    y_beats_x: Id,
}
