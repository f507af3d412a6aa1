//! What a device's reset ends, and what outlives it.

use cuda_check::sys::cudart;
use cuda_check::{Device, DeviceBuffer, check};
use cuda_check_tests::simulator::Setup;

use crate::raw::{self, while_capturing};
use crate::support::{Warnings, in_mode, kernel_on, launch, stream_on, suspects};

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

#[test]
fn a_reset_forgets_the_streams_that_it_destroyed() {
    Setup::new().run(|gpu| {
        let device = Device::new(0).unwrap();
        std::mem::forget(stream_on(0));
        // SAFETY: the only handle has been forgotten.
        unsafe { device.reset() }.unwrap();
        device.synchronize().unwrap();
        assert!(gpu.take_misuse().is_empty());
    });
}

fn reset_behind_our_back() {
    // SAFETY: the tests forget every handle first.
    unsafe { check!(cudart::cudaDeviceReset()) }.unwrap();
}

#[test]
fn a_raw_reset_is_noticed_even_if_the_runtime_has_started_the_context_again() {
    // A driver before 12.0 does not tell one life of a context from the next.
    let setups = [
        Setup::new(),
        Setup::new(),
        Setup::new().driver(11, 8).toolkit(11, 8),
    ];
    Setup::run_each(&setups, |gpu, case| {
        let (warnings, stream) = (Warnings::collect(), stream_on(0));
        let (device, deferred) = (
            stream.device(),
            DeviceBuffer::<u8>::zeroed(&stream, 4).unwrap(),
        );
        while_capturing(&stream, || drop(deferred));
        std::mem::forget(stream);
        reset_behind_our_back();
        if case == 1 {
            raw::start();
        }
        device.synchronize().unwrap();
        DeviceBuffer::<u8>::zeroed(&stream_on(0), 4).unwrap();
        assert_eq!(gpu.take_misuse(), [""; 0]);
        warnings.assert_none();
    });
}

#[test]
fn work_from_before_a_raw_reset_is_no_suspect_after_it() {
    in_mode("trace:16").run(|gpu| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        launch(&kernel, &stream, 1).unwrap();
        std::mem::forget((stream, kernel));
        reset_behind_our_back();
        raw::start();
        gpu.fault(0, 700);
        assert_eq!(suspects(&check!(raw::malloc(8)).unwrap_err()), [""; 0]);
    });
}
