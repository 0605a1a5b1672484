//! The quick way to specialize: the prepared module's own words, and a record of what the constants can change in them.
//!
//! A call never builds an IR. It folds the instructions that a constant reaches, in the blocks that still run (`fold`),
//! shares the values that now dominate their `repeats`, marks what is still needed (`mark`), and copies that (`write`).
//! It moves no instruction, and makes none but constants.
//!
//! Where the values open more than that, or would undo what `passes::finish` has done, it gives way to the recipe
//! (`openings`). `arrange`, `build` and `parts` make the template.
//!
//! Debug information sways none of this, nor the choice between the two ways.

mod arrange;
mod build;
mod call;
mod code;
mod fold;
mod globals;
mod mark;
mod markers;
mod openings;
mod parts;
mod repeats;
mod write;

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::passes::values::fold::{Calculation, Numbers};
use crate::support::graph::Graph;
use openings::Openings;
use repeats::Repeat;

/// An instruction, by its place in the module, from 1. The constants that a call makes come after the last.
type Node = u32;
/// No instruction. As a [part](Facts::part), all that every result has.
const ALWAYS: Node = 0;
/// A place in [`Template::blocks`], which has each function's blocks in structured order.
type BlockNumber = u32;

#[derive(Debug, Default)]
pub struct Template {
    words: Vec<u32>,
    /// By node.
    facts: Vec<Facts>,
    /// From each part to the nodes that it needs, beside those that depend on its [`Role`].
    needs: Graph,

    /// The plain scalars and vectors.
    constants: Vec<Numbers>,
    /// Those that a result may stand for, by type and lanes.
    shared: FxHashMap<(Node, [u64; 4]), Node>,
    /// The scalars and vectors that specialization decides, operands first.
    open: Vec<OpenConstant>,
    /// Each `SpecId` with a place in `open`, in ascending order.
    spec_ids: Vec<(u32, usize)>,

    functions: Vec<Function>,
    blocks: Vec<Block>,
    successors: Graph,
    predecessors: Graph,
    phis: Vec<Phi>,
    /// The value and the predecessor of each phi's operands.
    incoming: Vec<(Node, BlockNumber)>,
    /// The instructions in functions that may fold.
    sites: Vec<Site>,
    repeats: Vec<Repeat>,
    /// How many values they compute.
    repeated_values: usize,
    descriptions: Vec<Description>,
    openings: Openings,

    /// All that may be written, in order. The preamble and the globals are the first `global_pieces`.
    pieces: Vec<Piece>,
    global_pieces: usize,
    /// The words that name a node which may be replaced.
    patches: Vec<(u32, Node)>,
    /// For each [kind of marker](Markers) that is an extended instruction, its type and its set.
    marker_sets: [[u32; 2]; 3],
}

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    id: u32,
    ty: Node,
    /// Instructions that are needed together, whatever the values, form a part. One of them stands for it.
    part: Node,
    role: Role,
    traits: Traits,
}

/// Each with a place in the template's list of those.
#[derive(Clone, Copy, Debug, Default)]
enum Role {
    #[default]
    Plain,
    Constant(u32),
    Phi(u32),
    /// The terminator and the merge instruction of a block. A header's stands for its construct.
    Ending(BlockNumber),
    Function(u32),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default)]
    struct Traits: u8 {
        const GLOBAL = 1;
        const UNDEFINED = 1 << 1;
        const NON_UNIFORM = 1 << 2;
        const RELAXED = 1 << 3;
        /// It has float controls of its own.
        const EXACT = 1 << 4;
        const BUILDS_AGGREGATE = 1 << 5;
        /// A call may replace it by another node.
        const REPLACEABLE = 1 << 6;
        /// It is a scalar or a vector that is not constant yet, but may be in a call.
        const MAY_BE_KNOWN = 1 << 7;
    }

    /// The kinds of marker, each of which ends the last of its kind.
    #[derive(Clone, Copy, Debug, Default)]
    struct Markers: u8 {
        const SCOPE = 1;
        const LINE = 1 << 1;
        const DEBUG_LINE = 1 << 2;
    }
}

/// An instruction that may fold.
#[derive(Clone, Copy, Debug)]
struct Site {
    node: Node,
    calculation: Calculation,
    operands: [Node; 4],
    count: usize,
    /// The type of a lane of the result.
    component: Node,
}

#[derive(Debug)]
struct OpenConstant {
    node: Node,
    /// A decorated one keeps its identity.
    is_shared: bool,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Default(Numbers),
    Computed(Site),
}

#[derive(Debug)]
struct Function {
    node: Node,
    blocks: Range<BlockNumber>,
    /// What comes before its first block, and after its last.
    opening: Range<usize>,
    closing: Range<usize>,
}

#[derive(Debug, Default)]
struct Block {
    label: Node,
    ending: Node,
    /// The part with its instructions that have an effect.
    effects: Node,
    /// Whether its ending is needed whenever it runs.
    is_ending_needed: bool,
    merge: Option<BlockNumber>,
    continue_target: Option<BlockNumber>,
    /// The header of the innermost construct around it.
    construct: Option<BlockNumber>,
    in_continue: bool,
    choice: Option<Choice>,

    phis: Range<usize>,
    sites: Range<usize>,
    repeats: Range<usize>,
    descriptions: Range<usize>,
    /// Up to its ending, which is the last.
    pieces: Range<usize>,
    word_count: usize,
    /// In the words. Empty if it has none.
    merge_inst: Range<usize>,
    /// Those that it sets before its first instruction, and those that it sets at all.
    first_markers: Markers,
    markers: Markers,
}

/// A conditional branch or a switch.
#[derive(Debug)]
struct Choice {
    selector: Node,
    cases: Vec<(u64, BlockNumber)>,
    default: BlockNumber,
    is_switch: bool,
    /// Whether the module stays valid when all targets but one become plain blocks.
    can_lose_cases: bool,
}

#[derive(Debug)]
struct Phi {
    node: Node,
    block: BlockNumber,
    incoming: Range<usize>,
}

/// A debug instruction in a function. It keeps no code alive.
#[derive(Debug)]
struct Description {
    node: Node,
    /// Those in functions, or that may be replaced.
    operands: Vec<Node>,
    /// The value that it describes, and the `OpUndef` to name if that goes.
    stand_in: Option<(Node, Node)>,
}

#[derive(Clone, Debug)]
enum Piece {
    /// Instructions of one part.
    Words {
        part: Node,
        words: Range<u32>,
        patches: Range<u32>,
    },
    Label(Node),
    Phi(u32),
    /// The place of the constants that a call makes.
    Constants,
}
