//! Facts about the IR that passes share. The control-flow graph is in `ir`, which caches it.

pub mod branches;
pub mod calls;
pub mod effects;
pub mod floats;
pub mod legality;
pub mod memory;
pub mod propagate;
pub mod size;
pub mod uniform;
pub mod uses;
