//! Where the library is found.

use crate::loader::Library;

/// The CUDA driver, loaded by the first call.
pub static LIBRARY: Library = Library::new("driver", &[(13, "libcuda.so.1")]);
