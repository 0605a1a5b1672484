//! What every exported function does at the boundary: check arguments, and hand over memory.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::MaybeUninit;

use crate::{Error, ErrorKind, Result};

#[cold]
pub(super) fn null(what: &str) -> Error {
    Error::new(ErrorKind::InvalidPointer, format!("{what} is a null pointer"))
}

pub(super) unsafe fn required<'a, T>(pointer: *const T, what: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(what))
}

/// Null is an empty array only if `len` is 0.
pub(super) unsafe fn array<'a, T>(pointer: *const T, len: usize, what: &str) -> Result<&'a [T]> {
    match (pointer.is_null(), len) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(null(what)),
        _ if len > isize::MAX as usize / size_of::<T>() => {
            Err(Error::new(ErrorKind::InvalidValue, format!("{what} cannot have {len} elements")))
        }
        _ if !pointer.is_aligned() => {
            Err(Error::new(ErrorKind::InvalidPointer, format!("{what} is not aligned to {} bytes", align_of::<T>())))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, len) }),
    }
}

/// A module's words. Clients cast byte buffers to `uint32_t*`, so words that are not aligned are copied.
#[inline]
pub(super) unsafe fn module<'a>(words: *const u32, count: usize) -> Result<std::borrow::Cow<'a, [u32]>> {
    if words.is_null() {
        return Err(Error::new(ErrorKind::InvalidBinary, "the module is empty, or a null pointer"));
    }
    if words.is_aligned() {
        return unsafe { array(words, count, "the module") }.map(Into::into);
    }
    std::hint::cold_path();
    let bytes = unsafe { array(words.cast::<[u8; 4]>(), count, "the module") }?;
    Ok(bytes.iter().copied().map(u32::from_ne_bytes).collect())
}

pub(super) unsafe fn string<'a>(text: *const c_char, what: &str) -> Result<&'a str> {
    if text.is_null() {
        return Err(null(what));
    }
    let text = unsafe { CStr::from_ptr(text) };
    if text.to_bytes().is_ascii() {
        // Clients pass dozens of flags for each shader, and this test is several times quicker.
        return Ok(unsafe { std::str::from_utf8_unchecked(text.to_bytes()) });
    }
    text.to_str().map_err(|_| Error::new(ErrorKind::InvalidValue, format!("{what} is not UTF-8: {text:?}")))
}

/// Zero bytes inside `text` are dropped.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// The integer that C passed for an enum.
pub(super) unsafe fn enum_value<T>(value: MaybeUninit<T>) -> c_int {
    const { assert!(size_of::<T>() == size_of::<c_int>()) };
    unsafe { value.as_ptr().cast::<c_int>().read() }
}

pub(super) fn create<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// Frees what [`create`] made.
pub(super) unsafe fn destroy<T>(handle: *mut T) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// Applies a setter, which has no way to report a null handle.
pub(super) unsafe fn update<T>(handle: *mut T, change: impl FnOnce(&mut T)) {
    if let Some(value) = unsafe { handle.as_mut() } {
        change(value);
    }
}

/// A struct that C reads, followed by the buffer that it points into. Output is never copied on its way out.
#[repr(C)]
pub(super) struct Owned<View, Element> {
    view: View,
    buffer: Vec<Element>,
}

impl<View, Element> Owned<View, Element> {
    pub(super) fn create(mut buffer: Vec<Element>, view: impl FnOnce(*mut Element, usize) -> View) -> *mut View {
        create(Owned { view: view(buffer.as_mut_ptr(), buffer.len()), buffer }).cast()
    }

    /// Frees the view, and gives the buffer.
    pub(super) unsafe fn take(view: *mut View) -> Vec<Element> {
        if view.is_null() { Vec::new() } else { unsafe { Box::from_raw(view.cast::<Self>()) }.buffer }
    }

    pub(super) unsafe fn destroy(view: *mut View) {
        unsafe { destroy(view.cast::<Self>()) }
    }
}
