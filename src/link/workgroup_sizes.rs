//! A constant that is the `WorkgroupSize` built-in overrides the size of every entry point in its module. Where it would
//! now override those of another input, it becomes an execution mode of its own input's entry points.

use rustc_hash::{FxHashMap, FxHashSet};

use super::conflict;
use super::program::{Line, Part, Program};
use crate::Result;
use crate::binary::Id;
use crate::grammar::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, version};

fn is_size_mode(line: &Line) -> bool {
    matches!(line.args.get(1), Some(&(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)))
}

fn is_size_decoration(line: &Line) -> bool {
    line.op == Op::Decorate && line.args[1..] == [Decoration::BuiltIn, BuiltIn::WorkgroupSize]
}

pub fn keep_apart(program: &mut Program, warn: &mut dyn FnMut(&str)) -> Result<()> {
    use ExecutionModel::*;
    let definitions = program.definitions();
    let decorated = program[Part::Annotations].iter().filter(|line| is_size_decoration(line));
    let mut groups: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    for line in program[Part::Annotations].iter().filter(|line| line.op == Op::GroupDecorate) {
        groups.entry(line.args[0]).or_default().extend(&line.args[1..]);
    }
    let targets = |id: Id| std::iter::once(id).chain(groups.get(&id).into_iter().flatten().copied());
    let constants = decorated.flat_map(|line| targets(line.args[0])).filter_map(|id| definitions[id as usize]);
    let constants: Vec<&Line> = constants.filter(|line| line.op.is_constant()).collect();
    let by_input: FxHashMap<usize, &Line> = constants.iter().map(|&line| (line.input, line)).collect();
    let modes = program[Part::Modes].iter().filter(|line| is_size_mode(line));
    let sized: FxHashSet<Id> = modes.map(|line| line.args[0]).collect();

    // Each function with the constant that sizes it: its own input's, or else a library's, unless it has a mode.
    let (mut sizes, mut is_overridden): (Vec<(Id, &Line)>, bool) = (Vec::new(), false);
    for entry in &program[Part::EntryPoints] {
        let (model, function, ..) = entry.entry_point();
        if matches!(model, GLCompute | Kernel | TaskNV | MeshNV | TaskEXT | MeshEXT) {
            let fallback = constants.first().filter(|_| !sized.contains(&function));
            let own = by_input.get(&entry.input).or(fallback);
            is_overridden |= constants.len() > usize::from(own.is_some());
            sizes.extend(own.map(|&constant| (function, constant)));
        }
    }
    if !is_overridden {
        return Ok(());
    }

    let mut modes: Vec<Line> = Vec::new();
    for &(function, constant) in &sizes {
        let parts: Vec<Id> = constant.args.iter().copied().cycle().take(3).collect();
        let literal =
            |&id: &Id| definitions[id as usize].filter(|part| part.op == Op::Constant).map(|part| part.args[0]);
        let mode = |op: Op, mode: u32| Line::new(op, 0, 0).with_ids(&[function]).with_words(&[mode]);
        let number = constant.input + 1;
        if parts.len() < 3 || !constant.operands().all(|(_, is_id)| is_id) {
            return conflict(format!(
                "the WorkgroupSize of input {number} is no list of sizes, and would override the others"
            ));
        } else if let Some(literals) = parts.iter().map(literal).collect::<Option<Vec<u32>>>() {
            modes.push(mode(Op::ExecutionMode, ExecutionMode::LocalSize).with_words(&literals));
        } else if program.version >= version(1, 2) {
            warn(&format!(
                "the WorkgroupSize of input {number} becomes LocalSizeId, which needs Vulkan's maintenance4"
            ));
            modes.push(mode(Op::ExecutionModeId, ExecutionMode::LocalSizeId).with_ids(&parts));
        } else {
            return conflict(format!(
                "the specialized WorkgroupSize of input {number} would override the others; LocalSizeId needs SPIR-V 1.2"
            ));
        }
    }
    let resized: FxHashSet<Id> = sizes.iter().map(|size| size.0).collect();
    let is_on_variable = |line: &Line| definitions[line.args[0] as usize].is_some_and(Line::is_variable);
    let annotations =
        program[Part::Annotations].iter().filter(|line| !is_size_decoration(line) || is_on_variable(line));
    program[Part::Annotations] = annotations.cloned().collect();
    program[Part::Modes].retain(|line| !is_size_mode(line) || !resized.contains(&line.args[0]));
    program[Part::Modes].extend(modes);
    Ok(())
}
