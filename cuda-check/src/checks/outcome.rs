//! Tells success from failure in what a call returned, and builds the [`Error`].
//!
//! Success is decided inline. Everything else is in cold functions that take their arguments in
//! registers, so that a check adds little code where it stands.

use std::fmt;

use cuda_check_sys::__private::driver_log;
use cuda_check_sys::cudart::cudaError_t;
use cuda_check_sys::driver::CUresult;
use cuda_check_sys::{ErrorKind, LoadError, Status};

use crate::context::exit::{self, Entrance};
use crate::diagnosis;
use crate::error::{Cause, Code, Details, Error, Result, Site, What};

/// What a check accepts. `Form` keeps the implementations from overlapping, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be checked",
    note = "a check takes a `Status`, a `Result<impl Status, LoadError>`, a `Result<T, impl Status>` or a `cuda_check::Result`"
)]
pub trait Outcome<Form> {
    /// What a successful check gives.
    type Value;
    /// What is known of a failure before it is diagnosed.
    type Failure: Failure;

    /// Tells success from failure.
    fn split(self) -> Result<Self::Value, Self::Failure>;
}

/// A failure that has not been diagnosed yet.
pub trait Failure: Sized {
    /// Whether it only says that work is unfinished.
    fn is_not_ready(&self) -> bool;

    /// Builds the error. `log_position` is where the driver's log stood before the call.
    fn report(self, site: &Site, log_position: u32) -> Error;
}

/// A status other than success, or the reason why there is none. As a struct of two scalars it is
/// passed in registers, which an enum would not be.
#[derive(Debug)]
pub struct Failed<S> {
    status: S,
    not_called: Option<LoadError>,
}

impl<S: Status> Outcome<()> for S {
    type Value = ();
    type Failure = Failed<S>;

    #[inline(always)]
    fn split(self) -> Result<(), Failed<S>> {
        if self.is_success() {
            Ok(())
        } else {
            Err(Failed {
                status: self,
                not_called: None,
            })
        }
    }
}

impl<S: Status> Outcome<LoadError> for Result<S, LoadError> {
    type Value = ();
    type Failure = Failed<S>;

    #[inline(always)]
    fn split(self) -> Result<(), Failed<S>> {
        match self {
            Ok(status) => Outcome::<()>::split(status),
            Err(error) => Err(Failed {
                status: S::from_code(0),
                not_called: Some(error),
            }),
        }
    }
}

impl<T, S: Status> Outcome<Failed<S>> for Result<T, S> {
    type Value = T;
    type Failure = Failed<S>;

    #[inline(always)]
    fn split(self) -> Result<T, Failed<S>> {
        self.map_err(|status| Failed {
            status,
            not_called: None,
        })
    }
}

impl<T> Outcome<Error> for Result<T> {
    type Value = T;
    type Failure = Error;

    #[inline(always)]
    fn split(self) -> Self {
        self
    }
}

/// The outcome of a call that may answer "not ready", which then gives `false` and builds no error.
#[derive(Debug)]
pub struct Polled<F>(Result<(), F>);

/// An outcome with a value is refused: that value may be the answer, as it is for `is_done`.
#[inline(always)]
pub fn polled<Form, O: Outcome<Form, Value = ()>>(outcome: O) -> Polled<O::Failure> {
    Polled(outcome.split())
}

impl<F: Failure> Outcome<bool> for Polled<F> {
    type Value = bool;
    type Failure = F;

    #[inline(always)]
    fn split(self) -> Result<bool, F> {
        match self.0 {
            Ok(()) => Ok(true),
            Err(failure) if failure.is_not_ready() => Ok(false),
            Err(failure) => Err(failure),
        }
    }
}

impl<S: Status> Failure for Failed<S> {
    #[inline(always)]
    fn is_not_ready(&self) -> bool {
        // For the two libraries that are polled in loops, this folds to one comparison.
        let not_ready = if S::LIBRARY == cudaError_t::LIBRARY || S::LIBRARY == CUresult::LIBRARY {
            self.status.code() == cudaError_t::cudaErrorNotReady.0
        } else {
            self.status.kind() == ErrorKind::NotReady
        };
        not_ready && self.not_called.is_none()
    }

    #[inline(always)]
    fn report(self, site: &Site, log_position: u32) -> Error {
        failed(site, log_position, self.not_called, self.status)
    }
}

/// `load_error` comes third because on x86-64 that is the register in which a symbol's lookup
/// leaves it, which saves a move at every check.
#[cold]
#[inline(never)]
fn failed<S: Status>(
    site: &Site,
    log_position: u32,
    load_error: Option<LoadError>,
    status: S,
) -> Error {
    match load_error {
        Some(error) => not_called(error, site),
        None => returned(status, site, log_position),
    }
}

impl Failure for Error {
    fn is_not_ready(&self) -> bool {
        self.kind() == ErrorKind::NotReady
    }

    fn report(self, _: &Site, _: u32) -> Error {
        self
    }
}

fn not_called(error: LoadError, site: &Site) -> Error {
    let mut details = Details::of_call(ErrorKind::Unavailable, What::NotCalled, site);
    details.cause = Some(Cause::Load(error));
    Error::from_details(details)
}

fn returned(status: impl Status, site: &Site, log_position: u32) -> Error {
    // Read first: asking a library for its message can start it, which writes to the log.
    let log = driver_log::since(log_position);
    static DIAGNOSIS: Entrance = Entrance::new();
    let Some(_pass) = DIAGNOSIS.admit() else {
        exit::hold_back();
        let code = Code::from_tables(status);
        return Error::from_details(Details::of_call(code.kind, What::Returned(code), site));
    };
    Error::from_details(diagnosis::diagnose(Code::of(status), site, log))
}

/// Adds a label, in front of any that the error has.
#[cold]
#[inline(never)]
pub fn labelled(error: Error, label: fmt::Arguments<'_>) -> Error {
    let label = fmt::format(label);
    error.amend(|details| {
        details.label = Some(match details.label.take() {
            Some(inner) => label + ": " + &inner,
            None => label,
        });
    })
}

/// The error for a precondition, whose text stands in place of a call's.
#[cold]
#[inline(never)]
pub fn unmet(site: &Site) -> Error {
    let message = format!("the condition `{}` does not hold", site.text());
    Error::message(ErrorKind::InvalidArgument, message, site.location)
}
