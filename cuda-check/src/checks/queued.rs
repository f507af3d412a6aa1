//! What the mode adds around a call that queues work on a stream.

use std::marker::PhantomData;

use cuda_check_sys::driver::{self, CUstream};

use super::mode::{self, Mode};
use crate::diagnosis::context::{Context, Queue, Refusal, Relaxed, ask};
use crate::diagnosis::trace::Turn;
use crate::error::{Cause, Error, Operation, Result, Site};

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

    pub(super) fn queue(self) -> Result<Queue, Refusal> {
        match self.context {
            Some(context) => Ok(Queue {
                stream: self.stream,
                context,
            }),
            // SAFETY: a target's stream is alive.
            None => unsafe { Queue::of(self.stream) },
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

/// An operation whose call is being made. Dropping it takes the operation out of the trace.
#[allow(missing_debug_implementations)]
pub struct Pending<'a>(Option<Box<Traced>>, PhantomData<Target<'a>>);

struct Traced {
    turn: Turn,
    mode: Mode,
    site: Site,
}

/// `begin` for [`check_on!`](crate::check_on).
#[inline(always)]
pub fn begin_checked<'a>(target: Target<'a>, site: &Site) -> Pending<'a> {
    begin(target, || Operation {
        site: *site,
        launch: None,
    })
}

/// Records the operation that is about to be queued, if the mode asks for that.
#[inline(always)]
pub(crate) fn begin(target: Target<'_>, describe: impl FnOnce() -> Operation) -> Pending<'_> {
    Pending(
        if mode::is_fast() {
            None
        } else {
            begin_traced(target, describe())
        },
        PhantomData,
    )
}

#[cold]
fn begin_traced(target: Target<'_>, operation: Operation) -> Option<Box<Traced>> {
    let mode = Some(mode::current()).filter(|mode| *mode != Mode::Fast)?;
    let queue = target.queue().ok()?;
    let _entered = queue.context.enter().ok()?;
    let site = operation.site;
    Some(Box::new(Traced {
        turn: Turn::take(queue, operation)?,
        mode,
        site,
    }))
}

/// Follows the call that gave `result` with a marker or a wait, if the mode asks for that.
#[inline(always)]
pub fn finish<T>(pending: Pending<'_>, result: Result<T>) -> Result<T> {
    // A fault's suspects were taken while its error was built, with this operation among them.
    match (pending.0, result) {
        (None, result) => result,
        (Some(traced), Ok(value)) => traced.succeeded().map(|()| value),
        (Some(traced), Err(error)) => Err(traced.failed(error)),
    }
}

#[allow(
    clippy::boxed_local,
    reason = "unboxing here keeps the copy out of every call site"
)]
impl Traced {
    /// In sync mode the stream was idle and the context whole when the call began, so a call that
    /// waits by itself, as a dot product does, is not innocent of a fault that it meets.
    #[cold]
    fn failed(self: Box<Self>, error: Error) -> Error {
        error.amend(|details| {
            if let (Mode::Sync, Some(Cause::Lost { own_work, .. })) =
                (self.mode, &mut details.cause)
            {
                *own_work = true;
            }
        })
    }

    #[cold]
    fn succeeded(self: Box<Self>) -> Result<()> {
        let Self { turn, mode, site } = *self;
        let every = match mode {
            Mode::TraceEvery(every) => every.get().into(),
            _ => 1,
        };
        let queue = turn.queue();
        let Some(Ok(_entered)) = turn.marker_is_due(every).then(|| queue.context.enter()) else {
            turn.leave_unmarked();
            return Ok(());
        };
        match queue.is_capturing() {
            // The call itself has begun or joined a capture.
            Ok(true) => drop(turn),
            _ if mode == Mode::Sync => return wait(turn, &site),
            Ok(false) => turn.mark(),
            Err(_) => turn.leave_unmarked(),
        }
        Ok(())
    }
}

fn wait(turn: Turn, site: &Site) -> Result<()> {
    let _relaxed = Relaxed::new();
    turn.begin_wait();
    // SAFETY: the `Pending` that held this turn borrows the stream.
    let Err(refusal) = (unsafe { ask!(driver::cuStreamSynchronize(turn.queue().stream)) }) else {
        turn.finished();
        return Ok(());
    };
    Err(refusal
        .report(site)
        .amend(|details| match &mut details.cause {
            Some(Cause::Lost { own_work, .. }) => *own_work = true,
            _ => details.notes.push(
                "The call succeeded; this status comes from the wait that sync mode adds.".into(),
            ),
        }))
}
