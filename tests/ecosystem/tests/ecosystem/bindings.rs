//! What other bindings build on: `enter`, `LibraryHandle`, `at = …` and wrapped statuses.

use std::panic::Location;
use std::sync::Mutex;
use std::{ptr, thread};

use cuda_check::sys::cublas::{self, cublasHandle_t};
use cuda_check::sys::driver::{self, CUresult, CUstreamCaptureMode};
use cuda_check::{
    DeviceBuffer, Error, ErrorKind, LibraryHandle, Result, Stream, check, check_on, check_or_warn,
};
use cuda_check_tests::simulator::{Gpu, Setup};

use crate::{fault, stream_on};

static WARNINGS: Mutex<Vec<Error>> = Mutex::new(Vec::new());

/// Runs `body` on two devices, and fails if it leaves a warning unread.
fn run(body: impl FnOnce(&Gpu)) {
    Setup::new().devices(2).run(|gpu| {
        cuda_check::set_warning_hook(|error| WARNINGS.lock().unwrap().push(error.clone()));
        body(gpu);
        let warnings = take_warnings();
        assert!(warnings.is_empty(), "{warnings:?}");
    });
}

fn take_warnings() -> Vec<Error> {
    std::mem::take(&mut WARNINGS.lock().unwrap())
}

fn current_device() -> Option<i32> {
    let mut device = 0;
    // SAFETY: `device` is valid for a write.
    let asked = unsafe { check!(driver::cuCtxGetDevice(&mut device)) };
    asked.ok().map(|()| device)
}

#[track_caller]
fn handle_on(stream: &Stream) -> LibraryHandle<cublasHandle_t> {
    let (_context, mut raw) = (stream.enter().unwrap(), ptr::null_mut());
    // SAFETY: `raw` is valid for a write, and is then ours alone and of the stream's context.
    unsafe {
        check!(cublas::cublasCreate(&mut raw)).unwrap();
        LibraryHandle::from_raw(raw, stream, |raw| check!(cublas::cublasDestroy(raw)))
    }
}

/// Runs `body` while `stream` captures, and fails if that ruins the capture.
fn capturing(stream: &Stream, body: impl FnOnce()) {
    let (_context, mut graph) = (stream.enter().unwrap(), ptr::null_mut());
    let global = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
    // SAFETY: the stream is alive, `graph` is valid for a write, and the graph never runs.
    unsafe {
        check!(driver::cuStreamBeginCapture(stream.as_raw(), global)).unwrap();
        body();
        check!(driver::cuStreamEndCapture(stream.as_raw(), &mut graph)).unwrap();
        check!(driver::cuGraphDestroy(graph)).unwrap();
    }
}

fn has_handle(gpu: &Gpu) -> bool {
    gpu.live().iter().any(|kind| kind == "cuBLAS handle")
}

#[test]
fn entering_makes_the_context_current_and_restores_the_callers() {
    run(|_| {
        let (first, second) = (stream_on(0), stream_on(1));
        let outer = first.enter().unwrap();
        let inner = second.as_stream_ref().enter().unwrap();
        assert_eq!(current_device(), Some(1));
        drop(inner);
        assert_eq!(current_device(), Some(0));
        drop(outer);
        assert_eq!(current_device(), None);
    });
}

#[test]
fn a_capturing_stream_is_not_entered() {
    run(|_| {
        let stream = stream_on(0);
        capturing(&stream, || {
            let (line, error) = (line!(), stream.enter().unwrap_err());
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert_eq!(error.location().unwrap().line(), line);
        });
    });
}

#[test]
fn a_handle_is_destroyed_on_any_thread_in_its_context_after_its_streams_work() {
    run(|gpu| {
        let stream = stream_on(1);
        drop(DeviceBuffer::<u8>::zeroed(&stream, 64).unwrap());
        assert_ne!(gpu.pending(), 0);
        static SEEN: Mutex<Vec<(u8, Option<i32>, u64)>> = Mutex::new(Vec::new());
        let destroy = |raw| {
            SEEN.lock()
                .unwrap()
                .push((raw, current_device(), Gpu::attach().pending()));
            Ok(())
        };
        // SAFETY: the handle is a plain number.
        let handle = unsafe { LibraryHandle::from_raw(9, &stream, destroy) };
        drop(stream);
        assert_eq!(gpu.live().iter().filter(|it| *it == "stream").count(), 1);
        thread::spawn(|| drop(handle)).join().unwrap();
        assert_eq!(*SEEN.lock().unwrap(), [(9, Some(1), 0)]);
        assert_eq!(gpu.contexts_ever_created(), [1]);
        gpu.assert_clean();
    });
}

#[test]
fn a_handle_outlasts_a_capture_on_its_own_stream_or_another() {
    run(|gpu| {
        let streams = [stream_on(0), stream_on(0)];
        for captured in &streams {
            let handle = handle_on(&streams[0]);
            capturing(captured, || drop(handle));
            assert!(has_handle(gpu));
            captured.synchronize().unwrap();
            assert!(!has_handle(gpu));
        }
    });
}

