//! Writes results so that a failure never damages what was there.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::message::{Message, Result};

/// As many symbolic links as operating systems follow.
const MOST_LINKS: usize = 40;

/// Whether a path stands for standard input or output.
pub fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn module_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn log(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn print(text: &str) -> Result<()> {
    write(Path::new("-"), text.as_bytes(), &[])
}

/// `sources` are the files that `bytes` were made from.
pub fn write(path: &Path, bytes: &[u8], sources: &[PathBuf]) -> Result<()> {
    if is_stream(path) {
        let written = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        return written.map_err(|error| Message::error(format!("cannot write to standard output: {error}")));
    }
    write_file(path, bytes, sources)
        .map_err(|error| Message::error(format!("cannot write {}: {error}", path.display())))
}

fn write_file(path: &Path, bytes: &[u8], sources: &[PathBuf]) -> io::Result<()> {
    let Some(target) = replaceable(path)? else { return File::create(path)?.write_all(bytes) };
    // Renaming would get past a file's write protection.
    let old = match OpenOptions::new().write(true).open(&target) {
        Ok(file) => Some(file.metadata()?),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let create = |path: &Path| File::create_new(path);
    let mut new = tempfile::Builder::new().prefix(".spirv-hone").make_in(folder_of(&target), create)?;
    new.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
        // An output can be made again after a power cut, but a replaced input cannot.
        let real = fs::canonicalize(&target)?;
        if sources.iter().any(|source| fs::canonicalize(source).is_ok_and(|source| source == real)) {
            new.as_file().sync_all()?;
        }
    }
    new.persist(target).map(drop).map_err(|error| error.error)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The regular file, present or not, that `path` leads to. `None` for a device, a pipe or an open descriptor.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Ok(None);
    }
    let mut path = path.to_path_buf();
    for _ in 0..MOST_LINKS {
        let folder = fs::canonicalize(folder_of(&path))?;
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => break,
        }
    }
    Ok(Some(path))
}
