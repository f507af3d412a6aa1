//! Where failures go that cannot be returned.

use std::cell::Cell;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use cuda_check_sys::__private::ForkDelay;

use crate::context::{Context, exit, lock};
use crate::error::{Error, Result};

type Hook = Arc<dyn Fn(&Error) + Send + Sync>;

static HOOK: Mutex<Option<Hook>> = Mutex::new(None);

/// Replaces what happens to a failure that cannot be returned: that of
/// [`check_or_warn!`](crate::check_or_warn), of a handle's `Drop`, or an unknown `CUDA_CHECK_MODE`.
///
/// By default the report goes to standard error or, with the `tracing` feature, to the subscriber
/// if there is one. A panic in the hook is caught, since it may be running in a destructor. A hook
/// is not given its own warnings, which go to standard error.
///
/// ```
/// cuda_check::set_warning_hook(|error| println!("CUDA: {error}"));
/// ```
pub fn set_warning_hook(hook: impl Fn(&Error) + Send + Sync + 'static) {
    // The old hook may own a handle whose release warns, so it is dropped after the lock.
    let previous = with_hook(|current| current.replace(Arc::new(hook)));
    drop(previous);
}

fn with_hook<T>(action: impl FnOnce(&mut Option<Hook>) -> T) -> T {
    // As in `print`, for this lock.
    let _forks = ForkDelay::begin();
    action(&mut lock(&HOOK))
}

#[cold]
pub(crate) fn warn(error: &Error) {
    thread_local! {
        /// The address of the hook that is running on this thread; 0 stands for the default.
        static RUNNING: Cell<Option<usize>> = const { Cell::new(None) };
    }
    let hook = with_hook(|hook| hook.clone());
    let this = Some(hook.as_ref().map_or(0, |hook| Arc::as_ptr(hook).addr()));
    let outer = RUNNING.replace(this);
    // A hook that asks a lost context for its state warns in turn, and would never end.
    if outer == this {
        return print("warning", error);
    }
    // This may be the middle of an operation, which counts on its context staying current.
    Context::preserved(|| {
        let _ = catch_unwind(AssertUnwindSafe(move || match hook {
            Some(hook) => hook(error),
            None => warn_by_default(error),
        }));
    });
    RUNNING.set(outer);
}

fn warn_by_default(error: &Error) {
    #[cfg(feature = "tracing")]
    if tracing::dispatcher::get_default(|dispatch| {
        !dispatch.is::<tracing::subscriber::NoSubscriber>()
    }) {
        let (kind, sticky) = (error.kind(), error.is_sticky());
        return tracing::warn!(target: "cuda_check", ?kind, sticky, "{error:#}");
    }
    print("warning", error);
}

/// Prints in one write, so that threads do not interleave. A closed stderr is no reason to panic.
fn print(level: &str, error: &Error) {
    // A child that inherited the lock of standard error would wait for it at its first warning.
    let _forks = ForkDelay::begin();
    let _ = std::io::stderr().write_all(format!("{level}: {error:#}\n").as_bytes());
}

/// Gives the value, or warns of the failure.
#[inline(always)]
pub fn or_warn<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(warn).ok()
}

/// Gives the value, or prints the failure and exits with `code`.
#[inline(always)]
pub fn or_exit<T>(result: Result<T>, code: i32) -> T {
    result.unwrap_or_else(|error| print_and_exit(&error, code))
}

#[cold]
fn print_and_exit(error: &Error, code: i32) -> ! {
    print("error", error);
    exit::register();
    std::process::exit(code)
}
