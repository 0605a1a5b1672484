//! The recipes, as tables of [steps](super::steps).

use super::driver::Stage::{Inline, Once, Simplify, SimplifyIfChanged};
use super::driver::{Goal, Recipe, Rounds};
use super::legal_steps::*;
use super::steps::*;

/// What [`Stage::Simplify`] does to each function.
const OPTIMIZING: Rounds = Rounds {
    first: &[&PRUNE, &MERGE_BLOCKS, &SPLIT, &SSA],
    each: &[&FOLD, &DEAD_CODE, &COPIES, &SHARE, &FLATTEN, &UNROLL, &MERGE_BLOCKS, &SKIP_EMPTY_BLOCKS],
    after_change: &[&SPLIT, &SSA],
};

/// Legalization leaves the code in the blocks that the front end wrote, which is what a debugger steps through.
const LEGALIZING: Rounds = Rounds {
    first: &[&PRUNE, &MERGE_BLOCKS, &SPLIT, &SSA, &NARROW_CHOICES],
    each: &[&FOLD, &DEAD_CODE, &COPIES, &UNROLL, &UNROLL_NEEDED, &MERGE_EMPTY_BLOCKS],
    after_change: &[&SPLIT, &SSA, &NARROW_CHOICES],
};

/// `-O`.
pub static PERFORMANCE: Recipe = Recipe {
    goal: Goal::Speed,
    rounds: OPTIMIZING,
    stages: &[&[
        Once(&CONSTANTS),
        Once(&EXPAND_COPIES),
        Inline,
        Once(&LOCALIZE),
        Simplify,
        Once(&LOAD_PARTS),
        Once(&DEAD_FUNCTIONS),
        Once(&DEAD_GLOBALS),
    ]],
};

/// `-Os`. [`TRY_GROWING`] runs its first list again.
pub static SIZE: Recipe = Recipe {
    goal: Goal::Size,
    rounds: OPTIMIZING,
    stages: &[
        &[
            Once(&CONSTANTS),
            Once(&EXPAND_COPIES),
            Inline,
            Once(&LOCALIZE),
            Once(&JOIN_STORES),
            Simplify,
            Once(&LOAD_PARTS),
            Once(&DEAD_FUNCTIONS),
        ],
        &[Once(&TRY_GROWING), Once(&VECTORIZE), Once(&DEAD_MEMBERS), Once(&DEAD_GLOBALS), Once(&UNDO_GROWTH)],
    ],
};

/// `--legalize-hlsl`.
pub static LEGALIZE: Recipe = Recipe {
    goal: Goal::Legality,
    rounds: LEGALIZING,
    stages: &[&[
        Once(&CONSTANTS),
        Once(&EXPAND_COPIES),
        Once(&TEXEL_IMAGES),
        Inline,
        Once(&LOCALIZE),
        Simplify,
        SimplifyIfChanged(&[&INTERPOLANTS, &RESOLVE_CHOICES, &TEXEL_ADDRESSES]),
        SimplifyIfChanged(&[&STORAGE_CLASSES, &FLATTEN_ARRAYS]),
        Once(&INTERLOCKS),
        Once(&DEAD_FUNCTIONS),
        Once(&DEAD_GLOBALS),
        Once(&FORWARD_REFERENCES),
        Once(&INTERFACE),
        Once(&LEFTOVERS),
    ]],
};

/// What the specializer does once its constants are frozen. It checks their results before it goes on.
pub static FREEZE: Recipe = Recipe { goal: Goal::Latency, rounds: OPTIMIZING, stages: &[&[Once(&CONSTANTS)]] };

pub static SPECIALIZE: Recipe = Recipe {
    goal: Goal::Latency,
    rounds: OPTIMIZING,
    stages: &[&[Once(&DEAD_BRANCHES), Simplify, Once(&DEAD_FUNCTIONS), Once(&DEAD_GLOBALS)]],
};
