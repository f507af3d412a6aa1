//! The numbers that cuBLAS takes: elements, and sizes.

use bytemuck::Pod;

use crate::error::{Caller, Result};
use crate::handles::require;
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
#[inline(always)]
pub(super) fn int(value: usize, what: &str, name: &str, at: Caller) -> Result<i32> {
    const MOST: usize = i32::MAX as usize;
    require!(
        at,
        value <= MOST,
        "the {what} of {name} is {value}, but cuBLAS takes at most {MOST}"
    );
    Ok(value as i32)
}
