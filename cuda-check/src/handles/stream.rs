//! Streams that are owned.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, ptr};

use cuda_check_sys::cudart::{cudaDeviceAttr, cudaStream_t};
use cuda_check_sys::driver::{self, CUstream_flags};

use super::device::enter;
use super::release::{Owned, Resource};
use super::{Device, Event, StreamRef};
use crate::checks::call;
use crate::checks::target::{SafeStream, Target};
use crate::context::{Context, Idle, Queue};
use crate::diagnosis::trace;
use crate::error::{Caller, Result};

/// A queue of work on one device. Clones share the stream, and the last one destroys it.
///
/// Buffers, plans and BLAS handles keep their stream alive. While a stream captures a graph, safe
/// operations on it are refused, and its buffers and handles are released only after the capture.
#[derive(Clone)]
#[doc(alias = "CUstream", alias = "cudaStream_t")]
pub struct Stream {
    shared: Arc<Shared>,
    _retry: RetryOnDrop,
}

struct Shared {
    raw: Owned<RawStream>,
    device: Device,
    has_pools: bool,
}

struct RawStream {
    queue: Queue,
    /// Cleared by `into_raw`, which other holders of the stream may outlive.
    owned: AtomicBool,
}

/// A deferred release keeps its stream alive, so the user's last handle has to set it off.
#[derive(Clone)]
struct RetryOnDrop(Context);

impl Drop for RetryOnDrop {
    #[inline]
    fn drop(&mut self) {
        self.0.retry_deferred(Idle::Unknown);
    }
}

impl Stream {
    /// A new stream. It is non-blocking: the default stream does not order its work.
    ///
    /// # Errors
    ///
    /// If the device's context cannot be made, or is lost.
    #[track_caller]
    #[doc(alias = "cuStreamCreate", alias = "cudaStreamCreateWithFlags")]
    pub fn new(device: Device) -> Result<Self> {
        let (at, mut stream) = (Location::caller(), ptr::null_mut());
        let (context, has_pools) = (device.context(at)?, has_pools(device)?);
        let _entered = enter(context, at)?;
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING.0.cast_unsigned();
        // SAFETY: `stream` is valid for a write.
        unsafe { call!(at, driver::cuStreamCreate(&mut stream, flags)) }?;
        // SAFETY: the stream is new, and its context is retained for good.
        Ok(unsafe { Self::own(Queue { stream, context }, device, has_pools, at) })
    }

    /// Takes ownership of a stream. A default stream is accepted, and is never destroyed.
    ///
    /// # Safety
    ///
    /// The stream is valid, and nothing else destroys it or counts on its staying alive, as the
    /// holders left over from an [`into_raw`](Self::into_raw) do. If its context is not a primary
    /// one, that outlives the result and all that is made on it, and any of their releases that
    /// waits for a capture to end.
    ///
    /// # Errors
    ///
    /// As [`StreamRef::from_raw`]. The stream then remains the caller's.
    #[track_caller]
    pub unsafe fn from_raw(stream: cudaStream_t) -> Result<Self> {
        let at = Location::caller();
        // SAFETY: the caller hands the stream over.
        let queue = unsafe { StreamRef::from_raw(stream) }?.queue();
        let device = Device::adopt(queue.context, at)?;
        // SAFETY: as above; the context is retained or vouched for.
        Ok(unsafe { Self::own(queue, device, has_pools(device)?, at) })
    }

    /// # Safety
    ///
    /// Nothing else destroys the stream, and its context outlives it.
    unsafe fn own(queue: Queue, device: Device, has_pools: bool, at: Caller) -> Self {
        let owned = queue.stream != driver::CU_STREAM_LEGACY;
        if owned {
            // SAFETY: only `RawStream` destroys the stream or gives it up, after `disown`.
            unsafe { queue.context.add_stream(queue.stream) };
        }
        // SAFETY: the caller's promise.
        let raw = unsafe {
            Owned::new(
                RawStream {
                    queue,
                    owned: AtomicBool::new(owned),
                },
                queue.context,
                at,
            )
        };
        Self {
            shared: Arc::new(Shared {
                raw,
                device,
                has_pools,
            }),
            _retry: RetryOnDrop(queue.context),
        }
    }

