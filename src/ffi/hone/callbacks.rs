//! How the library calls back into a client that has state: messages, text streams and sets of numbers.

use std::ffi::{c_char, c_void};

use crate::ffi::boundary::update;
use crate::ffi::context::spv_context;
use crate::ffi::diagnostic::{Consumer, spv_message_level_t, spv_position_t};
use crate::ffi::host::call_back;

/// A message callback with state of its own. The object that is given one owns it from then on.
#[repr(C)]
pub struct spv_hone_consumer_t {
    /// Passed to both functions.
    pub user_data: *mut c_void,
    /// Receives each message, whose pointers last until it returns. May be null.
    pub consume: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            level: spv_message_level_t,
            source: *const c_char,
            position: *const spv_position_t,
            message: *const c_char,
        ),
    >,
    /// Called once, when the consumer is replaced or its owner is destroyed. May be null.
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

impl Drop for spv_hone_consumer_t {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            call_back(|| unsafe { release(self.user_data) });
        }
    }
}

/// Sets where warnings go, and the errors of calls that are given no `diagnostic` to fill.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneContextSetConsumer(context: spv_context, consumer: spv_hone_consumer_t) {
    unsafe { update(context, |context| context.consumer = Consumer::Stateful(consumer)) }
}

/// A text stream of the client's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct spv_hone_writer_t {
    pub user_data: *mut c_void,
    /// Receives `length` bytes, with no closing zero. If this is null, there is no stream.
    pub write: Option<unsafe extern "C" fn(user_data: *mut c_void, text: *const c_char, length: usize)>,
}

impl spv_hone_writer_t {
    pub(in crate::ffi) const NONE: Self = spv_hone_writer_t { user_data: std::ptr::null_mut(), write: None };

    pub(in crate::ffi) fn stream(&mut self) -> Option<&mut dyn std::io::Write> {
        self.write.is_some().then_some(self)
    }
}

impl std::io::Write for spv_hone_writer_t {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Some(write) = self.write {
            call_back(|| unsafe { write(self.user_data, bytes.as_ptr().cast(), bytes.len()) });
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A set of numbers of the client's. It must outlive every run of the optimizer that is given it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct spv_hone_set_t {
    pub user_data: *mut c_void,
    /// Adds a member. If this is null, the set takes none.
    pub insert: Option<unsafe extern "C" fn(user_data: *mut c_void, member: u32)>,
    /// Copies up to `capacity` members, and returns the size of the set. If this is null, the set is empty.
    pub copy: Option<unsafe extern "C" fn(user_data: *mut c_void, members: *mut u32, capacity: usize) -> usize>,
}

impl spv_hone_set_t {
    pub(in crate::ffi) fn extend(&self, members: &[u32]) {
        if let Some(insert) = self.insert {
            members.iter().for_each(|&member| call_back(|| unsafe { insert(self.user_data, member) }));
        }
    }

    pub(in crate::ffi) fn sorted(&self) -> Vec<u32> {
        let Some(copy) = self.copy else { return Vec::new() };
        let mut members = vec![0; call_back(|| unsafe { copy(self.user_data, std::ptr::null_mut(), 0) })];
        call_back(|| unsafe { copy(self.user_data, members.as_mut_ptr(), members.len()) });
        members.sort_unstable();
        members
    }
}
