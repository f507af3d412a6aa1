//! Opens one candidate: checks its files, opens its dependencies and then it, and asks its version.
//!
//! The first library of a name in the process serves every later request for that name. So all
//! that can be judged from the files is judged before any is opened, and a candidate that fails
//! after that is closed again, with its dependencies.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use super::attempt::Flaw;
use super::declaration::{Declaration, newest_of};
use super::dependencies::{self, Dependencies};
use super::majors::Majors;
use super::plan::{Candidate, Host, Request};
use super::platform::{self, Machine, OpenLibrary};
use super::{Loaded, Reason, Source, Version, VersionQuery};

/// `CUDA_ERROR_STUB_LIBRARY`.
const STUB_STATUS: c_int = 34;

pub(super) fn open(
    library: &Declaration,
    request: &Request<'_>,
    candidate: &Candidate,
) -> Result<Loaded, Flaw> {
    let path = candidate.path.as_path();
    let preferred = candidate
        .majors
        .prefer(request.allowed)
        .prefer(request.runnable());
    let release = newest_of(library.releases, preferred)
        .ok_or_else(|| flaw!(UnknownVersion, "is not a supported version"))?;
    let in_process = candidate.source == Source::AlreadyLoaded;
    let inspection = platform::inspect(path, release.file.name(Machine.os()), Some(library.marker));

    let mut dependencies = Dependencies::default();
    let module = match inspection {
        // A toolkit stub prints when it is called, so it is not even asked for its version.
        Err(flaw) if !in_process || (flaw.reason == Reason::Stub && !request.is_driver) => {
            return Err(flaw);
        }
        Ok(contents) if !in_process => dependencies.open(request, candidate, release, &contents)?,
        // What is mapped counts, whatever has happened to the file since.
        inspection => {
            dependencies::refuse_traps(request, path, &inspection.unwrap_or_default(), &[])?;
            OpenLibrary::in_process(path).ok_or_else(|| flaw!(Absent, "has been unloaded"))?
        }
    };

    if module.symbol(library.marker).is_none() {
        return Err(flaw!(
            LookAlike,
            "is some other library: it has no {}",
            library.marker
        ));
    }
    let answer = release
        .version
        .map_or(Ok(None), |query| ask_version(&module, query));
    let is_stub = request.is_driver && answer == Err(STUB_STATUS);
    if is_stub && !in_process {
        return Err(Flaw::stub());
    }
    let version = answer.unwrap_or(None);
    let mut majors = candidate.majors;
    if request.is_driver {
        majors = Majors::ALL;
    } else if let (Some(VersionQuery::Cuda(_)), Some(version)) = (release.version, version) {
        majors = majors.and(Majors::only(version.major()));
        if !majors.meets(request.allowed) {
            return Err(flaw!(LookAlike, "is really version {version}"));
        }
    }
    Ok(Loaded {
        module,
        process: std::process::id(),
        _dependencies: dependencies.modules,
        path: path.to_path_buf(),
        source: candidate.source,
        majors,
        version,
        is_stub,
        passed_over: dependencies.displaced,
    })
}

/// The version, `None` if the library has no way to tell it, or the status of a query that failed.
fn ask_version(module: &OpenLibrary, query: VersionQuery) -> Result<Option<Version>, c_int> {
    type Property = unsafe extern "system" fn(c_int, *mut c_int) -> c_int;
    type Cuda = unsafe extern "system" fn(*mut c_int) -> c_int;

    let (VersionQuery::Property(symbol)
    | VersionQuery::Cuda(symbol)
    | VersionQuery::Exports(symbol, _)) = query;
    let Some(address) = module.symbol(symbol).map(ptr::NonNull::as_ptr) else {
        return Ok(None);
    };
    let (mut major, mut minor) = (0, 0);
    let status = match query {
        VersionQuery::Exports(_, version) => return Ok(Some(version)),
        // SAFETY: the caller of `Library::new` vouched for the signature, and the results are
        // valid for writes. Properties 0 and 1 are the major and the minor version.
        VersionQuery::Property(_) => unsafe {
            let property = mem::transmute::<*mut c_void, Property>(address);
            property(0, &mut major) | property(1, &mut minor)
        },
        VersionQuery::Cuda(_) => {
            let mut packed = 0;
            // SAFETY: the caller of `Library::new` vouched for the signature, and `packed` is
            // valid for a write.
            let status = unsafe { mem::transmute::<*mut c_void, Cuda>(address)(&mut packed) };
            (major, minor) = (packed / 1000, packed % 1000 / 10);
            status
        }
    };
    match (status, u32::try_from(major), u32::try_from(minor)) {
        (0, Ok(major @ 1..), Ok(minor)) => Ok(Some(Version::new(major, minor))),
        (0, ..) => Ok(None),
        _ => Err(status),
    }
}
