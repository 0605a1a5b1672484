//! Whether the invocations that run a block together agree on a value.

use super::effects::{Effect, effect};
use super::memory::{self, Memory};
use crate::grammar::Op;
use crate::ir::view::{Load, Variable};
use crate::ir::{Block, Cfg, Decoration, Ir, StorageClass, Value};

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
pub fn is_uniform(ir: &Ir, cfg: &Cfg, value: Value, block: Block, among: Among) -> bool {
    let (mut uses, mut done) = (vec![(value, Some(block))], 0);
    while uses.len() <= MAX_VALUES {
        let Some(&(value, user)) = uses.get(done) else { return true };
        done += 1;
        let (def, home) = (ir.def(value), cfg.home_of(ir, value));
        if ir[def].op.is_constant() || among == Among::Subgroup && ir.has_decoration(value, Decoration::Uniform) {
            continue;
        }
        // Invocations may leave a loop in different iterations.
        if cfg.loop_of(home).is_some_and(|header| !cfg.construct_blocks(header).contains(user)) {
            return false;
        }
        let mut add = |used: (Value, Option<Block>)| uses.extend((!uses.contains(&used)).then_some(used));
        let is_bound = |variable: Variable| {
            matches!(variable.class, StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::PushConstant)
        };
        match (ir[def].op, effect(ir, def)) {
            (Op::Undef, _) => return false,
            (_, Effect::Pure | Effect::Guarded) if ir.word_count(def) < MAX_VALUES => {
                ir.values(def).for_each(|operand| add((operand, home)));
            }
            _ if let Some(Load { pointer, .. }) = Load::at(ir, def)
                && memory::of_root(ir, memory::root(ir, pointer)) == Memory::ReadOnly =>
            {
                add((pointer, home));
            }
            // One value enters the loop and one goes round, so no branch chooses between them.
            (Op::Phi, _) if home.is_some_and(|home| cfg.is_loop_header(home)) && ir.incoming(def).len() == 2 => {
                ir.incoming(def).for_each(|(incoming, from)| add((incoming, cfg.block(from))));
            }
            _ if Variable::at(ir, def).is_some_and(is_bound) => {}
            _ => return false,
        }
    }
    false
}
