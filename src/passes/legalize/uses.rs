//! Makes each use of a chosen resource once for each way, and chooses between the results by the tag.

use rustc_hash::FxHashMap;

use super::Budget;
use super::flow::filler;
use super::gradients::{calls_together, make_explicit, needs_neighbours};
use super::resources::{Resources, local_of, passes_on};
use super::ways::{Choice, Choices, Way};
use crate::edit::control::empty_loop_header;
use crate::edit::handles::localize_handles;
use crate::grammar::{Class, Op};
use crate::ir::view::Store;
use crate::ir::{Builder, Capability, Func, Id, Inst, Ir, Label, Marks, Value};

/// The specification's limit for one `OpSwitch`.
const MAX_CASES: usize = 16383;
/// Where pixels may disagree, up to this many whole variables are all sampled.
const MAX_SAMPLED: usize = 4;

/// One use of one chosen resource.
struct Site {
    inst: Inst,
    /// Those that lead to the instruction, which ends the list.
    steps: Vec<Inst>,
    chosen: Value,
    choice: Choice,
}

pub fn resolve(ir: &mut Ir, func: Func, resources: Resources, budget: &mut Budget) {
    let (mut choices, edits) = (Choices::new(ir, func, resources), ir.edits());
    let mut work: Vec<Inst> = ir.code(func).collect();
    // From the end, so that splitting a block moves each instruction once.
    while let Some(inst) = work.pop().filter(|_| !budget.is_spent()) {
        let Some((steps, chosen)) = chosen_operand(ir, inst, resources) else { continue };
        let Some(choice) = choices.of(ir, chosen, budget) else { continue };
        let size: usize = choice.ways.iter().map(|way| way.steps.len() + steps.len() + 4).sum();
        if budget.spend(size).is_some() {
            // The copies may depend on another choice.
            work.extend(Site { inst, steps, chosen, choice }.resolve(ir, func).into_iter().flatten());
        }
    }
    if edits != ir.edits() {
        let users: Vec<Inst> = ir.code(func).filter(|&inst| ir[inst].op.class() == Class::Image).collect();
        users.into_iter().for_each(|user| localize_handles(ir, user));
    }
}

/// If the instruction does something with a chosen resource, the steps to it and that resource.
fn chosen_operand(ir: &Ir, inst: Inst, resources: Resources) -> Option<(Vec<Inst>, Value)> {
    let is_kept = |store: Store| local_of(ir, store.pointer).is_some() || !resources.is(ir, ir.type_of(store.pointer));
    if passes_on(ir[inst].op)
        || !ir.values(inst).any(|value| resources.is(ir, ir.type_of(value)))
        || resources.is_step(ir, inst)
        || ir.is_debug(inst)
        || ir[inst].op.is_terminator()
        || ir[inst].op.is_variable()
        || Store::at(ir, inst).is_some_and(is_kept)
    {
        return None;
    }
    let steps = resources.steps_to(ir, inst)?;
    let chosen = steps.iter().flat_map(|&step| ir.values(step)).find(|&value| resources.is_chosen(ir, value))?;
    Some((steps, chosen))
}

impl Site {
    /// Gives the copies of the instruction, or `None` if it must stay as it is.
    fn resolve(mut self, ir: &mut Ir, func: Func) -> Option<Vec<Inst>> {
        let Site { inst, choice: Choice { tag, ref ways, is_steady, .. }, .. } = self;
        let Some(tag) = tag else { return self.use_only_way(ir) };
        let has_narrow_result = ir[inst].ty().is_some_and(|ty| ir.is_storage_only(ty));
        if ways.len() > MAX_CASES || has_narrow_result || !is_steady && calls_together(ir, inst) {
            return None;
        }
        // An element of an array of descriptors need not be bound unless the shader reaches it.
        let is_few = ways.len() <= MAX_SAMPLED && ways.iter().all(|way| way.steps.len() <= 1);
        if is_steady || !needs_neighbours(ir, inst) || !is_few && make_explicit(ir, inst).is_some() {
            return self.branch(ir, func, tag, |way, ir, arm| self.copy(ir, way, ir.def(arm)));
        }
        for at in 0..ways.len() {
            self.guard_indexes(ir, at, tag);
        }
        let copies: FxHashMap<u32, Inst> =
            self.choice.ways.iter().map(|way| (way.tag, self.copy(ir, way, inst))).collect();
        self.branch(ir, func, tag, |way, _, _| copies[&way.tag])
    }

    fn use_only_way(&self, ir: &mut Ir) -> Option<Vec<Inst>> {
        let copy = self.choice.ways.first().map(|way| self.copy(ir, way, self.inst));
        // A callee may never touch the undefined resource that it is given.
        (copy.is_some() || ir[self.inst].op != Op::FunctionCall).then_some(())?;
        if let Some(ty) = ir[self.inst].ty().filter(|&ty| ir.op_of(ty) != Op::TypeVoid) {
            let result = match copy {
                Some(copy) => ir[copy].value(),
                None if ir.is_storage_only(ty) => ir.undef(ty),
                None => filler(ir, ty),
            };
            ir.replace(ir[self.inst].value(), result);
        }
        ir.remove(self.inst);
        Some(Vec::from_iter(copy))
    }

