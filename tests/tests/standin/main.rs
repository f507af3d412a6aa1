//! cuda-check's public API, used on the simulated machine.

#![cfg(target_os = "linux")]

mod simulation;
