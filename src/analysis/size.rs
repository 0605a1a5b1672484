//! How large a module is, by measures that debug information cannot sway.

use crate::grammar::{OPS, Op, Part, table};
use crate::ir::{Func, Id, Inst, Ir, Operand, Section, Type};
use crate::support::tables::Table;

/// The instructions in functions.
pub fn code_size(ir: &Ir) -> usize {
    ir.functions().flat_map(|func| ir.function_insts(func)).filter(|&inst| !ir.is_debug(inst)).count()
}

fn words_of(ir: &Ir, inst: Inst) -> usize {
    1 + usize::from(ir[inst].ty().is_some()) + usize::from(ir[inst].result().is_some()) + ir.word_count(inst)
}

/// The words of the functions, the globals and the decorations, which is all that optimizing can make longer.
pub fn all_words(ir: &Ir) -> usize {
    let is_plain = !ir.has_debug_info() && !ir.may_have([Op::Nop, Op::Line, Op::NoLine, Op::DecorationGroup]);
    if let Some(words) = ir.unedited_words_from(Section::Annotations).filter(|_| is_plain) {
        return words;
    }
    let words = ir.count_words(|op| IS_COUNTED[op as usize]);
    if ir.has_debug_info() { words - debug_words(ir) } else { words }
}

static IS_COUNTED: [bool; OPS.len()] = table!(OPS, false, |info| match Part::of(info.op) {
    Some(part) => part as u8 >= Part::Annotations as u8,
    None => !matches!(info.op, Op::Nop | Op::Line | Op::NoLine),
});

#[cold]
fn debug_words(ir: &Ir) -> usize {
    ir.all_insts().filter(|&inst| ir.is_debug(inst)).map(|inst| words_of(ir, inst)).sum()
}

/// Whether a settled module is longer than `limit`, by [`all_words`] less what only debug information needs.
pub fn is_longer_than(ir: &Ir, limit: usize) -> bool {
    all_words(ir) > limit && needed_words(ir) > limit
}

/// The words of the functions and the global variables, of the types and constants that they need, and of their
/// decorations.
#[cold]
fn needed_words(ir: &Ir) -> usize {
    let (mut is_needed, mut words) = (Table::<Id, bool>::new(ir.bound() as usize, false), 0);
    let mut count = |is_needed: &mut Table<Id, bool>, inst: Inst| {
        words += words_of(ir, inst);
        if !ir.result_marks(inst).is_empty() {
            words += ir.decorations(ir[inst].id()).map(|decorated| 1 + ir.word_count(decorated.inst)).sum::<usize>();
        }
        // A word that is no id counts as id 0, which saves a branch.
        let operands = ir.words(inst).iter().zip(ir.kinds(inst)).map(|(&word, kind)| word * u32::from(kind.is_id()));
        operands.for_each(|word| is_needed[Id::from_word(word)] = true);
        is_needed[Id::from_word(ir[inst].ty().map_or(0, Operand::word))] = true;
    };
    for func in ir.functions() {
        ir.for_each_inst(func, |inst| {
            if !ir.is_debug(inst) && ir[inst].op != Op::Nop {
                count(&mut is_needed, inst);
            }
        });
    }
    for inst in ir.section_backwards(Section::Globals) {
        if ir[inst].op.is_variable() || ir[inst].result().is_some_and(|id| is_needed[id]) {
            count(&mut is_needed, inst);
        }
    }
    words
}

/// About how many instructions the module gains if all `calls` to a function are inlined.
pub fn growth_by_inlining(ir: &Ir, func: Func, calls: usize) -> usize {
    let parameters = ir.params(func).count();
    let pointers = ir.params(func).filter(|&inst| ir.class_of(ir[inst].value()).is_some()).count();
    let size = ir.function_insts(func).filter(|&inst| !ir.is_debug(inst)).count();
    // A body loses its frame, and each pointer takes a variable, a store and a load with it.
    let body = size.saturating_sub(4 + parameters);
    (calls * body).saturating_sub(size + calls * (1 + 3 * pointers))
}

/// How many scalars a value of the type holds. `None` if a length is specialized, or the type is too intricate to count.
pub fn scalar_count(ir: &Ir, ty: Type) -> Option<u64> {
    const MOST_TYPES: usize = 1024;
    let (mut work, mut total) = (vec![(ty, 1u64)], 0u64);
    for _ in 0..MOST_TYPES {
        let Some((ty, times)) = work.pop() else { return Some(total) };
        match ir.op_of(ty) {
            Op::TypeStruct if ir.word_count(ir.def(ty)) > MOST_TYPES => return None,
            Op::TypeStruct => work.extend(ir.inner_types(ty).map(|member| (member, times))),
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix | Op::TypeVector => {
                work.push((ir.part_type(ty, 0)?, times.checked_mul(ir.part_count(ty)?.into())?));
            }
            _ => total = total.checked_add(times)?,
        }
    }
    None
}
