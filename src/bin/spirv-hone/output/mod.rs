//! Writes results to files, devices and the standard streams, and reports every write that fails.

pub mod paths;
mod replace;
pub mod signals;

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

pub use replace::TEMPORARY;

use crate::message::{Message, Result};
use crate::terminal::shown_path;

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
    let written = if is_stream(path) {
        write_stdout(bytes)
    } else if let Some(file) = paths::regular_file(path) {
        replace::replace(&file, bytes, sources)
    } else {
        write_device(path, bytes)
    };
    written.map_err(|error| {
        let name = if is_stream(path) { "to standard output".into() } else { shown_path(path) };
        let message = Message::error(format!("cannot write {name}: {error}"));
        // A reader such as `head` has all that it wants.
        if error.kind() == ErrorKind::BrokenPipe { message.unprinted() } else { message }
    })
}

/// Through a copy of the descriptor, as `io::Stdout` counts a write to one that is not open for writing as done.
#[cfg(unix)]
fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    use std::os::fd::AsFd;
    if crate::tools_main::stdout_was_closed() {
        return Err(io::Error::other("it is closed"));
    }
    let mut file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    file.write_all(bytes)?;
    close(file)
}

#[cfg(not(unix))]
fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    #[cfg(windows)]
    if std::os::windows::io::AsRawHandle::as_raw_handle(&io::stdout()).is_null() {
        return Err(io::Error::other("it is closed"));
    }
    io::stdout().write_all(bytes)?;
    io::stdout().flush()
}

fn write_device(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Windows cannot truncate a device. On Unix, `/dev/stdout` can be a regular file.
    let mut file = OpenOptions::new().write(true).truncate(cfg!(unix)).open(path)?;
    file.write_all(bytes)?;
    close(file)
}

/// A network file system may report a lost write only here, and dropping a `File` ignores that.
#[cfg(unix)]
fn close(file: File) -> io::Result<()> {
    Ok(nix::unistd::close(file)?)
}

#[cfg(not(unix))]
fn close(_: File) -> io::Result<()> {
    Ok(())
}
