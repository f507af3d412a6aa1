//! Packs a library's rows, at compile time, into the table that is read at run time.
//!
//! An array of `&str` would cost each program a pointer, a length and a relocation for every
//! text: 40 bytes each. The packed form is one string and 12 bytes for each code.

use super::ErrorKind;

/// Lists what each code of a status type means, in the order of the generated codes.
///
/// A row is `name => Kind "description" "Hint.",` and may lack the hint. In place of kind and
/// texts, `runtime` takes the row for the same number from `RUNTIME_ROWS`, which the caller imports.
///
/// A code of kind `DeviceFault` is sticky. Reports add that the process must restart, so its hint
/// says only how to find the bug.
macro_rules! rows {
    ($type:ident { $($name:ident => $kind:ident $($text:literal)*,)* }) => {
        &[$($crate::status::rows!(@row $type::$name.0, $kind $($text)*)),*]
    };
    (@row $code:expr, runtime) => {
        $crate::status::Row::find(RUNTIME_ROWS, $code)
    };
    (@row $code:expr, $kind:ident $description:literal $($hint:literal)?) => {
        $crate::status::Row {
            code: $code,
            kind: $crate::ErrorKind::$kind,
            description: $description,
            hint: concat!($($hint)?),
        }
    };
}

/// Writes the items of `Status` that follow from a type's generated codes and its [`Table`].
macro_rules! from_table {
    ($table:ident) => {
        const KNOWN: &'static [Self] = Self::ALL;

        #[inline]
        fn code(self) -> i32 {
            self.0
        }

        #[inline]
        fn from_code(code: i32) -> Self {
            Self(code)
        }

        #[inline]
        fn is_success(self) -> bool {
            self.0 == 0
        }

        fn name(self) -> Option<&'static str> {
            $table.name(self.0)
        }

        fn description(self) -> Option<&'static str> {
            $table.description(self.0)
        }

        fn hint(self) -> Option<&'static str> {
            $table.hint(self.0)
        }

        fn kind(self) -> $crate::ErrorKind {
            $table.kind(self.0)
        }

        fn is_sticky(self) -> bool {
            self.kind() == $crate::ErrorKind::DeviceFault
        }
    };
}

/// Makes the [`Table`] of a status type. The build fails unless `$rows` match its codes.
macro_rules! pack {
    ($type:ident, $rows:ident) => {{
        use $crate::status::{Packed, Table, text_length};
        const LENGTH: usize = text_length($type::NAMES, $rows);
        static PACKED: Packed<{ $rows.len() }, LENGTH> = Packed::new($type::NAMES, $rows);
        Table::new(&PACKED)
    }};
}

pub(crate) use {from_table, pack, rows};

/// What one code means, as it is written in the source.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub code: i32,
    pub kind: ErrorKind,
    pub description: &'static str,
    /// Empty where a user can do nothing.
    pub hint: &'static str,
}

impl Row {
    /// For compile time only: a code that `rows` lack fails the build.
    pub const fn find(rows: &[Row], code: i32) -> Row {
        let mut index = 0;
        while rows[index].code != code {
            index += 1;
            assert!(index < rows.len(), "the runtime has no such code");
        }
        rows[index]
    }
}

#[derive(Clone, Copy)]
struct Entry {
    code: u16,
    kind: ErrorKind,
    /// Where name, description and hint begin in the text, and where the hint ends.
    bounds: [u16; 4],
}

/// The length of all texts together. It stops the build at the first code without a row.
#[allow(clippy::panic, reason = "it runs at compile time only")]
pub(crate) const fn text_length(names: &[(i32, &str)], rows: &[Row]) -> usize {
    let (mut index, mut length) = (0, 0);
    while index < names.len() {
        let (code, name) = names[index];
        if index == rows.len() || rows[index].code != code {
            panic!("{}", name); // This status has no row, or its row is out of order.
        }
        assert!(index == 0 || names[index - 1].0 < code, "codes must ascend");
        assert!(code as u16 as i32 == code, "the codes need more bits");
        length += name.len() + rows[index].description.len() + rows[index].hint.len();
        index += 1;
    }
    assert!(rows.len() == names.len(), "a status has two rows");
    assert!(length <= u16::MAX as usize, "the offsets need more bits");
    length
}

