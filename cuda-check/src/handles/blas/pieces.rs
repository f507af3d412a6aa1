//! Cuts a product into pieces that cuBLAS gets right.
//!
//! Its 32-bit routines accept sizes that their kernels cannot index. In CUDA 13.0, gemv reads outside
//! a matrix that spans 2^31 elements, and with a dimension near 2^31 both gemv and gemm do nothing,
//! fail or hang.

use cuda_check_sys::cublas::cublasOperation_t;

use crate::error::Result;

/// The most elements, from an operand's first to its last, that one call is given.
const LONGEST_SPAN: u64 = 1 << 30;

/// A matrix that lies within its memory, in the numbers that cuBLAS takes.
#[derive(Clone, Copy)]
pub(super) struct Operand<T> {
    pub(super) pointer: *mut T,
    /// Rows and columns as they are stored.
    pub(super) stored: (i32, i32),
    pub(super) leading: i32,
    pub(super) is_transposed: bool,
}

/// `c = alpha * a * b + beta * c`, or a part of it.
#[derive(Clone, Copy)]
pub(super) struct Product<T> {
    pub(super) a: Operand<T>,
    pub(super) b: Operand<T>,
    pub(super) c: Operand<T>,
    /// An earlier piece has scaled this part of `c`, so this one adds to it with a `beta` of 1.
    pub(super) adds: bool,
}

/// Rows and columns: `a` is M by K, `b` is K by N, and `c` is M by N.
#[derive(Clone, Copy, PartialEq)]
enum Axis {
    M,
    N,
    K,
}

const AXES: [(Axis, Axis); 3] = [(Axis::M, Axis::K), (Axis::K, Axis::N), (Axis::M, Axis::N)];

impl<T: Copy> Operand<T> {
    #[inline]
    pub(super) fn new(
        pointer: *mut T,
        stored: (i32, i32),
        leading: i32,
        is_transposed: bool,
    ) -> Self {
        // Where the leading dimension leads to no element, a kernel need not multiply by it.
        let is_used = stored.0 > 0 && stored.1 > 1;
        let leading = if is_used { leading } else { stored.0.max(1) };
        Self {
            pointer,
            stored,
            leading,
            is_transposed,
        }
    }

    /// Rows and columns after any transposition.
    #[inline]
    pub(super) fn shape(&self) -> (i32, i32) {
        self.oriented(self.stored)
    }

    #[inline]
    pub(super) fn operation(&self) -> cublasOperation_t {
        match self.is_transposed {
            true => cublasOperation_t::CUBLAS_OP_T,
            false => cublasOperation_t::CUBLAS_OP_N,
        }
    }

    /// Turns a pair for the stored rows and columns into one for the operand's, or back.
    #[inline]
    fn oriented<P>(&self, (first, second): (P, P)) -> (P, P) {
        if self.is_transposed {
            (second, first)
        } else {
            (first, second)
        }
    }

    #[inline]
    fn span(&self) -> u64 {
        match self.stored {
            (0, _) | (_, 0) => 0,
            (rows, columns) => (columns as u64 - 1) * self.leading as u64 + rows as u64,
        }
    }

    /// The `len` rows or columns from `start` on `axis`, if that is one of this operand's `axes`.
    fn part(self, axes: (Axis, Axis), axis: Axis, start: i32, len: i32) -> Self {
        let (of_rows, of_columns) = self.oriented(axes);
        let (offset, stored) = match axis {
            _ if axis == of_rows => (start as usize, (len, self.stored.1)),
            _ if axis == of_columns => {
                (start as usize * self.leading as usize, (self.stored.0, len))
            }
            _ => return self,
        };
        // An empty operand has no memory to move within.
        let offset = if self.span() == 0 { 0 } else { offset };
        Self::new(
            self.pointer.wrapping_add(offset),
            stored,
            self.leading,
            self.is_transposed,
        )
    }
}

impl<T: Copy> Product<T> {
    #[inline]
    pub(super) fn new(a: Operand<T>, b: Operand<T>, c: Operand<T>) -> Self {
        Self {
            a,
            b,
            c,
            adds: false,
        }
    }

