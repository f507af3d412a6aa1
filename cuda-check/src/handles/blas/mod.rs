//! Dense linear algebra through cuBLAS, for `f32` and `f64`.
//!
//! Matrices are column-major. Lengths, strides and leading dimensions are checked before the call,
//! and the borrow checker keeps outputs apart from inputs.
//!
//! # Limits
//!
//! Rows, columns, lengths, strides and leading dimensions are at most 2³¹ − 1, and so is the number
//! of elements from a vector's first to its last. Anything larger is refused. A matrix may fill the
//! device. cuBLAS miscounts in operands that large, so where one spans more than 2³⁰ elements, gemm
//! and gemv are queued as several smaller calls.
//!
//! ```no_run
//! use cuda_check::blas::{Handle, Matrix, MatrixMut};
//! use cuda_check::{Device, DeviceBuffer, Stream};
//!
//! let stream = Stream::new(Device::new(0)?)?;
//! let blas = Handle::new(&stream)?;
//! let a = DeviceBuffer::from_host(&stream, &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let mut c = DeviceBuffer::zeroed(&stream, 4)?;
//! let matrix = Matrix::new(&a, 2, 3);
//! blas.gemm(1.0, matrix, matrix.transposed(), 0.0, MatrixMut::new(&mut c, 2, 2))?;
//! assert_eq!(c.to_vec()?, [35.0, 44.0, 44.0, 56.0]);
//! assert_eq!(blas.dot(&a, &a)?, 91.0);
//! # Ok::<(), cuda_check::Error>(())
//! ```

#[allow(unsafe_code)]
mod handle;
mod matrix;
mod numbers;
mod pieces;
#[allow(unsafe_code)]
mod routines;
mod vector;

pub use handle::Handle;
pub use matrix::{Matrix, MatrixMut};
pub use numbers::Scalar;
pub use vector::{Vector, VectorMut};
