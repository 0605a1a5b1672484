//! The one analysis of memory: who reads, who writes, what escapes and what overlaps.
//!
//! The argument has four steps.
//!
//! 1. **Every pointer has a root** ([`pointers`]). A logical pointer is made from another only by an access chain or a
//!    copy, so walking those up ends at a variable, a parameter, or something that cannot be traced, such as a phi. The
//!    indexes on the way are its [`Path`].
//! 2. **A root has a kind** ([`kinds`]), from its storage class, its decorations and the module's stages: nobody writes
//!    it, only this invocation sees it, it is shared in order, or each access must happen as written. A root that cannot
//!    be traced gets the worst kind that any variable of its class has.
//! 3. **Two accesses overlap unless shown apart** ([`overlap`]). A variable that only this invocation sees overlaps no
//!    other. All writable buffers may be one, those in one array of descriptors too, as the application binds them.
//!    Within one variable or buffer, paths that part at different constants are apart.
//! 4. **A variable is known in full only if no pointer into it escapes** ([`uses`]): each use of each pointer is one that
//!    the analysis has a name for. Any other may read and write all of it, at any later time.
//!
//! What an instruction reads and writes is in [`accesses`]. One that is not listed there may touch all that it can reach.
//! [`writes`] says whether any can come between two loads.
//! The context keeps the answers, and drops them when an edit outdates them.

mod accesses;
mod kinds;
mod overlap;
mod pointers;
mod uses;
mod writes;

pub use crate::ir::Memory;
pub use accesses::{has_own_effect, may_be_waited_on, stated_alignment, written_pointer};
pub use kinds::{Change, change_of, is_workgroup_block, of_access, of_pointer, of_root, of_texels};
pub use overlap::{Footprint, Region, Target};
pub use pointers::{Path, data_type, descriptor_levels, is_chain, origin, parent, root, slot_of};
pub use uses::{Role, Use, UseVisitor, walk_uses};
pub use writes::Writes;
