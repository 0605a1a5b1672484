//! The view of a loop that the passes share, and the edit that gives a loop that shape.

use crate::edit::control::{body, gather_edges};
use crate::ir::view::{BranchIf, Merge};
use crate::ir::{Block, Blocks, Capability, Cfg, Func, Id, Inst, Ir, Label, Value};
use crate::support::tables::Key;

/// A loop with one way in and a back edge that can run.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub cfg: &'a Cfg,
    pub header: Block,
    /// The block that leads in to the header.
    pub entry: Block,
    pub continue_target: Block,
    /// The block that leads back to the header.
    pub latch: Block,
    pub merge: Block,
}

/// A test that every iteration passes through, and that leaves the loop.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub branch: Inst,
    /// Where `branch` was, and what it tested, when the test was found.
    pub block: Block,
    pub condition: Value,
    /// The value of the condition that stays in the loop.
    pub stay: bool,
}

impl ExitTest {
    /// Where the branch now goes when it stays in the loop.
    pub fn staying_target(self, ir: &Ir) -> Option<Label> {
        BranchIf::at(ir, self.branch).map(|branch| if self.stay { branch.on_true } else { branch.on_false })
    }

    /// Makes `branch`, which is the test or a copy of it, always stay in the loop.
    pub fn make_stay(self, ir: &mut Ir, branch: Inst) {
        let constant = ir.boolean(self.stay);
        ir.set(branch, BranchIf::condition, constant);
    }
}

impl<'a> Loop<'a> {
    pub fn at(cfg: &'a Cfg, header: Block) -> Option<Loop<'a>> {
        let place = cfg.place(header);
        let (continue_target, merge) = (place.continue_target?, place.merge?);
        let [entry, latch] = cfg.predecessors(header).exactly()?;
        let each = Loop { cfg, header, entry, continue_target, latch, merge };
        (entry < header && each.range().contains(latch) && cfg.is_reachable(latch)).then_some(each)
    }

    /// A plan for each outermost loop that has one.
    pub fn plan_each<T>(cfg: &'a Cfg, mut plan: impl FnMut(Loop<'a>) -> Option<T>) -> Vec<(Loop<'a>, T)> {
        let (mut plans, mut header) = (Vec::new(), Block::ENTRY);
        while header.index() < cfg.len() {
            let planned = Loop::at(cfg, header).and_then(|each| Some((each, plan(each)?)));
            header = planned.as_ref().map_or(header.next(), |(each, _)| each.merge);
            plans.extend(planned);
        }
        plans
    }

    pub fn label(self, block: Block) -> Label {
        self.cfg.label(block)
    }

    pub fn range(self) -> Blocks {
        Blocks { start: self.header, end: self.merge }
    }

    pub fn labels(self) -> &'a [Label] {
        self.cfg.labels_of(self.range())
    }

    /// Its instructions, without merges, terminators and debug information.
    pub fn code(self, ir: &'a Ir) -> impl Iterator<Item = Inst> {
        self.labels().iter().flat_map(|&block| body(ir, block))
    }

    pub fn size(self, ir: &Ir) -> usize {
        3 * self.labels().len() + self.labels().iter().map(|&block| body(ir, block).count()).sum::<usize>()
    }

    pub fn defines(self, ir: &Ir, id: impl Into<Id>) -> bool {
        self.range().contains(self.cfg.home_of(ir, id))
    }

    /// The blocks that branch to the merge block.
    pub fn exits(self) -> impl Iterator<Item = Block> {
        self.cfg.predecessors(self.merge).iter().filter(move |&from| from < self.merge)
    }

    pub fn has_breaks(self) -> bool {
        self.exits().nth(1).is_some()
    }

    /// The blocks of the body that branch to the continue target.
    pub fn continues(self) -> impl Iterator<Item = Block> {
        self.cfg.predecessors(self.continue_target).iter().filter(move |&from| from < self.continue_target)
    }

    /// Whether something jumps to the continue target, rather than falling into it.
    pub fn has_continues(self) -> bool {
        let Loop { cfg, header, continue_target, merge, .. } = self;
        let falls_in = |from: Block| {
            cfg.owner(from) == Some(header)
                && cfg.successors(from).iter().all(|to| to == continue_target || to == merge)
        };
        continue_target != header && (self.continues().count() > 1 || !self.continues().all(falls_in))
    }

    /// Whether it chooses between handles or pointers in a way that the module's capabilities forbid.
    pub fn has_illegal_phi(self, ir: &Ir) -> bool {
        let mut phis = self.range().iter().chain([self.merge]).flat_map(|block| ir.phis(self.label(block)));
        phis.any(|phi| ir.is_barred_from_phis(ir[phi].value_type()))
            && ![Capability::VariablePointersStorageBuffer, Capability::BindlessTextureNV]
                .into_iter()
                .any(|capability| ir.has_capability(capability))
    }

    /// Whether no merge instruction names the header and the merge block heads no loop, so code can go on either side.
    pub fn stands_alone(self) -> bool {
        let place = self.cfg.place(self.header);
        place.merge_of.is_none()
            && place.continue_of.is_none_or(|header| header == self.header)
            && !self.cfg.is_loop_header(self.merge)
    }

    pub fn exit_tests(self, ir: &Ir) -> impl Iterator<Item = ExitTest> {
        let Loop { cfg, header, latch, merge, .. } = self;
        self.exits().filter_map(move |block| {
            let BranchIf { inst, condition, on_true, .. } = BranchIf::at(ir, ir.terminator(cfg.label(block)))?;
            let place = cfg.place(block);
            // The branch is in no inner construct, or heads one that it alone ends.
            let is_bare = cfg.owner(block) == Some(header)
                || place.construct == Some(header)
                    && !cfg.is_loop_header(block)
                    && place.merge.is_some_and(|end| cfg.predecessors(end).exactly() == Some([block]));
            let test = ExitTest { branch: inst, block, condition, stay: on_true != cfg.label(merge) };
            (is_bare && cfg.dominates(block, latch)).then_some(test)
        })
    }

    /// The test, if it is the only way to the merge block.
    pub fn only_test(self, ir: &Ir) -> Option<ExitTest> {
        self.exit_tests(ir).next().filter(|_| !self.has_breaks())
    }

    /// Whether the test ends the header or the block after it, and some of the loop comes later.
    pub fn tests_at_top(self, test: ExitTest) -> bool {
        test.block <= self.header.next() && test.block != self.latch
    }
}

/// A header phi's first value, and its value in the next iteration. `None` if an invalid module lacks one of them.
pub fn phi_values(ir: &Ir, phi: Inst, latch: Label) -> Option<(Value, Value)> {
    let mut incoming = ir.incoming(phi);
    let ((one, from), (other, _)) = (incoming.next()?, incoming.next()?);
    Some(if from == latch { (other, one) } else { (one, other) })
}

/// Gives a block of its own to the way in to each loop whose header has several, or is also a merge block.
pub fn separate_loops(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    for header in cfg.blocks().filter(|&block| cfg.is_loop_header(block) && cfg.is_reachable(block)) {
        let (place, label) = (cfg.place(header), cfg.label(header));
        let entries: Vec<Label> =
            cfg.predecessors(header).iter().filter(|&from| from < header).map(|from| cfg.label(from)).collect();
        if (entries.len() > 1 || place.merge_of.is_some()) && place.continue_of.is_none_or(|of| of == header) {
            let entry = gather_edges(ir, func, label, &entries);
            if let Some(merge) = place.merge_of.and_then(|before| ir.merge_inst(cfg.label(before))) {
                ir.set(merge, Merge::merge, entry);
            }
        }
    }
}
