//! Timing of GPU work.

use std::panic::Location;
use std::time::{Duration, Instant};

use super::stream::synchronize_all;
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
