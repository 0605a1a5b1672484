//! Notes whether standard output was closed when the process started. By `main`, Rust's runtime has opened `/dev/null`
//! in its place, and no test can tell that from output that the user chose to discard.
//!
//! This is a module of the command-line tools, and no part of the library. It is in this folder because it is `unsafe`.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn look_at_stdout() {
        STDOUT_WAS_CLOSED.store(unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) } == -1, Ordering::Relaxed);
    }
}

pub fn stdout_was_closed() -> bool {
    STDOUT_WAS_CLOSED.load(Ordering::Relaxed)
}
