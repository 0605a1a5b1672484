//! Passes that remove what cannot affect a shader's results.

pub mod code;
pub mod functions;
pub mod globals;
pub mod lanes;
pub mod mark;
pub mod members;
pub mod named;
mod unread;
pub mod variables;
