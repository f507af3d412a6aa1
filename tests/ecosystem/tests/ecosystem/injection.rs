//! The `testing` feature.

use std::cell::Cell;
use std::thread;

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::driver::CUresult;
use cuda_check::{
    Device, DeviceBuffer, ErrorKind, Mode, Result, Stream, StreamRef, check, check_on, check_ready,
    testing,
};
use cuda_check_tests::simulator::Setup;

use crate::stream_on;

const FULL: cudaError_t = cudaError_t::cudaErrorMemoryAllocation;
const INVALID: cudaError_t = cudaError_t::cudaErrorInvalidValue;

fn allocate() -> cudaError_t {
    cudaError_t::cudaSuccess
}

fn release() -> cudaError_t {
    cudaError_t::cudaSuccess
}

fn status(result: Result<()>) -> Option<cudaError_t> {
    result.err().map(|error| error.status().unwrap())
}

#[test]
fn only_the_named_function_fails_and_only_while_the_injection_is_kept() {
    assert_eq!(status(check!(allocate())), None);
    let injection = testing::fail("allocate", FULL).unwrap();
    assert_eq!(status(check!(allocate())), Some(FULL));
    assert_eq!(status(check!(release())), None);
    assert_eq!(status(check!(self::allocate())), Some(FULL));
    assert_eq!(injection.hits(), 2);
    drop(injection);
    assert_eq!(status(check!(allocate())), None);
}

#[test]
fn the_nth_call_fails_once() {
    let injection = testing::fail_nth(3, FULL).unwrap();
    let statuses = [(); 5].map(|()| status(check!(release())));
    assert_eq!(statuses, [None, None, Some(FULL), None, None]);
    assert_eq!(injection.hits(), 1);
}

#[test]
fn other_threads_are_neither_failed_nor_counted() {
    let by_name = testing::fail("allocate", FULL).unwrap();
    let _first = testing::fail_nth(1, INVALID).unwrap();
    assert_eq!(
        thread::spawn(|| status(check!(allocate()))).join().unwrap(),
        None
    );
    assert_eq!(by_name.hits(), 0);
    assert_eq!(status(check!(release())), Some(INVALID));
}

#[test]
fn the_newest_injection_wins_and_they_may_end_in_any_order() {
    let outer = testing::fail("allocate", FULL).unwrap();
    let inner = testing::fail("allocate", INVALID).unwrap();
    assert_eq!(status(check!(allocate())), Some(INVALID));
    assert_eq!((outer.hits(), inner.hits()), (0, 1));
    drop(inner);
    assert_eq!(status(check!(allocate())), Some(FULL));
    let _inner = testing::fail("allocate", INVALID).unwrap();
    drop(outer);
    assert_eq!(status(check!(allocate())), Some(INVALID));
}

#[test]
fn a_panic_ends_an_injection() {
    let unwound = std::panic::catch_unwind(|| {
        let _injection = testing::fail("allocate", FULL).unwrap();
        check!(allocate()).unwrap();
    });
    assert!(unwound.is_err());
    assert_eq!(status(check!(allocate())), None);
}

#[test]
fn the_call_is_not_made_and_nothing_is_loaded() {
    let _injection = testing::fail("cudaSetDevice", FULL).unwrap();
    let evaluated = Cell::new(0);
    // SAFETY: the runtime checks the number.
    let result = unsafe { check!(cudart::cudaSetDevice(evaluated.replace(1)), "step {}", 4) };
    let error = result.unwrap_err();
    assert_eq!(evaluated.get(), 0);
    assert!(cudart::LIBRARY.loaded().is_none());
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    let report = format!("{error:#}");
    assert!(report.contains("label: step 4"), "{report}");
    assert!(report.contains("A test injected this failure"), "{report}");
}

#[test]
fn a_poll_can_be_made_not_ready() {
    let _injection = testing::fail_nth(1, cudaError_t::cudaErrorNotReady).unwrap();
    assert_eq!(
        [(); 2].map(|()| check_ready!(release()).unwrap()),
        [false, true]
    );
}

