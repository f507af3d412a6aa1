//! Runs the program, and watches it and its dumps until it ends.

mod dumps;
mod environment;
mod folder;
mod launch;
mod processes;
mod reporter;
mod signals;
mod timeout;

use std::fmt::Display;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, WaitOptions, WaitStatus};

use self::dumps::Dumps;
use self::folder::Folder;
use self::processes::Family;
use self::reporter::Reporter;
use self::signals::Relay;
use super::{Arguments, CANNOT_START};
use crate::output::{self, LABEL, Printable};

const TIMED_OUT: u8 = 124;
const NOT_FOUND: u8 = 127;

/// How often the program's processes are looked at, when nothing else happens.
const TICK: Duration = Duration::from_millis(250);
/// How long to wait for a dump that makes no visible progress. A full H100's takes 7 s, and its
/// file appears only at the end.
const PATIENCE: Duration = Duration::from_secs(30);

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

/// Says something of our own, among the program's output.
fn note(message: impl Display) {
    // There is nowhere left to report a failure of this write.
    let line = format!("{LABEL}cuda-check:{LABEL:#} {message}\n");
    let _ = anstream::stderr().write_all(line.as_bytes());
}

struct Watch {
    program: Pid,
    status: Option<WaitStatus>,
    /// Whether the user has asked for an end since this was last cleared.
    is_interrupted: bool,
    relay: Relay,
    family: Family,
    folder: Folder,
    dumps: Dumps,
    reporter: Reporter,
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

    /// Waits for at most `limit`, and deals with whatever has happened.
    fn step(&mut self, limit: Duration) {
        let sources = [Some(self.relay.events()), self.folder.events()];
        let sources = sources.iter().flatten();
        let mut sources: Vec<_> = sources.map(|it| PollFd::new(it, PollFlags::IN)).collect();
        // Each source is asked below, so it does not matter which one woke us, or if none did.
        let _ = poll(&mut sources, limit.min(TICK).try_into().ok().as_ref());

        // This comes first: a process can be named only until it has gone.
        self.dumps.refresh(&self.folder, &self.family);
        let program = self.status.is_none().then_some(self.program);
        self.is_interrupted |= self.relay.pass_on(program);
        while let Ok(Some((child, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if child == self.program {
                self.status.get_or_insert(status);
            }
        }
        self.family.refresh_if_due();
        self.dumps.announce(&self.family);
    }

    /// Waits while a dump is on its way, or `is_expected` says that one should be.
    fn wait_for_dumps(&mut self, is_expected: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        self.is_interrupted = false;
        self.dumps.refresh(&self.folder, &self.family);
        while is_expected(self) || self.dumps.is_one_coming(&self.family, &self.folder) {
            let progress = self.dumps.last_growth().map_or(start, |it| it.max(start));
            if self.is_interrupted {
                return;
            }
            if progress.elapsed() > PATIENCE {
                let seconds = PATIENCE.as_secs();
                return note(format_args!(
                    "gave up on a dump after {seconds} s without progress"
                ));
            }
            self.step(TICK / 5);
        }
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

    /// The program and all that it has started, as last seen.
    fn descendants(&self) -> impl Iterator<Item = Pid> {
        let witness = self.relay.witness();
        self.family.members().filter(move |&it| Some(it) != witness)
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
