//! The steps of the recipes. Each leaves a valid module if it was given one, so any can be the last, or be left out.

use super::driver::{self, FunctionStep, Goal, ModuleStep, Needs};
use crate::analysis::floats::needs_invariance;
use crate::analysis::size::{code_size, is_longer_than};
use crate::grammar::Op;
use crate::ir::{Cfg, Func, Inst, Ir, Value};
use crate::passes::control::common::Hoisting;
use crate::passes::control::{if_convert, merge_blocks};
use crate::passes::dead::code::Reach;
use crate::passes::dead::functions::remove_dead_functions;
use crate::passes::dead::members::Gaps;
use crate::passes::dead::named::remove_dead_globals;
use crate::passes::finish::finish;
use crate::passes::locals::copies::{Sources, expand_memory_copies};
use crate::passes::locals::privates;
use crate::passes::locals::split::Policy;
use crate::passes::locals::ssa::Promote;
use crate::passes::loops::unroll::Loops;
use crate::passes::values::join_stores::join_stores;
use crate::passes::values::load_parts::load_parts;
use crate::passes::values::number::Jobs;
use crate::passes::values::spec_constants;
use crate::passes::values::vectorize::vectorize;

/// A step of `-O` or `-Os`, which `--skip-step` can name.
#[derive(Clone, Copy, Debug)]
pub struct StepInfo {
    name: &'static str,
    help: &'static str,
}

impl StepInfo {
    /// Its name, such as `unroll`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a sentence or two.
    pub fn help(&self) -> &'static str {
        self.help
    }
}

/// Every step of `-O` and `-Os`, in the order in which they first run.
pub fn steps() -> impl Iterator<Item = StepInfo> {
    let of_module = |step: &ModuleStep| (step.name, step.help);
    let in_rounds = [
        &PRUNE,
        &MERGE_BLOCKS,
        &SPLIT,
        &SSA,
        &FOLD,
        &DEAD_CODE,
        &COPIES,
        &SHARE,
        &FLATTEN,
        &UNROLL,
        &SKIP_EMPTY_BLOCKS,
    ];
    let rows = [&CONSTANTS, &EXPAND_COPIES, &DEAD_FUNCTIONS]
        .map(of_module)
        .into_iter()
        .chain([
            (
                driver::WRAP_ABORTS,
                "Moves OpKill out of the functions that a continue construct calls, so that they can be inlined.",
            ),
            (driver::INLINE, "Replaces a function's calls by their code. -Os keeps a call where that is shorter."),
            of_module(&LOCALIZE),
            of_module(&JOIN_STORES),
        ])
        .chain(in_rounds.map(|step| (step.name, step.help)))
        .chain([(
            driver::UNREAD_WRITES,
            "Removes writes to Private and Workgroup variables that no result depends on.",
        )])
        .chain([&LOAD_PARTS, &TRY_GROWING, &VECTORIZE, &DEAD_MEMBERS, &DEAD_GLOBALS, &UNDO_GROWTH].map(of_module));
    rows.map(|(name, help)| StepInfo { name, help })
}

// Steps over the whole module.

pub static CONSTANTS: ModuleStep = ModuleStep {
    name: "constants",
    help: "Folds the specialization operations whose operands are plain constants, and gives equal constants one id.",
    run: |pipeline, ir| {
        if ir.may_have([Op::SpecConstantOp, Op::SpecConstantComposite, Op::SpecConstantCompositeReplicateEXT]) {
            spec_constants::fold(ir, &pipeline.engines.folder);
        }
        ir.unify_constants();
        Ok(())
    },
};

pub static EXPAND_COPIES: ModuleStep = ModuleStep {
    name: "expand-copies",
    help: "Turns each OpCopyMemory to or from a local into a load and a store.",
    run: |_, ir| {
        if ir.may_have([Op::CopyMemory]) {
            expand_memory_copies(ir);
        }
        Ok(())
    },
};

pub static LOCALIZE: ModuleStep = ModuleStep {
    name: "localize",
    help: "Makes Private variables local, in each entry point.",
    run: |_, ir| {
        privates::localize(ir, privates::Sharing::PerEntryPoint);
        Ok(())
    },
};

