//! The arguments of `run`, and its help.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// The shell's exit status for a program that exists but could not be started.
pub const CANNOT_START: u8 = 126;

#[derive(clap::Args)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
#[command(after_help = "\
What changes for the program:
  The driver aborts a process at its fault, so the process's own error handling does not run.
  A bad store among a kernel's last instructions is noticed about 60 ms late. Until then waits
  succeed. A process that exits in that time leaves no dump and can exit with 0, and one that
  resets the device hangs, which --timeout ends.

For source lines, compile with `nvcc -lineinfo`. Triton's kernels have them already.

Exit status: the program's, or 128 plus the signal that ended it. But 1 if that was 0 and there is
a dump, 124 after --timeout, and 126 or 127 if the program could not be started.

Examples:
  cuda-check run -- python train.py
  cuda-check run --timeout 600 --keep dumps -- cargo test")]
pub struct Arguments {
    /// After this long, dump what the GPU is running and end the program
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub timeout: Option<Duration>,

    /// Move the dumps to this folder instead of removing them
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,

    /// Also write the reports to this file, as a JSON array
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok();
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = time.filter(|time| !time.is_zero());
    time.ok_or("expected a number of seconds above 0")
}
