//! BLAS routines: results, and the checks of shapes, strides and leading dimensions.

use cuda_check::blas::{Handle, Matrix, MatrixMut, Vector, VectorMut};
use cuda_check::{DeviceBuffer, Stream};
use cuda_check_tests::simulator::Setup;
use fastrand::Rng;

use crate::support::{assert_refused, stream_on};

/// A matrix of small whole numbers, so that results are exact, in memory that just holds it.
struct Operand {
    host: Vec<f64>,
    stored: (usize, usize),
    leading: usize,
    transposed: bool,
}

impl Operand {
    fn new(random: &mut Rng, rows: usize, columns: usize, transposed: bool) -> Self {
        let stored = if transposed {
            (columns, rows)
        } else {
            (rows, columns)
        };
        let leading = stored.0.max(1) + random.usize(..3);
        let len = if rows * columns == 0 {
            0
        } else {
            (stored.1 - 1) * leading + stored.0
        };
        Self {
            host: (0..len).map(|_| random.i8(-4..=4).into()).collect(),
            stored,
            leading,
            transposed,
        }
    }

    fn index(&self, row: usize, column: usize) -> usize {
        if self.transposed {
            row * self.leading + column
        } else {
            column * self.leading + row
        }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.host[self.index(row, column)]
    }

    fn view<'a, T: cuda_check::blas::Scalar>(&self, memory: &'a DeviceBuffer<T>) -> Matrix<'a, T> {
        let matrix =
            Matrix::new(memory, self.stored.0, self.stored.1).with_leading_dimension(self.leading);
        if self.transposed {
            matrix.transposed()
        } else {
            matrix
        }
    }
}

macro_rules! for_precision {
    ($module:ident, $real:ty) => {
        mod $module {
            use super::*;

            fn upload(stream: &Stream, operand: &Operand) -> DeviceBuffer<$real> {
                let host: Vec<_> = operand.host.iter().map(|&value| value as $real).collect();
                DeviceBuffer::from_host(stream, &host).unwrap()
            }

            fn download(buffer: &DeviceBuffer<$real>) -> Vec<f64> {
                buffer
                    .to_vec()
                    .unwrap()
                    .into_iter()
                    .map(Into::into)
                    .collect()
            }

            #[test]
            fn gemm_and_gemv_match_the_definition_for_any_layout() {
                Setup::new().run(|gpu| {
                    let (stream, mut random) = (stream_on(0), Rng::with_seed(12));
                    let blas = Handle::new(&stream).unwrap();
                    for _ in 0..200 {
                        let ([m, n, k], [ta, tb]) = (
                            [(); 3].map(|()| random.usize(..5)),
                            [(); 2].map(|()| random.bool()),
                        );
                        // A vector with a stride is laid out as a matrix of one row.
                        let operands = [
                            (m, k, ta),
                            (k, n, tb),
                            (m, n, false),
                            (1, k, false),
                            (1, m, false),
                        ]
                        .map(|(rows, columns, transposed)| {
                            Operand::new(&mut random, rows, columns, transposed)
                        });
                        let [da, db, mut dc, dx, mut dy] =
                            operands.each_ref().map(|operand| upload(&stream, operand));
                        let [a, b, c, x, y] = &operands;

                        let output =
                            MatrixMut::new(&mut dc, m, n).with_leading_dimension(c.leading);
                        blas.gemm(2.0, a.view(&da), b.view(&db), 3.0, output)
                            .unwrap();
                        let (input, output) = (
                            Vector::strided(&dx, k, x.leading),
                            VectorMut::strided(&mut dy, m, y.leading),
                        );
                        blas.gemv(2.0, a.view(&da), input, 3.0, output).unwrap();

                        let (mut matrix, mut vector) = (c.host.clone(), y.host.clone());
                        for row in 0..m {
                            let times = |other: &dyn Fn(usize) -> f64| {
                                (0..k).map(|i| a.at(row, i) * other(i)).sum::<f64>()
                            };
                            vector[y.index(0, row)] =
                                2.0 * times(&|i| x.at(0, i)) + 3.0 * y.at(0, row);
                            for column in 0..n {
                                matrix[c.index(row, column)] =
                                    2.0 * times(&|i| b.at(i, column)) + 3.0 * c.at(row, column);
                            }
                        }
                        assert_eq!(
                            (download(&dc), download(&dy)),
                            (matrix, vector),
                            "{m}, {n}, {k}"
                        );
                    }
                    assert_eq!(gpu.take_misuse(), [""; 0]);
                });
            }

            #[test]
            fn vector_routines_match_the_definition_for_any_stride() {
                Setup::new().run(|gpu| {
                    let (stream, mut random) = (stream_on(0), Rng::with_seed(13));
                    let blas = Handle::new(&stream).unwrap();
                    for n in 0..20 {
                        let [x, mut y] = [(); 2].map(|()| Operand::new(&mut random, 1, n, false));
                        let (dx, mut dy) = (upload(&stream, &x), upload(&stream, &y));
                        let input = Vector::strided(&dx, n, x.leading);
                        let dot = |other: &Operand| {
                            (0..n).map(|i| x.at(0, i) * other.at(0, i)).sum::<f64>()
                        };
                        assert_eq!(
                            blas.dot(input, Vector::strided(&dy, n, y.leading)).unwrap(),
                            dot(&y) as $real
                        );
                        assert_eq!(blas.nrm2(input).unwrap(), dot(&x).sqrt() as $real);

                        blas.axpy(2.0, input, VectorMut::strided(&mut dy, n, y.leading))
                            .unwrap();
                        blas.scal(3.0, VectorMut::strided(&mut dy, n, y.leading))
                            .unwrap();
                        for i in 0..n {
                            y.host[i * y.leading] = 3.0 * (2.0 * x.at(0, i) + y.at(0, i));
                        }
                        assert_eq!(download(&dy), y.host);
                    }
                    assert_eq!(gpu.take_misuse(), [""; 0]);
                });
            }
        }
    };
}

