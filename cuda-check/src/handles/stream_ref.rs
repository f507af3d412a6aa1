//! Streams that are borrowed, and the way in for every operation on a stream.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use cuda_check_sys::cudart::cudaStream_t;
use cuda_check_sys::driver;

use super::device::enter;
use super::release::{Idle, retry_deferred};
use super::{Event, Stream, require};
use crate::checks::outcome::{Outcome, checked, poll};
use crate::checks::queued::{self, SafeStream, Target};
use crate::checks::{call, mode, runtime};
use crate::diagnosis::context::{Entered, Queue, Refusal, Relaxed, ask};
use crate::diagnosis::trace::Progress;
use crate::error::{Caller, Operation, Result, Site};

/// A borrowed stream: a [`Stream`]'s, or another library's. Equal if it is the same stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StreamRef<'a> {
    queue: Queue,
    _alive: PhantomData<&'a Stream>,
}

/// [`call!`] for a call that queues work on `$stream`, which the mode may trace.
macro_rules! call_on {
    ($stream:expr, $at:expr, $call:expr) => {
        $stream.queue_call(stringify!($call), $at, || $call)
    };
}
pub(super) use call_on;

impl<'a> StreamRef<'a> {
    /// Borrows another library's stream. Null stands for the legacy default stream of the current
    /// context.
    ///
    /// # Safety
    ///
    /// The stream and its context stay valid for `'a`. A context that is not a primary one also
    /// outlives any release that waits for a capture, on any of its streams, to end.
    ///
    /// # Errors
    ///
    /// For `cudaStreamPerThread`, which is another stream on each thread and so cannot order a
    /// buffer's work. For a default stream, if no context is current.
    #[track_caller]
    pub unsafe fn from_raw(stream: cudaStream_t) -> Result<Self> {
        let at = Location::caller();
        require!(
            at,
            stream != driver::CU_STREAM_PER_THREAD,
            "cudaStreamPerThread is another stream on each thread, so no handle can use it"
        );
        // SAFETY: the caller keeps the stream and its context alive for `'a`.
        unsafe { Queue::of(stream).map(|queue| Self::new(queue)) }.map_err(|refusal| refusal.at(at))
    }

    /// # Safety
    ///
    /// The stream and its context stay valid for `'a`.
    #[inline]
    pub(super) unsafe fn new(queue: Queue) -> Self {
        Self {
            queue,
            _alive: PhantomData,
        }
    }

    /// The raw stream. The legacy default stream is `cudaStreamLegacy`, never null.
    #[inline]
    pub fn as_raw(self) -> cudaStream_t {
        self.queue.stream
    }

    /// Waits for the work queued so far. If the wait itself fails, even by a test's injection, the
    /// work has ended all the same.
    ///
    /// # Errors
    ///
    /// The fault of any work in the context, or if the stream is capturing.
    #[track_caller]
    #[doc(alias = "cuStreamSynchronize", alias = "cudaStreamSynchronize")]
    pub fn synchronize(self) -> Result<()> {
        let at = Location::caller();
        let _entered = self.begin(at)?;
        self.complete(Ok(()), at)
    }

    /// Whether the work queued so far has finished. It does not wait.
    ///
    /// # Errors
    ///
    /// The fault of any work in the context, or if the stream is capturing.
    #[track_caller]
    #[doc(alias = "cuStreamQuery", alias = "cudaStreamQuery")]
    pub fn is_done(self) -> Result<bool> {
        let (at, stream) = (Location::caller(), self.as_raw());
        let _entered = self.begin(at)?;
        // SAFETY: the stream is alive.
        poll("driver::cuStreamQuery(stream)", at, || unsafe {
            driver::cuStreamQuery(stream)
        })
    }

    /// Makes later work on this stream wait for `event`, which may be of another device. The host
    /// does not wait.
    ///
    /// # Errors
    ///
    /// If the context is lost, or the stream is capturing.
    #[track_caller]
    #[doc(alias = "cuStreamWaitEvent", alias = "cudaStreamWaitEvent")]
    pub fn wait_for(self, event: &Event) -> Result<()> {
        let (at, stream, event) = (Location::caller(), self.as_raw(), event.as_raw());
        let _entered = self.begin(at)?;
        // SAFETY: the stream and the event are alive.
        unsafe { call!(at, driver::cuStreamWaitEvent(stream, event, 0)) }
    }

