//! Removes the code of a function that no effect depends on. Everything is dead until shown live: a value by a live
//! use, a store to a local by a live use of that local, and a construct by a live instruction inside it.
//!
//! A loop is taken to end, as Vulkan requires, unless its constant conditions show that it cannot.
//!
//! One walk from the end sees nearly every use before its definition. What becomes needed behind the walk is queued.

use super::lanes::{self, ALL, Mask};
use super::mark::{Marks, PackedOption};
use crate::analysis::branches::sole_target;
use crate::analysis::effects::{Effect, effect};
use crate::analysis::floats::needs_invariance;
use crate::analysis::memory::{self, Memory};
use crate::edit::control::branch_to;
use crate::grammar::Op;
use crate::ir::view::{CopyMemory, Insert, Variable};
use crate::ir::{Block, Blocks, Cfg, Field, Func, Id, Inst, Ir, Operand, Revision, StorageClass, Value};
use crate::support::tables::{Key, SideTable, Table};

/// What may be found dead, besides values that nothing uses.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Parts of vectors and aggregates.
    pub lanes: bool,
    /// Stores, variables and constructs. The function must have no unreachable code.
    pub statements: bool,
}

#[derive(Default)]
pub struct DeadCode {
    pub marks: Marks,
    /// The instructions that were not needed whole when the walk passed them, last first.
    doubtful: Vec<Inst>,
    /// By header: whether its construct is live.
    constructs: Table<Block, bool>,
    /// By header: a block in it that branches two ways without a merge. By such a block: the next one.
    choices: Table<Block, PackedOption<Block>>,
    /// Whether a construct went, an operand became undefined or an insert was skipped, which may let more fold.
    pub has_opened_folds: bool,
    /// A revision of the module in which `--eliminate-dead-code-aggressive` would find nothing.
    pub cleaned: Option<Revision>,
    /// The global variables that count as locals, as no function is known to read them.
    pub(super) unread: SideTable<Id, bool>,
    /// Those of them that the function writes.
    pub(super) written: Vec<Value>,
}

impl DeadCode {
    pub fn run(&mut self, ir: &mut Ir, func: Func, reach: Reach) {
        let cfg = ir.cfg(func);
        self.forget_marks(ir);
        self.find_live(ir, &cfg, reach);
        self.sweep(ir, &cfg, reach);
    }

    /// Whether any function has needed the instruction since [`DeadCode::forget_marks`].
    pub(super) fn is_live(&self, inst: Inst) -> bool {
        self.marks.mask(inst) != 0
    }

    pub(super) fn forget_marks(&mut self, ir: &Ir) {
        self.marks.start_run(ir.inst_limit());
    }

    pub(super) fn find_live(&mut self, ir: &Ir, cfg: &Cfg, reach: Reach) {
        self.doubtful.clear();
        self.written.clear();
        self.constructs.reset(cfg.len(), false);
        self.choices.reset(cfg.len(), PackedOption::NONE);
        self.has_opened_folds = false;
        for block in cfg.blocks().rev() {
            self.walk(ir, cfg, block, reach);
        }
        if !self.marks.queue.is_empty() {
            self.drain_queue(ir, cfg, reach);
        }
        self.written.iter().for_each(|&variable| self.marks.stop_waiting(ir.def(variable)));
    }

    #[inline]
    fn walk(&mut self, ir: &Ir, cfg: &Cfg, block: Block, reach: Reach) {
        let (repeats, mut has_live_code) = (cfg.loop_of(block).is_some(), false);
        for inst in ir.insts_backwards(cfg.label(block)) {
            let (op, mut mask) = (ir[inst].op, self.marks.mask(inst));
            if repeats && memory::may_be_waited_on(ir, inst) {
                self.marks.need(ir.terminator(cfg.label(block)));
            }
            if mask == 0 && self.is_root(ir, cfg, block, inst, reach) {
                self.marks.need(inst);
                mask = ALL;
            }
            if mask != ALL {
                self.marks.wait(inst);
                self.doubtful.push(inst);
            } else if reach.lanes && matches!(op, Op::CompositeInsert | Op::VectorShuffle) {
                self.doubtful.push(inst);
            }
            if mask != 0 {
                self.need_operands(ir, inst, mask, reach);
                if op == Op::Phi || op.is_branch() {
                    self.need_control(ir, cfg, block, op);
                } else {
                    has_live_code = true;
                }
            }
        }
        if has_live_code && cfg.len() > 1 {
            self.need_control(ir, cfg, block, Op::Nop);
        }
    }

