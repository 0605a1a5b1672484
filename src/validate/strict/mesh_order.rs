//! A mesh shader sets its counts before it writes an output.
//!
//! Which paths can run is not known, so a write is early only if no path at all leads to it from an
//! `OpSetMeshOutputsEXT`. A shader with no such instruction emits nothing, and is left alone.

use super::call_tree::CallTree;
use crate::support::graph::{Graph, Search};
use crate::validate::control_flow::successors;
use crate::validate::interface::MESH_EXT;
use crate::validate::prelude::*;

/// What a function does, with those that it calls.
#[derive(Clone, Copy, Default)]
struct Summary<'v> {
    sets_counts: bool,
    early_write: Option<&'v Inst>,
}

pub fn check(v: &Validator) -> Result<()> {
    if !v.has(Capability::MeshShadingEXT) {
        return Ok(());
    }
    let Some(tree) = CallTree::of(v, MESH_EXT) else { return Ok(()) };
    let mut summaries = vec![Summary::default(); v.functions.len()];
    for function in tree.functions().filter(|function| !function.blocks.is_empty()) {
        summaries[function.index as usize] = summarize(v, function, &summaries);
    }
    for entry in v.entry_points.iter().filter(|entry| entry.model == ExecutionModel::MeshEXT) {
        let summary = v.function(entry.function).map(|function| summaries[function.index as usize]);
        if let Some(Summary { sets_counts: true, early_write: Some(write) }) = summary {
            fail!(
                v,
                write,
                InvalidData["MeshEXT-07106"],
                "'{}' writes this output before its OpSetMeshOutputsEXT",
                entry.name()
            );
        }
    }
    Ok(())
}

fn summarize<'v>(v: &Validator<'v>, function: &Function, summaries: &[Summary<'v>]) -> Summary<'v> {
    let of_inst = |inst: &'v Inst| match inst.op {
        Op::SetMeshOutputsEXT => Summary { sets_counts: true, early_write: None },
        Op::Store | Op::CopyMemory if v.arg_type(inst, 0).storage == StorageClass::Output => {
            Summary { sets_counts: false, early_write: Some(inst) }
        }
        Op::FunctionCall => v.function(v.arg(inst, 0)).map_or_else(Summary::default, |f| summaries[f.index as usize]),
        _ => Summary::default(),
    };
    let then = |first: Summary<'v>, next: Summary<'v>| match first.sets_counts {
        true => first,
        false => Summary { early_write: first.early_write.or(next.early_write), ..next },
    };
    // Blocks are numbered from the function's first.
    let (mut graph, mut blocks) = (Graph::default(), Vec::new());
    graph.clear();
    for block in function.blocks.clone() {
        successors(v, block as u32).for_each(|to| graph.push_edge(to - function.blocks.start as u32));
        graph.end_node();
        blocks.push(v.insts[v.blocks[block].insts.clone()].iter().map(of_inst).fold(Summary::default(), then));
    }
    let (mut reachable, mut after) = (Search::default(), Search::default());
    reachable.run(&graph, [0]);
    let setters = reachable.preorder.iter().filter(|&&block| blocks[block as usize].sets_counts);
    after.run(&graph, setters.clone().flat_map(|&block| graph.edges(block)).copied());
    let mut before = reachable.preorder.iter().filter(|&&block| !after.reached(block));
    Summary {
        sets_counts: setters.count() > 0,
        early_write: before.find_map(|&block| blocks[block as usize].early_write),
    }
}
