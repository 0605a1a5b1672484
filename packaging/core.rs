//! The C API as a static library alone. Cargo runs no LTO on the library itself, as that is an rlib too.

extern crate spirv_hone;
