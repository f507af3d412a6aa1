//! The dump's ELF container: finds each table under its parent's row, and reads it on demand.

use std::cell::RefCell;
use std::io::{Read, Seek, SeekFrom};

use object::elf::{self, FileHeader64, SectionHeader64};
use object::{LittleEndian as LE, pod};

use super::limits::{MOST_MODULE_BYTES, MOST_SECTIONS, MOST_TABLE_BYTES, Refusal};

type Header = FileHeader64<LE>;
type SectionHeader = SectionHeader64<LE>;

/// The kinds of section that are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Image,
    Calls,
    Devices,
    Contexts,
    Multiprocessors,
    Grids,
    Blocks,
    Warps,
    Threads,
    Modules,
}

impl Kind {
    /// The kind of an ELF section type, and the bytes that its rows have had in every driver.
    fn of(section_type: u32) -> Option<(Self, u64)> {
        Some(match section_type.checked_sub(0x8000_0000)? {
            7 => (Self::Image, 0),
            8 => (Self::Calls, 20),
            9 => (Self::Devices, 68),
            10 => (Self::Contexts, 8),
            11 => (Self::Multiprocessors, 4),
            12 => (Self::Grids, 96),
            13 => (Self::Blocks, 20),
            14 => (Self::Warps, 28),
            15 => (Self::Threads, 44),
            16 => (Self::Modules, 8),
            _ => return None,
        })
    }
}

/// A row, as the number of its table's section and its own number there.
type RowId = (u32, u32);

#[derive(Clone, Copy)]
struct Section {
    kind: Kind,
    parent: RowId,
    number: u32,
    offset: u64,
    size: u64,
    row_size: u64,
}

pub struct Tables<F> {
    file: RefCell<F>,
    /// The sections that are read and not empty, in order of kind and parent.
    sections: Vec<Section>,
    /// The offset and size of the strings that rows refer to.
    strings: Option<(u64, u64)>,
}

impl<F: Read + Seek> Tables<F> {
    pub fn open(mut file: F) -> Result<Self, Refusal> {
        let length = file.seek(SeekFrom::End(0))?;
        let header = file_header(&mut file, length)?;
        let (start, count, names) = section_table(&mut file, &header, length)?;

        let (mut sections, mut strings) = (Vec::new(), None);
        let (mut table_bytes, mut image_bytes) = (0_u64, 0_u64);
        // The headers of a full GPU take 50 MB, and one in a hundred is of use.
        const BATCH: u32 = 4096;
        for first in (0..count).step_by(BATCH as usize) {
            let size = size_of::<SectionHeader>() as u64;
            let offset = start + u64::from(first) * size;
            let bytes = read_at(
                &mut file,
                offset,
                u64::from(BATCH.min(count - first)) * size,
            )?;
            for (number, header) in (first..).zip(cast::<SectionHeader>(&bytes)?) {
                let (offset, size) = (header.sh_offset.get(LE), header.sh_size.get(LE));
                if header.sh_type.get(LE) == elf::SHT_STRTAB && number != names {
                    require(length, offset, size)?;
                    strings.get_or_insert((offset, size));
                }
                let Some(section) = Section::of(number, header, length)? else {
                    continue;
                };
                match section.kind {
                    Kind::Image => image_bytes += size,
                    _ => table_bytes += size,
                }
                if table_bytes > MOST_TABLE_BYTES {
                    return Err(too_large(MOST_TABLE_BYTES >> 20, "MiB of tables"));
                }
                // Each section is read once, so this keeps the work within the file's size.
                if table_bytes.saturating_add(image_bytes) > length {
                    return Err(Refusal::Damaged("its sections overlap"));
                }
                sections.push(section);
            }
        }
        sections.sort_unstable_by_key(|it| (it.kind, it.parent, it.number));
        let file = RefCell::new(file);
        Ok(Self {
            file,
            sections,
            strings,
        })
    }

    pub fn devices(&self) -> Result<Table, Refusal> {
        let section = self.sections.iter().find(|it| it.kind == Kind::Devices);
        self.read(section.ok_or(Refusal::Damaged("it lists no device"))?)
    }

    /// The table of this kind under `parent`. One that the dump lacks has no rows.
    pub fn under(&self, parent: Row<'_>, kind: Kind) -> Result<Table, Refusal> {
        let key = |it: &Section| (it.kind, it.parent);
        let wanted = (kind, parent.id);
        let first = self.sections.partition_point(|it| key(it) < wanted);
        match self.sections.get(first).filter(|it| key(it) == wanted) {
            Some(section) => self.read(section),
            None => Ok(Table::default()),
        }
    }

    /// A short string, such as a device's name.
    pub fn string(&self, index: u64) -> Result<Option<String>, Refusal> {
        let Some((offset, size)) = self.strings.filter(|&(_, size)| index < size) else {
            return Ok(None);
        };
        let file = &mut *self.file.borrow_mut();
        let bytes = read_at(file, offset + index, (size - index).min(256))?;
        let text = bytes.split(|&byte| byte == 0).next();
        let text = text.filter(|text| !text.is_empty());
        Ok(text.map(|text| String::from_utf8_lossy(text).into_owned()))
    }

    fn read(&self, section: &Section) -> Result<Table, Refusal> {
        Ok(Table {
            number: section.number,
            row_size: section.row_size as usize,
            bytes: read_at(&mut *self.file.borrow_mut(), section.offset, section.size)?,
        })
    }
}

