//! Passes that reshape control flow.

pub mod branches;
pub mod common;
pub mod if_convert;
pub mod merge_blocks;
pub mod named;
pub mod same_end;
