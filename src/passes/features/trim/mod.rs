//! Removes the capabilities that a module does not need, and the extensions that came with them.
//!
//! [`usage`] reads what the module uses, [`table`] judges each capability by that, and this file edits the declarations.

mod narrow;
mod table;
mod usage;

use std::collections::BTreeSet;

use crate::binary::decode_string;
use crate::error::Result;
use crate::grammar::{Kind, Needs, Op};
use crate::ir::view::DeclareCapability;
use crate::ir::{Capability as Cap, Ir, Operand, Section};
use crate::passes::Run;
use table::{INTERCHANGEABLE, is_needed};
use usage::Usage;

type Caps = BTreeSet<Cap>;

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    // A conditional declaration is none of these: it stays, and nothing may count on it.
    let declarations = ir.section(Section::Capabilities).filter_map(|inst| DeclareCapability::at(ir, inst));
    let declarations: Vec<DeclareCapability> = declarations.collect();
    let outright: Caps = declarations.iter().map(|declaration| declaration.capability).collect();
    if ir.has_capability(Cap::Linkage) {
        run.warn("nothing is removed, as what is linked to the module may need it");
        return Ok(());
    }
    let usage = Usage::of(ir, with_implied(outright.iter().copied()));
    let needed = needed(&usage, &outright);

    // What was only implied takes the place of its implier, unless it lacks the version or extension to stand alone.
    let mut kept: Caps = outright.intersection(&needed).copied().collect();
    let mut implied: Vec<Cap> = needed.difference(&outright).copied().collect();
    implied.sort_by_key(|&capability| std::cmp::Reverse(with_implied([capability]).len()));
    for capability in implied {
        if with_implied(kept.iter().copied()).contains(&capability) {
            continue;
        } else if needs_of(capability).is_some_and(|needs| usage.allows(needs)) {
            kept.insert(capability);
        } else {
            kept.extend(outright.iter().filter(|&&implier| with_implied([implier]).contains(&capability)));
        }
    }
    let unneeded = declarations.iter().filter(|declaration| !kept.contains(&declaration.capability));
    unneeded.for_each(|declaration| ir.remove(declaration.inst));
    kept.difference(&outright).for_each(|&capability| ir.add_capability(capability));
    trim_extensions(ir, &usage, &with_implied(kept));
    Ok(())
}

/// The declared capabilities that the module cannot do without.
fn needed(usage: &Usage, outright: &Caps) -> Caps {
    let stays = |&capability: &Cap| is_needed(capability, usage).unwrap_or(true);
    let mut needed: Caps = usage.declared.iter().copied().filter(stays).collect();
    let is_open = |capability: &Cap| usage.declared.contains(capability) && INTERCHANGEABLE.contains(capability);
    let mut choices: Vec<Vec<Cap>> =
        usage.choices.iter().map(|choice| choice.iter().copied().filter(is_open).collect()).collect();
    // The narrowest choices are settled first, since they may settle wider ones.
    choices.sort_by_key(Vec::len);
    for choice in choices {
        if !choice.iter().any(|capability| needed.contains(capability)) {
            let has_outright = choice.iter().any(|capability| outright.contains(capability));
            needed.extend(choice.into_iter().filter(|capability| !has_outright || outright.contains(capability)));
        }
    }
    needed
}

/// Only an extension that brings a judged capability can go. Any other may have rules that no table shows.
fn trim_extensions(ir: &mut Ir, usage: &Usage, capabilities: &Caps) {
    let not_core = capabilities.iter().filter_map(|&cap| needs_of(cap)).filter(|needs| usage.version < needs.version);
    let mut needed: BTreeSet<&str> = not_core.flat_map(|needs| needs.extensions).copied().collect();
    needed.extend(table::extensions_by_prose(usage, capabilities));
    let is_met = |choice: &[&str]| choice.iter().any(|name| needed.contains(name) && usage.has_extension(name));
    let unmet: Vec<&[&str]> = usage.extension_choices.iter().copied().filter(|choice| !is_met(choice)).collect();
    needed.extend(unmet.concat());
    let imports: BTreeSet<String> = ir.section(Section::Imports).map(|inst| decode_string(ir.words(inst))).collect();
    let all = Kind::Capability.info().enumerants.iter();
    let judged = all.filter(|known| is_needed(Cap::from_word(known.value), usage).is_some());
    for &name in judged.flat_map(|known| known.needs.extensions).filter(|name| usage.has_extension(name)) {
        if !needed.contains(name) && !imports.contains(name) {
            ir.remove_extension(name);
        }
    }
}

fn declared_extensions(ir: &Ir) -> BTreeSet<String> {
    let plain = ir.section(Section::Extensions).filter(|&inst| ir[inst].op == Op::Extension);
    plain.map(|inst| decode_string(ir.words(inst))).collect()
}

fn needs_of(capability: Cap) -> Option<&'static Needs> {
    Kind::Capability.enumerant(capability.word()).map(|enumerant| &enumerant.needs)
}

/// The grammar's tables hold plain numbers.
fn from_grammar(capabilities: &[u32]) -> impl Iterator<Item = Cap> {
    capabilities.iter().map(|&word| Cap::from_word(word))
}

fn with_implied(capabilities: impl IntoIterator<Item = Cap>) -> Caps {
    let (mut all, mut todo) = (Caps::new(), Vec::from_iter(capabilities));
    while let Some(capability) = todo.pop() {
        if all.insert(capability) {
            todo.extend(needs_of(capability).into_iter().flat_map(|needs| from_grammar(needs.capabilities)));
        }
    }
    all
}
