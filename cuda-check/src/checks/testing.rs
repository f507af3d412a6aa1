//! Makes chosen checked calls fail, so that error paths can be tested without a GPU.
//!
//! An injection holds on the thread that made it, until it is dropped. It meets every call that
//! goes through a check macro or a safe handle. The call is not made, its arguments are not
//! evaluated, and the error is not diagnosed. Nothing happens until code makes an injection; no
//! environment variable can.
//!
//! Where soundness rests on a wait, use [`Stream::synchronize`](crate::Stream::synchronize), which
//! waits even when it is made to fail. A checked raw wait is skipped like any other call.
//!
//! ```
//! use cuda_check::sys::cudart::{self, cudaError_t};
//! use cuda_check::{ErrorKind, check, testing};
//!
//! let injection = testing::fail("cudaMalloc", cudaError_t::cudaErrorMemoryAllocation)?;
//! let mut memory = std::ptr::null_mut();
//! // SAFETY: `memory` is valid for a write.
//! let error = unsafe { check!(cudart::cudaMalloc(&mut memory, 8)) }.unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::OutOfMemory);
//! assert_eq!(injection.hits(), 1);
//! # Ok::<(), cuda_check::Error>(())
//! ```

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuda_check_sys::{ErrorKind, Status};

use crate::error::{Code, Details, Error, Result, Site, What};

/// Injections on all threads. While there is none, a check pays one load for this feature.
static ARMED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static RULES: RefCell<Vec<Rc<Rule>>> = const { RefCell::new(Vec::new()) };
}

struct Rule {
    choice: Choice,
    code: Code,
    calls: Cell<usize>,
    hits: Cell<usize>,
}

enum Choice {
    Function(String),
    Nth(usize),
}

/// Makes calls fail until it is dropped. Where several choose one call, the newest wins.
#[must_use = "calls fail only while the injection is kept"]
pub struct Injection(Rc<Rule>);

/// Makes every checked call of `function` fail with `status`.
///
/// The name is the one written in the check, without its path. For a safe handle it is the C
/// function that the handle's method has as its documentation alias, such as `cuMemAllocAsync`.
/// The side calls that an operation makes first, such as `cuCtxGetCurrent`, can be named too.
///
/// # Errors
///
/// If `status` means success, or `function` is not a bare name.
#[track_caller]
pub fn fail(function: &str, status: impl Status) -> Result<Injection> {
    if function.is_empty() || !function.chars().all(|c| c.is_alphanumeric() || c == '_') {
        let message =
            format!("{function:?} is not a function's name: give it without path or arguments");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    arm(Choice::Function(function.into()), status)
}

/// Makes the `n`th checked call from now fail with `status`, counting from 1. An operation's
/// side calls, which only ask about the context, the stream or the device, are not counted.
///
/// # Errors
///
/// If `status` means success, or `n` is 0.
#[track_caller]
pub fn fail_nth(n: usize, status: impl Status) -> Result<Injection> {
    if n == 0 {
        return Err(Error::new(
            ErrorKind::InvalidArgument,
            "calls are counted from 1, so none is call 0",
        ));
    }
    arm(Choice::Nth(n), status)
}

#[track_caller]
fn arm(choice: Choice, status: impl Status) -> Result<Injection> {
    if status.is_success() {
        return Err(Error::new(
            ErrorKind::InvalidArgument,
            "a call cannot be made to fail with the status for success",
        ));
    }
    let rule = Rc::new(Rule {
        choice,
        code: Code::of(status),
        calls: Cell::new(0),
        hits: Cell::new(0),
    });
    // While the thread ends there is no list, and so no call to meet.
    let _ = RULES.try_with(|rules| rules.borrow_mut().push(Rc::clone(&rule)));
    ARMED.fetch_add(1, Ordering::Relaxed);
    Ok(Injection(rule))
}

impl Injection {
    /// How many calls it has made fail. Assert on this: a misspelt name meets no call.
    pub fn hits(&self) -> usize {
        self.0.hits.get()
    }
}

impl Drop for Injection {
    fn drop(&mut self) {
        let _ =
            RULES.try_with(|rules| rules.borrow_mut().retain(|rule| !Rc::ptr_eq(rule, &self.0)));
        ARMED.fetch_sub(1, Ordering::Relaxed);
    }
}

impl fmt::Debug for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Injection")
            .field("hits", &self.hits())
            .finish_non_exhaustive()
    }
}

#[inline]
pub(super) fn intercept(site: &Site, is_counted: bool) -> Option<Error> {
    if ARMED.load(Ordering::Relaxed) == 0 {
        None
    } else {
        apply_rules(site, is_counted)
    }
}

#[cold]
fn apply_rules(site: &Site, is_counted: bool) -> Option<Error> {
    let mut chosen = None;
    let _ = RULES.try_with(|rules| {
        for rule in rules.borrow().iter() {
            rule.calls
                .set(rule.calls.get().saturating_add(is_counted.into()));
            let matches = match &rule.choice {
                Choice::Function(name) => site.function_called() == Some(name),
                Choice::Nth(n) => is_counted && rule.calls.get() == *n,
            };
            if matches {
                chosen = Some(Rc::clone(rule));
            }
        }
    });
    let rule = chosen?;
    rule.hits.set(rule.hits.get().saturating_add(1));
    let mut details = Details::of_call(rule.code.kind, What::Returned(rule.code.clone()), site);
    details
        .notes
        .push(match site.function_called().filter(|_| !is_counted) {
            Some(side_call) => format!("A test injected this failure; {side_call} was not called."),
            None => "A test injected this failure; the call was not made.".into(),
        });
    Some(Error::from_details(details))
}
