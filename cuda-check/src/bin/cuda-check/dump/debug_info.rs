//! What a debug build (`nvcc -G`) keeps in `.debug_info` and not in its line tables: the folder
//! that paths start from, and the calls that were inlined.

use std::collections::{BTreeMap, BTreeSet};

use gimli::{AttributeValue, DebugAbbrev, DebugInfo, LittleEndian};

use super::image::{Bytes, Module};
use super::limits::{Budget, Refusal};
use super::values::Numbered;

/// nvcc's abbreviations take under 2 KiB for each unit, and an entry has about ten attributes.
/// Without bounds, many small units or entries could share one huge description.
const MOST_ABBREVIATION_BYTES: usize = 16 << 10;
const MOST_ATTRIBUTES: usize = 64;

/// One compiled source file.
#[derive(Default)]
pub struct Unit<'a> {
    pub folder: Option<&'a [u8]>,
    /// For an address, the calls that were inlined around it, from the outermost on.
    pub inlined: BTreeMap<u64, Vec<Numbered>>,
}

/// The module's units, by the offsets of their line tables. What cannot be read is left out.
pub fn units<'a>(
    module: &Module<'a>,
    addresses: &BTreeSet<u64>,
    budget: &Budget,
) -> Result<BTreeMap<usize, Unit<'a>>, Refusal> {
    let abbreviations = module.section(".debug_abbrev");
    let mut headers = DebugInfo::new(module.section(".debug_info"), LittleEndian).units();
    let mut units = BTreeMap::new();
    while let Ok(Some(header)) = headers.next() {
        let start = header.debug_abbrev_offset().0.min(abbreviations.len());
        let end = abbreviations.len().min(start + MOST_ABBREVIATION_BYTES);
        budget.spend(end - start)?;
        let section = DebugAbbrev::new(&abbreviations[..end], LittleEndian);
        let Ok(abbreviations) = header.abbreviations(&section) else {
            continue;
        };
        let (mut unit, mut line_table) = (Unit::default(), None);
        let mut entries = header.entries(&abbreviations);
        while let Ok(Some(entry)) = entries.next_dfs() {
            if entry.attrs().len() > MOST_ATTRIBUTES {
                break;
            }
            if entry.tag() == gimli::DW_TAG_compile_unit && line_table.is_none() {
                let Some(AttributeValue::DebugLineRef(offset)) =
                    entry.attr_value(gimli::DW_AT_stmt_list)
                else {
                    break;
                };
                line_table = Some(offset.0);
                if let Some(AttributeValue::String(folder)) =
                    entry.attr_value(gimli::DW_AT_comp_dir)
                {
                    unit.folder = Some(folder.slice());
                }
            } else if let Some((range, call)) = inlined_call(entry) {
                for &address in addresses.range(range) {
                    budget.spend(4 * size_of::<Numbered>())?;
                    unit.inlined.entry(address).or_default().push(call);
                }
            }
        }
        units.extend(line_table.map(|offset| (offset, unit)));
    }
    Ok(units)
}

fn inlined_call(
    entry: &gimli::DebuggingInformationEntry<Bytes<'_>>,
) -> Option<(std::ops::Range<u64>, Numbered)> {
    if entry.tag() != gimli::DW_TAG_inlined_subroutine {
        return None;
    }
    let AttributeValue::Addr(start) = entry.attr_value(gimli::DW_AT_low_pc)? else {
        return None;
    };
    let end = match entry.attr_value(gimli::DW_AT_high_pc)? {
        AttributeValue::Addr(end) => end,
        length => start.checked_add(length.udata_value()?)?,
    };
    let number = |name| entry.attr_value_raw(name)?.udata_value();
    let call = Numbered {
        file: number(gimli::DW_AT_call_file)?,
        line: number(gimli::DW_AT_call_line)?,
    };
    (start < end).then_some((start..end, call))
}
