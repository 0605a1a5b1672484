//! One walk over a function in structured order that folds, numbers values, and forwards loads and stores.

use super::by_content::ByContent;
use super::fold::{Folded, Folder};
use super::forward::{Forwarding, extract_from};
use crate::analysis::branches::sole_target;
use crate::analysis::effects::{Effect, effect};
use crate::analysis::floats::{may_extract_from_load, needs_invariance};
use crate::analysis::memory::{self, Memory, Path};
use crate::edit::handles::localize_handles;
use crate::grammar::{Class, Op};
use crate::ir::view::{BranchIf, Load, Unary};
use crate::ir::{Block, Cfg, Func, Inst, InstSet, Ir, Label, Operand, Value};
use crate::support::tables::{Key, SideMap, Table};

/// What the walk does, besides replacing a value by an earlier one that is the same.
#[derive(Clone, Copy)]
pub struct Jobs {
    /// Uses what is known about memory.
    pub forward: bool,
    /// Carries what it knows from one block to those that it dominates.
    pub across_blocks: bool,
}

impl Jobs {
    pub const ALL: Jobs = Jobs { forward: true, across_blocks: true };
}

/// Which successors a block can go to.
#[derive(Clone, Copy, PartialEq)]
enum Exits {
    All,
    Only(Block),
    /// No taken edge leads to the block itself.
    Dead,
}

impl Exits {
    #[inline]
    fn include(self, block: Block) -> bool {
        self == Exits::All || self == Exits::Only(block)
    }
}

/// Where an earlier instruction must be to stand for a later one.
#[derive(Clone, Copy)]
enum Reach {
    Dominator,
    /// In the same [`Numbering::stretch`].
    Stretch,
}

#[derive(Default)]
pub struct Numbering {
    values: ByContent,
    pub(super) memory: Forwarding,
    exits: Table<Block, Exits>,
    /// For a condition, a block that is only entered when it is true.
    true_in: SideMap<Value, Block>,
    /// Likewise, when it is false.
    false_in: SideMap<Value, Block>,
    /// Changes wherever the set of running invocations can. It sets apart the values that depend on that.
    stretch: u32,
}

/// What one walk works with.
struct Walk<'a> {
    cfg: &'a Cfg,
    jobs: Jobs,
    block: Block,
}

impl Numbering {
    /// With a `folder`, the walk ignores edges that constant branches do not take, so the caller must fold those next.
    pub fn run(&mut self, ir: &mut Ir, func: Func, mut folder: Option<&mut Folder>, jobs: Jobs) {
        let cfg = ir.cfg(func);
        self.values.reset(ir, &cfg);
        self.memory.start_function(ir);
        self.true_in.clear();
        self.false_in.clear();
        self.stretch = 0;
        self.exits.reset(cfg.len(), Exits::All);
        for block in cfg.blocks() {
            let predecessors = cfg.predecessors(block);
            if block != Block::ENTRY && !predecessors.iter().any(|from| self.is_taken(&cfg, from, block)) {
                self.exits[block] = Exits::Dead;
                continue;
            }
            let walk = Walk { cfg: &cfg, jobs, block };
            self.stretch += 1;
            self.memory.start_block();
            if !jobs.across_blocks || predecessors.iter().next_back().is_some_and(|from| from >= block) {
                self.memory.forget_all();
            }
            let mut cursor = ir.cursor(cfg.label(block));
            while let Some(inst) = cursor.next(ir) {
                ir.resolve_operands(inst);
                match folder.as_deref_mut() {
                    Some(folder) => self.fold(ir, &walk, folder, inst),
                    None => self.visit(ir, &walk, inst),
                }
            }
            if folder.is_some() {
                self.end_block(ir, &cfg, block);
            }
        }
    }

    fn is_taken(&self, cfg: &Cfg, from: Block, to: Block) -> bool {
        if from < to {
            self.exits[from].include(to)
        } else {
            // The walk has not reached `from` yet. A loop's back edge is taken if the loop is entered.
            cfg.is_reachable(from) && (!cfg.dominates(to, from) || self.is_entered(cfg, to))
        }
    }

    /// Whether a forward edge leads to the block.
    fn is_entered(&self, cfg: &Cfg, block: Block) -> bool {
        cfg.predecessors(block).iter().take_while(|&from| from < block).any(|from| self.exits[from].include(block))
    }

