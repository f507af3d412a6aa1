//! cuda-check's public API, used on the simulated machine.
//!
//! `UPDATE_EXPECT=1` rewrites the files in `snapshots`.

#![cfg(target_os = "linux")]

mod allocations;
mod raw;
mod support;

mod blas;
mod buffers;
mod capture;
mod checks;
mod driver_log;
mod exit;
mod failing_calls;
mod faults;
mod fft;
mod kernels;
mod modes;
mod release;
mod reporting;
mod reset;
mod simulation;
mod streams;
mod trace;
mod warnings;
