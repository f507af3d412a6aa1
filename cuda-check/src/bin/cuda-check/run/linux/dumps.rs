//! Follows each dump from its first sign until it has been read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::Pid;

use super::folder::Folder;
use super::note::note;
use super::processes::{self, Family, Process};
use crate::dump::{Refusal, Report};
use crate::inspect;

/// How long to wait for a dump that makes no visible progress. A full H100's takes 7 s, and its
/// file appears only at the end.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A report waits this long for the program to end, so that it comes after the program's own last
/// words. A program that goes on, such as a server, then has it all the same.
const DELAY: Duration = Duration::from_secs(3);
/// A file that has not grown for this long, and whose process has gone, will not grow again.
const QUIET: Duration = Duration::from_millis(750);
/// An ordinary dump is written too quickly to be worth a note.
const SLOW: Duration = Duration::from_millis(200);

pub struct Dump {
    pub path: PathBuf,
    pub process: Process,
    pub outcome: Result<Report, Refusal>,
    id: Option<Pid>,
    /// The size and the time of change that the file had when it was read.
    version: Option<(u64, SystemTime)>,
    appeared: Instant,
    grew: Instant,
}

#[derive(Default)]
pub struct Dumps {
    waiting: BTreeMap<PathBuf, Dump>,
    /// Dumps that were reported, but are still in the folder.
    taken: HashSet<PathBuf>,
    /// The processes that have made a file.
    writers: HashSet<Pid>,
    /// When each process's dump was announced, until it is also said to be overdue.
    announced: HashMap<Option<Pid>, Option<Instant>>,
}

impl Dumps {
    pub fn refresh(&mut self, folder: &Folder, family: &Family) {
        let mut entries = folder.dumps();
        entries.retain(|entry| !self.taken.contains(&entry.path));
        // All are named before any is read, since their processes are about to go.
        for entry in &entries {
            self.writers.extend(entry.process);
            let now = Instant::now();
            self.waiting
                .entry(entry.path.clone())
                .or_insert_with(|| Dump {
                    path: entry.path.clone(),
                    process: family.identify(entry.process),
                    outcome: Err(Refusal::NotADump("the file is empty")),
                    id: entry.process,
                    version: None,
                    appeared: now,
                    grew: now,
                });
        }
        // A file that was renamed has just been found under its new name.
        self.waiting
            .retain(|path, dump| dump.outcome.is_ok() || path.exists());
        for dump in self.waiting.values_mut() {
            let file = fs::metadata(&dump.path).ok();
            let version = file.and_then(|it| Some((it.len(), it.modified().ok()?)));
            if version.is_some() && version != dump.version {
                (dump.version, dump.grew) = (version, Instant::now());
                dump.outcome = inspect::read(&dump.path);
            }
        }
    }

    /// Says once that a process is writing a dump, and once more if that seems to have stalled.
    pub fn announce(&mut self, family: &Family) {
        let collecting = family.dumping(SLOW).filter(|id| !self.writers.contains(id));
        let slow = self.waiting.values().filter(|dump| {
            let is_growing = dump.grew - dump.appeared >= SLOW;
            let is_held = dump.appeared.elapsed() >= SLOW && dump.is_open();
            dump.outcome.is_err() && (is_growing || is_held)
        });
        for id in collecting.map(Some).chain(slow.map(|dump| dump.id)) {
            let since = self.announced.entry(id).or_insert_with(|| {
                let process = family.identify(id);
                note(format_args!(
                    "{process} is still writing a GPU dump, which can take several seconds"
                ));
                Some(Instant::now())
            });
            let has_no_file = id.is_some_and(|id| !self.writers.contains(&id));
            if has_no_file && since.take_if(|it| it.elapsed() > PATIENCE).is_some() {
                let (process, seconds) = (family.identify(id), PATIENCE.as_secs());
                note(format_args!(
                    "{process} began its dump {seconds} s ago and may never finish. The driver \
                     hangs like this if the device is reset just after a kernel's bad store"
                ));
            }
        }
    }

    pub fn is_one_coming(&self, family: &Family, folder: &Folder) -> bool {
        // On a full disk the driver gives up, and the process lives on.
        let may_grow = |dump: &Dump| {
            let has_writer =
                dump.id.is_some_and(processes::is_alive) && folder.shortage().is_none();
            dump.outcome.is_err() && (dump.grew.elapsed() < QUIET || has_writer)
        };
        family
            .dumping(Duration::ZERO)
            .any(|id| !self.writers.contains(&id))
            || self.waiting.values().any(may_grow)
    }

    /// Whether this process has begun its file.
    pub fn has_file_of(&self, id: Pid) -> bool {
        self.writers.contains(&id)
    }

    pub fn last_growth(&self) -> Option<Instant> {
        self.waiting.values().map(|dump| dump.grew).max()
    }

    /// The dumps that were read a while ago.
    pub fn take_overdue(&mut self) -> Vec<Dump> {
        self.take(|dump| dump.outcome.is_ok() && dump.grew.elapsed() >= DELAY)
    }

    pub fn take_all(&mut self) -> Vec<Dump> {
        // A last write may have changed neither the size nor, on a coarse clock, the time.
        for dump in self.waiting.values_mut().filter(|it| it.outcome.is_err()) {
            dump.outcome = inspect::read(&dump.path);
        }
        self.take(|_| true)
    }

    /// The earliest comes first, since it may be the cause of the others.
    fn take(&mut self, is_wanted: impl Fn(&Dump) -> bool) -> Vec<Dump> {
        let wanted = self.waiting.values().filter(|dump| is_wanted(dump));
        let paths: Vec<_> = wanted.map(|dump| dump.path.clone()).collect();
        let mut dumps: Vec<_> = paths
            .iter()
            .filter_map(|it| self.waiting.remove(it))
            .collect();
        self.taken.extend(paths);
        dumps.sort_by_key(|dump| dump.appeared);
        dumps
    }
}

impl Dump {
    /// Whether its process has the file open.
    fn is_open(&self) -> bool {
        let (Some(id), Ok(path)) = (self.id, self.path.canonicalize()) else {
            return false;
        };
        let files = fs::read_dir(format!("/proc/{}/fd", id.as_raw_pid()));
        let mut files = files.into_iter().flatten().flatten();
        files.any(|file| fs::read_link(file.path()).is_ok_and(|it| it == path))
    }
}
