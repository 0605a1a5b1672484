//! Edits that several subjects of passes share.

pub mod control;
pub mod copy_blocks;
pub mod copy_value;
pub mod handles;
pub mod masks;
