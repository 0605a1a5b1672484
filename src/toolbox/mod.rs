//! What `diff`, `reduce`, `lint`, `cfg` and `objdump` need of the library's private parts.
//!
//! This is for the program of the same version alone. It is no part of the API, and of no C library.

mod diff;
mod graph;
mod lint;
mod reduce;
mod sources;

pub use diff::{Change, DiffOptions, diff};
pub use graph::{Contents, graph};
pub use lint::{Finding, lint};
pub use reduce::{Judge, ReduceOptions, reduce};
pub use sources::{Source, compiler_commands, entry_points, sources};
