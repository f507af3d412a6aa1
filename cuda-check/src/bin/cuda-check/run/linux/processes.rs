//! The processes that descend from this one, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::time::{Duration, Instant};
use std::{fmt, fs, iter};

use rustix::process::{self, Pid, WaitOptions};
use serde::Serialize;

use crate::output::abridged;

const INTERVAL: Duration = Duration::from_millis(500);
/// On a busy GPU, a context is ready several seconds after its threads have started.
const LOOKS: u8 = 10;
const DEBUGGER: &str = "/libcudadebugger.so";
/// No more than this is shown of a command line. The JSON has all of it.
const MOST_CHARACTERS: usize = 120;

/// A process, as a report names it.
#[derive(Clone, Default, Serialize)]
pub struct Process {
    pub pid: Option<i32>,
    pub command: Option<Vec<String>>,
}

pub struct Family {
    program: Option<(Pid, Vec<String>)>,
    members: HashMap<Pid, Member>,
    /// A process outside the family never joins it, so it is looked at only once.
    strangers: HashSet<Pid>,
    refreshed: Instant,
}

struct Member {
    stat: Stat,
    /// How many more times to read its map of memory, which is slow and so is done only after its
    /// number of threads has changed.
    looks_due: u8,
    activity: Activity,
}

/// Driver 580 writes no file until it has collected the whole dump, but it loads its debugger
/// library and starts threads when it begins. Another driver might load that library in every
/// process, so there it counts only in one that was seen to use the GPU without it.
#[derive(Clone, PartialEq)]
enum Activity {
    Unknown,
    UsesGpu,
    /// When this was first seen, and the command line then.
    Dumping(Instant, Option<Vec<String>>),
}

#[derive(Clone, Copy)]
struct Stat {
    parent: Option<Pid>,
    threads: u32,
}

impl Family {
    /// Call this before the program starts. Children that we have by then are not its own: a shell
    /// leaves us the `tee` of `2> >(tee log)`, for one.
    pub fn new() -> Self {
        let mut family = Self {
            program: None,
            members: HashMap::new(),
            strangers: HashSet::new(),
            refreshed: Instant::now(),
        };
        let has_children = process::wait(WaitOptions::NOHANG).is_ok();
        if has_children {
            family.refresh();
            family
                .strangers
                .extend(family.members.drain().map(|(id, _)| id));
        }
        family
    }

    pub fn set_program(&mut self, id: Pid, command: &[OsString]) {
        let words = command.iter().map(|it| it.to_string_lossy().into_owned());
        self.program = Some((id, words.collect()));
    }

    pub fn refresh_if_due(&mut self) {
        if self.refreshed.elapsed() >= INTERVAL {
            self.refresh();
        }
    }

    pub fn refresh(&mut self) {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        let (strangers, others): (HashSet<_>, HashSet<_>) =
            ids.partition(|id| self.strangers.contains(id));
        self.strangers = strangers;
        let stats: HashMap<_, _> = others
            .into_iter()
            .filter_map(|id| Some((id, stat(id)?)))
            .collect();

        let (us, mut members) = (process::getpid(), HashMap::new());
        for (&id, &stat) in &stats {
            let parents = iter::successors(stat.parent, |id| stats.get(id)?.parent);
            let line: Vec<_> = parents.take(stats.len()).collect();
            let oldest = line.last().unwrap_or(&id);
            if line.contains(&us) {
                members.insert(id, Member::updated(self.members.remove(&id), id, stat));
            } else if stats.contains_key(oldest) || self.strangers.contains(oldest) {
                // If the oldest ancestor is unknown it has just ended, and the next look will tell.
                self.strangers.insert(id);
            }
        }
        self.members = members;
        self.refreshed = Instant::now();
    }

    pub fn members(&self) -> impl Iterator<Item = Pid> {
        self.members.keys().copied()
    }

