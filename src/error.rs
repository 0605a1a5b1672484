//! The one error type of the public API.

/// What kind of fault an [`Error`] reports. The values are those of `spv_result_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
pub enum ErrorKind {
    /// A pass or the linker could not finish.
    Internal = -1,
    /// A required pointer was null.
    InvalidPointer = -3,
    /// The words are not a well-formed module.
    InvalidBinary = -4,
    /// The text is not well-formed assembly.
    InvalidText = -5,
    /// An argument or an operand has a value that it cannot take.
    InvalidValue = -7,
    /// A name or a number is unknown.
    InvalidLookup = -9,
    /// An id is undefined, or not of the kind that its use needs.
    InvalidId = -10,
    /// Control flow breaks a rule.
    InvalidCfg = -11,
    /// An instruction is in the wrong part of the module.
    InvalidLayout = -12,
    /// A capability is missing or not allowed.
    InvalidCapability = -13,
    /// An operand's type or value breaks a rule.
    InvalidData = -14,
    /// An extension is missing.
    MissingExtension = -15,
    /// The module's version does not allow something, or the environment does not allow the version.
    WrongVersion = -16,
    /// A rule of `SPV_INTEL_function_variants` is broken.
    FunctionVariants = -17,
    /// The module is well formed, but an instruction in it has undefined behavior whenever it runs.
    UndefinedBehavior = 3,
}

/// Where a fault is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// The line in assembly text, from 0.
    pub line: usize,
    /// The column in assembly text, from 0.
    pub column: usize,
    /// In text, the byte offset. In a binary, the instruction's number from 1, or 0 for the module as a whole.
    pub index: usize,
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

/// Boxed, so that a `Result` on a hot path stays one word.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    position: Position,
    message: String,
    vuid: Option<String>,
    instruction: Option<String>,
    input: Option<usize>,
}

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            position: Position::default(),
            message: message.into(),
            vuid: None,
            instruction: None,
            input: None,
        }))
    }

    pub(crate) fn at(mut self, position: Position) -> Error {
        self.0.position = position;
        self
    }

    pub(crate) fn at_index(self, index: usize) -> Error {
        self.at(Position { index, ..Position::default() })
    }

    pub(crate) fn with_vuid(mut self, vuid: Option<String>) -> Error {
        self.0.vuid = vuid;
        self
    }

    pub(crate) fn with_instruction(mut self, instruction: String) -> Error {
        self.0.instruction = Some(instruction);
        self
    }

    /// For a fault in what a pass or a step has left.
    #[cold]
    pub(crate) fn after(mut self, pass: &str) -> Error {
        self.0.message = format!("after {pass}: {}", self.0.message);
        self
    }

    /// For a fault in one of several modules.
    #[cold]
    pub(crate) fn in_input(mut self, index: usize) -> Error {
        self.0.input = Some(index);
        self
    }

    /// For C, which has only the message.
    #[cold]
    pub(crate) fn naming_input(mut self) -> Error {
        if let Some(index) = self.0.input {
            self.0.message = format!("stages[{index}]: {}", self.0.message);
        }
        self
    }

    /// The index of the stage at fault, for an error of [`optimize_pipeline`](crate::optimize_pipeline) that is about
    /// one alone.
    pub fn input(&self) -> Option<usize> {
        self.0.input
    }

    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where the fault is.
    pub fn position(&self) -> Position {
        self.0.position
    }

    /// The Vulkan rule that the module breaks, such as `VUID-StandaloneSpirv-None-04633`. The message has it too.
    pub fn vuid(&self) -> Option<&str> {
        self.0.vuid.as_deref()
    }

    /// The instruction that the validator found at fault, as assembly. The message has it too.
    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }

    /// What is wrong, for a person to read.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}