    /// Calls `compute` for each piece in turn, which is nearly always the whole product. The
    /// operands of a piece lie within those of the whole.
    #[inline(always)]
    pub(super) fn in_pieces(self, compute: impl Fn(Self) -> Result<()>) -> Result<()> {
        match self.a.span().max(self.b.span()).max(self.c.span()) {
            ..=LONGEST_SPAN => compute(self),
            _ => self.cut(LONGEST_SPAN, &compute),
        }
    }

    /// Halves the first operand that spans more than `longest` elements, until there is none.
    #[cold]
    fn cut(self, longest: u64, compute: &dyn Fn(Self) -> Result<()>) -> Result<()> {
        let mut operands = [self.a, self.b, self.c].into_iter().zip(AXES);
        let Some((operand, axes)) = operands.find(|(it, _)| it.span() > longest) else {
            return compute(self);
        };
        let (axis, len) = match (operand.oriented(axes), operand.stored) {
            ((of_rows, _), (rows, 1)) => (of_rows, rows),
            ((_, of_columns), (_, columns)) => (of_columns, columns),
        };
        // A multiple of 64 keeps the second half as well aligned as the first.
        let half = if len > 128 { len / 128 * 64 } else { len / 2 };
        [(0, half), (half, len - half)]
            .into_iter()
            .try_for_each(|(start, len)| {
                let [of_a, of_b, of_c] = AXES;
                let piece = Self {
                    a: self.a.part(of_a, axis, start, len),
                    b: self.b.part(of_b, axis, start, len),
                    c: self.c.part(of_c, axis, start, len),
                    adds: self.adds || (axis == Axis::K && start > 0),
                };
                piece.cut(longest, compute)
            })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Where an element lies, in bytes from address 0.
    fn index(operand: &Operand<u8>, row: i32, column: i32) -> usize {
        let (row, column) = operand.oriented((row, column));
        operand.pointer.addr() + (row + column * operand.leading) as usize
    }

    /// The result of a product on the host, with `beta` 5, and the longest span of any piece.
    fn computed(product: Product<u8>, longest: u64) -> (Vec<i64>, u64) {
        let memory = (0..30_000).map(|index| index * 7 % 11).collect();
        let state = RefCell::new((memory, 0));
        let compute = |Product { a, b, c, adds }| {
            let (memory, span): &mut (Vec<i64>, u64) = &mut state.borrow_mut();
            let ((m, k), n) = (a.shape(), b.shape().1);
            assert_eq!((b.shape().0, c.shape()), (k, (m, n)));
            for operand in [a, b, c] {
                assert!(operand.leading >= operand.stored.0.max(1));
                *span = operand.span().max(*span);
            }
            for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                let terms = (0..k).map(|l| memory[index(&a, i, l)] * memory[index(&b, l, j)]);
                let (sum, at) = (terms.sum::<i64>(), index(&c, i, j));
                memory[at] = sum + memory[at] * if adds { 1 } else { 5 };
            }
            Ok(())
        };
        product.cut(longest, &compute).unwrap();
        state.into_inner()
    }

    #[test]
    fn the_pieces_of_a_product_are_short_and_add_up_to_it() {
        let sizes = [
            (1, 1, 0),
            (9, 1, 0),
            (1, 9, 0),
            (300, 1, 3),
            (2, 3, 300),
            (7, 5, 6),
            (3, 200, 1),
        ];
        for ((m, n, k), form) in sizes
            .into_iter()
            .flat_map(|it| (0..16).map(move |form| (it, form)))
        {
            let operand = |which: usize, (rows, columns): (i32, i32)| {
                let is_transposed = form >> which & 1 == 1;
                let stored = if is_transposed {
                    (columns, rows)
                } else {
                    (rows, columns)
                };
                let start = std::ptr::without_provenance_mut(10_000 * which);
                Operand::new(start, stored, stored.0 + 4 * (form >> 3), is_transposed)
            };
            let product = Product::new(operand(0, (m, k)), operand(1, (k, n)), operand(2, (m, n)));
            let whole = computed(product, u64::MAX).0;
            for longest in [1, 5, 64, 150] {
                let (result, span) = computed(product, longest);
                assert!(
                    result == whole && span <= longest,
                    "{m} {n} {k}, {form}, {longest}"
                );
            }
        }
    }
}
