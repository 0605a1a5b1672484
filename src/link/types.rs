//! Finds which types and constants are the same, and keeps one of each type.

use rustc_hash::{FxHashMap, FxHashSet};

use super::decorations::Decorations;
use super::program::{Line, Part, Program};
use crate::binary::Id;
use crate::grammar::{Decoration, Op};

/// Each round can tell types apart through one more pointer. Past this, types that use a forward pointer stay distinct.
const MOST_ROUNDS: usize = 32;

/// By id: the first type or constant that is the same as it. Any other id stands for itself.
pub struct Classes(Vec<Id>);

impl Classes {
    pub fn of(&self, id: Id) -> Id {
        self.0.get(id as usize).copied().unwrap_or(id)
    }

    /// Types can be recursive through pointers. So this starts by taking all pointers to be the same, and splits classes
    /// until nothing changes.
    fn new(program: &Program) -> Classes {
        let decorations = Decorations::new(program);
        let globals = &program[Part::Globals];
        let is_whole = |at: usize| globals.get(at + 1).is_none_or(|next| !next.op.name().ends_with("ContinuedINTEL"));
        let comparable =
            globals.iter().enumerate().filter(|&(at, line)| is_whole(at) && is_comparable(line, &decorations));
        let lines: Vec<&Line> = comparable.map(|(_, line)| line).collect();
        let distinct = || Classes((0..program.bound() as Id).collect());
        if globals.iter().any(|line| line.op == Op::TypeForwardPointer) {
            let pointers = lines.iter().filter(|line| line.is_pointer_type()).map(|line| line.result).collect();
            let mut classes = distinct();
            lines.iter().for_each(|line| classes.0[line.result as usize] = 0);
            for _ in 0..MOST_ROUNDS {
                let refined = classes.refined(&lines, &decorations, &pointers);
                if refined.0 == classes.0 {
                    return refined;
                }
                classes = refined;
            }
        }
        distinct().refined(&lines, &decorations, &FxHashSet::default())
    }

    /// One pass in order. An operand that is `assumed`, or defined later, counts as the class that `self` gives it.
    fn refined(&self, lines: &[&Line], decorations: &Decorations, assumed: &FxHashSet<Id>) -> Classes {
        let (mut next, mut first) = (Classes(self.0.clone()), FxHashMap::default());
        for line in lines {
            let class = |id| if assumed.contains(&id) { self.of(id) } else { next.of(id) };
            let args: Vec<u32> = line.operands().map(|(word, is_id)| if is_id { class(word) } else { word }).collect();
            let key = (line.op, class(line.ty), args, decorations.key(line.result, &[], class));
            next.0[line.result as usize] = *first.entry(key).or_insert(line.result);
        }
        next
    }
}

/// Whether what the instruction says is all that there is to its result.
fn is_comparable(line: &Line, decorations: &Decorations) -> bool {
    match line.op {
        Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
            decorations.has(line.result, Decoration::SpecId)
        }
        op => op.is_type() || op.is_constant(),
    }
}

/// Constants count as equal in the types that use them, but each stays.
pub fn merge(program: &mut Program) -> Classes {
    let classes = Classes::new(program);
    let types: Vec<Id> =
        program[Part::Globals].iter().filter(|line| line.op.is_type()).map(|line| line.result).collect();
    types.into_iter().for_each(|ty| program.replace(ty, classes.of(ty)));
    program.settle();
    // Arrays only match logically if their lengths are one id, and now they may come from different modules.
    for line in program[Part::Globals].iter_mut().filter(|line| line.op == Op::TypeArray) {
        line.args[1] = classes.of(line.args[1]);
    }
    // A logical copy must change the type.
    let types: Vec<Id> = program.definitions().iter().map(|line| line.map_or(0, |line| line.ty)).collect();
    for line in &mut program[Part::Definitions] {
        if line.op == Op::CopyLogical && types[line.args[0] as usize] == line.ty {
            line.op = Op::CopyObject;
        }
    }
    let mut declared = FxHashSet::default();
    program[Part::Globals].retain(|line| {
        declared.insert(line.result);
        line.op != Op::TypeForwardPointer || declared.insert(line.args[0])
    });
    classes
}
