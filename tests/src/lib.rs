//! Support shared by the integration tests, the GPU tests and the benchmarks.

pub mod process;
pub mod real;
#[cfg(target_os = "linux")]
pub mod standin;
