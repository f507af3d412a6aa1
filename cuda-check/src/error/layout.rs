//! The rows of a report.

use std::fmt::{self, Display, Formatter, Write};

use cuda_check_sys::__private::Printable;

/// Starts a line under `heading`, or continues the previous heading if it is empty.
pub(super) fn row(f: &mut Formatter<'_>, heading: &str, text: &dyn Display) -> fmt::Result {
    write!(
        f,
        "\n{heading:>7}{}",
        if heading.is_empty() { "  " } else { ": " }
    )?;
    write!(
        Folded {
            out: f,
            line_break: "\n         "
        },
        "{text}"
    )
}

/// Replaces the line breaks in text that came from elsewhere, and escapes its control characters.
pub(super) struct Folded<'a> {
    pub(super) out: &'a mut dyn Write,
    pub(super) line_break: &'static str,
}

impl Write for Folded<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|character| match character {
            '\n' => self.out.write_str(self.line_break),
            '\r' => Ok(()),
            '\t' => self.out.write_char(character),
            _ => write!(self.out, "{}", Printable(character)),
        })
    }
}
