//! The routines against plain loops. All of an output's memory is compared, gaps included.

use cuda_check::blas::{Handle, Matrix, MatrixMut, Vector, VectorMut};
use cuda_check::{DeviceBuffer, Result, Stream};
use fastrand::Rng;

use crate::support::{Real, assert_close, for_all, leak_free, random_values, stream};

const SEEDS: u64 = 60;

struct Case<'a> {
    stream: &'a Stream,
    blas: &'a Handle<'static>,
    rng: Rng,
}

/// Random values as a matrix. A vector is a matrix of one row, whose `leading` is the stride.
struct Operand<T> {
    buffer: DeviceBuffer<T>,
    host: Vec<f64>,
    /// Where the matrix starts, so that it is often not aligned for wide loads.
    offset: usize,
    stored: (usize, usize),
    leading: usize,
    transposed: bool,
}

impl Case<'_> {
    fn size(&mut self) -> usize {
        match self.rng.u8(..8) {
            0 => 0,
            1 => 1,
            2 => [2, 3, 31, 64, 127, 128][self.rng.usize(..6)],
            _ => self.rng.usize(2..80),
        }
    }

    fn length(&mut self) -> usize {
        self.size() * [1, 1, 97][self.rng.usize(..3)]
    }

    fn scalar<T: Real>(&mut self) -> T {
        T::of([0.0, 1.0, -0.5, 1.75][self.rng.usize(..4)])
    }

    fn matrix<T: Real>(
        &mut self,
        rows: usize,
        columns: usize,
        transposed: bool,
    ) -> Result<Operand<T>> {
        let stored = if transposed {
            (columns, rows)
        } else {
            (rows, columns)
        };
        let (offset, leading) = (self.rng.usize(..3), stored.0.max(1) + self.rng.usize(..3));
        // The buffer ends with the last element, so compute-sanitizer sees any access past it.
        let len = match stored {
            (0, _) | (_, 0) => 0,
            (rows, columns) => (columns - 1) * leading + rows,
        };
        let values = random_values::<T>(&mut self.rng, offset + len);
        Ok(Operand {
            buffer: DeviceBuffer::from_host(self.stream, &values)?,
            host: values.into_iter().map(T::into).collect(),
            offset,
            stored,
            leading,
            transposed,
        })
    }

    fn factor<T: Real>(&mut self, rows: usize, columns: usize) -> Result<Operand<T>> {
        let transposed = self.rng.bool();
        self.matrix(rows, columns, transposed)
    }

    fn vector<T: Real>(&mut self, len: usize) -> Result<Operand<T>> {
        self.matrix(1, len, false)
    }
}

impl<T: Real> Operand<T> {
    fn at(&mut self, row: usize, column: usize) -> &mut f64 {
        let (row, column) = if self.transposed {
            (column, row)
        } else {
            (row, column)
        };
        &mut self.host[self.offset + column * self.leading + row]
    }

    fn matrix(&self) -> Result<Matrix<'_, T>> {
        let matrix = Matrix::new(
            self.buffer.slice(self.offset..)?,
            self.stored.0,
            self.stored.1,
        );
        let matrix = matrix.with_leading_dimension(self.leading);
        Ok(if self.transposed {
            matrix.transposed()
        } else {
            matrix
        })
    }

    fn matrix_mut(&mut self) -> Result<MatrixMut<'_, T>> {
        let matrix = MatrixMut::new(
            self.buffer.slice_mut(self.offset..)?,
            self.stored.0,
            self.stored.1,
        );
        Ok(matrix.with_leading_dimension(self.leading))
    }

    fn vector(&self) -> Result<Vector<'_, T>> {
        Ok(Vector::strided(
            self.buffer.slice(self.offset..)?,
            self.stored.1,
            self.leading,
        ))
    }

    fn vector_mut(&mut self) -> Result<VectorMut<'_, T>> {
        Ok(VectorMut::strided(
            self.buffer.slice_mut(self.offset..)?,
            self.stored.1,
            self.leading,
        ))
    }
}

fn assert_as_on_the_host<T: Real>(operands: &[Operand<T>]) -> Result<()> {
    for operand in operands {
        assert_close(&operand.buffer.to_vec()?, &operand.host);
    }
    Ok(())
}

fn gemm<T: Real>(case: &mut Case) -> Result<()> {
    let (m, n, k) = (case.size(), case.size(), case.size());
    let (alpha, beta) = (case.scalar::<T>(), case.scalar::<T>());
    let (mut a, mut b, mut c) = (
        case.factor(m, k)?,
        case.factor(k, n)?,
        case.matrix(m, n, false)?,
    );
    case.blas
        .gemm(alpha, a.matrix()?, b.matrix()?, beta, c.matrix_mut()?)?;
    for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
        let sum: f64 = (0..k).map(|l| *a.at(i, l) * *b.at(l, j)).sum();
        *c.at(i, j) = alpha.into() * sum + beta.into() * *c.at(i, j);
    }
    assert_as_on_the_host(&[c, a, b])
}

