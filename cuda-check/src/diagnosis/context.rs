//! Contexts, streams and the calling thread's driver state, through raw calls.

use std::marker::PhantomData;
use std::ptr;

use cuda_check_sys::LoadError;
use cuda_check_sys::driver::{
    self, CUcontext, CUresult, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus,
};

/// A driver call that did not succeed, not yet made into an error.
pub(crate) struct Refusal {
    pub(crate) call: &'static str,
    pub(crate) result: Result<CUresult, LoadError>,
}

impl Refusal {
    pub(crate) fn status(&self) -> Option<CUresult> {
        self.result.as_ref().ok().copied()
    }
}

/// Makes a driver call without diagnosing its failure.
macro_rules! ask {
    ($call:expr) => {
        match $call {
            Ok(cuda_check_sys::driver::CUresult::CUDA_SUCCESS) => Ok(()),
            result => Err($crate::diagnosis::context::Refusal {
                call: stringify!($call),
                result,
            }),
        }
    };
}
pub(crate) use ask;

/// A context that whoever holds this value keeps alive. Elsewhere it serves as a key alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Context(pub(crate) CUcontext);

// SAFETY: the pointer is an opaque handle that the driver accepts from any thread.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Context {
    /// The calling thread's context. Never creates one.
    pub(crate) fn current() -> Option<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: `context` is valid for a write.
        unsafe { ask!(driver::cuCtxGetCurrent(&mut context)) }.ok()?;
        (!context.is_null()).then_some(Self(context))
    }

    /// Runs the user's `code`, and undoes any change that it makes to the current context.
    pub(crate) fn preserved(code: impl FnOnce()) {
        let before = driver::LIBRARY.loaded().and_then(|_| Self::current());
        code();
        if let Some(before) = before.filter(|before| Self::current() != Some(*before)) {
            // SAFETY: the context was current a moment ago, and safe code cannot destroy one.
            let _ = unsafe { driver::cuCtxSetCurrent(before.0) };
        }
    }

    /// Makes this context current until the guard is dropped.
    #[inline]
    pub(crate) fn enter(self) -> Result<Entered, Refusal> {
        let mut current = ptr::null_mut();
        // SAFETY: `current` is valid for a write.
        unsafe { ask!(driver::cuCtxGetCurrent(&mut current)) }?;
        let pushed = current != self.0;
        if pushed {
            // SAFETY: the holder of a `Context` keeps it alive.
            unsafe { ask!(driver::cuCtxPushCurrent(self.0)) }?;
        }
        Ok(Entered {
            pushed,
            _this_thread: PhantomData,
        })
    }
}

/// Restores the caller's context when dropped.
pub(crate) struct Entered {
    pushed: bool,
    _this_thread: PhantomData<*const ()>,
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            let mut popped = ptr::null_mut();
            // SAFETY: `popped` is valid for a write, and the top of the stack is our own push.
            let _ = unsafe { driver::cuCtxPopCurrent(&mut popped) };
        }
    }
}

/// While it lives, this thread may free, register and wait although another stream is capturing.
/// Otherwise such a call fails and ruins that capture, even from another thread.
pub(crate) struct Relaxed {
    previous: Option<CUstreamCaptureMode>,
    _this_thread: PhantomData<*const ()>,
}

impl Relaxed {
    #[inline]
    pub(crate) fn new() -> Self {
        let previous = Self::exchange(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        Self {
            previous,
            _this_thread: PhantomData,
        }
    }

    #[inline]
    fn exchange(mut mode: CUstreamCaptureMode) -> Option<CUstreamCaptureMode> {
        // SAFETY: `mode` is valid for a read and a write.
        unsafe { ask!(driver::cuThreadExchangeStreamCaptureMode(&mut mode)) }.ok()?;
        Some(mode)
    }
}

impl Drop for Relaxed {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            Self::exchange(previous);
        }
    }
}

/// A live stream and its context. Whoever holds this value keeps both alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Queue {
    pub(crate) stream: CUstream,
    pub(crate) context: Context,
}

// SAFETY: the pointer is an opaque handle that the driver accepts from any thread. The one handle
// whose meaning depends on the thread, `CU_STREAM_PER_THREAD`, is refused by the safe handles.
unsafe impl Send for Queue {}
// SAFETY: as for `Send`.
unsafe impl Sync for Queue {}

impl Queue {
    /// Finds the context of `stream`. A default stream belongs to the current context.
    ///
    /// # Safety
    ///
    /// The stream stays alive while the result is used.
    pub(crate) unsafe fn of(stream: CUstream) -> Result<Self, Refusal> {
        let stream = if stream.is_null() {
            driver::CU_STREAM_LEGACY
        } else {
            stream
        };
        let mut context = ptr::null_mut();
        // SAFETY: the caller vouches for the stream, and `context` is valid for a write.
        unsafe { ask!(context_of(stream, &mut context)) }.map_err(|it| Refusal {
            call: "driver::cuStreamGetCtx(stream, &mut context)",
            ..it
        })?;
        Ok(Self {
            stream,
            context: Context(context),
        })
    }

    /// Whether work queued now would join or ruin a capture. The stream's context is current.
    #[inline]
    pub(crate) fn is_capturing(self) -> Result<bool, Refusal> {
        let none = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let mut status = none;
        // SAFETY: the holder keeps the stream alive, and `status` is valid for a write.
        match unsafe { ask!(driver::cuStreamIsCapturing(self.stream, &mut status)) } {
            Ok(()) => Ok(status != none),
            Err(refusal) => capturing_despite(refusal),
        }
    }
}

/// `cuStreamGetCtx` as CUDA 13 has it. Earlier drivers refuse a green context's stream.
///
/// # Safety
///
/// The stream is alive.
unsafe fn context_of(stream: CUstream, context: &mut CUcontext) -> Result<CUresult, LoadError> {
    let mut green = ptr::null_mut();
    // SAFETY: the caller's promise, and the outputs are valid for a write.
    unsafe {
        let status = driver::cuStreamGetCtx(stream, context)?;
        let is_green = status == CUresult::CUDA_ERROR_NOT_SUPPORTED
            && ask!(driver::cuStreamGetCtx_v2(stream, context, &mut green)).is_ok()
            && !green.is_null();
        if is_green {
            driver::cuCtxFromGreenCtx(context, green)
        } else {
            Ok(status)
        }
    }
}

#[cold]
fn capturing_despite(refusal: Refusal) -> Result<bool, Refusal> {
    match refusal.status() {
        // The legacy stream, while a stream that synchronises with it is capturing.
        Some(CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) => Ok(true),
        _ => Err(refusal),
    }
}
