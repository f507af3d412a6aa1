//! Refusing an argument before any CUDA call.

/// Returns an `InvalidArgument` error, located at the user's line `$at`, unless `$condition` holds.
macro_rules! require {
    ($at:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::handles::require::out_of_line(move || $crate::Error::invalid($at, format_args!($($message)+))));
        }
    };
}
pub(super) use require;

/// Runs `build` away from the caller's code. Formatting borrows its values, which would otherwise
/// have them stored to the stack before the test, on the path that succeeds.
#[cold]
#[inline(never)]
pub(super) fn out_of_line(build: impl FnOnce() -> crate::Error) -> crate::Error {
    build()
}
