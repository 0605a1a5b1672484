//! Makes each run of a fragment shader begin its interlock at most once, in the entry function, and then end it once.
//!
//! The critical section grows to hold all that lies after any begin and before any end. Each end of each block then
//! has one [`Phase`], whatever the path, and an edge that changes the phase gets the instructions that do so.

use crate::analysis::calls::CallGraph;
use crate::error::Result;
use crate::grammar::{ExecutionModel, Op};
use crate::graph::{NONE, Search};
use crate::ir::{Cfg, Func, Id, Inst, Ir};
use crate::passes::Run;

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

fn find(ir: &Ir, block: Id, op: Op) -> Vec<Inst> {
    ir.insts(block).filter(|&inst| ir[inst].op == op).collect()
}

fn place(ir: &mut Ir, func: Func) {
    let cfg = ir.cfg(func);
    let (mut from_begin, mut to_end) = (Search::default(), Search::default());
    from_begin.run(&cfg.successors, section_roots(ir, &cfg, BEGIN));
    to_end.run(&cfg.predecessors, section_roots(ir, &cfg, END));
    let (has_begin, has_end) = (!from_begin.postorder.is_empty(), !to_end.postorder.is_empty());

    let mut phases: Vec<[Phase; 2]> = Vec::with_capacity(cfg.blocks.len());
    for (&block, number) in cfg.blocks.iter().zip(0..) {
        let has_begun = !has_begin || cfg.predecessors.edges(number).iter().any(|&from| from_begin.reached(from));
        let ends_later = !has_end || cfg.successors.edges(number).iter().any(|&to| to_end.reached(to));
        let (begins, ends) = (find(ir, block, BEGIN), find(ir, block, END));
        let keeps_begin = !has_begun && !begins.is_empty();
        let keeps_end = !ends_later && !ends.is_empty() && (has_begun || keeps_begin);
        let unwanted = begins[keeps_begin.into()..].iter().chain(&ends[..ends.len() - usize::from(keeps_end)]);
        unwanted.for_each(|&inst| ir.remove(inst));

        let start = match has_begun {
            false => Phase::Before,
            true if !has_end || to_end.reached(number) => Phase::Inside,
            true => Phase::After,
        };
        let finish = if keeps_begin { Phase::Inside } else { start };
        phases.push([start, if keeps_end { Phase::After } else { finish }]);
        if has_end && !keeps_end && finish == Phase::Inside && ir[ir.terminator(block)].op.is_return() {
            ir.insert_before(ir.terminator(block), END, 0, &[]);
        }
    }
    (0..cfg.len()).for_each(|number| mend_edges_into(ir, func, &cfg, &phases, number));
}

/// The blocks that hold `op`. Nothing can go on the exit edge of a block that also branches back, so a loop that ends
/// in one counts as a whole.
fn section_roots(ir: &Ir, cfg: &Cfg, op: Op) -> Vec<u32> {
    let holds = |number: u32| cfg.is_reachable(number) && ir.insts(cfg.label(number)).any(|inst| ir[inst].op == op);
    let mut roots: Vec<u32> = (0..cfg.len()).filter(|&number| holds(number)).collect();
    let (own, mut covered) = (roots.len(), 0);
    for header in (0..cfg.structural).filter(|&number| cfg.is_loop_header(number)) {
        let blocks = cfg.construct_blocks(header);
        let exits = |&latch: &u32| latch >= header && cfg.successors.edges(latch).len() > 1;
        let first = roots[..own].get(roots[..own].partition_point(|&root| root < header));
        let is_held = first.is_some_and(|root| blocks.contains(root));
        if header >= covered && is_held && cfg.predecessors.edges(header).iter().any(exits) {
            covered = blocks.end;
            roots.extend(blocks.filter(|&number| !cfg.successors.edges(number).is_empty()));
        }
    }
    roots
}

fn steps(from: Phase, to: Phase) -> &'static [Op] {
    match (from, to) {
        (Phase::Before, Phase::Inside) => &[BEGIN],
        (Phase::Before, Phase::After) => &[BEGIN, END],
        (Phase::Inside, Phase::After) => &[END],
        _ => &[],
    }
}

fn mend_edges_into(ir: &mut Ir, func: Func, cfg: &Cfg, phases: &[[Phase; 2]], to: u32) {
    let insert =
        |ir: &mut Ir, anchor: Inst, ops: &[Op]| ops.iter().for_each(|&op| _ = ir.insert_before(anchor, op, 0, &[]));
    let sources = cfg.predecessors.edges(to).iter().filter(|&&from| cfg.is_reachable(from));
    let edges: Vec<(u32, &[Op])> =
        sources.map(|&from| (from, steps(phases[from as usize][1], phases[to as usize][0]))).collect();
    if !edges.is_empty() && edges.iter().all(|&(_, ops)| ops == [END]) && !cfg.is_loop_header(to) {
        return insert(ir, ir.body_start(cfg.label(to)), &[END]);
    }
    for (from, ops) in edges.into_iter().filter(|(_, ops)| !ops.is_empty()) {
        let has_one_exit = cfg.successors.edges(from).len() == 1;
        let block = if has_one_exit { cfg.label(from) } else { split_edge(ir, func, cfg, from, to) };
        insert(ir, ir.body_end(block), ops);
    }
}

/// Puts an empty block on an edge out of a conditional branch or a switch.
fn split_edge(ir: &mut Ir, func: Func, cfg: &Cfg, from: u32, to: u32) -> Id {
    let source = cfg.label(from);
    let detour = |ir: &mut Ir, target: Id| {
        let block = ir.add_block(func);
        ir.append(block, Op::Branch, 0, &[target], ir[ir.terminator(source)].loc);
        ir.retarget(source, target, block);
        ir.rename_predecessor(target, source, block);
        block
    };
    let block = detour(ir, cfg.label(to));

    // A branch needed no merge while one way was a break or a continue. If neither is now, it heads a selection.
    let is_exit = |target: Id| {
        let place = cfg.place(cfg.number(target));
        place.merge_of != NONE || place.continue_of != NONE
    };
    let other = ir.successors(source).find(|&target| target != block);
    if let Some(other) = other.filter(|&other| ir.merge_inst(source).is_none() && !is_exit(other)) {
        let merge = detour(ir, other);
        ir.insert_before(ir.terminator(source), Op::SelectionMerge, 0, &[merge, 0]);
    }
    block
}
