//! Stands for an engine's own Rust static library.

/// Whether this library can still unwind.
#[no_mangle]
pub extern "C" fn other_library_works() -> bool {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err()
}
