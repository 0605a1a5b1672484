//! Passes that change descriptor sets and binding numbers, and nothing else.

use rustc_hash::FxHashMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::memory::slot_of;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Decoration, DescriptorSlot, Func, Id, Inst, Ir, Section, Value};
use crate::passes::{Action, Run, action};
use crate::support::tables::Key;

/// The variables that have a set and a binding, in order.
pub fn descriptors(ir: &Ir) -> impl Iterator<Item = (Value, DescriptorSlot)> {
    let variables = ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_variable());
    variables.filter_map(|inst| Some((ir[inst].value(), slot_of(ir, ir[inst].value())?)))
}

pub fn set_binding(ir: &mut Ir, variable: Value, binding: u32) {
    ir.remove_decoration(variable, Decoration::Binding);
    ir.decorate(variable, Decoration::Binding, binding);
}

/// `--switch-descriptorset`.
pub fn parse_switch(argument: Option<&str>) -> Result<Action, String> {
    let sets = argument.and_then(|text| text.split_once(':'));
    let (from, to): (u32, u32) =
        sets.and_then(|(from, to)| from.parse().ok().zip(to.parse().ok())).ok_or("it must be two set numbers")?;
    action(move |ir, _| {
        let matching = |inst: Inst| {
            let found = ir.as_decoration(inst).filter(|_| ir[inst].op == Op::Decorate)?;
            (found.decoration == Decoration::DescriptorSet && found.values == [from])
                .then(|| (inst, found.value_field()))
        };
        let all = ir.section(Section::Annotations).chain(ir.section(Section::FromGroups));
        for (inst, set) in all.filter_map(matching).collect::<Vec<_>>() {
            ir.set(inst, set, to);
        }
        Ok(())
    })
}

/// `--resolve-binding-conflicts`. Variables are ranked by set, then by binding, with samplers last. A variable whose
/// binding is not above that of the one before it, in some entry point that uses both, moves up to the next binding.
pub fn resolve_conflicts(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_sampler = |id: Value| ir.pointee_of(id).is_some_and(|ty| ir.op_of(ir.without_arrays(ty)) == Op::TypeSampler);
    let mut variables: Vec<(Value, DescriptorSlot)> = descriptors(ir).collect();
    variables.sort_by_cached_key(|&(id, slot)| (slot, is_sampler(id), id));
    let ranks: FxHashMap<Id, usize> = variables.iter().enumerate().map(|(rank, &(id, _))| (id.into(), rank)).collect();

    let mut mentioned: Vec<(Func, usize)> = Vec::new();
    for func in ir.functions() {
        let ids = ir.code(func).filter(|&inst| !ir.is_debug(inst)).flat_map(|inst| ir.ids(inst));
        mentioned.extend(ids.filter_map(|id| Some((func, *ranks.get(&id)?))));
    }
    let used = CallGraph::new(ir).items_by_root(mentioned);
    let mut neighbours = Vec::new();
    for entry in sorted(ir.entry_points().map(|entry| entry.func)) {
        neighbours.extend(used.edges(entry.index() as u32).windows(2).map(|pair| (pair[0] as usize, pair[1] as usize)));
    }
    for (before, after) in sorted(neighbours.into_iter()) {
        let ((_, (set, taken)), (id, slot)) = (variables[before], &mut variables[after]);
        if slot.0 == set && slot.1 <= taken {
            let no_room = || run.error(format!("there is no binding number left for {}", ir.describe(*id)));
            slot.1 = taken.checked_add(1).ok_or_else(no_room)?;
        }
    }
    for (id, slot) in variables {
        if slot_of(ir, id) != Some(slot) {
            set_binding(ir, id, slot.1);
        }
    }
    Ok(())
}

/// Without repeats.
fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
