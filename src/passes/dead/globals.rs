//! Removes the types, constants, variables and descriptions that no code or entry point needs.

use rustc_hash::FxHashSet;

use crate::grammar::{Decoration, Op, ShaderDebugInfo, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section};
use crate::passes::interface::lists::matters_unused;
use crate::support::spare::refill;

/// What stays though nothing uses it.
#[derive(Clone, Copy)]
pub struct Keep {
    /// Variables with a descriptor set or a binding, and push constants.
    pub bindings: bool,
    pub spec_constants: bool,
    /// Every variable in an entry point's interface, and those that are imported, as a kernel's built-ins are.
    pub interface: bool,
    /// Outputs, which the next stage may declare as inputs.
    pub outputs: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unneeded,
    /// Unneeded when the walk came by, so a later need has to queue it.
    Passed,
    Live,
}

/// Marks what the code uses, and then walks the globals backwards, as nearly all use only earlier ones.
#[derive(Default)]
pub struct DeadGlobals {
    /// By instruction.
    states: Vec<State>,
    passed: Vec<Inst>,
    work: Vec<Inst>,
    /// Whether any instruction may have a marker, or a decoration that names an id.
    has_indirect_uses: bool,
}

/// Removes the decoration groups that have no target left. The module must be settled.
#[cold]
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

impl DeadGlobals {
    /// The module must be settled.
    pub fn run(&mut self, ir: &mut Ir, keep: Keep) {
        refill(&mut self.states, ir.inst_limit(), State::Unneeded);
        self.passed.clear();
        self.has_indirect_uses = ir.has_locations() || ir.may_have([Op::DecorateId, Op::MemberDecorateIdEXT]);
        ir.section(Section::Markers).for_each(|marker| self.pass(marker));
        self.find_roots(ir, keep);
        for inst in ir.section_backwards(Section::Globals) {
            if self.is_live(inst) || is_root(ir, inst, keep) {
                self.states[inst.index() as usize] = State::Live;
                self.visit(ir, inst);
            } else {
                self.pass(inst);
            }
        }
        while let Some(inst) = self.work.pop() {
            self.visit(ir, inst);
        }
        for &inst in &self.passed {
            let declared = if ir[inst].op == Op::TypeForwardPointer { ir.def(ir.arg(inst, 0)) } else { inst };
            if !self.is_live(declared) {
                ir.remove(inst);
            }
        }
    }

    fn find_roots(&mut self, ir: &Ir, keep: Keep) {
        for func in ir.functions() {
            ir.for_each_inst(func, |inst| self.visit(ir, inst));
            ir.trailer(func).for_each(|inst| self.visit(ir, inst));
        }
        for section in [Section::Capabilities, Section::Extensions, Section::ExecutionModes, Section::Graphs] {
            ir.section(section).for_each(|inst| self.visit(ir, inst));
        }
        for inst in ir.section(Section::EntryPoints) {
            let model = ir.arg(inst, usize::from(ir[inst].op == Op::ConditionalEntryPointINTEL));
            for id in ir.arg_ids(inst) {
                let is_kept = || {
                    keep.interface
                        || !ir.op_of(id).is_variable()
                        || keep.outputs && ir.arg_of(id, 0) == StorageClass::Output
                };
                if !self.is_live(ir.def(id)) && (is_kept() || matters_unused(ir, id, model)) {
                    self.need(ir.def(id));
                }
            }
        }
    }

    #[inline]
    fn is_live(&self, inst: Inst) -> bool {
        self.states[inst.index() as usize] == State::Live
    }

    fn pass(&mut self, inst: Inst) {
        self.states[inst.index() as usize] = State::Passed;
        self.passed.push(inst);
    }

    #[inline]
    fn need(&mut self, inst: Inst) {
        if std::mem::replace(&mut self.states[inst.index() as usize], State::Live) == State::Passed {
            self.queue(inst);
        }
    }

    #[cold]
    #[inline(never)]
    fn queue(&mut self, inst: Inst) {
        self.work.push(inst);
    }

    #[inline(never)]
    fn visit(&mut self, ir: &Ir, inst: Inst) {
        self.need(ir.def(ir[inst].ty));
        if ir[inst].op.is_ext_inst() {
            self.visit_extended(ir, inst);
        } else {
            // Any other word counts as id 0, which saves a branch.
            let words = ir.args(inst).iter().zip(ir.arg_kinds(inst));
            words.for_each(|(&word, kind)| self.need(ir.def(word * u32::from(kind.is_id()))));
        }
        if self.has_indirect_uses {
            self.visit_indirect(ir, inst);
        }
    }

    #[inline(never)]
    fn visit_extended(&mut self, ir: &Ir, inst: Inst) {
        // A description does not keep a variable.
        let is_weak = ir.is_debug(inst) || ir.block_of(inst) == 0 && ir.is_non_semantic(inst);
        let needed = ir.arg_ids(inst).filter(|&id| !is_weak || ir.op_of(id) != Op::Variable);
        needed.for_each(|id| self.need(ir.def(id)));
    }

    #[inline(never)]
    fn visit_indirect(&mut self, ir: &Ir, inst: Inst) {
        ir.location(inst).markers().into_iter().for_each(|marker| self.need(marker));
        if ir.marks(ir[inst].result).any(Marks::OTHER) {
            let by_id =
                ir.attached(ir[inst].result).filter(|&d| matches!(ir[d].op, Op::DecorateId | Op::MemberDecorateIdEXT));
            for decoration in by_id.filter(|&d| ir[d].op != Op::DecorateId || ir.arg(d, 1) != Decoration::CounterBuffer)
            {
                ir.arg_ids(decoration).for_each(|id| self.need(ir.def(id)));
            }
        }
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
            let is_linked = || ir.has_decoration(id, Decoration::LinkageAttributes);
            !is_found_by_id || keep.bindings && is_bound() || keep.interface && is_linked() || ir.is_exported(id)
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
