//! The walk over the uses of pointers into tracked variables.

use super::pointers::may_take_pointer;
use crate::grammar::Op;
use crate::ir::view::{ChainOrCopy, CopyMemory, Load, Store, TexelPointer};
use crate::ir::{Block, Cfg, Handle, Id, Inst, Ir, Value};

/// What an instruction does with a pointer.
#[derive(Clone, Copy)]
pub enum Role {
    /// Makes another pointer from it. The walk reports the uses of that one if the visitor goes on to track it.
    Derives(ChainOrCopy),
    Loads,
    Stores(Store),
    /// It is the target or the source of an `OpCopyMemory`.
    Copies,
    /// It is the image of an `OpImageTexelPointer`.
    FindsTexel,
    /// It is an operand of `GLSL.std.450`, whose functions read or write through a pointer, and do not keep it.
    PassesToGlsl,
    /// Debug information says that a source variable lives behind it.
    Declares,
    /// Any other mention in debug information.
    Describes,
    /// Anything else, such as being stored, passed to a function or chosen by a phi.
    Escapes,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub inst: Inst,
    pub block: Block,
    pub pointer: Value,
    /// What [`UseVisitor::owner`] gave for the pointer.
    pub owner: usize,
    pub role: Role,
}

pub trait UseVisitor {
    /// If `id` is a tracked pointer, the place in the visitor's own list of what it points into.
    fn owner(&self, ir: &Ir, id: Id) -> Option<usize>;

    /// A visitor must take each role that it cannot handle for an escape.
    fn visit(&mut self, ir: &Ir, found: Use);

    /// Follows the uses in each block.
    #[inline]
    fn end_block(&mut self) {}
}

/// Reports each use of a tracked pointer, in structured order. Those by phis come after all blocks, as a phi may name a
/// pointer that is derived later.
#[inline(always)]
pub fn walk_uses(ir: &Ir, cfg: &Cfg, visitor: &mut impl UseVisitor) {
    let mut pointer_phis: Vec<(Inst, Block)> = Vec::new();
    for block in cfg.blocks() {
        for inst in ir.insts(cfg.label(block)).filter(|&inst| may_take_pointer(ir[inst].op)) {
            let site = Site { ir, inst, block };
            if let Some(load) = Load::at(ir, inst) {
                site.report(visitor, load.pointer.id(), || Role::Loads);
            } else if let Some(store) = Store::at(ir, inst) {
                site.report(visitor, store.value.id(), || Role::Escapes);
                site.report(visitor, store.pointer.id(), || Role::Stores(store));
            } else if let Some(derived) = ChainOrCopy::at(ir, inst) {
                site.report(visitor, derived.base.id(), || Role::Derives(derived));
            } else if ir[inst].op == Op::Phi {
                pointer_phis.extend(ir.storage_class(ir[inst].value_type()).map(|_| (inst, block)));
            } else {
                ir.ids(inst).for_each(|id| site.report(visitor, id, || rare_role(ir, inst, id)));
            }
        }
        visitor.end_block();
    }
    for (inst, block) in pointer_phis {
        ir.ids(inst).for_each(|id| Site { ir, inst, block }.report(visitor, id, || Role::Escapes));
    }
}

#[derive(Clone, Copy)]
struct Site<'a> {
    ir: &'a Ir,
    inst: Inst,
    block: Block,
}

impl Site<'_> {
    #[inline(always)]
    fn report(self, visitor: &mut impl UseVisitor, id: Id, role: impl FnOnce() -> Role) {
        let Site { ir, inst, block } = self;
        if let Some(owner) = visitor.owner(ir, id) {
            visitor.visit(ir, Use { inst, block, pointer: Value::from_id(id), owner, role: role() });
        }
    }
}

/// For an instruction that neither loads, stores nor derives. It is inlined so that a visitor's code for those drops out.
#[inline(always)]
fn rare_role(ir: &Ir, inst: Inst, pointer: Id) -> Role {
    let is_copied = |copy: CopyMemory| copy.target == pointer || copy.source == pointer;
    match ir[inst].op {
        Op::CopyMemory if CopyMemory::at(ir, inst).is_some_and(is_copied) => Role::Copies,
        Op::ImageTexelPointer if TexelPointer::at(ir, inst).is_some_and(|texel| texel.image == pointer) => {
            Role::FindsTexel
        }
        Op::ExtInst if ir.glsl(inst).is_some() => Role::PassesToGlsl,
        Op::ExtInst if ir.as_debug_declare(inst).is_some_and(|declared| declared.value == pointer) => Role::Declares,
        Op::ExtInst if ir.is_debug(inst) => Role::Describes,
        _ => Role::Escapes,
    }
}
