//! `SPV_INTEL_function_variants`: inputs for different devices define the same functions, and a condition picks one.
//!
//! The first input is the base. What only the others have depends on their conditions, and so does what they replace.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::LinkOptions;
use super::program::{Line, Part, Program, invalid};
use super::symbols::{Matcher, Symbol};
use super::types::Classes;
use crate::binary::Id;
use crate::grammar::{Capability, Decoration, Op, version};
use crate::{Error, ErrorKind, Result};

/// Tells a consumer which list of devices the tables' numbers are from.
const REGISTRY: &str = "SPV_INTEL_function_variants registry version 0";

pub fn are_wanted(options: &LinkOptions) -> bool {
    !options.variant_targets_csv.is_empty() || !options.variant_architectures_csv.is_empty()
}

/// By input: the numbers of each of its rows. A target's features are separated by `/`.
fn read_table(csv: &str, columns: &[&str], names: &[String]) -> Result<Vec<Vec<Vec<u32>>>> {
    let mut table = vec![Vec::new(); names.len()];
    let mut rows = csv.lines().map(str::trim).filter(|row| !row.is_empty());
    if rows.next().is_some_and(|header| !header.split(',').map(str::trim).eq(columns.iter().copied())) {
        return Err(Error::new(
            ErrorKind::InvalidValue,
            format!("a table of variants must start '{}'", columns.join(",")),
        ));
    }
    for row in rows {
        let refuse = |why: &str| Error::new(ErrorKind::InvalidValue, format!("the row '{row}' of variants {why}"));
        let cells: Vec<&str> = row.split(',').map(str::trim).collect();
        if cells.len() != columns.len() {
            return Err(refuse(&format!("needs {} cells", columns.len())));
        }
        let input = names.iter().position(|name| name == cells[0]).ok_or_else(|| refuse("names no input"))?;
        let texts = cells.iter().zip(columns).skip(1).flat_map(|(cell, &column)| match column {
            "features" => cell.split_terminator('/').collect(),
            _ => vec![*cell],
        });
        let numbers = texts.map(|text| text.parse().map_err(|_| refuse(&format!("has '{text}' for a number"))));
        table[input].push(numbers.collect::<Result<_>>()?);
    }
    Ok(table)
}

/// Declares boolean specialization constants.
struct Logic<'a> {
    program: &'a mut Program,
    boolean: Id,
}

impl Logic<'_> {
    fn declare(&mut self, op: Op, words: &[u32], ids: &[Id]) -> Id {
        let id = self.program.fresh_id();
        self.program[Part::Globals].push(Line::new(op, self.boolean, id).with_words(words).with_ids(ids));
        id
    }

    fn join(&mut self, op: Op, terms: impl IntoIterator<Item = Id>) -> Option<Id> {
        terms.into_iter().reduce(|a, b| self.declare(Op::SpecConstantOp, &[op.code()], &[a, b]))
    }

    /// Rows of one category and family bound a range, so all must hold. Any one family, and any one target, will do.
    fn condition(&mut self, architectures: &[Vec<u32>], targets: &[Vec<u32>], capabilities: &[u32]) -> Id {
        let mut families = BTreeMap::<_, Vec<Id>>::new();
        for row in architectures {
            families.entry(&row[..2]).or_default().push(self.declare(Op::SpecConstantArchitectureINTEL, row, &[]));
        }
        let ranges: Vec<Id> = families.into_values().filter_map(|bounds| self.join(Op::LogicalAnd, bounds)).collect();
        let targets: Vec<Id> = targets.iter().map(|row| self.declare(Op::SpecConstantTargetINTEL, row, &[])).collect();
        let able =
            (!capabilities.is_empty()).then(|| self.declare(Op::SpecConstantCapabilitiesINTEL, capabilities, &[]));
        let terms = [able, self.join(Op::LogicalOr, ranges), self.join(Op::LogicalOr, targets)];
        self.join(Op::LogicalAnd, terms.into_iter().flatten())
            .unwrap_or_else(|| self.declare(Op::SpecConstantTrue, &[], &[]))
    }
}

pub struct Variants {
    /// By input.
    conditions: Vec<Id>,
    /// Each global of the inputs, with its input, from before types were merged.
    globals: Vec<(Id, usize)>,
    boolean: Id,
}

