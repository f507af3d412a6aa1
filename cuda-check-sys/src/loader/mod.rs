//! Finds and opens CUDA's libraries.

use std::ffi::c_void;
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

/// Why a function could not be called.
#[derive(Clone, Debug)]
pub struct LoadError(Arc<String>);

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for LoadError {}

/// A library that is loaded on first use.
#[derive(Debug)]
pub struct Library {
    name: &'static str,
    files: &'static [(u32, &'static str)],
    loaded: OnceLock<Loaded>,
}

/// A library that has been loaded.
#[derive(Debug)]
pub struct Loaded {
    handle: libloading::Library,
    path: PathBuf,
    major: u32,
}

impl Loaded {
    /// The file that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Library {
    /// Declares a library by its file name under each CUDA major, newest first.
    pub const fn new(name: &'static str, files: &'static [(u32, &'static str)]) -> Self {
        Self {
            name,
            files,
            loaded: OnceLock::new(),
        }
    }

    /// The library, if it has been loaded. Never loads it.
    pub fn loaded(&self) -> Option<&Loaded> {
        self.loaded.get()
    }

    /// Loads the library from `CUDA_CHECK_PATH`, unless it is loaded already.
    pub fn load(&self) -> Result<&Loaded, LoadError> {
        if let Some(loaded) = self.loaded() {
            return Ok(loaded);
        }
        let directories = std::env::var_os("CUDA_CHECK_PATH").unwrap_or_default();
        for directory in std::env::split_paths(&directories) {
            for &(major, file) in self.files {
                let path = directory.join(file);
                // SAFETY: the user named this directory as one that holds CUDA's libraries.
                if let Ok(handle) = unsafe { libloading::Library::new(&path) } {
                    return Ok(self.loaded.get_or_init(|| Loaded {
                        handle,
                        path,
                        major,
                    }));
                }
            }
        }
        Err(LoadError(Arc::new(format!("{} was not found", self.name))))
    }

    pub(crate) fn resolve(
        &self,
        symbol: &'static str,
        majors: &[u32],
    ) -> Result<NonNull<c_void>, LoadError> {
        let loaded = self.load()?;
        // SAFETY: the address is only read here, not called.
        let address = unsafe { loaded.handle.get::<*mut c_void>(symbol) };
        address
            .ok()
            .filter(|_| majors.is_empty() || majors.contains(&loaded.major))
            .and_then(|address| NonNull::new(*address))
            .ok_or_else(|| LoadError(Arc::new(format!("{} has no {symbol}", self.name))))
    }
}
