//! Removes the types, constants, variables and descriptions that no code or entry point needs.

use rustc_hash::FxHashSet;

use super::mark::{self, Moment};
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, ForwardPointer};
use crate::ir::{Decoration, ExecutionModel, Id, Inst, Ir, Marks, Operand, Section, ShaderDebugInfo, StorageClass};
use crate::passes::Keep;
use crate::passes::interface::lists::matters_unused;
use crate::support::tables::Table;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unneeded,
    /// Unneeded when the walk came by, so a later need has to queue it.
    Passed,
    Live,
}

/// The marks of dead-code removal, if those since this moment show just what the code now uses.
pub type Known<'a> = (&'a mark::Marks, Moment);

/// Marks what the code uses, and then walks the globals backwards, as nearly all use only earlier ones.
#[derive(Default)]
pub struct DeadGlobals {
    states: Table<Inst, State>,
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
        let group_of = |inst: Inst| ir.operand::<Id>(inst, 0);
        let used: FxHashSet<Id> = of_kind(&[Op::GroupDecorate, Op::GroupMemberDecorate]).filter_map(group_of).collect();
        unused.retain(|&group| !used.contains(&ir[group].id()));
    }
    unused.into_iter().for_each(|group| ir.remove(group));
}

impl DeadGlobals {
    /// The module must be settled. `known` may save a walk.
    pub fn run(&mut self, ir: &mut Ir, keep: Keep, known: Option<Known>) {
        self.passed.clear();
        self.has_indirect_uses = ir.has_locations() || ir.may_have([Op::DecorateId, Op::MemberDecorateIdEXT]);
        match known.filter(|_| !self.has_indirect_uses && !ir.has_descriptions()) {
            Some((marks, moment)) => {
                let touched = marks.touched_since(moment).take(ir.inst_limit());
                self.states.reset_to(touched.map(|is_used| if is_used { State::Live } else { State::Unneeded }));
                self.states.grow(ir.inst_limit(), State::Unneeded);
                for func in ir.functions() {
                    self.visit(ir, ir.function_def(func));
                    ir.params(func).for_each(|inst| self.visit(ir, inst));
                }
            }
            None => self.walk_code(ir),
        }
        self.find_roots(ir, keep);
        for inst in ir.section_backwards(Section::Globals) {
            if self.is_live(inst) || is_root(ir, inst, keep) {
                self.states[inst] = State::Live;
                self.visit(ir, inst);
            } else {
                self.pass(inst);
            }
        }
        while let Some(inst) = self.work.pop() {
            self.visit(ir, inst);
        }
        for &inst in &self.passed {
            let declared = ForwardPointer::at(ir, inst).map_or(inst, |forward| ir.def(forward.pointer));
            if !self.is_live(declared) {
                ir.remove(inst);
            }
        }
    }

    #[inline(never)]
    fn walk_code(&mut self, ir: &Ir) {
        self.states.reset(ir.inst_limit(), State::Unneeded);
        ir.section(Section::Markers).for_each(|marker| self.pass(marker));
        for func in ir.functions() {
            ir.for_each_inst(func, |inst| self.visit(ir, inst));
        }
    }

    fn find_roots(&mut self, ir: &Ir, keep: Keep) {
        ir.functions().for_each(|func| ir.trailer(func).for_each(|inst| self.visit(ir, inst)));
        for section in [Section::Capabilities, Section::Extensions, Section::ExecutionModes, Section::Graphs] {
            ir.section(section).for_each(|inst| self.visit(ir, inst));
        }
        for inst in ir.section(Section::EntryPoints) {
            let model: Option<ExecutionModel> =
                ir.operand(inst, usize::from(ir[inst].op == Op::ConditionalEntryPointINTEL));
            let is_kept = |variable: AnyVariable| {
                keep.interface
                    || keep.outputs && variable.class == StorageClass::Output
                    || model.is_some_and(|model| matters_unused(ir, variable.result, model))
            };
            for id in ir.ids(inst) {
                if !self.is_live(ir.def(id)) && AnyVariable::of(ir, id).is_none_or(is_kept) {
                    self.need(ir.def(id));
                }
            }
        }
    }

    #[inline]
    fn is_live(&self, inst: Inst) -> bool {
        self.states[inst] == State::Live
    }

