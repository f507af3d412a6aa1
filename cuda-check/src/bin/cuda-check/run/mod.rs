//! `cuda-check run`: starts a program with the driver's core dumps on, and reports each dump.

mod arguments;
#[cfg(target_os = "linux")]
mod linux;

use std::process::ExitCode;

pub use self::arguments::Arguments;
use self::arguments::CANNOT_START;
use crate::output;

pub fn run(arguments: &Arguments) -> ExitCode {
    #[cfg(target_os = "linux")]
    let outcome = linux::run(arguments);
    #[cfg(not(target_os = "linux"))]
    let outcome = Err(format!(
        "cannot start {}: `cuda-check run` needs Linux",
        crate::output::Printable(arguments.command[0].display())
    ));
    ExitCode::from(outcome.unwrap_or_else(|message| {
        output::complain(message);
        CANNOT_START
    }))
}
