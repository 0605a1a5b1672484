//! Passes a thread between the host's code and the library's, so that neither is disturbed by the other.
//!
//! The library's code runs in the default floating-point state, and its panics become errors that nobody prints. The
//! host's code, its callbacks included, runs in the host's state.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::float_state::FloatState;
use crate::{Error, ErrorKind, Result};

pub(super) static PANICS: AtomicUsize = AtomicUsize::new(0);

// Neither has a destructor, so both work while a thread ends.
thread_local! {
    /// The host's floating-point state while the library's code runs, and `None` while the host's does.
    static HOST_STATE: Cell<Option<FloatState>> = const { Cell::new(None) };
    /// Where the panic that is unwinding started, from the panic hook to the guard.
    static PANIC_PLACE: Cell<ManuallyDrop<String>> = const { Cell::new(ManuallyDrop::new(String::new())) };
}

/// Runs the library's code for the host. Every call that reads a module or a flag goes through here.
pub(super) fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    silence_caught_panics();
    run_as(Side::Library, || panic::catch_unwind(AssertUnwindSafe(body))).unwrap_or_else(|payload| {
        PANICS.fetch_add(1, Ordering::Relaxed);
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let cause = owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let place = ManuallyDrop::into_inner(PANIC_PLACE.take());
        Err(Error::new(ErrorKind::Internal, format!("internal error: panic{place}: {cause}")))
    })
}

/// Runs a callback of the host's. What it does to the floating-point state is still there when the library returns.
pub(super) fn call_back<T>(callback: impl FnOnce() -> T) -> T {
    run_as(Side::Host, callback)
}

#[derive(Clone, Copy)]
enum Side {
    Host,
    Library,
}

/// `body` must not unwind.
fn run_as<T>(side: Side, body: impl FnOnce() -> T) -> T {
    let (mut body, mut result) = (Some(body), None);
    run_apart(side, &mut || result = body.take().map(|body| body()));
    result.expect("the body has run")
}

/// The compiler takes float arithmetic to depend on no register, and would move it across a switch. It cannot move any
/// into this function, which is not inlined, nor out of `body`, which the volatile read makes an unknown function.
#[inline(never)]
fn run_apart(side: Side, body: &mut dyn FnMut()) {
    let body: *mut (dyn FnMut() + '_) = body;
    let before = switch_to(side);
    unsafe { (*(&raw const body).read_volatile())() };
    switch_to(before);
}

/// Returns the side that had the thread.
fn switch_to(side: Side) -> Side {
    HOST_STATE.with(|host_state| {
        let saved = host_state.get();
        match (side, saved) {
            (Side::Library, None) => host_state.set(Some(FloatState::take())),
            (Side::Host, Some(state)) => {
                host_state.set(None);
                state.restore();
            }
            _ => {}
        }
        if saved.is_some() { Side::Library } else { Side::Host }
    })
}

/// A Rust host may share the panic hook with this library, so the hook that was there still gets every other panic.
fn silence_caught_panics() {
    type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;
    static HOSTS_HOOK: OnceLock<Hook> = OnceLock::new();

    // Where a panic aborts, its message is all that is left. A thread that is panicking may not change the hook.
    if cfg!(panic = "abort") || HOSTS_HOOK.get().is_some() || std::thread::panicking() {
        return;
    }
    HOSTS_HOOK.get_or_init(|| {
        let hosts_hook = panic::take_hook();
        panic::set_hook(Box::new(|panic| match HOST_STATE.get() {
            None => HOSTS_HOOK.wait()(panic),
            Some(_) => {
                let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
                drop(ManuallyDrop::into_inner(PANIC_PLACE.replace(ManuallyDrop::new(place))));
            }
        }));
        hosts_hook
    });
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::process::Command;

    use super::*;

    /// Runs again in a process of its own, whose streams and panic hook no other test shares.
    #[test]
    fn only_the_hosts_own_panics_are_printed() {
        const IS_CHILD: &str = "SPIRV_HONE_TEST_CHILD";
        if std::env::var_os(IS_CHILD).is_some() {
            panic::set_hook(Box::new(|panic| eprint!("[{}]", panic.payload_as_str().unwrap())));
            let error = guard::<()>(|| panic!("ours")).unwrap_err();
            assert!(error.message().contains("host.rs:") && error.message().ends_with(": ours"), "{error}");
            guard(|| Ok(call_back(|| panic::catch_unwind(|| panic!("callback")).is_err()))).unwrap();
            panic::catch_unwind(|| panic!("host")).unwrap_err();
            return;
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        let done = child.args(["only_the_hosts_own_panics", "--nocapture"]).env(IS_CHILD, "1").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&done.stderr), "[callback][host]");
        assert!(done.status.success());
    }

    #[test]
    fn a_panic_leaves_the_float_state_as_it_was() {
        let before = FloatState::take();
        guard::<()>(|| panic!("{}", black_box(1.0f32) / black_box(0.0))).unwrap_err();
        assert_eq!(FloatState::take(), before);
    }
}