    #[inline]
    fn fold(&mut self, ir: &mut Ir, walk: &Walk, folder: &mut Folder, inst: Inst) {
        let before = ir.prev(inst);
        match ir[inst].op {
            Op::Phi => return self.phi(ir, walk, inst),
            Op::Undef => {
                let undef = ir.undef(ir[inst].value_type());
                return ir.replace(ir[inst].value(), undef);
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
            ir.replace(ir[inst].value(), value);
        }
        if ir.inst_limit() != limit {
            // Those steps made instructions of their own, which the walk must see too.
            let mut made = ir.next(before);
            while made.index() >= limit && ir.is_placed(made) {
                let next = ir.next(made);
                ir.resolve_operands(made);
                self.visit(ir, walk, made);
                made = next;
            }
            ir.resolve_operands(inst);
        }
        self.visit(ir, walk, inst);
    }

    #[inline]
    fn visit(&mut self, ir: &mut Ir, walk: &Walk, inst: Inst) {
        match effect(ir, inst) {
            Effect::Pure | Effect::Guarded => {
                let is_handle = matches!(ir[inst].op, Op::SampledImage | Op::Image);
                self.number(ir, walk, inst, if is_handle { Reach::Stretch } else { walk.reach() });
            }
            Effect::Convergent => self.number(ir, walk, inst, Reach::Stretch),
            Effect::Load => match memory::of_access(ir, inst) {
                Memory::ReadOnly => self.load_constant(ir, walk, inst),
                memory if walk.jobs.forward => self.memory.load(ir, walk.cfg, walk.block, inst, memory),
                _ => {}
            },
            Effect::Store if walk.jobs.forward => self.memory.store(ir, walk.cfg, walk.block, inst),
            Effect::Reads => self.memory.reads(),
            Effect::Opaque => {
                self.stretch += 1;
                if walk.jobs.forward {
                    self.memory.opaque(ir, inst);
                }
            }
            Effect::Structure if ir[inst].op == Op::Phi => self.number(ir, walk, inst, Reach::Stretch),
            Effect::Store | Effect::Structure => {}
        }
    }

    /// A load from memory that nothing writes is the same as an earlier one, or a part of one of its whole variable.
    fn load_constant(&mut self, ir: &mut Ir, walk: &Walk, inst: Inst) {
        let is_handle = ir.is_image_or_sampler(ir[inst].value_type());
        self.number(ir, walk, inst, if is_handle { Reach::Stretch } else { walk.reach() });
        let Some(load) = Load::at(ir, inst) else { return };
        if !walk.jobs.forward || ir.is_global(load.pointer) {
            return;
        }
        let path = Path::of(ir, load.pointer);
        let (ty, words) = (ir.pointee_of(path.root), [path.root.word()]);
        let bucket = self.values.bucket(&words, InstSet::hash(Op::Load, ty, &words));
        if let Some(whole) = self.values.find(bucket, |other| ir.has_content(other, Op::Load, ty, &words))
            && walk.is_in_reach(ir, whole)
            && may_extract_from_load(ir, ir[whole].value(), load.result)
        {
            extract_from(ir, inst, &path, ir[whole].value());
        }
    }

    /// Replaces the instruction by an earlier one that is the same, or else remembers it.
    #[inline]
    fn number(&mut self, ir: &mut Ir, walk: &Walk, inst: Inst, reach: Reach) {
        let (op, ty, words) = (ir[inst].op, ir[inst].ty(), ir.words(inst));
        let Some(result) = ir[inst].result() else { return };
        // Which of two mirrored instructions comes first depends on the rest of the shader.
        let commutes = || op.is_commutative() && !needs_invariance(ir);
        let swapped = match *words {
            [a, b] if a > b && commutes() => Some([b, a]),
            _ => None,
        };
        let words = swapped.as_ref().map_or(words, |swapped| swapped);
        // Equal content in different stretches never has equal hashes, as the factor is odd.
        let salt = match reach {
            Reach::Dominator => 0,
            Reach::Stretch => self.stretch.wrapping_mul(0x9E37_79B9),
        };
        let is_mirrored =
            |other: Inst| matches!(*words, [a, b] if commutes() && ir.has_content(other, op, ty, &[b, a]));
        let is_same = |other: Inst| {
            (ir.has_content(other, op, ty, words) || is_mirrored(other)) && ir.same_decorations(ir[other].id(), result)
        };
        let bucket = self.values.bucket(words, InstSet::hash(op, ty, words) ^ salt);
        match self.values.find(bucket, is_same) {
            Some(earlier) if walk.is_in_reach(ir, earlier) => ir.replace(result, ir[earlier].id()),
            Some(earlier) => self.values.replace(bucket, earlier, inst),
            None => self.values.insert(bucket, inst),
        }
    }

    /// Replaces a phi whose taken edges bring one value, and numbers any other.
    fn phi(&mut self, ir: &mut Ir, walk: &Walk, phi: Inst) {
        let (result, &Walk { cfg, block, .. }) = (ir[phi].value(), walk);
        let has_dead_edge = cfg.predecessors(block).iter().any(|from| !self.is_taken(cfg, from, block));
        let is_live =
            |from: Label| !has_dead_edge || cfg.block(from).is_none_or(|from| self.is_taken(cfg, from, block));
        let (mut only, mut undefined, mut has_several) = (None, None, false);
        for (value, _) in ir.incoming(phi).filter(|&(value, from)| value != result && is_live(from)) {
            if ir.op_of(value) == Op::Undef && ir.is_global(value) {
                undefined = Some(value);
            } else if *only.get_or_insert(value) != value {
                has_several = true;
                break;
            }
        }
        // An undefined value may as well be the other one, if that one is there on every path.
        let is_everywhere =
            |value: Value| ir.block_of(ir.def(value)) != Some(cfg.label(block)) && walk.is_in_reach(ir, ir.def(value));
        if has_several || undefined.is_some() && only.is_some_and(|only| !is_everywhere(only)) {
            self.number(ir, walk, phi, Reach::Stretch);
        } else if let Some(value) = only.or(undefined) {
            ir.replace(result, value);
        }
    }

    /// Simplifies the block's branch, and notes where it can go.
    fn end_block(&mut self, ir: &mut Ir, cfg: &Cfg, block: Block) {
        if let Some(branch) = BranchIf::at(ir, ir.terminator(cfg.label(block))) {
            let branch = remove_negation(ir, branch);
            self.track_condition(ir, cfg, block, branch);
        }
        let has_back_edge = cfg.successors(block).iter().any(|to| to <= block);
        if let Some(target) = sole_target(ir, cfg.label(block)).filter(|_| !has_back_edge) {
            self.exits[block] = cfg.block(target).map_or(Exits::All, Exits::Only);
        }
    }

    /// Makes the condition a constant if an earlier branch has decided it. Otherwise notes what it is at each target.
    fn track_condition(&mut self, ir: &mut Ir, cfg: &Cfg, block: Block, branch: BranchIf) {
        let condition = branch.condition;
        let outcomes = [(false, &self.false_in), (true, &self.true_in)];
        let known = outcomes.into_iter().find(|(_, blocks)| cfg.dominates(blocks.get(condition), block));
        if let Some((outcome, _)) = known.filter(|_| !ir.is_const(condition)) {
            let constant = ir.boolean(outcome);
            ir.set(branch.inst, BranchIf::condition, constant);
        } else if ir.op_of(condition) != Op::Undef && cfg.successors(block).len() == 2 {
            for (blocks, target) in [(&mut self.true_in, branch.on_true), (&mut self.false_in, branch.on_false)] {
                if let Some(target) = cfg.block(target).filter(|&to| cfg.predecessors(to).exactly() == Some([block])) {
                    blocks.insert(condition, target);
                }
            }
        }
    }
}

/// Makes a branch on `!c` one on `c` with its targets swapped, unless it has weights. Gives the branch as it then is.
fn remove_negation(ir: &mut Ir, branch: BranchIf) -> BranchIf {
    let has_weights = ir.word_count(branch.inst) > BranchIf::on_false.position() + 1;
    let is_removable = ir.op_of(branch.condition) == Op::LogicalNot && !has_weights;
    let Some(not) = is_removable.then(|| Unary::of(ir, branch.condition)).flatten() else { return branch };
    ir.rewrite(branch.inst, Op::BranchConditional, (not.operand, branch.on_false, branch.on_true));
    BranchIf { condition: not.operand, on_true: branch.on_false, on_false: branch.on_true, ..branch }
}

impl Walk<'_> {
    /// That of a value which may be used in any block.
    #[inline]
    fn reach(&self) -> Reach {
        if self.jobs.across_blocks { Reach::Dominator } else { Reach::Stretch }
    }

    /// Whether an instruction that the walk has passed dominates the current one.
    fn is_in_reach(&self, ir: &Ir, inst: Inst) -> bool {
        let Walk { cfg, block, .. } = *self;
        ir.block_of(inst).is_none_or(|home| home == cfg.label(block) || cfg.dominates(cfg.block(home), block))
    }
}
