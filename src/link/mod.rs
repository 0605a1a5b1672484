//! The linker: several modules become one, with each import bound to an export.

use crate::{Error, ErrorKind, Result, TargetEnv};

/// How [`link`] treats its inputs. The default makes a complete program from modules of one version.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Keeps exports, so that the result can be linked again.
    pub create_library: bool,
    /// Checks that no id of the result is defined twice.
    pub verify_ids: bool,
    /// Leaves an import that nothing exports as it is, rather than failing.
    pub allow_partial_linkage: bool,
    /// Accepts inputs of different SPIR-V versions, and gives the result the highest.
    pub use_highest_version: bool,
    /// Lets an imported function's pointer parameters differ in pointee type from the export's.
    pub allow_pointer_mismatch: bool,
    /// For `SPV_INTEL_function_variants`: CSV text that gives each input's target and features.
    pub variant_targets_csv: String,
    /// For `SPV_INTEL_function_variants`: CSV text that gives each input's architecture.
    pub variant_architectures_csv: String,
    /// For `SPV_INTEL_function_variants`: each variant also depends on the capabilities that it declares.
    pub variant_capabilities: bool,
    /// The name of each input, by which the CSV texts refer to it.
    pub input_names: Vec<String>,
}

/// Links `modules` into one. `warn` receives each warning.
pub fn link(
    _modules: &[&[u32]],
    _env: TargetEnv,
    _options: &LinkOptions,
    _warn: &mut dyn FnMut(&str),
) -> Result<Vec<u32>> {
    Err(Error::new(ErrorKind::Internal, "the linker is not written yet"))
}
