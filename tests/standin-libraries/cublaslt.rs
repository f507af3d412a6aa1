//! A stand-in for cuBLASLt, which is here because cuBLAS links it.

#![allow(non_snake_case)]

mod abi;

use abi::{Out, VERSION};

#[unsafe(no_mangle)]
extern "C" fn cublasLtGetVersion() -> usize {
    let (major, minor) = (VERSION / 1000, VERSION % 1000 / 10);
    (major * 10_000 + minor * 100 + 2) as usize
}

#[unsafe(no_mangle)]
extern "C" fn cublasLtGetProperty(property: i32, value: Out<i32>) -> i32 {
    let parts = [VERSION / 1000, VERSION % 1000 / 10, 2];
    match parts.get(property as usize) {
        Some(&part) if value.set(part).is_ok() => 0,
        _ => 7,
    }
}
