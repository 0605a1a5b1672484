//! The assembler and the disassembler, and the buffers that carry modules and text to C.

use std::ffi::c_char;
use std::io::Write;

use super::boundary::{Owned, array, module, null};
use super::context::{call, spv_const_context};
use super::diagnostic::{Source, spv_diagnostic, spv_result_t};
use crate::support::spare;
use crate::text::{disassemble_bytes, keep_text};
use crate::{AssembleOptions, DisassembleOptions, Error, ErrorKind, Result, assemble};

/// A module that the library made. Free it with `spvBinaryDestroy`.
#[repr(C)]
pub struct spv_binary_t {
    pub code: *mut u32,
    pub wordCount: usize,
}

/// Text that the library made. Free it with `spvTextDestroy`.
#[repr(C)]
pub struct spv_text_t {
    /// Closed by a zero byte, which `length` does not count.
    pub str: *const c_char,
    pub length: usize,
}

pub type spv_binary = *mut spv_binary_t;
pub type spv_text = *mut spv_text_t;

/// Bits for the `options` of `spvTextToBinaryWithOptions`.
#[repr(C)]
pub enum spv_text_to_binary_options_t {
    SPV_TEXT_TO_BINARY_OPTION_NONE = 1 << 0,
    /// `%12` gets id 12.
    SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS = 1 << 1,
    SPV_FORCE_32BIT_spv_text_to_binary_options_t = 0x7fff_ffff,
}

/// Bits for the `options` of `spvBinaryToText`.
#[repr(C)]
pub enum spv_binary_to_text_options_t {
    SPV_BINARY_TO_TEXT_OPTION_NONE = 1 << 0,
    /// Writes to standard output, and leaves `text` alone.
    SPV_BINARY_TO_TEXT_OPTION_PRINT = 1 << 1,
    /// Colours the text with terminal escapes.
    SPV_BINARY_TO_TEXT_OPTION_COLOR = 1 << 2,
    /// Lines up the opcodes.
    SPV_BINARY_TO_TEXT_OPTION_INDENT = 1 << 3,
    /// Ends each line with the instruction's byte offset.
    SPV_BINARY_TO_TEXT_OPTION_SHOW_BYTE_OFFSET = 1 << 4,
    /// Leaves out the comment that shows the header.
    SPV_BINARY_TO_TEXT_OPTION_NO_HEADER = 1 << 5,
    /// Names ids after their `OpName`, type or value.
    SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES = 1 << 6,
    /// Adds section headings, and shows each id's decorations beside it.
    SPV_BINARY_TO_TEXT_OPTION_COMMENT = 1 << 7,
    /// Indents blocks by their nesting.
    SPV_BINARY_TO_TEXT_OPTION_NESTED_INDENT = 1 << 8,
    /// Prints blocks in the order of the structured control flow.
    SPV_BINARY_TO_TEXT_OPTION_REORDER_BLOCKS = 1 << 9,
    /// Prints an instruction that the grammar lacks as raw words, rather than failing.
    SPV_BINARY_TO_TEXT_OPTION_HANDLE_UNKNOWN_OPCODES = 1 << 10,
    SPV_FORCE_32BIT_spv_binary_to_text_options_t = 0x7fff_ffff,
}

/// Stores the module that `make` gives in `out`, which is left alone on failure.
pub(super) unsafe fn deliver(out: *mut spv_binary, make: impl FnOnce() -> Result<Vec<u32>>) -> Result<()> {
    if out.is_null() {
        return Err(null("the place for the output module"));
    }
    let binary = Owned::create(make()?, |code, wordCount| spv_binary_t { code, wordCount });
    unsafe { out.write(binary) };
    Ok(())
}

/// Frees a module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvBinaryDestroy(binary: spv_binary) {
    let words = unsafe { Owned::<_, u32>::take(binary) };
    spare::keep_output(words);
}

/// Frees a text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvTextDestroy(text: spv_text) {
    keep_text(unsafe { Owned::<_, u8>::take(text) });
}

/// Assembles `length` bytes of `text` into `*binary`.
///
/// Here and elsewhere `diagnostic` may be null. If not, it receives null on success and the reason on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvTextToBinary(
    context: spv_const_context,
    text: *const c_char,
    length: usize,
    binary: *mut spv_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    unsafe { spvTextToBinaryWithOptions(context, text, length, 0, binary, diagnostic) }
}

/// As `spvTextToBinary`, with bits of `spv_text_to_binary_options_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvTextToBinaryWithOptions(
    context: spv_const_context,
    text: *const c_char,
    length: usize,
    options: u32,
    binary: *mut spv_binary,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    let preserve = spv_text_to_binary_options_t::SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS as u32;
    let options = AssembleOptions { preserve_numeric_ids: options & preserve != 0 };
    unsafe {
        call(context, diagnostic, Source::Text, |env| {
            if text.is_null() {
                return Err(Error::new(ErrorKind::InvalidText, "the assembly text is a null pointer"));
            }
            let text = array(text.cast::<u8>(), length, "the assembly text")?;
            deliver(binary, || assemble(text, env, &options))
        })
    }
}

/// Disassembles a module into `*text`, with bits of `spv_binary_to_text_options_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvBinaryToText(
    context: spv_const_context,
    binary: *const u32,
    word_count: usize,
    options: u32,
    text: *mut spv_text,
    diagnostic: *mut spv_diagnostic,
) -> spv_result_t {
    use spv_binary_to_text_options_t::*;
    let has = |bit: spv_binary_to_text_options_t| options & bit as u32 != 0;
    let layout = DisassembleOptions {
        color: has(SPV_BINARY_TO_TEXT_OPTION_COLOR),
        indent: has(SPV_BINARY_TO_TEXT_OPTION_INDENT),
        byte_offsets: has(SPV_BINARY_TO_TEXT_OPTION_SHOW_BYTE_OFFSET),
        no_header: has(SPV_BINARY_TO_TEXT_OPTION_NO_HEADER),
        friendly_names: has(SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES),
        comments: has(SPV_BINARY_TO_TEXT_OPTION_COMMENT),
        nested_indent: has(SPV_BINARY_TO_TEXT_OPTION_NESTED_INDENT),
        reorder_blocks: has(SPV_BINARY_TO_TEXT_OPTION_REORDER_BLOCKS),
        handle_unknown_opcodes: has(SPV_BINARY_TO_TEXT_OPTION_HANDLE_UNKNOWN_OPCODES),
    };
    unsafe {
        call(context, diagnostic, Source::Binary, |_| {
            let mut bytes = disassemble_bytes(&module(binary, word_count)?, &layout)?;
            if has(SPV_BINARY_TO_TEXT_OPTION_PRINT) {
                return print(&bytes);
            }
            if text.is_null() {
                return Err(null("the place for the output text"));
            }
            bytes.push(0);
            text.write(Owned::create(bytes, |bytes, len| spv_text_t { str: bytes.cast(), length: len - 1 }));
            Ok(())
        })
    }
}

fn print(text: &[u8]) -> Result<()> {
    // What the client has printed through stdio must come first.
    #[cfg(any(unix, windows, target_os = "wasi"))]
    super::host::call_back(|| unsafe { libc::fflush(std::ptr::null_mut()) });
    let mut out = std::io::stdout().lock();
    let written = out.write_all(text).and_then(|()| out.flush());
    written.map_err(|error| Error::new(ErrorKind::Internal, format!("cannot write to standard output: {error}")))
}
