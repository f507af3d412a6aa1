//! Reports each dump, and then keeps or removes it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::NamedTempFile;

use super::dumps::Dump;
use super::folder::Folder;
use super::note::note;
use super::processes::Process;
use crate::dump::{Fault, Running};
use crate::inspect::Text;
use crate::output::{self, Printable};

pub struct Reporter {
    keep: Option<PathBuf>,
    json: Option<(PathBuf, File)>,
    records: Vec<Record>,
    has_reported: bool,
}

/// What `inspect --json` prints, and whose dump it was.
#[derive(Serialize)]
struct Record {
    process: Process,
    dump: Option<String>,
    error: Option<String>,
    faults: Option<Vec<Fault>>,
    running: Option<Vec<Running>>,
}

impl Reporter {
    /// Tries both places now, since a mistake found after the run could cost its only fault.
    pub fn new(keep: Option<&Path>, json: Option<&Path>) -> Result<Self, String> {
        if let Some(keep) = keep {
            let trial = fs::create_dir_all(keep).and_then(|()| tempfile::tempfile_in(keep));
            trial.map_err(|error| cannot("keep dumps in", keep, error))?;
        }
        let json = json.map(|path| match open_anew(path) {
            Ok(file) => Ok((path.to_owned(), file)),
            Err(error) => Err(cannot("write", path, error)),
        });
        Ok(Self {
            keep: keep.map(Path::to_owned),
            json: json.transpose()?,
            records: Vec::new(),
            has_reported: false,
        })
    }

    pub fn report(&mut self, dump: Dump, folder: &mut Folder) {
        self.has_reported = true;
        let Dump {
            path,
            process,
            outcome,
            ..
        } = dump;
        let mut is_shown = false;
        match &outcome {
            Ok(report) => {
                note(format_args!("the GPU dump of {process} says:"));
                let text = Text(report).to_string();
                is_shown = anstream::stderr().write_all(text.as_bytes()).is_ok();
            }
            Err(refusal) => {
                output::complain(format_args!(
                    "cannot read the GPU dump of {process}: {refusal}"
                ));
                folder.shortage().into_iter().for_each(note);
            }
        }

        // Nothing is removed that the user has not learnt from.
        let is_used = is_shown || outcome.is_ok() && self.json.is_some();
        let kept = match self
            .keep
            .as_ref()
            .map(|keep| (keep, move_into(keep, &path)))
        {
            Some((_, Ok(moved))) => Some(moved),
            None if is_used => {
                // Whatever is left goes with the folder.
                let _ = fs::remove_file(&path);
                None
            }
            unmoved => {
                if let Some((keep, Err(error))) = unmoved {
                    output::complain(cannot("move the dump to", keep, error));
                }
                folder.preserve();
                Some(path)
            }
        };
        if let Some(path) = &kept {
            note(format_args!(
                "the dump is kept as {}",
                Printable(path.display())
            ));
        }
        if self.json.is_some() {
            let error = outcome.as_ref().err().map(ToString::to_string);
            let (faults, running) = outcome.ok().map(|it| (it.faults, it.running)).unzip();
            self.records.push(Record {
                process,
                dump: kept.map(|path| path.to_string_lossy().into_owned()),
                error,
                faults,
                running,
            });
        }
    }

    pub fn has_reported(&self) -> bool {
        self.has_reported
    }

    /// Writes the JSON, and tells whether that went well.
    pub fn finish(self) -> bool {
        let Some((path, mut file)) = self.json else {
            return true;
        };
        let text = output::json(&self.records);
        let written = text.and_then(|text| file.write_all(text.as_bytes()));
        written
            .map_err(|error| output::complain(cannot("write", &path, error)))
            .is_ok()
    }
}

/// Empties the file, unless it is a stream that the program shares, such as `/dev/stdout`.
fn open_anew(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).open(path)?;
    let streams = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
    if file.metadata()?.is_file() && !streams.iter().any(|it| path.starts_with(it)) {
        file.set_len(0)?;
    }
    Ok(file)
}

/// Moves a file into `folder`, which may be on another disk, without replacing any file there.
fn move_into(folder: &Path, file: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let mut copy = NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(file)?, copy.as_file_mut())?;
    let mut target = folder.join(file.file_name().unwrap_or_default());
    // Containers can share a host's name and process ids.
    while let Err(refused) = copy.persist_noclobber(&target) {
        if refused.error.kind() != io::ErrorKind::AlreadyExists {
            return Err(refused.error);
        }
        copy = refused.file;
        target.as_mut_os_string().push(".1");
    }
    let _ = fs::remove_file(file);
    Ok(target)
}

fn cannot(verb: &str, path: &Path, error: io::Error) -> String {
    format!(
        "cannot {verb} {}: {}",
        Printable(path.display()),
        Printable(error)
    )
}
