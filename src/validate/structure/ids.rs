//! Every id operand is defined, before its use unless it may refer forward, and is the sort of thing that its user takes.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::layout::Routine;
use super::requirements::Requirements;
use crate::binary::IdMap;
use crate::grammar::{ClDebugInfo, Class};
use crate::validate::prelude::*;

/// The uses that a later phase judges, as places in `Validator::insts`: the definition, then the user.
#[derive(Default)]
pub struct Uses {
    /// Those of a function's ids that are not plainly dominated by their definition. Phis are left out.
    pub distant: Vec<(u32, u32)>,
    /// Those of a function or a function type by an instruction that cannot take one.
    pub misplaced: Vec<(u32, u32)>,
}

/// In [`Ids::usable_until`]: a type other than a function type. No use of a defined id comes this early.
const TYPE: u32 = 1;

pub struct Ids {
    /// For each plain value defined so far, the end of the instructions that it plainly dominates.
    /// Id 0 stands for an operand that is no id, so it is always usable.
    usable_until: IdMap<u32>,
    /// That end, for a value defined here.
    scope_end: u32,
    uses: Uses,
    undefined: Vec<Id>,
    forward_pointers: rustc_hash::FxHashSet<Id>,
    /// Where the current function's parameters and first block are. They dominate all the rest of it.
    entry: Range<u32>,
    /// Where the current block starts.
    block_start: u32,
    /// Where the first function starts, once it has.
    functions_start: u32,
}

impl Ids {
    pub fn new(v: &Validator) -> Ids {
        let (mut usable_until, mut distant) = (v.module.reuse_id_map(v.kept.by_id.take()), v.kept.pairs.take());
        usable_until.set(0, u32::MAX);
        distant.clear();
        Ids {
            usable_until,
            scope_end: u32::MAX,
            uses: Uses { distant, misplaced: Vec::new() },
            undefined: Vec::new(),
            forward_pointers: Default::default(),
            entry: 0..0,
            block_start: 0,
            functions_start: 0,
        }
    }

    #[inline]
    pub fn check(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        match inst.op {
            Op::Function | Op::Label => self.start(v, inst),
            Op::TypeForwardPointer => drop(self.forward_pointers.insert(v.arg(inst, 0))),
            Op::FunctionCall if v.function_of(inst).is_none() => {
                fail!(v, inst, InvalidLayout, "OpFunctionCall must be inside a function")
            }
            Op::ExtInstWithForwardRefsKHR => check_forward_extended(v, inst)?,
            _ => {}
        }
        if inst.ty != 0 && self.usable_until.get(inst.ty) != TYPE {
            self.check_result_type(v, inst)?;
        }
        for (at, (&id, &kind)) in v.args(inst).iter().zip(v.module.arg_kinds(inst)).enumerate() {
            if kind.is_id() && self.usable_until.get(id) <= plain_after(inst) {
                self.check_operand(v, inst, at, id)?;
            }
        }
        let scope_end = if is_non_semantic(v, inst) { 0 } else { self.scope_end };
        self.usable_until.set(inst.result, usable_until(inst, scope_end));
        Ok(())
    }

