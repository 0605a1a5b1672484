//! What several test programs share.

use std::path::{Path, PathBuf};

/// Every file under `folder` of the checkout whose name ends in `.extension`, sorted.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap() {
            match entry.unwrap().path() {
                path if path.is_dir() => folders.push(path),
                path if path.extension().is_some_and(|found| found == extension) => found.push(path),
                _ => {}
            }
        }
    }
    found.sort();
    found
}

/// The fixtures whose path below `tests/fixtures` contains `$FIXTURE`.
pub fn fixtures() -> Vec<PathBuf> {
    let filter = std::env::var("FIXTURE").unwrap_or_default();
    let mut paths = files("tests/fixtures", "spvasm");
    paths.retain(|path| path.strip_prefix(env!("CARGO_MANIFEST_DIR")).unwrap().to_string_lossy().contains(&filter));
    assert!(!paths.is_empty(), "no fixture's path contains '{filter}'");
    paths
}