pub static JOIN_STORES: ModuleStep = ModuleStep {
    name: "join-stores",
    help: "In -Os, stores an output vector once, where a block writes it in parts.",
    run: |_, ir| {
        // The parts would fold together, or not, by what else writes the output.
        if !needs_invariance(ir) {
            join_stores(ir);
        }
        Ok(())
    },
};

pub static VECTORIZE: ModuleStep = ModuleStep {
    name: "vectorize",
    help: "In -Os, computes a vector with one instruction, where each of its lanes is computed alike.",
    run: |pipeline, ir| {
        // What else uses a lane depends on more than the invariant outputs.
        if !needs_invariance(ir) {
            let engines = &mut *pipeline.engines;
            for func in vectorize(ir, &mut engines.folder) {
                engines.dead_code.run(ir, func, Reach { lanes: false, statements: false });
            }
        }
        Ok(())
    },
};

pub static LOAD_PARTS: ModuleStep = ModuleStep {
    name: "load-parts",
    help: "Where little of a struct or an array in a buffer or in Workgroup memory is used, loads only that.",
    run: |_, ir| {
        // Which parts are used depends on more than the invariant outputs.
        if !needs_invariance(ir) {
            load_parts(ir);
        }
        Ok(())
    },
};

pub static DEAD_BRANCHES: ModuleStep = ModuleStep {
    name: "dead-branches",
    help: "Drops the code that constant conditions turn off, which spares the rounds from walking it.",
    run: |pipeline, ir| {
        ir.each_body(|ir, func| pipeline.engines.branches.fold(ir, func));
        Ok(())
    },
};

pub static DEAD_FUNCTIONS: ModuleStep = ModuleStep {
    name: driver::DEAD_FUNCTIONS,
    help: "Removes the functions that no entry point or export needs.",
    run: |_, ir| {
        remove_dead_functions(ir);
        ir.settle()
    },
};

pub static DEAD_MEMBERS: ModuleStep = ModuleStep {
    name: "dead-members",
    help: "In -Os, removes the struct members that nothing reads, except from a struct inside a block.",
    run: |pipeline, ir| {
        pipeline.engines.dead_members.run(ir, Gaps::OnlyInBlocks);
        Ok(())
    },
};

pub static DEAD_GLOBALS: ModuleStep = ModuleStep {
    name: "dead-globals",
    help: "Removes the types, constants and variables that nothing uses.",
    run: |pipeline, ir| {
        // Settling may merge types, which outdates the marks.
        ir.settle()?;
        let (engines, keep) = (&mut *pipeline.engines, pipeline.run.keep());
        let is_current = |&(_, revision): &(_, _)| revision == ir.revision() && ir.functions().nth(1).is_none();
        let known = pipeline.last_marked.filter(is_current).map(|(moment, _)| (&engines.dead_code.marks, moment));
        remove_dead_globals(ir, &mut engines.dead_globals, keep, known)
    },
};

/// No estimate can tell how far a copy will fold.
pub static TRY_GROWING: ModuleStep = ModuleStep {
    name: "try-growing",
    help: "In -Os, also tries inlining and unrolling as -O does, where it is close, and keeps the smaller result.",
    run: |pipeline, ir| {
        if pipeline.may_gain_by_growing(ir)
            && let Ok(grown) = pipeline.try_goal(ir, Goal::Speed)
            && code_size(&grown) < code_size(ir)
            && grown.bound() <= pipeline.run.options.max_id_bound
        {
            ir.take_over(grown);
        }
        Ok(())
    },
};

/// A fold can trade an instruction for longer constants, and a call can be shorter than its body.
pub static UNDO_GROWTH: ModuleStep = ModuleStep {
    name: "undo-growth",
    help: "In -Os, goes back to the input, less what that does not use, if the result is larger.",
    run: |pipeline, ir| {
        ir.settle()?;
        // Whether a module grows depends on more than its invariant outputs.
        if let Some((input, _)) =
            pipeline.input.take().filter(|&(_, size)| is_longer_than(ir, size) && !needs_invariance(ir))
        {
            ir.reload(&input)?;
            remove_dead_functions(ir);
            (DEAD_GLOBALS.run)(pipeline, ir)?;
            finish(ir, &mut pipeline.engines.phi_order)?;
        }
        Ok(())
    },
};

