//! The operands of phis, merges and terminators.

use super::{Cfg, block_named, label, name, targets, terminator};
use crate::grammar::LoopControl;
use crate::support::spare::refill;
use crate::validate::prelude::*;

/// The rules that are checked as soon as a merge or a terminator is met, before any operand's type.
pub struct Declarations {
    is_merge: Vec<bool>,
}

impl Declarations {
    pub fn new(v: &Validator) -> Declarations {
        let mut is_merge = v.kept.flags.take();
        refill(&mut is_merge, v.blocks.len(), false);
        Declarations { is_merge }
    }

    pub fn finish(self, v: &Validator) {
        v.kept.flags.set(self.is_merge);
    }

    #[inline]
    pub fn check(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        match inst.op {
            Op::SelectionMerge | Op::LoopMerge | Op::Branch | Op::BranchConditional | Op::Switch | Op::Return => {
                v.function_of(inst).map_or(Ok(()), |function| self.check_in(v, function, inst))
            }
            _ => Ok(()),
        }
    }

    fn check_in(&mut self, v: &Validator, function: &Function, inst: &Inst) -> Result<()> {
        let start = &v.insts[function.insts.start];
        if inst.op == Op::Return {
            require!(
                v,
                inst,
                v.ty(start.ty).is_void(),
                InvalidCfg,
                "the function returns %{}, so it needs OpReturnValue",
                start.ty
            );
        } else if inst.op.is_branch() {
            let (first, from) = (name(v, function.blocks.start as u32), name(v, v.block_of(inst)));
            let returns_to_start = targets(v, inst).any(|to| to == first);
            require!(
                v,
                start,
                !returns_to_start,
                InvalidCfg,
                "%{from} branches to %{first}, which is its function's first block"
            );
        } else if let Some(is_merge) = self.is_merge.get_mut(block_named(v, v.arg(inst, 0)) as usize) {
            let is_taken = std::mem::replace(is_merge, true);
            require!(v, start, !is_taken, InvalidCfg, "%{} is the merge block of two headers", v.arg(inst, 0));
        }
        Ok(())
    }
}

#[inline]
pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    use ExecutionModel::Fragment;
    let op = inst.op;
    match op {
        Op::Branch => return check_targets(v, inst),
        Op::BranchConditional => return check_conditional(v, inst),
        Op::Switch => return check_targets(v, inst),
        Op::LoopMerge => return check_loop_merge(v, inst),
        Op::ReturnValue => return check_return_value(v, inst),
        Op::LifetimeStart | Op::LifetimeStop => return check_lifetime(v, inst),
        Op::AbortKHR => {
            let (declared, found) = (v.arg(inst, 0), v.arg_type(inst, 1).id);
            let matches = v.logically_match(declared, found);
            require!(
                v,
                inst,
                matches,
                InvalidId,
                "the message is a %{found}, which does not logically match %{declared}"
            );
        }
        Op::Kill | Op::TerminateInvocation => {
            limit!(v, inst, |entry| entry.model == Fragment, "{op} is only for Fragment shaders")
        }
        _ => {}
    }
    Ok(())
}

fn check_label(v: &Validator, inst: &Inst, id: Id, role: &str) -> Result<()> {
    require!(
        v,
        inst,
        v.op_of(id) == Op::Label,
        InvalidId,
        "the {role} %{id} must be a label, but is an {}",
        v.op_of(id)
    );
    Ok(())
}

fn check_targets(v: &Validator, inst: &Inst) -> Result<()> {
    let selector = v.arg(inst, 0);
    require!(
        v,
        inst,
        inst.op != Op::Switch || v.type_of(selector).is_int(),
        InvalidId,
        "the selector %{selector} must be an integer scalar"
    );
    targets(v, inst).try_for_each(|target| check_label(v, inst, target, "branch target"))
}

fn check_conditional(v: &Validator, inst: &Inst) -> Result<()> {
    let ([condition, if_true, if_false], weights) = (v.operands(inst), v.args(inst).len() - 3);
    require!(
        v,
        inst,
        matches!(weights, 0 | 2),
        InvalidId,
        "a conditional branch has two weights or none, not {weights}"
    );
    require!(v, inst, v.type_of(condition).is_bool(), InvalidId, "the condition %{condition} must be a Boolean scalar");
    check_targets(v, inst)?;
    require!(
        v,
        inst,
        if_true != if_false || v.version < version(1, 6),
        InvalidId,
        "from SPIR-V 1.6 on, the two targets must differ"
    );
    Ok(())
}

fn check_loop_merge(v: &Validator, inst: &Inst) -> Result<()> {
    use LoopControl::{
        DependencyLength, DontUnroll, IterationMultiple, MaxIterations, MinIterations, PartialCount, PeelCount, Unroll,
    };
    let [merge, continue_target, control] = v.operands(inst);
    check_label(v, inst, merge, "merge block")?;
    require!(
        v,
        inst,
        merge != name(v, v.block_of(inst)),
        InvalidId,
        "the loop header %{merge} cannot be its own merge block"
    );
    check_label(v, inst, continue_target, "continue target")?;
    require!(
        v,
        inst,
        merge != continue_target,
        InvalidId,
        "%{merge} cannot be both the merge block and the continue target"
    );
    for unrolling in [Unroll, PeelCount, PartialCount] {
        let conflicts = control & DontUnroll != 0 && control & unrolling != 0;
        require!(
            v,
            inst,
            !conflicts,
            InvalidData,
            "DontUnroll conflicts with {}",
            Kind::LoopControl.name_of(unrolling)
        );
    }
    if control & IterationMultiple != 0 {
        let at = 3 + (control & (DependencyLength | MinIterations | MaxIterations)).count_ones() as usize;
        require!(v, inst, v.arg(inst, at) != 0, InvalidData, "IterationMultiple must be at least 1");
    }
    Ok(())
}

