//! Safe handles: a thin layer over the driver, cuFFT and cuBLAS.
//!
//! They call the driver rather than the runtime, so they never touch a runtime's last error and
//! behave alike beside any number of runtimes. The rules that keep them sound:
//!
//! - Device memory belongs to one stream. Every use of it, and its release, is queued there, so
//!   Rust's borrows need only last until the work is queued.
//! - Host memory is borrowed only by calls that end before they return.
//! - Sizes are checked before a library sees them.
//! - Primary contexts are retained for the life of the process.

mod arguments;
mod binding;
pub mod blas;
mod buffer;
mod device;
mod event;
pub mod fft;
mod home;
mod kernel;
mod launch;
mod module;
mod pinned;
mod release;
mod slice;
mod stopwatch;
mod stream;
mod stream_ref;
mod transfer;

pub use arguments::{KernelArg, KernelArgs};
pub use binding::{ContextGuard, LibraryHandle};
pub use buffer::DeviceBuffer;
pub use device::{Device, MemoryInfo};
pub use event::Event;
pub use kernel::Kernel;
pub use launch::{LaunchConfig, LaunchLimits};
pub use module::Module;
pub use pinned::PinnedBuffer;
pub use slice::{DeviceSlice, DeviceSliceMut};
pub use stopwatch::Stopwatch;
pub use stream::Stream;
pub use stream_ref::StreamRef;

/// Returns an `InvalidArgument` error, located at the user's line `$at`, unless `$condition` holds.
macro_rules! require {
    ($at:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::handles::out_of_line(move || $crate::Error::invalid($at, format_args!($($message)+))));
        }
    };
}
use require;

/// Runs `build` away from the caller's code. Formatting borrows its values, which would otherwise
/// have them stored to the stack before the test, on the path that succeeds.
#[cold]
#[inline(never)]
fn out_of_line(build: impl FnOnce() -> crate::Error) -> crate::Error {
    build()
}

/// Keeps the public traits of the handles from being implemented elsewhere.
mod sealed {
    pub trait Sealed {}

    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

const _: () = {
    const fn shared<T: Send + Sync>() {}
    const fn sent<T: Send>() {}
    shared::<(
        Device,
        Stream,
        StreamRef<'_>,
        Event,
        Stopwatch,
        Module,
        Kernel,
    )>();
    shared::<(
        DeviceBuffer<f32>,
        DeviceSlice<'_, f32>,
        DeviceSliceMut<'_, f32>,
        PinnedBuffer<f32>,
    )>();
    sent::<(fft::Plan<'_, fft::C2C<f32>>, blas::Handle<'_>)>();
    sent::<LibraryHandle<*mut u8>>();
};
