//! Repairs what binding symbols disturbs: the order of globals, and the interfaces of entry points.

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Line, Part, Program, invalid};
use crate::Result;
use crate::binary::Id;
use crate::grammar::{Op, StorageClass, version};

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
    let mut uses: FxHashMap<Id, Vec<Id>> = functions.map(|line| (line.result, Vec::new())).collect();
    let (mut function, mut last_user) = (0, vec![0; program.bound()]);
    for line in &program[Part::Definitions] {
        match line.op {
            Op::Function => function = line.result,
            Op::FunctionEnd => function = 0,
            _ => {}
        }
        for id in line.uses() {
            let matters = variables.contains(&id) || uses.contains_key(&id);
            if matters && std::mem::replace(&mut last_user[id as usize], function) != function {
                uses.entry(function).and_modify(|list| list.push(id));
            }
        }
    }
    for entry in &mut program[Part::EntryPoints] {
        let (_, function, _, start) = entry.entry_point();
        let mut seen = FxHashSet::default();
        let mut interface: Vec<Id> = entry.args[start..].iter().copied().filter(|&id| seen.insert(id)).collect();
        let mut stack = vec![function];
        while let Some(function) = stack.pop() {
            for &id in uses.get(&function).into_iter().flatten().filter(|&&id| seen.insert(id)) {
                if variables.contains(&id) { interface.push(id) } else { stack.push(id) }
            }
        }
        entry.set_tail(start, &interface);
    }
}
