//! A tour of cuda-check: `cargo run --example tour`.
//!
//! With a GPU it runs an FFT and a matrix product, verifies both, and provokes one failure in each
//! library. Without one it shows reports from the built-in tables, and where it looked for CUDA.

use std::f32::consts::TAU;
use std::ptr;

use cuda_check::blas::{Handle, Matrix, MatrixMut};
use cuda_check::fft::{Plan, R2C};
use cuda_check::sys::cublas::{self, cublasOperation_t, cublasStatus_t};
use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::cufft::{self, cufftResult, cufftType};
use cuda_check::sys::driver;
use cuda_check::{Complex, Device, DeviceBuffer, Error, ErrorKind, Result, Stream, check, ensure};

fn main() -> Result<()> {
    match cuda_check::probe().and_then(|_| with_a_gpu()) {
        Err(why) if why.kind() == ErrorKind::Unavailable => without_a_gpu(&why),
        result => result,
    }
}

fn without_a_gpu(why: &Error) -> Result<()> {
    println!("CUDA cannot be used here, so these reports come from the built-in tables.");
    show(check!(cudaError_t::cudaErrorIllegalAddress))?;
    show(check!(
        cufftResult::CUFFT_INVALID_SIZE,
        "planning {} points",
        0
    ))?;
    show(check!(cublasStatus_t::CUBLAS_STATUS_INVALID_VALUE))?;
    println!("\nThis is what was looked for:\n\n{why:#}");
    Ok(())
}

fn with_a_gpu() -> Result<()> {
    for library in [
        &driver::LIBRARY,
        &cudart::LIBRARY,
        &cufft::LIBRARY,
        &cublas::LIBRARY,
    ] {
        let loaded = library.load()?;
        let version = loaded
            .version()
            .map_or("?".into(), |version| version.to_string());
        println!(
            "{:6} {version:5} {}",
            library.name(),
            loaded.path().display()
        );
    }
    let device = Device::new(0)?;
    println!("{}: {}\n", device.name()?, device.memory_info()?);

    let stream = Stream::new(device)?;
    let blas = Handle::new(&stream)?;
    fft(&stream)?;
    gemm(&stream, &blas)?;
    failures(&stream, &blas)
}

fn fft(stream: &Stream) -> Result<()> {
    const N: usize = 1000;
    let signal = samples(N);
    let mut plan = Plan::<R2C<f32>>::new(stream, &[N], 1)?;
    let mut spectrum = DeviceBuffer::zeroed(stream, plan.output_len())?;
    plan.forward(&DeviceBuffer::from_host(stream, &signal)?, &mut spectrum)?;

    let differences = spectrum
        .to_vec()?
        .into_iter()
        .enumerate()
        .map(|(k, found)| {
            let terms = signal.iter().enumerate().map(|(j, x)| {
                let (sin, cos) = (-TAU * (j * k % N) as f32 / N as f32).sin_cos();
                Complex::new(cos, sin) * x
            });
            (found - terms.sum::<Complex<f32>>()).norm_sqr().sqrt()
        });
    verify("FFT of 1000 points", differences)
}

fn gemm(stream: &Stream, blas: &Handle) -> Result<()> {
    const N: usize = 64;
    let host = samples(N * N);
    let a = DeviceBuffer::from_host(stream, &host)?;
    let mut product = DeviceBuffer::zeroed(stream, N * N)?;
    let a = Matrix::new(&a, N, N);
    blas.gemm(1.0, a, a, 0.0, MatrixMut::new(&mut product, N, N))?;

    let differences = product
        .to_vec()?
        .into_iter()
        .enumerate()
        .map(|(index, found)| {
            let (row, column) = (index % N, index / N);
            let terms = (0..N).map(|k| host[k * N + row] * host[column * N + k]);
            (found - terms.sum::<f32>()).abs()
        });
    verify("64x64 gemm", differences)
}

/// Raw calls, since the safe handles would refuse these arguments before CUDA saw them.
fn failures(stream: &Stream, blas: &Handle) -> Result<()> {
    println!("\nOne failure in each library:");
    let buffer = DeviceBuffer::<f32>::zeroed(stream, 3 * 16)?;
    let [a, b, c] = [0, 16, 32].map(|offset| buffer.as_raw().wrapping_add(offset));
    let (h, op) = (blas.as_raw(), cublasOperation_t::CUBLAS_OP_N);
    let (mut memory, mut plan, n) = (ptr::null_mut(), 0, 0);
    // SAFETY: every pointer is valid, and the buffer holds three 4x4 matrices.
    unsafe {
        show(check!(cudart::cudaMalloc(&mut memory, 1 << 50)))?;
        show(check!(
            cufft::cufftPlan1d(&mut plan, n, cufftType::CUFFT_C2C, 1),
            "planning {n} points"
        ))?;
        show(check!(cublas::cublasSgemm(
            h, op, op, 4, 4, 4, &1.0, a, 1, b, 4, &0.0, c, 4
        )))
    }
}

fn samples(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i * i % 17) as f32 / 17.0 - 0.5).collect()
}

fn verify(what: &str, differences: impl Iterator<Item = f32>) -> Result<()> {
    let worst = differences.max_by(f32::total_cmp).unwrap_or(f32::NAN);
    ensure!(worst < 1e-3, "{what} differs from the CPU by {worst}");
    println!("{what}: within {worst:.0e} of the CPU");
    Ok(())
}

fn show(result: Result<()>) -> Result<()> {
    let Err(error) = result else {
        return Err(Error::new(ErrorKind::Other, "this call was meant to fail"));
    };
    println!("\n{error:#}");
    Ok(())
}
