//! Safe handles: a thin layer over the driver, cuFFT and cuBLAS.
//!
//! `docs/safety.md` has the rules that keep them sound.

mod arguments;
#[allow(unsafe_code)]
mod binding;
pub mod blas;
#[allow(unsafe_code)]
mod buffer;
#[allow(unsafe_code)]
mod device;
#[allow(unsafe_code)]
mod event;
pub mod fft;
#[allow(unsafe_code)]
mod home;
#[allow(unsafe_code)]
mod kernel;
mod launch;
#[allow(unsafe_code)]
mod module;
#[allow(unsafe_code)]
mod pinned;
#[allow(unsafe_code)]
mod release;
mod require;
mod sealed;
#[allow(unsafe_code)]
mod slice;
#[allow(unsafe_code)]
mod stopwatch;
#[allow(unsafe_code)]
mod stream;
#[allow(unsafe_code)]
mod stream_ref;
#[allow(unsafe_code)]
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

use require::require;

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
