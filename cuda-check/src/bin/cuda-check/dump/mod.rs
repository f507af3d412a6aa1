//! Reads the core dump that the CUDA driver writes of a GPU.
//!
//! A dump is an ELF file whose sections are tables. They nest: a device has multiprocessors, which
//! hold blocks, which hold warps, which hold a row for each thread. Each loaded module is a second
//! ELF image inside the dump, with the symbols and line tables that give an address its meaning.
//!
//! Nothing in the file is trusted. This module uses no other part of the command, so that the
//! fuzzer can build it alone.

mod debug_info;
mod exception;
mod image;
mod limits;
mod lines;
mod module;
mod names;
mod report;
mod tables;
mod threads;
mod values;

use std::io::{Read, Seek};

pub use self::limits::Refusal;
pub use self::report::{Fault, Place, Report, Running, Site, Standing};
pub use self::values::{Device, Line, Triple};

/// Reads a dump. The GPU's memory and registers are passed over, however large they are.
pub fn read(file: impl Read + Seek) -> Result<Report, Refusal> {
    let tables = tables::Tables::open(file)?;
    let budget = limits::Budget::new();
    let names = names::Names::new();
    let mut report = Report::default();
    for device in tables.devices()?.iter() {
        let state = threads::State::of(&tables, device, &budget)?;
        let code = module::locate(&tables, device, state.addresses(), &names, &budget)?;
        report.add(&state, &code, &budget)?;
    }
    report.sort();
    Ok(report)
}
