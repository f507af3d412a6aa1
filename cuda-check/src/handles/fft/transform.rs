//! The transforms and precisions that a plan can have.

use std::marker::PhantomData;

use bytemuck::Pod;
use cuda_check_sys::cufft::cufftType;
use num_complex::Complex;

use crate::handles::sealed::Sealed;

/// `f32` or `f64`.
pub trait Precision: Pod + Sealed {
    #[doc(hidden)]
    const DOUBLE: bool;
}

impl Precision for f32 {
    const DOUBLE: bool = false;
}

impl Precision for f64 {
    const DOUBLE: bool = true;
}

/// [`C2C`], [`R2C`] or [`C2R`] in some precision.
pub trait Transform: Sealed {
    /// The elements that it reads.
    type Input: Pod;
    /// The elements that it writes.
    type Output: Pod;
    #[doc(hidden)]
    const TYPE: cufftType;
}

macro_rules! transforms {
    ($($(#[$attribute:meta])* $name:ident: $input:ty => $output:ty, $single:ident or $double:ident;)*) => {$(
        $(#[$attribute])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<T>);

        impl<T: Precision> Sealed for $name<T> {}

        impl<T: Precision> Transform for $name<T> {
            type Input = $input;
            type Output = $output;
            const TYPE: cufftType = if T::DOUBLE { cufftType::$double } else { cufftType::$single };
        }
    )*};
}

transforms! {
    /// Complex to complex, in either direction.
    #[doc(alias = "CUFFT_C2C", alias = "CUFFT_Z2Z")]
    C2C: Complex<T> => Complex<T>, CUFFT_C2C or CUFFT_Z2Z;
    /// Real to complex, forward. Of the last dimension's `n` frequencies it writes `n / 2 + 1`.
    #[doc(alias = "CUFFT_R2C", alias = "CUFFT_D2Z")]
    R2C: T => Complex<T>, CUFFT_R2C or CUFFT_D2Z;
    /// Complex to real, the inverse of [`R2C`]. The plan has the dimensions of the real side.
    ///
    /// The input must be Hermitian, as the output of [`R2C`] is: the element at frequency `k` is the
    /// conjugate of the one at `-k`. In one dimension that means that the first element is real, and
    /// so is the last if the length is even. For any other input the values of the output are
    /// unspecified, and may differ between sizes and versions of cuFFT.
    #[doc(alias = "CUFFT_C2R", alias = "CUFFT_Z2D")]
    C2R: Complex<T> => T, CUFFT_C2R or CUFFT_Z2D;
}
