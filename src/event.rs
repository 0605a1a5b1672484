//! What the optimizer tells an observer as it runs.

/// Something that happens during [`Optimizer::run_with`](crate::Optimizer::run_with).
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A pass left something alone, and says why.
    Warning(&'a str),
    /// A pass is about to run.
    PassStarting {
        /// The pass's name.
        name: &'a str,
        /// The module as it stands.
        module: Snapshot<'a>,
    },
    /// A pass has run.
    PassFinished {
        /// The pass's name.
        name: &'a str,
        /// The module as it stands.
        module: Snapshot<'a>,
    },
    /// A step of a recipe is about to run.
    #[non_exhaustive]
    StepStarting {
        /// The step's name.
        name: &'a str,
        /// Its place, from 1, among those that `--max-steps` counts. The steps of legalization have none.
        number: Option<u32>,
        /// The id of the function that it works on, unless it works on the whole module.
        function: Option<u32>,
        /// The module as it would be if the recipe stopped here.
        module: Snapshot<'a>,
    },
    /// A step of a recipe has run.
    #[non_exhaustive]
    StepFinished {
        /// The step's name.
        name: &'a str,
        /// The module as it would be if the recipe stopped here.
        module: Snapshot<'a>,
    },
    /// What `--analyze-live-input` found.
    LiveInputs {
        /// The input locations that the shader reads.
        locations: &'a [u32],
        /// The built-ins that the shader reads.
        builtins: &'a [u32],
    },
}

/// The module between two passes or steps. It costs nothing until [`Snapshot::words`] is called.
#[derive(Clone, Copy)]
pub struct Snapshot<'a>(&'a dyn Fn() -> Vec<u32>);

impl<'a> Snapshot<'a> {
    pub(crate) fn new(write: &'a dyn Fn() -> Vec<u32>) -> Snapshot<'a> {
        Snapshot(write)
    }

    /// The module as a binary.
    pub fn words(&self) -> Vec<u32> {
        (self.0)()
    }
}

impl std::fmt::Debug for Snapshot<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Snapshot")
    }
}
