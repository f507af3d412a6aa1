//! The cause behind a status, and what diagnosis must never do to find it.

use cuda_check::blas::Handle;
use cuda_check::fft::{C2C, Plan};
use cuda_check::sys::cublas::cublasStatus_t;
use cuda_check::sys::cudart::cudaError_t;
use cuda_check::sys::cufft::cufftResult;
use cuda_check::sys::driver::CUresult;
use cuda_check::{
    Device, DeviceBuffer, Error, ErrorKind, Module, Result, Status, Stream, check, check_sync,
};
use cuda_check_tests::simulator::Setup;

use crate::raw::{self, Queue, TOO_MUCH, code};
use crate::support::{
    Handles, assert_has, assert_snapshot, fault, in_mode, kernel_on, launch, number,
    on_another_thread, rows, stream_on, suspects,
};

const FAULTS: [(&str, i32); 5] = [
    ("bad_address", 700),
    ("misaligned_store", 716),
    ("trap", 719),
    ("device_assert", 710),
    ("stack_overflow", 700),
];

#[test]
fn every_fault_is_named_whichever_library_notices_it() {
    Setup::new().run_cases(4 * FAULTS.len(), |gpu, case| {
        let (name, code) = FAULTS[case / 4];
        let mut handles = Handles::on(&stream_on(0));
        let kernel = kernel_on(&handles.stream, name);
        launch(&kernel, &handles.stream, 1).unwrap();
        gpu.run();
        let (result, status) = match case % 4 {
            0 => (check!(raw::malloc(8)), code),
            1 => (handles.stream.synchronize(), code),
            2 => (handles.plan.forward_in_place(&mut handles.signal), 6),
            _ => (handles.blas.scal(2.0, &mut handles.buffer), 13),
        };
        let error = result.unwrap_err();
        assert_eq!((number(&error), fault(&error)), (status, Some(code)));
        assert_eq!(
            (error.kind(), error.is_sticky()),
            (ErrorKind::DeviceFault, true)
        );
        assert_has(
            &format!("{error:#}"),
            &["probably innocent", "CUDA_CHECK_MODE=trace"],
        );
    });
}

#[test]
fn creating_a_plan_or_a_handle_after_a_fault_blames_the_fault_not_memory() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        gpu.leave_free(0, 2 << 20);
        gpu.fault(0, 700);
        let blas = Handle::new(&stream).unwrap_err();
        let plan = Plan::<C2C<f32>>::new(&stream, &[8], 1).unwrap_err();
        assert_snapshot("fault_noticed_by_cublas", &blas);
        for (error, status) in [(blas, 1), (plan, 5)] {
            assert_eq!((number(&error), fault(&error)), (status, Some(700)));
            assert_eq!(
                (error.kind(), error.is_sticky()),
                (ErrorKind::DeviceFault, true)
            );
        }
    });
}

#[test]
fn later_errors_on_any_thread_point_to_where_the_fault_was_first_seen() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        gpu.fault(0, 700);
        let (first, line) = (stream.synchronize().unwrap_err(), line!());
        assert!(!format!("{first:#}").contains("first seen"));
        let later: [&(dyn Fn() -> Result<()> + Sync); 4] = [
            &|| check!(raw::malloc(8)),
            &|| check!(raw::plan(8)),
            &|| stream.is_done().map(drop),
            &|| check_sync!(stream),
        ];
        for call in later {
            let error = on_another_thread(call).unwrap_err();
            assert_eq!(fault(&error), Some(700), "{error:#}");
            assert_has(
                &rows(&error, "cause").concat(),
                &["first seen", &format!("{}:{line}", file!())],
            );
        }
        assert_snapshot("fault_seen_again", &stream.is_done().unwrap_err());
    });
}

#[test]
fn threads_that_meet_a_fault_together_agree_on_who_was_first() {
    Setup::new().run(|gpu| {
        let (stream, start) = (stream_on(0), std::sync::Barrier::new(8));
        gpu.fault(0, 700);
        let wait = || {
            start.wait();
            stream.synchronize().unwrap_err()
        };
        let errors = std::thread::scope(|scope| {
            [(); 8]
                .map(|()| scope.spawn(wait))
                .map(|thread| thread.join().unwrap())
        });
        let later = errors
            .iter()
            .filter(|error| format!("{error:#}").contains("first seen"));
        assert_eq!(later.count(), 7);
    });
}

