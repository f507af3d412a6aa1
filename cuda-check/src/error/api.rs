//! What a user can ask of an [`Error`], and the ways to make one.

use std::fmt;
use std::sync::Arc;

use cuda_check_sys::{ErrorKind, LoadError, Status};

use super::{Caller, Cause, Details, Error, Location, What};

/// A result whose failure is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A failure of your own, located at the caller.
    ///
    /// ```
    /// use cuda_check::{Error, ErrorKind};
    ///
    /// let error = Error::new(ErrorKind::Unsupported, "this solver needs capability 8.0");
    /// assert_eq!(error.kind(), ErrorKind::Unsupported);
    /// ```
    #[cold]
    #[track_caller]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::message(kind, message.into(), std::panic::Location::caller().into())
    }

    /// Exactly what the call returned, if it came from the library of `S`.
    pub fn status<S: Status>(&self) -> Option<S> {
        let code = self.0.code().filter(|code| code.library == S::LIBRARY)?;
        Some(S::from_code(code.number))
    }

    /// The diagnosed cause, to branch on. It can differ from the status's own kind: cuFFT's
    /// "internal error" is a [`DeviceFault`](ErrorKind::DeviceFault) on a lost context, and
    /// [`OutOfMemory`](ErrorKind::OutOfMemory) with less than 64 MiB free.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the context is lost, so that only a new process recovers.
    pub fn is_sticky(&self) -> bool {
        self.0.is_sticky()
    }

    /// The source text of the call that failed, on one line.
    pub fn call(&self) -> Option<&str> {
        self.0.call.as_deref()
    }

    /// Where the failing call was made.
    pub fn location(&self) -> Option<Location> {
        self.0.location
    }

    #[cold]
    pub(crate) fn message(kind: ErrorKind, message: String, location: Location) -> Self {
        let mut details = Details::new(kind, What::Message(message));
        details.location = Some(location);
        Self::from_details(details)
    }

    /// An argument that was refused before any CUDA call.
    #[cold]
    pub(crate) fn invalid(at: Caller, message: fmt::Arguments<'_>) -> Self {
        Self::message(ErrorKind::InvalidArgument, fmt::format(message), at.into())
    }

    pub(crate) fn from_details(details: Details) -> Self {
        Self(Arc::new(details))
    }

    pub(crate) fn details(&self) -> &Details {
        &self.0
    }

    /// Changes the details of this error, and of none of its clones.
    #[cold]
    pub(crate) fn amend(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }
}

impl From<LoadError> for Error {
    #[cold]
    #[track_caller]
    fn from(error: LoadError) -> Self {
        let mut details = Details::new(ErrorKind::Unavailable, What::NotCalled);
        details.cause = Some(Cause::Load(error));
        details.location = Some(std::panic::Location::caller().into());
        Self::from_details(details)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&*self.0, f)
    }
}

const _: () = {
    const fn shareable<T: Clone + Send + Sync + 'static>() {}
    shareable::<Error>();
    assert!(size_of::<Result<()>>() == size_of::<usize>());
};
