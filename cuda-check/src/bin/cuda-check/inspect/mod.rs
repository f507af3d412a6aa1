//! `cuda-check inspect`: what a GPU's core dump says.

mod file;
mod source;
mod text;

use std::io;
use std::path::{Path, PathBuf};

use self::file::open_regular;
pub use self::text::Text;
use crate::dump::{self, Refusal, Report};
use crate::output::{self, Printable};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 the dump was read, 1 it was not, 2 wrong usage.")]
pub struct Arguments {
    /// Print a JSON object
    #[arg(long)]
    json: bool,

    /// A core dump that the CUDA driver wrote, as `cuda-check run --keep` leaves them
    dump: PathBuf,
}

/// Prints the report. A dump that holds a fault is no failure of this command.
pub fn run(arguments: &Arguments) -> io::Result<bool> {
    let report = read(&arguments.dump).map_err(|refusal| {
        let path = Printable(arguments.dump.display());
        io::Error::other(format!("cannot read {path}: {refusal}"))
    })?;
    if arguments.json {
        output::print_json(&report)?;
    } else {
        output::print(Text(&report))?;
    }
    Ok(true)
}

pub fn read(path: &Path) -> Result<Report, Refusal> {
    dump::read(open_regular(path)?)
}