    /// The members that started `id`, from its parent on.
    pub fn ancestors(&self, id: Pid) -> impl Iterator<Item = Pid> {
        let parent = |id: &Pid| self.members.get(id)?.stat.parent;
        let line = iter::successors(parent(&id), parent).take(self.members.len());
        line.filter(|it| self.members.contains_key(it))
    }

    /// The members whose driver has been collecting a dump for at least this long.
    pub fn dumping(&self, time: Duration) -> impl Iterator<Item = Pid> {
        let is_dumping = move |member: &Member| matches!(member.activity, Activity::Dumping(since, _) if since.elapsed() >= time);
        let members = self.members.iter().filter(move |(_, it)| is_dumping(it));
        members.map(|(&id, _)| id).filter(|&id| is_alive(id))
    }

    /// Names a process that has just made a dump, and so may be on its way out.
    pub fn identify(&self, id: Option<Pid>) -> Process {
        let Some(id) = id else {
            return Process::default();
        };
        let remembered = || match &self.members.get(&id)?.activity {
            Activity::Dumping(_, command) => command.clone(),
            _ => None,
        };
        let given = || Some(self.program.as_ref().filter(|it| it.0 == id)?.1.clone());
        // The short name outlasts the command line.
        let short = || Some(vec![read(id, "comm")?.trim_end().to_owned()]);
        // In a container of its own, a process has an id that is a stranger's here.
        let is_ours = !self.strangers.contains(&id);
        let command = command_line(id)
            .or_else(remembered)
            .or_else(given)
            .or_else(short);
        Process {
            pid: Some(id.as_raw_pid()),
            command: command.filter(|_| is_ours),
        }
    }
}

impl Member {
    fn updated(before: Option<Self>, id: Pid, stat: Stat) -> Self {
        let (mut looks_due, mut activity) = match before {
            Some(it) if it.stat.threads == stat.threads => (it.looks_due, it.activity),
            Some(it) => (LOOKS, it.activity),
            None => (LOOKS, Activity::Unknown),
        };
        // The driver always has threads of its own.
        if looks_due > 0 && stat.threads > 1 {
            let maps = read(id, "maps").unwrap_or_default();
            let (has_debugger, was_without) =
                (maps.contains(DEBUGGER), activity == Activity::UsesGpu);
            if has_debugger && was_without || maps.contains(&format!("{DEBUGGER}.580.")) {
                activity = Activity::Dumping(Instant::now(), command_line(id));
            } else if !has_debugger && maps.contains("/dev/nvidia-uvm") {
                activity = Activity::UsesGpu;
            }
            looks_due = if activity == Activity::Unknown {
                looks_due - 1
            } else {
                0
            };
        }
        Self {
            stat,
            looks_due,
            activity,
        }
    }
}

pub fn is_alive(id: Pid) -> bool {
    stat(id).is_some()
}

/// Nothing for a process that has ended, whether or not its parent has noticed.
fn stat(id: Pid) -> Option<Stat> {
    let stat = read(id, "stat")?;
    // The name comes before these, and may hold spaces and brackets.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let threads = fields.get(17)?.parse().ok()?;
    // The state is the first thread's, which others can outlive.
    let has_ended = matches!(fields[0], "Z" | "X") && threads <= 1;
    (!has_ended).then_some(Stat {
        parent: Pid::from_raw(fields[1].parse().ok()?),
        threads,
    })
}

fn command_line(id: Pid) -> Option<Vec<String>> {
    let words = read(id, "cmdline").filter(|it| !it.is_empty())?;
    Some(
        words
            .trim_end_matches('\0')
            .split('\0')
            .map(String::from)
            .collect(),
    )
}

fn read(id: Pid, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{}/{file}", id.as_raw_pid())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pid {
            Some(id) => write!(f, "process {id}")?,
            None => write!(f, "an unknown process")?,
        }
        let Some(command) = self.command.as_ref().map(|words| words.join(" ")) else {
            return Ok(());
        };
        write!(f, " ({})", abridged(&command, MOST_CHARACTERS))
    }
}
