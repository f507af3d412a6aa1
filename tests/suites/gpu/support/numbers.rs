//! Random data in both precisions, and its comparison with a reference in `f64`.

use cuda_check::{blas, fft};
use fastrand::Rng;

pub trait Real:
    blas::Scalar<Real = Self> + fft::Precision + Into<f64> + PartialEq + std::fmt::Debug
{
    /// The error allowed, as a fraction of the largest expected value.
    const TOLERANCE: f64;

    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const TOLERANCE: f64 = 2e-5;

    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const TOLERANCE: f64 = 1e-12;

    fn of(value: f64) -> Self {
        value
    }
}

/// Values between -1 and 1.
pub fn random_values<T: Real>(rng: &mut Rng, len: usize) -> Vec<T> {
    (0..len).map(|_| T::of(rng.f64() * 2.0 - 1.0)).collect()
}

#[track_caller]
pub fn assert_close<T: Real>(found: &[T], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let scale = expected.iter().fold(1.0, |most, it| it.abs().max(most));
    for (index, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found.into() - expected).abs() <= T::TOLERANCE * scale,
            "element {index} is {found:?}, not {expected}"
        );
    }
}
