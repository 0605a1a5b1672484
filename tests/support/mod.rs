//! What the two runners of fixtures share.

mod files;

use std::path::PathBuf;

pub use files::files;

/// The fixtures whose path below `tests/fixtures` contains `$FIXTURE`.
pub fn fixtures() -> Vec<PathBuf> {
    let filter = std::env::var("FIXTURE").unwrap_or_default();
    let mut paths = files("tests/fixtures", "spvasm");
    paths.retain(|path| path.strip_prefix(env!("CARGO_MANIFEST_DIR")).unwrap().to_string_lossy().contains(&filter));
    assert!(!paths.is_empty(), "no fixture's path contains '{filter}'");
    paths
}
