//! The functions that SPIRV-Tools' C API lacks. The C++ shim is built on them.

mod callbacks;
mod custom;
mod editor;
mod editor_values;
mod link;
mod optimizer;
mod specializer;
mod stages;
mod validator;

pub(super) use callbacks::{spv_hone_consumer_t, spv_hone_set_t, spv_hone_writer_t};
