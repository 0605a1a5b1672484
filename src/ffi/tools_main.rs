//! Where the command-line tools start on Unix, in place of Rust's runtime.
//!
//! That reads the process's memory map to report stack overflows, which is a tenth of a short run. It also opens
//! `/dev/null` for a closed standard output, after which no test can tell that from output that the user chose to discard.
//!
//! This is a module of the tools, and no part of the library. It is in this folder because it is `unsafe`.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};

/// As Rust's runtime gives.
const PANIC_STATUS: u8 = 101;

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

pub fn stdout_was_closed() -> bool {
    STDOUT_WAS_CLOSED.load(Ordering::Relaxed)
}

#[cfg_attr(not(test), unsafe(no_mangle))]
#[cfg_attr(test, expect(dead_code))]
unsafe extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    // A file that took a closed stream's number would get the messages. `open` gives the lowest number that is free.
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        if unsafe { libc::fcntl(stream, libc::F_GETFD) } == -1 {
            STDOUT_WAS_CLOSED.fetch_or(stream == libc::STDOUT_FILENO, Ordering::Relaxed);
            if unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) } != stream {
                return libc::EXIT_FAILURE;
            }
        }
    }
    // A write to a pipe without a reader then fails as any other does.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    let argument = |at: usize| OsStr::from_bytes(unsafe { CStr::from_ptr(*arguments.add(at)) }.to_bytes()).to_owned();
    let arguments = (0..count as usize).map(argument).collect();
    std::panic::catch_unwind(|| crate::exit_status(arguments)).unwrap_or(PANIC_STATUS).into()
}
