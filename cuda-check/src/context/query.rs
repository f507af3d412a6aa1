//! Questions to the driver that do not wait, create a context or disturb a capture.

use std::ptr;

use cuda_check_sys::cudart::cudaError_t;
use cuda_check_sys::driver::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUlimit, CUresult, CUstream,
    CUstreamCaptureStatus,
};
use cuda_check_sys::{ErrorKind, Status};

use super::{Quietly, Route, ask};
use crate::error::{Gpu, Memory};

/// The answers that speak of a context's life cycle: no driver, shutting down, none current, destroyed.
const LIFE_CYCLE: [i32; 4] = [3, 4, 201, 709];

/// The fault that ended the current context, if it is lost. The runtime numbers such statuses as
/// the driver does, and has the names that people know.
pub(crate) fn fault() -> Option<cudaError_t> {
    let answer = cudaError_t(stack_limit().err()??.0);
    if LIFE_CYCLE.contains(&answer.0) {
        return None;
    }
    // A lost context gives its one answer to everything, while the driver itself goes on working.
    let is_repeated = || {
        let again = match answer.kind() {
            // This may be about the question, so another is asked.
            ErrorKind::InvalidArgument | ErrorKind::Unsupported => memory().err(),
            _ => stack_limit().err(),
        };
        again.flatten() == Some(CUresult(answer.0)) && current().is_some()
    };
    (answer.is_sticky() || is_repeated()).then_some(answer)
}

/// Whether a call in the current context gave `status` because that context is lost.
#[cold]
pub(crate) fn is_from_a_loss(status: CUresult) -> bool {
    cudaError_t(status.0).is_sticky() || fault().is_some()
}

fn stack_limit() -> Result<(), Option<CUresult>> {
    // SAFETY: the output is valid for a write.
    unsafe { ask!(driver::cuCtxGetLimit(&mut 0, CUlimit::CU_LIMIT_STACK_SIZE)) }
}

/// The handle of the calling thread's context.
pub(super) fn current() -> Option<CUcontext> {
    let mut context = ptr::null_mut();
    // SAFETY: `context` is valid for a write.
    unsafe { ask!(driver::cuCtxGetCurrent(&mut context)) }.ok()?;
    Some(context).filter(|context| !context.is_null())
}

/// Whether work queued on `stream` would join or ruin a capture. A failure that `is_excused`
/// counts as no.
///
/// # Safety
///
/// The stream is alive.
#[inline]
pub(super) unsafe fn is_capturing<R: Route>(
    route: R,
    stream: CUstream,
    is_excused: impl FnOnce(CUresult) -> bool,
) -> Result<bool, R::Error> {
    let none = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let (mut status, mut is_capturing) = (none, false);
    route.call("driver::cuStreamIsCapturing(stream, &mut status)", || {
        // SAFETY: the caller's promise, and `status` is valid for a write.
        is_capturing = match unsafe { driver::cuStreamIsCapturing(stream, &mut status) }? {
            CUresult::CUDA_SUCCESS => status != none,
            // The legacy stream, while a stream that synchronises with it is capturing.
            CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => true,
            failure if is_excused(failure) => false,
            failure => return Ok(failure),
        };
        Ok(CUresult::CUDA_SUCCESS)
    })?;
    Ok(is_capturing)
}

/// Whether the primary context of `device` is running. A reset stops it until it is retained again.
pub(crate) fn is_active<R: Route>(route: R, device: CUdevice) -> Result<bool, R::Error> {
    let (mut flags, mut active) = (0, 0);
    // SAFETY: both are valid for a write.
    unsafe {
        ask!(
            route,
            driver::cuDevicePrimaryCtxGetState(device, &mut flags, &mut active)
        )
    }?;
    Ok(active != 0)
}

/// The device of the current context.
pub(crate) fn device<R: Route>(route: R) -> Result<CUdevice, R::Error> {
    let mut device = 0;
    // SAFETY: `device` is valid for a write.
    unsafe { ask!(route, driver::cuCtxGetDevice(&mut device)) }?;
    Ok(device)
}

pub(crate) fn gpu() -> Option<Gpu> {
    let device = device(Quietly).ok()?;
    Some(Gpu {
        ordinal: device,
        name: name(Quietly, device).unwrap_or_else(|_| "unnamed".into()),
        #[cfg(feature = "serde")]
        pci_bus_id: pci_bus_id(device).ok(),
        memory: None,
    })
}

pub(crate) fn name<R: Route>(route: R, device: CUdevice) -> Result<String, R::Error> {
    let mut name = [0_u8; 256];
    // SAFETY: `name` is longer than the length given, so it also stays terminated.
    unsafe {
        ask!(
            route,
            driver::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)
        )
    }?;
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(name).into_owned())
}

fn attribute(device: CUdevice, attribute: CUdevice_attribute) -> Result<i32, Option<CUresult>> {
    let mut value = 0;
    // SAFETY: `value` is valid for a write; the driver checks the other two numbers.
    unsafe { ask!(driver::cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(value)
}

pub(crate) fn capability(device: CUdevice) -> Option<(i32, i32)> {
    let major = attribute(
        device,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
    );
    let minor = attribute(
        device,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    );
    major.ok().zip(minor.ok())
}

#[cfg(feature = "serde")]
fn pci_bus_id(device: CUdevice) -> Result<String, Option<CUresult>> {
    let domain = attribute(
        device,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
    )?;
    let bus = attribute(device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?;
    let slot = attribute(
        device,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
    )?;
    Ok(format!("{domain:04x}:{bus:02x}:{slot:02x}.0"))
}

/// The memory of the current context's device.
pub(crate) fn memory() -> Result<Memory, Option<CUresult>> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: both are valid for a write.
    unsafe { ask!(driver::cuMemGetInfo(&mut free, &mut total)) }?;
    Ok(Memory { free, total })
}