/// The storage behind a [`Table`].
pub(crate) struct Packed<const ROWS: usize, const LENGTH: usize> {
    entries: [Entry; ROWS],
    text: [u8; LENGTH],
}

impl<const ROWS: usize, const LENGTH: usize> Packed<ROWS, LENGTH> {
    /// For compile time only, with the `LENGTH` that [`text_length`] gave.
    pub const fn new(names: &[(i32, &str)], rows: &[Row]) -> Self {
        let blank = Entry {
            code: 0,
            kind: ErrorKind::Other,
            bounds: [0; 4],
        };
        let (mut entries, mut text) = ([blank; ROWS], [0; LENGTH]);
        let (mut index, mut start) = (0, 0);
        while index < ROWS {
            let row = rows[index];
            let description = append(&mut text, start, names[index].1);
            let hint = append(&mut text, description, row.description);
            let end = append(&mut text, hint, row.hint);
            entries[index] = Entry {
                code: row.code as u16,
                kind: row.kind,
                bounds: [start, description, hint, end],
            };
            (index, start) = (index + 1, end);
        }
        Self { entries, text }
    }
}

/// Copies `part` to `text[start..]` and gives its end.
const fn append(text: &mut [u8], start: u16, part: &str) -> u16 {
    let (_, free) = text.split_at_mut(start as usize);
    let (place, _) = free.split_at_mut(part.len());
    place.copy_from_slice(part.as_bytes());
    start + part.len() as u16
}

/// One library's statuses, sorted by code.
pub(crate) struct Table {
    entries: &'static [Entry],
    /// UTF-8, checked piece by piece when it is read: checking all of it would slow the build.
    text: &'static [u8],
}

impl Table {
    /// For compile time only.
    pub const fn new<const ROWS: usize, const LENGTH: usize>(
        packed: &'static Packed<ROWS, LENGTH>,
    ) -> Self {
        Self {
            entries: &packed.entries,
            text: &packed.text,
        }
    }

    pub fn name(&self, code: i32) -> Option<&'static str> {
        let [start, end, _, _] = self.entry(code)?.bounds;
        self.slice(start, end)
    }

    pub fn description(&self, code: i32) -> Option<&'static str> {
        let [_, start, end, _] = self.entry(code)?.bounds;
        self.slice(start, end)
    }

    pub fn hint(&self, code: i32) -> Option<&'static str> {
        let [_, _, start, end] = self.entry(code)?.bounds;
        self.slice(start, end).filter(|hint| !hint.is_empty())
    }

    pub fn kind(&self, code: i32) -> ErrorKind {
        self.entry(code)
            .map_or(ErrorKind::Other, |entry| entry.kind)
    }

    fn entry(&self, code: i32) -> Option<&Entry> {
        let code = u16::try_from(code).ok()?;
        let index = self.entries.binary_search_by_key(&code, |entry| entry.code);
        self.entries.get(index.ok()?)
    }

    fn slice(&self, start: u16, end: u16) -> Option<&'static str> {
        str::from_utf8(self.text.get(usize::from(start)..usize::from(end))?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[(i32, &str)] = &[(0, "FINE"), (3, "BROKEN"), (7, "WORSE")];

    fn rows(codes: &[i32]) -> Vec<Row> {
        let row = |&code| Row {
            code,
            kind: ErrorKind::Other,
            description: "text",
            hint: "",
        };
        codes.iter().map(row).collect()
    }

    #[test]
    #[should_panic(expected = "BROKEN")]
    fn a_code_without_a_row_is_named() {
        text_length(NAMES, &rows(&[0, 7]));
    }

    #[test]
    #[should_panic(expected = "WORSE")]
    fn a_last_code_without_a_row_is_named() {
        text_length(NAMES, &rows(&[0, 3]));
    }

    #[test]
    #[should_panic(expected = "two rows")]
    fn a_row_too_many_is_refused() {
        text_length(NAMES, &rows(&[0, 3, 7, 7]));
    }
}
