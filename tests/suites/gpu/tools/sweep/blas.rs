//! The six routines, each as some `c = alpha * a * b + beta * c`.

use cuda_check::blas::{Handle, Matrix, MatrixMut, Vector, VectorMut};
use cuda_check::{DeviceBuffer, DeviceSlice, DeviceSliceMut, ErrorKind, LaunchConfig, Result};

use super::{GUARD, Kernels, Verdict, boundaries, guard_value, judge};
use crate::support::{Real, device, with_the_whole_gpu};

const MOST: usize = i32::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Routine {
    Gemm,
    Gemv,
    Axpy,
    Scal,
    Dot,
    Nrm2,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    routine: Routine,
    /// `a` is m by k, `b` is k by n, and `c` is m by n.
    mnk: [usize; 3],
    transposed: [bool; 2],
    /// The leading dimensions or strides of `a`, `b` and `c`; 0 for the least.
    steps: [usize; 3],
}

/// An operand's rows and columns after any transposition, and the distances between them.
#[derive(Clone, Copy)]
struct Operand {
    shape: [usize; 2],
    steps: [usize; 2],
    /// Its leading dimension or stride.
    step: usize,
    is_vector: bool,
}

impl Operand {
    fn extent(self) -> usize {
        match self.shape {
            [0, _] | [_, 0] => 0,
            [rows, columns] => (rows - 1) * self.steps[0] + (columns - 1) * self.steps[1] + 1,
        }
    }

    /// The limits that the documentation states.
    fn is_past_the_limits(self) -> bool {
        let extent = if self.is_vector { self.extent() } else { 0 };
        [self.shape[0], self.shape[1], self.step, extent]
            .iter()
            .any(|&it| it > MOST)
    }
}

impl Case {
    fn operands(self) -> [Operand; 3] {
        let [m, n, k] = self.mnk;
        let transposed = [self.transposed[0], self.transposed[1], false];
        let matrices = match self.routine {
            Routine::Gemm => 3,
            Routine::Gemv => 1,
            _ => 0,
        };
        [0, 1, 2].map(|which| {
            let (shape, is_vector) = ([[m, k], [k, n], [m, n]][which], which >= matrices);
            let least = if is_vector {
                1
            } else {
                shape[usize::from(transposed[which])]
            };
            let step = self.steps[which].max(least).max(1);
            let steps = match (is_vector, transposed[which]) {
                (true, _) => [step, step],
                (false, true) => [step, 1],
                (false, false) => [1, step],
            };
            Operand {
                shape,
                steps,
                step,
                is_vector,
            }
        })
    }
}

/// The cases in which some size, stride, leading dimension or extent is about `size`.
fn cases_around(size: usize) -> Vec<Case> {
    use Routine::*;
    let mut cases = Vec::new();
    let mut add = |routine, mnk, transposed, steps| {
        cases.push(Case {
            routine,
            mnk,
            transposed,
            steps,
        })
    };
    let (side, plain) = (size.isqrt() + 1, [false; 2]);
    // A count, and the step at which so many reach `size`.
    let spans = [(3, size / 2), (9, size / 8), (1025, size / 1024)];
    for (len, step) in [(size, 1)].into_iter().chain(spans) {
        add(Axpy, [len, 1, 1], plain, [step, 0, step]);
        add(Scal, [len, 1, 0], plain, [0, 0, step]);
        add(Dot, [1, 1, len], plain, [step, step, 0]);
        add(Nrm2, [0, 1, len], plain, [0, step, 0]);
    }
    add(Gemv, [size, 1, 0], plain, [0; 3]);
    add(Gemm, [size, 1, 0], plain, [0; 3]);
    add(Gemm, [1, size, 0], plain, [0; 3]);
    for flip in [false, true] {
        for [m, k] in [[size, 1], [size, 3], [1, size], [3, size], [side, side]] {
            add(Gemv, [m, 1, k], [flip, false], [0; 3]);
        }
        for mnk in [
            [size, 1, 1],
            [size, 2, 3],
            [1, size, 1],
            [2, size, 3],
            [1, 1, size],
            [side, side, 3],
            [side, 5, side],
            [5, side, side],
        ] {
            add(Gemm, mnk, [flip; 2], [0; 3]);
        }
        for (len, step) in [(3, size)].into_iter().chain(spans) {
            add(Gemv, [len, 1, len], [flip, false], [step, 0, 0]);
            add(Gemv, [len, 1, len], [flip, false], [0, step, step]);
            add(Gemm, [len; 3], [flip, !flip], [step, step, 0]);
            add(Gemm, [len; 3], [flip; 2], [0, 0, step]);
        }
    }
    add(Gemm, [2, 2, size], [true, false], [0; 3]);
    cases
}

