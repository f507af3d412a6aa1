//! Splits bytes into words and lines, in bounded memory.

/// Longer than any status name.
const KEPT: usize = 64;

pub enum Token<'a> {
    /// Letters in lower case, digits and underscores, with a number's minus sign. Of a very long
    /// word only the end is kept.
    Word(&'a str),
    EndOfLine,
}

/// Where we are in a terminal's control sequence, such as a change of colour.
#[derive(Clone, Copy, Default)]
enum Escape {
    #[default]
    Outside,
    Begun,
    Parameters,
}

/// Takes bytes one at a time, so it does not matter where one read ends and the next begins.
#[derive(Default)]
pub struct Splitter {
    word: String,
    escape: Escape,
}

impl Splitter {
    /// Takes the next byte. End the input with a line feed.
    pub fn push(&mut self, byte: u8, mut emit: impl FnMut(Token<'_>)) {
        if self.skips(byte) {
            return;
        }
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            if self.word.len() == 2 * KEPT {
                self.word.drain(..KEPT);
            } else if self.word == "-" && !byte.is_ascii_digit() {
                self.word.clear();
            }
            self.word.push(char::from(byte.to_ascii_lowercase()));
            return;
        }
        let after_word = !matches!(self.word.as_str(), "" | "-");
        if after_word {
            emit(Token::Word(&self.word));
        }
        self.word.clear();
        match byte {
            b'-' if !after_word => self.word.push('-'),
            b'\n' | b'\r' => emit(Token::EndOfLine),
            _ => {}
        }
    }

    /// Whether `byte` is part of a control sequence. Those do not end a word, since `grep` colours
    /// parts of words, and a broken one ends at once, so that it cannot hide the rest of a log.
    fn skips(&mut self, byte: u8) -> bool {
        let (next, skipped) = match (self.escape, byte) {
            (_, 0x1b) => (Escape::Begun, true),
            (Escape::Begun, b'[' | b'(') | (Escape::Parameters, b' '..=b'?') => {
                (Escape::Parameters, true)
            }
            (Escape::Parameters, b'@'..=b'~') => (Escape::Outside, true),
            _ => (Escape::Outside, false),
        };
        self.escape = next;
        skipped
    }
}

/// The words of a short text.
pub fn words(text: &str) -> Vec<String> {
    let (mut splitter, mut words) = (Splitter::default(), Vec::new());
    for byte in text.bytes().chain([b'\n']) {
        splitter.push(byte, |token| {
            if let Token::Word(word) = token {
                words.push(word.to_owned());
            }
        });
    }
    words
}

/// A word as a decimal or `0x` number. Unsigned spellings, such as `0xffffffff` for -1, count.
pub fn number(word: &str) -> Option<i32> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |rest| (-1, rest));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    match sign {
        1 => Some(magnitude.cast_signed()),
        _ => i32::try_from(-i64::from(magnitude)).ok(),
    }
}
