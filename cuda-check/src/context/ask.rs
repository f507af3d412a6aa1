//! How this layer calls the driver.
//!
//! The same question may be asked for a user's operation, whose error its failure becomes, or for
//! diagnosis, which does without the answer. So whoever asks chooses the [`Route`].

use cuda_check_sys::LoadError;
use cuda_check_sys::driver::CUresult;

/// What a function of the driver gives.
pub(crate) type Returned = Result<CUresult, LoadError>;

/// A way to make a call of the driver. `checks` has the one whose failures reach the user.
pub(crate) trait Route: Copy {
    type Error;

    /// Makes `call`, whose source is `text`.
    fn call(self, text: &'static str, call: impl FnOnce() -> Returned) -> Result<(), Self::Error>;
}

/// For a call whose failure the user never sees. It is neither injected nor diagnosed.
#[derive(Clone, Copy)]
pub(crate) struct Quietly;

impl Route for Quietly {
    /// The status, or `None` if the driver lacks the function.
    type Error = Option<CUresult>;

    #[inline(always)]
    fn call(self, _: &'static str, call: impl FnOnce() -> Returned) -> Result<(), Self::Error> {
        match call() {
            Ok(CUresult::CUDA_SUCCESS) => Ok(()),
            returned => Err(returned.ok()),
        }
    }
}

/// Makes a call of the driver by a [`Route`], or else [`Quietly`].
macro_rules! ask {
    ($call:expr) => {
        $crate::context::ask!($crate::context::Quietly, $call)
    };
    ($route:expr, $call:expr) => {
        $crate::context::Route::call($route, stringify!($call), || $call)
    };
}
pub(crate) use ask;
