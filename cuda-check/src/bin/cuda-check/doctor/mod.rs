//! `cuda-check doctor`: what was found, whether it works, and what to fix.

mod devices;
mod installation;
mod problem;
mod text;
mod trials;

use std::io;

use serde::Serialize;

use self::devices::Gpu;
use self::installation::Installation;
use self::problem::Problem;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    #[serde(flatten)]
    installation: Installation,
    devices: Vec<Gpu>,
    /// In the order in which to fix them: each may be the cause of those after it.
    problems: Vec<Problem>,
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
