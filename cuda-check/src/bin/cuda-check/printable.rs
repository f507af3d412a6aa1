//! Keeps other people's text from steering a terminal.

use std::fmt::{self, Display, Formatter, Write};

/// Writes control characters, and those that reorder text, as escapes such as `\u{1b}`.
pub struct Printable<T: Display>(pub T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|it| {
            let reorders = matches!(it, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if it.is_control() || reorders {
                write!(f, "{}", it.escape_default())
            } else {
                f.write_char(it)
            }
        })
    }
}
