//! Timing of GPU work.

use std::panic::Location;
use std::time::{Duration, Instant};

use cuda_check_sys::cudart::cudaEvent_t;

use super::device::synchronize_all;
use super::{Event, Stream};
use crate::error::Result;

/// Times work by the host's clock and by the GPU's. It keeps running when read.
///
/// ```no_run
/// # use cuda_check::{Device, DeviceBuffer, Stopwatch, Stream};
/// # let stream = Stream::new(Device::new(0)?)?;
/// let stopwatch = Stopwatch::start(&stream)?;
/// let buffer = DeviceBuffer::<f32>::zeroed(&stream, 1 << 28)?;
/// println!("{:?} on the GPU, {:?} in all", stopwatch.gpu_time()?, stopwatch.wall_time()?);
/// # Ok::<(), cuda_check::Error>(())
/// ```
#[derive(Debug)]
pub struct Stopwatch {
    start: Event,
    started: Instant,
    stream: Stream,
}

impl Stopwatch {
    /// Waits until the stream's device is idle, then starts.
    ///
    /// # Errors
    ///
    /// As [`Device::synchronize`](crate::Device::synchronize).
    #[track_caller]
    pub fn start(stream: &Stream) -> Result<Self> {
        let (at, context) = (Location::caller(), stream.as_stream_ref().queue().context);
        let start = Event::in_context(context, at)?;
        synchronize_all(context, at)?;
        let started = Instant::now();
        start.record(stream)?;
        Ok(Self {
            start,
            started,
            stream: stream.clone(),
        })
    }

    /// Takes ownership of a recorded event as the GPU's start. The host's clock starts now.
    ///
    /// # Safety
    ///
    /// As for [`Event::from_raw`] on the stream's device.
    ///
    /// # Errors
    ///
    /// As [`Event::from_raw`].
    #[track_caller]
    pub unsafe fn from_raw(start: cudaEvent_t, stream: &Stream) -> Result<Self> {
        // SAFETY: the caller's promise.
        let start = unsafe { Event::from_raw(start, stream.device()) }?;
        Ok(Self {
            start,
            started: Instant::now(),
            stream: stream.clone(),
        })
    }

    /// The event that marks the start, which stays owned by this handle.
    pub fn as_raw(&self) -> cudaEvent_t {
        self.start.as_raw()
    }

    /// Gives up ownership of the event that marks the start.
    pub fn into_raw(self) -> cudaEvent_t {
        self.start.into_raw()
    }

    /// Waits until the device is idle, then gives the host's time since the start.
    ///
    /// # Errors
    ///
    /// As [`Device::synchronize`](crate::Device::synchronize).
    #[track_caller]
    pub fn wall_time(&self) -> Result<Duration> {
        synchronize_all(
            self.stream.as_stream_ref().queue().context,
            Location::caller(),
        )?;
        Ok(self.started.elapsed())
    }

    /// Waits for the stream, then gives the GPU's time from the start to the end of its work.
    ///
    /// # Errors
    ///
    /// As [`Stream::synchronize`].
    #[track_caller]
    pub fn gpu_time(&self) -> Result<Duration> {
        let end = Event::in_context(
            self.stream.as_stream_ref().queue().context,
            Location::caller(),
        )?;
        end.record(&self.stream)?;
        end.synchronize()?;
        end.elapsed_since(&self.start)
    }
}
