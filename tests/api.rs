//! What a program may count on in the Rust API beyond its signatures.

use std::panic::{RefUnwindSafe, UnwindSafe};

use spirv_hone::*;

/// These fail by not compiling.
const _: () = {
    const fn is_shared<T: Send + Sync + Clone + Unpin>() {}
    const fn is_plain<T: Send + Sync + Clone + Unpin + UnwindSafe + RefUnwindSafe>() {}
    is_shared::<Optimizer>();
    is_plain::<Specializer>();
    is_plain::<Error>();
    is_plain::<OptimizerOptions>();
    is_plain::<ValidatorOptions>();
    is_plain::<LinkOptions>();
};
