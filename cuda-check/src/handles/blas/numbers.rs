//! The numbers that cuBLAS takes: elements, and sizes.

use bytemuck::Pod;

use crate::error::{Caller, Error, Result};
use crate::handles::sealed::Sealed;

/// `f32` or `f64`.
pub trait Scalar: Pod + Sealed {
    /// The type of a norm of such elements.
    type Real: Scalar;
    #[doc(hidden)]
    const DOUBLE: bool;
    #[doc(hidden)]
    const ONE: Self;
}

impl Scalar for f32 {
    type Real = Self;
    const DOUBLE: bool = false;
    const ONE: Self = 1.0;
}

impl Scalar for f64 {
    type Real = Self;
    const DOUBLE: bool = true;
    const ONE: Self = 1.0;
}

/// `value` as the `int` that cuBLAS takes. `what` and `name` say which number it is.
#[inline]
pub(super) fn int(value: usize, what: &str, name: &str, at: Caller) -> Result<i32> {
    i32::try_from(value).map_err(|_| {
        Error::invalid(
            at,
            format_args!(
                "the {what} of {name} is {value}, but cuBLAS takes at most {}",
                i32::MAX
            ),
        )
    })
}
