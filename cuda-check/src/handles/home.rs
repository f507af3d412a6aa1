//! The stream that a plan or a BLAS handle belongs to.
//!
//! That stream is the handle's *home*. The handle either keeps it alive, or borrows it. The borrow's
//! lifetime is carried apart, by a *lease*, since a deferred release takes the home along and so
//! cannot have a lifetime.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{Stream, StreamRef};
use crate::context::{Idle, Queue};

pub(super) struct Home {
    queue: Queue,
    hold: Hold,
}

enum Hold {
    Kept {
        _stream: Stream,
    },
    Borrowed,
    /// The handle has been dropped, so a borrowed stream may be gone and cannot be asked again.
    Left {
        was_capturing: bool,
    },
}

/// Ties a handle to a borrowed stream's lifetime, and keeps it from being `Sync`.
#[derive(Default)]
pub(super) struct Lease<'s>(PhantomData<(StreamRef<'s>, Cell<()>)>);

/// A release asks the stream whether it is capturing. Without this, the borrow checker would let
/// the stream end before the handle is dropped.
impl Drop for Lease<'_> {
    #[inline]
    fn drop(&mut self) {}
}

impl Home {
    pub(super) fn keeping(stream: &Stream) -> Self {
        Self {
            queue: stream.as_stream_ref().queue(),
            hold: Hold::Kept {
                _stream: stream.clone(),
            },
        }
    }

    /// # Safety
    ///
    /// The handle that gets this home has a [`Lease`] for the lifetime of `stream`.
    pub(super) unsafe fn borrowing(stream: StreamRef<'_>) -> Self {
        Self {
            queue: stream.queue(),
            hold: Hold::Borrowed,
        }
    }

    /// For the handle's operations, never for its release.
    #[inline]
    pub(super) fn stream(&self) -> StreamRef<'_> {
        // SAFETY: the stream is kept alive, or borrowed for as long as the handle can be used.
        unsafe { StreamRef::new(self.queue) }
    }

    /// Whether the handle's release has to wait for a capture. The first call is made while the
    /// handle is dropped. Any stream of the context counts: `cublasDestroy` ruins its capture, and
    /// under compute-sanitizer so does `cufftDestroy`.
    pub(super) fn must_wait(&mut self, idle: Idle) -> bool {
        self.is_capturing(idle) || self.queue.context.is_capturing()
    }

    fn is_capturing(&mut self, idle: Idle) -> bool {
        let capturing = match self.hold {
            Hold::Kept { .. } | Hold::Borrowed => self.queue.is_capturing() == Some(true),
            Hold::Left { was_capturing } => was_capturing && !idle.includes(self.queue.stream),
        };
        if !matches!(self.hold, Hold::Kept { .. }) {
            self.hold = Hold::Left {
                was_capturing: capturing,
            };
        }
        capturing
    }
}