for_precision!(single, f32);
for_precision!(double, f64);

fn zeroed(stream: &Stream, len: usize) -> DeviceBuffer<f32> {
    DeviceBuffer::zeroed(stream, len).unwrap()
}

#[test]
fn a_matrix_that_is_one_element_short_is_refused_with_the_numbers() {
    Setup::new().run(|gpu| {
        let (stream, mut random) = (stream_on(0), Rng::with_seed(14));
        let blas = Handle::new(&stream).unwrap();
        for short in (0..3).cycle().take(150) {
            let ([m, n, k], [ta, tb]) = (
                [(); 3].map(|()| random.usize(1..9)),
                [(); 2].map(|()| random.bool()),
            );
            let operands =
                [(m, k, ta), (k, n, tb), (m, n, false)].map(|(rows, columns, transposed)| {
                    Operand::new(&mut random, rows, columns, transposed)
                });
            let [da, db, mut dc] = [0, 1, 2]
                .map(|i| zeroed(&stream, operands[i].host.len() - usize::from(i == short)));
            let ([a, b, c], needed) = (&operands, operands[short].host.len());
            let output = MatrixMut::new(&mut dc, m, n).with_leading_dimension(c.leading);
            assert_refused(gpu, &[needed - 1, needed], || {
                blas.gemm(1.0, a.view(&da), b.view(&db), 0.0, output)
            });
        }
    });
}

#[test]
fn shapes_that_disagree_are_refused_with_the_numbers() {
    Setup::new().run(|gpu| {
        let (stream, mut random) = (stream_on(0), Rng::with_seed(15));
        let (blas, input, mut output) = (
            Handle::new(&stream).unwrap(),
            zeroed(&stream, 100),
            zeroed(&stream, 100),
        );
        let matrix = |rows, columns| Matrix::new(&input, rows, columns).with_leading_dimension(10);
        for wrong in (0..6).cycle().take(120) {
            let [m, n, k] = [(); 3].map(|()| random.usize(..9));
            let mut sizes = [m, k, k, n, m, n];
            sizes[wrong] += 1;
            let [am, ak, bk, bn, cm, cn] = sizes;
            let c = MatrixMut::new(&mut output, cm, cn).with_leading_dimension(10);
            assert_refused(gpu, &sizes, || {
                blas.gemm(1.0, matrix(am, ak), matrix(bk, bn), 0.0, c)
            });
            if (am, ak) != (cm, bk) {
                let (x, y) = (input.slice(..bk).unwrap(), output.slice_mut(..cm).unwrap());
                assert_refused(gpu, &[am, ak, bk, cm], || {
                    blas.gemv(1.0, matrix(am, ak), x, 0.0, y)
                });
            }
        }
        assert_refused(gpu, &[7, 100], || {
            blas.axpy(1.0, input.slice(..7)?, &mut output)
        });
        assert_refused(gpu, &[7, 100], || blas.dot(input.slice(..7)?, &output));
    });
}

#[test]
fn bad_strides_leading_dimensions_and_huge_sizes_are_refused() {
    Setup::new().run(|gpu| {
        let (stream, mut random) = (stream_on(0), Rng::with_seed(16));
        let (blas, input, mut output) = (
            Handle::new(&stream).unwrap(),
            zeroed(&stream, 12),
            zeroed(&stream, 4),
        );
        let mut gemv = |a| blas.gemv(1.0, a, input.slice(..3)?, 0.0, &mut output);
        assert_refused(gpu, &[4, 3], || {
            gemv(Matrix::new(&input, 4, 3).with_leading_dimension(3))
        });
        assert_refused(gpu, &[0], || blas.nrm2(Vector::strided(&input, 3, 0)));
        assert_refused(gpu, &[12, 13], || blas.nrm2(Vector::strided(&input, 5, 3)));
        // Each of these is 3 or 4 once it is cut to 32 bits.
        for huge in (0..100).map(|_| random.usize(1..1 << 32) << 32) {
            assert_refused(gpu, &[huge + 4], || gemv(Matrix::new(&input, huge + 4, 3)));
            assert_refused(gpu, &[huge + 3], || gemv(Matrix::new(&input, 4, huge + 3)));
            assert_refused(gpu, &[huge + 4], || {
                gemv(Matrix::new(&input, 4, 3).with_leading_dimension(huge + 4))
            });
            assert_refused(gpu, &[huge + 3], || {
                blas.nrm2(Vector::strided(&input, huge + 3, 1))
            });
            assert_refused(gpu, &[huge + 3], || {
                blas.nrm2(Vector::strided(&input, 2, huge + 3))
            });
        }
    });
}

#[test]
fn memory_of_another_stream_is_refused_until_the_handle_moves() {
    Setup::new().run(|gpu| {
        let (stream, other) = (stream_on(0), stream_on(0));
        let (mut blas, mut x) = (Handle::new(&stream).unwrap(), zeroed(&other, 4));
        x.fill(2.0).unwrap();
        assert_refused(gpu, &[], || blas.nrm2(&x));
        blas.move_to(&other).unwrap();
        assert_eq!(blas.nrm2(&x).unwrap(), 4.0);
    });
}
