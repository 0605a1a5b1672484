//! Removes the types, constants, variables and descriptions that no code or entry point needs.

use rustc_hash::FxHashSet;

use crate::buffer::Buffer;
use crate::grammar::{BuiltIn, Decoration, LinkageType, Op, ShaderDebugInfo, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section};

/// What stays though nothing uses it.
#[derive(Clone, Copy)]
pub struct Keep {
    /// Variables with a descriptor set or a binding, and push constants.
    pub bindings: bool,
    pub spec_constants: bool,
    /// Every variable in an entry point's interface.
    pub interface: bool,
    /// Outputs, which the next stage may declare as inputs.
    pub outputs: bool,
}

struct Marker<'a> {
    ir: &'a Ir,
    is_live: Buffer<bool>,
    work: Vec<Inst>,
    has_locations: bool,
}

/// The module must be settled.
pub fn remove(ir: &mut Ir, keep: Keep) {
    let is_live = Buffer::filled(false, ir.inst_limit());
    let mut marker = Marker { ir, is_live, work: Vec::with_capacity(64), has_locations: ir.has_locations() };
    marker.find_roots(keep);
    let mut is_live = marker.is_live;
    for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op == Op::TypeForwardPointer) {
        is_live[inst.index() as usize] = is_live[ir.def(ir.arg(inst, 0)).index() as usize];
    }
    for section in [Section::Globals, Section::Markers] {
        let mut cursor = ir.section_cursor(section);
        while let Some(inst) = cursor.next(ir) {
            if !is_live[inst.index() as usize] {
                ir.remove(inst);
            }
        }
    }
}

/// Removes the decoration groups that have no target left. The module must be settled.
pub fn remove_groups(ir: &mut Ir) {
    let of_kind = |ops: &'static [Op]| ir.section(Section::Annotations).filter(|&inst| ops.contains(&ir[inst].op));
    let mut unused: Vec<Inst> = of_kind(&[Op::DecorationGroup]).collect();
    if !unused.is_empty() {
        let used: FxHashSet<Id> =
            of_kind(&[Op::GroupDecorate, Op::GroupMemberDecorate]).map(|inst| ir.arg(inst, 0)).collect();
        unused.retain(|&group| !used.contains(&ir[group].result));
    }
    unused.into_iter().for_each(|group| ir.remove(group));
}

impl Marker<'_> {
    fn find_roots(&mut self, keep: Keep) {
        let ir = self.ir;
        for func in ir.functions() {
            ir.function_insts(func).chain(ir.trailer(func)).for_each(|inst| self.need_now(inst));
        }
        for inst in ir.section(Section::ExecutionModes).chain(ir.section(Section::Graphs)) {
            self.need_now(inst);
        }
        for inst in ir.section(Section::EntryPoints) {
            for id in ir.arg_ids(inst) {
                let is_variable = matches!(ir.op_of(id), Op::Variable | Op::UntypedVariableKHR);
                if keep.interface || !is_variable || is_visible(ir, id, keep) {
                    self.need(ir.def(id));
                }
            }
        }
        let conditions = ir.section(Section::Capabilities).chain(ir.section(Section::Extensions));
        conditions.flat_map(|inst| ir.arg_ids(inst)).for_each(|id| self.need(ir.def(id)));
        for inst in ir.section(Section::Globals).filter(|&inst| is_root(ir, inst, keep)) {
            self.need(inst);
        }
        while let Some(inst) = self.work.pop() {
            self.visit(inst);
        }
    }

    #[inline]
    fn need(&mut self, inst: Inst) {
        if !std::mem::replace(&mut self.is_live[inst.index() as usize], true) {
            self.work.push(inst);
        }
    }

    #[inline]
    fn need_now(&mut self, inst: Inst) {
        self.is_live[inst.index() as usize] = true;
        self.visit(inst);
    }

    #[inline(always)]
    fn visit(&mut self, inst: Inst) {
        let ir = self.ir;
        let data = &ir[inst];
        self.need(ir.def(data.ty));
        // A description does not keep a variable.
        let is_weak =
            data.op.is_ext_inst() && (ir.is_debug(inst) || ir.block_of(inst) == 0 && ir.is_non_semantic(inst));
        for (&id, kind) in ir.args(inst).iter().zip(ir.arg_kinds(inst)) {
            if kind.is_id() && !(is_weak && ir.op_of(id) == Op::Variable) {
                self.need(ir.def(id));
            }
        }
        if self.has_locations {
            ir.location(inst).markers().into_iter().for_each(|marker| self.need(marker));
        }
        if ir.marks(data.result).any(Marks::OTHER) {
            let by_id =
                ir.attached(data.result).filter(|&d| matches!(ir[d].op, Op::DecorateId | Op::MemberDecorateIdEXT));
            for decoration in by_id.filter(|&d| ir[d].op != Op::DecorateId || ir.arg(d, 1) != Decoration::CounterBuffer)
            {
                ir.arg_ids(decoration).for_each(|id| self.need(ir.def(id)));
            }
        }
    }
}

/// Whether an interface variable matters by being listed.
fn is_visible(ir: &Ir, variable: Id, keep: Keep) -> bool {
    match ir.arg_of(variable, 0) {
        StorageClass::Output => keep.outputs || ir.arg_count(ir.def(variable)) > 1,
        // These turn on shading for each sample.
        StorageClass::Input => {
            matches!(
                ir.decoration_value(variable, Decoration::BuiltIn),
                Some(BuiltIn::SampleId | BuiltIn::SamplePosition)
            ) || ir.has_decoration(variable, Decoration::Sample)
        }
        _ => false,
    }
}

fn is_root(ir: &Ir, inst: Inst, keep: Keep) -> bool {
    use StorageClass::*;
    let (op, id) = (ir[inst].op, ir[inst].result);
    match op {
        Op::Variable | Op::UntypedVariableKHR => {
            let is_bound = || {
                ir.has_decoration(id, Decoration::Binding)
                    || ir.has_decoration(id, Decoration::DescriptorSet)
                    || ir.arg(inst, 0) == PushConstant
            };
            let linkage = ir.decoration(id, Decoration::LinkageAttributes).and_then(|values| values.last());
            // Other classes, such as ray payloads, are found by location or by position.
            let is_found_by_id = matches!(
                ir.arg(inst, 0),
                UniformConstant
                    | Input
                    | Uniform
                    | Output
                    | Workgroup
                    | CrossWorkgroup
                    | Private
                    | PushConstant
                    | AtomicCounter
                    | StorageBuffer
            );
            !is_found_by_id || keep.bindings && is_bound() || linkage.is_some_and(|&kind| kind != LinkageType::Import)
        }
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => ir.debug_op(inst).is_none_or(is_described_by_itself),
        Op::Undef | Op::TypeForwardPointer | Op::Nop => false,
        _ if op.is_constant() => {
            ir.marks(id).any(Marks::BUILT_IN)
                || keep.spec_constants && ir.has_decoration(id, Decoration::SpecId)
                || ir.is_continued(inst)
        }
        _ => !op.is_type() || ir.is_continued(inst),
    }
}

/// Whether a debug instruction says something though no other refers to it.
fn is_described_by_itself(number: u32) -> bool {
    use ShaderDebugInfo::*;
    matches!(
        number,
        DebugCompilationUnit
            | DebugGlobalVariable
            | DebugMacroDef
            | DebugMacroUndef
            | DebugImportedEntity
            | DebugSource
            | DebugSourceContinued
            | DebugBuildIdentifier
            | DebugStoragePath
            | DebugEntryPoint
    )
}
