//! Removes the code of a function that no effect depends on. Everything is dead until shown live: a value by a live
//! use, a store to a local by a live use of that local, and a construct by a live instruction inside it.
//!
//! A loop is taken to end, as Vulkan requires, unless its constant conditions show that it cannot.
//!
//! One walk from the end sees nearly every use before its definition. What becomes needed behind the walk is queued.

use std::hint::select_unpredictable as select;

use super::lanes::{self, ALL, Mask};
use crate::analysis::branches::{owner, sole_target};
use crate::analysis::effects::{Effect, effect, has_own_effect, of_op, written_pointer};
use crate::analysis::floats::needs_invariance;
use crate::analysis::pointers::{self, Memory, MemoryKinds};
use crate::edit::control::branch_to;
use crate::grammar::{Op, StorageClass};
use crate::ir::{Cfg, Func, Id, Inst, Ir, SideTable};
use crate::support::graph::NONE;
use crate::support::spare::refill;

/// What may be found dead, besides values that nothing uses.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Parts of vectors and aggregates.
    pub lanes: bool,
    /// Stores, variables and constructs. The function must have no unreachable code.
    pub statements: bool,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The run that set it. That of an earlier run counts as all zeros.
    run: u32,
    /// The parts of the result that are needed; 0 while the instruction is dead.
    mask: Mask,
    /// One more than the number of its block, once the walk has passed it.
    block: u32,
    /// For a variable, the store that waits for it to be needed; for that store, the next one.
    stores: Inst,
}

#[derive(Default)]
pub struct DeadCode {
    /// By instruction.
    marks: Vec<Mark>,
    run: u32,
    work: Vec<Inst>,
    /// The instructions that were not needed whole when the walk passed them, last first.
    doubtful: Vec<Inst>,
    /// By header: whether its construct is live.
    constructs: Vec<bool>,
    /// By header: a block in it that branches two ways without a merge. By such a block: the next one.
    choices: Vec<u32>,
    /// Whether a construct went, an operand became undefined or an insert was skipped, which may let more fold.
    pub has_opened_folds: bool,
    /// The global variables that count as locals, as no function is known to read them.
    pub(super) unread: SideTable<bool>,
    /// Those of them that the function writes.
    pub(super) written: Vec<Id>,
}

impl DeadCode {
    pub fn run(&mut self, ir: &mut Ir, func: Func, kinds: &mut MemoryKinds, reach: Reach) {
        let cfg = ir.cfg(func);
        self.forget_marks(ir);
        self.find_live(ir, &cfg, kinds, reach);
        self.sweep(ir, &cfg, reach);
    }

    /// Whether any function has needed the instruction since [`DeadCode::forget_marks`].
    pub(super) fn is_live(&self, inst: Inst) -> bool {
        self.mark(inst).mask != 0
    }

    pub(super) fn forget_marks(&mut self, ir: &Ir) {
        if self.run == u32::MAX {
            (self.run, self.marks) = Default::default();
        }
        self.run += 1;
        if self.marks.len() < ir.inst_limit() {
            self.marks.resize(ir.inst_limit(), Mark::default());
        }
    }

    pub(super) fn find_live(&mut self, ir: &Ir, cfg: &Cfg, kinds: &mut MemoryKinds, reach: Reach) {
        self.doubtful.clear();
        self.written.clear();
        refill(&mut self.constructs, cfg.blocks.len(), false);
        refill(&mut self.choices, cfg.blocks.len(), NONE);
        self.has_opened_folds = false;
        for block in (0..cfg.len()).rev() {
            self.walk(ir, cfg, block, kinds, reach);
        }
        while let Some(inst) = self.work.pop() {
            self.visit(ir, cfg, inst, reach);
        }
        for &variable in &self.written {
            let mark = &mut self.marks[ir.def(variable).index() as usize];
            (mark.block, mark.stores) = (0, Inst::NONE);
        }
    }

    fn walk(&mut self, ir: &Ir, cfg: &Cfg, block: u32, kinds: &mut MemoryKinds, reach: Reach) {
        let repeats = cfg.loop_of(block) != NONE;
        for inst in ir.insts_backwards(cfg.label(block)) {
            let mut mark = Mark { block: block + 1, ..self.mark(inst) };
            if repeats && waits(ir, kinds, inst) {
                self.need_inst(ir.terminator(cfg.label(block)), ALL);
            }
            if mark.mask == 0 && self.is_root(ir, cfg, inst, &mut mark, kinds, reach) {
                mark.mask = ALL;
            }
            self.marks[inst.index() as usize] = mark;
            if mark.mask != ALL || reach.lanes && matches!(ir[inst].op, Op::CompositeInsert | Op::VectorShuffle) {
                self.doubtful.push(inst);
            }
            if mark.mask != 0 {
                self.visit(ir, cfg, inst, reach);
            }
        }
    }

