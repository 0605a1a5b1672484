//! Makes each run of a fragment shader begin its interlock at most once, in the entry function, and then end it once.
//!
//! The critical section grows to hold all that lies after any begin and before any end. Each end of each block then
//! has one [`Phase`], whatever the path, and an edge that changes the phase gets the instructions that do so.
//! Control flow does not change.

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::Call;
use crate::ir::{Block, Builder, Cfg, ExecutionModel, Func, Inst, Ir, Label};
use crate::passes::Run;
use crate::support::tables::Table;

const BEGIN: Op = Op::BeginInvocationInterlockEXT;
const END: Op = Op::EndInvocationInterlockEXT;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Before,
    Inside,
    After,
}

/// Which of the two instructions a function or a block has.
#[derive(Clone, Copy, Default)]
struct Holds {
    begins: bool,
    ends: bool,
}

pub fn run(ir: &mut Ir, _: &mut Run) -> Result<()> {
    if !ir.all_insts().any(|inst| matches!(ir[inst].op, BEGIN | END)) {
        return Ok(());
    }
    let entries = ir.entry_points().filter(|entry| entry.model == ExecutionModel::Fragment);
    let mut entries: Vec<Func> = entries.map(|entry| entry.func).collect();
    entries.sort_unstable();
    entries.dedup();

    // What each function had, before that moved out to its callers. Callees come first.
    let mut held: Table<Func, Holds> = Table::new(ir.function_limit(), Holds::default());
    for func in CallGraph::new(ir).reached(entries.iter().copied()) {
        let is_entry = entries.binary_search(&func).is_ok();
        for inst in ir.code(func).collect::<Vec<_>>() {
            let op = ir[inst].op;
            let callee = Call::at(ir, inst).and_then(|call| ir.function(call.function));
            let own = Holds { begins: op == BEGIN, ends: op == END };
            let Holds { begins, ends } = callee.map_or(own, |callee| held[callee]);
            if !is_entry {
                held[func].begins |= begins;
                held[func].ends |= ends;
                if matches!(op, BEGIN | END) {
                    ir.remove(inst);
                }
            } else if callee.is_some() {
                if begins {
                    Builder::before(inst).effect(ir, BEGIN, ());
                }
                if ends {
                    Builder::after(inst).effect(ir, END, ());
                }
            }
        }
    }
    entries.into_iter().for_each(|func| place(ir, func));
    Ok(())
}

#[derive(Clone, Copy)]
enum Direction {
    /// That of execution, in which a begin spreads.
    Forward,
    /// That in which an end spreads.
    Backward,
}

/// Where a walk in one [`Direction`] has passed an instruction.
struct Spread {
    /// Whether the instruction has been passed on leaving each block.
    leaving: Table<Block, bool>,
    /// Whether it has been passed on entering each block.
    entering: Table<Block, bool>,
}

impl Spread {
    /// `todo` has the blocks that hold the instruction. An edge from a fork to a join can hold none, so such a fork
    /// passes it for all its edges.
    fn new(cfg: &Cfg, direction: Direction, mut todo: Vec<Block>) -> Spread {
        let edges = |block: Block| match direction {
            Direction::Forward => (cfg.successors(block), cfg.predecessors(block)),
            Direction::Backward => (cfg.predecessors(block), cfg.successors(block)),
        };
        let (onward, back) = (|block: Block| edges(block).0, |block: Block| edges(block).1);
        let (mut leaving, mut entering) = (Table::new(cfg.len(), false), Table::new(cfg.len(), false));
        while let Some(block) = todo.pop() {
            if std::mem::replace(&mut leaving[block], true) {
                continue;
            }
            for next in onward(block).iter() {
                if !std::mem::replace(&mut entering[next], true) {
                    todo.push(next);
                    todo.extend(back(next).iter().filter(|&other| onward(other).len() > 1));
                }
            }
        }
        Spread { leaving, entering }
    }
}

fn place(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    let [begins, ends] = [BEGIN, END].map(|op| {
        let holds = |&block: &Block| ir.insts(cfg.label(block)).any(|inst| ir[inst].op == op);
        cfg.blocks().filter(holds).collect::<Vec<Block>>()
    });
    let (has_begin, has_end) = (!begins.is_empty(), !ends.is_empty());
    let begun = Spread::new(&cfg, Direction::Forward, begins);
    let unended = Spread::new(&cfg, Direction::Backward, ends);

    let (mut at_start, mut at_end) = (Table::<Block, Phase>::default(), Table::<Block, Phase>::default());
    for block in cfg.blocks() {
        let start = match (has_begin && !begun.entering[block], has_end && !unended.leaving[block]) {
            (true, _) => Phase::Before,
            (false, false) => Phase::Inside,
            (false, true) => Phase::After,
        };
        let begins = start == Phase::Before && begun.leaving[block];
        let middle = if begins { Phase::Inside } else { start };
        let ends = middle == Phase::Inside && has_end && !unended.entering[block];
        keep_only(ir, cfg.label(block), Holds { begins, ends });
        at_start.push(start);
        at_end.push(if ends { Phase::After } else { middle });
    }

    for from in cfg.blocks() {
        let targets = cfg.successors(from);
        for to in targets.iter() {
            let steps: &[Op] = match (at_end[from], at_start[to]) {
                (Phase::Before, Phase::Inside) => &[BEGIN],
                (Phase::Before, Phase::After) => &[BEGIN, END],
                (Phase::Inside, Phase::After) => &[END],
                _ => continue,
            };
            let anchor = if targets.len() == 1 { ir.body_end(cfg.label(from)) } else { ir.body_start(cfg.label(to)) };
            for &op in steps {
                Builder::before(anchor).effect(ir, op, ());
            }
        }
    }
}

/// Leaves the block with one begin or none, and then one end or none: its first and its last, if it has them.
fn keep_only(ir: &mut Ir, block: Label, Holds { begins, ends }: Holds) {
    let found: Vec<Inst> = ir.insts(block).filter(|&inst| matches!(ir[inst].op, BEGIN | END)).collect();
    let begin = found.iter().position(|&inst| begins && ir[inst].op == BEGIN);
    let end = found.iter().rposition(|&inst| ends && ir[inst].op == END).filter(|&end| Some(end) > begin);
    for (at, inst) in found.into_iter().enumerate() {
        if Some(at) != begin && Some(at) != end {
            ir.remove(inst);
        }
    }
    if begins && begin.is_none() {
        Builder::before(ir.body_start(block)).effect(ir, BEGIN, ());
    }
    if ends && end.is_none() {
        Builder::before(ir.body_end(block)).effect(ir, END, ());
    }
}
