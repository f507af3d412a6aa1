//! A module's line tables, with the chains of inlining that NVIDIA's compiler adds to them.

use std::collections::{BTreeMap, BTreeSet};

use gimli::{
    DebugLine, DebugLineOffset, DwLne, IncompleteLineProgram, LineInstruction, LineProgramHeader,
    LineRow, LittleEndian, Reader,
};

use super::debug_info::{self, Unit};
use super::image::{Bytes, Module, take_range};
use super::limits::{Budget, Refusal};
use super::values::{Line, Numbered};

/// Says that the rows which follow were inlined at an earlier row of the sequence. Its first
/// operand is that row's number, counted from 1, or 0 for rows that were not inlined.
const INLINED_AT: DwLne = DwLne(0x90);

struct Row {
    address: u64,
    source: Numbered,
    /// The index of the row that this one was inlined at, which is always an earlier one.
    caller: Option<usize>,
}

/// For each address that has a line: that line, and then those it was inlined from.
///
/// A table that is damaged gives the lines before the damage.
pub fn find(
    module: &Module<'_>,
    mut addresses: BTreeSet<u64>,
    budget: &Budget,
) -> Result<BTreeMap<u64, Vec<Line>>, Refusal> {
    let section = DebugLine::new(module.section(".debug_line"), LittleEndian);
    let mut units = debug_info::units(module, &addresses, budget)?;
    let (mut found, mut offset) = (BTreeMap::new(), 0);
    while let Ok(mut program) = section.program(DebugLineOffset(offset), 8, None, None) {
        let mut unit = units.remove(&offset).unwrap_or_default();
        for (address, mut chain) in run(&mut program, &mut addresses, budget)? {
            if let (1, Some(calls)) = (chain.len(), unit.inlined.remove(&address)) {
                chain.extend(calls.iter().rev());
            }
            let lines = chain.iter().map_while(|&source| {
                let line = resolve(program.header(), &unit, source)?;
                Some(budget.spend(line.size()).map(|()| line))
            });
            found.insert(address, lines.collect::<Result<_, _>>()?);
        }
        let header = program.header();
        offset += usize::from(header.format().initial_length_size()) + header.unit_length();
    }
    Ok(found)
}

/// Runs one table's program. gimli's own iterator would pass over [`INLINED_AT`].
fn run(
    program: &mut IncompleteLineProgram<Bytes<'_>>,
    addresses: &mut BTreeSet<u64>,
    budget: &Budget,
) -> Result<Vec<(u64, Vec<Numbered>)>, Refusal> {
    let mut instructions = program.header().instructions();
    let mut registers = LineRow::new(program.header());
    let (mut rows, mut caller, mut found) = (Vec::<Row>::new(), None, Vec::new());
    while let Ok(Some(instruction)) = instructions.next_instruction(program.header()) {
        if let LineInstruction::UnknownExtended(INLINED_AT, mut operands) = instruction {
            let number = operands.read_uleb128().unwrap_or(0);
            caller = usize::try_from(number).map_or(None, |number| number.checked_sub(1));
        }
        match registers.execute(instruction, program) {
            Ok(true) => {}
            Ok(false) => continue,
            Err(_) => break,
        }
        // Of several rows at one address the last one counts, which is the innermost.
        if let Some(last) = rows.last() {
            for address in take_range(addresses, last.address..registers.address()) {
                let chain = std::iter::successors(Some(last), |row| rows.get(row.caller?));
                let chain: Vec<_> = chain.map(|row| row.source).collect();
                budget.spend(size_of_val(&chain[..]))?;
                found.push((address, chain));
            }
        }
        if registers.end_sequence() {
            rows.clear();
            caller = None;
        } else {
            if rows.len() == rows.capacity() {
                budget.spend(size_of_val(&rows[..]))?;
            }
            rows.push(Row {
                address: registers.address(),
                source: Numbered {
                    file: registers.file_index(),
                    line: registers.line().map_or(0, u64::from),
                },
                caller: caller.filter(|&index| index < rows.len()),
            });
        }
        registers.reset(program.header());
    }
    Ok(found)
}

fn resolve(header: &LineProgramHeader<Bytes<'_>>, unit: &Unit<'_>, at: Numbered) -> Option<Line> {
    // Line 0 marks code that the compiler made up.
    let file = header.file(at.file).filter(|_| at.line != 0)?;
    let text = |value| match value {
        gimli::AttributeValue::<Bytes<'_>>::String(text) => Some(text.slice()),
        _ => None,
    };
    let folder = file.directory(header).and_then(text);
    let parts = [unit.folder, folder, Some(text(file.path_name())?)];
    let parts = parts.into_iter().flatten().map(String::from_utf8_lossy);
    Some(Line {
        file: parts.fold(String::new(), |path, part| join(path, &part)),
        line: at.line,
        file_size: file.size(),
    })
}

/// Joins paths of the system that compiled the code, which need not be this one.
fn join(folder: String, path: &str) -> String {
    let is_absolute = matches!(
        path.as_bytes(),
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]
    );
    if is_absolute || folder.is_empty() {
        return path.into();
    }
    let path = path.strip_prefix("./").unwrap_or(path);
    match path {
        "" | "." => folder,
        _ => format!("{}/{path}", folder.strip_suffix('/').unwrap_or(&folder)),
    }
}
