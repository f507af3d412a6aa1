//! Where the library is found.

use crate::loader::{Library, LibraryFile, Release, VersionQuery};

/// One file serves every major, and no major is ever refused for the driver.
const RELEASES: &[Release] = &[
    Release::new(13, LibraryFile::new("libcuda.so.1", "nvcuda.dll"))
        .version(VersionQuery::Cuda("cuDriverGetVersion")),
];

/// The CUDA driver, loaded by the first call of any library.
// SAFETY: this file is NVIDIA's driver, and the query has the signature in its header.
pub static LIBRARY: Library = unsafe { Library::new("driver", "cuInit", RELEASES) };
