//! Text from outside the program, made safe to show.

use std::fmt::{self, Display, Formatter, Write};

/// Shows a value with its control characters written as escapes, such as `\n` and `\u{1b}`, so that
/// a path, a variable or a log cannot steer a terminal or pass for another line of a report.
#[derive(Clone, Copy, Debug)]
pub struct Printable<T>(pub T);

/// Whether a terminal would act on `character` rather than show it. The characters that reorder
/// the text around them count, and so do Unicode's own line breaks.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(Escaping(f), "{}", self.0)
    }
}

struct Escaping<'a, 'f>(&'a mut Formatter<'f>);

impl Write for Escaping<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars()
            .try_for_each(|character| match is_unprintable(character) {
                true => write!(self.0, "{}", character.escape_default()),
                false => self.0.write_char(character),
            })
    }
}
