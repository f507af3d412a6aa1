//! Seventeen names for a runtime function that succeeds without a driver. Each has a symbol of its
//! own in a crate apart from its caller, as the different functions that a program calls do.

use std::ffi::c_int;

use cuda_check::sys::cudart::{LIBRARY, cudaError_t};

macro_rules! names {
    ($($name:ident)*) => {
        cuda_check::sys::functions! {
            LIBRARY;
            $(pub fn $name(version: *mut c_int) -> cudaError_t as "cudaRuntimeGetVersion";)*
        }
    };
}

names!(f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16);
