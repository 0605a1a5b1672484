//! Merges repeated capabilities, extensions, imports, types and decorations.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::grammar::Op;
use crate::ir::view::{ArrayType, CopyLogical, ForwardPointer};
use crate::ir::{Id, Inst, Ir, Section, Value};

/// Recursive types that are still being told apart after this many rounds are left as they are.
const MAX_ROUNDS: usize = 32;

/// For each type, the first that is the same; `None` for a forward pointer that has not been compared yet.
type Firsts = FxHashMap<Id, Option<Id>>;

/// An operand of a type, as far as it tells one type from another.
#[derive(PartialEq, Eq, Hash)]
enum Feature {
    Literal(u32),
    Constant(u64),
    /// As in [`Firsts`]. An id that is no type stands for itself.
    First(Option<Id>),
}

pub fn run(ir: &mut Ir) {
    for section in [Section::Capabilities, Section::Extensions, Section::Imports] {
        for (repeat, first) in repeats(ir, section) {
            match ir[repeat].result() {
                None => ir.remove(repeat),
                Some(id) => ir.replace(id, ir[first].id()),
            }
        }
    }
    merge_types(ir);

    let repeated = repeats(ir, Section::Annotations);
    let unwanted: FxHashSet<Inst> = repeated.iter().map(|&(repeat, _)| repeat).collect();
    for (repeat, _) in repeated {
        if let Some(target) = ir.attached_to(repeat) {
            ir.remove_attached(target, |_, inst| unwanted.contains(&inst));
        } else if ir[repeat].result().is_none() {
            ir.remove(repeat);
        }
    }
}

/// Each instruction that has the content of an earlier one, with that one.
fn repeats(ir: &Ir, section: Section) -> Vec<(Inst, Inst)> {
    let mut firsts: FxHashMap<(Op, &[u32]), Inst> = FxHashMap::default();
    let with_first =
        ir.section(section).map(|inst| (inst, *firsts.entry((ir[inst].op, ir.words(inst))).or_insert(inst)));
    with_first.filter(|(inst, first)| inst != first).collect()
}

fn merge_types(ir: &mut Ir) {
    let globals: Vec<Inst> = ir.section(Section::Globals).collect();
    let types: Vec<Inst> = globals.iter().copied().filter(|&inst| ir[inst].op.is_type()).collect();
    let forward: Vec<Id> = globals.iter().filter_map(|&inst| forward_pointer(ir, inst)).collect();

    // Forward pointers are taken to be all alike, and then told apart until nothing changes.
    let mut firsts: Firsts = forward.iter().map(|&pointer| (pointer, None)).collect();
    let is_stable = (0..MAX_ROUNDS).any(|_| {
        let assumed: Vec<Option<Id>> = forward.iter().map(|pointer| firsts[pointer]).collect();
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
        let announced = forward_pointer(ir, inst);
        let Some(id) = announced.or(ir[inst].result()) else { continue };
        let Some(&Some(first)) = firsts.get(&id) else { continue };
        let is_new = known.insert(first);
        if announced.is_none() {
            ir.replace(id, first);
        } else if !is_new {
            ir.remove(inst);
        }
    }
    if ir.edits() != edits && ir.may_have([Op::CopyLogical]) {
        share_lengths(ir, &types);
        // A logical copy must change the type.
        for copy in ir.all_insts().filter_map(|inst| CopyLogical::at(ir, inst)).collect::<Vec<_>>() {
            if ir.resolve(ir[copy.inst].value_type()) == ir.resolve(ir.type_of(copy.source)) {
                ir.rewrite(copy.inst, Op::CopyObject, copy.source);
            }
        }
    }
}

/// The type that the instruction announces, if it is an `OpTypeForwardPointer`.
fn forward_pointer(ir: &Ir, inst: Inst) -> Option<Id> {
    ForwardPointer::at(ir, inst).map(|forward| forward.pointer.into())
}

/// Gives arrays of equal length one constant for it. `OpCopyLogical` needs that, and a merge may have changed the
/// constant on only one of its sides.
fn share_lengths(ir: &mut Ir, types: &[Inst]) {
    let mut firsts: FxHashMap<u64, Value> = FxHashMap::default();
    for &array in types {
        if let Some(ArrayType { length: Some(length), .. }) = ArrayType::at(ir, array)
            && let Some(bits) = ir.const_bits(length)
        {
            ir.set(array, ArrayType::length, *firsts.entry(bits).or_insert(length));
        }
    }
}

/// Maps each type to the first that is the same, given what `firsts` says about types that are used before they come.
fn group_types(ir: &Ir, types: &[Inst], firsts: &mut Firsts) {
    let mut seen = FxHashMap::default();
    for &inst in types {
        let (op, id) = (ir[inst].op, ir[inst].id());
        let of_id = |id: Id| match ir.as_value(id).and_then(|value| ir.const_bits(value)) {
            Some(bits) => Feature::Constant(bits),
            None => Feature::First(firsts.get(&id).copied().unwrap_or(Some(id))),
        };
        let words = ir.words(inst).iter().enumerate();
        let operands: Vec<Feature> =
            words.map(|(at, &word)| ir.operand(inst, at).map_or(Feature::Literal(word), of_id)).collect();
        let decorations = ir.sorted_decorations(id);
        let first = if ir.is_continued(inst) { id } else { *seen.entry((op, operands, decorations)).or_insert(id) };
        firsts.insert(id, Some(first));
    }
}
