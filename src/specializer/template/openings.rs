//! What a call watches for, as only the recipe can make use of it or mend it.

use super::build::Builder;
use super::call::Call;
use super::fold::evaluate;
use super::{ALWAYS, BlockNumber, Node, Site, Traits};
use crate::analysis::memory;
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, ArrayType, Chain, Store};
use crate::ir::{Cfg, Inst, Label, LoopControl, StorageClass, Type, Value};
use crate::passes::finish::index_places;
use crate::passes::loops::shape::{ExitTest, Loop, phi_values};
use crate::passes::loops::unroll::SMALL;
use crate::passes::values::fold::Numbers;
use crate::support::tables::Key;
use rustc_hash::FxHashMap;

/// The most values that a loop's test may be made of.
const MAX_SLICE: usize = 48;

#[derive(Debug, Default)]
pub struct Openings {
    /// The lengths of arrays. One under 1 is an error.
    pub lengths: Vec<Node>,
    /// Access chains, each with an index that must not become a negative constant.
    indexes: Vec<(Node, Node)>,
    /// The headers and the merge blocks of the loops whose phis may need another order once anything in them folds.
    tangled: Vec<[BlockNumber; 2]>,
    counters: Vec<Counter>,
    variables: Vec<Obstacles>,
}

/// A test that the values may make known in every trip of its loop, which is unrolled if those are few.
#[derive(Debug)]
struct Counter {
    ending: Node,
    condition: Node,
    /// The value of the condition that stays in the loop.
    stay: bool,
    most_trips: usize,
    /// What the condition is made of: values that do not change, the header's phis with their first and next values, and
    /// other instructions, operands first.
    leaves: Vec<Node>,
    phis: Vec<[Node; 3]>,
    steps: Vec<Site>,
}

/// What keeps instructions on a variable from going.
#[derive(Debug, Default)]
struct Obstacles {
    subjects: Vec<Node>,
    /// Each stands while its user is needed and its index, which may be [`ALWAYS`], is not constant.
    users: Vec<(Node, Node)>,
}

impl Builder<'_> {
    pub fn watch_indexes(&mut self, inst: Inst) {
        for index in index_places(self.ir, inst).filter_map(|at| self.ir.operand::<Value>(inst, at)) {
            if self.has(self.node(index), Traits::REPLACEABLE) {
                let pair = (self.node_at(inst), self.node(index));
                self.template.openings.indexes.push(pair);
            }
        }
    }

    pub fn watch_loops(&mut self, cfg: &Cfg, first: BlockNumber, tangled: &[Label]) {
        for header in cfg.blocks().filter(|&block| cfg.is_loop_header(block)) {
            if tangled.binary_search(&cfg.label(header)).is_ok() {
                let ends = [header, cfg.construct_blocks(header).end].map(|block| first + block.index() as BlockNumber);
                self.template.openings.tangled.push(ends);
            }
            if let Some(each) = Loop::at(cfg, header) {
                let counters: Vec<Counter> =
                    each.exit_tests(self.ir).take(4).filter_map(|test| self.counter(each, test)).collect();
                self.template.openings.counters.extend(counters);
            }
        }
    }

    fn counter(&self, each: Loop, test: ExitTest) -> Option<Counter> {
        let (ir, header) = (self.ir, each.label(each.header));
        let control = ir.loop_merge(header).filter(|merge| !merge.control.contains(LoopControl::DontUnroll))?.control;
        let (ending, condition) = (self.node_at(ir.terminator(header)), self.node(test.condition));
        let (leaves, phis, steps) = Default::default();
        let mut counter = Counter { ending, condition, stay: test.stay, most_trips: 0, leaves, phis, steps };
        let (mut slice, mut done) = (vec![test.condition], 0);
        while let Some(&value) = slice.get(done) {
            let (def, node) = (ir.def(value), self.node(value));
            let mut operands = Vec::new();
            if ir[def].op == Op::Phi && ir.block_of(def) == Some(header) {
                let (first, next) = phi_values(ir, def, each.label(each.latch))?;
                counter.phis.push([node, self.node(first), self.node(next)]);
                operands.extend([first, next]);
            } else if let Some(site) = self.site(def).filter(|_| each.defines(ir, value)) {
                counter.steps.push(site);
                operands.extend(ir.values(def));
            } else {
                counter.leaves.push(self.may_be_constant(node).then_some(node)?);
            }
            for operand in operands {
                slice.extend((!slice.contains(&operand)).then_some(operand));
            }
            done = Some(done + 1).filter(|&done| done <= MAX_SLICE)?;
        }
        counter.leaves.iter().find(|&&leaf| self.has(leaf, Traits::MAY_BE_KNOWN))?;
        counter.steps.sort_unstable_by_key(|site| site.node);
        // Without the hint, only a loop whose body never runs is worth the recipe's time.
        if control.contains(LoopControl::Unroll) {
            counter.most_trips = (SMALL / each.size(ir)).max(1);
        }
        Some(counter)
    }

    /// Writes go when their variable is no longer read. A local leaves memory when no index into it varies.
    pub fn watch_variables(&mut self) {
        let ir = self.ir;
        // By variable: for its writes, and for itself.
        let mut found: FxHashMap<Value, [Obstacles; 2]> = FxHashMap::default();
        let is_own = |class| matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup);
        for inst in ir.all_code().filter(|&inst| !ir.is_debug(inst)) {
            for pointer in ir.values(inst).filter(|&value| ir.class_of(value).is_some_and(is_own)) {
                let ([writes, itself], node) =
                    (found.entry(memory::root(ir, pointer)).or_default(), self.node_at(inst));
                if let Some(chain) = Chain::at(ir, inst) {
                    let varying = chain.indexes(ir).filter(|&index| !ir.is_const(index));
                    itself.users.extend(varying.map(|index| (node, self.node(index))));
                } else if Store::at(ir, inst).is_some_and(|store| store.value != pointer) {
                    writes.subjects.push(node);
                } else {
                    writes.users.push((node, ALWAYS));
                    itself.users.extend((ir[inst].op != Op::Load).then_some((node, ALWAYS)));
                }
            }
        }
        let has_open_length =
            |ty: Type| ArrayType::of(ir, ty).and_then(|array| array.length).is_some_and(|length| !ir.is_const(length));
        for (variable, [writes, mut itself]) in found {
            let Some(AnyVariable { class, .. }) = AnyVariable::of(ir, variable) else { continue };
            let is_open = || ir.pointee_of(variable).is_some_and(|ty| ir.contains_type(ty, has_open_length));
            if class == StorageClass::Function && (!itself.users.is_empty() || is_open()) {
                itself.subjects.push(self.node(variable));
                self.template.openings.variables.push(itself);
            }
            self.template.openings.variables.extend((!writes.users.is_empty()).then_some(writes));
        }
    }
}

