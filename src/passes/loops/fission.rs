//! Splits an innermost loop in two: the first does the earlier stores, and the second all the rest.

use rustc_hash::FxHashSet;

use super::dependence::{self, Access, Meeting};
use super::prepare::copy_in_front;
use super::shape::Loop;
use crate::edit::copy_blocks::Renaming;
use crate::ir::{Func, Id, Inst, Ir, Value};

/// Splits each innermost loop that needs more than `registers`, once.
pub fn split_loops(ir: &mut Ir, func: Func, registers: usize) -> bool {
    let cfg = ir.cfg(func);
    let mut leaves_loop: FxHashSet<Id> = FxHashSet::default();
    for block in cfg.blocks() {
        let used = ir.insts(cfg.label(block)).filter(|&inst| !ir.is_debug(inst)).flat_map(|inst| ir.values(inst));
        let is_from_other_loop =
            |&value: &Value| cfg.home_of(ir, value).is_some_and(|home| cfg.loop_of(home) != cfg.loop_of(block));
        leaves_loop.extend(used.filter(is_from_other_loop).map(Id::from));
    }
    let plans = Loop::plan_each(&cfg, |each| {
        let is_innermost = each.range().iter().skip(1).all(|block| !cfg.is_loop_header(block));
        let counter = dependence::counter(ir, each).filter(|_| is_innermost && each.stands_alone())?;
        let accesses = dependence::accesses(ir, each.labels(), Some(counter.phi))
            .filter(|_| dependence::pressure(ir, each) > registers)?;
        let stores: Vec<Inst> = accesses.iter().filter(|access| access.is_store).map(|access| access.inst).collect();
        let is_result = |&inst: &Inst| ir[inst].result().is_some_and(|id| leaves_loop.contains(&id));
        let results: Vec<Inst> = each.code(ir).filter(is_result).collect();
        let has_results = results.iter().any(|&inst| ir[inst].id() != counter.phi);
        let mut cuts: Vec<usize> = (1..stores.len() + usize::from(has_results)).collect();
        cuts.sort_by_key(|&cut| cut.abs_diff(stores.len() / 2));
        cuts.into_iter().take(8).find_map(|cut| {
            let halves = [needed(ir, each, &stores[..cut]), needed(ir, each, &[&stores[cut..], &results].concat())];
            is_legal(ir, &accesses, &halves).then_some(halves)
        })
    });
    let mut copies = Renaming::default();
    for (each, halves) in &plans {
        copy_in_front(ir, func, *each, each.labels(), &mut copies);
        for &block in each.labels() {
            let pairs: Vec<(Inst, Inst)> = ir.insts(block).zip(ir.insts(copies.of(block))).collect();
            for (original, copy) in pairs {
                if !halves[0].contains(&original) {
                    ir.remove(copy);
                }
                if !halves[1].contains(&original) && !ir.is_debug(original) {
                    ir.remove(original);
                }
            }
        }
    }
    !plans.is_empty()
}

/// The instructions of the loop that `roots` and its control flow depend on.
fn needed(ir: &Ir, each: Loop, roots: &[Inst]) -> FxHashSet<Inst> {
    let control = each.labels().iter().flat_map(|&block| [ir.body_end(block), ir.terminator(block)]);
    let (mut work, mut found): (Vec<Inst>, _) = (control.chain(roots.iter().copied()).collect(), FxHashSet::default());
    while let Some(inst) = work.pop() {
        if found.insert(inst) {
            work.extend(ir.ids(inst).filter(|&id| each.defines(ir, id)).map(|id| ir.def(id)));
        }
    }
    found
}

/// All of the first half will run before any of the second, which must keep the order of accesses that meet.
fn is_legal(ir: &Ir, accesses: &[Access], halves: &[FxHashSet<Inst>; 2]) -> bool {
    let of = |half: usize| accesses.iter().enumerate().filter(move |(_, access)| halves[half].contains(&access.inst));
    of(0).all(|(first_at, first)| {
        of(1).all(|(second_at, second)| match first.meets(ir, second) {
            Meeting::Never => true,
            Meeting::SameIteration => first_at < second_at,
            Meeting::Anywhere => false,
        })
    })
}
