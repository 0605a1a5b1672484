//! Where a path leads.

use std::fs;
use std::path::{Component, Path, PathBuf, Prefix};

/// As many symbolic links as operating systems follow.
const MOST_LINKS: usize = 40;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The regular file, present or not, that `path` leads to. `None` for anything else: a device, a pipe, an open
/// descriptor, a folder or a cycle of links.
pub fn regular_file(path: &Path) -> Option<PathBuf> {
    if is_windows_device(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return None;
    }
    let mut path = path.to_path_buf();
    for _ in 0..=MOST_LINKS {
        let folder = folder_of(&path);
        if fs::canonicalize(folder).is_ok_and(|folder| folder.starts_with("/proc") || folder == Path::new("/dev/fd")) {
            return None;
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => return Some(path),
        }
    }
    None
}

/// `NUL`, `CON` and named pipes, whose full paths start with `\\.\`. So may a file's, but then a drive follows.
fn is_windows_device(path: &Path) -> bool {
    cfg!(windows)
        && std::path::absolute(path).is_ok_and(|path| {
            matches!(path.components().next(), Some(Component::Prefix(start))
                if matches!(start.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":")))
        })
}

/// As `fs::canonicalize`, but the end of the path, or of a link on it, need not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    let (mut start, mut missing, mut links) = (path.to_path_buf(), Vec::new(), 0);
    let found = loop {
        if let Ok(real) = fs::canonicalize(&start) {
            break real;
        } else if let Some(next) = fs::read_link(&start).ok().filter(|_| links < MOST_LINKS) {
            (start, links) = (folder_of(&start).join(next), links + 1);
        } else if let Some(name) = start.file_name() {
            missing.push(name.to_owned());
            start = folder_of(&start).into();
        } else {
            break start;
        }
    };
    missing.into_iter().rev().fold(found, |path, name| path.join(name))
}
