//! Instructions that have a fixed place in their block: variables, phis and merges.

use crate::grammar::{OPS, table};
use crate::validate::prelude::*;

pub fn check_adjacency(v: &Validator) -> Result<()> {
    for function in &v.functions {
        for at in function.blocks.clone() {
            v.report(check_block(v, &v.insts[v.blocks[at].insts.clone()], at == function.blocks.start))?;
        }
    }
    Ok(())
}

fn check_block(v: &Validator, block: &[Inst], is_first: bool) -> Result<()> {
    let leads = |inst: &Inst| match inst.op {
        Op::Label | Op::Line | Op::NoLine => true,
        op if op.is_variable() => is_first,
        Op::Phi => !is_first,
        _ => matches!(v.ext_inst(inst), Some((ExtSet::DebugInfo | ExtSet::ClDebugInfo, _))),
    };
    let [_, body @ .., last] = block else { return Ok(()) };
    static HAS_A_PLACE: [bool; OPS.len()] = table!(OPS, false, |info| {
        info.op.is_variable() || matches!(info.op, Op::Phi | Op::LoopMerge | Op::SelectionMerge)
    });
    let rest = &body[body.iter().take_while(|inst| leads(inst)).count()..];
    for inst in rest.iter().filter(|inst| HAS_A_PLACE[inst.op as usize]) {
        let (op, before_last) = (inst.op, inst.index + 1 == last.index);
        match op {
            Op::Phi if is_first => fail!(v, inst, InvalidData, "a function's first block cannot hold an OpPhi"),
            Op::Phi => fail!(v, inst, InvalidData, "only other phis and lines may come before an OpPhi in its block"),
            _ if op.is_variable() => {
                fail!(v, inst, InvalidData, "a function's variables must all be at the start of its first block")
            }
            Op::LoopMerge if !(before_last && matches!(last.op, Op::Branch | Op::BranchConditional)) => {
                fail!(v, inst, InvalidData, "{op} must be followed at once by OpBranch or OpBranchConditional")
            }
            Op::SelectionMerge if !(before_last && matches!(last.op, Op::BranchConditional | Op::Switch)) => {
                fail!(v, inst, InvalidData, "{op} must be followed at once by OpBranchConditional or OpSwitch")
            }
            _ => {}
        }
    }
    Ok(())
}
