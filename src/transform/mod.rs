//! The engines that the recipes and the named passes share. Each keeps its scratch space between functions.

pub mod fold;
