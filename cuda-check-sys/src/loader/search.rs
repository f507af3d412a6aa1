//! Walks the plan on the real machine until a file opens, and keeps the anchor.

use std::path::PathBuf;

use super::majors::Majors;
use super::plan::{self, Host, Request, Step};
use super::platform::{self, Machine};
use super::sync::{Lock, Slot};
use super::{Attempt, Config, Library, LoadError, Loaded, Reason, Version, failure, open};

/// What the toolkit libraries loaded so far have settled for the rest.
struct Anchor {
    /// The first library's file, whose installation is searched first.
    path: PathBuf,
    majors: Majors,
    /// The library that last narrowed `majors`.
    library: &'static str,
}

static ANCHOR: Slot<Anchor> = Slot::new();

/// Whether some version of `library` is in the process.
pub(super) fn is_in_process(library: &Library) -> bool {
    plan::is_in_process(&Machine, library.releases)
}

/// Finds and opens `library`, for a driver that supports CUDA up to `driver`.
pub(super) fn run(
    library: &Library,
    driver: Option<Version>,
    only_loaded: bool,
    lock: &Lock,
) -> Result<Loaded, LoadError> {
    if !platform::SUPPORTED {
        let (name, os, arch) = (library.name(), std::env::consts::OS, std::env::consts::ARCH);
        return Err(LoadError::plain(format_args!(
            "{name} cannot be loaded: CUDA is unsupported on {os} ({arch})"
        )));
    }
    let config = Config::current();
    let is_driver = library.is_driver();
    let anchor = ANCHOR.get().filter(|_| !is_driver);
    let required = config.major.filter(|_| !is_driver);
    let request = Request {
        releases: library.releases,
        is_driver,
        directories: &config.directories,
        only_loaded: only_loaded || config.only_loaded,
        anchor: anchor.map(|anchor| anchor.path.as_path()),
        allowed: match anchor {
            Some(anchor) => anchor.majors,
            None => required.map_or(Majors::ALL, Majors::only),
        },
        chosen_by: anchor
            .filter(|_| required.is_none())
            .map(|anchor| anchor.library),
        driver,
    };
    let steps = plan::plan(&Machine, &request);
    let mut attempts = Vec::new();
    let Some(mut loaded) = walk(library, &request, &steps, &mut attempts) else {
        plan::add_empty_places(&Machine, &request, &steps, &mut attempts);
        return Err(failure::not_loaded(
            Machine.os(),
            library.name(),
            &request,
            attempts,
        ));
    };
    attempts.append(&mut loaded.passed_over);
    loaded.passed_over = attempts;
    if !is_driver {
        Config::freeze(library.name(), lock);
        let majors = loaded.majors.and(request.allowed);
        if anchor.is_none_or(|anchor| anchor.majors != majors) {
            let path = anchor.map_or(&loaded.path, |anchor| &anchor.path).clone();
            ANCHOR.set(
                Anchor {
                    path,
                    majors,
                    library: library.name(),
                },
                lock,
            );
        }
    }
    Ok(loaded)
}

/// Opens the first usable candidate. `objections` gets one entry for each file that is not used.
fn walk(
    library: &Library,
    request: &Request<'_>,
    steps: &[Step],
    objections: &mut Vec<Attempt>,
) -> Option<Loaded> {
    for candidate in steps.iter().filter_map(Step::file) {
        let flaw = match request.objection(candidate) {
            Some(flaw) => flaw,
            None => match open::open(library, request, candidate) {
                Ok(loaded) => return Some(loaded),
                Err(flaw) => flaw,
            },
        };
        objections.push(Attempt::new(candidate.source, Some(&candidate.path), flaw));
    }
    // A toolkit that the driver cannot run is the last resort. Its calls then fail with CUDA's own
    // "driver too old", which says more than "not found" would.
    for (index, candidate) in steps.iter().filter_map(Step::file).enumerate() {
        let objection = objections.get_mut(index)?;
        if objection.reason() == Reason::DriverTooOld {
            match open::open(library, request, candidate) {
                Ok(loaded) => {
                    objections.remove(index);
                    return Some(loaded);
                }
                Err(flaw) => objection.flaw = flaw,
            }
        }
    }
    None
}