    /// The raw stream, which stays owned by this handle.
    #[inline]
    pub fn as_raw(&self) -> cudaStream_t {
        self.shared.raw.queue.stream
    }

    /// Gives up ownership. The stream must not be destroyed while clones of this handle, or
    /// buffers, plans and handles made on it, are alive or have a release waiting for a capture.
    pub fn into_raw(self) -> cudaStream_t {
        self.shared.raw.disown();
        self.as_raw()
    }

    /// Borrows the stream.
    #[inline]
    pub fn as_stream_ref(&self) -> StreamRef<'_> {
        // SAFETY: `self` keeps the stream and its context alive.
        unsafe { StreamRef::new(self.shared.raw.queue) }
    }

    /// The device that runs this stream's work.
    pub fn device(&self) -> Device {
        self.shared.device
    }

    /// Waits for the work queued so far.
    ///
    /// # Errors
    ///
    /// As [`StreamRef::synchronize`].
    #[track_caller]
    #[doc(alias = "cuStreamSynchronize", alias = "cudaStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.as_stream_ref().synchronize()
    }

    /// Whether the work queued so far has finished. It does not wait.
    ///
    /// # Errors
    ///
    /// As [`StreamRef::is_done`].
    #[track_caller]
    #[doc(alias = "cuStreamQuery", alias = "cudaStreamQuery")]
    pub fn is_done(&self) -> Result<bool> {
        self.as_stream_ref().is_done()
    }

    /// Makes later work on this stream wait for `event`. The host does not wait.
    ///
    /// # Errors
    ///
    /// As [`StreamRef::wait_for`].
    #[track_caller]
    #[doc(alias = "cuStreamWaitEvent", alias = "cudaStreamWaitEvent")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.as_stream_ref().wait_for(event)
    }

    /// Drops this handle. If it is the stream's last holder, the stream is destroyed; queued work
    /// still runs.
    ///
    /// # Errors
    ///
    /// The failure that `Drop` would have given to the warning hook.
    #[track_caller]
    #[doc(alias = "cuStreamDestroy", alias = "cudaStreamDestroy")]
    pub fn close(self) -> Result<()> {
        let at = Location::caller();
        self.shared.raw.context().retry_deferred(Idle::Unknown);
        Arc::into_inner(self.shared).map_or(Ok(()), |shared| shared.raw.close(at))
    }

    #[inline]
    pub(super) fn has_pools(&self) -> bool {
        self.shared.has_pools
    }
}

#[track_caller]
fn has_pools(device: Device) -> Result<bool> {
    Ok(device.attribute(cudaDeviceAttr::cudaDevAttrMemoryPoolsSupported)? != 0)
}

impl RawStream {
    /// Returns whether the stream was still ours.
    fn disown(&self) -> bool {
        let owned = self.owned.swap(false, Ordering::Relaxed);
        if owned {
            self.queue.context.remove_stream(self.queue.stream);
        }
        owned
    }
}

impl Resource for RawStream {
    const NAME: &'static str = "a stream";

    fn must_wait(&mut self, _: Idle) -> bool {
        *self.owned.get_mut() && self.queue.is_capturing() == Some(true)
    }

    unsafe fn release(&mut self, at: Caller) -> Result<()> {
        if !self.disown() {
            return Ok(());
        }
        self.queue
            .context
            .retry_deferred(Idle::Stream(self.queue.stream));
        trace::close(self.queue);
        // SAFETY: the stream is owned and not used again.
        unsafe { call!(at, driver::cuStreamDestroy(self.queue.stream)) }
    }
}

impl<'a> From<&'a Stream> for StreamRef<'a> {
    #[inline]
    fn from(stream: &'a Stream) -> Self {
        stream.as_stream_ref()
    }
}

impl SafeStream for Stream {
    #[inline(always)]
    fn target(&self) -> Target<'_> {
        Target::new(self.shared.raw.queue)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("raw", &self.as_raw())
            .field("device", &self.device())
            .finish()
    }
}