#[test]
fn an_injection_that_could_never_fail_a_call_is_refused() {
    for refused in [
        testing::fail("allocate", cudaError_t::cudaSuccess),
        testing::fail("cudart::cudaMalloc", FULL),
        testing::fail("", FULL),
        testing::fail_nth(0, FULL),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
    assert_eq!(status(check!(allocate())), None);
}

#[test]
fn safe_handles_and_queued_calls_fail_without_reaching_the_driver() {
    Setup::new().env("CUDA_CHECK_MODE", "trace").run(|gpu| {
        let stream = stream_on(0);
        let injection = testing::fail("cuMemAllocAsync", CUresult(2)).unwrap();
        let (result, calls) = gpu.calls_of(|| DeviceBuffer::<u8>::zeroed(&stream, 64));
        assert_eq!(result.unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert!(
            !calls.iter().any(|call| call.contains("Alloc")),
            "{calls:?}"
        );
        drop(injection);
        DeviceBuffer::<u8>::zeroed(&stream, 64).unwrap();

        let _injection = testing::fail("allocate", FULL).unwrap();
        assert_eq!(status(check_on!(stream, allocate())), Some(FULL));
        drop(stream);
        gpu.assert_clean();
    });
}

#[test]
fn a_side_call_can_be_failed_by_name() {
    Setup::new().devices(2).run(|_| {
        let (stream, line) = (stream_on(1), line!());
        Device::new(0).unwrap().set_current().unwrap();
        let operations: [(&str, &dyn Fn() -> Result<()>); 8] = [
            ("cuDeviceGetName", &|| stream.device().name().map(drop)),
            ("cuCtxGetDevice", &|| Device::current().map(drop)),
            ("cuDevicePrimaryCtxGetState", &|| {
                Stream::new(stream.device()).map(drop)
            }),
            ("cuCtxGetCurrent", &|| stream.synchronize()),
            ("cuCtxPushCurrent", &|| cuda_check::check_sync!(stream)),
            ("cuStreamIsCapturing", &|| stream.enter().map(drop)),
            ("cuStreamGetCtx", &|| {
                // SAFETY: the stream is alive.
                unsafe { StreamRef::from_raw(stream.as_raw()) }.map(drop)
            }),
            ("cuStreamSynchronize", &|| {
                cuda_check::set_mode(Mode::Sync);
                check_on!(stream, release())
            }),
        ];
        for (function, operation) in operations {
            let injection = testing::fail(function, CUresult(304)).unwrap();
            let error = operation().unwrap_err();
            assert_eq!(
                (error.status(), injection.hits()),
                (Some(CUresult(304)), 1),
                "{function}"
            );
            let location = error.location().unwrap();
            assert!(
                location.file() == file!() && location.line() > line,
                "{error}"
            );
        }
    });
}

#[test]
fn a_question_that_diagnosis_asks_is_never_failed() {
    Setup::new().run(|_| {
        let (stream, injection) = (
            stream_on(0),
            testing::fail("cuDeviceGetName", FULL).unwrap(),
        );
        let error = DeviceBuffer::<u8>::zeroed(&stream, 2 << 30).unwrap_err();
        assert!(format!("{error:#}").contains("Stand-in GPU 0"));
        assert_eq!(injection.hits(), 0);
    });
}

#[test]
fn side_calls_are_not_counted() {
    Setup::new().env("CUDA_CHECK_MODE", "sync").run(|_| {
        let device = stream_on(0).device();
        let work = || {
            device
                .name()
                .and_then(|_| DeviceBuffer::<u8>::zeroed(&Stream::new(device)?, 4)?.close())
        };
        for (n, function) in (1..).zip([
            "cuDeviceGetAttribute",
            "cuStreamCreate",
            "cuMemAllocAsync",
            "cuMemsetD8Async",
            "cuMemFreeAsync",
        ]) {
            let _injection = testing::fail_nth(n, FULL).unwrap();
            let error = work().unwrap_err().to_string();
            assert!(
                error.starts_with(&format!("{function} failed")),
                "{n}: {error}"
            );
        }
    });
}
