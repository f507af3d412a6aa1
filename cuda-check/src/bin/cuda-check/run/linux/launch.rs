//! Starts the program as if our parent had.
//!
//! Only `pre_exec` can give a child its signal mask and tie its life to ours.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{self, SigHandler, SigSet};
use rustix::process::{self, Pid, Signal};

use super::environment::Variables;

/// Starts `words`, which must not be empty, with `mask` as its blocked signals.
pub fn start(words: &[OsString], variables: &Variables, mask: SigSet) -> io::Result<Pid> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    // Orphans become our children, so that their dumps are awaited and a timeout reaches them.
    // Where that is refused, all else still works.
    let us = process::getpid();
    let _ = process::set_child_subreaper(Some(us));
    // If our parent left this signal ignored, the kernel would discard the program's exit status.
    // SAFETY: no handler is installed, and the one that is replaced cannot be a function, because
    // none survives `exec` and this program installs none for this signal.
    let inherited = unsafe { signal::signal(signal::SIGCHLD, SigHandler::SigDfl) }?;

    let prepare = move || {
        // SIGKILL cannot be passed on, so the kernel is asked to do it.
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
        if process::getppid() != Some(us) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        // SAFETY: `inherited` is the default action or none, as shown above.
        unsafe { signal::signal(signal::SIGCHLD, inherited) }?;
        Ok(mask.thread_set_mask()?)
    };
    // SAFETY: between `fork` and `exec` the closure only makes system calls. It takes no lock and
    // allocates nothing, even on failure.
    unsafe { command.pre_exec(prepare) };
    // The caller reaps it, along with the orphans.
    command.spawn().map(|child| Pid::from_child(&child))
}
