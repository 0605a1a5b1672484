//! One walk over a function in structured order that folds, numbers values, and forwards loads and stores.

use super::fold::{Folded, Folder};
use super::forward::{Forwarding, extract_from};
use crate::analysis::branches::sole_target;
use crate::analysis::effects::{Effect, effect};
use crate::analysis::floats::{may_extract_from_load, needs_invariance};
use crate::analysis::pointers::{Memory, MemoryKinds, Path};
use crate::edit::handles::localize_handles;
use crate::grammar::{Class, Op};
use crate::ir::{Cfg, Func, Id, Inst, InstSet, Ir, SideTable};
use crate::support::graph::NONE;
use crate::support::spare::refill;

/// What the walk does.
#[derive(Clone, Copy)]
pub struct Jobs {
    /// Replaces a value by an earlier one that is the same.
    pub number: bool,
    /// Uses what is known about memory.
    pub forward: bool,
    /// Only about the function's own variables.
    pub only_locals: bool,
    /// Carries what it knows from one block to those that it dominates.
    pub across_blocks: bool,
}

impl Jobs {
    pub const ALL: Jobs = Jobs { number: true, forward: true, only_locals: false, across_blocks: true };
}

/// A block that no taken edge leads to.
const DEAD: u32 = NONE - 1;

#[derive(Default)]
pub struct Numbering {
    values: Values,
    memory: Forwarding,
    /// By block: the only successor that it takes, [`NONE`] for all, or [`DEAD`].
    taken: Vec<u32>,
    /// By twice a condition's id plus its value: one more than a block that is only entered with that value.
    conditions: SideTable<u32>,
    /// Changes wherever the set of running invocations can. It sets apart the values that depend on that.
    stretch: u32,
}

/// The instructions that the walk has passed, by content. Most are the first to use their highest operand, and are
/// kept at that id, which spares a large function the cache misses of a hash table.
#[derive(Default)]
struct Values {
    by_operand: SideTable<(u32, Inst)>,
    others: InstSet,
    /// The bound when the walk began. Higher words are no keys, as a literal may be any number.
    limit: Id,
}

impl Values {
    fn reset(&mut self, ir: &Ir, cfg: &Cfg) {
        self.by_operand.clear();
        self.others.reset(16 + cfg.blocks.len());
        self.limit = ir.bound();
    }

    #[inline]
    fn key(&self, args: &[u32]) -> Id {
        args.iter().fold(0, |highest, &word| if word < self.limit { highest.max(word) } else { highest })
    }

    /// The entry that passes `matches`, which can be overwritten.
    #[inline]
    fn find(&mut self, key: Id, hash: u32, matches: impl Fn(Inst) -> bool) -> Option<&mut Inst> {
        let first = self.by_operand.get_mut(key)?;
        if first.0 == hash && matches(first.1) { Some(&mut first.1) } else { self.others.find(hash, matches) }
    }

    #[inline]
    fn insert(&mut self, key: Id, hash: u32, inst: Inst) {
        match self.by_operand.get(key) {
            (_, Inst::NONE) => self.by_operand.set(key, (hash, inst)),
            _ => self.others.insert(hash, inst),
        }
    }
}

/// What one walk works with.
struct Walk<'a> {
    cfg: &'a Cfg,
    jobs: Jobs,
    kinds: &'a mut MemoryKinds,
    block: u32,
}

impl Numbering {
    /// With a `folder`, the walk ignores edges that constant branches do not take, so the caller must fold those next.
    pub fn run(
        &mut self,
        ir: &mut Ir,
        func: Func,
        kinds: &mut MemoryKinds,
        mut folder: Option<&mut Folder>,
        jobs: Jobs,
    ) {
        let cfg = ir.cfg(func);
        self.values.reset(ir, &cfg);
        self.memory.start_function(ir, ir.function_id(func));
        self.memory.only_locals = jobs.only_locals;
        self.conditions.clear();
        self.stretch = 0;
        refill(&mut self.taken, cfg.blocks.len(), NONE);
        let mut walk = Walk { cfg: &cfg, jobs, kinds, block: 0 };
        for block in 0..cfg.len() {
            let predecessors = cfg.predecessors.edges(block);
            if block > 0 && !predecessors.iter().any(|&from| self.is_taken(&cfg, from, block)) {
                self.taken[block as usize] = DEAD;
                continue;
            }
            walk.block = block;
            self.stretch += 1;
            self.memory.start_block(jobs.across_blocks && predecessors.last().is_none_or(|&from| from < block));
            let mut cursor = ir.cursor(cfg.label(block));
            while let Some(inst) = cursor.next(ir) {
                ir.resolve_args(inst);
                match folder.as_deref_mut() {
                    Some(folder) => self.fold(ir, &mut walk, folder, inst),
                    None => self.visit(ir, &mut walk, inst),
                }
            }
            if folder.is_some() {
                self.end_block(ir, &cfg, block);
            }
        }
    }

