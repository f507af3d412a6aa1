//! Finds the cause behind a status.
//!
//! Nothing here waits for the GPU, creates a context, breaks a graph capture or loads a library in
//! order to explain a failure. A query that fails adds nothing, and the plain error comes back.

pub(crate) mod context;
mod fault;
mod installation;
pub(crate) mod query;
pub(crate) mod trace;

use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_check_sys::__private::driver_log;
use cuda_check_sys::cudart::{self, cudaError_t};
use cuda_check_sys::driver::{self, CUresult};
use cuda_check_sys::{ErrorKind, Status};

use crate::error::{Code, Details, Site, What};
use context::Context;

/// With less device memory free than this, a status that may hide a failed allocation is taken
/// for one. cuFFT and cuBLAS each need some tens of MiB to set themselves up.
const NEARLY_FULL: usize = 64 << 20;

/// Everything that can be learned about the call at `site`, which wrote `log` to the driver's log
/// and has just returned `code` on this thread.
pub(crate) fn diagnose(mut code: Code, site: &Site, log: Vec<String>) -> Details {
    clear_last_error(&code);
    let mut details = Details::of_call(code.kind, What::NotCalled, site);
    if code.uses_context {
        let has_driver = driver::LIBRARY.adopt().is_some();
        match (has_driver && runs_in_a_context(site))
            .then(Context::current)
            .flatten()
        {
            Some(context) => examine(context, &code, site, &mut details),
            None => installation::explain(&mut code, &mut details),
        }
    }
    // The queries above write to the log too, and must not pass for a later call's lines.
    driver_log::clear();
    details.log = log;
    details.what = What::Returned(code);
    details
}

/// The driver's calls about devices ignore the current context, so its state explains nothing.
fn runs_in_a_context(site: &Site) -> bool {
    !site
        .function_called()
        .is_some_and(|name| name == "cuInit" || name.starts_with("cuDevice"))
}

fn examine(context: Context, code: &Code, site: &Site, details: &mut Details) {
    details.gpu = query::gpu();
    // No fault makes a device's number wrong.
    if core_number(code) != Some(cudaError_t::cudaErrorInvalidDevice.0) {
        details.cause = fault::of_current(context, site);
    }
    if details.cause.is_some() {
        details.kind = ErrorKind::DeviceFault;
        return;
    }
    if (code.may_hide_out_of_memory || code.kind == ErrorKind::Unavailable)
        && let Some(note) = installation::too_old()
    {
        details.kind = ErrorKind::Unavailable;
        details.note(format_args!("{note}"));
        return;
    }
    let Some(gpu) = &mut details.gpu else { return };
    if code.kind == ErrorKind::OutOfMemory || code.may_hide_out_of_memory {
        gpu.memory = query::memory().ok();
        let nearly_full = gpu.memory.is_some_and(|memory| memory.free < NEARLY_FULL);
        if nearly_full && code.kind != ErrorKind::OutOfMemory {
            details.kind = ErrorKind::OutOfMemory;
            details.note(format_args!(
                "The GPU is nearly full, which is the likely cause."
            ));
        }
    }
    // No code for this GPU, or code that the driver cannot compile.
    if matches!(core_number(code), Some(200 | 209 | 218 | 221..=225)) {
        if let Some(gpu) = &details.gpu
            && let Some((major, minor)) = query::capability(gpu.ordinal)
        {
            let (ordinal, name) = (gpu.ordinal, &gpu.name);
            details.notes.push(format!(
                "Device {ordinal} ({name}) has compute capability {major}.{minor}."
            ));
        }
        installation::name_driver(details);
    }
}

/// The number of a runtime or driver status. The two agree on every number that diagnosis tests.
fn core_number(code: &Code) -> Option<i32> {
    (code.library == cudaError_t::LIBRARY || code.library == CUresult::LIBRARY)
        .then_some(code.number)
}

/// Clears the runtime's last error if it is this failure, so that the next check is not blamed
/// for it. Any other error there is somebody else's to read.
fn clear_last_error(code: &Code) {
    if code.library != cudaError_t::LIBRARY || cudart::LIBRARY.loaded().is_none() {
        return;
    }
    // SAFETY: neither function takes an argument or has a precondition.
    unsafe {
        if cudart::cudaPeekAtLastError().is_ok_and(|last| last.0 == code.number) {
            let _ = cudart::cudaGetLastError();
        }
    }
}

/// Locks data that is consistent between any two statements, so a poisoned lock is still good.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