#[test]
fn a_fault_on_one_device_is_not_the_cause_of_anything_on_another() {
    Setup::new().devices(2).run(|gpu| {
        let (lost, mut well) = (stream_on(0), Handles::on(&stream_on(1)));
        lost.device().set_current().unwrap();
        gpu.fault(0, 700);
        assert!(lost.synchronize().unwrap_err().is_sticky());
        let error = DeviceBuffer::<u8>::zeroed(&well.stream, TOO_MUCH).unwrap_err();
        assert_eq!(
            (error.kind(), fault(&error)),
            (ErrorKind::OutOfMemory, None)
        );
        assert_has(&rows(&error, "memory").concat(), &["device 1"]);
        well.exercise().unwrap();
    });
}

#[test]
fn a_check_on_a_stream_asks_that_streams_context() {
    Setup::new().devices(2).run(|gpu| {
        let (lost, well) = (stream_on(0), stream_on(1));
        let failed = cublasStatus_t::CUBLAS_STATUS_EXECUTION_FAILED;
        lost.device().set_current().unwrap();
        gpu.fault(0, 700);
        assert_eq!(
            fault(&cuda_check::check_on!(well, failed).unwrap_err()),
            None
        );
        let without_a_context = on_another_thread(|| cuda_check::check_on!(lost, failed));
        assert_eq!(fault(&without_a_context.unwrap_err()), Some(700));
        assert_eq!(Device::current().unwrap(), lost.device());
    });
}

#[test]
fn harmless_failures_invent_no_fault_and_the_program_goes_on() {
    Setup::run_each(&["fast", "trace", "sync"].map(in_mode), |gpu, _| {
        let (queue, mut handles) = (Queue::new(), Handles::on(&stream_on(0)));
        let (stream, device) = (handles.stream.clone(), handles.stream.device());
        let module = Module::from_ptx(device, cuda_check_tests::simulator::KERNELS).unwrap();
        let planted = |function, code, result: &mut dyn FnMut() -> Result<()>| {
            gpu.fail_once(function, code);
            result()
        };
        let failures = [
            check!(raw::set_device(100)),
            check!(raw::set_device(-1)),
            check!(raw::malloc(TOO_MUCH)),
            check!(queue.fill(100)),
            check!(queue.fill(8)).and_then(|()| check!(queue.query())),
            check!(raw::plan(0)),
            check!(raw::plan(-5)),
            Device::new(9).map(drop),
            DeviceBuffer::<u8>::zeroed(&stream, TOO_MUCH).map(drop),
            cuda_check::PinnedBuffer::<u8>::zeroed(device, TOO_MUCH).map(drop),
            Module::from_ptx(device, "not PTX").map(drop),
            module.kernel("absent").map(drop),
            handles.kernel.clone().allow_shared_bytes(1 << 20),
            launch(&handles.kernel, &stream, 0),
            handles.event.elapsed_since(&handles.event).map(drop),
            planted("cuLaunchKernel", 701, &mut || {
                launch(&handles.kernel, &stream, 1)
            }),
            planted("cufftExecC2C", 6, &mut || {
                handles.plan.forward_in_place(&mut handles.signal)
            }),
            planted("cublasSscal_v2", 13, &mut || {
                handles.blas.scal(1.0, &mut handles.buffer)
            }),
            planted("cublasCreate_v2", 1, &mut || check!(raw::blas_create())),
            planted("cufftPlan1d", 5, &mut || check!(raw::plan(8))),
        ];
        for error in failures.map(Result::unwrap_err) {
            assert!(
                !error.is_sticky() && error.kind() != ErrorKind::DeviceFault,
                "{error:#}"
            );
            assert_eq!((fault(&error), suspects(&error)), (None, vec![]));
        }
        handles.exercise().unwrap();
        check_sync!().unwrap();
    });
}

#[test]
fn a_context_is_believed_whatever_code_it_answers_to_everything() {
    const CODES: [i32; 6] = [214, 220, 911, 999, 801, 12345];
    let setups: Vec<_> = ["fast", "trace"]
        .into_iter()
        .flat_map(|mode| vec![in_mode(mode); CODES.len()])
        .collect();
    Setup::run_each(&setups, |gpu, case| {
        let (code, mut handles) = (CODES[case % CODES.len()], Handles::on(&stream_on(0)));
        gpu.fault(0, code);
        let error = handles.blas.scal(2.0, &mut handles.buffer).unwrap_err();
        assert_eq!(
            (number(&error), fault(&error)),
            (13, Some(code)),
            "{error:#}"
        );
        assert_eq!(
            (error.kind(), error.is_sticky()),
            (ErrorKind::DeviceFault, true)
        );
        assert_has(&rows(&error, "help").concat(), &["restart the process"]);
    });
}

