//! One binary, built with `panic = "abort"`, on whichever runtime the loader finds.
//!
//! `any_cuda VERSION [--gpu]` fails unless it finds that runtime and every other major's
//! `cudaGetDeviceProperties` is refused. With `--gpu`, its own major's must also report as many
//! multiprocessors as the driver does. `any_cuda none` fails unless every call is refused.

use std::error::Error;
use std::ffi::c_int;
use std::process::ExitCode;

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::driver::{self, CUdevice_attribute, CUresult};
use cuda_check::sys::{LoadError, Status};

type Outcome<T> = Result<T, Box<dyn Error>>;
type Query = fn() -> Result<(cudaError_t, c_int), LoadError>;

macro_rules! multiprocessors {
    ($module:ident) => {
        || {
            let mut properties = cudart::$module::cudaDeviceProp::default();
            // SAFETY: `properties` is valid for a write.
            let status = unsafe { cudart::$module::cudaGetDeviceProperties(&mut properties, 0) }?;
            Ok((status, properties.multiProcessorCount))
        }
    };
}

const QUERIES: [(u32, Query); 3] = [
    (11, multiprocessors!(v11)),
    (12, multiprocessors!(v12)),
    (13, multiprocessors!(v13)),
];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match &arguments[..] {
        _ if !cfg!(panic = "abort") => Err("build this with `cargo xtask ci any-cuda`".into()),
        [none] if none == "none" => without_runtime(),
        [version] => with_runtime(version, false),
        [version, flag] if flag == "--gpu" => with_runtime(version, true),
        _ => Err("usage: any_cuda none | any_cuda VERSION [--gpu]".into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("any_cuda: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn without_runtime() -> Outcome<()> {
    println!("no runtime");
    QUERIES.into_iter().try_for_each(expect_refusal)
}

fn with_runtime(expected: &str, needs_gpu: bool) -> Outcome<()> {
    let runtime = cudart::LIBRARY.load()?;
    let version = runtime.version().ok_or("the runtime has no version")?;
    println!("cudart {version} at {}", runtime.path().display());
    if version.to_string() != expected {
        return Err(format!("expected cudart {expected}").into());
    }

    let (own, others): (Vec<_>, Vec<_>) = QUERIES.iter().partition(|it| it.0 == version.major());
    others.into_iter().try_for_each(expect_refusal)?;
    let (major, query) = own.first().ok_or("`QUERIES` lacks this major")?;
    let (status, count) = query()?;
    let name = status.name().ok_or("the status is not in the table")?;
    if !status.is_success() {
        println!("  v{major}: called, {name}");
        return if needs_gpu {
            Err("no usable GPU".into())
        } else {
            Ok(())
        };
    }
    let truth = multiprocessors_by_driver()?;
    println!("  v{major}: {count} multiprocessors; the driver says {truth}");
    if count == truth {
        Ok(())
    } else {
        Err("the counts differ".into())
    }
}

fn expect_refusal((major, query): (u32, Query)) -> Outcome<()> {
    let refusal = query()
        .err()
        .ok_or(format!("v{major}'s function was called"))?;
    println!("  v{major}: {refusal}");
    Ok(())
}

fn multiprocessors_by_driver() -> Outcome<c_int> {
    const ATTRIBUTE: CUdevice_attribute =
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
    let (mut device, mut count) = (0, 0);
    // SAFETY: `device` and `count` are valid for a write.
    let statuses = unsafe {
        [
            driver::cuInit(0)?,
            driver::cuDeviceGet(&mut device, 0)?,
            driver::cuDeviceGetAttribute(&mut count, ATTRIBUTE, device)?,
        ]
    };
    match statuses {
        [
            CUresult::CUDA_SUCCESS,
            CUresult::CUDA_SUCCESS,
            CUresult::CUDA_SUCCESS,
        ] => Ok(count),
        _ => Err(format!("the driver answered {statuses:?}").into()),
    }
}