fn check_return_value(v: &Validator, inst: &Inst) -> Result<()> {
    let (value, ty) = (v.arg(inst, 0), v.arg_type(inst, 0));
    require!(v, inst, ty.exists() && !ty.is_void(), InvalidId, "%{value} has no value to return");
    if ty.is_pointer() && v.addressing_model == AddressingModel::Logical && !v.relaxes_logical_pointers() {
        let allowed = v.has(Capability::VariablePointersStorageBuffer);
        require!(
            v,
            inst,
            allowed,
            InvalidId,
            "with Logical addressing, returning the pointer %{value} needs a variable pointers capability"
        );
    }
    let expected = v.function_of(inst).map_or(0, |function| v.insts[function.insts.start].ty);
    require!(v, inst, ty.id == expected, InvalidId, "the function returns %{expected}, but %{value} is a %{}", ty.id);
    Ok(())
}

fn check_lifetime(v: &Validator, inst: &Inst) -> Result<()> {
    let ([pointer, size], ty) = (v.operands(inst), v.arg_type(inst, 0));
    let is_local = ty.op == Op::TypePointer && ty.storage == StorageClass::Function;
    require!(v, inst, is_local, InvalidData, "%{pointer} must be a typed pointer into the Function storage class");
    require!(
        v,
        inst,
        size == 0 || v.has(Capability::Addresses),
        InvalidData,
        "a size other than 0 needs the capability Addresses"
    );
    Ok(())
}

pub fn check_phi(v: &Validator, cfg: &mut Cfg, inst: &Inst) -> Result<()> {
    let (ty, block) = (v.ty(inst.ty), v.block_of(inst));
    require!(v, inst, !ty.is_void(), InvalidData, "a phi cannot be of type void");
    if ty.is_pointer() && v.addressing_model == AddressingModel::Logical {
        let allowed = v.has(Capability::VariablePointersStorageBuffer);
        require!(
            v,
            inst,
            allowed,
            InvalidData,
            "with Logical addressing, a phi of pointers needs a variable pointers capability"
        );
    }
    let is_handle = ty.op == Op::TypeSampledImage
        || (matches!(ty.op, Op::TypeImage | Op::TypeSampler) && v.has(Capability::Shader));
    let allows_handles = v.options.before_hlsl_legalization || v.has(Capability::BindlessTextureNV);
    require!(v, inst, !is_handle || allows_handles, InvalidId, "a phi cannot choose between values of an {}", ty.op);

    let (pairs, predecessors) = (v.args(inst).as_chunks().0, cfg.predecessors.edges(block));
    let predecessors = predecessors.strip_suffix(&[cfg.headers.len() as u32]).unwrap_or(predecessors);
    let (found, expected) = (pairs.len(), predecessors.len());
    require!(
        v,
        inst,
        found == expected,
        InvalidId,
        "the phi has {found} incoming values, but its block has {expected} predecessors"
    );
    for &[value, parent] in pairs {
        let (found, from) = (v.type_of(value).id, block_named(v, parent));
        require!(
            v,
            inst,
            found == ty.id,
            InvalidId,
            "the incoming value %{value} must be of the result type %{}",
            ty.id
        );
        check_label(v, inst, parent, "parent")?;
        require!(
            v,
            inst,
            predecessors.binary_search(&from).is_ok(),
            InvalidId,
            "%{parent} does not branch to %{}",
            name(v, block)
        );
        let is_repeat = std::mem::replace(&mut cfg.marks[from as usize], inst.index) == inst.index;
        require!(v, inst, !is_repeat, InvalidId, "the phi has two values from %{parent}");
    }
    Ok(())
}

/// `SPV_KHR_maximal_reconvergence`: paths join only where a construct says so.
pub fn check_maximal_reconvergence(v: &Validator, cfg: &Cfg) -> Result<()> {
    let reconverges = |entry: &EntryPoint| v.has_mode(entry.function, ExecutionMode::MaximallyReconvergesKHR);
    if !v.entry_points.iter().any(reconverges) {
        return Ok(());
    }
    let mut may_join = vec![false; v.blocks.len()];
    for (header, block) in cfg.headers.iter().zip(0..) {
        let cases = if terminator(v, block).op == Op::Switch { cfg.successors.edges(block) } else { &[] };
        let own = if header.is_loop() { block } else { NONE };
        for &join in cases.iter().chain(&[header.merge, header.continue_target, own]).filter(|&&join| join != NONE) {
            may_join[join as usize] = true;
        }
    }
    for function in v.functions.iter().filter(|f| v.entry_points_reaching(&v.insts[f.insts.start]).any(reconverges)) {
        for block in function.blocks.start as u32..function.blocks.end as u32 {
            let last = terminator(v, block);
            let is_degenerate = last.op == Op::BranchConditional && v.arg(last, 1) == v.arg(last, 2);
            require!(v, last, !is_degenerate, InvalidId, "under MaximallyReconvergesKHR, the two targets must differ");
            if cfg.predecessors.edges(block).len() > 1 && !may_join[block as usize] {
                fail!(
                    v,
                    label(v, block),
                    InvalidCfg,
                    "under MaximallyReconvergesKHR, paths may join only at a loop header, a merge block, a continue target or a case, not at %{}",
                    name(v, block)
                );
            }
        }
    }
    Ok(())
}