    /// Does the work of the whole phase for the leading `insts` that are routine, use only plain values in scope, and
    /// need nothing new. Returns the others. It joins tests without branching, as operands follow no pattern.
    #[inline(never)]
    pub fn skip_plain<'a>(
        &mut self,
        v: &Validator,
        insts: &'a [Inst],
        routine: Routine,
        needs: &Requirements,
    ) -> &'a [Inst] {
        // The table ends at the header's bound or before it.
        let (table, scope_end) = (self.usable_until.dense_mut(), self.scope_end);
        let (words, kinds) = (&v.module.words[..], &v.module.kinds[..v.module.words.len()]);
        let is_plain = |inst: &&Inst| {
            if !routine.has(inst.op) || !needs.is_settled(inst.op) {
                return false;
            }
            let until = |id: Id| {
                table.get(id as usize).copied().unwrap_or_else(|| {
                    std::hint::cold_path();
                    0
                })
            };
            let (mut holds, after) = ((inst.ty == 0) | (until(inst.ty) == TYPE), plain_after(inst));
            // The reader has checked an extended instruction's set.
            let Range { start, end } = inst.arg_range();
            let start = start + usize::from(inst.op == Op::ExtInst);
            for (&word, &kind) in words[start..end].iter().zip(&kinds[start..end]) {
                holds &=
                    needs.is_settled_operand(kind, word) & (until(select_unpredictable(kind.is_id(), word, 0)) > after);
            }
            let Some(result) = table.get_mut(inst.result as usize).filter(|_| holds) else { return false };
            *result = usable_until(inst, scope_end);
            true
        };
        &insts[insts.iter().take_while(is_plain).count()..]
    }

    #[inline(never)]
    fn check_result_type(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        match v.def(inst.ty).filter(|def| def.index < inst.index) {
            Some(def) if def.op == Op::TypeFunction => self.uses.misplaced.push((def.index, inst.index)),
            Some(_) => fail!(v, inst, InvalidId, "the result type %{} is not a type", inst.ty),
            None => fail!(v, inst, InvalidId, "the result type %{} is not defined before its use", inst.ty),
        }
        Ok(())
    }

    /// Operand `at` is `id`, which is not a plain value in scope.
    #[inline(always)]
    fn check_operand(&mut self, v: &Validator, inst: &Inst, at: usize, id: Id) -> Result<()> {
        // Every module has these, and they break no rule. They are joined without branching, as they are few.
        let is_usual = v.def(id).is_some_and(|def| {
            let is_listed =
                matches!(inst.op, Op::EntryPoint | Op::ExecutionMode) & matches!(def.op, Op::Function | Op::Variable);
            let is_signature = (inst.op == Op::Function) & (def.op == Op::TypeFunction);
            is_listed & (def.index > inst.index) & (self.block_start == 0)
                | is_signature & (def.index < self.functions_start)
        });
        if is_usual { Ok(()) } else { self.check_any_operand(v, inst, at, id) }
    }

    #[inline(never)]
    fn check_any_operand(&mut self, v: &Validator, inst: &Inst, at: usize, id: Id) -> Result<()> {
        let names_it = matches!(inst.op, Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate);
        match v.def(id) {
            Some(def) if def.index < inst.index => {
                self.check_earlier(v, inst, def)?;
                if def.index < self.block_start && def.index > self.functions_start && !self.entry.contains(&def.index)
                {
                    self.note_distant(inst, def);
                }
                Ok(())
            }
            Some(_) if names_it => Ok(()),
            def => self.check_forward(v, inst, at, id, def),
        }
    }

    fn start(&mut self, v: &Validator, inst: &Inst) {
        self.block_start = inst.index;
        let Some(function) = v.function_of(inst) else { return };
        if inst.op == Op::Function {
            let first_block = v.blocks[function.blocks.clone()].first();
            self.entry = inst.index..first_block.map_or(function.insts.end, |block| block.insts.end) as u32;
            self.functions_start = v.functions[0].insts.start as u32;
            self.scope_end = function.insts.end as u32;
        } else if !self.entry.contains(&inst.index) {
            self.scope_end = v.blocks[v.block_of(inst) as usize].insts.end as u32;
        }
    }

    fn note_distant(&mut self, inst: &Inst, def: &Inst) {
        let is_edge = def.op == Op::Label && takes_labels(inst.op);
        if inst.op != Op::Phi && def.op != Op::Function && !is_edge {
            self.uses.distant.push((def.index, inst.index));
        }
    }

    fn check_earlier(&mut self, v: &Validator, inst: &Inst, def: &Inst) -> Result<()> {
        let (op, id) = (inst.op, def.result);
        if def.ty == 0 {
            if def.op.is_type() {
                require!(v, inst, takes_types(v, inst), InvalidId, "%{id} is a type, but {op} needs a value here");
            } else {
                let is_alias =
                    matches!(def.op, Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL);
                let allowed = def.op == Op::String
                    || takes_labels(op)
                    || op.is_ext_inst()
                    || op == Op::GraphEntryPointARM
                    || is_alias
                    || takes_types(v, inst);
                require!(v, inst, allowed, InvalidId, "%{id} is an {}, but {op} needs a value here", def.op);
            }
        } else if is_non_semantic(v, def) {
            require!(
                v,
                inst,
                is_non_semantic(v, inst),
                InvalidId,
                "%{id} is non-semantic, so only non-semantic instructions may use it"
            );
        }
        self.note_misplaced(v, inst, def);
        Ok(())
    }

    fn note_misplaced(&mut self, v: &Validator, inst: &Inst, def: &Inst) {
        let allowed = match def.op {
            Op::Function => takes_functions(inst.op),
            Op::TypeFunction => {
                matches!(inst.op, Op::Function | Op::AsmINTEL)
                    || (inst.op == Op::TypePointer && v.has(Capability::FunctionPointersINTEL))
            }
            _ => true,
        };
        if !allowed && !describes(v, inst) {
            self.uses.misplaced.push((def.index, inst.index));
        }
    }

    /// Operand `at` is `id`, which is defined by `inst` itself, later, or never.
    fn check_forward(&mut self, v: &Validator, inst: &Inst, at: usize, id: Id, def: Option<&Inst>) -> Result<()> {
        let allowed =
            if inst.op.is_type() { self.forward_pointers.contains(&id) } else { may_refer_forward(v, inst, at) };
        match def {
            Some(_) if !allowed => fail!(v, inst, InvalidId, "%{id} is used before its definition"),
            None if !allowed => fail!(v, inst, InvalidId, "%{id} is used, but never defined"),
            Some(def) => {
                self.note_misplaced(v, inst, def);
                if self.block_start != 0 {
                    self.note_distant(inst, def);
                }
            }
            None => self.undefined.push(id),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn finish(mut self, v: &Validator) -> Result<Uses> {
        if !self.undefined.is_empty() {
            std::hint::cold_path();
            self.undefined.sort_unstable();
            self.undefined.dedup();
            let ids: Vec<_> = self.undefined.iter().take(20).map(|id| format!("%{id}")).collect();
            let more = if self.undefined.len() > ids.len() { " and more" } else { "" };
            fail!(v, None, InvalidId, "these ids are used, but never defined: {}{more}", ids.join(", "));
        }
        self.uses.misplaced.sort_unstable();
        v.kept.by_id.set(self.usable_until);
        Ok(self.uses)
    }
}

/// An operand of `inst` needs no closer look if it is usable past this. A type may use types and values alike, and if it
/// is inside a function it is about to fail for that.
#[inline(always)]
fn plain_after(inst: &Inst) -> u32 {
    select_unpredictable(inst.op.is_type(), 0, inst.index)
}

/// The entry of [`Ids::usable_until`] for the result of `inst`.
#[inline(always)]
fn usable_until(inst: &Inst, scope_end: u32) -> u32 {
    let if_no_value = TYPE * u32::from(inst.op.is_type() & (inst.op != Op::TypeFunction));
    let until = select_unpredictable((inst.ty != 0) & (inst.op != Op::Function), scope_end, if_no_value);
    select_unpredictable(inst.result == 0, u32::MAX, until)
}

/// As [`Ids::skip_plain`], for instructions that only name or decorate an id that is defined later.
#[inline(never)]
pub fn skip_plain_descriptions<'a>(
    v: &Validator,
    insts: &'a [Inst],
    routine: Routine,
    needs: &Requirements,
) -> &'a [Inst] {
    let has_plain_literals = |inst: &Inst| {
        let mut operands = v.args(inst)[1..].iter().zip(&v.module.arg_kinds(inst)[1..]);
        operands.all(|(&word, &kind)| !kind.is_id() && needs.is_settled_operand(kind, word))
    };
    let is_plain = |inst: &&Inst| {
        let is_usual = match inst.op {
            Op::Name | Op::MemberName => true,
            Op::Decorate | Op::MemberDecorate => has_plain_literals(inst),
            _ => false,
        };
        is_usual && routine.has(inst.op) && v.def(v.arg(inst, 0)).is_some_and(|def| def.index > inst.index)
    };
    &insts[insts.iter().take_while(is_plain).count()..]
}

