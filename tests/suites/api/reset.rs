//! What a device's reset ends, and what outlives it.

use cuda_check::{Device, DeviceBuffer};
use cuda_check_tests::simulator::Setup;

use crate::support::stream_on;

#[test]
fn a_reset_frees_plain_memory_but_not_a_pools() {
    let setups = [Setup::new(), Setup::new().without_memory_pools()];
    Setup::run_each(&setups, |_, case| {
        let (device, stream) = (Device::new(0).unwrap(), stream_on(0));
        std::mem::forget(DeviceBuffer::<u8>::zeroed(&stream, 1 << 20).unwrap());
        drop((
            DeviceBuffer::<u8>::zeroed(&stream, 4 << 20).unwrap(),
            stream,
        ));
        // SAFETY: every handle has been dropped or forgotten.
        unsafe { device.reset() }.unwrap();
        assert_eq!(device.memory_info().unwrap().used(), [1 << 20, 0][case]);
    });
}