    /// For an instruction that nothing has needed so far. If something else may yet keep it, it is listed there.
    #[inline]
    fn is_root(
        &mut self,
        ir: &Ir,
        cfg: &Cfg,
        inst: Inst,
        mark: &mut Mark,
        kinds: &mut MemoryKinds,
        reach: Reach,
    ) -> bool {
        let block = mark.block - 1;
        let place = cfg.place(block);
        match effect(ir, inst) {
            Effect::Store | Effect::Opaque => {
                let Some(variable) = self.own_target(ir, kinds, inst).filter(|_| reach.statements) else { return true };
                let mut target = self.mark(variable);
                if target.block == 0 && target.mask == 0 && ir.is_global(ir[variable].result) {
                    // The walk never comes to it, so it counts as passed, in the entry block.
                    target.block = 1;
                    self.written.push(ir[variable].result);
                }
                if target.mask == 0 {
                    mark.stores = target.stores;
                    self.marks[variable.index() as usize] = Mark { stores: inst, ..target };
                }
                target.mask != 0
            }
            Effect::Load => kinds.of_access(ir, inst) == Memory::Volatile,
            Effect::Reads => kinds.of_texels(ir, ir.arg(inst, 0)) == Memory::Volatile,
            Effect::Structure => match ir[inst].op {
                Op::Return | Op::ReturnValue => true,
                Op::Variable | Op::UntypedVariableKHR => !reach.statements,
                op if op.is_branch() && place.merge != NONE => {
                    !reach.statements
                        || cfg.is_loop_header(block) && !self.constructs[block as usize] && is_endless(ir, cfg, block)
                }
                Op::BranchConditional | Op::Switch if place.construct == NONE || !reach.statements => true,
                Op::BranchConditional | Op::Switch => {
                    let first = &mut self.choices[place.construct as usize];
                    self.choices[block as usize] = std::mem::replace(first, block);
                    self.constructs[place.construct as usize]
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// The local or unread variable that the instruction writes, if that is all it does.
    #[inline]
    fn own_target(&self, ir: &Ir, kinds: &mut MemoryKinds, inst: Inst) -> Option<Inst> {
        let pointer = written_pointer(ir, inst)?;
        let root = pointers::root(ir, pointer);
        let is_local = ir.op_of(root) == Op::Variable && ir.arg_of(root, 0) == StorageClass::Function;
        let is_own = is_local && !ir.is_global(root) || self.unread.get(root);
        let is_copy = matches!(ir[inst].op, Op::CopyMemory | Op::CopyMemorySized);
        let mut is_volatile = |pointer: Id| kinds.of_pointer(ir, pointer) == Memory::Volatile;
        let is_kept =
            !is_own || has_own_effect(ir, inst) || is_volatile(pointer) || is_copy && is_volatile(ir.arg(inst, 1));
        (!is_kept).then(|| ir.def(root))
    }

    #[inline]
    fn mark(&self, inst: Inst) -> Mark {
        let mark = self.marks.get(inst.index() as usize).copied().unwrap_or_default();
        let is_current = mark.run == self.run;
        // First uses follow no pattern.
        let (mask, block) = (select(is_current, mark.mask, 0), select(is_current, mark.block, 0));
        Mark { run: self.run, mask, block, stores: select(is_current, mark.stores, Inst::NONE) }
    }

    #[inline]
    fn need_inst(&mut self, inst: Inst, mask: Mask) {
        let mark = self.mark(inst);
        self.marks[inst.index() as usize] = Mark { mask: mark.mask | mask, ..mark };
        if mark.block != 0 && mask & !mark.mask != 0 {
            self.work.push(inst);
        }
    }

    #[inline(never)]
    fn visit(&mut self, ir: &Ir, cfg: &Cfg, inst: Inst, reach: Reach) {
        let Mark { mask, block, stores, .. } = self.marks[inst.index() as usize];
        let (op, block) = (ir[inst].op, block - 1);
        if !(reach.lanes && lanes::operands(ir, inst, mask, |id, mask| self.need_parts(ir, id, mask))) {
            ir.arg_ids(inst).for_each(|id| self.need_inst(ir.def(id), ALL));
        }
        if stores != Inst::NONE {
            self.need_inst(stores, ALL);
        }
        if op == Op::Phi {
            self.need_entries(ir, cfg, block);
        }
        // A loop's header is part of it; an `if`'s is not, but for its branch.
        let header =
            if op.is_branch() || cfg.is_loop_header(block) { owner(cfg, block) } else { cfg.place(block).construct };
        if header != NONE && !self.constructs[header as usize] {
            self.need_construct(ir, cfg, header);
        }
    }

    #[inline(never)]
    fn need_parts(&mut self, ir: &Ir, id: Id, mask: Mask) {
        // Which lanes are needed depends on the rest of the shader.
        let is_whole =
            needs_invariance(ir) && mask != 0 && matches!(ir.op_of(ir.type_of(id)), Op::TypeVector | Op::TypeMatrix);
        self.need_inst(ir.def(id), if is_whole { ALL } else { mask });
    }

    #[inline(never)]
    fn need_entries(&mut self, ir: &Ir, cfg: &Cfg, block: u32) {
        let entries = cfg.predecessors.edges(block).iter().filter(|&&from| cfg.is_reachable(from));
        entries.for_each(|&from| self.need_inst(ir.terminator(cfg.label(from)), ALL));
    }

    /// A live construct needs its own branch, and every jump to its end or its next iteration.
    #[inline(never)]
    fn need_construct(&mut self, ir: &Ir, cfg: &Cfg, mut header: u32) {
        while header != NONE && !std::mem::replace(&mut self.constructs[header as usize], true) {
            let place = cfg.place(header);
            let mut block = header;
            while block != NONE {
                self.need_inst(ir.terminator(cfg.label(block)), ALL);
                block = self.choices[block as usize];
            }
            for end in [place.merge, place.continue_target].into_iter().filter(|&end| end != NONE && end != header) {
                let is_jump = |from: u32| owner(cfg, from) == header || cfg.place(owner(cfg, from)).merge != end;
                let jumps = cfg
                    .predecessors
                    .edges(end)
                    .iter()
                    .filter(|&&from| from < end && cfg.is_reachable(from) && is_jump(from));
                jumps.for_each(|&from| self.need_inst(ir.terminator(cfg.label(from)), ALL));
            }
            header = place.construct;
        }
    }

    fn sweep(&mut self, ir: &mut Ir, cfg: &Cfg, reach: Reach) {
        while let Some(inst) = self.doubtful.pop() {
            let (op, mask) = (ir[inst].op, self.marks[inst.index() as usize].mask);
            if mask == 0 {
                if !op.is_terminator() && !matches!(op, Op::SelectionMerge | Op::LoopMerge) && !ir.is_debug(inst) {
                    ir.remove(inst);
                }
            } else if reach.lanes && (mask != ALL || matches!(op, Op::CompositeInsert | Op::VectorShuffle)) {
                self.trim(ir, inst, mask);
            }
        }
        let mut block = 0;
        while block < cfg.len() {
            let (label, merge) = (cfg.label(block), cfg.place(block).merge);
            block += 1;
            if merge != NONE && merge >= block && !self.constructs[block as usize - 1] {
                branch_to(ir, label, cfg.label(merge));
                (block..merge).for_each(|inside| ir.remove_block(cfg.label(inside)));
                (block, self.has_opened_folds) = (merge, true);
            }
        }
    }

    /// Cuts a live instruction off from the operands that none of its needed parts come from.
    fn trim(&mut self, ir: &mut Ir, inst: Inst, mask: Mask) {
        for at in 0..ir.arg_count(inst) {
            let id = ir.arg(inst, at);
            let mark = self.mark(ir.def(id));
            if ir.arg_kinds(inst)[at].is_id() && mark.block != 0 && mark.mask == 0 {
                let undef = ir.undef(ir.type_of(id));
                ir.set_arg(inst, at, undef);
                self.has_opened_folds = true;
            }
        }
        if ir[inst].op == Op::CompositeInsert && ir.arg_count(inst) > 2 && mask & lanes::bit(ir.arg(inst, 2)) == 0 {
            ir.replace(ir[inst].result, ir.arg(inst, 1));
            self.has_opened_folds = true;
        }
    }
}

/// Whether constant conditions keep the loop from its merge block. Without such a loop, the code after it would run.
#[cold]
fn is_endless(ir: &Ir, cfg: &Cfg, header: u32) -> bool {
    let blocks = cfg.construct_blocks(header);
    // By block of the loop, and last for its merge block.
    let mut is_reached = vec![false; blocks.len() + 1];
    is_reached[0] = true;
    for (at, block) in blocks.enumerate() {
        let (is_run, only) = (is_reached[at], sole_target(ir, cfg.label(block)));
        for &to in cfg.successors.edges(block).iter().filter(|&&to| is_run && to > block) {
            if let Some(is_reached) = is_reached.get_mut((to - header) as usize) {
                *is_reached |= only.is_none_or(|only| only == cfg.label(to));
            }
        }
    }
    is_reached.last() == Some(&false)
}

/// Whether a loop around the instruction may be waiting for another invocation to write what it reads.
#[inline]
fn waits(ir: &Ir, kinds: &mut MemoryKinds, inst: Inst) -> bool {
    let is_coherent = |memory: Memory, pointer: Id| match memory {
        // Workgroup memory is coherent without saying so.
        Memory::Shared => ir.storage_class(ir.type_of(pointers::root(ir, pointer))) == Some(StorageClass::Workgroup),
        _ => memory == Memory::Coherent,
    };
    match of_op(ir[inst].op) {
        Effect::Load => is_coherent(kinds.of_access(ir, inst), ir.arg(inst, 0)),
        Effect::Opaque if ir[inst].op == Op::CopyMemory => {
            is_coherent(kinds.of_pointer(ir, ir.arg(inst, 1)), ir.arg(inst, 1))
        }
        Effect::Reads => kinds.of_texels(ir, ir.arg(inst, 0)) == Memory::Coherent,
        _ => false,
    }
}
