//! Why a file is refused, and the limits that bound the reader's time and memory.

use std::cell::Cell;
use std::io;

/// A dump of one full H100 has about 800,000.
pub const MOST_SECTIONS: u64 = 1 << 24;
/// For all tables together. Those of one full H100 have 16 MiB.
pub const MOST_TABLE_BYTES: u64 = 512 << 20;
/// For one module. The largest seen, of cuBLAS, has 14 MiB.
pub const MOST_MODULE_BYTES: u64 = 1 << 30;
/// For the names, paths and entries that are gathered for a report.
const MOST_REPORT_BYTES: usize = 256 << 20;

/// Why a file gave no report.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not a GPU core dump: {0}")]
    NotADump(&'static str),
    #[error("it is cut short: it has {length} bytes, and needs at least {needed}")]
    CutShort { length: u64, needed: u64 },
    #[error("it is cut short: it has no table of sections")]
    Unfinished,
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("it is past the limit of {limit} {of}")]
    TooLarge { limit: u64, of: &'static str },
}

/// The memory that a report may still take.
///
/// A small file can name one long path from many places, so the file's size is no bound.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new() -> Self {
        Self(Cell::new(MOST_REPORT_BYTES))
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Refusal> {
        let left = self.0.get().checked_sub(bytes).ok_or(Refusal::TooLarge {
            limit: MOST_REPORT_BYTES as u64 >> 20,
            of: "MiB for a report",
        })?;
        self.0.set(left);
        Ok(())
    }

    pub fn text(&self, bytes: &[u8]) -> Result<String, Refusal> {
        self.spend(bytes.len())?;
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
