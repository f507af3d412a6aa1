//! Where the library is found.

use crate::loader::Library;

/// cuBLAS, loaded by the first call.
pub static LIBRARY: Library = Library::new(
    "cublas",
    &[
        (13, "libcublas.so.13"),
        (12, "libcublas.so.12"),
        (11, "libcublas.so.11"),
    ],
);