fn check_forward_extended(v: &Validator, inst: &Inst) -> Result<()> {
    require!(v, inst, is_non_semantic(v, inst), InvalidData, "only a non-semantic instruction can be an {}", inst.op);
    let refers_forward = v.module.arg_ids(inst).any(|id| v.def(id).is_none_or(|def| def.index >= inst.index));
    require!(v, inst, refers_forward, InvalidId, "{} has no forward reference, so it must be an OpExtInst", inst.op);
    Ok(())
}

fn is_non_semantic(v: &Validator, inst: &Inst) -> bool {
    v.ext_inst(inst).is_some_and(|(set, _)| set.is_non_semantic())
}

/// Whether the instruction only says something about its operands, which can therefore be anything.
fn describes(v: &Validator, inst: &Inst) -> bool {
    matches!(inst.op.class(), Class::Debug | Class::Annotation) || v.is_non_semantic_or_debug(inst)
}

fn takes_labels(op: Op) -> bool {
    op.is_branch() || matches!(op, Op::Phi | Op::SelectionMerge | Op::LoopMerge)
}

fn takes_types(v: &Validator, inst: &Inst) -> bool {
    let op = if inst.op == Op::SpecConstantOp { Op::from_code(v.arg(inst, 0)).unwrap_or(Op::Nop) } else { inst.op };
    op.is_type()
        || matches!(
            op,
            Op::Function
                | Op::TypeStructContinuedINTEL
                | Op::CooperativeMatrixLengthNV
                | Op::CooperativeMatrixLengthKHR
                | Op::UntypedVariableKHR
                | Op::UntypedAccessChainKHR
                | Op::UntypedInBoundsAccessChainKHR
                | Op::UntypedPtrAccessChainKHR
                | Op::UntypedInBoundsPtrAccessChainKHR
                | Op::UntypedArrayLengthKHR
                | Op::UntypedImageTexelPointerEXT
                | Op::ConstantSizeOfEXT
                | Op::SizeOf
                | Op::AbortKHR
                | Op::AsmINTEL
                | Op::NodePayloadArrayLengthAMDX
                | Op::IsNodePayloadValidAMDX
        )
        || describes(v, inst)
}

