//! Result codes, diagnostics and message consumers: the three ways that an error reaches C.

use std::ffi::{CStr, c_char};
use std::io::Write;

use super::boundary::{Owned, c_string};
use super::hone::spv_hone_consumer_t;
use super::host::call_back;
use crate::{Error, ErrorKind, Position};

/// The outcome of a call. Errors are negative.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum spv_result_t {
    SPV_SUCCESS = 0,
    SPV_UNSUPPORTED = 1,
    SPV_END_OF_STREAM = 2,
    SPV_WARNING = 3,
    SPV_FAILED_MATCH = 4,
    SPV_REQUESTED_TERMINATION = 5,
    SPV_ERROR_INTERNAL = -1,
    SPV_ERROR_OUT_OF_MEMORY = -2,
    SPV_ERROR_INVALID_POINTER = -3,
    SPV_ERROR_INVALID_BINARY = -4,
    SPV_ERROR_INVALID_TEXT = -5,
    SPV_ERROR_INVALID_TABLE = -6,
    SPV_ERROR_INVALID_VALUE = -7,
    SPV_ERROR_INVALID_DIAGNOSTIC = -8,
    SPV_ERROR_INVALID_LOOKUP = -9,
    SPV_ERROR_INVALID_ID = -10,
    SPV_ERROR_INVALID_CFG = -11,
    SPV_ERROR_INVALID_LAYOUT = -12,
    SPV_ERROR_INVALID_CAPABILITY = -13,
    SPV_ERROR_INVALID_DATA = -14,
    SPV_ERROR_MISSING_EXTENSION = -15,
    SPV_ERROR_WRONG_VERSION = -16,
    SPV_ERROR_FNVAR = -17,
    SPV_FORCE_32BIT_spv_result_t = 0x7fff_ffff,
}

impl From<ErrorKind> for spv_result_t {
    fn from(kind: ErrorKind) -> spv_result_t {
        use spv_result_t::*;
        match kind {
            ErrorKind::Internal => SPV_ERROR_INTERNAL,
            ErrorKind::InvalidPointer => SPV_ERROR_INVALID_POINTER,
            ErrorKind::InvalidBinary => SPV_ERROR_INVALID_BINARY,
            ErrorKind::InvalidText => SPV_ERROR_INVALID_TEXT,
            ErrorKind::InvalidValue => SPV_ERROR_INVALID_VALUE,
            ErrorKind::InvalidLookup => SPV_ERROR_INVALID_LOOKUP,
            ErrorKind::InvalidId => SPV_ERROR_INVALID_ID,
            ErrorKind::InvalidCfg => SPV_ERROR_INVALID_CFG,
            ErrorKind::InvalidLayout => SPV_ERROR_INVALID_LAYOUT,
            ErrorKind::InvalidCapability => SPV_ERROR_INVALID_CAPABILITY,
            ErrorKind::InvalidData => SPV_ERROR_INVALID_DATA,
            ErrorKind::MissingExtension => SPV_ERROR_MISSING_EXTENSION,
            ErrorKind::WrongVersion => SPV_ERROR_WRONG_VERSION,
            ErrorKind::FunctionVariants => SPV_ERROR_FNVAR,
            ErrorKind::UndefinedBehavior => SPV_WARNING,
        }
    }
}

/// How serious a message is, the worst first.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum spv_message_level_t {
    SPV_MSG_FATAL,
    SPV_MSG_INTERNAL_ERROR,
    SPV_MSG_ERROR,
    SPV_MSG_WARNING,
    SPV_MSG_INFO,
    SPV_MSG_DEBUG,
}

/// Where a fault is. In text: a line, a column and a byte offset, each from 0.
/// In a binary: `index` counts instructions from 1, and is 0 for the module as a whole.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct spv_position_t {
    pub line: usize,
    pub column: usize,
    pub index: usize,
}

