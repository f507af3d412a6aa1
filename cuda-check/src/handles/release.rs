//! The one way in which handles give resources back: by `Drop`, by `close`, or after a capture.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use cuda_check_sys::driver::CUresult;

use crate::checks::Aside;
use crate::checks::outcome::labelled;
use crate::checks::warning::warn;
use crate::context::{Context, Deferred, Idle, Quietly, Relaxed, exit};
use crate::error::{Caller, Error, Result};

/// Something that CUDA has handed out.
pub(super) trait Resource: Send + 'static {
    /// What a report calls it, with its article.
    const NAME: &'static str;

    /// Whether a release now would join or ruin a graph capture. The context is current.
    fn must_wait(&mut self, _idle: Idle) -> bool {
        false
    }

    /// # Safety
    ///
    /// The resource is owned, is not used again, and its context is current.
    unsafe fn release(&mut self, at: Caller) -> Result<()>;
}

/// Owns a resource, and releases it exactly once.
pub(super) struct Owned<R: Resource> {
    resource: ManuallyDrop<R>,
    context: Context,
    made_at: Caller,
}

impl<R: Resource> Owned<R> {
    /// # Safety
    ///
    /// Nothing else releases `resource`, and `context` is its context and outlives it.
    #[inline]
    pub(super) unsafe fn new(resource: R, context: Context, made_at: Caller) -> Self {
        Self {
            resource: ManuallyDrop::new(resource),
            context,
            made_at,
        }
    }

    #[inline]
    pub(super) fn context(&self) -> Context {
        self.context
    }

    /// Gives up ownership.
    pub(super) fn into_inner(self) -> R {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: `this` is not dropped, so the resource is taken once.
        unsafe { ManuallyDrop::take(&mut this.resource) }
    }

    /// Releases the resource and returns the failure, located at `at`.
    pub(super) fn close(self, at: Caller) -> Result<()> {
        let (context, made_at) = (self.context, self.made_at);
        Disposal {
            resource: self.into_inner(),
            context,
            made_at,
        }
        .run(Some(at), Idle::Unknown)
    }
}

impl<R: Resource> Deref for Owned<R> {
    type Target = R;

    #[inline]
    fn deref(&self) -> &R {
        &self.resource
    }
}

impl<R: Resource> DerefMut for Owned<R> {
    #[inline]
    fn deref_mut(&mut self) -> &mut R {
        &mut self.resource
    }
}

impl<R: Resource> Drop for Owned<R> {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the field.
        let resource = unsafe { ManuallyDrop::take(&mut self.resource) };
        Disposal {
            resource,
            context: self.context,
            made_at: self.made_at,
        }
        .run_quietly(Idle::Unknown);
    }
}

/// A resource that its owner is done with.
struct Disposal<R> {
    resource: R,
    context: Context,
    made_at: Caller,
}

impl<R: Resource> Disposal<R> {
    fn run(mut self, closed_at: Option<Caller>, idle: Idle) -> Result<()> {
        let at = closed_at.unwrap_or(self.made_at);
        let entered = match self.context.enter(Aside::At(at)) {
            // No library may be called now.
            Err(error) if is_past_cuda(&error) => return Err(error),
            entered => entered,
        };
        if self.resource.must_wait(idle) {
            self.context.defer(Box::new(self));
            return Ok(());
        }
        // One failure to make the context current should not cost the resource.
        let (_entered, first_failure) = match entered {
            Ok(entered) => (entered, Ok(())),
            Err(error) => (
                self.context.enter(Quietly).map_err(|_| error.clone())?,
                Err(error),
            ),
        };
        let _relaxed = Relaxed::new();
        // SAFETY: the resource came out of an `Owned` and is dropped here, with its context current.
        first_failure.and(unsafe { self.resource.release(at) })
    }

    fn run_quietly(self, idle: Idle) {
        // In a forked child the resource is still the parent's.
        if !self.context.is_inherited()
            && let Err(error) = self.run(None, idle)
        {
            report(error, R::NAME);
        }
    }
}

/// Whether the driver is shutting down, or this is a forked child: to have made a handle, the
/// driver must have been initialised.
fn is_past_cuda(error: &Error) -> bool {
    matches!(
        error.status(),
        Some(CUresult::CUDA_ERROR_DEINITIALIZED | CUresult::CUDA_ERROR_NOT_INITIALIZED)
    )
}

#[cold]
fn report(error: Error, name: &str) {
    let is_expected = is_past_cuda(&error) || exit::is_under_way_elsewhere();
    if !is_expected && !error.details().repeats_a_fault() {
        warn(&labelled(
            error,
            format_args!("dropping {name} that was made here"),
        ));
    }
}

impl<R: Resource> Deferred for Disposal<R> {
    fn retry(self: Box<Self>, idle: Idle) {
        self.run_quietly(idle);
    }
}
