//! Which functions use which global variables and built-in constants.

use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::{Decoration, Op};
use crate::graph::NONE;

/// Pairs of a global and the place of its first user in one function, sorted.
pub struct StaticUses(Vec<(Id, u32)>);

/// A global that is tracked.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The last function that used it, or `NONE`. 0 for an id that is not tracked, so functions count from 1.
    last_user: u32,
    /// A tracked global that it is made from, such as its initializer.
    made_from: Id,
}

impl StaticUses {
    fn new(v: &Validator) -> StaticUses {
        let mut marks = v.module.id_map::<Mark>();
        for inst in v.global_insts() {
            let is_variable = matches!(inst.op, Op::Variable | Op::UntypedVariableKHR);
            if is_variable || inst.op.is_constant() {
                let made_from = v.module.arg_ids(inst).find(|&id| marks.get(id).last_user != 0).unwrap_or(0);
                if is_variable || made_from != 0 || v.has_decoration(inst.result, Decoration::BuiltIn) {
                    marks.set(inst.result, Mark { last_user: NONE, made_from });
                }
            }
        }
        let mut uses = Vec::new();
        for (function, number) in v.functions.iter().zip(1..) {
            for inst in &v.insts[function.insts.clone()] {
                for mut id in v.module.arg_ids(inst) {
                    while marks.get(id).last_user != 0 && marks.get(id).last_user != number {
                        uses.push((id, inst.index));
                        marks.get_mut(id).last_user = number;
                        id = marks.get(id).made_from;
                    }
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
