//! Writes a regular file so that a failure never damages what was there.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::paths::{folder_of, real_path};
use super::{close, signals};
use crate::terminal::shown_path;

/// How the names of temporary files start.
pub const TEMPORARY: &str = ".spirv-hone";

/// Writes a new file beside `target`, and renames it. `sources` are the files that `bytes` were made from.
pub fn replace(target: &Path, bytes: &[u8], sources: &[PathBuf]) -> io::Result<()> {
    // Opened for writing, because renaming would get past a file's write protection.
    let old = match OpenOptions::new().write(true).open(target) {
        Ok(file) => Some(file.metadata()?),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // An output can be made again after a power cut, but a replaced input cannot.
    let is_source = old.is_some() && {
        let real = real_path(target);
        sources.iter().any(|source| real_path(source) == real)
    };
    let finish = |mut file: File| {
        file.write_all(bytes)?;
        if is_source {
            file.sync_all()?;
        }
        close(file)
    };
    let _postponed = signals::postpone();
    // `std` takes paths of any length on Windows, and `tempfile`'s own ways to create and rename do not.
    let create = |path: &Path| File::create_new(path);
    let (file, mut new) = tempfile::Builder::new().prefix(TEMPORARY).make_in(folder_of(target), create)?.into_parts();
    let is_alike = old.as_ref().is_none_or(|old| copy_access(old, &file).is_ok());
    finish(file)?;
    if is_alike {
        match fs::rename(&new, target) {
            Err(_) if old.is_some() => {}
            renamed => return renamed.map(|()| new.disable_cleanup(true)),
        }
    }
    // The old file is another user's, a mount point, or open in a program on Windows. It can still be overwritten.
    let file = OpenOptions::new().write(true).open(target)?;
    file.set_len(bytes.len() as u64)?;
    finish(file).map_err(|error| keep_for_rescue(new, &error))
}

fn keep_for_rescue(mut copy: TempPath, error: &io::Error) -> io::Error {
    copy.disable_cleanup(true);
    io::Error::other(format!("{error}; it may be damaged, and the whole output is in {}", shown_path(&copy)))
}

/// Gives `new` the owner, the group and the mode of `old`.
#[cfg(unix)]
fn copy_access(old: &Metadata, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let made = new.metadata()?;
    let is_same_owner = (made.uid(), made.gid()) == (old.uid(), old.gid());
    let owned = if is_same_owner { Ok(()) } else { fchown(new, Some(old.uid()), Some(old.gid())) };
    // Even so, the new file must not show a private output to others.
    new.set_permissions(old.permissions()).and(owned)
}

/// Here a new file takes its permissions from its folder.
#[cfg(not(unix))]
fn copy_access(_: &Metadata, _: &File) -> io::Result<()> {
    Ok(())
}
