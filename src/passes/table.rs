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
    pass("fix-storage-class", super::resources::fix_storage_class,
        "Gives pointers, and the values loaded through them, the storage classes and types of their variables."),
    pass("interpolate-fixup", super::resources::fix_interpolants,
        "Where an InterpolateAt instruction takes a loaded input, gives it the input's pointer."),
    pass("legalize-multidim-array", super::resources::flatten_arrays,
        "Turns each array of arrays of resources into one array. Run --combine-access-chains first."),
    pass("fix-func-call-param", super::resources::call_arguments::fix,
        "Passes a new variable in place of each access chain that is an argument, copying in and out."),

    // Stage interfaces.

    // Precision and robustness.

    // Capabilities, extensions and the memory model.

    // Ids, decorations and debug information.
    pass("null", |_, _| Ok(()), "Does nothing."),
];