    fn pass(&mut self, inst: Inst) {
        self.states[inst] = State::Passed;
        self.passed.push(inst);
    }

    #[inline]
    fn need(&mut self, inst: Inst) {
        if std::mem::replace(&mut self.states[inst], State::Live) == State::Passed {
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
        // A missing type, and a word that is no id, count as id 0, which nothing defines. That saves two branches.
        let def_of = |word: u32| ir.def(Id::from_word(word));
        self.need(def_of(ir[inst].ty().map_or(0, Operand::word)));
        if ir[inst].op.is_ext_inst() {
            self.visit_extended(ir, inst);
        } else {
            let words = ir.words(inst).iter().zip(ir.kinds(inst));
            words.for_each(|(&word, kind)| self.need(def_of(word * u32::from(kind.is_id()))));
        }
        if self.has_indirect_uses {
            self.visit_indirect(ir, inst);
        }
    }

    #[inline(never)]
    fn visit_extended(&mut self, ir: &Ir, inst: Inst) {
        // A description does not keep a variable.
        let is_weak = ir.is_debug(inst) || ir.block_of(inst).is_none() && ir.is_non_semantic(inst);
        let needed = ir.ids(inst).filter(|&id| !is_weak || ir.op_of(id) != Op::Variable);
        needed.for_each(|id| self.need(ir.def(id)));
    }

    #[inline(never)]
    fn visit_indirect(&mut self, ir: &Ir, inst: Inst) {
        ir.location(inst).markers().into_iter().flatten().for_each(|marker| self.need(marker));
        if ir.result_marks(inst).intersects(Marks::OTHER) {
            for decorated in ir.decorations(ir[inst].id()) {
                let op = ir[decorated.inst].op;
                if op == Op::MemberDecorateIdEXT
                    || op == Op::DecorateId && decorated.decoration != Decoration::CounterBuffer
                {
                    ir.ids(decorated.inst).for_each(|id| self.need(ir.def(id)));
                }
            }
        }
    }
}

/// Whether a global stays though nothing uses it.
#[inline(never)]
pub fn is_root(ir: &Ir, inst: Inst, keep: Keep) -> bool {
    match ir[inst].op {
        Op::Variable | Op::UntypedVariableKHR => {
            AnyVariable::at(ir, inst).is_none_or(|variable| is_wanted_outside(ir, variable, keep))
        }
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => ir.debug_op(inst).is_none_or(is_described_by_itself),
        Op::Undef | Op::TypeForwardPointer | Op::Nop => false,
        op if op.is_constant() => {
            ir.result_marks(inst).intersects(Marks::BUILT_IN)
                || keep.spec_constants && ir[inst].result().is_some_and(|id| ir.has_decoration(id, Decoration::SpecId))
                || ir.is_continued(inst)
        }
        op => !op.is_type() || ir.is_continued(inst),
    }
}

fn is_wanted_outside(ir: &Ir, AnyVariable { result, class, .. }: AnyVariable, keep: Keep) -> bool {
    use StorageClass as Class;
    let has = |decoration: Decoration| ir.has_decoration(result, decoration);
    let is_bound = || has(Decoration::Binding) || has(Decoration::DescriptorSet) || class == Class::PushConstant;
    // Other classes, such as ray payloads, are found by location or by position.
    let is_found_by_id = matches!(
        class,
        Class::UniformConstant
            | Class::Input
            | Class::Uniform
            | Class::Output
            | Class::Workgroup
            | Class::CrossWorkgroup
            | Class::Private
            | Class::PushConstant
            | Class::AtomicCounter
            | Class::StorageBuffer
    );
    !is_found_by_id
        || keep.bindings && is_bound()
        || keep.interface && has(Decoration::LinkageAttributes)
        || ir.is_exported(result)
}

/// Whether a debug instruction says something though no other refers to it.
fn is_described_by_itself(op: ShaderDebugInfo) -> bool {
    use ShaderDebugInfo as Debug;
    matches!(
        op,
        Debug::DebugCompilationUnit
            | Debug::DebugGlobalVariable
            | Debug::DebugMacroDef
            | Debug::DebugMacroUndef
            | Debug::DebugImportedEntity
            | Debug::DebugSource
            | Debug::DebugSourceContinued
            | Debug::DebugBuildIdentifier
            | Debug::DebugStoragePath
            | Debug::DebugEntryPoint
    )
}
