//! Runs the program, and watches it and its dumps until it ends.

mod dumps;
mod environment;
mod folder;
#[allow(unsafe_code)]
mod launch;
mod note;
mod processes;
mod reporter;
mod signals;
mod timeout;
mod watch;

use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rustix::process::WaitStatus;

use self::dumps::Dumps;
use self::folder::Folder;
use self::note::note;
use self::processes::Family;
use self::reporter::Reporter;
use self::signals::Relay;
use self::watch::{TICK, Watch};
use super::arguments::{Arguments, CANNOT_START};
use crate::output::{self, Printable};

const TIMED_OUT: u8 = 124;
const NOT_FOUND: u8 = 127;

/// Gives the exit status, or says why the program was not started.
pub fn run(arguments: &Arguments) -> Result<u8, String> {
    let reporter = Reporter::new(arguments.keep.as_deref(), arguments.json.as_deref())?;
    // From here on no signal can end this process before it has removed its folder.
    let relay = Relay::new().map_err(|error| format!("cannot take over signals: {error}"))?;
    let folder = Folder::new()?;
    let variables = environment::variables(&folder, arguments.timeout.is_some());
    let mut family = Family::new();
    let program = match launch::start(&arguments.command, &variables, relay.original_mask()) {
        Ok(program) => program,
        Err(error) => {
            let name = Printable(arguments.command[0].display());
            output::complain(format_args!("cannot start {name}: {error}"));
            reporter.finish();
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            return Ok(if is_missing { NOT_FOUND } else { CANNOT_START });
        }
    };
    family.set_program(program, &arguments.command);
    let mut watch = Watch {
        program,
        status: None,
        is_interrupted: false,
        relay,
        family,
        folder,
        dumps: Dumps::default(),
        reporter,
    };
    watch.relay.start_witness();
    let timed_out = watch.until_the_end(arguments.timeout);
    Ok(watch.conclude(timed_out, arguments.timeout.is_some()))
}

impl Watch {
    /// Tells whether the time ran out.
    fn until_the_end(&mut self, limit: Option<Duration>) -> bool {
        let start = Instant::now();
        while self.status.is_none() {
            match limit {
                Some(limit) if start.elapsed() >= limit => {
                    timeout::dump_and_end(self, limit);
                    return true;
                }
                Some(limit) => self.step(limit.saturating_sub(start.elapsed())),
                None => self.step(TICK),
            }
            for dump in self.dumps.take_overdue() {
                self.reporter.report(dump, &mut self.folder);
            }
        }
        // A child can outlive the program, and be writing a dump.
        self.family.refresh();
        self.wait_for_dumps(|_| false);
        false
    }

    fn conclude(mut self, timed_out: bool, has_pipes: bool) -> u8 {
        // CUDA does not start in a process that cannot make its pipe in the folder.
        if has_pipes && !timed_out && self.is_outlived() {
            self.folder.preserve();
        }
        self.dumps.refresh(&self.folder, &self.family);
        for dump in self.dumps.take_all() {
            self.reporter.report(dump, &mut self.folder);
        }
        let signal = self.status.and_then(WaitStatus::terminating_signal);
        let code = self.status.and_then(WaitStatus::exit_status);
        let code = signal.map(|signal| 128 + signal).or(code).unwrap_or(1) as u8;
        let has_dump = self.reporter.has_reported();
        if code != 0 && !has_dump && !timed_out {
            explain_failure(signal, &self.folder);
        }
        let is_complete = self.reporter.finish();
        match code {
            _ if timed_out => TIMED_OUT,
            0 if has_dump || !is_complete => 1,
            code => code,
        }
    }

    /// Whether the program has left processes behind, other than helpers that end right after it.
    fn is_outlived(&mut self) -> bool {
        let start = Instant::now();
        while self.descendants().next().is_some() {
            if start.elapsed() > TICK {
                return true;
            }
            self.step(TICK / 5);
            self.family.refresh();
        }
        false
    }
}

/// Says only what the user would otherwise miss: most failures have nothing to do with the GPU.
fn explain_failure(signal: Option<i32>, folder: &Folder) {
    use Signal::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

    // A shell would have named the signal, but it sees only our exit status.
    if let Some(Ok(crash @ (SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGSYS | SIGTRAP))) =
        signal.map(Signal::try_from)
    {
        note(format_args!(
            "the program was ended by {crash}, and left no GPU dump"
        ));
    }
    if let Some(advice) = folder.shortage() {
        note(format_args!(
            "a GPU dump may have been lost, since {advice}"
        ));
    }
}
