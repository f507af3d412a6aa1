//! Support shared by the integration tests, the GPU tests and the benchmarks.

pub mod process;
