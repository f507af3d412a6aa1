//! Our own remarks.

use std::fmt::Display;
use std::io::Write;

use crate::output::LABEL;

/// Says something of our own, among the program's output.
pub fn note(message: impl Display) {
    // There is nowhere left to report a failure of this write.
    let line = format!("{LABEL}cuda-check:{LABEL:#} {message}\n");
    let _ = anstream::stderr().write_all(line.as_bytes());
}
