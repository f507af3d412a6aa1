//! The `cuda-check` command.

#![deny(unsafe_code)]

mod catalog;
mod doctor;
mod explain;
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Checks a CUDA installation and explains CUDA's status codes.
#[derive(Parser)]
#[command(name = "cuda-check", bin_name = "cuda-check", version)]
#[command(after_help = "Exit status: 0 fine, 1 a problem or an unknown code, 2 wrong usage.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show which CUDA is found and why, try it on each GPU, and say what to fix
    Doctor(doctor::Arguments),
    /// Say what a status means and what to do about it. Needs no CUDA
    Explain(explain::Arguments),
}

/// clap repeats a wrong argument as it is, so the complaint is made about an escaped copy.
fn arguments() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        let escaped = std::env::args_os().map(|it| output::Printable(it.display()).to_string());
        Arguments::try_parse_from(escaped)
            .err()
            .unwrap_or(error)
            .exit()
    })
}

fn main() -> ExitCode {
    let outcome = match arguments().command {
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            output::complain(error);
            ExitCode::FAILURE
        }
    }
}
