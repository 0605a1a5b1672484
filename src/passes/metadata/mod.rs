//! Passes over what describes the code and does not run: ids, names, decorations and debug information.

pub mod canonical_ids;
pub mod duplicates;
mod forward_references;
pub mod reflection;
mod small_edits;
pub mod strip;

pub use forward_references::fix_opextinst_opcodes;
pub use small_edits::{compact_ids, flatten_decorations, remove_dont_inline};
