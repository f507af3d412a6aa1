//! The CUDA driver: all of [`CUresult`], and the functions that `cuda-check` needs.
//!
//! Each function has its plain C name and is bound to one symbol, whatever the driver's version:
//! [`cuMemAlloc`] always calls `cuMemAlloc_v2`, and [`cuCtxCreate`] always `cuCtxCreate_v2`.
//! [`CUstream`] and [`CUevent`] are the runtime's `cudaStream_t` and `cudaEvent_t`.

#[allow(unsafe_code)]
mod generated;
#[allow(unsafe_code)]
mod status;

pub use generated::*;

pub use crate::loader::library::DRIVER as LIBRARY;
