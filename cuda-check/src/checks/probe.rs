//! The start-up question: is there a GPU to use?

use std::panic::Location;

use cuda_check_sys::{ErrorKind, cudart};

use super::{admit, call};
use crate::error::{Error, Result};

/// What [`probe`] found. Paths and versions are in each library's `LIBRARY`, such as
/// [`cudart::LIBRARY`].
#[derive(Clone, Debug)]
pub struct Probe {
    devices: usize,
}

impl Probe {
    /// The number of visible devices, which is at least 1.
    pub fn device_count(&self) -> usize {
        self.devices
    }
}

/// Asks whether there is a usable GPU: a runtime, a driver that can run it, and a device.
///
/// It initialises the driver, so a child forked afterwards cannot use CUDA. It creates no context,
/// and loads neither cuFFT nor cuBLAS.
///
/// ```
/// match cuda_check::probe() {
///     Ok(found) => println!("{} GPUs", found.device_count()),
///     Err(why) => println!("using the CPU: {why}"),
/// }
/// ```
///
/// # Errors
///
/// Always of the kind [`Unavailable`](ErrorKind::Unavailable), whatever the status.
#[track_caller]
#[doc(alias = "cudaGetDeviceCount")]
pub fn probe() -> Result<Probe> {
    let (at, mut count) = (Location::caller(), 0);
    let _pass = admit!(at)?;
    // SAFETY: `count` is valid for a write.
    unsafe { call!(at, cudart::cudaGetDeviceCount(&mut count)) }
        .map_err(|error| error.amend(|details| details.kind = ErrorKind::Unavailable))?;
    match usize::try_from(count) {
        Ok(devices @ 1..) => Ok(Probe { devices }),
        _ => Err(Error::new(
            ErrorKind::Unavailable,
            "the driver sees no CUDA device",
        )),
    }
}
