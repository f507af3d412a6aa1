//! A discrete Fourier transform, straight from its definition, on packed row-major data.

use std::f64::consts::TAU;

use crate::abi::Span;
use crate::real::Real;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    ComplexToComplex,
    RealToComplex,
    ComplexToReal,
}

impl Kind {
    pub fn from_c(kind: i32) -> Option<(Self, Real)> {
        Some(match kind {
            0x29 => (Self::ComplexToComplex, Real::Single),
            0x2a => (Self::RealToComplex, Real::Single),
            0x2c => (Self::ComplexToReal, Real::Single),
            0x69 => (Self::ComplexToComplex, Real::Double),
            0x6a => (Self::RealToComplex, Real::Double),
            0x6c => (Self::ComplexToReal, Real::Double),
            _ => return None,
        })
    }
}

#[derive(Clone)]
pub struct Transform {
    kind: Kind,
    real: Real,
    /// Every dimension but the last, whose elements form a row.
    outer: Vec<usize>,
    width: usize,
    batch: usize,
}

type Complex = [f64; 2];

impl Transform {
    pub fn new(kind: Kind, real: Real, sizes: &[i64], batch: i64) -> Option<Self> {
        let positive = |&size: &i64| usize::try_from(size).ok().filter(|&size| size > 0);
        let mut outer = sizes.iter().map(positive).collect::<Option<Vec<_>>>()?;
        let batch = positive(&batch)?;
        outer
            .iter()
            .try_fold(batch.checked_mul(32)?, |bytes, &size| {
                bytes.checked_mul(size)
            })?;
        let width = outer.pop()?;
        Some(Self {
            kind,
            real,
            outer,
            width,
            batch,
        })
    }

    pub fn complex_size(&self) -> usize {
        2 * self.real.size()
    }

    fn rows(&self) -> usize {
        self.batch * self.outer.iter().product::<usize>()
    }

    /// The complex numbers in a row: a real transform keeps only those that are not redundant.
    fn columns(&self) -> usize {
        match self.kind {
            Kind::ComplexToComplex => self.width,
            _ => self.width / 2 + 1,
        }
    }

    /// The scalars from one input row to the next, and from one output row to the next.
    fn pitches(&self, in_place: bool) -> [usize; 2] {
        let complex = 2 * self.columns();
        let real = if in_place { complex } else { self.width };
        match self.kind {
            Kind::ComplexToComplex => [complex, complex],
            Kind::RealToComplex => [real, complex],
            Kind::ComplexToReal => [complex, real],
        }
    }

    pub fn spans(&self, input: usize, output: usize) -> [Span; 2] {
        let bytes = self
            .pitches(input == output)
            .map(|pitch| pitch * self.rows() * self.real.size());
        [
            Span {
                start: input,
                bytes: bytes[0],
            },
            Span {
                start: output,
                bytes: bytes[1],
            },
        ]
    }

    /// # Safety
    ///
    /// Both of `spans(input, output)` must be readable and writable.
    pub unsafe fn run(&self, input: usize, output: usize, sign: f64) {
        let [from, to] = self.pitches(input == output);
        let (width, columns) = (self.width, self.columns());
        // SAFETY: each index below is less than the number of rows times the array's pitch.
        let read = |index| unsafe { self.real.read(input, index) };
        // SAFETY: as for `read`.
        let write = |start, index, value| unsafe { self.real.write(start, index, value) };

        let mut data = Vec::new();
        for row in (0..self.rows()).map(|row| row * from) {
            if self.kind == Kind::RealToComplex {
                let line: Vec<_> = (0..width).map(|i| [read(row + i), 0.0]).collect();
                data.extend(&dft(&line, sign)[..columns]);
            } else {
                data.extend((0..columns).map(|i| [read(row + 2 * i), read(row + 2 * i + 1)]));
            }
        }
        let mut step = columns;
        for &size in self.outer.iter().rev() {
            along(&mut data, size, step, sign);
            step *= size;
        }
        if self.kind == Kind::ComplexToComplex {
            along(&mut data, width, 1, sign);
        }
        if self.kind == Kind::ComplexToReal {
            // The real library uses this input as scratch space.
            (0..self.rows() * from).for_each(|index| write(input, index, f64::NAN));
        }
        for (row, line) in data.chunks(columns).enumerate() {
            let scalars: Vec<f64> = if self.kind == Kind::ComplexToReal {
                let mirrored = |i: usize| [line[width - i][0], -line[width - i][1]];
                let whole: Vec<_> = (0..width)
                    .map(|i| line.get(i).copied().unwrap_or_else(|| mirrored(i)))
                    .collect();
                dft(&whole, sign).iter().map(|value| value[0]).collect()
            } else {
                line.concat()
            };
            for (i, value) in scalars.into_iter().enumerate() {
                write(output, row * to + i, value);
            }
        }
    }
}

/// Transforms every line of `size` elements that lie `step` apart.
fn along(data: &mut [Complex], size: usize, step: usize, sign: f64) {
    for block in data.chunks_mut(size * step) {
        for first in 0..step {
            let line: Vec<_> = block[first..].iter().step_by(step).copied().collect();
            for (i, value) in dft(&line, sign).into_iter().enumerate() {
                block[first + i * step] = value;
            }
        }
    }
}

fn dft(line: &[Complex], sign: f64) -> Vec<Complex> {
    let size = line.len();
    let turns: Vec<_> = (0..size)
        .map(|i| (sign * TAU * i as f64 / size as f64).sin_cos())
        .collect();
    let coefficient = |k: usize| {
        line.iter()
            .enumerate()
            .fold([0.0; 2], |sum, (i, [re, im])| {
                let (sin, cos) = turns[i * k % size];
                [sum[0] + re * cos - im * sin, sum[1] + re * sin + im * cos]
            })
    };
    (0..size).map(coefficient).collect()
}
