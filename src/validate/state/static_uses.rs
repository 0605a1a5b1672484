//! Which functions use which global variables and built-in constants.

use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::{Decoration, Op};

/// Pairs of a global and the place of its first user in one function, sorted.
pub struct StaticUses(Vec<(Id, u32)>);

/// A global that is tracked.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The first function, counting from 1, whose use is not yet noted. 0 for an id that is not tracked.
    next_user: u32,
    /// A tracked global that it is made from, such as its initializer.
    made_from: Id,
}

impl StaticUses {
    fn new(v: &Validator) -> StaticUses {
        let mut marks = v.module.id_map::<Mark>();
        for inst in v.global_insts() {
            let is_variable = matches!(inst.op, Op::Variable | Op::UntypedVariableKHR);
            if is_variable || inst.op.is_constant() {
                let made_from = v.module.arg_ids(inst).find(|&id| marks.get(id).next_user != 0).unwrap_or(0);
                if is_variable || made_from != 0 || v.has_decoration(inst.result, Decoration::BuiltIn) {
                    marks.set(inst.result, Mark { next_user: 1, made_from });
                }
            }
        }
        let mut uses = Vec::with_capacity(2 * v.globals.len());
        for (function, number) in v.functions.iter().zip(1..) {
            // One flat walk over the words, as few of them are a first use.
            let insts = &v.insts[function.insts.clone()];
            let range = insts[0].arg_range().start..insts[insts.len() - 1].arg_range().end;
            for ((&word, kind), at) in v.words[range.clone()].iter().zip(&v.module.kinds[range.clone()]).zip(range) {
                let mut id = word * u32::from(kind.is_id());
                while (1..=number).contains(&marks.get(id).next_user) {
                    uses.push((id, insts[insts.partition_point(|inst| inst.arg_range().end <= at)].index));
                    marks.get_mut(id).next_user = number + 1;
                    id = marks.get(id).made_from;
                }
            }
        }
        uses.sort_unstable();
        StaticUses(uses)
    }
}

impl<'a> Validator<'a> {
    /// The first instruction of each function that uses a global variable or a built-in constant, in order.
    pub fn first_users(&self, global: Id) -> impl Iterator<Item = &'a Inst> + Clone {
        let StaticUses(uses) = self.static_uses.get_or_init(|| StaticUses::new(self));
        let (rest, insts) = (&uses[uses.partition_point(|&(id, _)| id < global)..], self.insts);
        rest.iter().take_while(move |&&(id, _)| id == global).map(move |&(_, at)| &insts[at as usize])
    }
}