impl From<Position> for spv_position_t {
    fn from(Position { line, column, index }: Position) -> spv_position_t {
        spv_position_t { line, column, index }
    }
}

/// Why a call failed. Free it with `spvDiagnosticDestroy`.
#[repr(C)]
pub struct spv_diagnostic_t {
    pub position: spv_position_t,
    /// The message, closed by a zero byte.
    pub error: *mut c_char,
    /// Whether `position` refers to assembly text.
    pub isTextSource: bool,
}

pub type spv_position = *mut spv_position_t;
pub type spv_diagnostic = *mut spv_diagnostic_t;

/// Receives a level, a source name, a position and a message. The pointers last until it returns.
pub type spv_message_consumer =
    Option<unsafe extern "C" fn(spv_message_level_t, *const c_char, *const spv_position_t, *const c_char)>;

/// Where an object's messages go.
pub(super) enum Consumer {
    Plain(spv_message_consumer),
    Stateful(spv_hone_consumer_t),
}

impl Consumer {
    pub(super) fn error(&self, error: &Error) {
        self.send(spv_message_level_t::SPV_MSG_ERROR, error.position(), error.message());
    }

    pub(super) fn warning(&self, message: &str) {
        self.send(spv_message_level_t::SPV_MSG_WARNING, Position::default(), message);
    }

    fn send(&self, level: spv_message_level_t, position: Position, message: &str) {
        let (source, position, message) = (c"input".as_ptr(), position.into(), c_string(message));
        call_back(|| match *self {
            Consumer::Plain(Some(consume)) => unsafe { consume(level, source, &position, message.as_ptr()) },
            Consumer::Stateful(spv_hone_consumer_t { user_data, consume: Some(consume), .. }) => unsafe {
                consume(user_data, level, source, &position, message.as_ptr())
            },
            _ => {}
        });
    }
}

/// What a call reads, which decides how its diagnostic's position is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Text,
    Binary,
}

pub(super) fn new_diagnostic(position: spv_position_t, message: &CStr, source: Source) -> spv_diagnostic {
    let isTextSource = source == Source::Text;
    let view = |error: *mut u8, _| spv_diagnostic_t { position, error: error.cast(), isTextSource };
    Owned::create(message.to_bytes_with_nul().to_vec(), view)
}

/// Makes a diagnostic from copies of `position` and `message`. Returns null if either is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvDiagnosticCreate(position: spv_position, message: *const c_char) -> spv_diagnostic {
    match unsafe { position.as_ref() } {
        Some(&position) if !message.is_null() => {
            new_diagnostic(position, unsafe { CStr::from_ptr(message) }, Source::Binary)
        }
        _ => std::ptr::null_mut(),
    }
}

/// Frees a diagnostic. Like every function that destroys, it accepts null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvDiagnosticDestroy(diagnostic: spv_diagnostic) {
    unsafe { Owned::<_, u8>::destroy(diagnostic) }
}

/// Writes a diagnostic to standard error, with lines and columns counted from 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvDiagnosticPrint(diagnostic: spv_diagnostic) -> spv_result_t {
    let Some(diagnostic) = unsafe { diagnostic.as_ref() }.filter(|diagnostic| !diagnostic.error.is_null()) else {
        return spv_result_t::SPV_ERROR_INVALID_DIAGNOSTIC;
    };
    let place = match diagnostic.position {
        at if diagnostic.isTextSource => format!("{}: {}: ", at.line.saturating_add(1), at.column.saturating_add(1)),
        at if at.index > 0 => format!("{}: ", at.index),
        _ => String::new(),
    };
    let message = unsafe { CStr::from_ptr(diagnostic.error) }.to_string_lossy();
    // A message can quote a module's strings, which must not act on a terminal.
    let message = message.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{FFFD}");
    match writeln!(std::io::stderr(), "error: {place}{message}") {
        Ok(()) => spv_result_t::SPV_SUCCESS,
        Err(_) => spv_result_t::SPV_ERROR_INTERNAL,
    }
}
