//! Every flag, with its help and what it runs. `--help` and `docs/passes.md` come from here.

use super::{Body, Parse, PassInfo, Plain};

const fn pass(flag: &'static str, run: Plain, help: &'static str) -> PassInfo {
    PassInfo { flag, body: Body::Plain(run), help }
}

const fn with_argument(flag: &'static str, usage: &'static str, parse: Parse, help: &'static str) -> PassInfo {
    PassInfo { flag, body: Body::WithArgument(usage, parse), help }
}

#[rustfmt::skip]
pub static PASSES: &[PassInfo] = &[
    // Recipes.

    // Functions and control flow.

    // Variables and memory.

    // Dead code.

    // Values and constants.

    // Loops.

    // Descriptors and resources.

    // Stage interfaces.

    // Precision and robustness.

    // Capabilities, extensions and the memory model.

    // Ids, decorations and debug information.
    pass("null", |_, _| Ok(()), "Does nothing."),
];
