//! Failures that come before there is a context: no driver, the wrong one, or a fork.

use std::ptr;

use cuda_check_sys::driver::{self, CUresult};
use cuda_check_sys::loader::Loaded;
use cuda_check_sys::{ErrorKind, cudart};

use super::core_number;
use crate::error::{Cause, Code, Details};

const NOT_INITIALISED: i32 = 3;
const STUB: i32 = 34;
const INSUFFICIENT_DRIVER: i32 = 35;

/// Adds what the state of the process says about `code`, narrowing its description where one
/// status stands for several causes. No context is current.
pub(super) fn explain(code: &mut Code, details: &mut Details) {
    let number = core_number(code);
    // The statuses that a library gives when it cannot start at all.
    if code.kind != ErrorKind::Unavailable
        && !code.may_hide_out_of_memory
        && number != Some(NOT_INITIALISED)
    {
        return;
    }
    let Some(driver) = driver::LIBRARY.loaded() else {
        if let Some(error) = driver::LIBRARY.last_failure() {
            if number == Some(INSUFFICIENT_DRIVER) {
                code.description = Some("no NVIDIA driver was found");
            }
            if let (Some(STUB), Some(stub)) = (number, error.stub()) {
                details
                    .notes
                    .push(format!("The stub is {}.", stub.display()));
            }
            // The loader's error ends with its own advice.
            code.hint = None;
            details.cause = Some(Cause::Load(error.clone()));
            details.kind = ErrorKind::Unavailable;
        }
        return;
    };
    if driver.is_stub() {
        details.notes.push(format!(
            "This process has loaded a stub in place of the driver: {}.",
            driver.path().display()
        ));
    } else if number.is_none_or(|number| number == NOT_INITIALISED) && is_forked(driver) {
        details.notes.push(
            "This process is a fork of one that had loaded CUDA. If the parent had also called it, the child cannot: \
             fork before the first call, or start the child with exec."
                .into(),
        );
    } else if let Some(note) =
        too_old(driver).filter(|_| number.is_none_or(|number| number == INSUFFICIENT_DRIVER))
    {
        if number.is_some() {
            code.description = Some("the NVIDIA driver is too old for this runtime");
        }
        details.notes.push(note);
    } else {
        if code.kind == ErrorKind::Unavailable {
            details.notes.extend(driver_note());
        }
        return;
    }
    details.kind = ErrorKind::Unavailable;
}

/// Which driver is in use.
pub(super) fn driver_note() -> Option<String> {
    let driver = driver::LIBRARY.loaded()?;
    Some(format!(
        "The driver ({}) supports CUDA {}.",
        driver.path().display(),
        driver.version()?
    ))
}

fn too_old(driver: &Loaded) -> Option<String> {
    let runtime = cudart::LIBRARY.loaded()?;
    let (supported, needed) = (driver.version()?, runtime.version()?);
    (supported.major() < needed.major()).then(|| {
        format!(
            "The driver supports CUDA {supported}, but the runtime ({}) is {needed}.",
            runtime.path().display()
        )
    })
}

/// A child that was forked after loading, but before the first call, initialises as usual.
fn is_forked(driver: &Loaded) -> bool {
    let mut context = ptr::null_mut();
    driver.process() != std::process::id()
        // SAFETY: `context` is valid for a write.
        && matches!(unsafe { driver::cuCtxGetCurrent(&mut context) }, Ok(CUresult::CUDA_ERROR_NOT_INITIALIZED))
}
