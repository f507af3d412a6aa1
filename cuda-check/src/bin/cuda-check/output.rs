//! Standard output and error, and their colours.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuda_check::sys::__private::is_unprintable;
use serde::Serialize;

pub use cuda_check::sys::__private::Printable;

pub const STRONG: Style = Style::new().bold();
pub const LABEL: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Prints `text`, and tells whether anyone still reads: a closed pipe is no failure.
///
/// Styles are dropped unless standard output is a terminal that wants them.
pub fn print(text: impl Display) -> io::Result<bool> {
    let mut out = anstream::stdout().lock();
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(io::Error::other(format!(
            "cannot write the output: {error}"
        ))),
    }
}

/// `text` as it is safe to show, and cut short after `most` characters.
pub fn abridged(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", Printable(&text[..end])),
        None => Printable(text).to_string(),
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<bool> {
    print(json(value)?)
}

/// JSON's own rules escape only the first 32 control characters. This escapes them all.
pub fn json(value: &impl Serialize) -> io::Result<String> {
    let mut text = String::new();
    for character in serde_json::to_string_pretty(value)?.chars().chain(['\n']) {
        match character != '\n' && is_unprintable(character) {
            true => text += &format!("\\u{:04x}", u32::from(character)),
            false => text.push(character),
        }
    }
    Ok(text)
}

pub fn complain(message: impl Display) {
    // There is nowhere left to report a failure of this write.
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {message}");
}