// Steps over one function.

pub static PRUNE: FunctionStep = FunctionStep {
    name: "prune",
    help: "Removes unreachable blocks.",
    needs: Needs::Branches,
    run: |pipeline, ir, func| pipeline.engines.branches.prune(ir, func),
};

pub static MERGE_BLOCKS: FunctionStep = FunctionStep {
    name: "merge-blocks",
    help: "Joins each block to its only successor.",
    needs: Needs::Branches,
    run: |_, ir, func| merge_blocks::merge_blocks(ir, func),
};

pub static SKIP_EMPTY_BLOCKS: FunctionStep = FunctionStep {
    name: "skip-empty-blocks",
    help: "Branches past the blocks that only leave a construct.",
    needs: Needs::Branches,
    run: |_, ir, func| merge_blocks::skip_empty_blocks(ir, func),
};

pub static SPLIT: FunctionStep = FunctionStep {
    name: "split",
    help: "Splits local structs and arrays along the paths that the code uses.",
    needs: Needs::Variables,
    run: |pipeline, ir, func| {
        let policy = if pipeline.goal == Goal::Legality { Policy::Structs } else { Policy::Named };
        pipeline.engines.splitter.run(ir, func, policy);
    },
};

pub static SSA: FunctionStep = FunctionStep {
    name: "ssa",
    help: "Turns locals into values and phis.",
    needs: Needs::Variables,
    run: |pipeline, ir, func| {
        pipeline.engines.ssa.run(ir, func, Promote { handle_phis: pipeline.goal == Goal::Legality, ..Promote::ALL });
    },
};

/// The walk ignores the edges that constant branches do not take, so the module is only valid once those are folded.
pub static FOLD: FunctionStep = FunctionStep {
    name: "fold",
    help: "Folds instructions and branches, reuses equal values, forwards loads and stores, and propagates constants round loops.",
    needs: Needs::Nothing,
    run: |pipeline, ir, func| {
        let engines = &mut *pipeline.engines;
        engines.folder.count_uses(func);
        engines.numbering.run(ir, func, Some(&mut engines.folder), Jobs::ALL);
        let numbered = ir.edits();
        if ir.has_branches(func) {
            let needs_propagation = match pipeline.goal {
                // A loop that ends in its first trip may still carry a handle round.
                Goal::Legality => has_loop(&ir.cfg(func)),
                _ => pipeline.is_first_round && may_have_constant_cycle(ir, func),
            };
            if needs_propagation {
                engines.ccp.run(ir, &engines.folder, func);
            }
            engines.branches.fold(ir, func);
        }
        pipeline.wants_another_round |= numbered != ir.edits();
    },
};

pub static DEAD_CODE: FunctionStep = FunctionStep {
    name: "dead-code",
    help: "Removes the code that no result depends on, lane by lane.",
    needs: Needs::Nothing,
    run: |pipeline, ir, func| {
        if pipeline.skips_steps() {
            pipeline.engines.branches.prune(ir, func);
        }
        let start = pipeline.engines.dead_code.marks.now();
        pipeline.engines.dead_code.run(ir, func, Reach { lanes: true, statements: true });
        pipeline.last_marked = (!pipeline.engines.dead_code.has_opened_folds).then(|| (start, ir.revision()));
        pipeline.wants_another_round = pipeline.wants_another_round
            || pipeline.engines.dead_code.has_opened_folds
            || ir.has_branches(func) && has_idle_phi(ir, func);
    },
};

pub static COPIES: FunctionStep = FunctionStep {
    name: "copies",
    help: "Where a local is a copy of a constant, or of memory that nothing writes in between, reads that instead.",
    needs: Needs::Variables,
    run: |pipeline, ir, func| {
        let edits = ir.edits();
        // What is written in between depends on more than the invariant outputs.
        let is_limited = pipeline.goal == Goal::Legality || needs_invariance(ir);
        pipeline.engines.copies.run(ir, func, if is_limited { Sources::Constants } else { Sources::Any });
        pipeline.wants_another_round |= edits != ir.edits();
    },
};

