//! Where the library is found.

use crate::loader::Library;

/// The CUDA runtime, loaded by the first call.
pub static LIBRARY: Library = Library::new(
    "cudart",
    &[
        (13, "libcudart.so.13"),
        (12, "libcudart.so.12"),
        (11, "libcudart.so.11.0"),
    ],
);