    fn is_taken(&self, cfg: &Cfg, from: u32, to: u32) -> bool {
        match self.taken.get(from as usize) {
            Some(_) if from >= to => cfg.is_reachable(from) && (!cfg.dominates(to, from) || self.is_entered(cfg, to)),
            Some(&taken) => taken == NONE || taken == to,
            None => true,
        }
    }

    /// Whether a forward edge leads to the block.
    fn is_entered(&self, cfg: &Cfg, block: u32) -> bool {
        let forward = cfg.predecessors.edges(block).iter().take_while(|&&from| from < block);
        forward.map(|&from| self.taken[from as usize]).any(|taken| taken == NONE || taken == block)
    }

    #[inline]
    fn fold(&mut self, ir: &mut Ir, walk: &mut Walk, folder: &mut Folder, inst: Inst) {
        let (before, result) = (ir.prev(inst), ir[inst].result);
        match ir[inst].op {
            Op::Phi => return self.phi(ir, walk, inst),
            Op::Undef => {
                let undef = ir.undef(ir[inst].ty);
                return ir.replace(result, undef);
            }
            Op::Load => {
                self.visit(ir, walk, inst);
                if ir[inst].op != Op::CompositeExtract {
                    return;
                }
            }
            _ => {}
        }
        let limit = ir.inst_limit();
        if ir[inst].op.class() == Class::Image {
            localize_handles(ir, inst);
        }
        if let Folded::Value(value) = folder.fold_fully(ir, inst) {
            ir.replace(result, value);
        }
        if ir.inst_limit() != limit {
            // Those steps made instructions of their own.
            let mut made = ir.next(before);
            while made.index() as usize >= limit && ir.is_placed(made) {
                let next = ir.next(made);
                ir.resolve_args(made);
                self.visit(ir, walk, made);
                made = next;
            }
            ir.resolve_args(inst);
        }
        self.visit(ir, walk, inst);
    }

    #[inline]
    fn visit(&mut self, ir: &mut Ir, walk: &mut Walk, inst: Inst) {
        match effect(ir, inst) {
            Effect::Pure | Effect::Guarded => {
                let is_local = !walk.jobs.across_blocks || matches!(ir[inst].op, Op::SampledImage | Op::Image);
                self.number(ir, walk, inst, is_local);
            }
            Effect::Convergent => self.number(ir, walk, inst, true),
            Effect::Load => match walk.kinds.of_access(ir, inst) {
                Memory::ReadOnly => self.load_constant(ir, walk, inst),
                memory if walk.jobs.forward => self.memory.load(ir, walk.cfg, walk.block, inst, memory),
                _ => {}
            },
            Effect::Store if walk.jobs.forward => self.memory.store(ir, walk.cfg, walk.kinds, walk.block, inst),
            Effect::Reads => self.memory.reads(),
            Effect::Opaque => {
                self.stretch += 1;
                self.memory.opaque(ir, inst);
            }
            Effect::Structure if ir[inst].op == Op::Phi => self.number(ir, walk, inst, true),
            Effect::Store | Effect::Structure => {}
        }
    }

    fn load_constant(&mut self, ir: &mut Ir, walk: &Walk, inst: Inst) {
        self.number(ir, walk, inst, !walk.jobs.across_blocks || ir.is_image_or_sampler(ir[inst].ty));
        if !walk.jobs.forward || !walk.jobs.number || ir[inst].op != Op::Load || ir.is_global(ir.arg(inst, 0)) {
            return;
        }
        let path = Path::of(ir, ir.arg(inst, 0));
        let (ty, args) = (ir.pointee(ir.type_of(path.root)), [path.root]);
        let hash = InstSet::hash(Op::Load, ty, &args);
        let whole = self.values.find(self.values.key(&args), hash, |other| ir.has_content(other, Op::Load, ty, &args));
        if let Some(&mut whole) = whole
            && walk.is_in_reach(ir, whole)
            && may_extract_from_load(ir, ir[whole].result, ir[inst].result)
        {
            extract_from(ir, inst, &path, ir[whole].result);
        }
    }

