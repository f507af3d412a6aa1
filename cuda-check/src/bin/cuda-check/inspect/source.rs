//! One line of a source file that a dump names.

use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// No more than this is read of a file.
const MOST_BYTES: u64 = 16 << 20;
/// No more than this is shown of a line.
const MOST_CHARACTERS: usize = 200;

pub struct Excerpt {
    pub text: String,
    /// Whether the file's size shows that it is not the one that was compiled.
    pub is_stale: bool,
}

/// Line `number` of a file that had `compiled_size` bytes, or an unknown number if that is 0.
pub fn line(path: &str, number: u64, compiled_size: u64) -> Option<Excerpt> {
    // On Windows such a path names a device, or a server that would be contacted.
    if cfg!(windows) && matches!(path.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..]) {
        return None;
    }
    let file = super::file::open_regular(Path::new(path)).ok()?;
    // The kernel's own files claim to be empty, and reading some of them waits or has effects.
    let size = file.metadata().ok()?.len();
    let mut decoder = DecodeReaderBytesBuilder::new();
    let decoder = decoder.utf8_passthru(true).strip_bom(true);
    let mut bytes = Vec::new();
    let mut start = decoder.build(file.take(size.min(MOST_BYTES)));
    start.read_to_end(&mut bytes).ok()?;

    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    let index = usize::try_from(number.checked_sub(1)?).ok()?;
    let line = text.split_terminator(['\n', '\r']).nth(index)?.trim_end();
    let mut shown: String = line.chars().take(MOST_CHARACTERS).collect();
    if shown.len() < line.len() {
        shown += " ...";
    }
    // A checkout on another system may differ in nothing but its encoding and line endings.
    let (unix, lines) = (text.len() as u64, text.matches('\n').count() as u64);
    Some(Excerpt {
        text: shown.replace('\t', "    "),
        is_stale: ![0, size, unix, unix + lines].contains(&compiled_size),
    })
}
