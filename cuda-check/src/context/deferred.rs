//! Releases that wait for a graph capture to end.

use cuda_check_sys::driver::CUstream;

/// A release that a context's record holds until it can be made.
pub(crate) trait Deferred: Send {
    /// Makes the release, or defers it again.
    fn retry(self: Box<Self>, idle: Idle);
}

/// Which of a context's streams are known not to be capturing. A borrowed stream cannot be asked
/// once its borrow has ended, so a release that waits for one has to be told.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Idle {
    Unknown,
    Stream(CUstream),
    All,
}

impl Idle {
    pub(crate) fn includes(self, stream: CUstream) -> bool {
        self == Self::All || self == Self::Stream(stream)
    }
}
