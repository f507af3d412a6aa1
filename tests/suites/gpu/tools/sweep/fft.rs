//! Transforms of one to three dimensions, and batches of small ones.

use cuda_check::fft::{C2C, C2R, Plan, R2C};
use cuda_check::sys::cufft::cufftResult;
use cuda_check::{DeviceBuffer, DeviceSliceMut, ErrorKind, Pod, Result};

use super::{GUARD, Kernels, Verdict, boundaries, guard_value, judge};
use crate::support::{Real, with_the_whole_gpu};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Complex to complex, in place, which lets the largest sizes fit.
    Complex,
    FromReal,
    ToReal,
}

#[derive(Debug)]
struct Case {
    kind: Kind,
    dimensions: Vec<usize>,
    batch: usize,
}

/// The cases whose points, over the whole batch, are `size` or a little more or fewer.
fn cases_around(size: usize) -> Vec<Case> {
    let shapes = [
        (vec![size], 1),
        (vec![size / 8 * 9], 1),
        (vec![1024], size / 1024 + 1),
        (vec![1000], size / 1000),
        (vec![3], size / 3 + 1),
        (vec![257], size / 257 + 1),
        (vec![size / 4], 5),
        (vec![size >> 15, 36_000], 1),
        (vec![size / 8, 9], 1),
        (vec![size >> 20, 1024, 1080], 1),
    ];
    let of_shape = |(dimensions, batch): (Vec<usize>, usize)| {
        [Kind::Complex, Kind::FromReal, Kind::ToReal].map(|kind| Case {
            kind,
            dimensions: dimensions.clone(),
            batch,
        })
    };
    shapes.into_iter().flat_map(of_shape).collect()
}

fn sweep<T: Real>() -> Result<()> {
    let kernels = Kernels::new()?;
    let mut sizes = [boundaries(size_of::<T>()), boundaries(2 * size_of::<T>())].concat();
    sizes.sort_by(|a, b| b.cmp(a));
    sizes.dedup();
    judge(sizes.into_iter().flat_map(cases_around).collect(), |case| {
        let verdict = attempt::<T>(case, &kernels);
        // The pool gives its memory back at a wait.
        kernels.stream.synchronize()?;
        match verdict {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(Verdict::DoesNotFit),
            Err(error) if error.status() == Some(cufftResult::CUFFT_INVALID_SIZE) => {
                Ok(Verdict::Refused)
            }
            verdict => verdict,
        }
    });
    Ok(())
}

fn attempt<T: Real>(case: &Case, kernels: &Kernels) -> Result<Verdict> {
    let Case {
        kind,
        ref dimensions,
        batch,
    } = *case;
    let mut n = [1; 3];
    n[3 - dimensions.len()..].copy_from_slice(dimensions);
    // In real numbers: the signal, then the spectrum unless it takes the signal's place.
    let rows = batch * n[0] * n[1];
    let lens = match kind {
        Kind::Complex => [2 * rows * n[2], 0],
        _ => [rows * n[2], 2 * rows * (n[2] / 2 + 1)],
    };
    let second = if kind == Kind::Complex {
        GUARD
    } else {
        lens[0].next_multiple_of(64) + 2 * GUARD
    };
    let (stream, end) = (
        &kernels.stream,
        second.max(GUARD + lens[0]) + lens[1] + GUARD,
    );
    let mut memory = DeviceBuffer::<T>::zeroed(stream, end)?;
    memory.fill(guard_value())?;
    let starts = [GUARD, second].map(|start| memory.as_raw().wrapping_add(start));
    let side = |is_spectrum: bool| {
        let (address, half) = (
            starts[usize::from(is_spectrum)].addr(),
            kind != Kind::Complex,
        );
        [
            address,
            size_of::<T>(),
            n[0],
            n[1],
            n[2],
            batch,
            is_spectrum.into(),
            half.into(),
        ]
    };
    let from_spectrum = kind == Kind::ToReal;
    // SAFETY: each side lies within `memory` with the length that its shape needs, apart from any
    // other that is borrowed with it.
    let wrong = unsafe {
        kernels.run("fft_side", (side(from_spectrum), 0_usize))?;
        let (signal, spectrum) = ((starts[0], lens[0]), (starts[1], lens[1]));
        match kind {
            Kind::Complex => Plan::<C2C<T>>::new(stream, dimensions, batch)?
                .forward_in_place(view(signal, kernels))?,
            Kind::FromReal => Plan::<R2C<T>>::new(stream, dimensions, batch)?
                .forward(view(signal, kernels), view(spectrum, kernels))?,
            Kind::ToReal => Plan::<C2R<T>>::new(stream, dimensions, batch)?
                .inverse(view(spectrum, kernels), view(signal, kernels))?,
        }
        kernels.count(|out| kernels.run("fft_side", (side(!from_spectrum), out)))?
    };
    Ok(Verdict::of(
        wrong,
        kernels.strays(&memory, end, lens[0] + lens[1])?,
    ))
}

/// # Safety
///
/// The `len` numbers at `start` are of the stream of `kernels`, and are not otherwise borrowed.
unsafe fn view<T, U: Pod>(
    (start, len): (*mut T, usize),
    kernels: &Kernels,
) -> DeviceSliceMut<'_, U> {
    let len = len * size_of::<T>() / size_of::<U>();
    // SAFETY: the caller's promise.
    unsafe { DeviceSliceMut::from_raw_parts(start.cast(), len, kernels.stream.as_stream_ref()) }
}

#[test]
#[ignore = "needs a GPU with 80 GB, and nvcc"]
fn single_precision_is_right_or_refused() {
    with_the_whole_gpu(sweep::<f32>);
}

#[test]
#[ignore = "needs a GPU with 80 GB, and nvcc"]
fn double_precision_is_right_or_refused() {
    with_the_whole_gpu(sweep::<f64>);
}
