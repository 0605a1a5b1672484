//! Names the shared library and its debug file, and tells the tests which target to compile C for.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=SPIRV_HONE_TARGET={}", env::var("TARGET").unwrap_or_default());

    // Without a name of its own, a client that links the library by its path would record that path.
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_VENDOR", "apple") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libspirv_hone.dylib");
    } else if is("CARGO_CFG_TARGET_FAMILY", "unix") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libspirv_hone.so");
    } else if is("CARGO_CFG_TARGET_ENV", "msvc") {
        // The tool's debug file is spirv_hone.pdb too. OUT_DIR is build/PACKAGE/out below the folder of the DLL.
        let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        let folder = out.ancestors().nth(3).unwrap_or(&out);
        println!("cargo::rustc-link-arg-cdylib=/PDB:{}", folder.join("spirv_hone.dll.pdb").display());
    }
}
