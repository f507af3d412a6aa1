//! One error type for CUDA, cuFFT and cuBLAS.

pub use cuda_check_sys as sys;
pub use cuda_check_sys::{ErrorKind, LoadError, Status};