    /// `is_local` confines the match to the current stretch.
    #[inline]
    fn number(&mut self, ir: &mut Ir, walk: &Walk, inst: Inst, is_local: bool) {
        let (op, ty, result, args) = (ir[inst].op, ir[inst].ty, ir[inst].result, ir.args(inst));
        if !walk.jobs.number {
            return;
        }
        // Which of two mirrored instructions comes first depends on the rest of the shader.
        let commutes = || op.is_commutative() && !needs_invariance(ir);
        let swapped = match *args {
            [a, b] if a > b && commutes() => Some([b, a]),
            _ => None,
        };
        let args = swapped.as_ref().map_or(args, |swapped| swapped);
        // Equal content in different stretches never has equal hashes, as the factor is odd.
        let hash = InstSet::hash(op, ty, args) ^ if is_local { self.stretch.wrapping_mul(0x9E37_79B9) } else { 0 };
        let is_mirrored = |other: Inst| matches!(*args, [a, b] if commutes() && ir.has_content(other, op, ty, &[b, a]));
        let is_same = |other: Inst| {
            (ir.has_content(other, op, ty, args) || is_mirrored(other)) && ir.same_decorations(ir[other].result, result)
        };
        let key = self.values.key(args);
        match self.values.find(key, hash, is_same) {
            Some(earlier) if walk.is_in_reach(ir, *earlier) => ir.replace(result, ir[*earlier].result),
            Some(earlier) => *earlier = inst,
            None => self.values.insert(key, hash, inst),
        }
    }

    fn phi(&mut self, ir: &mut Ir, walk: &Walk, phi: Inst) {
        let (result, cfg) = (ir[phi].result, walk.cfg);
        let has_dead_edge =
            cfg.predecessors.edges(walk.block).iter().any(|&from| !self.is_taken(cfg, from, walk.block));
        let is_live = |from: Id| !has_dead_edge || self.is_taken(cfg, cfg.number(from), walk.block);
        let (mut only, mut undefined) = (0, 0);
        for (value, _) in ir.incoming(phi).filter(|&(value, from)| value != result && is_live(from)) {
            if ir.op_of(value) == Op::Undef && ir.is_global(value) {
                undefined = value;
            } else if only == 0 || only == value {
                only = value;
            } else {
                only = NONE;
                break;
            }
        }
        // An undefined value may as well be the other one, if that one is there on every path.
        let is_everywhere =
            |value: Id| ir.block_of(ir.def(value)) != cfg.label(walk.block) && walk.is_in_reach(ir, ir.def(value));
        match only {
            0 => ir.replace(result, undefined),
            _ if only != NONE && (undefined == 0 || is_everywhere(only)) => ir.replace(result, only),
            _ => self.number(ir, walk, phi, true),
        }
    }

    /// Simplifies the branch's condition, and notes what the branch tells its targets.
    fn end_block(&mut self, ir: &mut Ir, cfg: &Cfg, block: u32) {
        let last = ir.terminator(cfg.label(block));
        if ir[last].op == Op::BranchConditional {
            if ir.op_of(ir.arg(last, 0)) == Op::LogicalNot && ir.arg_count(last) == 3 {
                ir.rewrite(
                    last,
                    Op::BranchConditional,
                    &[ir.arg_of(ir.arg(last, 0), 0), ir.arg(last, 2), ir.arg(last, 1)],
                );
            }
            let condition = ir.arg(last, 0);
            let is_known = |value: bool| {
                cfg.dominates(self.conditions.get(2 * condition + u32::from(value)).wrapping_sub(1), block)
            };
            if let Some(value) = [false, true].into_iter().find(|&value| is_known(value) && !ir.is_const(condition)) {
                let constant = ir.boolean(value);
                ir.set_arg(last, 0, constant);
            } else if ir.op_of(condition) != Op::Undef && cfg.successors.edges(block).len() == 2 {
                for (value, target) in [(1, ir.arg(last, 1)), (0, ir.arg(last, 2))] {
                    let target = cfg.number(target);
                    if target != NONE && cfg.predecessors.edges(target) == [block] {
                        self.conditions.set(2 * condition + value, target + 1);
                    }
                }
            }
        }
        let has_back_edge = cfg.successors.edges(block).iter().any(|&to| to <= block);
        if let Some(target) = sole_target(ir, cfg.label(block)).filter(|_| !has_back_edge) {
            self.taken[block as usize] = cfg.number(target);
        }
    }
}

impl Walk<'_> {
    /// Whether an instruction that the walk has passed dominates the current one.
    fn is_in_reach(&self, ir: &Ir, inst: Inst) -> bool {
        let home = ir.block_of(inst);
        home == 0 || home == self.cfg.label(self.block) || self.cfg.dominates(self.cfg.number(home), self.block)
    }
}