pub static SHARE: FunctionStep = FunctionStep {
    name: "share",
    help: "Keeps one copy of the code that all arms of a branch start or end with.",
    // What the arms share depends on more than the invariant outputs.
    needs: Needs::FreeBranches,
    run: |pipeline, ir, func| {
        if pipeline.goal == Goal::Latency {
            return;
        }
        let engines = &mut *pipeline.engines;
        engines.common.run(ir, func, if pipeline.goal == Goal::Size { Hoisting::Far } else { Hoisting::Near });
        pipeline.wants_another_round |= engines.common.has_opened_more;
        if engines.same_end.run(ir, func) {
            engines.branches.fold(ir, func);
            pipeline.wants_another_round = true;
        }
    },
};

pub static FLATTEN: FunctionStep = FunctionStep {
    name: "flatten",
    help: "Turns each small if that has no effect into selects.",
    // The size of an arm depends on more than the invariant outputs.
    needs: Needs::FreeBranches,
    run: |pipeline, ir, func| {
        let edits = ir.edits();
        if_convert::flatten(ir, func);
        pipeline.wants_another_round |= edits != ir.edits();
    },
};

pub static UNROLL: FunctionStep = FunctionStep {
    name: "unroll",
    help: "Unrolls loops of one trip. -O also unrolls hinted loops that stay small or become straight-line code.",
    needs: Needs::Branches,
    run: |pipeline, ir, func| {
        let loops = match pipeline.goal {
            Goal::Legality => Loops::Hinted,
            // The size of a loop depends on more than the invariant outputs.
            _ if needs_invariance(ir) => Loops::Short,
            Goal::Speed => Loops::Worthwhile,
            Goal::Size => Loops::Short,
            Goal::Latency => Loops::Small,
        };
        let (engines, edits) = (&mut *pipeline.engines, ir.edits());
        if engines.unroller.run(ir, func, &engines.folder, loops) {
            engines.branches.fold(ir, func);
            merge_blocks::merge_blocks(ir, func);
        }
        pipeline.wants_another_round |= edits != ir.edits();
    },
};

fn has_loop(cfg: &Cfg) -> bool {
    cfg.blocks().any(|block| cfg.is_loop_header(block))
}

fn loop_phis<'a>(ir: &'a Ir, cfg: &'a Cfg) -> impl Iterator<Item = Inst> {
    cfg.blocks().filter(|&block| cfg.is_loop_header(block)).flat_map(|block| ir.phis(cfg.label(block)))
}

/// The numbering walk finds every constant but one that goes round a loop. That takes a phi that starts from a constant,
/// and whose next value is a choice, or is made of constants and phis and is no counter.
#[inline(never)]
fn may_have_constant_cycle(ir: &mut Ir, func: Func) -> bool {
    let cfg = ir.cfg(func);
    let may_repeat = |value: Value| match ir.op_of(value) {
        Op::Phi | Op::Select => true,
        Op::IAdd | Op::ISub | Op::FAdd | Op::FSub => false,
        _ => ir.ids(ir.def(value)).all(|id| ir.is_global(id) || ir.op_of(id) == Op::Phi),
    };
    loop_phis(ir, &cfg).any(|phi| {
        ir.incoming(phi).any(|(value, _)| ir.is_const(value)) && ir.incoming(phi).all(|(value, _)| may_repeat(value))
    })
}

/// Whether a loop's phi turned out, after the walk had passed it, to have only one value.
#[inline(never)]
fn has_idle_phi(ir: &mut Ir, func: Func) -> bool {
    let cfg = ir.cfg(func);
    loop_phis(ir, &cfg).any(|phi| {
        let mut values = ir.incoming(phi).map(|(value, _)| value).filter(|&value| value != ir[phi].value());
        values.next().is_some_and(|first| values.all(|value| value == first))
    })
}
