//! One checked call, with the loader, the diagnosis and the full report behind it.

use cuda_check::sys::cudart;
use cuda_check::{Result, check};

fn main() -> Result<()> {
    let mut count = 0;
    // SAFETY: `count` is valid for a write.
    unsafe { check!(cudart::cudaGetDeviceCount(&mut count)) }
}
