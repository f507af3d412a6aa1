//! Opens a library after the dependencies of its own installation.

use std::path::{Path, PathBuf};

use super::attempt::Flaw;
use super::builtin::DRIVER_FILE;
use super::plan::{self, Candidate, Host, Request};
use super::platform::{self, Contents, Machine, OpenLibrary};
use super::{Attempt, LibraryFile, Reason, Release};

/// What opening one candidate has brought in. Dropping it closes that again.
#[derive(Default)]
pub(super) struct Dependencies {
    pub modules: Vec<OpenLibrary>,
    /// The installation's own copies that cannot be used, because another is in the process.
    pub displaced: Vec<Attempt>,
}

enum Located {
    /// A checked file of the candidate's installation, yet to be opened.
    Own(PathBuf, Contents),
    /// The installation's copy, or the only one, is in the process.
    Loaded,
    /// This file of some other installation is in the process.
    Other(PathBuf),
}

impl Dependencies {
    pub fn open(
        &mut self,
        request: &Request<'_>,
        candidate: &Candidate,
        release: &Release,
        contents: &Contents,
    ) -> Result<OpenLibrary, Flaw> {
        let (mut needed, mut intruder) = (Vec::new(), None);
        for file in release
            .needs
            .iter()
            .filter(|file| contents.may_link(file.name(Machine.os())))
        {
            match self.locate(request, candidate, file)? {
                Located::Own(path, contents) => needed.push((path, contents)),
                Located::Other(path) => intruder = Some(path),
                Located::Loaded => {}
            }
        }
        for file in release.may_use {
            // NVRTC takes longer to open than cuFFT itself, and most programs never need it.
            if let Ok(Located::Own(own, own_contents)) = self.locate(request, candidate, file)
                && !contents.finds_by_itself(&candidate.path, &own)
            {
                self.modules
                    .extend(open_file(request, &own, &own_contents, &[]).ok());
            }
        }
        for (path, contents) in &needed {
            let module = open_file(request, path, contents, &[]);
            self.modules
                .push(module.map_err(|flaw| flaw.of_dependency(path))?);
        }
        open_file(request, &candidate.path, contents, release.may_use).map_err(
            |flaw| match intruder {
                Some(other) if flaw.reason == Reason::Refused => flaw!(
                    Conflict,
                    "does not work with {}, which was loaded before its own copy: it {}",
                    other.display(),
                    flaw.text
                ),
                _ => flaw,
            },
        )
    }

    fn locate(
        &mut self,
        request: &Request<'_>,
        candidate: &Candidate,
        file: &LibraryFile,
    ) -> Result<Located, Flaw> {
        let name = file.name(Machine.os());
        let own = plan::dependency(&Machine, request, candidate, file);
        let Some(other) = Machine.in_process(name, false) else {
            let own =
                own.ok_or_else(|| flaw!(Dependency, "needs {name}, which its installation lacks"))?;
            let contents =
                platform::inspect(&own, name, None).map_err(|flaw| flaw.of_dependency(&own))?;
            return Ok(Located::Own(own, contents));
        };
        self.modules.extend(OpenLibrary::in_process(&other));
        let Some(own) = own.filter(|own| Machine.real_path(own) != Machine.real_path(&other))
        else {
            return Ok(Located::Loaded);
        };
        let flaw = flaw!(
            Conflict,
            "is displaced by {}, which was loaded first",
            other.display()
        );
        self.displaced
            .push(Attempt::new(candidate.source, Some(&own), flaw));
        Ok(Located::Other(other))
    }
}

fn open_file(
    request: &Request<'_>,
    path: &Path,
    contents: &Contents,
    may_use: &[LibraryFile],
) -> Result<OpenLibrary, Flaw> {
    refuse_traps(request, path, contents, may_use)?;
    OpenLibrary::open(path)
}

/// Refuses a library that would bring a fatally damaged file in: one that it links, one that it
/// `may_use`, or the driver, which every toolkit library opens by name.
pub(super) fn refuse_traps(
    request: &Request<'_>,
    path: &Path,
    contents: &Contents,
    may_use: &[LibraryFile],
) -> Result<(), Flaw> {
    let driver = (!request.is_driver).then_some(&DRIVER_FILE);
    let names: Vec<&str> = may_use
        .iter()
        .chain(driver)
        .map(|file| file.name(Machine.os()))
        .collect();
    platform::refuse_traps(path, contents, &names)
}
