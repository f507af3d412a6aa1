//! The calling thread's current context.

use std::marker::PhantomData;
use std::ptr;

use cuda_check_sys::driver;

use super::{Context, Route, ask, query};

impl Context {
    /// The calling thread's context. Never creates one.
    pub(crate) fn current() -> Option<Self> {
        // SAFETY: the driver accepts a thread's current context, even after its destruction, and
        // callers use the result only while it is current.
        query::current().map(|handle| unsafe { Self::of(handle) })
    }

    /// Runs the user's `code`, and undoes any change that it makes to the current context.
    pub(crate) fn preserved(code: impl FnOnce()) {
        let before = driver::LIBRARY.loaded().and_then(|_| query::current());
        code();
        if let Some(before) = before.filter(|before| query::current() != Some(*before)) {
            // SAFETY: the context was current a moment ago, and safe code cannot destroy one.
            let _ = unsafe { driver::cuCtxSetCurrent(before) };
        }
    }

    /// Makes this context current until the guard is dropped.
    #[inline]
    pub(crate) fn enter<R: Route>(self, route: R) -> Result<Entered, R::Error> {
        let (context, mut current) = (self.as_raw(), ptr::null_mut());
        // SAFETY: `current` is valid for a write.
        unsafe { ask!(route, driver::cuCtxGetCurrent(&mut current)) }?;
        let pushed = current != context;
        if pushed {
            // SAFETY: the holder of a `Context` keeps it alive.
            unsafe { ask!(route, driver::cuCtxPushCurrent(context)) }?;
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
