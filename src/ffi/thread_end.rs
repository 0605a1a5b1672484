//! Frees what a thread keeps when it ends, however late in its life it first calls the library.
//!
//! A thread-local holds its value in a [`Kept`], and passes [`on_thread_end`] a function that empties it.

pub(crate) use platform::{Kept, on_thread_end};

/// glibc runs the destructors of thread-locals before those of pthread keys, and never runs one that is registered in
/// between. So a `Kept` has none, and the first of two destructors to run does the work: one of each kind.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod platform {
    use std::cell::RefCell;
    use std::ffi::c_void;
    use std::mem::ManuallyDrop;
    use std::sync::{Mutex, PoisonError};

    pub(crate) type Kept<T> = ManuallyDrop<T>;

    /// The key exists only while some thread uses it. The thread-local's destructor keeps the library loaded that long.
    struct SharedKey {
        key: libc::pthread_key_t,
        threads: usize,
    }

    static KEY: Mutex<SharedKey> = Mutex::new(SharedKey { key: 0, threads: 0 });

    struct EndsOnDrop;

    /// `None` once they have run.
    type Cleanups = Option<Vec<fn()>>;

    thread_local! {
        static CLEANUPS: Kept<RefCell<Cleanups>> = const { Kept::new(RefCell::new(Some(Vec::new()))) };
        static ENDS_ON_DROP: EndsOnDrop = const { EndsOnDrop };
    }

    /// False if `cleanup` will not run, so that the thread must keep nothing.
    pub(crate) fn on_thread_end(cleanup: fn()) -> bool {
        CLEANUPS.with(|cleanups| {
            let mut cleanups = cleanups.borrow_mut();
            let Some(cleanups) = cleanups.as_mut() else { return false };
            let will_run = !cleanups.is_empty() || watch_this_thread();
            cleanups.extend(will_run.then_some(cleanup));
            will_run
        })
    }

    fn watch_this_thread() -> bool {
        unsafe extern "C" fn key_destructor(_: *mut c_void) {
            end();
        }
        if ENDS_ON_DROP.try_with(|_| ()).is_err() {
            return false;
        }
        let mut shared = KEY.lock().unwrap_or_else(PoisonError::into_inner);
        if shared.threads == 0 && unsafe { libc::pthread_key_create(&mut shared.key, Some(key_destructor)) } != 0 {
            return false;
        }
        shared.threads += 1;
        // Any value but null has the destructor called.
        unsafe { libc::pthread_setspecific(shared.key, std::ptr::dangling()) };
        true
    }

    impl Drop for EndsOnDrop {
        fn drop(&mut self) {
            end();
        }
    }

    fn end() {
        let Some(cleanups) = CLEANUPS.with(|cleanups| cleanups.take()).filter(|all| !all.is_empty()) else { return };
        cleanups.into_iter().for_each(|cleanup| cleanup());
        let mut shared = KEY.lock().unwrap_or_else(PoisonError::into_inner);
        unsafe { libc::pthread_setspecific(shared.key, std::ptr::null()) };
        shared.threads -= 1;
        if shared.threads == 0 {
            unsafe { libc::pthread_key_delete(shared.key) };
        }
    }
}

/// Elsewhere the thread-local's own destructor frees its value.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod platform {
    pub(crate) struct Kept<T>(T);

    impl<T> Kept<T> {
        pub(crate) const fn new(value: T) -> Kept<T> {
            Kept(value)
        }
    }

    impl<T> std::ops::Deref for Kept<T> {
        type Target = T;

        fn deref(&self) -> &T {
            &self.0
        }
    }

    pub(crate) fn on_thread_end(_: fn()) -> bool {
        true
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::ffi::c_void;
    use std::sync::Arc;

    use crate::support::spare::{Spare, shelve};

    #[derive(Default)]
    struct Tables(Arc<()>);
    shelve!(Tables);

    #[test]
    fn a_thread_frees_its_tables_even_if_a_key_destructor_makes_them() {
        unsafe extern "C" fn keep(count: *mut c_void) {
            Tables(unsafe { Arc::from_raw(count.cast()) }).keep(1);
        }
        let (count, mut key) = (Arc::new(()), 0);
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(keep)) }, 0);
        for ordinary_calls in [0, 1] {
            let count = Arc::clone(&count);
            let thread = std::thread::spawn(move || {
                (0..ordinary_calls).for_each(|_| Tables(Arc::clone(&count)).keep(1));
                assert_eq!(Arc::strong_count(&count), 2 + ordinary_calls);
                unsafe { libc::pthread_setspecific(key, Arc::into_raw(count).cast()) }
            });
            assert_eq!(thread.join().unwrap(), 0);
        }
        assert_eq!(Arc::strong_count(&count), 1);
    }
}