fn sweep<T: Real>() -> Result<()> {
    let kernels = Kernels::new()?;
    let blas = Handle::new(&kernels.stream)?;
    let room = device().memory_info()?.free.min(76 << 30) - (1 << 30);
    let mut memory = DeviceBuffer::<T>::zeroed(&kernels.stream, room / size_of::<T>())?;
    let sizes = boundaries(size_of::<T>())
        .into_iter()
        .flat_map(|it| [it - 1, it + 1]);
    let sizes = [1 << 30, 1_500_000_000].into_iter().chain(sizes);
    judge(sizes.flat_map(cases_around).collect(), |&case| {
        let past_the_limits = case.operands().iter().any(|it| it.is_past_the_limits());
        match attempt(case, &kernels, &blas, &mut memory) {
            Err(error) if past_the_limits && error.kind() == ErrorKind::InvalidArgument => {
                Ok(Verdict::Refused)
            }
            verdict => verdict,
        }
    });
    Ok(())
}

fn attempt<T: Real>(
    case: Case,
    kernels: &Kernels,
    blas: &Handle<'_>,
    memory: &mut DeviceBuffer<T>,
) -> Result<Verdict> {
    let (operands, mut end) = (case.operands(), GUARD);
    let starts = operands.map(|operand| {
        let start = end;
        end += operand.extent().next_multiple_of(64) + GUARD;
        start
    });
    if end > memory.len() {
        return Ok(Verdict::DoesNotFit);
    }
    memory.slice_mut(..end)?.fill(guard_value())?;
    let pointers = starts.map(|start| memory.as_raw().wrapping_add(start));
    let described = [0, 1, 2].map(|which| {
        let Operand { shape, steps, .. } = operands[which];
        [
            pointers[which].addr(),
            size_of::<T>(),
            shape[0],
            shape[1],
            steps[0],
            steps[1],
        ]
    });
    let ([m, n, k], [a_step, b_step, c_step]) = (case.mnk, operands.map(|it| it.step));
    // SAFETY: the operands lie apart within `memory`, and nothing else uses them.
    let (a, b, c) = unsafe {
        for (matrix, role) in described.into_iter().zip(*b"abc") {
            kernels.run("write_matrix", (matrix, u64::from(role)))?;
        }
        let (stream, lens) = (
            kernels.stream.as_stream_ref(),
            operands.map(Operand::extent),
        );
        (
            DeviceSlice::from_raw_parts(pointers[0], lens[0], stream),
            DeviceSlice::from_raw_parts(pointers[1], lens[1], stream),
            DeviceSliceMut::from_raw_parts(pointers[2], lens[2], stream),
        )
    };
    let matrix = |data, [rows, columns]: [usize; 2], step, transposed| match transposed {
        true => Matrix::new(data, columns, rows)
            .with_leading_dimension(step)
            .transposed(),
        false => Matrix::new(data, rows, columns).with_leading_dimension(step),
    };
    let (left, x) = (
        matrix(a, [m, k], a_step, case.transposed[0]),
        Vector::strided(b, k, b_step),
    );
    let (alpha, mut beta, mut reduced) = (2.0, 5.0, None);
    match case.routine {
        Routine::Gemm => {
            let right = matrix(b, [k, n], b_step, case.transposed[1]);
            let c = MatrixMut::new(c, m, n).with_leading_dimension(c_step);
            blas.gemm(T::of(alpha), left, right, T::of(beta), c)?;
        }
        Routine::Gemv => blas.gemv(
            T::of(alpha),
            left,
            x,
            T::of(beta),
            VectorMut::strided(c, m, c_step),
        )?,
        Routine::Axpy => {
            let factor = T::of(alpha * b.to_vec()?[0].into());
            beta = 1.0;
            blas.axpy(
                factor,
                Vector::strided(a, m, a_step),
                VectorMut::strided(c, m, c_step),
            )?;
        }
        Routine::Scal => blas.scal(T::of(beta), VectorMut::strided(c, m, c_step))?,
        Routine::Dot => reduced = Some((0, blas.dot(Vector::strided(a, k, a_step), x)?.into())),
        Routine::Nrm2 => reduced = Some((1, blas.nrm2(x)?.into().powi(2))),
    }
    let wrong = match reduced {
        Some((which, found)) => {
            u64::from(reductions(kernels, k)?[which] as f64 != f64::round(found))
        }
        // SAFETY: the kernel reads `c`.
        None => kernels.count(|out| unsafe {
            kernels.run("check_product", (described[2], k, alpha, beta, out))
        })?,
    };
    Ok(Verdict::of(
        wrong,
        kernels.strays(memory, end, m * k + k * n + m * n)?,
    ))
}

/// The dot product, and the square of the norm, of vectors of this length.
fn reductions(kernels: &Kernels, len: usize) -> Result<Vec<u64>> {
    let mut sums = DeviceBuffer::<u64>::zeroed(&kernels.stream, 2)?;
    let (kernel, one) = (
        kernels.module.kernel("reductions")?,
        LaunchConfig::linear(1, 1),
    );
    // SAFETY: the kernel's one thread writes two sums.
    unsafe { kernel.launch(&kernels.stream, one, (len, &mut sums)) }?;
    sums.to_vec()
}

#[test]
#[ignore = "needs a GPU with 80 GB, and nvcc"]
fn single_precision_is_right_within_the_stated_limits() {
    with_the_whole_gpu(sweep::<f32>);
}

#[test]
#[ignore = "needs a GPU with 80 GB, and nvcc"]
fn double_precision_is_right_within_the_stated_limits() {
    with_the_whole_gpu(sweep::<f64>);
}
