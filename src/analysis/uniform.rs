//! Whether the invocations that run a block together agree on a value.

use super::effects::{Effect, effect};
use super::pointers::{self, Memory, MemoryKinds};
use crate::grammar::{Decoration, Op, StorageClass};
use crate::ir::{Cfg, Id, Ir};
use crate::support::graph::NONE;

/// A value that depends on more than this many counts as varying.
const MAX_VALUES: usize = 64;

/// Who must agree.
#[derive(Clone, Copy, PartialEq)]
pub enum Among {
    /// The decoration `Uniform` promises this much.
    Subgroup,
    All,
}

/// True if `value`, as used in `block`, is made of constants, bound read-only memory and counters of loops around it.
pub fn is_uniform(ir: &Ir, cfg: &Cfg, kinds: &mut MemoryKinds, value: Id, block: u32, among: Among) -> bool {
    let (mut uses, mut done) = (vec![(value, block)], 0);
    while uses.len() <= MAX_VALUES {
        let Some(&(id, user)) = uses.get(done) else { return true };
        done += 1;
        let (def, home) = (ir.def(id), cfg.number(ir.block_of(ir.def(id))));
        let is_promised = among == Among::Subgroup && ir.has_decoration(id, Decoration::Uniform);
        if ir[def].op.is_constant() || ir[def].ty == 0 || is_promised {
            continue;
        }
        // Invocations may leave a loop in different iterations.
        if cfg.loop_of(home) != NONE && !cfg.construct_blocks(cfg.loop_of(home)).contains(&user) {
            return false;
        }
        let mut add = |id: Id, user: u32| uses.extend((!uses.contains(&(id, user))).then_some((id, user)));
        let is_bound = matches!(
            ir.arg(def, 0),
            StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::PushConstant
        );
        match (ir[def].op, effect(ir, def)) {
            (Op::Undef, _) => return false,
            (_, Effect::Pure | Effect::Guarded) if ir.arg_count(def) < MAX_VALUES => {
                ir.arg_ids(def).for_each(|id| add(id, home));
            }
            (_, Effect::Load) if kinds.of_root(ir, pointers::root(ir, ir.arg(def, 0))) == Memory::ReadOnly => {
                add(ir.arg(def, 0), home);
            }
            // One value enters the loop and one goes round, so no branch chooses between them.
            (Op::Phi, _) if cfg.is_loop_header(home) && ir.arg_count(def) == 4 => {
                ir.incoming(def).for_each(|(id, from)| add(id, cfg.number(from)));
            }
            (Op::Variable, _) if is_bound => {}
            _ => return false,
        }
    }
    false
}
