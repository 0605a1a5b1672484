//! Merges repeated capabilities, extensions, imports, types and decorations.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::grammar::Op;
use crate::ir::{Id, Inst, Ir, Section};

/// Recursive types that are still being told apart after this many rounds are left as they are.
const MAX_ROUNDS: usize = 32;

pub fn run(ir: &mut Ir) {
    for section in [Section::Capabilities, Section::Extensions, Section::Imports] {
        for (repeat, first) in repeats(ir, section) {
            match ir[repeat].result {
                0 => ir.remove(repeat),
                id => ir.replace(id, ir[first].result),
            }
        }
    }
    merge_types(ir);

    let repeated = repeats(ir, Section::Annotations);
    let unwanted: FxHashSet<Inst> = repeated.iter().map(|&(repeat, _)| repeat).collect();
    for (repeat, _) in repeated {
        if ir.is_attachment(repeat) {
            ir.remove_attached(ir.arg(repeat, 0), |_, inst| unwanted.contains(&inst));
        } else if ir[repeat].result == 0 {
            ir.remove(repeat);
        }
    }
}

/// Each instruction that has the content of an earlier one, with that one.
fn repeats(ir: &Ir, section: Section) -> Vec<(Inst, Inst)> {
    let mut firsts: FxHashMap<(Op, &[u32]), Inst> = FxHashMap::default();
    let with_first =
        ir.section(section).map(|inst| (inst, *firsts.entry((ir[inst].op, ir.args(inst))).or_insert(inst)));
    with_first.filter(|(inst, first)| inst != first).collect()
}

fn merge_types(ir: &mut Ir) {
    let globals: Vec<Inst> = ir.section(Section::Globals).collect();
    let types: Vec<Inst> = globals.iter().copied().filter(|&inst| ir[inst].op.is_type()).collect();
    let forward = globals.iter().filter(|&&inst| ir[inst].op == Op::TypeForwardPointer);
    let forward: Vec<Id> = forward.map(|&inst| ir.arg(inst, 0)).collect();

    // Forward pointers are taken to be all alike, and then told apart until nothing changes.
    let mut firsts: FxHashMap<Id, Id> = forward.iter().map(|&pointer| (pointer, 0)).collect();
    let is_stable = (0..MAX_ROUNDS).any(|_| {
        let assumed: Vec<Id> = forward.iter().map(|pointer| firsts[pointer]).collect();
        group_types(ir, &types, &mut firsts);
        forward.iter().map(|pointer| firsts[pointer]).eq(assumed)
    });
    if !is_stable {
        firsts.clear();
        group_types(ir, &types, &mut firsts);
    }

    let edits = ir.edits();
    let mut known = FxHashSet::default();
    for inst in globals {
        let is_forward = ir[inst].op == Op::TypeForwardPointer;
        let id = if is_forward { ir.arg(inst, 0) } else { ir[inst].result };
        let Some(&first) = firsts.get(&id) else { continue };
        let is_new = known.insert(first);
        if !is_forward {
            ir.replace(id, first);
        } else if !is_new {
            ir.remove(inst);
        }
    }
    if ir.edits() != edits && ir.may_have([Op::CopyLogical]) {
        share_lengths(ir, &types);
        // A logical copy must change the type.
        for copy in ir.all_insts().filter(|&inst| ir[inst].op == Op::CopyLogical).collect::<Vec<_>>() {
            let source = ir.arg(copy, 0);
            if ir.resolve(ir[copy].ty) == ir.resolve(ir.type_of(source)) {
                ir.rewrite(copy, Op::CopyObject, &[source]);
            }
        }
    }
}

/// Arrays only match logically if their lengths are one id, but those of equal length have merged.
fn share_lengths(ir: &mut Ir, types: &[Inst]) {
    let mut firsts: FxHashMap<u64, Id> = FxHashMap::default();
    for &array in types {
        if let Some(value) = ir.const_bits(ir.arg(array, 1)).filter(|_| ir[array].op == Op::TypeArray) {
            let first = *firsts.entry(value).or_insert(ir.arg(array, 1));
            ir.set_arg(array, 1, first);
        }
    }
}

/// Maps each type to the first that is the same, given what `firsts` says about types that are used before they come.
fn group_types(ir: &Ir, types: &[Inst], firsts: &mut FxHashMap<Id, Id>) {
    let mut seen = FxHashMap::default();
    for &inst in types {
        let (op, id) = (ir[inst].op, ir[inst].result);
        let operands = ir.args(inst).iter().zip(ir.arg_kinds(inst)).map(|(&word, kind)| match ir.const_bits(word) {
            _ if !kind.is_id() => (false, word.into()),
            Some(value) => (true, value),
            None => (false, firsts.get(&word).copied().unwrap_or(word).into()),
        });
        let operands: Vec<(bool, u64)> = operands.collect();
        let decorations = ir.sorted_decorations(id);
        let first = if ir.is_continued(inst) { id } else { *seen.entry((op, operands, decorations)).or_insert(id) };
        firsts.insert(id, first);
    }
}
