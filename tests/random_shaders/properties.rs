//! What must hold of an optimized module. An error's text up to its first colon names the kind of fault.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::interpreter::{Outcome, Word};
use crate::module::{Id, Inst, Module, parse_id};

/// Where the input gives no one result, any will do.
fn agrees(expected: Word, actual: Word) -> bool {
    expected.is_none() || expected == actual
}

pub fn same_results(expected: &Outcome, actual: &Outcome) -> Result<()> {
    for (buffer, (expected, actual)) in expected.buffers.iter().zip(&actual.buffers).enumerate() {
        if let Some(at) = (0..expected.len()).find(|&at| !agrees(expected[at], actual[at])) {
            let kind = if actual[at].is_some() { "a result differs" } else { "a result is undefined or inexact" };
            return Err(
                format!("{kind}: word {at} of buffer {buffer} is {:x?}, not {:x?}", actual[at], expected[at]).into()
            );
        }
    }
    Ok(())
}

pub fn same_volatile_accesses(expected: &Outcome, actual: &Outcome) -> Result<()> {
    for (lane, (expected, actual)) in expected.volatile.iter().zip(&actual.volatile).enumerate() {
        let common = expected.iter().zip(actual).take_while(|(a, b)| a.0 == b.0 && agrees(a.1, b.1)).count();
        let kind = match actual.len().cmp(&expected.len()) {
            std::cmp::Ordering::Less => "is lost",
            std::cmp::Ordering::Greater => "is added",
            _ if common < expected.len() => "differs",
            _ => continue,
        };
        let (expected, actual) = (expected.get(common), actual.get(common));
        return Err(format!(
            "a volatile access {kind}: number {common} of invocation {lane} is {actual:?}, not {expected:?}"
        )
        .into());
    }
    Ok(())
}

/// When legalizing inlines a `Volatile` parameter, the whole variable may become volatile.
pub fn no_volatile_access_is_lost(expected: &Outcome, actual: &Outcome) -> Result<()> {
    for (expected, actual) in expected.volatile.iter().zip(&actual.volatile) {
        let mut rest = actual.iter();
        if let Some(lost) = expected.iter().find(|a| !rest.any(|b| a.0 == b.0 && agrees(a.1, b.1))) {
            return Err(format!("a volatile access is lost in legalizing: {lost:?}").into());
        }
    }
    Ok(())
}

/// The generator gives no name twice.
pub fn names_are_unique(module: &Module) -> Result<()> {
    let mut owners = BTreeMap::new();
    for inst in module.insts.iter().filter(|inst| inst.op == "Name") {
        if owners.insert(inst.text[1], inst.id(0)).is_some_and(|owner| owner != inst.id(0)) {
            return Err(format!("two ids share a name: {}", inst.text[1]).into());
        }
    }
    Ok(())
}

/// SPIRV-Cross writes a block's phi updates one after another, each with its whole expression. So a phi must stand
/// before those that its next value reads, unless they need each other.
pub fn phis_update_in_order(module: &Module) -> Result<()> {
    for header in module.insts.iter().filter(|inst| inst.op == "Label").map(|inst| inst.result) {
        let phis: Vec<Id> =
            module.block(header).iter().filter(|inst| inst.op == "Phi").map(|inst| inst.result).collect();
        let operands = |id: Id, crosses_phis: bool| -> Vec<Id> {
            let inst = module.definition(id);
            let is_back_edge = |pair: &&[u32]| module.positions[pair[1] as Id] >= module.positions[header];
            match inst.op {
                "Phi" if crosses_phis => inst.words.chunks(2).filter(is_back_edge).map(|pair| pair[0] as Id).collect(),
                "Phi" => Vec::new(),
                _ => inst.ids().collect(),
            }
        };
        for (at, &phi) in phis.iter().enumerate() {
            let is_forwarded = |inst: &Inst| inst.op != "FunctionCall" && !inst.op.starts_with("Atomic");
            let reads =
                reach(phi, |id| if is_forwarded(module.definition(id)) { operands(id, id == phi) } else { Vec::new() });
            for &earlier in phis[..at].iter().filter(|earlier| reads.contains(earlier)) {
                if !reach(earlier, |id| operands(id, phis.contains(&id))).contains(&phi) {
                    return Err(
                        format!("phis are out of order: %{phi} reads %{earlier}, which is updated first").into()
                    );
                }
            }
        }
    }
    Ok(())
}

/// An instruction that both modules have is at the same line and in the same scope in both.
pub fn same_locations(before: &Module, after: &Module) -> Result<()> {
    let before = locations(before);
    match locations(after).into_iter().find(|(id, location)| before.get(id).is_some_and(|old| old != location)) {
        Some((id, location)) => {
            Err(format!("a location changes: %{id} is at {location:?}, not {:?}", before[&id]).into())
        }
        None => Ok(()),
    }
}

/// The line and the scope of each result in a block. A phi or a variable cannot have all markers.
fn locations(module: &Module) -> BTreeMap<Id, [Option<u32>; 2]> {
    let (mut found, [mut line, mut scope]) = (BTreeMap::new(), [None; 2]);
    for inst in module.insts.iter().skip_while(|inst| inst.op != "Label") {
        match if inst.op == "ExtInst" { inst.text[1] } else { inst.op } {
            "Line" => line = Some(inst.words[1]),
            "DebugLine" => line = Some(module.definition(inst.id(3)).words[0]),
            "DebugScope" => scope = Some(inst.words[2]),
            "NoLine" | "DebugNoLine" => line = None,
            "DebugNoScope" => scope = None,
            "Branch" | "BranchConditional" | "Switch" | "Return" | "ReturnValue" | "Unreachable" => {
                [line, scope] = [None; 2]
            }
            "Label" | "Phi" | "Variable" => {}
            _ if inst.result != 0 => _ = found.insert(inst.result, [line, scope]),
            _ => {}
        }
    }
    found
}

fn reach(start: Id, successors: impl Fn(Id) -> Vec<Id>) -> BTreeSet<Id> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(id) = pending.pop() {
        pending.extend(successors(id).into_iter().filter(|&next| seen.insert(next)));
    }
    seen
}

pub fn same_code(stripped_last: &Module, stripped_first: &Module) -> Result<()> {
    match code(stripped_last).into_iter().zip(code(stripped_first)).find(|(a, b)| a != b) {
        Some((a, b)) => Err(format!("debug information changes the code: `{a}` with it, `{b}` without").into()),
        None => Ok(()),
    }
}

/// The functions, then the globals that they use, with ids numbered in the order of their first mention.
fn code(module: &Module) -> Vec<String> {
    let start = module.insts.iter().position(|inst| inst.op == "Function").unwrap();
    let mut insts: Vec<&Inst> = module.insts[start..].iter().collect();
    let (mut numbers, mut lines) = (BTreeMap::new(), Vec::new());
    while let Some(&inst) = insts.get(lines.len()) {
        let mut number = |id: Id| {
            let next = numbers.len();
            let number = numbers.entry(id).or_insert_with(|| {
                insts.extend((id != 0 && module.positions[id] < start).then(|| module.definition(id)));
                next
            });
            format!("%{number}")
        };
        let mut line = vec![number(inst.result), inst.op.into(), number(inst.ty)];
        line.extend(inst.text.iter().map(|&word| parse_id(word).map_or(word.into(), &mut number)));
        let decorations: BTreeSet<_> = module.decorations[inst.result].iter().collect();
        line.extend(decorations.iter().map(|decoration| format!("{decoration:?}")));
        lines.push(line.join(" "));
    }
    lines
}
