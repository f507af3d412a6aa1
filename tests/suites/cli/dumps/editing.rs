//! Takes a real dump apart and puts it together again, to make the dumps that no GPU here wrote.

pub const IMAGE: u32 = 0x8000_0007;
pub const CALLS: u32 = 0x8000_0008;
pub const DEVICES: u32 = 0x8000_0009;
pub const MULTIPROCESSORS: u32 = 0x8000_000b;
pub const GRIDS: u32 = 0x8000_000c;
pub const BLOCKS: u32 = 0x8000_000d;
pub const WARPS: u32 = 0x8000_000e;
pub const THREADS: u32 = 0x8000_000f;

#[derive(Clone)]
pub struct Section {
    name: u32,
    pub kind: u32,
    /// The section and the row that this one is under.
    pub parent: (u32, u32),
    pub row_size: usize,
    pub bytes: Vec<u8>,
}

pub struct Dump {
    header: Vec<u8>,
    pub sections: Vec<Section>,
}

pub fn number(bytes: &[u8], offset: usize, size: usize) -> usize {
    let field = bytes[offset..][..size].iter().rev();
    field.fold(0, |number, &byte| number << 8 | usize::from(byte))
}

pub fn set(bytes: &mut [u8], offset: usize, size: usize, value: usize) {
    bytes[offset..][..size].copy_from_slice(&(value as u64).to_le_bytes()[..size]);
}

/// Where each section's header is in an ELF file.
pub fn headers(elf: &[u8]) -> impl Iterator<Item = usize> + use<> {
    (number(elf, 40, 8)..).step_by(64).take(number(elf, 60, 2))
}

/// Where the contents of the section with this header are.
pub fn contents(elf: &[u8], header: usize) -> std::ops::Range<usize> {
    let start = number(elf, header + 24, 8);
    start..start + number(elf, header + 32, 8)
}

impl Dump {
    pub fn named(name: &str) -> Self {
        let elf = super::dump(name);
        let word = |offset| number(&elf, offset, 4) as u32;
        let sections = headers(&elf).map(|header| Section {
            name: word(header),
            kind: word(header + 4),
            parent: (word(header + 40), word(header + 44)),
            row_size: number(&elf, header + 56, 8),
            bytes: elf[contents(&elf, header)].to_vec(),
        });
        Self {
            sections: sections.collect(),
            header: elf[..64].to_vec(),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (mut elf, mut table) = (self.header.clone(), Vec::new());
        for section in &self.sections {
            let mut header = [0; 64];
            set(&mut header, 0, 4, section.name as usize);
            set(&mut header, 4, 4, section.kind as usize);
            set(&mut header, 24, 8, elf.len());
            set(&mut header, 32, 8, section.bytes.len());
            set(&mut header, 40, 4, section.parent.0 as usize);
            set(&mut header, 44, 4, section.parent.1 as usize);
            set(&mut header, 56, 8, section.row_size);
            table.extend(header);
            elf.extend(&section.bytes);
        }
        let (start, count) = (elf.len(), self.sections.len());
        set(&mut elf, 40, 8, start);
        if count < 0xff00 {
            set(&mut elf, 60, 2, count);
        } else {
            set(&mut elf, 60, 2, 0);
            set(&mut table, 32, 8, count);
        }
        [elf, table].concat()
    }

    /// The number of the first section of this kind that is not empty.
    pub fn find(&self, kind: u32) -> usize {
        let mut sections = self.sections.iter();
        sections
            .position(|it| it.kind == kind && !it.bytes.is_empty())
            .unwrap()
    }

    pub fn rows(&mut self, kind: u32) -> impl Iterator<Item = &mut [u8]> {
        let tables = self.sections.iter_mut().filter(move |it| it.kind == kind);
        tables.flat_map(|it| it.bytes.chunks_mut(it.row_size))
    }

    /// Cuts or extends every row of this kind of table.
    pub fn resize_rows(&mut self, kind: u32, size: usize) {
        for table in self.sections.iter_mut().filter(|it| it.kind == kind) {
            let rows = table.bytes.chunks(table.row_size);
            let rows = rows.flat_map(|row| row.iter().copied().chain([0xa5; 256]).take(size));
            table.bytes = rows.collect();
            table.row_size = size;
        }
    }

    /// Gives the module's `old` symbol another name, of any length.
    pub fn rename(&mut self, old: &str, new: &[u8]) {
        let number_of_image = self.find(IMAGE);
        let image = &mut self.sections[number_of_image].bytes;
        let all: Vec<_> = headers(image).collect();
        let symbols = *all
            .iter()
            .find(|&&it| number(image, it + 4, 4) == 2)
            .unwrap();
        let names_header = all[number(image, symbols + 40, 4)];
        let names = image[contents(image, names_header)].to_vec();
        for symbol in contents(image, symbols).step_by(24) {
            if names[number(image, symbol, 4)..].starts_with(format!("{old}\0").as_bytes()) {
                set(image, symbol, 4, names.len());
            }
        }
        let (start, names) = (image.len(), [&names, new, b"\0"].concat());
        set(image, names_header + 24, 8, start);
        set(image, names_header + 32, 8, names.len());
        image.extend(names);
    }

    /// Overwrites each `old` with `new`, which is as long.
    pub fn replace(&mut self, old: &str, new: &[u8]) {
        assert_eq!(old.len(), new.len());
        for bytes in self.sections.iter_mut().map(|it| &mut it.bytes) {
            while let Some(at) = bytes.windows(old.len()).position(|it| it == old.as_bytes()) {
                bytes[at..][..new.len()].copy_from_slice(new);
            }
        }
    }
}
