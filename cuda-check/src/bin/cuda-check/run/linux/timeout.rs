//! Dumps the GPU of a program that has run out of time, and ends it.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};

use super::note::note;
use super::processes::is_alive;
use super::watch::{TICK, Watch};

/// How long processes have to end after each signal.
const GRACE: Duration = Duration::from_secs(3);

pub fn dump_and_end(watch: &mut Watch, limit: Duration) {
    watch.family.refresh();
    let pipes = watch.folder.pipes();
    // A launcher ends its other workers when one aborts, which would cost their dumps.
    let workers: HashSet<Pid> = pipes.iter().filter_map(|pipe| pipe.process).collect();
    let launchers = workers.iter().flat_map(|&id| watch.family.ancestors(id));
    send(launchers.filter(|id| !workers.contains(id)), Signal::STOP);

    // The pipe of a process that has ended is still there, but has no reader.
    let asked: Vec<_> = pipes
        .iter()
        .filter(|it| ask_for_dump(&it.path).is_ok())
        .collect();
    let plan = match asked.len() {
        0 => "no process was found to use a GPU, so there is nothing to dump",
        _ => "dumping the GPU, which can take several seconds",
    };
    note(format_args!(
        "the time limit of {} s has passed; {plan}",
        limit.as_secs_f64()
    ));
    let asked: Vec<Pid> = asked.iter().filter_map(|pipe| pipe.process).collect();
    let is_late = |watch: &Watch, id| is_alive(id) && !watch.dumps.has_file_of(id);
    watch.wait_for_dumps(|watch| asked.iter().any(|&id| is_late(watch, id)));
    for &id in asked.iter().filter(|&&id| !watch.dumps.has_file_of(id)) {
        let process = watch.family.identify(Some(id));
        note(format_args!("{process} wrote no dump"));
    }

    end(watch, Signal::TERM);
    end(watch, Signal::KILL);
}

fn ask_for_dump(pipe: &Path) -> io::Result<usize> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe = rustix::fs::open(pipe, flags, Mode::empty())?;
    Ok(rustix::io::write(pipe, b"1")?)
}

/// Sends `signal` once to each descendant, those that start meanwhile too, and waits for them.
fn end(watch: &mut Watch, signal: Signal) {
    let (start, mut told) = (Instant::now(), HashSet::new());
    while start.elapsed() < GRACE {
        watch.family.refresh();
        // The program is known even where `/proc` cannot be read.
        let program = watch.status.is_none().then_some(watch.program);
        let left: Vec<_> = watch.descendants().chain(program).collect();
        if left.is_empty() {
            return;
        }
        let mut new: Vec<_> = left.into_iter().filter(|&id| told.insert(id)).collect();
        // Parents go first, or a script would see its command end and start the next.
        new.sort_by_key(|&id| watch.family.ancestors(id).count());
        send(new.iter().copied(), signal);
        send(new.iter().copied(), Signal::CONT);
        watch.step(TICK / 5);
    }
}

fn send(processes: impl Iterator<Item = Pid>, signal: Signal) {
    for id in processes {
        // It may have ended, or become another user's.
        let _ = kill_process(id, signal);
    }
}
