//! Each check macro around real runtime calls.

use std::ptr;

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::{
    DeviceBuffer, ErrorKind, LoadError, Mode, Result, check, check_last, check_on, check_or_exit,
    check_or_warn, check_ready, check_sync, debug_sync, ensure, set_mode,
};

use crate::support::{
    Fault, ONE_THREAD, assert_caused_by, assert_harmless, assert_says, device, each, isolated,
    kernel, leak_free, output_of, stream, take_warnings,
};

const INVALID_DEVICE: Option<cudaError_t> = Some(cudaError_t::cudaErrorInvalidDevice);

fn set_missing_device() -> Result<cudaError_t, LoadError> {
    // SAFETY: the runtime checks the number.
    unsafe { cudart::cudaSetDevice(100) }
}

#[test]
#[ignore = "needs a GPU"]
fn a_failure_has_its_status_call_place_label_and_the_runtimes_message() {
    leak_free(|| {
        let (mut memory, bytes) = (ptr::null_mut(), 1 << 50);
        device().set_current()?;
        let line = line!() + 2;
        // SAFETY: `memory` is valid for a write.
        let result = unsafe { check!(cudart::cudaMalloc(&mut memory, bytes), "{bytes} bytes") };
        let error = result.unwrap_err();
        println!("{error:#}");
        assert_eq!(error.status(), Some(cudaError_t::cudaErrorMemoryAllocation));
        assert_eq!(error.call(), Some("cudart::cudaMalloc(&mut memory, bytes)"));
        assert_eq!(error.location().map(|at| at.line()), Some(line));
        for text in [
            "1125899906842624 bytes",
            "message: out of memory",
            "MiB free",
        ] {
            assert_says(&error, text);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_handled_failure_is_not_blamed_on_a_later_launch() {
    leak_free(|| {
        device().set_current()?;
        assert_eq!(
            check!(set_missing_device()).unwrap_err().status(),
            INVALID_DEVICE
        );
        // SAFETY: the kernel does nothing.
        unsafe { kernel("nothing").launch(&stream(), ONE_THREAD, ()) }?;
        check_last!()?;
        check_sync!()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn an_unchecked_failure_is_read_once_by_each_check_of_the_last_error() {
    leak_free(|| {
        let stream = stream();
        device().set_current()?;
        let checks: [&dyn Fn() -> Result<()>; 3] = [&|| check_last!(), &|| check_sync!(), &|| {
            check_sync!(stream)
        }];
        for check in checks {
            let _ = set_missing_device();
            let error = check().unwrap_err();
            assert_eq!(error.status(), INVALID_DEVICE);
            assert_says(&error, "may come from any earlier call");
            check()?;
        }
        let _ = set_missing_device();
        assert_eq!(debug_sync!().is_err(), cfg!(debug_assertions));
        assert_eq!(check_last!().is_ok(), cfg!(debug_assertions));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn check_on_takes_each_kind_of_stream_in_each_mode() {
    leak_free(|| {
        let stream = stream();
        device().set_current()?;
        let buffer = DeviceBuffer::<u8>::zeroed(&stream, 5)?;
        for (value, mode) in (1..).zip(["fast", "trace", "trace:2", "sync"]) {
            set_mode(mode.parse::<Mode>()?);
            stream.synchronize()?;
            let (raw, borrowed) = (stream.as_raw(), stream.as_stream_ref());
            let [legacy, per_thread] = [ptr::null_mut(), cudart::cudaStreamPerThread];
            // SAFETY: each memset has a byte of its own, and all end before the buffer is read.
            unsafe {
                let set =
                    |i, on| cudart::cudaMemsetAsync(buffer.as_raw().add(i).cast(), value, 1, on);
                check_on!(stream, set(0, raw))?;
                check_on!(borrowed, set(1, raw))?;
                check_on!(raw, set(2, raw))?;
                check_on!(legacy, set(3, legacy))?;
                check_on!(per_thread, set(4, per_thread))?;
                check_sync!(legacy)?;
                check_sync!(per_thread)?;
            }
            assert_eq!(buffer.to_vec()?, [value as u8; 5], "{mode}");
            assert_eq!(
                check_on!(stream, set_missing_device())
                    .unwrap_err()
                    .status(),
                INVALID_DEVICE
            );
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn check_or_warn_tells_the_hook_and_goes_on() {
    leak_free(|| {
        assert_eq!(check_or_warn!(set_missing_device()), None);
        assert_eq!(check_or_warn!(device().synchronize()), Some(()));
        let heard: Vec<_> = take_warnings().iter().map(|it| it.status()).collect();
        assert_eq!(heard, [INVALID_DEVICE]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn check_or_exit_prints_the_report_and_exits_with_its_code() {
    let output = output_of(|| {
        let _alive = check_or_exit!(DeviceBuffer::<u8>::zeroed(&stream(), 1));
        check_or_exit!(set_missing_device(), code = 2, "choosing");
        Ok(())
    });
    let Some(output) = output else { return };
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    assert!(
        stderr.contains("cudaErrorInvalidDevice (101)") && stderr.contains("label: choosing"),
        "{stderr}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn each_check_that_waits_or_polls_finds_a_fault() {
    each(3, |case| {
        let (stream, fault) = (stream(), Fault::bad_address());
        device().set_current()?;
        fault.launch(&stream)?;
        let poll = || {
            // SAFETY: the stream is alive.
            while !unsafe { check_ready!(cudart::cudaStreamQuery(stream.as_raw())) }? {}
            Ok(())
        };
        let checks: [&dyn Fn() -> Result<()>; 3] =
            [&|| check_sync!(), &|| check_sync!(stream), &poll];
        assert_caused_by(&checks[case]().unwrap_err(), fault.status);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_failed_precondition_is_not_laid_at_a_fault() {
    fn halve(n: u32) -> Result<u32> {
        ensure!(n.is_multiple_of(2));
        Ok(n / 2)
    }
    isolated(|| {
        let (stream, fault) = (stream(), Fault::bad_address());
        fault.launch(&stream)?;
        assert_caused_by(&stream.synchronize().unwrap_err(), fault.status);
        let error = halve(3).unwrap_err();
        assert_harmless(&error);
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        Ok(())
    });
}
