//! Finds the function and the source line of addresses, in the modules that a dump holds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};
use std::ops::Range;
use std::rc::Rc;

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{SectionHeader, Sym};

use super::image::{Module, take_range};
use super::limits::{Budget, Refusal};
use super::lines;
use super::names::Names;
use super::tables::{Kind, Row, Tables};
use super::values::Line;

/// The bit of a symbol's `st_other` that tells a kernel from a function that kernels call.
const IS_KERNEL: u8 = 0x10;

pub struct Function {
    pub symbol: String,
    pub name: String,
    pub start: u64,
}

/// What is known of one address.
#[derive(Default)]
pub struct Instruction {
    /// The innermost function that holds it.
    pub function: Option<Rc<Function>>,
    /// The kernel that holds it. A function that kernels share is outside them all.
    pub kernel: Option<Rc<Function>>,
    /// Its line, and then each line that it was inlined from.
    pub lines: Vec<Line>,
    /// The first two bytes of the 16 before it.
    pub previous_opcode: Option<u16>,
}

pub type Code = BTreeMap<u64, Instruction>;

/// Looks `addresses` up in the device's modules, of which one is in memory at a time.
pub fn locate<F: Read + Seek>(
    tables: &Tables<F>,
    device: Row<'_>,
    mut addresses: BTreeSet<u64>,
    names: &Names,
    budget: &Budget,
) -> Result<Code, Refusal> {
    let mut code = Code::new();
    for context in tables.under(device, Kind::Contexts)?.iter() {
        for module in tables.under(context, Kind::Modules)?.iter() {
            if addresses.is_empty() {
                return Ok(code);
            }
            let image = tables.under(module, Kind::Image)?;
            // A module that cannot be read costs its names and lines, but not the report.
            if let Some(module) = Module::parse(image.bytes()) {
                code.extend(module.locate(&mut addresses, names, budget)?);
            }
        }
    }
    Ok(code)
}

/// A function that the driver has loaded.
struct Loaded<'a> {
    symbol: &'a elf::Sym64<LE>,
    section: &'a elf::SectionHeader64<LE>,
    range: Range<u64>,
}

impl<'a> Module<'a> {
    /// Takes those of `addresses` that are in this module, and says what they are.
    fn locate(
        &self,
        addresses: &mut BTreeSet<u64>,
        names: &Names,
        budget: &Budget,
    ) -> Result<Code, Refusal> {
        let functions = self.loaded_functions();
        let mut code = Code::new();
        for function in &functions {
            for (address, described) in self.claim(function, addresses, names, budget)? {
                budget.spend(size_of::<Instruction>())?;
                let instruction = code.entry(address).or_default();
                instruction.function = described;
                instruction.previous_opcode = self.opcode_before(function, address);
            }
        }
        let found: BTreeSet<u64> = code.keys().copied().collect();
        if found.is_empty() {
            return Ok(code);
        }
        let mut outside_kernels = found.clone();
        let is_kernel = |it: &&Loaded<'_>| it.symbol.st_other.0 & IS_KERNEL != 0;
        for kernel in functions.iter().filter(is_kernel) {
            for (address, described) in self.claim(kernel, &mut outside_kernels, names, budget)? {
                code.entry(address).or_default().kernel = described;
            }
        }
        for (address, lines) in lines::find(self, found, budget)? {
            code.entry(address).or_default().lines = lines;
        }
        Ok(code)
    }

    /// The smallest come first, since a kernel's range includes its private functions.
    fn loaded_functions(&self) -> Vec<Loaded<'a>> {
        let functions = self.symbols.enumerate().filter_map(|(index, symbol)| {
            let section = self.symbols.symbol_section(LE, symbol, index).ok()??;
            let section = self.sections.section(section).ok()?;
            let start = symbol.st_value(LE);
            let range = start..start.checked_add(symbol.st_size(LE))?;
            // The driver loads a function at its first use. Until then it lies at address 0.
            let is_loaded =
                start != 0 && (section.sh_addr(LE) != 0 || start >= section.sh_size(LE));
            (symbol.st_type() == elf::STT_FUNC && is_loaded).then_some(Loaded {
                symbol,
                section,
                range,
            })
        });
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by_key(|it| it.range.end - it.range.start);
        functions
    }

    /// Takes the addresses in `function`, and pairs each with its description.
    fn claim(
        &self,
        function: &Loaded<'_>,
        addresses: &mut BTreeSet<u64>,
        names: &Names,
        budget: &Budget,
    ) -> Result<impl Iterator<Item = (u64, Option<Rc<Function>>)> + use<>, Refusal> {
        let taken = take_range(addresses, function.range.clone());
        let described = match taken.is_empty() {
            true => None,
            false => self.describe(function, names, budget)?.map(Rc::new),
        };
        Ok(taken.into_iter().map(move |it| (it, described.clone())))
    }

    fn describe(
        &self,
        function: &Loaded<'_>,
        names: &Names,
        budget: &Budget,
    ) -> Result<Option<Function>, Refusal> {
        let Ok(symbol) = self.symbols.symbol_name(LE, function.symbol) else {
            // The search for its end may have passed over much of the image.
            return budget.spend(self.image.len()).map(|()| None);
        };
        let symbol = budget.text(symbol)?;
        let name = names.demangle(&symbol);
        budget.spend(name.len())?;
        Ok(Some(Function {
            symbol,
            name,
            start: function.range.start,
        }))
    }

    fn opcode_before(&self, function: &Loaded<'_>, address: u64) -> Option<u16> {
        let start = function.section.sh_addr(LE);
        let offset = usize::try_from(address.checked_sub(start)?.checked_sub(16)?).ok()?;
        let text = function.section.data(LE, self.image).ok()?;
        Some(u16::from_le_bytes(*text.get(offset..)?.first_chunk()?))
    }
}
