//! Rewrites AMD's ballot, GCN and trinary extensions in core and Khronos instructions.

use rustc_hash::FxHashSet;

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::{ExtSet, Op};
use crate::ir::view::DeclareCapability;
use crate::ir::{
    AmdGcnShader, AmdShaderBallot, AmdTrinaryMinMax, Builder, BuiltIn, Capability, Decoration, ExecutionModel, Func,
    Glsl, Inst, Ir, Operand, Operands, Scope, Section, Signedness, StorageClass, Type, Value,
};
use crate::passes::Run;
use crate::passes::interface::lists;
use crate::support::tables::Table;

const SETS: [ExtSet; 3] = [ExtSet::AmdShaderBallot, ExtSet::AmdGcnShader, ExtSet::AmdTrinaryMinMax];

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let fragments = ir.entry_points().filter(|entry| entry.model == ExecutionModel::Fragment).map(|entry| entry.func);
    let mut in_fragment: Table<Func, bool> = Table::new(ir.function_limit(), false);
    CallGraph::new(ir).reached(fragments).into_iter().for_each(|func| in_fragment[func] = true);
    let (is_vulkan, mut builtins) = (run.env.is_vulkan(), Vec::new());
    for func in ir.bodies() {
        for inst in ir.code(func).collect::<Vec<Inst>>() {
            if let Some(ty) = ir[inst].ty() {
                Rewriter { ir, inst, ty, in_fragment: in_fragment[func], is_vulkan, builtins: &mut builtins }.rewrite();
            }
        }
    }
    if !builtins.is_empty() {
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
    let is_used = ir.all_insts().any(|inst| ir[inst].op.info().needs.capabilities.contains(&Capability::Groups.word()));
    let declared = ir.section(Section::Capabilities).filter_map(|inst| DeclareCapability::at(ir, inst));
    let unused = declared.filter(|declared| declared.capability == Capability::Groups && !is_used);
    unused.collect::<Vec<_>>().into_iter().for_each(|declared| ir.remove(declared.inst));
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

/// The variable from which a built-in is loaded, in fragment shaders or outside them.
struct BuiltInInput {
    builtin: BuiltIn,
    in_fragment: bool,
    variable: Value,
}

/// New instructions go before `inst`, which becomes the last of them and so keeps its id and its decorations.
struct Rewriter<'a> {
    ir: &'a mut Ir,
    inst: Inst,
    /// The type of `inst`.
    ty: Type,
    in_fragment: bool,
    is_vulkan: bool,
    /// Those that have been needed so far.
    builtins: &'a mut Vec<BuiltInInput>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self) {
        if let Some(op) = core_group_op(self.ir[self.inst].op) {
            self.require_subgroups(Capability::GroupNonUniformArithmetic);
            let words = self.ir.words(self.inst).to_vec();
            return self.finish(op, &words);
        }
        let Some((set, number)) = self.ir.ext(self.inst).filter(|(set, _)| SETS.contains(set)) else { return };
        // The import has no type, so these are the function's own operands.
        let operands: Vec<Value> = self.ir.values(self.inst).collect();
        match (set, &operands[..]) {
            (ExtSet::AmdShaderBallot, _) => self.ballot(AmdShaderBallot::from_word(number), &operands),
            (ExtSet::AmdGcnShader, _) => self.gcn(AmdGcnShader::from_word(number), &operands),
            (ExtSet::AmdTrinaryMinMax, &[x, y, z]) => self.trinary(AmdTrinaryMinMax::from_word(number), [x, y, z]),
            _ => {}
        }
    }

    fn ballot(&mut self, function: AmdShaderBallot, operands: &[Value]) {
        match (function, operands) {
            (AmdShaderBallot::SwizzleInvocationsAMD, &[data, offsets]) => self.swizzle(data, offsets),
            (AmdShaderBallot::SwizzleInvocationsMaskedAMD, &[data, masks]) => self.masked_swizzle(data, masks),
            (AmdShaderBallot::WriteInvocationAMD, &[kept, written, index]) => {
                self.write_invocation(kept, written, index)
            }
            (AmdShaderBallot::MbcntAMD, &[mask]) => self.count_lower_bits(mask),
            _ => {}
        }
    }

    fn gcn(&mut self, function: AmdGcnShader, operands: &[Value]) {
        match (function, operands) {
            (AmdGcnShader::CubeFaceIndexAMD, &[vector]) => self.cube_face_index(vector),
            (AmdGcnShader::CubeFaceCoordAMD, &[vector]) => self.cube_face_coord(vector),
            (AmdGcnShader::TimeAMD, _) => {
                self.ir.add_capability(Capability::ShaderClockKHR);
                self.ir.add_extension("SPV_KHR_shader_clock");
                let scope = self.ir.uint(Scope::Subgroup.word());
                self.finish(Op::ReadClockKHR, scope);
            }
            _ => {}
        }
    }

    /// Floats are computed as `inst` was. Masks and the ids of invocations need all their bits, whatever its precision.
    fn emit(&mut self, op: Op, ty: Type, operands: impl Operands) -> Value {
        let is_float = self.ir.op_of(self.ir.lanes(ty).0) == Op::TypeFloat;
        let build = if is_float { Builder::replacing(self.ir, self.inst) } else { Builder::before(self.inst) };
        build.value(self.ir, op, ty, operands)
    }

    /// An instruction with the type of its last operand.
    fn compute<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        self.emit(op, self.ir.type_of(operands[N - 1]), operands)
    }

    /// An instruction with a Boolean result.
    fn test(&mut self, op: Op, operands: impl Operands) -> Value {
        let ty = self.ir.bool_type();
        self.emit(op, ty, operands)
    }

    fn glsl(&mut self, ty: Type, function: Glsl, operands: &[Value]) -> Value {
        Builder::replacing(self.ir, self.inst).glsl(self.ir, function, ty, operands)
    }

    fn finish(&mut self, op: Op, operands: impl Operands) {
        self.ir.rewrite(self.inst, op, operands);
    }

    /// Before 1.4, a vector is selected by a vector of conditions.
    fn finish_select(&mut self, mut condition: Value, chosen: Value, other: Value) {
        let (_, count) = self.ir.lanes(self.ty);
        if (2..=16).contains(&count) && !self.ir.is_at_least(4) {
            let ty = self.ir.vector_type(self.ir.type_of(condition), count);
            condition = self.emit(Op::CompositeConstruct, ty, &vec![condition; count as usize]);
        }
        self.finish(Op::Select, [condition, chosen, other]);
    }

    fn require_subgroups(&mut self, capability: Capability) {
        self.ir.add_capability(capability);
        self.ir.raise_version(3);
    }

    /// Loads a built-in that is one or more 32-bit unsigned integers.
    fn load_builtin(&mut self, builtin: BuiltIn, lanes: u32) -> Value {
        let uint = self.ir.int_type(32, Signedness::Unsigned);
        let ty = self.ir.vector_type(uint, lanes);
        let in_fragment = self.in_fragment;
        let known = self.builtins.iter().find(|input| input.builtin == builtin && input.in_fragment == in_fragment);
        let variable = known.map(|input| input.variable).unwrap_or_else(|| {
            let variable = self.builtin_variable(builtin, ty);
            self.builtins.push(BuiltInInput { builtin, in_fragment, variable });
            variable
        });
        let declared = self.ir.pointee_of(variable).unwrap_or(ty);
        let value = self.emit(Op::Load, declared, [variable]);
        if declared == ty { value } else { self.emit(Op::Bitcast, ty, [value]) }
    }

    fn builtin_variable(&mut self, builtin: BuiltIn, ty: Type) -> Value {
        let ir = &mut *self.ir;
        // Vulkan wants `Flat` on every integer input of a fragment shader, and on no input of a vertex shader.
        let entries = ir.entry_points().filter(|entry| (entry.model == ExecutionModel::Fragment) != self.in_fragment);
        let mut foreign: FxHashSet<Value> = entries.flat_map(|entry| ir.interface(entry)).collect();
        foreign.extend(self.builtins.iter().map(|input| input.variable));
        for entry in ir.entry_points().filter(|entry| (entry.model == ExecutionModel::Fragment) == self.in_fragment) {
            ir.interface(entry).for_each(|variable| _ = foreign.remove(&variable));
        }
        let globals = ir.section(Section::Globals).filter_map(|inst| ir.as_value(ir[inst].result()?));
        let existing = globals
            .filter(|global| !foreign.contains(global))
            .find(|&global| ir.pointee_of(global).is_some() && ir.built_in(global) == Some(builtin));
        existing.unwrap_or_else(|| {
            let variable = Builder::in_section(Section::Globals).variable(ir, StorageClass::Input, ty);
            ir.decorate(variable, Decoration::BuiltIn, builtin);
            if self.is_vulkan && self.in_fragment {
                ir.decorate(variable, Decoration::Flat, ());
            }
            variable
        })
    }

    fn invocation_id(&mut self) -> Value {
        self.ir.add_extension("SPV_KHR_shader_ballot");
        self.load_builtin(BuiltIn::SubgroupLocalInvocationId, 1)
    }

    fn trinary(&mut self, function: AmdTrinaryMinMax, [x, y, z]: [Value; 3]) {
        use AmdTrinaryMinMax as Amd;
        let [min, max, clamp] = match function {
            Amd::FMin3AMD | Amd::FMax3AMD | Amd::FMid3AMD => [Glsl::FMin, Glsl::FMax, Glsl::FClamp],
            Amd::UMin3AMD | Amd::UMax3AMD | Amd::UMid3AMD => [Glsl::UMin, Glsl::UMax, Glsl::UClamp],
            Amd::SMin3AMD | Amd::SMax3AMD | Amd::SMid3AMD => [Glsl::SMin, Glsl::SMax, Glsl::SClamp],
            _ => return,
        };
        let (ty, import) = (self.ty, self.ir.import(ExtSet::Glsl));
        if matches!(function, Amd::FMid3AMD | Amd::UMid3AMD | Amd::SMid3AMD) {
            let [low, high] = [min, max].map(|bound| self.glsl(ty, bound, &[y, z]));
            self.finish(Op::ExtInst, (import, clamp, x, low, high));
        } else {
            let pick = if matches!(function, Amd::FMin3AMD | Amd::UMin3AMD | Amd::SMin3AMD) { min } else { max };
            let first = self.glsl(ty, pick, &[x, y]);
            self.finish(Op::ExtInst, (import, pick, first, z));
        }
    }

    /// `offsets` says, for each invocation of a group of four, which of the four it reads.
    fn swizzle(&mut self, data: Value, offsets: Value) {
        let (id, three) = (self.invocation_id(), self.ir.uint(3));
        let place = self.compute(Op::BitwiseAnd, [id, three]);
        let first = self.compute(Op::BitwiseXor, [id, place]);
        let offset = self.emit(Op::VectorExtractDynamic, self.ir.lanes(self.ir.type_of(offsets)).0, [offsets, place]);
        let source = self.emit(Op::IAdd, self.ir.type_of(id), [first, offset]);
        self.read_invocation(data, source);
    }

    /// `masks` are and, or and xor for the low five bits of the invocation's id.
    fn masked_swizzle(&mut self, data: Value, masks: Value) {
        let (id, high_bits) = (self.invocation_id(), self.ir.uint(!31));
        let (uint, lane) = (self.ir.type_of(id), self.ir.lanes(self.ir.type_of(masks)).0);
        let [and, or, xor] = [0, 1, 2].map(|at| {
            self.ir.const_part(masks, at).unwrap_or_else(|| self.emit(Op::CompositeExtract, lane, (masks, at)))
        });
        let and = self.emit(Op::BitwiseOr, uint, [and, high_bits]);
        let steps = [(Op::BitwiseAnd, and), (Op::BitwiseOr, or), (Op::BitwiseXor, xor)];
        let source = steps.into_iter().fold(id, |source, (op, mask)| self.emit(op, uint, [source, mask]));
        self.read_invocation(data, source);
    }

    /// Another invocation's `data`, or 0 if it is not active.
    fn read_invocation(&mut self, data: Value, source: Value) {
        self.require_subgroups(Capability::GroupNonUniformBallot);
        self.require_subgroups(Capability::GroupNonUniformShuffle);
        let ty = self.ty;
        let (scope, always, zero) = (self.ir.uint(Scope::Subgroup.word()), self.ir.boolean(true), self.ir.null(ty));
        let ballot_type = self.ir.vector_type(self.ir.type_of(scope), 4);
        let active = self.emit(Op::GroupNonUniformBallot, ballot_type, [scope, always]);
        let is_active = self.test(Op::GroupNonUniformBallotBitExtract, [scope, active, source]);
        let build = Builder::before(self.inst).carrying(self.ir[self.inst].id());
        let value = build.value(self.ir, Op::GroupNonUniformShuffle, ty, [scope, data, source]);
        self.finish_select(is_active, value, zero);
    }

    fn write_invocation(&mut self, kept: Value, written: Value, index: Value) {
        self.ir.add_capability(Capability::SubgroupBallotKHR);
        let id = self.invocation_id();
        let is_chosen = self.test(Op::IEqual, [id, index]);
        self.finish_select(is_chosen, written, kept);
    }

    /// Counts the bits of `mask` that stand for invocations below this one.
    fn count_lower_bits(&mut self, mask: Value) {
        self.require_subgroups(Capability::GroupNonUniformBallot);
        let (lower, mask_type) = (self.load_builtin(BuiltIn::SubgroupLtMask, 4), self.ir.type_of(mask));
        let uint = self.ir.int_type(32, Signedness::Unsigned);
        if self.ir.scalar(mask_type).is_some_and(|scalar| scalar.width == 32) {
            let lower = self.emit(Op::CompositeExtract, uint, (lower, 0));
            let bits = self.compute(Op::BitwiseAnd, [mask, lower]);
            return self.finish(Op::BitCount, [bits]);
        }
        let pair = self.ir.vector_type(uint, 2);
        let lower = self.emit(Op::VectorShuffle, pair, (lower, lower, 0, 1));
        if self.is_vulkan {
            // Vulkan counts bits 32 at a time.
            let halves = self.emit(Op::Bitcast, pair, [mask]);
            let bits = self.compute(Op::BitwiseAnd, [lower, halves]);
            let counts = self.compute(Op::BitCount, [bits]);
            let counts = [0, 1].map(|half| self.emit(Op::CompositeExtract, uint, (counts, half)));
            self.finish(Op::IAdd, counts);
        } else {
            let lower = self.emit(Op::Bitcast, mask_type, [lower]);
            let bits = self.compute(Op::BitwiseAnd, [lower, mask]);
            self.finish(Op::BitCount, [bits]);
        }
    }

    fn float(&mut self, ty: Type, value: f32) -> Value {
        self.ir.constant(ty, value.to_bits().into())
    }

    fn direction(&mut self, vector: Value) -> Direction {
        let ty = self.ir.lanes(self.ty).0;
        let zero = self.float(ty, 0.0);
        let axes = [0, 1, 2].map(|axis| self.emit(Op::CompositeExtract, ty, (vector, axis)));
        let [x_size, y_size, z_size] = axes.map(|axis| self.glsl(ty, Glsl::FAbs, &[axis]));
        let is_negative = axes.map(|axis| self.test(Op::FOrdLessThan, [axis, zero]));
        let xy_size = self.glsl(ty, Glsl::FMax, &[x_size, y_size]);
        let z_is_major = self.test(Op::FOrdGreaterThanEqual, [z_size, xy_size]);
        let y_beats_x = self.test(Op::FOrdGreaterThanEqual, [y_size, x_size]);
        Direction { ty, axes, is_negative, xy_size, z_size, z_is_major, y_beats_x }
    }

    /// Faces are numbered +X, -X, +Y, -Y, +Z, -Z.
    fn cube_face_index(&mut self, vector: Value) {
        let Direction { ty, is_negative, z_is_major, y_beats_x, .. } = self.direction(vector);
        let [x_face, y_face, z_face] = [0, 1, 2].map(|axis: u8| {
            let [positive, negative] = [2 * axis, 2 * axis + 1].map(|face| self.float(ty, face.into()));
            self.compute(Op::Select, [is_negative[usize::from(axis)], negative, positive])
        });
        let xy_face = self.compute(Op::Select, [y_beats_x, y_face, x_face]);
        self.finish(Op::Select, [z_is_major, z_face, xy_face]);
    }

    /// Vulkan's table of cube map face selection, and then `(s, t) / (2 |major|) + 0.5`.
    fn cube_face_coord(&mut self, vector: Value) {
        let Direction { ty, axes, is_negative, xy_size, z_size, z_is_major, y_beats_x } = self.direction(vector);
        let ([x, _, z], [minus_x, minus_y, minus_z]) = (axes, axes.map(|axis| self.compute(Op::FNegate, [axis])));
        let z_is_minor = self.test(Op::LogicalNot, [z_is_major]);
        let y_is_major = self.test(Op::LogicalAnd, [z_is_minor, y_beats_x]);

        let s_on_x = self.compute(Op::Select, [is_negative[0], z, minus_z]);
        let s_on_z = self.compute(Op::Select, [is_negative[2], minus_x, x]);
        let t_on_y = self.compute(Op::Select, [is_negative[1], minus_z, z]);
        let s_on_xy = self.compute(Op::Select, [y_is_major, x, s_on_x]);
        let s = self.compute(Op::Select, [z_is_major, s_on_z, s_on_xy]);
        let t = self.compute(Op::Select, [y_is_major, t_on_y, minus_y]);

        let (pair, [two, half]) = (self.ty, [2.0, 0.5].map(|value| self.float(ty, value)));
        let major = self.glsl(ty, Glsl::FMax, &[z_size, xy_size]);
        let side = self.compute(Op::FMul, [two, major]);
        let point = [[s, t], [side, side]].map(|parts| self.emit(Op::CompositeConstruct, pair, parts));
        let centred = self.compute(Op::FDiv, point);
        let centre = self.ir.intern(Op::ConstantComposite, pair, [half, half]);
        self.finish(Op::FAdd, [centred, centre]);
    }
}

/// What picks the face of a cube. On a tie, z beats y and y beats x.
struct Direction {
    /// The type of a component.
    ty: Type,
    axes: [Value; 3],
    is_negative: [Value; 3],
    /// The greater of `|x|` and `|y|`.
    xy_size: Value,
    z_size: Value,
    z_is_major: Value,
    y_beats_x: Value,
}
