//! A library's declaration and its state: loaded once, by whichever thread comes first.

use std::ffi::c_void;
use std::fmt;
use std::ptr::{self, NonNull};

use super::majors::Majors;
use super::sync::{Lock, Slot};
use super::{Config, LoadError, Loaded, Release, failure, search};

static TOOLKIT: Slot<&'static Loaded> = Slot::new();

/// The first library to be loaded whose CUDA major is known. All others are of that major.
///
/// Asking each library instead would link its declaration into programs that never call it.
pub fn toolkit() -> Option<&'static Loaded> {
    TOOLKIT.get().copied()
}

/// A library that is found and loaded on first use.
///
/// One `static` gives another of NVIDIA's libraries the same search as this crate's own.
/// [`functions!`](crate::functions) declares its functions.
///
/// ```
/// use cuda_check_sys::loader::{Library, LibraryFile, Release, VersionQuery};
///
/// const fn release(major: u32, wheel_folder: &'static str) -> Release {
///     let file = LibraryFile::new("libcurand.so.10", "curand64_10.dll").in_wheel(wheel_folder);
///     Release::new(major, file).version(VersionQuery::Property("curandGetProperty"))
/// }
///
/// // SAFETY: these files are cuRAND, and `curandGetProperty` has the signature of a property query.
/// static CURAND: Library = unsafe {
///     Library::new(
///         "curand",
///         "curandCreateGenerator",
///         &[release(13, "cu13"), release(12, "curand"), release(11, "curand")],
///     )
/// };
///
/// assert!(CURAND.loaded().is_none());
/// ```
pub struct Library {
    name: &'static str,
    pub(super) marker: &'static str,
    pub(super) releases: &'static [Release],
    /// Set first, and seen only by the thread that is loading.
    opened: Slot<Loaded>,
    loaded: Slot<Loaded>,
    last_failure: Slot<LoadError>,
}

impl Library {
    /// Declares a library by its name in reports and its release for each CUDA major.
    ///
    /// `marker` is a function that every version exports. A file without it is a look-alike.
    ///
    /// # Safety
    ///
    /// Loading runs a library's initialisers and its [`VersionQuery`](super::VersionQuery). The
    /// files that `releases` name must be libraries that are sound to load at any time, and each
    /// query's function must have the signature that its variant describes.
    pub const unsafe fn new(
        name: &'static str,
        marker: &'static str,
        releases: &'static [Release],
    ) -> Self {
        Self {
            name,
            marker,
            releases,
            opened: Slot::new(),
            loaded: Slot::new(),
            last_failure: Slot::new(),
        }
    }

    /// The name in reports: `driver`, `cudart`, `cufft` or `cublas` for this crate's own.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The library, if it has been loaded. One atomic load; it never loads the library.
    #[inline]
    pub fn loaded(&self) -> Option<&Loaded> {
        self.loaded.get()
    }

    /// Finds and loads the library, unless it is loaded already.
    ///
    /// A toolkit library loads the driver first, if there is one, without initialising it.
    ///
    /// # Errors
    ///
    /// If no usable copy is found. The next call searches again.
    #[inline]
    pub fn load(&self) -> Result<&Loaded, LoadError> {
        match self.loaded() {
            Some(loaded) => Ok(loaded),
            None => self.load_first(),
        }
    }

    /// The library if it is loaded, or else a copy that is in the process already.
    ///
    /// It never brings a new file in.
    #[doc(hidden)]
    pub fn adopt(&self) -> Option<&Loaded> {
        if self.loaded().is_some() || !search::is_in_process(self) {
            return self.loaded();
        }
        let Some(lock) = Lock::acquire() else {
            return self.opened.get();
        };
        self.find(true, &lock).ok()
    }

    /// Why the last search failed, if the library is still not loaded. It never searches.
    #[doc(hidden)]
    pub fn last_failure(&self) -> Option<&LoadError> {
        self.last_failure.get().filter(|_| self.loaded().is_none())
    }

    /// The address of `symbol`, if the library belongs to one of `majors` or that is empty.
    pub(crate) fn resolve(
        &self,
        symbol: &'static str,
        majors: &[u32],
    ) -> Result<NonNull<c_void>, LoadError> {
        let loaded = self.load()?;
        // Where the file's major is uncertain, the signature must hold for every possibility.
        let declared = Majors::of(majors);
        if !majors.is_empty() && !self.is_driver() && loaded.majors.and(declared) != loaded.majors {
            return Err(failure::wrong_major(loaded, symbol, declared));
        }
        let address = loaded.module.symbol(symbol);
        address.ok_or_else(|| failure::missing_symbol(self.name, loaded, symbol))
    }

    pub(super) fn is_driver(&self) -> bool {
        ptr::eq(self, &crate::driver::LIBRARY)
    }

    #[cold]
    fn load_first(&self) -> Result<&Loaded, LoadError> {
        let Some(lock) = Lock::acquire() else {
            return self.opened.get().ok_or_else(|| {
                let name = self.name;
                LoadError::plain(format_args!(
                    "{name} was called by a library that is being loaded"
                ))
            });
        };
        let loaded = self.find(false, &lock)?;
        Config::freeze(self.name, &lock);
        Ok(loaded)
    }

    /// The one place where a library becomes loaded.
    fn find(&self, only_loaded: bool, lock: &Lock) -> Result<&Loaded, LoadError> {
        if let Some(loaded) = self.loaded() {
            return Ok(loaded);
        }
        // The driver's version picks the major. Once it is in the process, the toolkit's own
        // request for it by name gets this copy, even from a directory off the loader's path.
        let driver = match self.is_driver() {
            true => None,
            false => crate::driver::LIBRARY.find(only_loaded, lock).ok(),
        };
        let loaded = match search::run(self, driver.and_then(Loaded::version), only_loaded, lock) {
            Ok(loaded) => self.opened.set(loaded, lock),
            Err(error) => {
                // Slots never free, so a failure that repeats is stored once.
                if !only_loaded
                    && self.last_failure.get().map(LoadError::line) != Some(error.line())
                {
                    self.last_failure.set(error.clone(), lock);
                }
                return Err(error);
            }
        };
        if self.is_driver() && !loaded.is_stub {
            // Other threads are still waiting, so no call can come before this. Driver functions
            // that this thread calls meanwhile are served from `opened`.
            crate::driver_log::attach(&|symbol| loaded.module.symbol(symbol));
        }
        if TOOLKIT.get().is_none() && loaded.cuda_major().is_some() {
            TOOLKIT.set(loaded, lock);
        }
        self.loaded.copy_from(&self.opened, lock);
        Ok(loaded)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library")
            .field("name", &self.name)
            .field("loaded", &self.loaded())
            .finish_non_exhaustive()
    }
}
