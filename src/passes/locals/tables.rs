//! Reads a local that loops fill, as `table[i] = buffer[i + 4].x` does, by repeating what filled the element.
//!
//! The table and its loop are then dead code. Each loop must visit every element, so a read repeats only loads that ran.

use super::origins::{Index, holds_data};
use crate::analysis::effects::can_speculate;
use crate::analysis::memory::{self, Memory, Path, Writes, is_chain};
use crate::edit::copy_value::Copier;
use crate::grammar::{Class, Op};
use crate::ir::view::{Binary, CopyLogical, Load, Store, Variable};
use crate::ir::{Block, Builder, Cfg, Id, Inst, Ir, Type, Value};
use crate::passes::loops::shape::{Loop, phi_values};

/// The most stores that a table may have, and instructions that one of them may depend on inside its loops.
const MAX_STORES: usize = 32;
const MAX_STEPS: usize = 12;
/// The work that a read may do beyond one load, and that all the reads of a table may.
const WORK_PER_READ: usize = 4;
const WORK_PER_TABLE: usize = 32;

/// A store inside a nest of loops, which together take it to every element.
struct Fill<'a> {
    value: Value,
    /// Each loop's counter, and its place among the store's indexes.
    counters: Vec<(Value, usize)>,
    outermost: Loop<'a>,
    /// What computes the value inside the nest, operands first.
    steps: Vec<Inst>,
    work: usize,
}

/// A store to the table.
struct Writer<'a> {
    block: Block,
    indexes: Vec<Index>,
    fill: Option<Fill<'a>>,
}

/// Where a read gets its value.
enum Answer {
    /// From this writer, for the part of the table at these indexes.
    Repeat(usize, Vec<Index>),
    /// Member by member.
    Members(Vec<(Type, Answer)>),
    Undefined,
}

pub struct Table<'a> {
    cfg: &'a Cfg,
    variable: Variable,
    /// In structured order.
    writers: Vec<Writer<'a>>,
    work: usize,
}

