//! Removes the code of a function that no effect depends on. Everything is dead until shown live: a value by a live
//! use, a store to a local by a live use of that local, and a construct by a live instruction inside it.

use super::lanes::{self, ALL, Mask};
use crate::analysis::effects::{Effect, effect, is_ordered};
use crate::analysis::pointers::{self, Memory, MemoryKinds};
use crate::buffer::Buffer;
use crate::grammar::{Op, StorageClass};
use crate::graph::NONE;
use crate::ir::{Cfg, Func, Id, Inst, Ir, Marks};
use crate::transform::control::branch_to;
use crate::transform::control::branches::owner;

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
    /// The parts of the result that are needed; 0 while the instruction is dead.
    mask: Mask,
    /// One more than the number of its block; 0 outside the function.
    block: u32,
    /// For a variable, its latest store; for a store, the previous one to that variable.
    stores: Inst,
}

#[derive(Default)]
pub struct DeadCode {
    /// By instruction. Each run resets those of its function.
    marks: Buffer<Mark>,
    work: Vec<Inst>,
    /// By header: whether its construct is live.
    constructs: Vec<bool>,
    /// By header: a block in it that branches two ways without a merge. By such a block: the next one.
    choices: Vec<u32>,
    /// Whether a construct went, an operand became undefined or an insert was skipped, which may let more fold.
    pub has_opened_folds: bool,
}

impl DeadCode {
    pub fn run(&mut self, ir: &mut Ir, func: Func, kinds: &mut MemoryKinds, reach: Reach) {
        let cfg = ir.cfg(func);
        self.marks.grow(ir.inst_limit(), Mark::default());
        self.constructs.clear();
        self.constructs.resize(cfg.blocks.len(), false);
        self.choices.clear();
        self.choices.resize(cfg.blocks.len(), NONE);
        self.has_opened_folds = false;
        self.find_roots(ir, &cfg, kinds, reach);
        while let Some(inst) = self.work.pop() {
            self.visit(ir, &cfg, inst, reach);
        }
        self.sweep(ir, &cfg, reach);
    }

    fn find_roots(&mut self, ir: &Ir, cfg: &Cfg, kinds: &mut MemoryKinds, reach: Reach) {
        let mut waiting_loops: Vec<u32> = Vec::new();
        for block in 0..cfg.len() {
            let place = cfg.place(block);
            for inst in ir.insts(cfg.label(block)) {
                let mut stores = Inst::NONE;
                let is_root = match effect(ir, inst) {
                    Effect::Opaque if ir[inst].op != Op::CopyMemory => true,
                    Effect::Store | Effect::Opaque => {
                        let previous = self.add_local_store(ir, inst).filter(|_| reach.statements);
                        stores = previous.unwrap_or_default();
                        previous.is_none()
                    }
                    effect @ (Effect::Load | Effect::Reads) => {
                        let memory = if effect == Effect::Load { kinds.of_access(ir, inst) } else { texels(ir, inst) };
                        let repeats = place.in_loop != NONE || cfg.is_loop_header(block);
                        waiting_loops.extend((memory == Memory::Coherent && repeats).then_some(block));
                        memory == Memory::Volatile
                    }
                    Effect::Structure => match ir[inst].op {
                        Op::Return | Op::ReturnValue => true,
                        Op::Variable | Op::UntypedVariableKHR => !reach.statements,
                        // A loop that never ends has nowhere to be skipped to.
                        op if op.is_branch() && place.merge != NONE => {
                            !reach.statements || cfg.is_loop_header(block) && !cfg.is_reachable(place.merge)
                        }
                        Op::BranchConditional | Op::Switch if place.construct == NONE || !reach.statements => true,
                        Op::BranchConditional | Op::Switch => {
                            let first = &mut self.choices[place.construct as usize];
                            self.choices[block as usize] = std::mem::replace(first, block);
                            false
                        }
                        _ => false,
                    },
                    _ => false,
                };
                self.marks[inst.index() as usize] =
                    Mark { mask: if is_root { ALL } else { 0 }, block: block + 1, stores };
                self.work.extend(is_root.then_some(inst));
            }
        }
        waiting_loops.into_iter().for_each(|block| self.need_inst(ir.terminator(cfg.label(block)), ALL));
    }

    /// If the instruction only writes a local, records it there and gives that local's previous store.
    fn add_local_store(&mut self, ir: &Ir, store: Inst) -> Option<Inst> {
        let root = pointers::root(ir, ir.arg(store, 0));
        let (variable, mark) = (ir.def(root), self.mark(ir.def(root)));
        let is_local =
            ir[variable].op == Op::Variable && ir.arg(variable, 0) == StorageClass::Function && !ir.is_global(root);
        let is_volatile = |pointer: Id| ir.marks(pointers::root(ir, pointer)).any(Marks::VOLATILE);
        if !is_local || mark.block == 0 || mark.mask != 0 || is_ordered(ir, store) || ir.arg_ids(store).any(is_volatile)
        {
            return None;
        }
        self.marks[variable.index() as usize] = Mark { stores: store, ..mark };
        Some(mark.stores)
    }

    #[inline]
    fn mark(&self, inst: Inst) -> Mark {
        self.marks.get(inst.index() as usize).copied().unwrap_or_default()
    }

    #[inline]
    fn need_inst(&mut self, inst: Inst, mask: Mask) {
        let mark = self.mark(inst);
        if mark.block != 0 && mask & !mark.mask != 0 {
            self.marks[inst.index() as usize] = Mark { mask: mark.mask | mask, ..mark };
            self.work.push(inst);
        }
    }

    #[inline]
    fn visit(&mut self, ir: &Ir, cfg: &Cfg, inst: Inst, reach: Reach) {
        let Mark { mask, block, stores } = self.mark(inst);
        let (op, block) = (ir[inst].op, block - 1);
        if !(reach.lanes && lanes::operands(ir, inst, mask, |id, mask| self.need_inst(ir.def(id), mask))) {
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

    fn need_entries(&mut self, ir: &Ir, cfg: &Cfg, block: u32) {
        let entries = cfg.predecessors.edges(block).iter().filter(|&&from| cfg.is_reachable(from));
        entries.for_each(|&from| self.need_inst(ir.terminator(cfg.label(from)), ALL));
    }

    /// A live construct needs its own branch, and every jump to its end or its next iteration.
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
        let mut block = 0;
        while block < cfg.len() {
            let (label, merge) = (cfg.label(block), cfg.place(block).merge);
            let mut cursor = ir.cursor(label);
            while let Some(inst) = cursor.next(ir) {
                let (op, mask) = (ir[inst].op, self.mark(inst).mask);
                if mask == 0 {
                    if !op.is_terminator() && !matches!(op, Op::SelectionMerge | Op::LoopMerge) && !ir.is_debug(inst) {
                        ir.remove(inst);
                    }
                } else if reach.lanes && (mask != ALL || matches!(op, Op::CompositeInsert | Op::VectorShuffle)) {
                    self.trim(ir, inst, mask);
                }
            }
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

/// What the variable behind an image read says of its texels.
fn texels(ir: &Ir, read: Inst) -> Memory {
    let image = ir.arg(read, 0);
    let variable = if ir.op_of(image) == Op::Load { pointers::root(ir, ir.arg_of(image, 0)) } else { image };
    match ir.marks(variable) {
        marks if marks.any(Marks::VOLATILE) => Memory::Volatile,
        marks if marks.any(Marks::COHERENT) => Memory::Coherent,
        _ => Memory::Unknown,
    }
}