    #[inline]
    pub(super) fn queue(self) -> Queue {
        self.queue
    }

    /// Starts a safe operation: makes the context current and refuses a capturing stream.
    #[inline(always)]
    pub(super) fn begin(self, at: Caller) -> Result<Entered> {
        let entered = enter(self.queue.context, at)?;
        match self.queue.is_capturing() {
            Ok(false) => retry_deferred(Idle::Stream(self.queue)),
            Ok(true) => return Err(runtime::capturing(at.into())),
            Err(refusal) => unless_lost(refusal, at)?,
        }
        Ok(entered)
    }

    /// Refuses memory whose work another stream orders. `what` names it for the user.
    #[inline(always)]
    pub(super) fn require_own(
        self,
        what: impl fmt::Display,
        other: StreamRef<'_>,
        at: Caller,
    ) -> Result<()> {
        require!(
            at,
            self == other,
            "{what} belongs to stream {:p}, but the operation runs on stream {:p}; move it there first",
            other.as_raw(),
            self.as_raw()
        );
        Ok(())
    }

    /// Makes a call that queues work here, after [`begin`](Self::begin).
    #[inline(always)]
    pub(super) fn queue_call<Form, O: Outcome<Form>>(
        self,
        text: &'static str,
        at: Caller,
        call: impl FnOnce() -> O,
    ) -> Result<O::Value> {
        let pending = queued::begin(self.target(), || Operation {
            site: Site::at(text, at),
            launch: None,
        });
        queued::finish(pending, checked(text, at, call))
    }

    /// Waits for the stream, whose context is current.
    #[inline]
    fn wait(self, at: Caller) -> Result<()> {
        let progress = if mode::is_fast() {
            None
        } else {
            Progress::of(self.queue)
        };
        let stream = self.as_raw();
        // SAFETY: the stream is alive.
        unsafe { call!(at, driver::cuStreamSynchronize(stream)) }?;
        if let Some(progress) = progress {
            progress.finished();
        }
        Ok(())
    }

    /// Ends the work whose queueing gave `queued`, which may be using borrowed host memory. Whatever
    /// is returned, the work is no longer running.
    #[inline]
    pub(super) fn complete(self, queued: Result<()>, at: Caller) -> Result<()> {
        queued
            .and_then(|()| self.wait(at))
            .inspect_err(|_| self.settle())
    }

    /// Waits by any means after a failure. A lost context has stopped already, and only that, a
    /// fork or the driver's shutdown makes both waits fail.
    #[cold]
    pub(super) fn settle(self) {
        let _relaxed = Relaxed::new();
        // SAFETY: the stream is alive and its context is current.
        let _ = unsafe {
            ask!(driver::cuStreamSynchronize(self.as_raw()))
                .or_else(|_| ask!(driver::cuCtxSynchronize()))
        };
    }

    /// Makes later work on `next` wait for the work queued here so far, so that memory or a handle
    /// can move there.
    #[track_caller]
    pub(super) fn hand_over(self, next: StreamRef<'_>) -> Result<()> {
        let at = Location::caller();
        require!(
            at,
            self.queue.context == next.queue.context,
            "stream {:p} is in another context than stream {:p}, so nothing can move between them",
            next.as_raw(),
            self.as_raw()
        );
        if self == next {
            return Ok(());
        }
        let event = Event::in_context(self.queue.context, at)?;
        event.record(self)?;
        next.wait_for(&event)
    }
}

/// On a lost context the operation goes ahead, so that the error names the user's call rather than
/// our question.
#[cold]
fn unless_lost(refusal: Refusal, at: Caller) -> Result<()> {
    if refusal
        .status()
        .is_some_and(crate::diagnosis::query::is_from_a_loss)
    {
        Ok(())
    } else {
        Err(refusal.at(at))
    }
}

impl<'a> From<&'a Stream> for StreamRef<'a> {
    #[inline]
    fn from(stream: &'a Stream) -> Self {
        stream.as_stream_ref()
    }
}

impl SafeStream for StreamRef<'_> {
    #[inline(always)]
    fn target(&self) -> Target<'_> {
        Target::new(self.queue)
    }
}

impl fmt::Debug for StreamRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamRef").field(&self.as_raw()).finish()
    }
}
