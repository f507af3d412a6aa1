//! What the trace says about a fault, and how a report words it.

use std::fmt::{self, Display, Formatter, Write};
use std::sync::Arc;

use super::Site;
use super::layout::row;

/// Suspects that fit into a fault's single line.
const SUSPECTS_ON_ONE_LINE: usize = 4;

/// What the trace knew when a fault was first seen.
#[derive(Default)]
pub(crate) struct Suspects {
    /// One for each stream that had unfinished work.
    pub(crate) streams: Vec<Window>,
    /// What the trace lost or cannot tell.
    pub(crate) gaps: Vec<String>,
}

/// The operations of one stream that may have been running.
pub(crate) struct Window {
    pub(crate) stream: usize,
    pub(crate) operations: Vec<Operation>,
    /// No marker or wait followed them, so they may all have finished.
    pub(crate) open_ended: bool,
}

/// A piece of work that was queued on a stream.
#[derive(Clone, PartialEq)]
pub(crate) struct Operation {
    pub(crate) site: Site,
    pub(crate) launch: Option<Launch>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Launch {
    pub(crate) kernel: Arc<str>,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
}

impl Suspects {
    /// Writes their rows of the full report.
    pub(super) fn rows(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let several = self.streams.len() > 1;
        for Window {
            stream,
            operations,
            open_ended,
        } in &self.streams
        {
            let mut heading = "suspect";
            for run in operations.chunk_by(|a, b| a == b) {
                let [operation, ..] = run else { continue };
                row(f, std::mem::take(&mut heading), operation)?;
                if run.len() > 1 {
                    write!(f, " ({} times)", run.len())?;
                }
                f.write_char(',')?;
            }
            let them = if operations.len() > 1 { "them" } else { "it" };
            let side = if *open_ended {
                "before or after"
            } else {
                "just before"
            };
            row(f, "", &format_args!("or untraced work {side} {them}"))?;
            if several {
                write!(f, " on stream {stream:#x}")?;
            }
        }
        if several {
            row(
                f,
                "note",
                &"Each of these streams had unfinished work; the trace cannot tell which one faulted.",
            )?;
        } else if self.streams.is_empty() && self.gaps.is_empty() {
            row(
                f,
                "suspect",
                &"untraced work: every traced operation had finished",
            )?;
        }
        self.gaps.iter().try_for_each(|gap| row(f, "note", gap))
    }

    /// Writes their part of a fault's single line.
    pub(super) fn in_brief(&self, out: &mut dyn Write) -> fmt::Result {
        let operations = self.streams.iter().flat_map(|window| &window.operations);
        let count = operations.clone().count();
        if count > SUSPECTS_ON_ONE_LINE {
            return write!(out, "; the full report lists {count} suspects");
        }
        let mut separator = "; suspect:";
        for operation in operations {
            write!(out, "{separator} {operation}")?;
            separator = "; or";
        }
        Ok(())
    }
}

impl Display for Operation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let location = self.site.location;
        let Some(launch) = &self.launch else {
            return write!(
                f,
                "{}, queued at {location}",
                self.site.function_called().unwrap_or("the call")
            );
        };
        write!(f, "kernel {}", launch.kernel)?;
        for (name, [x, y, z]) in [("grid", launch.grid), ("block", launch.block)] {
            write!(f, ", {name} ({x}, {y}, {z})")?;
        }
        write!(f, ", launched at {location}")
    }
}
