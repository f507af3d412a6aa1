//! The private folder in which the driver puts dumps and pipes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, Permissions};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{self, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::Pid;
use tempfile::TempDir;

use crate::output::Printable;

/// With less than this free, a dump may not have fitted.
const AMPLE_BYTES: u64 = 1 << 20;

pub struct Folder {
    directory: TempDir,
    /// Wakes us when a file appears. A user may have no instance left, and then we merely poll.
    events: Option<OwnedFd>,
}

/// A file that the driver made.
pub struct Entry {
    pub path: PathBuf,
    pub process: Option<Pid>,
}

impl Folder {
    pub fn new() -> Result<Self, String> {
        let parent = Some(env::temp_dir()).filter(|it| !it.as_os_str().is_empty());
        let parent = parent.unwrap_or_else(|| "/tmp".into());
        let mut builder = tempfile::Builder::new();
        let builder = builder
            .prefix("cuda-check-")
            .permissions(Permissions::from_mode(0o700));
        // The program may change its working directory.
        let directory = path::absolute(&parent).and_then(|parent| builder.tempdir_in(parent));
        let directory = directory.map_err(|error| {
            let (parent, cause) = (Printable(parent.display()), error.kind());
            format!("cannot make a folder for dumps in {parent}: {cause}. TMPDIR chooses the place")
        })?;
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let wanted = WatchFlags::CREATE | WatchFlags::CLOSE_WRITE;
        let events = events.filter(|it| inotify::add_watch(it, directory.path(), wanted).is_ok());
        Ok(Self { directory, events })
    }

    /// The driver fills in the host's name, the process's id and the time.
    pub fn dump_template(&self) -> OsString {
        self.template("core.%h.%p.%t")
    }

    pub fn pipe_template(&self) -> OsString {
        self.template("pipe.%p")
    }

    fn template(&self, name: &str) -> OsString {
        let parts = self
            .directory
            .path()
            .as_os_str()
            .as_bytes()
            .split(|&it| it == b'%');
        let escaped = parts.collect::<Vec<_>>().join(&b"%%"[..]);
        PathBuf::from(OsString::from_vec(escaped)).join(name).into()
    }

    /// Readable if the folder has changed since [`Self::dumps`] was last called.
    pub fn events(&self) -> Option<BorrowedFd<'_>> {
        self.events.as_ref().map(AsFd::as_fd)
    }

    pub fn dumps(&self) -> Vec<Entry> {
        if let Some(events) = &self.events {
            while rustix::io::read(events, &mut [0; 4096]).is_ok() {}
        }
        self.entries(fs::FileType::is_file, 1)
    }

    pub fn pipes(&self) -> Vec<Entry> {
        self.entries(FileTypeExt::is_fifo, 0)
    }

    /// `place` is how many parts of a name follow the process's id. A host's name may have dots.
    fn entries(&self, is_wanted: fn(&fs::FileType) -> bool, place: usize) -> Vec<Entry> {
        let process = |name: &OsStr| {
            let name = name.to_string_lossy();
            let id = name.rsplit('.').nth(place)?.parse::<u32>().ok()?;
            Pid::from_raw(id.try_into().ok()?)
        };
        let entry = |file: DirEntry| Entry {
            process: process(&file.file_name()),
            path: file.path(),
        };
        let files = fs::read_dir(self.directory.path())
            .into_iter()
            .flatten()
            .flatten();
        let files = files.filter(|file| file.file_type().is_ok_and(|it| is_wanted(&it)));
        files.map(entry).collect()
    }

    /// Advice, if the disk is nearly full.
    pub fn shortage(&self) -> Option<String> {
        let disk = rustix::fs::statvfs(self.directory.path()).ok()?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Some file systems do not count their space.
        let is_full = disk.f_blocks > 0 && free < AMPLE_BYTES;
        let parent = Printable(self.directory.path().parent()?.display());
        is_full
            .then(|| format!("the disk that holds {parent} is full: set TMPDIR to one with room"))
    }

    /// Leaves the folder in place when this is dropped.
    pub fn preserve(&mut self) {
        self.directory.disable_cleanup(true);
    }
}
