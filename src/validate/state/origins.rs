//! Where a pointer comes from, through access chains and copies.

use std::cell::OnceCell;

use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::Op;

/// A longer chain is looked up in a table, as each of its links may be asked about.
const MOST_STEPS: usize = 32;

/// For each instruction, the place of the first in its chain.
type Firsts = OnceCell<Vec<u32>>;

#[derive(Default)]
pub struct Origins {
    roots: Firsts,
    originals: Firsts,
}

impl<'a> Validator<'a> {
    /// The pointer that an access chain or a copy starts from.
    pub fn base_pointer(&self, inst: &Inst) -> Option<Id> {
        use Op::*;
        match inst.op {
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | RawAccessChainNV
            | CopyObject => Some(self.arg(inst, 0)),
            UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => Some(self.arg(inst, 1)),
            _ => None,
        }
    }

    /// The instruction that a pointer comes from, before any access chain or copy.
    pub fn root_of(&self, pointer: Id) -> Option<&'a Inst> {
        self.follow(pointer, |origins| &origins.roots, |inst| self.base_pointer(inst))
    }

    /// The instruction that a value comes from, before any copy.
    pub fn original_of(&self, value: Id) -> Option<&'a Inst> {
        let source = |inst: &Inst| (inst.op == Op::CopyObject).then(|| self.arg(inst, 0));
        self.follow(value, |origins| &origins.originals, source).filter(|inst| inst.op != Op::CopyObject)
    }

    /// Only links to earlier instructions are followed, so a chain cannot loop.
    fn follow(&self, id: Id, table: fn(&Origins) -> &Firsts, link: impl Fn(&Inst) -> Option<Id>) -> Option<&'a Inst> {
        let step = |inst: &Inst| self.def(link(inst)?).filter(|source| source.index < inst.index);
        let mut inst = self.def(id)?;
        for _ in 0..MOST_STEPS {
            let Some(source) = step(inst) else { return Some(inst) };
            inst = source;
        }
        let firsts = table(&self.rare().origins).get_or_init(|| {
            let mut firsts = Vec::with_capacity(self.insts.len());
            for inst in self.insts {
                firsts.push(step(inst).map_or(inst.index, |source| firsts[source.index as usize]));
            }
            firsts
        });
        Some(&self.insts[firsts[inst.index as usize] as usize])
    }
}
