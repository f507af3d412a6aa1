//! Where the library is found.

use crate::loader::{Library, LibraryFile, Release, VersionQuery};

const VERSION: VersionQuery = VersionQuery::Property("cufftGetProperty");

// cuFFT's own major is one behind CUDA's. It opens the compilers by name when a plan needs them.
const RELEASES: &[Release] = &[
    Release::new(
        13,
        LibraryFile::new("libcufft.so.12", "cufft64_12.dll").in_wheel("cu13"),
    )
    .may_use(&[
        LibraryFile::new("libnvJitLink.so.13", "nvJitLink_130_0.dll").in_wheel("cu13"),
        LibraryFile::new("libnvrtc.so.13", "nvrtc64_130_0.dll").in_wheel("cu13"),
    ])
    .version(VERSION)
    .pip_package("nvidia-cufft"),
    Release::new(
        12,
        LibraryFile::new("libcufft.so.11", "cufft64_11.dll").in_wheel("cufft"),
    )
    .may_use(&[
        LibraryFile::new("libnvJitLink.so.12", "nvJitLink_120_0.dll").in_wheel("nvjitlink"),
        LibraryFile::new("libnvrtc.so.12", "nvrtc64_120_0.dll").in_wheel("cuda_nvrtc"),
    ])
    .version(VERSION)
    .pip_package("nvidia-cufft-cu12"),
    Release::new(
        11,
        LibraryFile::new("libcufft.so.10", "cufft64_10.dll").in_wheel("cufft"),
    )
    .version(VERSION)
    .pip_package("nvidia-cufft-cu11"),
];

/// cuFFT, loaded by the first call.
// SAFETY: these files are NVIDIA's cuFFT, and the query has the signature in its header.
pub static LIBRARY: Library = unsafe { Library::new("cufft", "cufftPlan1d", RELEASES) };
