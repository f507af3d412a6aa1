//! BLAS and FFTs around the sizes at which a 32-bit index or byte offset wraps.
//!
//! Operands lie between guard values, which are NaN: reading one spoils the result, and writing one
//! is counted. A case that does not fit the GPU is counted apart; 80 GB holds most of them.

mod blas;
mod fft;

use std::collections::BTreeMap;
use std::fmt::Debug;

use cuda_check::{DeviceBuffer, KernelArgs, LaunchConfig, Module, Result, Stream};

use crate::support::{Built, own_architecture, stream};

/// The guard values on each side of an operand.
const GUARD: usize = 1 << 18;

/// 2^30, 2^31 and 2^32, as a number of elements and as the bytes of elements of `size` bytes.
fn boundaries(size: usize) -> Vec<usize> {
    let mut all: Vec<usize> = (30..=32)
        .flat_map(|power| [1 << power, (1 << power) / size])
        .collect();
    all.sort_by(|a, b| b.cmp(a));
    all.dedup();
    all
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Right,
    Refused,
    DoesNotFit,
    Wrong(String),
}

impl Verdict {
    fn of(wrong: u64, strays: u64) -> Self {
        match (wrong, strays) {
            (0, 0) => Self::Right,
            _ => Self::Wrong(format!("{wrong} wrong values, {strays} guards changed")),
        }
    }
}

/// Tries every case, prints how many had each verdict, and fails if any was wrong.
fn judge<C: Debug>(cases: Vec<C>, mut test: impl FnMut(&C) -> Result<Verdict>) {
    let mut counts = BTreeMap::<Verdict, usize>::new();
    for case in &cases {
        let verdict = test(case).unwrap_or_else(|error| panic!("{case:?}: {error:#}"));
        if let Verdict::Wrong(how) = &verdict {
            println!("{case:?}: {how}");
        }
        *counts.entry(verdict).or_default() += 1;
    }
    println!("{counts:?}");
    assert!(!counts.keys().any(|it| matches!(it, Verdict::Wrong(_))));
    assert!(counts[&Verdict::Right] > cases.len() / 2);
}

/// The kernels of `sweep.cu`.
struct Kernels {
    module: Module,
    stream: Stream,
}

impl Kernels {
    fn new() -> Result<Self> {
        let options = format!("-cubin {}", own_architecture()?);
        let module = Built::new(include_str!("../../../../cuda/sweep.cu"), &options).module()?;
        let stream = stream();
        Ok(Self { module, stream })
    }

    /// # Safety
    ///
    /// The arguments are the kernel's, and describe memory of this stream.
    unsafe fn run(&self, name: &str, arguments: impl KernelArgs) -> Result<()> {
        let config = LaunchConfig::new([4096, 1, 1], [256, 1, 1]);
        let kernel = self.module.kernel(name)?;
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(&self.stream, config, arguments) }
    }

    /// What `launch` adds to the counter at the address that it is given.
    fn count(&self, launch: impl FnOnce(usize) -> Result<()>) -> Result<u64> {
        let counter = DeviceBuffer::<u64>::zeroed(&self.stream, 1)?;
        launch(counter.as_raw().addr())?;
        Ok(counter.to_vec()?[0])
    }

    /// How far the numbers that are not guard values, among the first `len` of `memory`, are from
    /// `expected`.
    fn strays<T: bytemuck::Pod>(
        &self,
        memory: &DeviceBuffer<T>,
        len: usize,
        expected: usize,
    ) -> Result<u64> {
        let (address, size) = (memory.as_raw().addr(), size_of::<T>());
        assert!(len <= memory.len());
        // SAFETY: the kernel reads `len` elements.
        let found =
            self.count(|out| unsafe { self.run("count_values", (address, size, len, out)) })?;
        Ok(found.abs_diff(expected as u64))
    }
}

fn guard_value<T: bytemuck::Pod>() -> T {
    bytemuck::pod_read_unaligned(&[0xff; 8][..size_of::<T>()])
}
