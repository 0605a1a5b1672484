//! The named passes that remove unused code.

use super::control::each_body;
use super::{Action, Run, action};
use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::MemoryKinds;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::Ir;
use crate::transform::control::branches::Branches;
use crate::transform::dead::code::{DeadCode, Reach};
use crate::transform::dead::globals::Keep;
use crate::transform::inline::remove_dead_functions;
use crate::transform::locals::privates::remove_unread_stores;
use crate::transform::pipeline::sweep_module;

pub fn aggressive(argument: Option<&str>) -> Result<Action, String> {
    let outputs = match argument {
        None => true,
        Some("remove-outputs") => false,
        Some(_) => return Err("it can only be remove-outputs".into()),
    };
    action(move |ir, run| {
        let (mut dead_code, mut branches, mut kinds) =
            (DeadCode::default(), Branches::default(), MemoryKinds::default());
        let mut sweep = |ir: &mut Ir, func| {
            branches.prune(ir, func);
            dead_code.run(ir, func, &mut kinds, Reach { lanes: false, statements: true });
        };
        remove_dead_functions(ir, &CallGraph::new(ir));
        each_body(ir, &mut sweep)?;
        remove_unread_stores(ir).into_iter().for_each(|func| sweep(ir, func));
        sweep_module(ir, Keep { outputs, ..run.keep() })
    })
}

pub fn functions(ir: &mut Ir, _: &mut Run) -> Result<()> {
    remove_dead_functions(ir, &CallGraph::new(ir));
    Ok(())
}

pub fn lanes(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let (mut dead_code, mut kinds) = (DeadCode::default(), MemoryKinds::default());
    each_body(ir, |ir, func| {
        let assembles = |inst| matches!(ir[inst].op, Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle);
        if ir.code(func).any(assembles) {
            dead_code.run(ir, func, &mut kinds, Reach { lanes: true, statements: false });
        }
    })
}
