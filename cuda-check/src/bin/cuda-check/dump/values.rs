//! The small values that the parts of the reader pass to one another.

use serde::Serialize;

/// An index or a size, as x, y and z.
pub type Triple = [u32; 3];

#[derive(Clone, Serialize)]
pub struct Device {
    pub ordinal: u32,
    pub name: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u64,
    /// The bytes that the file had when it was compiled, or 0 if they were not recorded.
    #[serde(skip)]
    pub file_size: u64,
}

impl Line {
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.file.len()
    }
}

/// A line, with its file as a number in the table's own list.
#[derive(Clone, Copy)]
pub struct Numbered {
    pub file: u64,
    pub line: u64,
}
