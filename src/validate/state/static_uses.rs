//! Which functions use which global variables and built-in constants.

use rustc_hash::FxHashMap;

use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::Decoration;

/// Pairs of a global and the place of its first user in one function, sorted.
pub struct StaticUses(Vec<(Id, u32)>);

impl StaticUses {
    fn new(v: &Validator) -> StaticUses {
        // For a tracked global, the first function whose use is not yet noted, counting from 1.
        let mut next_users = v.module.reuse_id_map(v.kept.by_id.take());
        // From a tracked global to the nearest variable or built-in that it is made from, such as its initializer.
        let mut made_from: FxHashMap<Id, Id> = FxHashMap::default();
        let is_wanted = |id| v.op_of(id).is_variable() || v.has_decoration(id, Decoration::BuiltIn);
        for inst in v.global_insts() {
            if inst.op.is_variable() || inst.op.is_constant() {
                let source = v.module.arg_ids(inst).find(|&id| next_users.get(id) != 0);
                if let Some(source) = source {
                    let nearest = made_from.get(&source).copied().filter(|_| !is_wanted(source));
                    made_from.insert(inst.result, nearest.unwrap_or(source));
                }
                if source.is_some() || is_wanted(inst.result) {
                    next_users.set(inst.result, 1);
                }
            }
        }
        let mut uses = Vec::with_capacity(2 * v.globals.len());
        for (function, number) in v.functions.iter().zip(1u32..) {
            // One flat walk over the words, as few of them are a first use.
            let mut insts = &v.insts[function.insts.clone()];
            let range = insts[0].arg_range().start..insts[insts.len() - 1].arg_range().end;
            for ((&word, kind), at) in v.words[range.clone()].iter().zip(&v.module.kinds[range.clone()]).zip(range) {
                let mut id = word * u32::from(kind.is_id());
                while next_users.get(id).wrapping_sub(1) < number {
                    insts = &insts[insts.partition_point(|inst| inst.arg_range().end <= at)..];
                    uses.push((id, insts[0].index));
                    next_users.set(id, number + 1);
                    id = made_from.get(&id).copied().unwrap_or(0);
                }
            }
        }
        v.kept.by_id.set(next_users);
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
