//! cuda-check in a program whose context, stream and memory are cudarc's. It needs a GPU.
//!
//! `cargo run -p cuda-check-tests --features cudarc --example beside_cudarc`

use std::f64::consts::TAU;
use std::sync::Arc;

use cuda_check::fft::{Plan, R2C};
use cuda_check::sys::driver::CUresult;
use cuda_check::{Complex, DeviceSlice, DeviceSliceMut, ErrorKind, Result, StreamRef, check};
use cudarc::driver::{CudaContext, CudaStream, DevicePtr, DevicePtrMut, DriverError};

const POINTS: usize = 1000;

/// All that it takes to check cudarc's calls: both crates keep the driver's numbers.
fn status(error: DriverError) -> CUresult {
    CUresult(error.0 as i32)
}

fn main() -> Result<()> {
    // cudarc panics where there is no driver, so ask first.
    cuda_check::probe()?;
    let context = check!(CudaContext::new(0).map_err(status))?;

    let stream = check!(context.new_stream().map_err(status))?;
    let bytes = 1 << 50;
    let refused = check!(
        stream.alloc_zeros::<u8>(bytes).map_err(status),
        "asking for a pebibyte"
    );
    let error = refused.expect_err("no GPU has that much memory");
    println!("{error:#}\n");
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert_eq!(error.status(), Some(CUresult::CUDA_ERROR_OUT_OF_MEMORY));

    let signal: Vec<f32> = (0..POINTS).map(|i| (i * i % 17) as f32 - 8.0).collect();
    for (name, stream) in [("own", stream), ("default", context.default_stream())] {
        let difference = relative_difference(&signal, &transform(&stream, &signal)?);
        println!("our FFT on cudarc's {name} stream differs from the CPU's by {difference:.1e}");
        assert!(difference < 1e-5);
    }
    Ok(())
}

/// The spectrum of `signal`, with real and imaginary parts interleaved.
fn transform(stream: &Arc<CudaStream>, signal: &[f32]) -> Result<Vec<f32>> {
    let bins = signal.len() / 2 + 1;
    let input = check!(stream.clone_htod(signal).map_err(status))?;
    let mut output = check!(stream.alloc_zeros::<f32>(2 * bins).map_err(status))?;

    // SAFETY: `stream` keeps the stream and its context alive for longer than this function.
    let ours = unsafe { StreamRef::from_raw(stream.cu_stream().cast()) }?;
    let mut plan = Plan::<R2C<f32>>::borrowing(ours, &[signal.len()], 1)?;
    {
        // cudarc's guards record the use when they are dropped, so they outlive the queueing.
        let (source, _reading) = input.device_ptr(stream);
        let (target, _writing) = output.device_ptr_mut(stream);
        // SAFETY: the guards borrow both allocations, which are initialised, aligned by the driver
        // and this long. cudarc orders their other uses and their release with this stream.
        let (source, target) = unsafe {
            (
                DeviceSlice::from_raw_parts(source as *const f32, signal.len(), ours),
                DeviceSliceMut::from_raw_parts(target as *mut Complex<f32>, bins, ours),
            )
        };
        plan.forward(source, target)?;
    }
    let spectrum = check!(stream.clone_dtoh(&output).map_err(status))?;
    check!(stream.synchronize().map_err(status))?;
    Ok(spectrum)
}

/// The distance of `spectrum` from a direct transform of `signal`, over the length of that.
fn relative_difference(signal: &[f32], spectrum: &[f32]) -> f64 {
    let (mut distance, mut length) = (0.0, 0.0);
    for (bin, got) in spectrum.chunks(2).enumerate() {
        let terms = signal.iter().enumerate().map(|(i, &x)| {
            let angle = -TAU * (bin * i) as f64 / signal.len() as f64;
            Complex::new(angle.cos(), angle.sin()) * f64::from(x)
        });
        let expected: Complex<f64> = terms.sum();
        distance += (expected - Complex::new(f64::from(got[0]), f64::from(got[1]))).norm_sqr();
        length += expected.norm_sqr();
    }
    (distance / length).sqrt()
}