impl Variants {
    /// Declares each input's condition, and makes its capabilities, extensions and entry points depend on it.
    pub fn declare(program: &mut Program, inputs: usize, options: &LinkOptions) -> Result<Variants> {
        let names = &options.input_names;
        if names.len() != inputs {
            return Err(Error::new(ErrorKind::InvalidValue, "function variants need the name of every input"));
        }
        let targets = read_table(&options.variant_targets_csv, &["module", "target", "features"], names)?;
        let columns = ["module", "category", "family", "op", "architecture"];
        let architectures = read_table(&options.variant_architectures_csv, &columns, names)?;
        let globals = program[Part::Globals].iter().filter(|line| line.result != 0);
        let globals = globals.map(|line| (line.result, line.input)).collect();
        let boolean = program.fresh_id();
        program[Part::Globals].push(Line::new(Op::TypeBool, 0, boolean));
        let (mut logic, mut conditions) = (Logic { program, boolean }, Vec::new());
        for input in 0..inputs {
            let is_tested =
                |line: &&Line| options.variant_capabilities && line.op == Op::Capability && line.input == input;
            let capabilities: Vec<u32> =
                logic.program[Part::Capabilities].iter().filter(is_tested).map(|line| line.args[0]).collect();
            conditions.push(logic.condition(&architectures[input], &targets[input], &capabilities));
        }
        if let Some(any) = logic.join(Op::LogicalOr, conditions[1..].iter().copied()) {
            let none = logic.declare(Op::SpecConstantOp, &[Op::LogicalNot.code()], &[any]);
            conditions[0] = logic.declare(Op::SpecConstantOp, &[Op::LogicalAnd.code()], &[conditions[0], none]);
        }
        for (&condition, name) in conditions.iter().zip(names) {
            program[Part::Names].push(Line::new(Op::Name, 0, 0).with_ids(&[condition]).with_string(name));
        }
        if program.version >= version(1, 1) {
            program[Part::Processes].push(Line::new(Op::ModuleProcessed, 0, 0).with_string(REGISTRY));
        }
        let variants = Variants { conditions, globals, boolean };
        variants.condition_requirements(program);
        variants.condition_entry_points(program);
        Ok(variants)
    }

    fn condition_requirements(&self, program: &mut Program) {
        for (part, plain, conditional) in [
            (Part::Capabilities, Op::Capability, Op::ConditionalCapabilityINTEL),
            (Part::Extensions, Op::Extension, Op::ConditionalExtensionINTEL),
        ] {
            let base: FxHashSet<_> =
                program[part].iter().filter(|line| line.input == 0).map(|line| line.args.clone()).collect();
            for line in program[part].iter_mut().filter(|line| line.op == plain && !base.contains(&line.args)) {
                *line = Line::new(conditional, 0, 0).with_ids(&[self.conditions[line.input]]).with_words(&line.args);
            }
        }
        let needed = [Capability::SpecConditionalINTEL, Capability::FunctionVariantsINTEL];
        program[Part::Capabilities]
            .splice(..0, needed.map(|needed| Line::new(Op::Capability, 0, 0).with_words(&[needed])));
        program[Part::Extensions].insert(0, Line::new(Op::Extension, 0, 0).with_string("SPV_INTEL_function_variants"));
    }

    fn condition_entry_points(&self, program: &mut Program) {
        let name = |line: &Line| line.entry_point().2;
        let replaced: FxHashSet<_> =
            program[Part::EntryPoints].iter().filter(|line| line.input != 0).map(name).collect();
        for line in program[Part::EntryPoints].iter_mut().filter(|line| line.op == Op::EntryPoint) {
            let (model, function, name, start) = line.entry_point();
            if replaced.contains(&name) {
                let head = Line::new(Op::ConditionalEntryPointINTEL, 0, 0).with_ids(&[self.conditions[line.input]]);
                let named = head.with_words(&[model]).with_ids(&[function]).with_words(&line.args[2..start]);
                *line = named.with_ids(&line.args[start..]);
            }
        }
    }