/// The operand that names a function, for the instructions that call one or ask about one.
fn callee_operand(op: Op) -> Option<usize> {
    match op {
        Op::FunctionCall
        | Op::ConstantFunctionPointerINTEL
        | Op::TaskSequenceCreateALTERA
        | Op::GetKernelWorkGroupSize
        | Op::GetKernelPreferredWorkGroupSizeMultiple
        | Op::GetKernelMaxNumSubgroups => Some(0),
        Op::GetKernelNDrangeSubGroupCount
        | Op::GetKernelNDrangeMaxSubGroupSize
        | Op::GetKernelLocalSizeForSubgroupCount
        | Op::CooperativeMatrixPerElementOpEXT => Some(1),
        Op::CooperativeMatrixReduceEXT => Some(2),
        Op::EnqueueKernel => Some(6),
        _ => None,
    }
}

fn takes_functions(op: Op) -> bool {
    callee_operand(op).is_some()
        || op.class() == Class::ModeSetting
        || matches!(op, Op::CooperativeMatrixLoadTensorNV | Op::ConditionalEntryPointINTEL)
}

fn may_refer_forward(v: &Validator, inst: &Inst, at: usize) -> bool {
    match inst.op {
        Op::GroupDecorate | Op::GroupMemberDecorate | Op::BranchConditional | Op::Switch => at > 0,
        Op::Name
        | Op::MemberName
        | Op::EntryPoint
        | Op::ExecutionMode
        | Op::ExecutionModeId
        | Op::GraphEntryPointARM
        | Op::ConditionalEntryPointINTEL
        | Op::ConditionalCapabilityINTEL
        | Op::ConditionalExtensionINTEL
        | Op::TypeForwardPointer
        | Op::ExtInstWithForwardRefsKHR => true,
        // The decode functions follow memory operands of any length.
        Op::CooperativeMatrixLoadTensorNV => at > 4,
        Op::ExtInst => match v.ext_inst(inst) {
            Some((ExtSet::DebugInfo | ExtSet::ClDebugInfo, ClDebugInfo::DebugFunction)) => at == 11,
            Some((ExtSet::DebugInfo, ClDebugInfo::DebugTypeComposite)) => at >= 10,
            Some((ExtSet::ClDebugInfo, ClDebugInfo::DebugTypeComposite)) => at >= 11,
            _ => false,
        },
        op => op.is_annotation() || takes_labels(op) || callee_operand(op) == Some(at),
    }
}
