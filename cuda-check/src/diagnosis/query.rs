//! Questions to the driver that do not wait, create a context or disturb a capture.

use cuda_check_sys::cudart::cudaError_t;
use cuda_check_sys::driver::{self, CUdevice, CUdevice_attribute, CUlimit};

use super::context::{Refusal, ask};
use crate::error::{Gpu, Memory};

/// The fault that ended the current context, if it is lost.
pub(crate) fn fault() -> Option<cudaError_t> {
    let mut limit = 0;
    // SAFETY: `limit` is valid for a write.
    unsafe {
        ask!(driver::cuCtxGetLimit(
            &mut limit,
            CUlimit::CU_LIMIT_STACK_SIZE
        ))
    }
    .err()?
    .fault()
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
pub(super) fn memory() -> Option<Memory> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: both are valid for a write.
    unsafe { ask!(driver::cuMemGetInfo(&mut free, &mut total)) }.ok()?;
    Some(Memory { free, total })
}
