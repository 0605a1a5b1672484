//! Shrinks the text of a module for as long as it shows a fault.

use std::collections::BTreeSet;

/// Without these a module may still run in the interpreter, but has no defined behaviour.
const NEEDED: [&str; 3] = ["Aliased", "MaximallyReconvergesKHR", "OpLoad %Int %invocation"];

type Line<'a> = Vec<&'a str>;

pub fn reduce(text: &str, shows_fault: impl Fn(&str) -> bool) -> String {
    let mut lines: Vec<Line> = text.lines().map(|line| line.split_ascii_whitespace().collect()).collect();
    // Some faults need a definition that nothing uses.
    let may_sweep = shows_fault(&join(&prune(sweep(lines.clone()))));
    let tidy = |lines| prune(if may_sweep { sweep(lines) } else { lines });
    loop {
        let (before, mut at) = (join(&lines), lines.len());
        while at > 0 {
            at -= 1;
            if let Some(smaller) = edits(&lines, at).into_iter().map(tidy).find(|edited| shows_fault(&join(edited))) {
                at = at.min(smaller.len());
                lines = smaller;
            }
        }
        if join(&lines) == before {
            return before;
        }
    }
}

fn join(lines: &[Line]) -> String {
    lines.iter().map(|line| line.join(" ") + "\n").collect()
}

/// The smaller modules that a change to one line gives.
fn edits<'a>(lines: &[Line<'a>], at: usize) -> Vec<Vec<Line<'a>>> {
    let without = |count: usize| [&lines[..at], &lines[at + count..]].concat();
    let replacing = |old: &str, new: &'a str| {
        let mut lines = without(1);
        let code = lines.iter_mut().filter(|line| !is_annotation(line));
        code.flatten().filter(|word| **word == old).for_each(|word| *word = new);
        lines
    };
    let type_of = |id: &str| lines.iter().find(|line| line[0] == id).and_then(|line| line.get(3)).copied();
    match lines[at][..] {
        _ if NEEDED.iter().any(|needed| lines[at].join(" ").contains(needed)) => Vec::new(),
        // A whole construct.
        ["OpSelectionMerge" | "OpLoopMerge", merge, ..] => {
            let mut edited = without(lines[at..].iter().position(|line| line[0] == merge).unwrap_or(1));
            edited.insert(at, vec!["OpBranch", merge]);
            vec![edited]
        }
        ["OpBranchConditional", _, yes, no] if !lines[at - 1][0].ends_with("Merge") => {
            [yes, no].map(|target| [&lines[..at], &[vec!["OpBranch", target]], &lines[at + 1..]].concat()).into()
        }
        // A jump to the very next block.
        ["OpBranch", target] if lines[at + 1][0] == target => vec![without(2)],
        [_, "=", "OpFunction", ..] => {
            vec![without(lines[at..].iter().position(|line| line[0] == "OpFunctionEnd").unwrap() + 1)]
        }
        [id, "=", op, ty @ ("%Int" | "%Float" | "%Bool"), ref operands @ ..] if !op.contains("Constant") => {
            let constant = ["%c1", "%f6", "%true"].into_iter().filter(|&id| type_of(id) == Some(ty));
            let operands = operands.iter().copied().filter(|&id| type_of(id) == Some(ty));
            constant.chain(operands).map(|new| replacing(id, new)).collect()
        }
        [id, "=", ..] if lines.iter().any(|line| !is_annotation(line) && line[1..].contains(&id)) => Vec::new(),
        [_, _, "Offset" | "ArrayStride" | "Block" | "Binding" | "DescriptorSet", ..] | [_, _, _, "Offset", _] => {
            Vec::new()
        }
        _ => vec![without(1)],
    }
}

fn is_annotation(line: &Line) -> bool {
    matches!(
        line[0],
        "OpName" | "OpDecorate" | "OpMemberDecorate" | "OpGroupDecorate" | "OpGroupMemberDecorate" | "OpEntryPoint"
    )
}

/// Removes definitions that nothing uses and that have no effect.
fn sweep(mut lines: Vec<Line>) -> Vec<Line> {
    let stays = ["OpLabel", "OpFunction", "OpAtomic", "OpLoad", "OpExtInst", "OpDecorationGroup"];
    let mut used = BTreeSet::from(["%c1", "%f6", "%true"]);
    let phis = lines.iter().filter(|line| line.get(2) == Some(&"OpPhi") || line[0] == "OpExecutionModeId");
    used.extend(phis.flat_map(|line| &line[1..]));
    lines.reverse();
    lines.retain(|line| {
        let is_dead =
            line.get(1) == Some(&"=") && !used.contains(line[0]) && !stays.iter().any(|op| line[2].starts_with(op));
        used.extend(if is_dead || is_annotation(line) { &[] } else { &line[1..] });
        !is_dead
    });
    lines.reverse();
    lines
}

/// Removes what describes ids that are gone.
fn prune(mut lines: Vec<Line>) -> Vec<Line> {
    let defined: BTreeSet<&str> = lines.iter().map(|line| line[0]).collect();
    lines.retain_mut(|line| {
        match line[0] {
            "OpEntryPoint" | "OpGroupDecorate" => line.retain(|word| !word.starts_with('%') || defined.contains(word)),
            "OpGroupMemberDecorate" => {
                let members = line.split_off(2);
                line.extend(members.chunks(2).filter(|member| defined.contains(member[0])).flatten());
            }
            _ => return !is_annotation(line) || defined.contains(line[1]),
        }
        true
    });
    lines
}
