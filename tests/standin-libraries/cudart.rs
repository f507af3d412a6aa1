//! A stand-in for the CUDA runtime. Each copy of the file has its own last error.

#![allow(non_snake_case)]

mod abi;
mod link;

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use abi::{Code, Out, VERSION};
use link::driver;

thread_local! {
    static LAST: Cell<i32> = const { Cell::new(0) };
}

const GENERIC: i32 = 304;

fn call(name: &'static str, body: impl FnOnce() -> Result<(), i32>) -> i32 {
    let code = link::call(name, GENERIC, body);
    if !matches!(code, 0 | 600) {
        LAST.set(code);
    }
    code
}

/// A call that first creates a context if the thread has none.
fn in_context(name: &'static str, body: impl FnOnce() -> Result<(), i32>) -> i32 {
    call(name, || link::context().and_then(|_| body()))
}

fn last_error(name: &'static str, read: impl FnOnce() -> i32) -> i32 {
    link::call(name, GENERIC, || {
        if link::driver_version()? / 1000 < VERSION / 1000 {
            return Err(35);
        }
        Err(read())
    })
}

/// A test that fails this call makes it return null.
fn text(name: &'static str, code: i32, pick: fn(Code) -> &'static CStr) -> *const c_char {
    match link::call(name, GENERIC, || Ok(())) {
        0 => abi::describe(code)
            .map_or(c"unrecognized error code", pick)
            .as_ptr(),
        _ => std::ptr::null(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> i32 {
    last_error("cudaGetLastError", || LAST.take())
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> i32 {
    last_error("cudaPeekAtLastError", || LAST.get())
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(code: i32) -> *const c_char {
    text("cudaGetErrorName", code, |code| code.runtime)
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(code: i32) -> *const c_char {
    text("cudaGetErrorString", code, |code| code.text)
}

#[unsafe(no_mangle)]
extern "C" fn cudaRuntimeGetVersion(version: Out<i32>) -> i32 {
    call("cudaRuntimeGetVersion", || {
        if VERSION < 12000 && link::driver_version()? == 0 {
            return Err(35);
        }
        version.set(VERSION)
    })
}

/// The loader tells 11.8 by this export. No test launches through it, so it answers "not supported".
#[unsafe(no_mangle)]
extern "C" fn cudaLaunchKernelExC(_config: usize, _kernel: usize, _arguments: usize) -> i32 {
    call("cudaLaunchKernelExC", || Err(801))
}

#[unsafe(no_mangle)]
extern "C" fn cudaDriverGetVersion(version: Out<i32>) -> i32 {
    call("cudaDriverGetVersion", || {
        version.set(link::driver_version()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetDeviceCount(count: usize) -> i32 {
    call("cudaGetDeviceCount", || {
        link::start()?;
        driver!(cuDeviceGetCount(count => usize))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaDeviceGetAttribute(value: usize, attribute: i32, device: i32) -> i32 {
    call("cudaDeviceGetAttribute", || {
        link::start()?;
        driver!(cuDeviceGetAttribute(value => usize, attribute => i32, device => i32))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaSetDevice(device: i32) -> i32 {
    call("cudaSetDevice", || link::select(device).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetDevice(device: Out<i32>) -> i32 {
    call("cudaGetDevice", || device.set(link::current_device()?))
}

#[unsafe(no_mangle)]
extern "C" fn cudaDeviceReset() -> i32 {
    call("cudaDeviceReset", || {
        let device = link::current_device()?;
        driver!(cuDevicePrimaryCtxReset_v2(device => i32))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaFree(address: usize) -> i32 {
    in_context("cudaFree", || driver!(cuMemFree_v2(address => usize)))
}

#[unsafe(no_mangle)]
extern "C" fn cudaMalloc(address: Out<usize>, bytes: usize) -> i32 {
    in_context("cudaMalloc", || match bytes {
        0 => address.set(0),
        _ => address.set(link::allocate(bytes)?),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaMemcpy(to: usize, from: usize, bytes: usize, _kind: i32) -> i32 {
    in_context("cudaMemcpy", || {
        driver!(cuMemcpyAsync(to => usize, from => usize, bytes => usize, 0 => usize))?;
        driver!(cuStreamSynchronize(0 => usize))
    })
}

/// Defines functions that need a context and then are one call of the driver.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) = $target:ident $arguments:tt;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> i32 {
            in_context(stringify!($name), || driver!($target $arguments))
        }
    )*};
}

forward! {
    cudaDeviceSynchronize() = cuCtxSynchronize();
    cudaDeviceGetLimit(value: usize, limit: i32) = cuCtxGetLimit(value => usize, limit => i32);
    cudaMemGetInfo(free: usize, total: usize) = cuMemGetInfo_v2(free => usize, total => usize);
    cudaMemset(to: usize, value: i32, bytes: usize) =
        cuMemsetD8Async(to => usize, value as u8 => u8, bytes => usize, 0 => usize);
    cudaMemsetAsync(to: usize, value: i32, bytes: usize, stream: usize) =
        cuMemsetD8Async(to => usize, value as u8 => u8, bytes => usize, stream => usize);
    cudaStreamCreate(stream: usize) = cuStreamCreate(stream => usize, 0 => u32);
    cudaStreamCreateWithFlags(stream: usize, flags: u32) =
        cuStreamCreate(stream => usize, flags => u32);
    cudaStreamDestroy(stream: usize) = cuStreamDestroy_v2(stream => usize);
    cudaStreamSynchronize(stream: usize) = cuStreamSynchronize(stream => usize);
    cudaStreamQuery(stream: usize) = cuStreamQuery(stream => usize);
    cudaStreamIsCapturing(stream: usize, status: usize) =
        cuStreamIsCapturing(stream => usize, status => usize);
    cudaEventQuery(event: usize) = cuEventQuery(event => usize);
}
