//! The running program, and the one step by which its signals, processes and dumps are followed.

use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, WaitOptions, WaitStatus};

use super::dumps::{Dumps, PATIENCE};
use super::folder::Folder;
use super::note::note;
use super::processes::Family;
use super::reporter::Reporter;
use super::signals::Relay;

/// How often the program's processes are looked at, when nothing else happens.
pub const TICK: Duration = Duration::from_millis(250);

pub struct Watch {
    pub program: Pid,
    pub status: Option<WaitStatus>,
    /// Whether the user has asked for an end since this was last cleared.
    pub is_interrupted: bool,
    pub relay: Relay,
    pub family: Family,
    pub folder: Folder,
    pub dumps: Dumps,
    pub reporter: Reporter,
}

impl Watch {
    /// Waits for at most `limit`, and deals with whatever has happened.
    pub fn step(&mut self, limit: Duration) {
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
    pub fn wait_for_dumps(&mut self, is_expected: impl Fn(&Self) -> bool) {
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

    /// The program and all that it has started, as last seen.
    pub fn descendants(&self) -> impl Iterator<Item = Pid> {
        let witness = self.relay.witness();
        self.family.members().filter(move |&it| Some(it) != witness)
    }
}
