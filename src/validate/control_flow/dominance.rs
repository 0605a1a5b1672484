//! A block comes after its dominators, and a definition dominates its uses.

use super::{block_named, label, name};
use crate::support::graph::Dominators;
use crate::validate::prelude::*;
use crate::validate::structure::Uses;

pub fn check_block_order(v: &Validator, dominators: &Dominators) -> Result<()> {
    let root = v.blocks.len() as u32;
    for block in 0..root {
        let idom = dominators.idom(block);
        if (block..root).contains(&idom) {
            fail!(
                v,
                label(v, idom),
                InvalidCfg,
                "the block %{} comes before %{}, which dominates it",
                name(v, block),
                name(v, idom)
            );
        }
    }
    Ok(())
}

pub fn check_uses(v: &Validator, dominators: &Dominators, uses: &Uses) -> Result<()> {
    for &(def, user) in &uses.distant {
        v.report(check_use(v, dominators, &v.insts[def as usize], &v.insts[user as usize]))?;
    }
    for (block, at) in v.blocks.iter().zip(0..) {
        if dominators.reached(at) {
            let leading = v.insts[block.insts.clone()]
                .iter()
                .take_while(|inst| matches!(inst.op, Op::Label | Op::Phi | Op::Line | Op::NoLine | Op::ExtInst));
            for phi in leading.filter(|inst| inst.op == Op::Phi) {
                v.report(check_phi(v, dominators, phi))?;
            }
        }
    }
    Ok(())
}

fn check_use(v: &Validator, dominators: &Dominators, def: &Inst, user: &Inst) -> Result<()> {
    let (id, from, to) = (def.result, v.block_of(def), v.block_of(user));
    if from == NONE || def.op == Op::Label {
        return check_same_function(v, def, user);
    }
    if to != NONE && dominators.reached(to) && !dominators.dominates(from, to) {
        let (from_name, to_name, op) = (name(v, from), name(v, to), user.op);
        fail!(
            v,
            label(v, to),
            InvalidId,
            "%{id} is defined in %{from_name}, which does not dominate its use by {op} in %{to_name}"
        );
    }
    Ok(())
}

fn check_same_function(v: &Validator, def: &Inst, user: &Inst) -> Result<()> {
    if let (Some(owner), Some(other)) = (v.function_of(def), v.function_of(user)) {
        let (start, id) = (&v.insts[owner.insts.start], def.result);
        require!(
            v,
            start,
            owner.id == other.id,
            InvalidId,
            "%{id} belongs to the function %{}, but %{} uses it",
            owner.id,
            other.id
        );
    }
    Ok(())
}

fn check_phi(v: &Validator, dominators: &Dominators, phi: &Inst) -> Result<()> {
    for &[value, parent] in v.args(phi).as_chunks().0 {
        let Some(def) = v.def(value) else { continue };
        let (from, to) = (v.block_of(def), block_named(v, parent));
        if from == NONE {
            check_same_function(v, def, phi)?;
        } else if to != NONE && dominators.reached(to) && !dominators.dominates(from, to) {
            fail!(
                v,
                phi,
                InvalidId,
                "the definition of %{value} does not dominate %{parent}, from which this phi takes it"
            );
        }
    }
    Ok(())
}
