//! Each id's decorations, in a form that can be compared across modules.

use rustc_hash::FxHashMap;

use super::program::{Line, Part, Program, invalid};
use crate::Result;
use crate::binary::Id;
use crate::grammar::Op;

const WHOLE: u32 = u32::MAX;
const MAX_FROM_GROUPS: usize = 1_000_000;

/// A member's number or [`WHOLE`], and the instruction with the operand at which the decoration starts.
type Applied<'a> = (u32, &'a Line, usize);

/// A group's decorations count as those of each of its targets.
pub struct Decorations<'a>(FxHashMap<Id, Vec<Applied<'a>>>);

/// Fails if applying the groups would make more than [`MAX_FROM_GROUPS`] decorations.
pub fn check_groups(program: &Program) -> Result<()> {
    let (mut counts, mut total) = (FxHashMap::<Id, usize>::default(), 0);
    for line in program[Part::Annotations].iter().filter(|line| line.op != Op::DecorationGroup) {
        let count = counts.entry(line.args[0]).or_default();
        match line.op.group_target_words() {
            Some(width) => total += *count * (1 + line.args.len() / width),
            None => *count += 1,
        }
    }
    if total > MAX_FROM_GROUPS {
        invalid("the decoration groups stand for too many decorations".into())
    } else {
        Ok(())
    }
}

impl<'a> Decorations<'a> {
    pub fn new(program: &'a Program) -> Decorations<'a> {
        let mut by_id = FxHashMap::<Id, Vec<Applied>>::default();
        for line in &program[Part::Annotations] {
            match line.op {
                Op::DecorationGroup => {}
                op if let Some(width) = op.group_target_words() => {
                    let mut shared = by_id.get(&line.args[0]).cloned().unwrap_or_default();
                    // A group applied to a group is invalid, and could double its list at every step.
                    shared.retain(|(_, decoration, _)| decoration.args[0] == line.args[0]);
                    for target in line.args[1..].chunks(width) {
                        let member = target.get(1).copied().unwrap_or(WHOLE);
                        let applied = shared.iter().map(|&(_, decoration, at)| (member, decoration, at));
                        by_id.entry(target[0]).or_default().extend(applied);
                    }
                }
                Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                    by_id.entry(line.args[0]).or_default().push((line.args[1], line, 2));
                }
                _ => by_id.entry(line.args[0]).or_default().push((WHOLE, line, 1)),
            }
        }
        Decorations(by_id)
    }

    fn on(&self, id: Id) -> impl Iterator<Item = &Applied<'a>> {
        self.0.get(&id).into_iter().flatten()
    }

    pub fn has(&self, id: Id, decoration: u32) -> bool {
        self.on(id).any(|&(member, line, at)| member == WHOLE && line.args[at] == decoration)
    }

    /// Equal for two ids with the same set of decorations, apart from those `ignored`. `class` maps id operands.
    pub fn key(&self, id: Id, ignored: &[u32], class: impl Fn(Id) -> Id) -> Vec<Vec<u32>> {
        let words = |&(member, line, at): &Applied| {
            let operands = line.operands().skip(at).map(|(word, is_id)| if is_id { class(word) } else { word });
            [member].into_iter().chain(operands).collect::<Vec<u32>>()
        };
        let mut key: Vec<_> = self.on(id).map(words).filter(|words| !ignored.contains(&words[1])).collect();
        key.sort_unstable();
        key.dedup();
        key
    }
}
