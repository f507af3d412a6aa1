//! Where the library is found.

use crate::loader::Library;

/// cuFFT, loaded by the first call.
pub static LIBRARY: Library = Library::new(
    "cufft",
    &[
        (13, "libcufft.so.12"),
        (12, "libcufft.so.11"),
        (11, "libcufft.so.10"),
    ],
);
