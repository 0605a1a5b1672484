//! Repairs what binding symbols disturbs: the order of globals, and the interfaces of entry points.

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Line, Part, Program, invalid};
use crate::Result;
use crate::binary::Id;
use crate::grammar::{Op, StorageClass, version};
use crate::support::graph::Graph;
use crate::support::graph::reach::{ItemUse, items_by_root};

/// Holds back each global that uses a variable of a later input, until that is defined.
pub fn order_globals(program: &mut Program) -> Result<()> {
    let globals = std::mem::take(&mut program[Part::Globals]);
    let mut is_pending = vec![false; program.bound()];
    globals.iter().filter(|line| line.is_variable()).for_each(|line| is_pending[line.result as usize] = true);
    // By the id that they wait for: lines, each with the other ids that it may still have to wait for.
    let mut waiting = FxHashMap::<Id, Vec<(Line, Vec<Id>)>>::default();
    let mut ready = Vec::new();
    for line in globals {
        let needs: Vec<Id> = line.uses().filter(|&id| is_pending[id as usize]).collect();
        ready.push((line, needs));
        while let Some((line, mut needs)) = ready.pop() {
            let missing = std::iter::from_fn(|| needs.pop()).find(|&id| is_pending[id as usize]);
            is_pending[line.result as usize] = missing.is_some() && line.result != 0;
            if let Some(missing) = missing {
                waiting.entry(missing).or_default().push((line, needs));
            } else {
                ready.extend(waiting.remove(&line.result).into_iter().flatten().rev());
                program[Part::Globals].push(line);
            }
        }
    }
    if waiting.is_empty() { Ok(()) } else { invalid("the initializers of global variables form a cycle".into()) }
}

/// Adds to each entry point's interface the variables that it now reaches.
pub fn complete_interfaces(program: &mut Program) {
    let is_listed = |line: &&Line| {
        line.is_variable()
            && (program.version >= version(1, 4) || matches!(line.args[0], StorageClass::Input | StorageClass::Output))
    };
    let variables: FxHashSet<Id> = program[Part::Globals].iter().filter(is_listed).map(|line| line.result).collect();
    let functions = program[Part::Definitions].iter().filter(|line| line.op == Op::Function);
    let nodes: FxHashMap<Id, u32> = functions.clone().map(|line| line.result).zip(0..).collect();
    // The variables in the order of their first uses, and the place of each in that.
    let (mut used, mut items) = (Vec::new(), FxHashMap::default());
    let (mut function, mut edges, mut uses) = (None, Vec::new(), Vec::new());
    for line in &program[Part::Definitions] {
        match line.op {
            Op::Function => function = nodes.get(&line.result).copied(),
            Op::FunctionEnd => function = None,
            _ => {}
        }
        let Some(node) = function else { continue };
        for id in line.uses() {
            edges.extend(nodes.get(&id).map(|&callee| (node, callee)));
            if variables.contains(&id) {
                let item = *items.entry(id).or_insert_with(|| {
                    used.push(id);
                    used.len() as u32 - 1
                });
                uses.push(ItemUse { item, node });
            }
        }
    }
    let mut calls = Graph::default();
    calls.rebuild(functions.count(), edges.iter().copied());
    let roots = program[Part::EntryPoints].iter().filter_map(|entry| nodes.get(&entry.entry_point().1).copied());
    let reached = items_by_root(&calls, roots, uses);
    for entry in &mut program[Part::EntryPoints] {
        let (_, function, _, start) = entry.entry_point();
        let added = nodes.get(&function).into_iter().flat_map(|&root| reached.edges(root));
        let all = entry.args[start..].iter().copied().chain(added.map(|&item| used[item as usize]));
        let mut seen = FxHashSet::default();
        let interface: Vec<Id> = all.filter(|&id| seen.insert(id)).collect();
        entry.set_tail(start, &interface);
    }
}
