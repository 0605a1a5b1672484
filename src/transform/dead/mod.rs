//! Engines that remove what cannot affect a shader's results.

pub mod code;
pub mod globals;
mod lanes;
pub mod members;
mod unread;
