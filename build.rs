//! Names the shared library for the loader, and tells the tests which target to compile C for.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=SPIRV_HONE_TARGET={}", env::var("TARGET").unwrap_or_default());

    // Without a name of its own, a client that links the library by its path would record that path.
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_VENDOR", "apple") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libspirv_hone.dylib");
    } else if is("CARGO_CFG_TARGET_FAMILY", "unix") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libspirv_hone.so");
    }
}
