//! The one way in which handles give resources back: by `Drop`, by `close`, or after a capture.

use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use cuda_check_sys::driver::CUresult;

use crate::checks::outcome::labelled;
use crate::checks::warning::warn;
use crate::context::exit;
use crate::diagnosis::context::{Context, Queue, Relaxed};
use crate::diagnosis::lock;
use crate::error::{Caller, Error, Result};

/// Releases that wait for a graph capture to end.
static DEFERRED: Mutex<Vec<Box<dyn Deferred>>> = Mutex::new(Vec::new());
static ANY_DEFERRED: AtomicBool = AtomicBool::new(false);

/// Which streams are known not to be capturing. A borrowed stream cannot be asked once its borrow
/// has ended, so a release that waits for one has to be told.
#[derive(Clone, Copy)]
pub(super) enum Idle {
    Unknown,
    Stream(Queue),
    AllOf(Context),
}

impl Idle {
    pub(super) fn includes(self, queue: Queue) -> bool {
        match self {
            Self::Unknown => false,
            Self::Stream(idle) => idle == queue,
            Self::AllOf(context) => context == queue.context,
        }
    }
}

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
        Release {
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
        Release {
            resource,
            context: self.context,
            made_at: self.made_at,
        }
        .run_quietly(Idle::Unknown);
    }
}

/// A resource that its owner is done with.
struct Release<R> {
    resource: R,
    context: Context,
    made_at: Caller,
}

impl<R: Resource> Release<R> {
    fn run(mut self, closed_at: Option<Caller>, idle: Idle) -> Result<()> {
        let at = closed_at.unwrap_or(self.made_at);
        let entered = match self.context.enter() {
            // No library may be called now. Nor may a lock be taken, which in a forked child could
            // belong to a thread that is not there.
            Err(refusal) if is_past_cuda(refusal.status()) => {
                return if closed_at.is_some() {
                    Err(refusal.at(at))
                } else {
                    Ok(())
                };
            }
            entered => entered.map_err(|refusal| refusal.at(at)),
        };
        if self.resource.must_wait(idle) {
            lock(&DEFERRED).push(Box::new(self));
            ANY_DEFERRED.store(true, Ordering::Release);
            return Ok(());
        }
        // One failure to make the context current should not cost the resource.
        let (_entered, first_failure) = match entered {
            Ok(entered) => (entered, Ok(())),
            Err(error) => (self.context.enter().map_err(|_| error.clone())?, Err(error)),
        };
        let _relaxed = Relaxed::new();
        // SAFETY: the resource came out of an `Owned` and is dropped here, with its context current.
        first_failure.and(unsafe { self.resource.release(at) })
    }

    fn run_quietly(self, idle: Idle) {
        if let Err(error) = self.run(None, idle) {
            report(error, R::NAME);
        }
    }
}

/// Whether the driver is shutting down, or this is a forked child: to have made a handle, the
/// driver must have been initialised.
fn is_past_cuda(status: Option<CUresult>) -> bool {
    matches!(
        status,
        Some(CUresult::CUDA_ERROR_DEINITIALIZED | CUresult::CUDA_ERROR_NOT_INITIALIZED)
    )
}

#[cold]
fn report(error: Error, name: &str) {
    let is_expected = is_past_cuda(error.status()) || exit::is_under_way_elsewhere();
    if !is_expected && !error.details().repeats_a_fault() {
        warn(&labelled(
            error,
            format_args!("dropping {name} that was made here"),
        ));
    }
}

trait Deferred: Send {
    fn context(&self) -> Context;
    fn retry(self: Box<Self>, idle: Idle);
}

impl<R: Resource> Deferred for Release<R> {
    fn context(&self) -> Context {
        self.context
    }

    fn retry(self: Box<Self>, idle: Idle) {
        self.run_quietly(idle);
    }
}

/// Makes the releases whose capture has ended.
#[inline]
pub(super) fn retry_deferred(idle: Idle) {
    #[cold]
    fn retry_all(idle: Idle) {
        if ANY_DEFERRED.swap(false, Ordering::Acquire) {
            let deferred = mem::take(&mut *lock(&DEFERRED));
            deferred.into_iter().for_each(|release| release.retry(idle));
        }
    }
    if ANY_DEFERRED.load(Ordering::Relaxed) {
        retry_all(idle);
    }
}

/// Abandons the releases of `context`, whose resources a reset has destroyed.
pub(super) fn forget_deferred(context: Context) {
    let mut deferred = lock(&DEFERRED);
    deferred
        .extract_if(.., |release| release.context() == context)
        .for_each(mem::forget);
}
