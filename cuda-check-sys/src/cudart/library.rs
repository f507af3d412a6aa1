//! Where the library is found.

use crate::loader::{Library, LibraryFile, Release, Version, VersionQuery};

const VERSION: VersionQuery = VersionQuery::Cuda("cudaRuntimeGetVersion");

const RELEASES: &[Release] = &[
    Release::new(
        13,
        LibraryFile::new("libcudart.so.13", "cudart64_13.dll").in_wheel("cu13"),
    )
    .version(VERSION)
    .pip_package("nvidia-cuda-runtime"),
    Release::new(
        12,
        LibraryFile::new("libcudart.so.12", "cudart64_12.dll").in_wheel("cuda_runtime"),
    )
    .version(VERSION)
    .pip_package("nvidia-cuda-runtime-cu12"),
    // In CUDA 11 `cudaRuntimeGetVersion` initialises the driver, which would break a later fork.
    // `cudaLaunchKernelExC` came with 11.8, the last of that major.
    Release::new(
        11,
        LibraryFile::new("libcudart.so.11.0", "cudart64_110.dll").in_wheel("cuda_runtime"),
    )
    .version(VersionQuery::Exports(
        "cudaLaunchKernelExC",
        Version::new(11, 8),
    ))
    .pip_package("nvidia-cuda-runtime-cu11"),
];

/// The CUDA runtime, loaded by the first call.
// SAFETY: these files are NVIDIA's runtime, and the query has the signature in its header.
pub static LIBRARY: Library = unsafe { Library::new("cudart", "cudaGetLastError", RELEASES) };
