//! Makes a signal that ends the process wait until no temporary file exists.

use std::cell::Cell;
use std::sync::{RwLock, RwLockReadGuard};

/// Shared by the threads that have a temporary file. The thread that acts on a signal takes it for itself.
static TEMPORARY_FILES: RwLock<()> = RwLock::new(());

thread_local! {
    /// Whether this thread shares the lock. Asking again would deadlock with a thread that waits to take it.
    static IS_SHARING: Cell<bool> = const { Cell::new(false) };
}

pub use platform::watch;

pub struct Postponed {
    _held: platform::Held,
    shared: Option<RwLockReadGuard<'static, ()>>,
}

/// No signal ends the process while the result lives. A program with several threads must have called [`watch`].
pub fn postpone() -> Postponed {
    let _held = platform::Held::new();
    Postponed { _held, shared: if IS_SHARING.replace(true) { None } else { TEMPORARY_FILES.read().ok() } }
}

impl Drop for Postponed {
    fn drop(&mut self) {
        IS_SHARING.set(self.shared.is_none());
    }
}

/// Signals are blocked rather than handled, so the exit status names the signal, and one that `nohup` ignores stays so.
#[cfg(unix)]
mod platform {
    use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};

    fn endings() -> SigSet {
        use Signal::*;
        SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ])
    }

    /// Blocks the signals on this thread, and has the mask that it had before.
    pub struct Held(nix::Result<SigSet>);

    impl Held {
        pub fn new() -> Held {
            Held(endings().thread_swap_mask(SigmaskHow::SIG_BLOCK))
        }
    }

    impl Drop for Held {
        fn drop(&mut self) {
            let _ = self.0.and_then(|before| before.thread_set_mask());
        }
    }

    /// Leaves the signals to a thread of their own. Call it before starting others, which inherit the mask.
    pub fn watch() {
        let held = Held::new();
        let Ok(before) = held.0 else { return };
        let act = move || {
            while let Ok(signal) = endings().wait() {
                let _alone = super::TEMPORARY_FILES.write();
                // This goes on only if the process was started with the signal ignored or blocked.
                if !before.contains(signal) {
                    let _ = raise(signal).and(SigSet::from(signal).thread_unblock()).and(endings().thread_block());
                }
            }
        };
        if std::thread::Builder::new().spawn(act).is_ok() {
            std::mem::forget(held);
        }
    }
}

/// Windows runs the handler of Ctrl+C on a thread of its own, and WASI has no signals.
#[cfg(not(unix))]
mod platform {
    pub struct Held;

    impl Held {
        pub fn new() -> Held {
            watch();
            Held
        }
    }

    pub fn watch() {
        #[cfg(windows)]
        {
            const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
            // Every call but the first fails, and changes nothing.
            let _ = ctrlc::set_handler(|| {
                let _alone = super::TEMPORARY_FILES.write();
                std::process::exit(STATUS_CONTROL_C_EXIT.cast_signed());
            });
        }
    }
}
