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
}

impl Scalar for f32 {
    type Real = Self;
    const DOUBLE: bool = false;
}

impl Scalar for f64 {
    type Real = Self;
    const DOUBLE: bool = true;
}

/// It is no constant of [`Scalar`], where it would clash with the `ONE` of a user's own trait.
#[inline(always)]
pub(super) fn one<T: Scalar>() -> T {
    // The trait is sealed, so each cast is to the type that it comes from.
    if T::DOUBLE {
        bytemuck::cast(1.0_f64)
    } else {
        bytemuck::cast(1.0_f32)
    }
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

#[cfg(test)]
mod tests {
    use super::one;

    #[test]
    fn one_is_right_in_both_precisions() {
        assert_eq!((one::<f32>(), one::<f64>()), (1.0, 1.0));
    }
}
