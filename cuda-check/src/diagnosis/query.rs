//! Questions to the driver that do not wait, create a context or disturb a capture.

use cuda_check_sys::cudart::cudaError_t;
use cuda_check_sys::driver::{self, CUdevice, CUdevice_attribute, CUlimit, CUresult};
use cuda_check_sys::{ErrorKind, Status};

use super::context::{Context, Refusal, ask};
use crate::error::{Gpu, Memory};

/// The answers that speak of a context's life cycle: no driver, shutting down, none current, destroyed.
const LIFE_CYCLE: [i32; 4] = [3, 4, 201, 709];

/// The fault that ended the current context, if it is lost. The runtime numbers such statuses as
/// the driver does, and has the names that people know.
pub(crate) fn fault() -> Option<cudaError_t> {
    let answer = stack_limit().err()?.status()?;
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
        again.and_then(|it| it.status()) == Some(answer) && Context::current().is_some()
    };
    (answer.is_sticky() || is_repeated()).then_some(cudaError_t(answer.0))
}

/// Whether a call in the current context gave `status` because that context is lost.
pub(crate) fn is_from_a_loss(status: CUresult) -> bool {
    status.is_sticky() || fault().is_some()
}

fn stack_limit() -> Result<(), Refusal> {
    // SAFETY: the output is valid for a write.
    unsafe { ask!(driver::cuCtxGetLimit(&mut 0, CUlimit::CU_LIMIT_STACK_SIZE)) }
}

/// The device of the current context.
pub(crate) fn device() -> Result<CUdevice, Refusal> {
    let mut device = 0;
    // SAFETY: `device` is valid for a write.
    unsafe { ask!(driver::cuCtxGetDevice(&mut device)) }?;
    Ok(device)
}

pub(super) fn gpu() -> Option<Gpu> {
    let device = device().ok()?;
    Some(Gpu {
        ordinal: device,
        name: name(device).unwrap_or_else(|_| "unnamed".into()),
        #[cfg(feature = "serde")]
        pci_bus_id: pci_bus_id(device).ok(),
        memory: None,
    })
}

pub(crate) fn name(device: CUdevice) -> Result<String, Refusal> {
    let mut name = [0_u8; 256];
    // SAFETY: `name` is longer than the length given, so it also stays terminated.
    unsafe {
        ask!(driver::cuDeviceGetName(
            name.as_mut_ptr().cast(),
            255,
            device
        ))
    }?;
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(name).into_owned())
}

#[inline(never)]
pub(crate) fn attribute(device: CUdevice, attribute: CUdevice_attribute) -> Result<i32, Refusal> {
    let mut value = 0;
    // SAFETY: `value` is valid for a write; the driver checks the other two numbers.
    unsafe { ask!(driver::cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(value)
}

pub(super) fn capability(device: CUdevice) -> Option<(i32, i32)> {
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
fn pci_bus_id(device: CUdevice) -> Result<String, Refusal> {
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
pub(super) fn memory() -> Result<Memory, Refusal> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: both are valid for a write.
    unsafe { ask!(driver::cuMemGetInfo(&mut free, &mut total)) }?;
    Ok(Memory { free, total })
}
