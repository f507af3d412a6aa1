//! Opens a file that a user or a dump has named.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Opens nothing but a regular file: opening a pipe can wait for ever, and a device has no end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}
