//! A shared library for Python's ctypes, which the GPU tests load beside PyTorch.

use std::ffi::{CString, c_char};
use std::ptr;

use cuda_check::fft::{Plan, R2C};
use cuda_check::sys::{cublas, cudart, cufft, driver};
use cuda_check::{DeviceBuffer, DeviceSlice, Stream, blas, check_or_exit};

/// A line for each library: its path, a tab, and how it was found. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn describe_libraries() -> *const c_char {
    let libraries = [
        &driver::LIBRARY,
        &cudart::LIBRARY,
        &cufft::LIBRARY,
        &cublas::LIBRARY,
    ];
    let lines = libraries.map(|library| {
        let loaded = library.load().unwrap();
        format!("{}\t{}", loaded.path().display(), loaded.source())
    });
    CString::new(lines.join("\n")).unwrap().into_raw()
}

/// Sums the values on the default stream, once with cuFFT and once with cuBLAS.
///
/// # Safety
///
/// `values` is the device address of `len` floats in the current context, which no other stream
/// is writing to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sum_by_fft_and_dot(values: *const f32, len: usize) -> f32 {
    // SAFETY: the caller's promise; the default stream is always valid.
    let sum = || unsafe {
        let stream = Stream::from_raw(ptr::null_mut())?;
        let values = DeviceSlice::from_raw_parts(values, len, stream.as_stream_ref());
        let mut plan = Plan::<R2C<f32>>::new(&stream, &[len], 1)?;
        let mut spectrum = DeviceBuffer::zeroed(&stream, plan.output_len())?;
        plan.forward(values, &mut spectrum)?;
        let ones = DeviceBuffer::from_host(&stream, &vec![1.0; len])?;
        let sum = blas::Handle::new(&stream)?.dot(values, &ones)?;
        cuda_check::ensure!(sum == spectrum.to_vec()?[0].re);
        cuda_check::check_sync!().map(|()| sum)
    };
    check_or_exit!(sum())
}
