//! Small pieces of real work, each compared with what the CPU makes of it.

use std::f64::consts::TAU;
use std::fmt::Display;

use cuda_check::blas::{Handle, Matrix, MatrixMut};
use cuda_check::fft::{C2C, Plan};
use cuda_check::sys::loader::Library;
use cuda_check::sys::{cublas, cufft, driver};
use cuda_check::{Complex, DeviceBuffer, Result, Stream};

pub struct Trial {
    pub name: &'static str,
    pub library: &'static Library,
    /// Gives the first difference from the right result, if there is one.
    pub run: fn(&Stream) -> Result<Option<String>>,
}

pub static TRIALS: &[Trial] = &[
    Trial {
        name: "copy",
        library: &driver::LIBRARY,
        run: copy,
    },
    Trial {
        name: "FFT",
        library: &cufft::LIBRARY,
        run: fft,
    },
    Trial {
        name: "gemm",
        library: &cublas::LIBRARY,
        run: gemm,
    },
];

/// To the device, across it, and back.
fn copy(stream: &Stream) -> Result<Option<String>> {
    let sent: Vec<u32> = (1..=1 << 16).collect();
    let first = DeviceBuffer::from_host(stream, &sent)?;
    let mut second = DeviceBuffer::zeroed(stream, sent.len())?;
    second.copy_from(&first)?;
    let received = second.to_vec()?;
    first.close()?;
    second.close()?;
    Ok(mismatch(&received, &sent, |a, b| a == b))
}

/// A pure tone, whose spectrum is a single peak.
fn fft(stream: &Stream) -> Result<Option<String>> {
    const POINTS: usize = 256;
    const TONE: usize = 5;
    let sample = |index| {
        let (sin, cos) = (TAU * (TONE * index) as f64 / POINTS as f64).sin_cos();
        Complex::new(cos as f32, sin as f32)
    };
    let signal: Vec<_> = (0..POINTS).map(sample).collect();
    let mut expected = [Complex::new(0.0, 0.0); POINTS];
    expected[TONE].re = POINTS as f32;

    let mut plan = Plan::<C2C<f32>>::new(stream, &[POINTS], 1)?;
    let mut data = DeviceBuffer::from_host(stream, &signal)?;
    plan.forward_in_place(&mut data)?;
    let spectrum = data.to_vec()?;
    data.close()?;
    plan.close()?;
    // Rounding in `f32` leaves errors near 0.0001.
    Ok(mismatch(&spectrum, &expected, |a, b| {
        (a - b).norm_sqr().sqrt() < 0.01
    }))
}

/// Small whole numbers, so that the product is exact in any precision that cuBLAS may pick.
fn gemm(stream: &Stream) -> Result<Option<String>> {
    const M: usize = 48;
    const N: usize = 32;
    const K: usize = 40;
    let cycle = |len, period| {
        (0..len)
            .map(|index| (index % period + 1) as f32)
            .collect::<Vec<_>>()
    };
    let (a, b) = (cycle(M * K, 7), cycle(K * N, 3));
    let element = |index| {
        (0..K)
            .map(|k| a[index % M + k * M] * b[k + index / M * K])
            .sum()
    };
    let expected: Vec<f32> = (0..M * N).map(element).collect();

    let blas = Handle::new(stream)?;
    let (a, b) = (
        DeviceBuffer::from_host(stream, &a)?,
        DeviceBuffer::from_host(stream, &b)?,
    );
    let mut c = DeviceBuffer::zeroed(stream, M * N)?;
    blas.gemm(
        1.0,
        Matrix::new(&a, M, K),
        Matrix::new(&b, K, N),
        0.0,
        MatrixMut::new(&mut c, M, N),
    )?;
    let product = c.to_vec()?;
    [a, b, c].into_iter().try_for_each(DeviceBuffer::close)?;
    blas.close()?;
    Ok(mismatch(&product, &expected, |a, b| a == b))
}

fn mismatch<T: Display>(
    actual: &[T],
    expected: &[T],
    agree: impl Fn(&T, &T) -> bool,
) -> Option<String> {
    let mut pairs = actual.iter().zip(expected).enumerate();
    let (index, (actual, expected)) =
        pairs.find(|(_, (actual, expected))| !agree(actual, expected))?;
    Some(format!("element {index} is {actual}, not {expected}"))
}
