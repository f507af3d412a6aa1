//! The calling thread's capture mode.

use std::marker::PhantomData;

use cuda_check_sys::driver::{self, CUstreamCaptureMode};

use super::ask;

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