    /// Makes each call of a function that has variants call all of them. Leaves one definition of it in `symbols`.
    pub fn dispatch(
        &self,
        program: &mut Program,
        symbols: &mut BTreeMap<Vec<u8>, Symbol>,
        classes: &Classes,
    ) -> Result<()> {
        let (matcher, definitions) = (Matcher::new(program, classes), program.definitions());
        let input_of = |id: Id| definitions[id as usize].filter(|line| line.op == Op::Function).map(|line| line.input);
        // For a function that is called through its name: each variant, with its input.
        let mut choices = FxHashMap::<Id, Vec<(Id, usize)>>::default();
        for (name, symbol) in symbols {
            let variants: Vec<_> = symbol.definitions.iter().filter_map(|&(id, _)| Some((id, input_of(id)?))).collect();
            if variants.iter().all(|&(_, input)| input == 0) {
                continue;
            }
            let may_cast = false;
            if let Some(what) = variants.iter().find_map(|&(id, _)| matcher.mismatch(id, variants[0].0, may_cast)) {
                return invalid(format!("the variants of '{}' have different {what}", name.escape_ascii()));
            }
            let callees = symbol.imports.iter().copied().chain(variants.iter().filter(|v| v.1 == 0).map(|v| v.0));
            choices.extend(callees.map(|callee| (callee, variants.clone())));
            symbol.definitions.truncate(1);
        }
        let voids: FxHashSet<Id> =
            program[Part::Globals].iter().filter(|ty| ty.op == Op::TypeVoid).map(|ty| ty.result).collect();
        let entries = program[Part::EntryPoints].iter().filter(|line| line.op == Op::ConditionalEntryPointINTEL);
        let entries: FxHashSet<Id> = entries.map(|line| line.entry_point().1).collect();
        for line in std::mem::take(&mut program[Part::Definitions]) {
            let is_replaced = || choices.contains_key(&line.result) || entries.contains(&line.result);
            match line.op {
                Op::FunctionCall if let Some(variants) = choices.get(&line.args[0]) => {
                    self.call_each(program, &line, variants, !voids.contains(&line.ty));
                    continue;
                }
                Op::Function if line.input != 0 || is_replaced() => {
                    decorate(program, line.result, self.conditions[line.input])
                }
                _ => {}
            }
            program[Part::Definitions].push(line);
        }
        self.condition_globals(program, classes);
        Ok(())
    }

    fn call_each(&self, program: &mut Program, call: &Line, variants: &[(Id, usize)], has_value: bool) {
        let mut copy = Line::new(Op::ConditionalCopyObjectINTEL, call.ty, call.result);
        for (at, &(function, input)) in variants.iter().enumerate() {
            let mut line = call.clone();
            line.args[0] = function;
            if has_value || at > 0 {
                line.result = program.fresh_id();
            }
            decorate(program, line.result, self.conditions[input]);
            copy = copy.with_ids(&[self.conditions[input], line.result]);
            program[Part::Definitions].push(line);
        }
        program[Part::Definitions].extend(has_value.then_some(copy));
    }

    /// A global that the base lacks exists if any input that has it is chosen.
    fn condition_globals(&self, program: &mut Program, classes: &Classes) {
        let kept: FxHashSet<Id> = program[Part::Globals].iter().map(|line| line.result).collect();
        let mut inputs = BTreeMap::from([(classes.of(self.boolean), vec![0])]);
        for &(id, input) in &self.globals {
            inputs.entry(if kept.contains(&id) { id } else { classes.of(id) }).or_default().push(input);
        }
        let (mut logic, mut joined) = (Logic { program, boolean: classes.of(self.boolean) }, BTreeMap::new());
        for (id, mut inputs) in inputs.into_iter().filter(|(_, inputs)| !inputs.contains(&0)) {
            inputs.dedup();
            let condition = match joined.entry(inputs) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let any = logic.join(Op::LogicalOr, new.key().iter().map(|&input| self.conditions[input]));
                    *new.insert(any.unwrap_or(self.conditions[0]))
                }
            };
            decorate(logic.program, id, condition);
        }
    }
}

fn decorate(program: &mut Program, id: Id, condition: Id) {
    let line = Line::new(Op::Decorate, 0, 0).with_ids(&[id]).with_words(&[Decoration::ConditionalINTEL]);
    program[Part::Annotations].push(line.with_ids(&[condition]));
}
