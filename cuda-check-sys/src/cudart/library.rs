//! Where the library is found.

use crate::loader::{Library, RUNTIME_RELEASES};

/// The CUDA runtime, loaded by the first call.
// SAFETY: these files are NVIDIA's runtime, and the query has the signature in its header.
pub static LIBRARY: Library =
    unsafe { Library::new("cudart", "cudaGetLastError", RUNTIME_RELEASES) };
