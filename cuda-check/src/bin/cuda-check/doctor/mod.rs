//! `cuda-check doctor`: what was found, whether it works, and what to fix.

mod devices;
mod installation;
mod problem;
mod report;
mod text;
mod trials;

use std::io;

use self::problem::Problem;
use self::report::Report;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

/// Tells whether all is well.
pub fn run(arguments: &Arguments) -> io::Result<bool> {
    // Asked first, so that a bad value is not also printed as a warning.
    let mode = cuda_check::mode();
    let mut problems = Vec::new();
    let installation = installation::examine(&mut problems);
    if !arguments.json {
        // A broken driver can hang or crash in what follows, and this much is then worth having.
        output::print(&installation)?;
    }
    let devices = devices::examine(&mut problems);
    problems.extend(mode.err().map(|error| Problem::of_mode(&error)));

    let report = Report {
        ok: problems.is_empty(),
        installation,
        devices,
        problems,
    };
    if arguments.json {
        output::print_json(&report)?;
    } else {
        output::print(text::Findings(&report))?;
    }
    Ok(report.ok)
}