    #[inline(never)]
    fn drain_queue(&mut self, ir: &Ir, cfg: &Cfg, reach: Reach) {
        while let Some(inst) = self.marks.queue.pop() {
            self.need_operands(ir, inst, self.marks.mask(inst), reach);
            if let Some(store) = self.marks.store_of(inst) {
                self.marks.need(store);
            }
            if let Some(block) = cfg.block_of(ir, inst) {
                self.need_control(ir, cfg, block, ir[inst].op);
            }
        }
    }

    /// Whether an instruction that nothing has needed so far must stay anyway. A store or a branch that may yet be
    /// needed joins the list of its variable or its construct.
    #[inline]
    fn is_root(&mut self, ir: &Ir, cfg: &Cfg, block: Block, inst: Inst, reach: Reach) -> bool {
        match effect(ir, inst) {
            Effect::Store | Effect::Opaque => {
                let Some(variable) = reach.statements.then(|| self.own_target(ir, inst)).flatten() else { return true };
                let def = ir.def(variable);
                if self.is_live(def) {
                    return true;
                }
                if ir.is_global(variable) && !self.marks.is_waiting(def) {
                    self.written.push(variable);
                }
                self.marks.wait_for(inst, def);
                false
            }
            Effect::Load => memory::of_access(ir, inst) == Memory::Volatile,
            Effect::Reads => memory::of_texels(ir, inst) == Memory::Volatile,
            Effect::Structure => match ir[inst].op {
                Op::Return | Op::ReturnValue => true,
                Op::Variable | Op::UntypedVariableKHR => !reach.statements,
                op if op.is_branch() && cfg.place(block).merge.is_some() => {
                    !reach.statements
                        || cfg.is_loop_header(block) && !self.constructs[block] && is_endless(ir, cfg, block)
                }
                Op::BranchConditional | Op::Switch => {
                    let Some(header) = cfg.place(block).construct.filter(|_| reach.statements) else { return true };
                    self.choices[block] = std::mem::replace(&mut self.choices[header], PackedOption::some(block));
                    self.constructs[header]
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// The local or unread variable that the instruction writes, if that is all it does or the variable is live anyway.
    #[inline]
    fn own_target(&self, ir: &Ir, inst: Inst) -> Option<Value> {
        let pointer = memory::written_pointer(ir, inst)?;
        let root = memory::root(ir, pointer);
        let is_local = || Variable::of(ir, root).is_some_and(|variable| variable.class == StorageClass::Function);
        let is_own = if ir.is_global(root) { self.unread.get(root) } else { is_local() };
        (is_own && (self.is_live(ir.def(root)) || only_writes(ir, inst, pointer))).then_some(root)
    }

    #[inline(always)]
    fn need_operands(&mut self, ir: &Ir, inst: Inst, mask: Mask, reach: Reach) {
        if !(reach.lanes && lanes::may_need_parts(ir[inst].op, mask) && self.need_lanes(ir, inst, mask)) {
            ir.ids(inst).for_each(|id| self.marks.need(ir.def(id)));
        }
        // The type is marked for the sake of `super::globals`. No type reads as id 0, which saves a branch.
        self.marks.need(ir.def(Id::from_word(ir[inst].ty().map_or(0, Operand::word))));
    }

    #[inline(never)]
    fn need_lanes(&mut self, ir: &Ir, inst: Inst, mask: Mask) -> bool {
        lanes::operands(ir, inst, mask, |value, mask| self.need_parts(ir, value, mask))
    }

    /// Needs the control flow that leads to a live instruction of the block, which has this opcode.
    #[inline(never)]
    fn need_control(&mut self, ir: &Ir, cfg: &Cfg, block: Block, op: Op) {
        if op == Op::Phi {
            self.need_entries(ir, cfg, block);
        }
        // A loop's header is part of it; an `if`'s is not, but for its branch.
        let header =
            if op.is_branch() || cfg.is_loop_header(block) { cfg.owner(block) } else { cfg.place(block).construct };
        if let Some(header) = header
            && !self.constructs[header]
        {
            self.need_construct(ir, cfg, header);
        }
    }

    #[inline(never)]
    fn need_parts(&mut self, ir: &Ir, value: Value, mask: Mask) {
        // An invariant expression must keep its form, whichever of its lanes this shader happens to use.
        let is_whole =
            needs_invariance(ir) && mask != 0 && matches!(ir.op_of(ir.type_of(value)), Op::TypeVector | Op::TypeMatrix);
        self.marks.need_parts(ir.def(value), if is_whole { ALL } else { mask });
    }

    #[inline(never)]
    fn need_entries(&mut self, ir: &Ir, cfg: &Cfg, block: Block) {
        let entries = cfg.predecessors(block).iter().filter(|&from| cfg.is_reachable(from));
        entries.for_each(|from| self.marks.need(ir.terminator(cfg.label(from))));
    }

    /// A live construct needs its own branch, and every jump to its end or its next iteration.
    #[inline(never)]
    fn need_construct(&mut self, ir: &Ir, cfg: &Cfg, innermost: Block) {
        let mut outward = Some(innermost);
        while let Some(header) = outward
            && !std::mem::replace(&mut self.constructs[header], true)
        {
            let (place, mut choice) = (cfg.place(header), Some(header));
            while let Some(block) = choice {
                self.marks.need(ir.terminator(cfg.label(block)));
                choice = self.choices[block].get();
            }
            for end in [place.merge, place.continue_target].into_iter().flatten().filter(|&end| end != header) {
                let is_jump = |from: Block| {
                    let owner = cfg.owner(from);
                    owner == Some(header) || cfg.place(owner).merge != Some(end)
                };
                let jumps =
                    cfg.predecessors(end).iter().filter(|&from| from < end && cfg.is_reachable(from) && is_jump(from));
                jumps.for_each(|from| self.marks.need(ir.terminator(cfg.label(from))));
            }
            outward = place.construct;
        }
    }

    fn sweep(&mut self, ir: &mut Ir, cfg: &Cfg, reach: Reach) {
        while let Some(inst) = self.doubtful.pop() {
            let (op, mask) = (ir[inst].op, self.marks.mask(inst));
            if mask == 0 {
                if !op.is_terminator() && !matches!(op, Op::SelectionMerge | Op::LoopMerge) && !ir.is_debug(inst) {
                    ir.remove(inst);
                }
            } else if reach.lanes && (mask != ALL || matches!(op, Op::CompositeInsert | Op::VectorShuffle)) {
                self.trim(ir, inst, mask);
            }
        }
        let mut block = Block::ENTRY;
        while block.index() < cfg.len() {
            block = match cfg.place(block).merge {
                Some(merge) if merge > block && !self.constructs[block] => {
                    branch_to(ir, cfg.label(block), cfg.label(merge));
                    let inside = cfg.labels_of(Blocks { start: block.next(), end: merge });
                    inside.iter().for_each(|&label| ir.remove_block(label));
                    self.has_opened_folds = true;
                    merge
                }
                _ => block.next(),
            };
        }
    }

    /// Cuts a live instruction off from the operands that none of its needed parts come from.
    #[inline(never)]
    fn trim(&mut self, ir: &mut Ir, inst: Inst, mask: Mask) {
        for at in 0..ir.word_count(inst) {
            let Some(value) = ir.operand::<Value>(inst, at) else { continue };
            if self.marks.is_waiting(ir.def(value)) && !self.is_live(ir.def(value)) {
                let undef = ir.undef(ir.type_of(value));
                ir.set(inst, Field::at(at), undef);
                self.has_opened_folds = true;
            }
        }
        if let Some(insert) = Insert::at(ir, inst)
            && insert.path(ir).next().is_some_and(|part| mask & lanes::bit(part) == 0)
        {
            ir.replace(insert.result, insert.composite);
            self.has_opened_folds = true;
        }
    }
}

/// Whether the write through `pointer` has no other effect.
#[inline(never)]
fn only_writes(ir: &Ir, inst: Inst, pointer: Value) -> bool {
    let is_volatile = |pointer: Value| memory::of_pointer(ir, pointer) == Memory::Volatile;
    !memory::has_own_effect(ir, inst)
        && !is_volatile(pointer)
        && !CopyMemory::at(ir, inst).is_some_and(|copy| is_volatile(copy.source))
}

/// Whether constant conditions keep the loop from its merge block. Such a loop stays, or the code after it would run.
#[cold]
fn is_endless(ir: &Ir, cfg: &Cfg, header: Block) -> bool {
    let blocks = cfg.construct_blocks(header);
    let has_choice_of_leaving = |block: Block| {
        cfg.successors(block).iter().any(|to| to == blocks.end) && sole_target(ir, cfg.label(block)).is_none()
    };
    // Most loops test first.
    let first = std::iter::successors(Some(header), |&block| cfg.successors(block).exactly().map(|[next]| next));
    if first.take(3).take_while(|&block| blocks.contains(block)).any(has_choice_of_leaving) {
        return false;
    }
    // By block of the loop, and last for its merge block.
    let mut is_reached = vec![false; blocks.iter().len() + 1];
    is_reached[0] = true;
    for (at, block) in blocks.iter().enumerate() {
        let (is_run, only) = (is_reached[at], sole_target(ir, cfg.label(block)));
        for to in cfg.successors(block).iter().filter(|&to| is_run && to > block) {
            if let Some(is_reached) = is_reached.get_mut(to.index() - header.index()) {
                *is_reached |= only.is_none_or(|only| only == cfg.label(to));
            }
        }
    }
    is_reached.last() == Some(&false)
}