impl<'a> Table<'a> {
    /// `stores` are all that write the variable, and come before all that read it.
    pub fn of(ir: &Ir, cfg: &'a Cfg, variable: Variable, stores: &[Store]) -> Option<Table<'a>> {
        (stores.len() <= MAX_STORES && cfg.loop_of(cfg.block_of(ir, stores.last()?.inst)).is_some()).then_some(())?;
        let writer = |store: &Store| {
            let (block, indexes) = (cfg.block_of(ir, store.inst)?, indexes_into(ir, variable, store.pointer)?);
            Some(Writer { block, fill: Fill::of(ir, cfg, variable, block, &indexes, store.value), indexes })
        };
        let writers: Vec<Writer> = stores.iter().map(writer).collect::<Option<_>>()?;
        writers.iter().any(|writer| writer.fill.is_some()).then_some(Table { cfg, variable, writers, work: 0 })
    }

    /// The variables that the fills read.
    pub fn sources(&self, ir: &Ir) -> impl Iterator<Item = Value> {
        let fills = self.writers.iter().filter_map(|writer| writer.fill.as_ref());
        fills.flat_map(|fill| fill.loads(ir)).map(|load| memory::root(ir, load.pointer))
    }

    /// Replaces all the reads, or none.
    pub fn replace(&mut self, ir: &mut Ir, writes: &Writes, copier: &mut Copier, reads: &[Load]) -> Option<()> {
        let mut answers: Vec<Answer> = Vec::new();
        for &read in reads {
            let indexes = indexes_into(ir, self.variable, read.pointer)?;
            answers.push(self.answer(ir, writes, copier, read, indexes, ir.type_of(read.result))?);
        }
        for (read, answer) in reads.iter().zip(&answers) {
            let value = self.build(ir, answer, ir.type_of(read.result), read.inst)?;
            ir.replace(read.result, value);
        }
        Some(())
    }

    /// It goes no deeper than a writer's [`Path`] does.
    fn answer(
        &mut self,
        ir: &Ir,
        writes: &Writes,
        copier: &mut Copier,
        read: Load,
        indexes: Vec<Index>,
        ty: Type,
    ) -> Option<Answer> {
        let differ = |(a, b): (&Index, &Index)| a.known().zip(b.known()).is_some_and(|(a, b)| a != b);
        let mut overlapping =
            self.writers.iter().enumerate().filter(|(_, writer)| !writer.indexes.iter().zip(&indexes).any(differ));
        let Some((at, last)) = overlapping.next_back() else {
            return self.variable.initializer.is_none().then_some(Answer::Undefined);
        };
        if last.indexes.len() > indexes.len() {
            let count =
                ir.part_count(ty).filter(|&count| ir.op_of(ty) == Op::TypeStruct && count <= MAX_STORES as u32)?;
            let member = |part: u32| {
                let (ty, inner) = (ir.part_type(ty, part)?, [&indexes[..], &[Index::Known(part)]].concat());
                Some((ty, self.answer(ir, writes, copier, read, inner, ty)?))
            };
            return (0..count).map(member).collect::<Option<_>>().map(Answer::Members);
        }
        let (fill, (own, rest)) = (last.fill.as_ref()?, indexes.split_at(last.indexes.len()));
        let Loop { header, merge, .. } = fill.outermost;
        let is_matched = |(&written, &read): (&Index, &Index)| match (written, read) {
            (Index::Computed(_), Index::Computed(index)) => is_word(ir, index),
            _ => written.known().is_none() || written == read,
        };
        let span = writes.start_of(header)..writes.horizon(ir, self.cfg, header, read.inst)?;
        let is_unchanged = |load: Load| {
            memory::of_access(ir, load.inst) == Memory::ReadOnly || writes.leave_alone(ir, load, span.clone())
        };
        let can_reach_rest = match fill.copied(ir) {
            Some(load) => type_at(ir, load, rest).is_some_and(|from| from == ty || copier.can_copy(ir, from, ty)),
            None => rest.iter().all(|index| index.known().is_some()) && is_inside(ir, ir.type_of(fill.value), rest),
        };
        self.work += fill.work;
        let holds = self.cfg.dominates(merge, self.cfg.block_of(ir, read.inst))
            && overlapping.all(|(_, earlier)| earlier.block < header)
            && last.indexes.iter().zip(own).all(is_matched)
            && fill.loads(ir).all(is_unchanged)
            && can_reach_rest
            && self.work <= WORK_PER_TABLE;
        holds.then_some(Answer::Repeat(at, indexes))
    }

    fn build(&self, ir: &mut Ir, answer: &Answer, ty: Type, anchor: Inst) -> Option<Value> {
        match answer {
            Answer::Undefined => Some(ir.undef(ty)),
            Answer::Members(members) => {
                let parts = members.iter().map(|(ty, answer)| self.build(ir, answer, *ty, anchor));
                let parts: Vec<Value> = parts.collect::<Option<_>>()?;
                Some(Builder::before(anchor).construct(ir, ty, &parts))
            }
            Answer::Repeat(writer, indexes) => {
                let writer = &self.writers[*writer];
                writer.fill.as_ref()?.repeat(ir, indexes, &indexes[writer.indexes.len()..], ty, anchor)
            }
        }
    }
}

impl<'a> Fill<'a> {
    fn of(ir: &Ir, cfg: &'a Cfg, table: Variable, block: Block, indexes: &[Index], value: Value) -> Option<Fill<'a>> {
        let (mut counters, mut outermost) = (Vec::new(), None);
        let (mut inner, mut header) = (block, cfg.loop_of(block));
        for _ in indexes.iter().filter(|index| index.known().is_none()) {
            let each = Loop::at(cfg, header?)?;
            let (counter, place) = indexes.iter().enumerate().find_map(|(place, &index)| match index {
                Index::Computed(phi) if cfg.home_of(ir, phi) == header => Some((phi, place)),
                _ => None,
            })?;
            let outer_parts = indexes[..place].iter().map(|index| index.known().unwrap_or(0));
            let length = ir.part_count(ir.type_at(ir.pointee_of(table.result)?, outer_parts)?)?;
            visits_all(ir, each, counter, inner, length)?;
            counters.push((counter, place));
            (inner, header, outermost) = (each.header, cfg.place(each.header).in_loop, Some(each));
        }
        let mut fill = Fill { value, counters, outermost: outermost?, steps: Vec::new(), work: 0 };
        fill.find_steps(ir)?;
        let is_free = |op: Op| is_chain(op) || matches!(op, Op::CompositeExtract | Op::CopyLogical | Op::Bitcast);
        fill.work = fill.steps.iter().filter(|&&step| !is_free(ir[step].op)).count().saturating_sub(1);
        (fill.work <= WORK_PER_READ).then_some(fill)
    }

    fn find_steps(&mut self, ir: &Ir) -> Option<()> {
        let mut stack = vec![self.value];
        while let Some(&value) = stack.last() {
            let is_ready = |value: Value| {
                !self.outermost.defines(ir, value)
                    || self.counters.iter().any(|counter| counter.0 == value)
                    || self.steps.contains(&ir.def(value))
            };
            if is_ready(value) {
                stack.pop();
                continue;
            }
            let def = ir.def(value);
            (can_repeat(ir, def) && self.steps.len() + stack.len() <= MAX_STEPS).then_some(())?;
            match ir.values(def).find(|&operand| !is_ready(operand)) {
                Some(operand) => stack.push(operand),
                None => self.steps.push(def),
            }
        }
        Some(())
    }

    fn loads(&self, ir: &Ir) -> impl Iterator<Item = Load> {
        self.steps.iter().filter_map(|&step| Load::at(ir, step))
    }

    /// The load in the nest that gives the value, in any layout.
    fn copied(&self, ir: &Ir) -> Option<Load> {
        let loaded = CopyLogical::of(ir, self.value).map_or(self.value, |copy| copy.source);
        self.loads(ir).find(|load| load.result == loaded)
    }

    /// Computes the part at `rest` of what was stored at the start of `indexes`.
    fn repeat(&self, ir: &mut Ir, indexes: &[Index], rest: &[Index], ty: Type, anchor: Inst) -> Option<Value> {
        let here = Builder::before(anchor);
        // Each old value, with what stands for it in a chain, which takes any integer, and elsewhere.
        let mut renamed: Vec<(Value, Value, Value)> = Vec::new();
        for &(counter, place) in &self.counters {
            let (index, wanted) = (indexes[place].value(ir), ir.type_of(counter));
            let cast = if ir.type_of(index) == wanted { index } else { here.value(ir, Op::Bitcast, wanted, index) };
            renamed.push((counter, index, cast));
        }
        for &step in &self.steps {
            let (result, takes_any) = (ir.fresh_id::<Value>(), is_chain(ir[step].op));
            let copy = ir.duplicate(step, Some(result.into()));
            ir.move_before(copy, anchor);
            ir.set_loc(copy, ir[anchor].loc);
            ir.map_ids(copy, |id: Id| match renamed.iter().find(|names| names.0 == id) {
                Some(&(_, index, cast)) => if takes_any { index } else { cast }.into(),
                None => id,
            });
            renamed.push((ir[step].value(), result, result));
        }
        let new = |old: Value| renamed.iter().find(|names| names.0 == old).map_or(old, |names| names.2);
        match self.copied(ir) {
            _ if rest.is_empty() => Some(new(self.value)),
            Some(load) => {
                let (whole, part_type) = (new(load.pointer), type_at(ir, load, rest)?);
                let pointer_type = ir.pointer_type(ir.class_of(whole)?, part_type);
                let rest: Vec<Value> = rest.iter().map(|index| index.value(ir)).collect();
                let pointer = here.carrying(whole).chain(ir, pointer_type, whole, &rest);
                let part = here.load(ir, part_type, pointer);
                Copier::default().copy_as(ir, part, ty, anchor)
            }
            None => {
                let path: Vec<u32> = rest.iter().filter_map(|index| index.known()).collect();
                Some(here.extract(ir, ty, new(self.value), &path))
            }
        }
    }
}

fn indexes_into(ir: &Ir, variable: Variable, pointer: Value) -> Option<Vec<Index>> {
    let path = Path::of(ir, pointer);
    (path.root == variable.result).then(|| path.indexes().iter().map(|&index| Index::of(ir, index)).collect())
}

fn type_at(ir: &Ir, load: Load, indexes: &[Index]) -> Option<Type> {
    ir.type_at(ir.type_of(load.result), indexes.iter().map(|index| index.known().unwrap_or(0)))
}

/// Whether each index is a constant in range, as an extract requires and a chain does not.
fn is_inside(ir: &Ir, ty: Type, indexes: &[Index]) -> bool {
    let step =
        |ty: Type, index: &Index| ir.part_type(ty, index.known().filter(|&part| Some(part) < ir.part_count(ty))?);
    indexes.iter().try_fold(ty, step).is_some()
}

fn is_word(ir: &Ir, value: Value) -> bool {
    ir.scalar(ir.type_of(value)).is_some_and(|scalar| scalar.is_integer() && scalar.width == 32)
}

/// Whether the instruction is cheap, and may get an index on which the invocations differ where they shared a counter.
fn can_repeat(ir: &Ir, inst: Inst) -> bool {
    let op = ir[inst].op;
    if let Some(load) = Load::at(ir, inst) {
        let path = Path::of(ir, load.pointer);
        return matches!(memory::of_access(ir, inst), Memory::ReadOnly | Memory::Shared | Memory::Private)
            && ir.word_count(inst) == 1
            && holds_data(ir, path.root)
            && !path.needs_uniform_index(ir);
    }
    let is_cheap =
        matches!(
            op,
            Op::IAdd
                | Op::ISub
                | Op::IMul
                | Op::SNegate
                | Op::FAdd
                | Op::FSub
                | Op::FMul
                | Op::FNegate
                | Op::VectorTimesScalar
        ) || matches!(op.class(), Class::Bit | Class::Composite | Class::Conversion | Class::RelationalAndLogical);
    is_chain(op) || is_cheap && can_speculate(ir, inst) && ir.word_count(inst) <= MAX_STEPS
}

/// Succeeds if `block` runs just once for each value of `counter` below `length`, whenever the loop reaches its end.
fn visits_all(ir: &Ir, each: Loop, counter: Value, block: Block, length: u32) -> Option<()> {
    let is_plain = ir.op_of(counter) == Op::Phi && is_word(ir, counter) && length <= i32::MAX as u32;
    let test = each.only_test(ir).filter(|_| is_plain && each.cfg.dominates(block, each.latch))?;
    let number = |value: Value| Some(i64::from(ir.const_bits(value)? as i32));
    let (first, next) = phi_values(ir, ir.def(counter), each.label(each.latch))?;
    let step = match (ir.op_of(next), Binary::of(ir, next)?) {
        (Op::IAdd, Binary { left, right, .. }) if right == counter => number(left)?,
        (Op::IAdd, Binary { left, right, .. }) if left == counter => number(right)?,
        (Op::ISub, Binary { left, right, .. }) if left == counter => -number(right)?,
        _ => return None,
    };
    let (first, length, is_tested_first) = (number(first)?, i64::from(length), test.block < block);
    let comparison = Binary::of(ir, test.condition)?;
    let stays = |trip: i64| {
        let operand = |value: Value| match value {
            _ if value == counter => Some(first + step * trip),
            _ if value == next && !is_tested_first => Some(first + step * (trip + 1)),
            _ => number(value),
        };
        let operands = [operand(comparison.left)? as i32, operand(comparison.right)? as i32];
        compare(ir.op_of(test.condition), operands).map(|outcome| outcome == test.stay)
    };
    // What is tested does not wrap before the last trip, so the trips between two that stay do so too.
    let last = length - i64::from(!is_tested_first);
    let ends_there = !stays(last)? && (last == 0 || stays(0)? && stays(last - 1)?);
    let has_one_bound = ir.is_const(comparison.left) != ir.is_const(comparison.right);
    (ends_there && has_one_bound && [(0, 1), (length - 1, -1)].contains(&(first, step))).then_some(())
}

fn compare(op: Op, [a, b]: [i32; 2]) -> Option<bool> {
    let (signed, unsigned) = (a.cmp(&b), (a as u32).cmp(&(b as u32)));
    Some(match op {
        Op::IEqual => a == b,
        Op::INotEqual => a != b,
        Op::SLessThan => signed.is_lt(),
        Op::SLessThanEqual => signed.is_le(),
        Op::SGreaterThan => signed.is_gt(),
        Op::SGreaterThanEqual => signed.is_ge(),
        Op::ULessThan => unsigned.is_lt(),
        Op::ULessThanEqual => unsigned.is_le(),
        Op::UGreaterThan => unsigned.is_gt(),
        Op::UGreaterThanEqual => unsigned.is_ge(),
        _ => return None,
    })
}
