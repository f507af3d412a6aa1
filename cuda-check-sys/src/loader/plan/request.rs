//! What a search is asked for, and the files that may answer it.

use std::path::{Path, PathBuf};

use crate::loader::attempt::Flaw;
use crate::loader::majors::Majors;
use crate::loader::{Release, Source, Version};

/// What is looked for, and under which constraints.
pub(in crate::loader) struct Request<'a> {
    pub releases: &'static [Release],
    pub is_driver: bool,
    /// The directories that the program set.
    pub directories: &'a [PathBuf],
    pub only_loaded: bool,
    /// The file of the first toolkit library that was loaded.
    pub anchor: Option<&'a Path>,
    pub allowed: Majors,
    /// The library that settled `allowed`, unless the program did.
    pub chosen_by: Option<&'static str>,
    pub driver: Option<Version>,
}

impl Request<'_> {
    /// The majors that the driver can run. Without a driver, none is worse than another.
    pub fn runnable(&self) -> Majors {
        self.driver
            .map_or(Majors::ALL, |driver| Majors::up_to(driver.major()))
    }

    /// What speaks against a candidate's major.
    pub fn objection(&self, candidate: &Candidate) -> Option<Flaw> {
        let (majors, allowed) = (candidate.majors, self.allowed);
        if !majors.meets(allowed) {
            return Some(match self.chosen_by {
                Some(other) => flaw!(
                    OtherMajor,
                    "is for CUDA {majors}, but {other} was loaded from CUDA {allowed}"
                ),
                None => flaw!(
                    OtherMajor,
                    "is for CUDA {majors}, but the program requires CUDA {allowed}"
                ),
            });
        }
        // A copy in the process is what the rest of the program uses, runnable or not.
        let fits =
            majors.and(allowed).meets(self.runnable()) || candidate.source == Source::AlreadyLoaded;
        let driver = self.driver.filter(|_| !fits)?;
        Some(flaw!(
            DriverTooOld,
            "is for CUDA {majors}, but the driver supports only CUDA {driver}"
        ))
    }
}

/// A file with the right name.
pub(in crate::loader) struct Candidate {
    pub source: Source,
    pub path: PathBuf,
    /// The majors that it may belong to. Never empty.
    pub majors: Majors,
}