    /// For a way that runs in the invocations which chose another, too. Those index with 0, so the indexes may differ.
    fn guard_indexes(&mut self, ir: &mut Ir, at: usize, tag: Value) {
        let way = &mut self.choice.ways[at];
        let mut has_index = false;
        for (_, shadow) in &mut way.operands {
            let ty = ir.type_of(*shadow);
            if ir.scalar(ty).is_some() {
                let operands = (has_tag(ir, Builder::before(self.inst), tag, way.tag), *shadow, ir.null(ty));
                (*shadow, has_index) = (Builder::before(self.inst).value(ir, Op::Select, ty, operands), true);
            }
        }
        if has_index && ir[self.inst].op.class() == Class::Image {
            self.choice.is_non_uniform = true;
            ir.add_capability(Capability::ShaderNonUniform);
            ir.add_capability(Capability::SampledImageArrayNonUniformIndexing);
            if !ir.is_at_least(5) {
                ir.add_extension("SPV_EXT_descriptor_indexing");
            }
        }
    }

    /// Makes the way's resource before `anchor`, and then the use of it, which this gives.
    fn copy(&self, ir: &mut Ir, way: &Way, anchor: Inst) -> Inst {
        let is_marked = |ir: &Ir, step: Inst| ir.result_marks(step).intersects(Marks::NON_UNIFORM);
        let is_non_uniform = !way.operands.is_empty()
            && (self.choice.is_non_uniform || way.steps.iter().chain(&self.steps).any(|&step| is_marked(ir, step)));
        let (mut last, loc) = (self.inst, ir[self.inst].loc);
        let mut repeat = |ir: &mut Ir, steps: &[Inst], mut renamed: FxHashMap<Id, Id>| {
            for &step in steps {
                let result: Option<Id> = ir[step].result().map(|_| ir.fresh_id());
                last = ir.duplicate(step, result);
                ir.map_ids(last, |id| renamed.get(&id).copied().unwrap_or(id));
                ir.move_before(last, anchor);
                ir.set_loc(last, loc);
                renamed.extend(ir[step].result().zip(result));
                if is_non_uniform && step != self.inst {
                    ir.mark_non_uniform(ir[last].value());
                }
            }
            renamed
        };
        let operands =
            way.operands.iter().map(|&(operand, shadow)| (ir.resolve(operand).into(), shadow.into())).collect();
        let source = Id::from(way.source);
        let resource = repeat(ir, &way.steps, operands).get(&source).copied().unwrap_or(source);
        repeat(ir, &self.steps, FxHashMap::from_iter([(self.chosen.into(), resource)]));
        last
    }

    /// Puts an arm for each way in the instruction's place. `use_in` gives the copy whose result leaves that arm.
    fn branch(
        &self,
        ir: &mut Ir,
        func: Func,
        tag: Value,
        use_in: impl Fn(&Way, &mut Ir, Label) -> Inst,
    ) -> Option<Vec<Inst>> {
        let (inst, loc) = (self.inst, ir[self.inst].loc);
        empty_loop_header(ir, func, ir.block_of(inst)?);
        let header = ir.block_of(inst)?;
        let (merge, at_end) = (ir.split_block(inst), Builder::at_end(header).located(loc));
        let (mut cases, mut copies) = (Vec::new(), Vec::new());
        for way in &self.choice.ways {
            let arm = ir.add_block(func);
            copies.push(use_in(way, ir, arm));
            Builder::at_end(arm).located(loc).branch(ir, merge);
            cases.push((way.tag, arm));
        }
        match &cases[..] {
            &[(first, on_true), (_, on_false)] => {
                let condition = has_tag(ir, at_end, tag, first);
                at_end.selection_merge(ir, merge);
                at_end.effect(ir, Op::BranchConditional, (condition, on_true, on_false));
            }
            _ => {
                let (&(_, default), others) = cases.split_last()?;
                at_end.selection_merge(ir, merge);
                at_end.effect(ir, Op::Switch, (tag, default, others));
            }
        }
        if ir[inst].ty().is_some_and(|ty| ir.op_of(ty) != Op::TypeVoid) {
            let incoming: Vec<_> =
                copies.iter().zip(&cases).map(|(&copy, &(_, arm))| (ir[copy].value(), arm)).collect();
            ir.rewrite(inst, Op::Phi, &incoming);
        } else {
            ir.remove(inst);
        }
        Some(copies)
    }
}

fn has_tag(ir: &mut Ir, builder: Builder, tag: Value, wanted: u32) -> Value {
    let (ty, wanted) = (ir.bool_type(), ir.uint(wanted));
    builder.value(ir, Op::IEqual, ty, (tag, wanted))
}
