//! The stream that a macro is given.

use std::marker::PhantomData;

use cuda_check_sys::driver::CUstream;

use crate::context::{Context, Queue, Quietly};

/// A stream that stays alive for `'a`, as a macro was given it.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    stream: CUstream,
    /// Unknown for a raw stream, until a mode needs it.
    context: Option<Context>,
    _alive: PhantomData<&'a ()>,
}

impl Target<'_> {
    /// The caller keeps `queue` alive for the lifetime that it picks.
    #[inline(always)]
    pub(crate) fn new(queue: Queue) -> Self {
        Self {
            stream: queue.stream,
            context: Some(queue.context),
            _alive: PhantomData,
        }
    }

    pub(super) fn stream(self) -> CUstream {
        self.stream
    }

    pub(super) fn known_context(self) -> Option<Context> {
        self.context
    }

    /// `None` if the driver does not tell a raw stream's context.
    pub(super) fn queue(self) -> Option<Queue> {
        match self.context {
            Some(context) => Some(Queue {
                stream: self.stream,
                context,
            }),
            // SAFETY: a target's stream is alive.
            None => unsafe { Queue::of(Quietly, self.stream) }.ok(),
        }
    }
}

/// Picks `target` by the stream's type: it is safe for the handles, and unsafe for a raw stream.
#[derive(Debug)]
pub struct Dispatch<'a, T>(pub &'a T);

/// A stream that is alive while it is borrowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Stream`, a `StreamRef` or a `cudaStream_t`"
)]
pub trait SafeStream {
    /// Borrows the stream.
    fn target(&self) -> Target<'_>;
}

macro_rules! through_pointers {
    ($($pointer:ty),*) => {$(
        impl<T: SafeStream> SafeStream for $pointer {
            #[inline(always)]
            fn target(&self) -> Target<'_> {
                T::target(self)
            }
        }
    )*};
}
through_pointers!(&T, &mut T, std::rc::Rc<T>, std::sync::Arc<T>);

impl<'a, T: SafeStream> Dispatch<'a, T> {
    /// Borrows the stream.
    #[inline(always)]
    pub fn target(self) -> Target<'a> {
        self.0.target()
    }
}

impl<'a> Dispatch<'a, CUstream> {
    /// # Safety
    ///
    /// The stream is valid for `'a`.
    #[inline(always)]
    pub unsafe fn target(self) -> Target<'a> {
        Target {
            stream: *self.0,
            context: None,
            _alive: PhantomData,
        }
    }
}
