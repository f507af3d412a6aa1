//! Walks the plan on the real machine until a file opens, and keeps the anchor.

use std::path::PathBuf;

use super::majors::Majors;
use super::plan::{self, Candidate, Host, Request, Step};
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
    let loaded = walk(library, &request, &steps)
        .map_err(|places| failure::not_loaded(Machine.os(), library.name(), &request, places))?;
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

/// Opens the first usable candidate, or gives the reason for every step.
fn walk(library: &Library, request: &Request<'_>, steps: &[Step]) -> Result<Loaded, Vec<Attempt>> {
    // One entry for each step so far, `None` where there is no file to object to.
    let mut objections: Vec<Option<Attempt>> = Vec::new();
    objections.resize_with(steps.len(), || None);
    // A toolkit that the driver cannot run is the last resort. Its calls then fail with CUDA's own
    // "driver too old", which says more than "not found" would.
    for last_resort in [false, true] {
        let mut found = None;
        for (step, objection) in steps.iter().zip(&mut objections) {
            let Step::File(candidate) = step else {
                continue;
            };
            let Candidate { source, path, .. } = candidate;
            let postponed = objection
                .as_ref()
                .is_some_and(|it| it.reason() == Reason::DriverTooOld);
            let outcome = match request.objection(candidate) {
                _ if last_resort && !postponed => continue,
                Some(flaw) if !last_resort => Err(flaw),
                _ => open::open(library, request, candidate),
            };
            match outcome {
                Ok(loaded) => {
                    *objection = None;
                    found = Some(loaded);
                    break;
                }
                Err(flaw) => *objection = Some(Attempt::new(*source, Some(path), flaw)),
            }
        }
        if let Some(mut loaded) = found {
            let mut passed_over = Vec::new();
            for attempt in objections.into_iter().flatten().chain(loaded.passed_over) {
                passed_over.push(attempt);
            }
            loaded.passed_over = passed_over;
            return Ok(loaded);
        }
    }
    let mut places = Vec::new();
    for (step, objection) in steps.iter().zip(objections) {
        match (step, objection) {
            (_, Some(attempt)) => places.push(attempt),
            (Step::Empty(place), None) => places.push(place.explain(&Machine, request)),
            (Step::File(_), None) => {}
        }
    }
    Err(places)
}