fn gemv<T: Real>(case: &mut Case) -> Result<()> {
    let (m, n) = (case.size(), case.size());
    gemv_of_shape::<T>(case, m, n)
}

fn gemv_without_columns<T: Real>(case: &mut Case) -> Result<()> {
    let m = case.size();
    gemv_of_shape::<T>(case, m, 0)
}

fn gemv_of_shape<T: Real>(case: &mut Case, m: usize, n: usize) -> Result<()> {
    let (alpha, beta) = (case.scalar::<T>(), case.scalar::<T>());
    let (mut a, mut x, mut y) = (case.factor(m, n)?, case.vector(n)?, case.vector(m)?);
    case.blas
        .gemv(alpha, a.matrix()?, x.vector()?, beta, y.vector_mut()?)?;
    for i in 0..m {
        let sum: f64 = (0..n).map(|j| *a.at(i, j) * *x.at(0, j)).sum();
        *y.at(0, i) = alpha.into() * sum + beta.into() * *y.at(0, i);
    }
    assert_as_on_the_host(&[y, a, x])
}

fn axpy<T: Real>(case: &mut Case) -> Result<()> {
    let (n, alpha) = (case.length(), case.scalar::<T>());
    let (mut x, mut y) = (case.vector(n)?, case.vector(n)?);
    case.blas.axpy(alpha, x.vector()?, y.vector_mut()?)?;
    (0..n).for_each(|i| *y.at(0, i) += alpha.into() * *x.at(0, i));
    assert_as_on_the_host(&[y, x])
}

fn scal<T: Real>(case: &mut Case) -> Result<()> {
    let (n, alpha) = (case.length(), case.scalar::<T>());
    let mut x = case.vector(n)?;
    case.blas.scal(alpha, x.vector_mut()?)?;
    (0..n).for_each(|i| *x.at(0, i) *= alpha.into());
    assert_as_on_the_host(&[x])
}

fn dot<T: Real>(case: &mut Case) -> Result<()> {
    let n = case.length();
    let (mut x, mut y) = (case.vector::<T>(n)?, case.vector(n)?);
    let product = case.blas.dot(x.vector()?, y.vector()?)?;
    assert_close(
        &[product],
        &[(0..n).map(|i| *x.at(0, i) * *y.at(0, i)).sum()],
    );
    assert_as_on_the_host(&[x, y])
}

fn nrm2<T: Real>(case: &mut Case) -> Result<()> {
    let n = case.length();
    let mut x = case.vector::<T>(n)?;
    let norm = case.blas.nrm2(x.vector()?)?;
    assert_close(
        &[norm],
        &[(0..n).map(|i| x.at(0, i).powi(2)).sum::<f64>().sqrt()],
    );
    assert_as_on_the_host(&[x])
}

fn for_each_seed(precisions: [fn(&mut Case) -> Result<()>; 2]) {
    leak_free(|| {
        let stream = &stream();
        let blas = &Handle::new(stream)?;
        for_all(0..2 * SEEDS, |&seed| {
            let rng = Rng::with_seed(seed);
            precisions[(seed / SEEDS) as usize](&mut Case { stream, blas, rng })
        });
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gemm_matches() {
    for_each_seed([gemm::<f32>, gemm::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn gemv_matches() {
    for_each_seed([gemv::<f32>, gemv::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn gemv_without_columns_still_scales_its_output() {
    for_each_seed([gemv_without_columns::<f32>, gemv_without_columns::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn axpy_matches() {
    for_each_seed([axpy::<f32>, axpy::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn scal_matches() {
    for_each_seed([scal::<f32>, scal::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn dot_matches() {
    for_each_seed([dot::<f32>, dot::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn nrm2_matches() {
    for_each_seed([nrm2::<f32>, nrm2::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_handle_can_borrow_its_stream_move_and_make_a_raw_round_trip() {
    leak_free(|| {
        let (first, second) = (stream(), stream());
        let mut x = DeviceBuffer::from_host(&first, &[3.0, 4.0])?;
        let mut blas = Handle::borrowing(first.as_stream_ref())?;
        blas.scal(2.0, &mut x)?;
        blas.move_to(&second)?;
        x.move_to(&second)?;
        blas.scal(2.0, &mut x)?;
        // SAFETY: the handle's work is on this stream.
        let blas = unsafe { Handle::from_raw(blas.into_raw(), &second) }?;
        assert_eq!(blas.dot(&x, &x)?, 400.0_f64);
        blas.close()
    });
}
