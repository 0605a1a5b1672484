//! `--remap-bindings` and `--shift-bindings`. Variables that share a binding move together.

use std::collections::BTreeMap;

use super::bindings::descriptors;
use crate::error::{Error, Result};
use crate::ir::{Decoration, DescriptorSlot, Ir, Value};
use crate::passes::{Action, Run, action};

/// From `<set>:<binding>`.
pub fn parse_slot(text: &str) -> Option<DescriptorSlot> {
    let (set, binding) = text.split_once(':')?;
    set.parse().ok().zip(binding.parse().ok())
}

pub fn no_descriptor(run: &Run, (set, binding): DescriptorSlot) -> Error {
    run.error(format!("there is no descriptor at {set}:{binding}"))
}

pub fn parse_remap(argument: Option<&str>) -> Result<Action, String> {
    let (mut targets, mut sources) = (BTreeMap::new(), BTreeMap::new());
    for item in argument.unwrap_or_default().split(',') {
        let slots = item.split_once('=').and_then(|(from, to)| parse_slot(from).zip(parse_slot(to)));
        let (from, to) = slots.ok_or("each move must be four numbers, as in 0:1=2:3")?;
        if targets.insert(from, to).is_some() {
            return Err(format!("{}:{} moves twice", from.0, from.1));
        }
        if let Some(other) = sources.insert(to, from) {
            return Err(format!("{}:{} and {}:{} would clash at {}:{}", other.0, other.1, from.0, from.1, to.0, to.1));
        }
    }
    action(move |ir, run| remap(ir, run, &targets))
}

/// All moves happen at once, so two descriptors can swap.
fn remap(ir: &mut Ir, run: &Run, targets: &BTreeMap<DescriptorSlot, DescriptorSlot>) -> Result<()> {
    let variables: Vec<(Value, DescriptorSlot)> = descriptors(ir).collect();
    let holders: BTreeMap<DescriptorSlot, Value> = variables.iter().map(|&(variable, slot)| (slot, variable)).collect();
    for (from, to @ (set, binding)) in targets {
        let &moving = holders.get(from).ok_or_else(|| no_descriptor(run, *from))?;
        if let Some(&staying) = holders.get(to).filter(|_| !targets.contains_key(to)) {
            let (moving, staying) = (ir.describe(moving), ir.describe(staying));
            return Err(run.error(format!("{moving} would clash with {staying} at {set}:{binding}")));
        }
    }
    for (variable, slot) in variables {
        if let Some(&(set, binding)) = targets.get(&slot) {
            change(ir, variable, Decoration::DescriptorSet, set);
            change(ir, variable, Decoration::Binding, binding);
        }
    }
    Ok(())
}

pub fn parse_shift(argument: Option<&str>) -> Result<Action, String> {
    let parts = argument.and_then(|text| text.split_once(':'));
    let numbers = parts.and_then(|(set, shift)| set.parse().ok().zip(shift.parse().ok()));
    let (set, shift): (u32, i64) = numbers.ok_or("it must be a set and a whole number")?;
    action(move |ir, run| {
        let variables: Vec<(Value, DescriptorSlot)> = descriptors(ir).filter(|(_, slot)| slot.0 == set).collect();
        if variables.is_empty() {
            return Err(run.error(format!("there is no descriptor in set {set}")));
        }
        for (variable, (_, binding)) in variables {
            let Ok(shifted) = u32::try_from(shift.saturating_add(binding.into())) else {
                let variable = ir.describe(variable);
                return Err(run.error(format!("{variable} at {set}:{binding} would leave the range of bindings")));
            };
            change(ir, variable, Decoration::Binding, shifted);
        }
        Ok(())
    })
}

/// In place, so that the decorations keep their order.
fn change(ir: &mut Ir, variable: Value, decoration: Decoration, value: u32) {
    let found = ir.decorations(variable).filter(|found| found.decoration == decoration);
    for (inst, field) in found.map(|found| (found.inst, found.value_field())).collect::<Vec<_>>() {
        ir.set(inst, field, value);
    }
}
