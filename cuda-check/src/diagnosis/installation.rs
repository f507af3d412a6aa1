//! Failures that come before there is a context: no driver, the wrong one, or a fork.

use std::ptr;

use cuda_check_sys::__private::{Printable, toolkit};
use cuda_check_sys::driver::{self, CUresult};
use cuda_check_sys::loader::Loaded;
use cuda_check_sys::{ErrorKind, cudart};

use crate::error::{Cause, Code, Details};

const NOT_INITIALISED: i32 = 3;
const STUB: i32 = 34;
const INSUFFICIENT_DRIVER: i32 = 35;

/// Adds what the state of the process says about `code`, narrowing its description where one
/// status stands for several causes. The call ran in no context.
pub(super) fn explain(code: &mut Code, details: &mut Details) {
    let number = code.core_number();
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
                    .push(format!("The stub is {}.", Printable(stub.display())));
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
            Printable(driver.path().display())
        ));
    } else if number.is_none_or(|number| number == NOT_INITIALISED) && is_forked(driver) {
        details.notes.push("This process is a fork of one that had loaded CUDA. If the parent had also called it, the child cannot: \
             fork before the first call, or start the child with exec.".into());
    } else if let Some(note) =
        too_old().filter(|_| number.is_none_or(|number| number == INSUFFICIENT_DRIVER))
    {
        if number.is_some() {
            code.description = Some("the NVIDIA driver is too old for this runtime");
        }
        details.notes.push(note);
    } else {
        if code.kind == ErrorKind::Unavailable {
            name_driver(details);
        }
        return;
    }
    details.kind = ErrorKind::Unavailable;
}

/// Notes which driver is in use.
pub(super) fn name_driver(details: &mut Details) {
    if let Some(driver) = driver::LIBRARY.loaded()
        && let Some(version) = driver.version()
    {
        let path = Printable(driver.path().display());
        details
            .notes
            .push(format!("The driver ({path}) supports CUDA {version}."));
    }
}

/// Says so if the driver cannot run the toolkit's libraries, which are all of one major. The
/// handles need only the driver, so there may be a context all the same.
pub(super) fn too_old() -> Option<String> {
    let supported = driver::LIBRARY.loaded()?.version()?;
    let runtime = cudart::LIBRARY.loaded();
    let library = runtime.or(toolkit())?;
    let needed = library
        .cuda_major()
        .filter(|&major| major > supported.major())?;
    let path = Printable(library.path().display());
    Some(match runtime.and_then(Loaded::version) {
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
