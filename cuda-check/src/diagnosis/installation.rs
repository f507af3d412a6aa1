//! Failures that come before there is a context: no driver, the wrong one, or a fork.

use std::ptr;

use cuda_check_sys::driver::{self, CUresult};
use cuda_check_sys::loader::Loaded;
use cuda_check_sys::{ErrorKind, cublas, cudart, cufft};

use super::core_number;
use crate::error::{Cause, Code, Details};

const NOT_INITIALISED: i32 = 3;
const STUB: i32 = 34;
const INSUFFICIENT_DRIVER: i32 = 35;

/// Adds what the state of the process says about `code`, narrowing its description where one
/// status stands for several causes. The call ran in no context.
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
        too_old().filter(|_| number.is_none_or(|number| number == INSUFFICIENT_DRIVER))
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

/// Says so if the driver cannot run the toolkit's libraries, which are all of one major. The
/// handles need only the driver, so there may be a context all the same.
pub(super) fn too_old() -> Option<String> {
    let supported = driver::LIBRARY.loaded()?.version()?;
    let libraries = [&cudart::LIBRARY, &cufft::LIBRARY, &cublas::LIBRARY];
    let library = libraries.into_iter().find_map(|library| library.loaded())?;
    let needed = library
        .cuda_major()
        .filter(|&major| major > supported.major())?;
    let path = library.path().display();
    Some(match cudart::LIBRARY.loaded().and_then(Loaded::version) {
        Some(runtime) => {
            format!("The driver supports CUDA {supported}, but the runtime ({path}) is {runtime}.")
        }
        None => format!("The driver supports CUDA {supported}, but {path} needs CUDA {needed}."),
    })
}

/// A child that was forked after loading, but before the first call, initialises as usual.
fn is_forked(driver: &Loaded) -> bool {
    let mut context = ptr::null_mut();
    driver.process() != std::process::id()
        // SAFETY: `context` is valid for a write.
        && matches!(unsafe { driver::cuCtxGetCurrent(&mut context) }, Ok(CUresult::CUDA_ERROR_NOT_INITIALIZED))
}
