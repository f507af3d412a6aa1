//! A part of cuRAND, loaded at run time. `docs/writing-a-binding.md` walks through it.

#![allow(non_camel_case_types)]

use std::ffi::c_int;

use cuda_check_sys::cudart::cudaStream_t;
use cuda_check_sys::loader::{Library, LibraryFile, Release, VersionQuery};
use cuda_check_sys::{ErrorKind, Status};

const fn release(major: u32, wheel_folder: &'static str, package: &'static str) -> Release {
    let file = LibraryFile::new("libcurand.so.10", "curand64_10.dll").in_wheel(wheel_folder);
    Release::new(major, file)
        .version(VersionQuery::Property("curandGetProperty"))
        .pip_package(package)
}

const RELEASES: &[Release] = &[
    release(13, "cu13", "nvidia-curand"),
    release(12, "curand", "nvidia-curand-cu12"),
    release(11, "curand", "nvidia-curand-cu11"),
];

// SAFETY: these files are NVIDIA's cuRAND, and the query has the signature in its header.
pub static LIBRARY: Library = unsafe { Library::new("curand", "curandCreateGenerator", RELEASES) };

pub type curandGenerator_t = *mut std::ffi::c_void;
pub const CURAND_RNG_PSEUDO_XORWOW: c_int = 101;

cuda_check_sys::functions! {
    LIBRARY;
    pub fn curandCreateGenerator(out: *mut curandGenerator_t, kind: c_int) -> curandStatus_t;
    pub fn curandCreateGeneratorHost(out: *mut curandGenerator_t, kind: c_int) -> curandStatus_t;
    pub fn curandDestroyGenerator(generator: curandGenerator_t) -> curandStatus_t;
    pub fn curandSetStream(generator: curandGenerator_t, stream: cudaStream_t) -> curandStatus_t;
    pub fn curandSetPseudoRandomGeneratorSeed(generator: curandGenerator_t, seed: u64) -> curandStatus_t;
    pub fn curandGenerateUniform(generator: curandGenerator_t, out: *mut f32, n: usize) -> curandStatus_t;
    pub fn curandGenerateNormal(generator: curandGenerator_t, out: *mut f32, n: usize, mean: f32, deviation: f32) -> curandStatus_t;
}

#[repr(transparent)]
#[must_use = "this status may be a failure"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct curandStatus_t(pub c_int);

#[rustfmt::skip]
fn row(code: i32) -> Option<(&'static str, ErrorKind, &'static str)> {
    use ErrorKind::*;
    Some(match code {
        0 => ("CURAND_STATUS_SUCCESS", Other, "the call succeeded"),
        100 => ("CURAND_STATUS_VERSION_MISMATCH", Unavailable, "the program was built for another cuRAND"),
        101 => ("CURAND_STATUS_NOT_INITIALIZED", InvalidArgument, "there is no such generator"),
        102 => ("CURAND_STATUS_ALLOCATION_FAILED", OutOfMemory, "there is no room for the generator's state"),
        103 => ("CURAND_STATUS_TYPE_ERROR", InvalidArgument, "this kind of generator cannot do that"),
        104 => ("CURAND_STATUS_OUT_OF_RANGE", InvalidArgument, "a value is too large or too small"),
        105 => ("CURAND_STATUS_LENGTH_NOT_MULTIPLE", InvalidArgument, "numbers come in groups, and the count splits one"),
        106 => ("CURAND_STATUS_DOUBLE_PRECISION_REQUIRED", Unsupported, "this GPU has no 64-bit floats"),
        201 => ("CURAND_STATUS_LAUNCH_FAILURE", Other, "one of cuRAND's kernels could not run"),
        202 => ("CURAND_STATUS_PREEXISTING_FAILURE", Other, "an earlier failure, perhaps another cuRAND call's, was still pending"),
        203 => ("CURAND_STATUS_INITIALIZATION_FAILED", Unavailable, "cuRAND could not start on a GPU"),
        204 => ("CURAND_STATUS_ARCH_MISMATCH", Unsupported, "this GPU lacks something that the call needs"),
        999 => ("CURAND_STATUS_INTERNAL_ERROR", Other, "cuRAND failed and does not say why"),
        _ => return None,
    })
}

#[rustfmt::skip]
impl Status for curandStatus_t {
    const LIBRARY: &'static str = "curand";

    fn code(self) -> i32 { self.0 }
    fn from_code(code: i32) -> Self { Self(code) }
    fn is_success(self) -> bool { self.0 == 0 }

    fn name(self) -> Option<&'static str> { Some(row(self.0)?.0) }
    fn kind(self) -> ErrorKind { row(self.0).map_or(ErrorKind::Other, |row| row.1) }
    fn description(self) -> Option<&'static str> { Some(row(self.0)?.2) }
    fn may_hide_out_of_memory(self) -> bool { matches!(self.0, 201 | 203 | 999) }
}
