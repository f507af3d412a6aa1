//! What a binding says about its library.

use super::Version;
use super::majors::Majors;
use super::os::Os;

/// One shared library's file name on each platform, and its folder in NVIDIA's pip wheels.
#[derive(Clone, Copy, Debug)]
pub struct LibraryFile {
    linux: &'static str,
    windows: &'static str,
    pub(super) wheel_folder: Option<&'static str>,
}

impl LibraryFile {
    /// A file by its versioned names, such as `libcufft.so.11` and `cufft64_11.dll`.
    ///
    /// An empty name says that the platform has no such file.
    pub const fn new(linux: &'static str, windows: &'static str) -> Self {
        Self {
            linux,
            windows,
            wheel_folder: None,
        }
    }

    /// The folder under `site-packages/nvidia` that holds it: `cufft` up to CUDA 12, then `cu13`.
    #[must_use]
    pub const fn in_wheel(mut self, folder: &'static str) -> Self {
        self.wheel_folder = Some(folder);
        self
    }

    #[inline]
    pub(super) fn name(&self, os: Os) -> &'static str {
        if os == Os::Windows {
            self.windows
        } else {
            self.linux
        }
    }
}

/// How to learn a library's version. A function named here must not initialise the driver.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum VersionQuery {
    /// A function like `cufftGetProperty`, `int f(libraryPropertyType, int *)`, that gives the
    /// library's own version.
    Property(&'static str),
    /// A function like `cudaRuntimeGetVersion`, `int f(int *)`, that gives a CUDA version as
    /// `1000 * major + 10 * minor`. A file that answers with another major is passed over.
    Cuda(&'static str),
    /// Nothing is called: a file that exports this symbol has this version.
    Exports(&'static str, Version),
}

/// A library as one CUDA major ships it.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    pub(super) major: u32,
    pub(super) file: LibraryFile,
    pub(super) needs: &'static [LibraryFile],
    pub(super) may_use: &'static [LibraryFile],
    pub(super) version: Option<VersionQuery>,
    pub(super) pip_package: Option<&'static str>,
}

impl Release {
    /// The library's file under CUDA `major`.
    ///
    /// Majors may share a file name, as they do `libcurand.so.10`. A file's major is then told by
    /// its wheel folder and by the CUDA runtime installed beside it.
    pub const fn new(major: u32, file: LibraryFile) -> Self {
        Self {
            major,
            file,
            needs: &[],
            may_use: &[],
            version: None,
            pip_package: None,
        }
    }

    /// Libraries that it links and that must come from its own installation. They are opened
    /// before it, in this order, so that no other copy is picked in their place.
    #[must_use]
    pub const fn needs(mut self, files: &'static [LibraryFile]) -> Self {
        self.needs = files;
        self
    }

    /// Libraries that it should take from its own installation if that has them. Each is opened
    /// before it, unless its run path leads to that copy anyway. The rest are left to the system.
    #[must_use]
    pub const fn may_use(mut self, files: &'static [LibraryFile]) -> Self {
        self.may_use = files;
        self
    }

    /// Where [`Loaded::version`](super::Loaded::version) comes from.
    #[must_use]
    pub const fn version(mut self, query: VersionQuery) -> Self {
        self.version = Some(query);
        self
    }

    /// The pip package that an error recommends when the library is missing.
    #[must_use]
    pub const fn pip_package(mut self, name: &'static str) -> Self {
        self.pip_package = Some(name);
        self
    }
}

/// A library's name in reports, a function that every version of it exports, and its releases.
pub(super) struct Declaration {
    pub name: &'static str,
    pub marker: &'static str,
    pub releases: &'static [Release],
    pub is_driver: bool,
}

/// The majors that `releases` cover.
pub(super) fn majors_of(releases: &[Release]) -> Majors {
    releases
        .iter()
        .fold(Majors::NONE, |set, release| set.with(release.major))
}

/// The newest of `releases` whose major is among `majors`.
pub(super) fn newest_of(releases: &[Release], majors: Majors) -> Option<&Release> {
    let major = majors_of(releases).and(majors).newest()?;
    releases.iter().find(|release| release.major == major)
}

/// What the file names of all versions share: `libcufft.so` or `cufft64_`.
pub(super) fn stem(name: &str) -> &str {
    let end = name
        .find(".so")
        .map(|at| at + 3)
        .or_else(|| Some(name.find('_')? + 1));
    end.and_then(|end| name.get(..end)).unwrap_or(name)
}
