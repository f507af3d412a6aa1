//! A module's ELF image, as a dump holds it.

use std::collections::BTreeSet;
use std::ops::Range;

use gimli::{EndianSlice, LittleEndian};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, SymbolTable};

type Elf = FileHeader64<LE>;

pub type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Removes and returns the addresses in `range`, so that overlapping ranges cost no extra time.
pub fn take_range(addresses: &mut BTreeSet<u64>, range: Range<u64>) -> Vec<u64> {
    if range.is_empty() {
        return Vec::new();
    }
    let taken: Vec<u64> = addresses.range(range).copied().collect();
    for address in &taken {
        addresses.remove(address);
    }
    taken
}

pub struct Module<'a> {
    pub image: &'a [u8],
    pub sections: SectionTable<'a, Elf>,
    section_names: &'a [u8],
    pub symbols: SymbolTable<'a, Elf>,
}

impl<'a> Module<'a> {
    pub fn parse(image: &'a [u8]) -> Option<Self> {
        let header = Elf::parse(image).ok()?;
        let sections = header.sections(LE, image).ok()?;
        let names = sections.section(header.section_strings_index(LE, image).ok()?);
        Some(Self {
            image,
            section_names: names.ok()?.data(LE, image).ok()?,
            symbols: sections.symbols(LE, image, elf::SHT_SYMTAB).ok()?,
            sections,
        })
    }

    /// The contents of the section with this name, or nothing.
    pub fn section(&self, name: &str) -> &'a [u8] {
        // A search for each name's end could pass over the whole table once for every section.
        let wanted = [name.as_bytes(), b"\0"].concat();
        let found = self.sections.iter().find(|section| {
            let name = self.section_names.get(section.sh_name(LE) as usize..);
            name.is_some_and(|name| name.starts_with(&wanted))
        });
        let data = found.and_then(|section| section.data(LE, self.image).ok());
        data.unwrap_or_default()
    }
}