#[test]
fn a_failed_destruction_names_the_making_or_the_closing() {
    run(|gpu| {
        let stream = stream_on(0);
        gpu.fail_always("cublasDestroy_v2", 14);
        let (line, handle) = (line!(), handle_on(&stream));
        drop(handle);
        let [warning] = &take_warnings()[..] else {
            panic!("one warning")
        };
        let place = format!("made here, at {}:{line})", file!());
        assert!(warning.to_string().ends_with(&place), "{warning}");

        let handle = handle_on(&stream);
        let (line, error) = (line!(), handle.close().unwrap_err());
        assert_eq!(error.location().unwrap().line(), line);
    });
}

#[test]
fn a_handle_that_is_given_up_is_not_destroyed() {
    run(|gpu| {
        let handle = handle_on(&stream_on(0));
        assert_eq!(handle.as_raw(), handle.into_raw());
        assert!(has_handle(gpu) && !gpu.live().contains(&"stream".into()));
    });
}

#[test]
fn dropping_is_quiet_after_a_fault_and_calls_no_library_at_exit() {
    run(|gpu| {
        let (lost, sound) = (stream_on(0), stream_on(1));
        let (after_fault, at_exit) = (handle_on(&lost), handle_on(&sound));
        fault(&lost);
        let destroys = |handle| {
            gpu.calls_of(|| drop(handle))
                .1
                .contains(&"cublasDestroy_v2".into())
        };
        assert!(destroys(after_fault));
        gpu.shut_down();
        assert!(!destroys(at_exit));
    });
}

#[test]
fn a_forked_child_leaves_the_handle_alone() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
        safe fn _exit(code: i32) -> !;
    }
    run(|_| {
        cuda_check::set_warning_hook(|_| _exit(1));
        // SAFETY: the handle is a plain number.
        let handle = unsafe { LibraryHandle::from_raw(2, &stream_on(0), |code| _exit(code)) };
        let mut status = -1;
        // SAFETY: the only other thread is the harness's, which waits and holds no lock.
        unsafe {
            let child = fork();
            if child == 0 {
                drop(handle);
                _exit(0);
            }
            assert_eq!(waitpid(child, &mut status, 0), child);
        }
        handle.into_raw();
        assert_eq!(status, 0);
    });
}

#[test]
fn a_binding_can_name_its_users_line_in_errors_and_warnings() {
    #[track_caller]
    fn binding() -> Result<()> {
        let call = || CUresult::CUDA_ERROR_INVALID_VALUE;
        check_or_warn!(call(), at = Location::caller());
        check!(call(), at = Location::caller(), "step {}", 2)
    }
    run(|_| {
        let (line, error) = (line!(), binding().unwrap_err());
        let place = format!("(step 2, at {}:{line})", file!());
        assert!(error.to_string().ends_with(&place), "{error}");
        assert_eq!(error.location().unwrap().function(), None);
        assert_eq!(take_warnings()[0].location(), error.location());
    });
}

#[test]
fn a_trace_names_the_line_of_a_bindings_user() {
    #[track_caller]
    fn clear(buffer: &mut DeviceBuffer<u8>) -> Result<()> {
        let (at, stream) = (Location::caller(), buffer.stream());
        let (address, n, _context) = (buffer.as_raw() as _, buffer.len(), stream.enter()?);
        // SAFETY: the buffer has `n` bytes, and belongs to the stream.
        unsafe {
            check_on!(
                stream,
                driver::cuMemsetD8Async(address, 0, n, stream.as_raw()),
                at = at
            )
        }
    }
    run(|gpu| {
        cuda_check::set_mode(cuda_check::Mode::Trace);
        let mut buffer = DeviceBuffer::from_host(&stream_on(0), &[1; 8]).unwrap();
        gpu.fault_operation(1, 700);
        clear(&mut buffer).unwrap();
        let (line, ()) = (line!(), clear(&mut buffer).unwrap());
        let report = format!("{:#}", buffer.to_vec().unwrap_err());
        let suspect = format!("suspect: cuMemsetD8Async, queued at {}:{line},", file!());
        assert!(report.contains(&suspect), "{report}");
    });
}

#[test]
fn a_wrapper_that_returns_a_value_or_a_status_is_checked_and_diagnosed() {
    run(|gpu| {
        let allocate = |bytes| if bytes < 64 { Ok(bytes) } else { Err(2) };
        assert_eq!(check!(allocate(8).map_err(CUresult)).unwrap(), 8);
        let stream = stream_on(0);
        let _context = stream.enter().unwrap();
        gpu.leave_free(0, 3 << 20);
        let report = format!("{:#}", check!(allocate(64).map_err(CUresult)).unwrap_err());
        assert!(
            report.starts_with("allocate failed: CUDA_ERROR_OUT_OF_MEMORY"),
            "{report}"
        );
        assert!(report.contains("3 of 1024 MiB free"), "{report}");
    });
}
