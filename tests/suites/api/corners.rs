//! Where two mechanisms meet: resets, hooks, locks and waits beside tracing and deferred releases.

use std::sync::{Barrier, Mutex};

use cuda_check::blas::Handle;
use cuda_check::sys::driver::{self, CUstreamCaptureMode};
use cuda_check::{
    Device, DeviceBuffer, Error, ErrorKind, Event, Mode, Result, Status, Stream, check, check_on,
    check_or_warn, check_sync, set_warning_hook,
};
use cuda_check_tests::simulator::Setup;

use crate::support::{assert_has, fault, in_mode, kernel_on, launch, rows, stream_on, suspects};

fn while_capturing(stream: &Stream, body: impl FnOnce()) {
    let (raw, mode, mut graph) = (
        stream.as_raw(),
        CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED,
        std::ptr::null_mut(),
    );
    stream.device().set_current().unwrap();
    // SAFETY: the stream is alive, and the graph is destroyed without being run.
    unsafe {
        check!(driver::cuStreamBeginCapture(raw, mode)).unwrap();
        body();
        check!(driver::cuStreamEndCapture(raw, &mut graph)).unwrap();
        check!(driver::cuGraphDestroy(graph)).unwrap();
    }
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

#[test]
fn an_interval_longer_than_the_history_still_names_the_fault() {
    in_mode("trace:5000").run(|_| {
        let stream = stream_on(0);
        let (nothing, bad) = (
            kernel_on(&stream, "nothing"),
            kernel_on(&stream, "bad_address"),
        );
        (0..5000).for_each(|_| launch(&nothing, &stream, 1).unwrap());
        launch(&bad, &stream, 1).unwrap();
        assert_has(
            &suspects(&stream.synchronize().unwrap_err()).concat(),
            &["kernel bad_address"],
        );
    });
}

#[test]
fn a_wait_for_the_device_clears_operations_that_no_marker_followed() {
    let waits: [fn(&Stream) -> Result<()>; 2] =
        [|stream| stream.device().synchronize(), |_| check_sync!()];
    Setup::run_each(&["trace:16"; 2].map(in_mode), |gpu, case| {
        let stream = stream_on(0);
        stream.device().set_current().unwrap();
        let nothing = kernel_on(&stream, "nothing");
        launch(&nothing, &stream, 1).unwrap();
        waits[case](&stream).unwrap();
        gpu.fault(0, 700);
        let error = stream.synchronize().unwrap_err();
        assert_eq!(
            rows(&error, "suspect"),
            ["untraced work: every traced operation had finished"]
        );
    });
}

#[test]
fn later_work_is_not_ruled_out_where_no_marker_followed() {
    in_mode("trace:16").run(|gpu| {
        let stream = stream_on(0);
        let nothing = kernel_on(&stream, "nothing");
        launch(&nothing, &stream, 1).unwrap();
        gpu.fault(0, 700);
        let error = stream.synchronize().unwrap_err();
        assert_has(
            &rows(&error, "suspect").concat(),
            &["kernel nothing", "before or after it"],
        );
    });
}

#[test]
fn a_call_about_a_device_is_not_blamed_on_the_current_context() {
    Setup::new().devices(2).run(|gpu| {
        Device::new(0).unwrap().set_current().unwrap();
        gpu.fault(0, 700);
        gpu.fail_once("cuDevicePrimaryCtxRetain", 2);
        let error = Stream::new(Device::new(1).unwrap()).unwrap_err();
        assert_eq!(
            (error.kind(), fault(&error)),
            (ErrorKind::OutOfMemory, None)
        );
        assert!(rows(&error, "memory").is_empty());
        assert!(!Device::new(7).unwrap_err().is_sticky());
    });
}

#[test]
fn tracing_does_not_deadlock_with_a_lock_taken_in_a_checks_arguments() {
    in_mode("trace").run(|_| {
        let stream = stream_on(0);
        let (buffer, both_hold) = (
            Mutex::new(DeviceBuffer::<u8>::zeroed(&stream, 4).unwrap()),
            Barrier::new(2),
        );
        std::thread::scope(|scope| {
            let mut held = buffer.lock().unwrap();
            scope.spawn(|| {
                let _context = stream.enter().unwrap();
                let address = || {
                    both_hold.wait();
                    buffer.lock().unwrap().as_raw() as u64
                };
                // SAFETY: the buffer has 4 bytes and belongs to the stream.
                unsafe {
                    check_on!(
                        stream,
                        driver::cuMemsetD8Async(address(), 2, 4, stream.as_raw())
                    )
                }
                .unwrap();
            });
            both_hold.wait();
            held.fill(1).unwrap();
        });
        assert_eq!(buffer.lock().unwrap().to_vec().unwrap(), [2; 4]);
    });
}

#[test]
fn a_warning_from_within_the_hook_goes_to_standard_error() {
    let output = Setup::new().output_of(|gpu| {
        let device = Device::new(0).unwrap();
        let event = Event::new(device).unwrap();
        set_warning_hook(move |_| _ = check_or_warn!(device.memory_info()));
        gpu.fault(0, 700);
        drop(event);
    });
    if let Some(output) = output {
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{printed}");
        assert_eq!(printed.matches("warning: cuMemGetInfo failed").count(), 1);
    }
}

#[test]
fn a_hook_cannot_change_the_context_of_the_operation_that_it_interrupts() {
    Setup::new().devices(2).without_memory_pools().run(|gpu| {
        let stream = stream_on(0);
        let deferred = DeviceBuffer::<u8>::zeroed(&stream, 4).unwrap();
        set_warning_hook(|_| Device::new(1).unwrap().set_current().unwrap());
        while_capturing(&stream, || drop(deferred));
        gpu.fail_once("cuMemFree_v2", 1);
        DeviceBuffer::<u8>::zeroed(&stream, 4).unwrap();
        assert_eq!(Device::current().unwrap(), stream.device());
    });
}

#[test]
fn a_release_that_waited_for_a_borrowed_stream_is_made_in_the_end() {
    let ends: [fn(Stream); 2] = [drop, |stream| {
        stream.device().synchronize().unwrap();
        std::mem::forget(stream);
    }];
    Setup::run_each(&[Setup::new(), Setup::new()], |gpu, case| {
        let stream = stream_on(0);
        let handle = Handle::borrowing(stream.as_stream_ref()).unwrap();
        let destroys = |calls: Vec<String>| {
            calls
                .iter()
                .filter(|call| call.starts_with("cublasDestroy"))
                .count()
        };
        assert_eq!(
            destroys(gpu.calls_of(|| while_capturing(&stream, || drop(handle))).1),
            0
        );
        assert_eq!(destroys(gpu.calls_of(|| ends[case](stream)).1), 1);
    });
}

#[test]
fn an_unknown_mode_is_an_error_until_a_mode_is_set() {
    in_mode("tarce").run(|_| {
        set_warning_hook(|_| ());
        DeviceBuffer::<u8>::zeroed(&stream_on(0), 4).unwrap();
        assert_has(&cuda_check::mode().unwrap_err().to_string(), &["tarce"]);
        cuda_check::set_mode(Mode::Sync);
        assert_eq!(cuda_check::mode().unwrap(), Mode::Sync);
    });
}

#[test]
fn a_device_fault_of_any_origin_is_sticky() {
    #[derive(Clone, Copy)]
    struct Crashed;

    impl Status for Crashed {
        const LIBRARY: &'static str = "other";

        fn code(self) -> i32 {
            1
        }

        fn from_code(_: i32) -> Self {
            Self
        }

        fn is_success(self) -> bool {
            false
        }

        fn kind(self) -> ErrorKind {
            ErrorKind::DeviceFault
        }
    }

    assert!(Crashed.is_sticky());
    assert!(Error::new(ErrorKind::DeviceFault, "the solver's kernel trapped").is_sticky());
}

#[test]
fn a_wait_that_fails_has_waited_all_the_same() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        gpu.pause();
        let _buffer = DeviceBuffer::<u8>::zeroed(&stream, 4).unwrap();
        gpu.fail_once("cuStreamSynchronize", 1);
        assert!(stream.synchronize().is_err());
        assert_eq!(gpu.pending(), 0);
    });
}