impl Call<'_> {
    pub fn has_openings(&self) -> bool {
        let Openings { lengths, indexes, tangled, counters, variables } = &self.template.openings;
        let is_negative = |node: Node| self.constant(node).is_some_and(|numbers| numbers.is_negative());
        let stands = |&(user, index): &(Node, Node)| self.is_needed(user) && self.constant(index).is_none();
        lengths
            .iter()
            .any(|&length| is_negative(length) || self.constant(length).is_none_or(|numbers| numbers.lanes[0] == 0))
            || indexes.iter().any(|&(chain, index)| is_negative(index) && self.is_needed(chain))
            || tangled.iter().any(|&[header, merge]| self.state(header).folds != self.state(merge).folds)
            || counters.iter().any(|counter| self.is_short(counter) == Some(true))
            || variables
                .iter()
                .any(|it| !it.users.iter().any(stands) && it.subjects.iter().any(|&node| self.is_needed(node)))
    }

    /// Runs the loop's test. `None` if it is not known.
    fn is_short(&self, counter: &Counter) -> Option<bool> {
        if !self.is_needed(counter.ending) || counter.leaves.iter().any(|&leaf| self.constant(leaf).is_none()) {
            return None;
        }
        let value_in = |known: &[(Node, Numbers)], node: Node| {
            self.constant(node).copied().or_else(|| known.iter().find(|pair| pair.0 == node).map(|pair| pair.1))
        };
        let mut known: Vec<(Node, Numbers)> = Vec::with_capacity(2 * counter.phis.len() + counter.steps.len());
        for trips in 0..=counter.most_trips {
            let old = known.len();
            for &[phi, first, next] in &counter.phis {
                known.push((phi, value_in(&known[..old], if trips == 0 { first } else { next })?));
            }
            known.drain(..old);
            for site in &counter.steps {
                known.push((site.node, evaluate(site, |operand| value_in(&known, operand))?));
            }
            if (value_in(&known, counter.condition)?.lanes[0] != 0) != counter.stay {
                return Some(true);
            }
        }
        Some(false)
    }
}
