//! Makes each run of a fragment shader begin its interlock at most once, in the entry function, and then end it once.
//!
//! The critical section grows to hold all that lies after any begin and before any end. Each end of each block then
//! has one [`Phase`], whatever the path, and an edge that changes the phase gets the instructions that do so.
//! Control flow does not change.

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::{ExecutionModel, Op};
use crate::ir::{Func, Id, Inst, Ir};
use crate::passes::Run;
use crate::support::graph::Graph;

const BEGIN: Op = Op::BeginInvocationInterlockEXT;
const END: Op = Op::EndInvocationInterlockEXT;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Before,
    Inside,
    After,
}

pub fn run(ir: &mut Ir, _: &mut Run) -> Result<()> {
    if !ir.all_insts().any(|inst| matches!(ir[inst].op, BEGIN | END)) {
        return Ok(());
    }
    let entries = ir.entry_points().filter(|entry| entry.model == ExecutionModel::Fragment);
    let mut entries: Vec<Func> = entries.map(|entry| entry.func).collect();
    entries.sort_unstable();
    entries.dedup();

    // Whether each function had a begin and an end, before they moved out to its callers. Callees come first.
    let mut held = vec![[false; 2]; ir.function_limit()];
    for func in CallGraph::new(ir).reached(entries.iter().copied()) {
        let is_entry = entries.binary_search(&func).is_ok();
        for inst in ir.code(func).collect::<Vec<_>>() {
            let op = ir[inst].op;
            let callee = ir.function(ir.arg(inst, 0)).filter(|_| op == Op::FunctionCall);
            let [begins, ends] = callee.map_or([op == BEGIN, op == END], |callee| held[callee.index()]);
            if !is_entry {
                held[func.index()] = [held[func.index()][0] || begins, held[func.index()][1] || ends];
                if matches!(op, BEGIN | END) {
                    ir.remove(inst);
                }
            } else if callee.is_some() {
                if begins {
                    ir.insert_before(inst, BEGIN, 0, &[]);
                }
                if ends {
                    ir.insert_after(inst, END, 0, &[]);
                }
            }
        }
    }
    entries.into_iter().for_each(|func| place(ir, func));
    Ok(())
}

/// For a begin, in the direction of execution; for an end, against it.
struct Spread {
    /// Whether the instruction has been passed on leaving each block.
    leaving: Vec<bool>,
    /// Whether it has been passed on entering each block.
    entering: Vec<bool>,
}

impl Spread {
    /// An edge from a fork to a join can hold no instruction, so such a fork passes it for all its edges.
    fn new(onward: &Graph, back: &Graph, mut todo: Vec<u32>) -> Spread {
        let (mut leaving, mut entering) = (vec![false; onward.len()], vec![false; onward.len()]);
        while let Some(block) = todo.pop() {
            if std::mem::replace(&mut leaving[block as usize], true) {
                continue;
            }
            for &next in onward.edges(block) {
                if !std::mem::replace(&mut entering[next as usize], true) {
                    todo.push(next);
                    todo.extend(back.edges(next).iter().filter(|&&other| onward.edges(other).len() > 1));
                }
            }
        }
        Spread { leaving, entering }
    }
}

fn place(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    let [begins, ends] = [BEGIN, END].map(|op| {
        let holds = |&number: &u32| ir.insts(cfg.label(number)).any(|inst| ir[inst].op == op);
        (0..cfg.len()).filter(holds).collect::<Vec<u32>>()
    });
    let (has_begin, has_end) = (!begins.is_empty(), !ends.is_empty());
    let begun = Spread::new(&cfg.successors, &cfg.predecessors, begins);
    let unended = Spread::new(&cfg.predecessors, &cfg.successors, ends);

    let mut phases: Vec<(Phase, Phase)> = Vec::with_capacity(cfg.blocks.len());
    for (at, &block) in cfg.blocks.iter().enumerate() {
        let start = match (has_begin && !begun.entering[at], has_end && !unended.leaving[at]) {
            (true, _) => Phase::Before,
            (false, false) => Phase::Inside,
            (false, true) => Phase::After,
        };
        let begins = start == Phase::Before && begun.leaving[at];
        let middle = if begins { Phase::Inside } else { start };
        let ends = middle == Phase::Inside && has_end && !unended.entering[at];
        keep_only(ir, block, begins, ends);
        phases.push((start, if ends { Phase::After } else { middle }));
    }

    for from in 0..cfg.len() {
        let targets = cfg.successors.edges(from);
        for &to in targets {
            let steps: &[Op] = match (phases[from as usize].1, phases[to as usize].0) {
                (Phase::Before, Phase::Inside) => &[BEGIN],
                (Phase::Before, Phase::After) => &[BEGIN, END],
                (Phase::Inside, Phase::After) => &[END],
                _ => continue,
            };
            let anchor = if targets.len() == 1 { ir.body_end(cfg.label(from)) } else { ir.body_start(cfg.label(to)) };
            for &op in steps {
                ir.insert_before(anchor, op, 0, &[]);
            }
        }
    }
}

/// Leaves the block with one begin or none, and then one end or none: its first and its last, if it has them.
fn keep_only(ir: &mut Ir, block: Id, begins: bool, ends: bool) {
    let found: Vec<Inst> = ir.insts(block).filter(|&inst| matches!(ir[inst].op, BEGIN | END)).collect();
    let begin = found.iter().position(|&inst| begins && ir[inst].op == BEGIN);
    let end = found.iter().rposition(|&inst| ends && ir[inst].op == END).filter(|&end| Some(end) > begin);
    for (at, inst) in found.into_iter().enumerate() {
        if Some(at) != begin && Some(at) != end {
            ir.remove(inst);
        }
    }
    if begins && begin.is_none() {
        ir.insert_before(ir.body_start(block), BEGIN, 0, &[]);
    }
    if ends && end.is_none() {
        ir.insert_before(ir.body_end(block), END, 0, &[]);
    }
}