impl Section {
    fn of(number: u32, header: &SectionHeader, length: u64) -> Result<Option<Self>, Refusal> {
        let (offset, size) = (header.sh_offset.get(LE), header.sh_size.get(LE));
        let Some((kind, least)) = Kind::of(header.sh_type.get(LE).0).filter(|_| size > 0) else {
            return Ok(None);
        };
        require(length, offset, size)?;
        let row_size = match kind {
            Kind::Image if size > MOST_MODULE_BYTES => {
                return Err(too_large(MOST_MODULE_BYTES >> 20, "MiB for one module"));
            }
            Kind::Image => size,
            _ => header.sh_entsize.get(LE),
        };
        if row_size < least {
            return Err(Refusal::Damaged("a table's rows are too short"));
        }
        if size % row_size != 0 {
            return Err(Refusal::Damaged("a table ends inside a row"));
        }
        Ok(Some(Self {
            kind,
            parent: (header.sh_link.get(LE), header.sh_info.get(LE)),
            number,
            offset,
            size,
            row_size,
        }))
    }
}

#[derive(Default)]
pub struct Table {
    number: u32,
    row_size: usize,
    bytes: Vec<u8>,
}

impl Table {
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        let rows = (0..).zip(self.bytes.chunks_exact(self.row_size.max(1)));
        rows.map(|(index, bytes)| Row {
            id: (self.number, index),
            bytes,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Newer drivers add fields at the end of a row. One that this row lacks reads as 0.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    id: RowId,
    bytes: &'a [u8],
}

impl Row<'_> {
    pub fn u32(self, offset: usize) -> u32 {
        u32::from_le_bytes(self.field(offset))
    }

    pub fn u64(self, offset: usize) -> u64 {
        u64::from_le_bytes(self.field(offset))
    }

    pub fn triple(self, offset: usize) -> [u32; 3] {
        [0, 4, 8].map(|step| self.u32(offset + step))
    }

    fn field<const N: usize>(self, offset: usize) -> [u8; N] {
        let bytes = self.bytes.get(offset..).and_then(<[u8]>::first_chunk);
        bytes.copied().unwrap_or([0; N])
    }
}

fn file_header(file: &mut (impl Read + Seek), length: u64) -> Result<Header, Refusal> {
    let size = size_of::<Header>() as u64;
    let bytes = read_at(file, 0, length.min(size))?;
    match bytes[..] {
        [] => return Err(Refusal::NotADump("the file is empty")),
        [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            return Err(Refusal::NotADump("it is compressed, so unpack it first"));
        }
        _ if bytes.iter().zip(elf::ELFMAG).any(|(&a, b)| a != b) => {
            return Err(Refusal::NotADump("it is not an ELF file"));
        }
        _ => require(length, 0, size)?,
    }
    let header = cast::<Header>(&bytes)?[0];
    let is_core = header.e_type.get(LE) == elf::ET_CORE;
    let reason = match (header.e_machine.get(LE) == elf::EM_CUDA, is_core) {
        (true, true) if header.e_ident.class == elf::ELFCLASS64 => return Ok(header),
        (true, true) => "it is not a 64-bit file",
        (true, false) => "it is compiled GPU code",
        (false, true) => "it is a core dump of the host, which gdb reads",
        (false, false) => "it is a program or a library",
    };
    Err(Refusal::NotADump(reason))
}

/// Where the section headers start, how many there are, and which one holds their names.
fn section_table(
    file: &mut (impl Read + Seek),
    header: &Header,
    length: u64,
) -> Result<(u64, u32, u32), Refusal> {
    let (start, size) = (header.e_shoff.get(LE), size_of::<SectionHeader>() as u64);
    if start == 0 {
        return Err(Refusal::Unfinished);
    }
    if u64::from(header.e_shentsize.get(LE)) != size {
        return Err(Refusal::Damaged("its section headers have the wrong size"));
    }
    let mut count = u64::from(header.e_shnum.get(LE));
    require(length, start, count.max(1) * size)?;
    // Numbers that do not fit the file's header are in the first section's.
    let first = cast::<SectionHeader>(&read_at(file, start, size)?)?[0];
    if count == 0 {
        count = first.sh_size.get(LE);
    }
    let names = match header.e_shstrndx.get(LE) {
        elf::SHN_XINDEX => first.sh_link.get(LE),
        number => number.0.into(),
    };
    if count > MOST_SECTIONS {
        return Err(too_large(MOST_SECTIONS, "sections"));
    }
    require(length, start, count * size)?;
    Ok((start, count as u32, names))
}

fn require(length: u64, offset: u64, size: u64) -> Result<(), Refusal> {
    match offset.saturating_add(size) {
        needed if needed > length => Err(Refusal::CutShort { length, needed }),
        _ => Ok(()),
    }
}

fn too_large(limit: u64, of: &'static str) -> Refusal {
    Refusal::TooLarge { limit, of }
}

fn cast<T: pod::Pod>(bytes: &[u8]) -> Result<&[T], Refusal> {
    pod::slice_from_all_bytes(bytes).map_err(|()| Refusal::Damaged("a header is incomplete"))
}

fn read_at(file: &mut (impl Read + Seek), offset: u64, size: u64) -> Result<Vec<u8>, Refusal> {
    let mut bytes = vec![0; size as usize];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
