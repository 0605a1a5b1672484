//! `--rename-entry-point` and `--keep-entry-point`. Entry points of different stages may share a name, which then
//! stands for them all.

use rustc_hash::FxHashSet;

use crate::binary::{decode_string, encode_string, string_is, string_len};
use crate::error::Result;
use crate::grammar::{ClspvReflection, ExtSet, Op};
use crate::ir::view::Mode;
use crate::ir::{Builder, EntryPoint, Field, Func, Id, Inst, Ir, Section, ShaderDebugInfo};
use crate::passes::dead::functions::remove_dead_functions;
use crate::passes::dead::globals::DeadGlobals;
use crate::passes::dead::named::remove_dead_globals;
use crate::passes::{Action, Keep, Run, action};

/// An entry point's operands before its name, and from its name on.
fn split_at_name(ir: &Ir, entry: EntryPoint) -> (&[u32], &[u32]) {
    ir.words(entry.inst).split_at(2 + usize::from(ir[entry.inst].op == Op::ConditionalEntryPointINTEL))
}

fn is_named(ir: &Ir, entry: EntryPoint, name: &str) -> bool {
    string_is(split_at_name(ir, entry).1, name)
}

/// There is at least one.
fn named(ir: &Ir, run: &Run, name: &str) -> Result<Vec<EntryPoint>> {
    let found: Vec<EntryPoint> = ir.entry_points().filter(|&entry| is_named(ir, entry, name)).collect();
    if found.is_empty() {
        let names = ir.entry_points().map(|entry| format!("{:?}", decode_string(split_at_name(ir, entry).1)));
        let names = names.collect::<Vec<_>>().join(", ");
        return Err(run.error(format!("there is no entry point '{name}' among [{names}]")));
    }
    Ok(found)
}

fn parse_name(text: &str) -> Result<String, String> {
    if text.is_empty() || text.contains('\0') {
        return Err("a name cannot be empty, or have a zero byte".into());
    }
    Ok(text.into())
}

pub fn parse_rename(argument: Option<&str>) -> Result<Action, String> {
    let (old, new) = argument.and_then(|text| text.split_once(':')).ok_or("it must be two names")?;
    let (old, new) = (parse_name(old)?, parse_name(new)?);
    action(move |ir, run| rename(ir, run, &old, &new))
}

fn rename(ir: &mut Ir, run: &Run, old: &str, new: &str) -> Result<()> {
    let entries = named(ir, run, old)?;
    let clashes = |other: &EntryPoint| is_named(ir, *other, new) && entries.iter().any(|e| e.model == other.model);
    if let Some(other) = ir.entry_points().find(clashes).filter(|_| old != new) {
        return Err(run.error(format!("'{old}' would clash with the {} entry point '{new}'", other.model)));
    }
    let mut name = Vec::new();
    encode_string(new.as_bytes(), &mut name);
    for entry in entries {
        let (head, rest) = split_at_name(ir, entry);
        let words = [head, &name, &rest[string_len(rest).unwrap_or(0)..]].concat();
        ir.rewrite(entry.inst, ir[entry.inst].op, &words);
        rename_in_reflection(ir, ir.function_id(entry.func), old, &name);
    }
    Ok(())
}

/// clspv's reflection repeats a kernel's name, and the two must agree.
fn rename_in_reflection(ir: &mut Ir, function: Id, old: &str, name: &[u32]) {
    let (function_at, name_at) = (2, 3);
    let repeats_name = |&inst: &Inst| {
        ir.ext(inst) == Some((ExtSet::ClspvReflection, ClspvReflection::Kernel))
            && ir.operand(inst, function_at) == Some(function)
            && ir.operand::<Id>(inst, name_at).is_some_and(|string| string_is(ir.words(ir.def(string)), old))
    };
    for kernel in ir.all_insts().filter(repeats_name).collect::<Vec<_>>() {
        let string = Builder::in_section(Section::Sources).effect(ir, Op::String, name);
        ir.set(kernel, Field::at(name_at), ir[string].id());
    }
}

pub fn parse_keep(argument: Option<&str>) -> Result<Action, String> {
    let name = parse_name(argument.unwrap_or_default())?;
    action(move |ir, run| keep(ir, run, &name))
}

fn keep(ir: &mut Ir, run: &Run, name: &str) -> Result<()> {
    let kept: FxHashSet<Func> = named(ir, run, name)?.iter().map(|entry| entry.func).collect();
    let others: Vec<EntryPoint> = ir.entry_points().filter(|&entry| !is_named(ir, entry, name)).collect();
    let demoted: FxHashSet<Func> = others.iter().map(|entry| entry.func).filter(|func| !kept.contains(func)).collect();

    let definitions = demoted.iter().flat_map(|&func| ir.code(func));
    let definitions = definitions.filter(|&inst| ir.debug_op(inst) == Some(ShaderDebugInfo::DebugFunctionDefinition));
    let described: FxHashSet<Id> = definitions.filter_map(|inst| ir.operand(inst, 2)).collect();
    let is_about_demoted = |&inst: &Inst| match Mode::at(ir, inst) {
        Some(mode) => ir.function(mode.function).is_some_and(|func| demoted.contains(&func)),
        None => {
            ir.debug_op(inst) == Some(ShaderDebugInfo::DebugEntryPoint)
                && ir.operand(inst, 2).is_some_and(|function| described.contains(&function))
        }
    };
    let unwanted = ir.all_insts().filter(is_about_demoted).chain(others.iter().map(|entry| entry.inst));
    unwanted.collect::<Vec<_>>().into_iter().for_each(|inst| ir.remove(inst));
    remove_dead_functions(ir);
    // What the entry point lists stays, so that it still fits the stages around it.
    remove_dead_globals(ir, &mut DeadGlobals::default(), Keep { interface: true, ..run.keep() }, None)
}