#[test]
fn an_answer_about_the_life_cycle_or_the_question_is_no_fault() {
    Setup::new().run(|gpu| {
        raw::start();
        for code in [3, 4, 201, 709, 1, 215, 801] {
            gpu.fail_always("cuCtxGetLimit", code);
            let error = check!(cublasStatus_t(13)).unwrap_err();
            assert_eq!((fault(&error), error.is_sticky()), (None, false), "{code}");
            gpu.stop_failing();
        }
    });
}

#[test]
fn an_external_devices_failure_is_harmless_while_the_context_works() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        gpu.fail_once("cuStreamSynchronize", 911);
        let error = stream.synchronize().unwrap_err();
        assert_eq!(
            (number(&error), error.kind(), error.is_sticky()),
            (911, ErrorKind::Other, false)
        );
        assert!(!format!("{error:#}").contains("restart"), "{error:#}");
        stream.synchronize().unwrap();
    });
}

#[test]
fn a_wrong_device_number_is_not_blamed_on_a_lost_context() {
    Setup::new().run(|gpu| {
        raw::start();
        gpu.fault(0, 700);
        let error = check!(raw::set_device(7)).unwrap_err();
        assert_eq!(
            (error.kind(), fault(&error)),
            (ErrorKind::InvalidArgument, None)
        );
    });
}

#[test]
fn a_library_that_uses_no_context_is_not_blamed_on_the_gpu() {
    #[derive(Clone, Copy)]
    struct Compiler(i32);

    impl Status for Compiler {
        const LIBRARY: &'static str = "nvrtc";
        const USES_CONTEXT: bool = false;

        fn code(self) -> i32 {
            self.0
        }

        fn from_code(code: i32) -> Self {
            Self(code)
        }

        fn is_success(self) -> bool {
            self.0 == 0
        }
    }

    Setup::new().run(|gpu| {
        raw::start();
        gpu.fault(0, 700);
        let (result, calls) = gpu.calls_of(|| check!(Compiler(6)));
        let error = result.unwrap_err();
        assert_eq!(
            (error.kind(), fault(&error), calls),
            (ErrorKind::Other, None, vec![])
        );
        assert!(!format!("{:#}", check!(raw::malloc(8)).unwrap_err()).contains("first seen"));
    });
}

/// Failures that send diagnosis down each of its paths.
fn failures() -> [Error; 7] {
    [
        check!(cudaError_t(2)),
        check!(cudaError_t(3)),
        check!(cudaError_t(35)),
        check!(CUresult(209)),
        check!(CUresult(700)),
        check!(cufftResult(5)),
        check!(cublasStatus_t(1)),
    ]
    .map(Result::unwrap_err)
}

#[test]
fn diagnosis_never_waits_for_the_gpu() {
    Setup::run_each(&["fast", "trace"].map(in_mode), |gpu, _| {
        let (_queue, stream) = (Queue::new(), stream_on(0));
        let _buffer = DeviceBuffer::<u8>::zeroed(&stream, 8).unwrap();
        let pending = gpu.pending();
        failures();
        assert!(pending > 0);
        assert_eq!((gpu.pending(), gpu.waits()), (pending, 0));
    });
}

#[test]
fn diagnosis_never_starts_the_driver_or_creates_a_context() {
    Setup::new().run(|gpu| {
        cuda_check::sys::cudart::LIBRARY.load().unwrap();
        failures();
        assert_eq!(code(raw::context_synchronize()), 3);
        assert_eq!(code(raw::device_count()), 0);
        failures();
        assert_eq!(gpu.contexts_ever_created(), [0; 0]);
    });
}

#[test]
fn diagnosis_never_breaks_a_capture_on_this_thread_or_another() {
    Setup::run_each(&["fast", "trace", "sync"].map(in_mode), |_, _| {
        let queue = Queue::new();
        let nodes = raw::capture(queue.stream, || {
            check!(queue.fill(8)).unwrap();
            failures();
            on_another_thread(|| {
                raw::start();
                check!(raw::set_device(7)).unwrap_err();
                failures();
            });
        });
        assert_eq!(nodes, Ok(1));
    });
}

#[test]
fn when_diagnosis_itself_fails_the_plain_error_comes_back() {
    Setup::new().run(|gpu| {
        raw::start();
        let (numbers, calls) = gpu.calls_of(|| failures().each_ref().map(number));
        for skipped in 0..calls.len() as u64 {
            for count in [1, u64::MAX] {
                gpu.fail_calls(skipped, count);
                let errors = failures();
                assert_eq!(errors.each_ref().map(number), numbers);
                assert_eq!(errors.each_ref().map(fault), [None; 7]);
            }
        }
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
