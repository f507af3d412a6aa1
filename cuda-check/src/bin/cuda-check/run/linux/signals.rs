//! Passes our signals on to the program, each of them once.
//!
//! The program shares our process group, so that the terminal and pipelines work as without us.
//! A signal to the whole group, such as Ctrl-C, thus reaches it directly and must not be sent again.
//! A signal does not say whether it went to a group. So the group has a third member, the witness:
//! an idle `cat` whose blocked signals stay pending, where `/proc` shows them.

use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, Command, Stdio};
use std::{fs, io, iter};

use nix::libc::SI_KERNEL;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigSet, SigmaskHow, kill, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use rustix::process::{self, Pid};

const PASSED_ON: [Signal; 17] = [
    SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT, SIGTSTP, SIGURG,
    SIGXCPU, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO, SIGPWR,
];

/// Signals are blocked and read from a file, so the program inherits each one's disposition.
pub struct Relay {
    signals: SignalFd,
    original_mask: SigSet,
    witness: Option<Witness>,
}

impl Relay {
    pub fn new() -> io::Result<Self> {
        // With SIGXFSZ blocked, a limit on the size of files is an error that can be reported.
        let held: SigSet = PASSED_ON.into_iter().chain([SIGCHLD, SIGXFSZ]).collect();
        Ok(Self {
            signals: SignalFd::with_flags(&held, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?,
            original_mask: held.thread_swap_mask(SigmaskHow::SIG_BLOCK)?,
            witness: None,
        })
    }

    pub fn original_mask(&self) -> SigSet {
        self.original_mask
    }

    /// Readable when a signal has come, or a child has ended.
    pub fn events(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    /// Call this once the program has started: it has not had the signals that came before.
    pub fn start_witness(&mut self) {
        self.witness = Witness::start();
    }

    pub fn witness(&self) -> Option<Pid> {
        self.witness.as_ref().map(|it| Pid::from_child(&it.0))
    }

    /// Sends the signals that have come to `program`, and tells whether one asks for an end.
    pub fn pass_on(&mut self, program: Option<Pid>) -> bool {
        let received = iter::from_fn(|| self.signals.read_signal().ok()?);
        let received = received.filter_map(|info| {
            let signal = Signal::try_from(info.ssi_signo as i32).ok()?;
            PASSED_ON.contains(&signal).then_some((signal, info))
        });
        let received: Vec<_> = received.collect();
        if received.is_empty() {
            return false;
        }
        let witnessed = self.witness.as_ref().map_or(0, Witness::pending);
        for (signal, info) in &received {
            if let Some(program) = program.filter(|&it| !has_had(it, *signal, info, witnessed)) {
                let program = nix::unistd::Pid::from_raw(program.as_raw_pid());
                // It may have ended, or become another user's.
                let _ = kill(program, *signal);
            }
            if *signal == SIGTSTP {
                suspend();
            }
        }
        if witnessed != 0 {
            // A pending signal cannot be cleared from outside.
            self.start_witness();
        }
        let ends = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
        received.iter().any(|(signal, _)| ends.contains(signal))
    }
}

/// Whether `program` got this signal when we did, or sent it.
fn has_had(program: Pid, signal: Signal, info: &siginfo, witnessed: u64) -> bool {
    // This much is known even without a witness.
    let is_from_terminal =
        info.ssi_code == SI_KERNEL && matches!(signal, SIGINT | SIGQUIT | SIGTSTP | SIGWINCH);
    let went_to_group = is_from_terminal || witnessed >> (signal as u32 - 1) & 1 == 1;
    let is_in_group = process::getpgid(Some(program)) == Ok(process::getpgrp());
    went_to_group && is_in_group || info.ssi_pid as i32 == program.as_raw_pid()
}

/// Stops this process as SIGTSTP would have, so that the shell sees its job stop.
fn suspend() {
    // None of these can fail for a valid signal.
    let only = SigSet::from(SIGTSTP);
    let _ = raise(SIGTSTP);
    let _ = only.thread_unblock();
    let _ = only.thread_block();
}

struct Witness(Child);

impl Witness {
    /// It inherits our blocked signals, and ends by itself when we do.
    fn start() -> Option<Self> {
        let mut cat = Command::new("/bin/cat");
        cat.env_clear().stdin(Stdio::piped());
        cat.stdout(Stdio::null()).stderr(Stdio::null());
        cat.spawn().ok().map(Self)
    }

    /// A bit for each signal that it has been sent, from signal 1 on.
    fn pending(&self) -> u64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        let bits = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"));
        bits.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok())
            .unwrap_or(0)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // If it has been reaped already, its id may be another process's by now.
        if let Ok(None) = self.0.try_wait() {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
}
