//! `trace` and `trace:N`: naming the operation that faulted, or admitting that it is not known.

use std::ptr;
use std::sync::{Barrier, Mutex};

use cuda_check::blas::{Matrix, MatrixMut};
use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::driver;
use cuda_check::{DeviceBuffer, Error, Result, Stream, check, check_on, check_sync};
use cuda_check_tests::simulator::{Gpu, Setup};

use crate::allocations;
use crate::raw::{self, Queue, code};
use crate::support::{
    Handles, assert_has, assert_snapshot, fault, in_mode, kernel_on, launch, on_another_thread,
    rows, stream_on, suspects,
};

/// The grid widths of the kernels that the report names.
fn tags(error: &Error) -> Vec<u32> {
    let tag = |row: &String| row.split_once("grid (")?.1.split_once(',')?.0.parse().ok();
    suspects(error).iter().filter_map(tag).collect()
}

/// Queues 1,000 seeded operations, of which one faults. Gives the error and a text for each
/// operation from the faulting one on, which its row in the report would hold.
fn fault_among_mixed_work(gpu: &Gpu, seed: usize) -> (Error, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let mut handles = Handles::on(&stream_on(0));
    let mut product = DeviceBuffer::zeroed(&handles.stream, 4).unwrap();
    let (place, waits, mut texts) = (random.usize(..1000), gpu.waits(), Vec::new());
    gpu.fault_operation(place as u64, 700);
    let queued = (1..=1000).try_for_each(|tag| {
        let a = Matrix::new(&handles.buffer, 2, 2);
        let (result, text) = match random.u8(..3) {
            0 => (
                launch(&handles.kernel, &handles.stream, tag),
                format!("nothing, grid ({tag}, 1, 1)"),
            ),
            1 => (
                handles.plan.forward_in_place(&mut handles.signal),
                "cufftExecC2C".into(),
            ),
            _ => (
                handles
                    .blas
                    .gemm(1.0, a, a, 0.0, MatrixMut::new(&mut product, 2, 2)),
                "cublasSgemm".into(),
            ),
        };
        texts.push(text);
        result
    });
    assert_eq!(gpu.waits(), waits);
    let error = queued
        .and_then(|()| handles.stream.synchronize())
        .unwrap_err();
    (error, texts.split_off(place))
}

#[test]
fn trace_names_exactly_the_operation_that_faulted() {
    in_mode("trace").run_cases(50, |gpu, seed| {
        let (error, texts) = fault_among_mixed_work(gpu, seed);
        let [suspect] = &suspects(&error)[..] else {
            panic!("not one suspect: {error:#}")
        };
        assert_has(suspect, &[&texts[0], file!()]);
    });
}

#[test]
fn the_report_gives_kernel_grid_block_and_line() {
    in_mode("trace").run(|gpu| {
        let mut handles = Handles::on(&stream_on(0));
        let kernel = kernel_on(&handles.stream, "bad_address");
        let (_, line) = (launch(&kernel, &handles.stream, 512).unwrap(), line!());
        handles.buffer.fill(0.0).unwrap();
        gpu.run();
        let error = handles.blas.scal(2.0, &mut handles.buffer).unwrap_err();
        assert_has(
            &suspects(&error).concat(),
            &[&format!("{}:{line}", file!())],
        );
        assert_snapshot("fault_in_trace_mode", &error);
        // All that a user of anyhow sees of the cause is its line.
        assert_has(
            &std::error::Error::source(&error).unwrap().to_string(),
            &["kernel bad_address"],
        );
    });
}

#[test]
fn a_window_holds_the_operation_and_no_more_than_its_size() {
    in_mode("trace:16").run_cases(20, |gpu, seed| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let count = random.u32(1..=2000);
        let place = if seed == 0 {
            count
        } else {
            random.u32(1..=count)
        };
        gpu.fault_operation((place - 1).into(), 700);
        let queued = (1..=count).try_for_each(|tag| {
            launch(&kernel, &stream, tag)?;
            if random.u8(..50) == 0 {
                stream.synchronize()
            } else {
                Ok(())
            }
        });
        let tags = tags(&queued.and_then(|()| stream.synchronize()).unwrap_err());
        assert!(
            tags.contains(&place) && tags.len() <= 16,
            "{place} and {tags:?}"
        );
    });
}

#[test]
fn with_four_streams_on_four_threads_it_is_among_four_suspects() {
    in_mode("trace").run_cases(10, |_, seed| {
        let streams = [(); 4].map(|()| stream_on(0));
        let (nothing, trap) = (
            kernel_on(&streams[0], "nothing"),
            kernel_on(&streams[0], "trap"),
        );
        let place = fastrand::Rng::with_seed(seed as u64).u32(1..=4000);
        std::thread::scope(|scope| {
            for (stream, first) in streams.iter().zip([1, 1001, 2001, 3001]) {
                let kernel = |tag| if tag == place { &trap } else { &nothing };
                scope.spawn(move || {
                    (first..first + 1000).try_for_each(|tag| launch(kernel(tag), stream, tag))
                });
            }
        });
        let tags = tags(&streams[0].device().synchronize().unwrap_err());
        assert!(
            tags.contains(&place) && tags.len() <= 4,
            "{place} and {tags:?}"
        );
    });
}

#[test]
fn the_report_never_chooses_among_streams() {
    in_mode("trace").run(|gpu| {
        let [behind, guilty, idle] = [(); 3].map(|()| stream_on(0));
        let (nothing, trap) = (kernel_on(&idle, "nothing"), kernel_on(&idle, "trap"));
        for (kernel, stream, tag) in [
            (&nothing, &behind, 1),
            (&nothing, &guilty, 2),
            (&trap, &guilty, 3),
            (&nothing, &idle, 4),
        ] {
            launch(kernel, stream, tag).unwrap();
        }
        gpu.step(idle.as_raw(), 2);
        let error = guilty.synchronize().unwrap_err();
        assert_eq!(tags(&error), [1, 3]);
        assert_snapshot("fault_among_streams", &error);
    });
}

#[test]
fn threads_that_share_a_stream_keep_numbers_and_work_in_one_order() {
    in_mode("trace").run_cases(10, |_, seed| {
        let stream = stream_on(0);
        let (nothing, trap) = (kernel_on(&stream, "nothing"), kernel_on(&stream, "trap"));
        let place = fastrand::Rng::with_seed(seed as u64).u32(1..=2000);
        std::thread::scope(|scope| {
            for first in [1, 501, 1001, 1501] {
                let (stream, kernel) = (&stream, |tag| if tag == place { &trap } else { &nothing });
                scope.spawn(move || {
                    (first..first + 500).try_for_each(|tag| launch(kernel(tag), stream, tag))
                });
            }
        });
        assert_eq!(tags(&stream.synchronize().unwrap_err()), [place]);
    });
}

#[test]
fn raw_calls_are_traced_on_owned_and_default_streams() {
    in_mode("trace").run_cases(4, |gpu, case| {
        let own = Queue::new();
        let stream = [
            own.stream,
            ptr::null_mut(),
            cudart::cudaStreamLegacy,
            cudart::cudaStreamPerThread,
        ][case];
        let queue = Queue { stream, ..own };
        gpu.fault_operation(1, 700);
        // SAFETY: the stream is alive.
        let line = unsafe {
            check_on!(stream, queue.fill(8)).unwrap();
            let (_, line) = (check_on!(stream, queue.fill(8)).unwrap(), line!());
            check_on!(stream, queue.fill(8)).unwrap();
            line
        };
        let error = check!(raw::synchronize()).unwrap_err();
        assert_eq!(
            suspects(&error),
            [format!("fill, queued at {}:{line},", file!())]
        );
    });
}

#[test]
fn a_call_that_failed_is_no_suspect() {
    in_mode("trace").run(|gpu| {
        let stream = stream_on(0);
        let trap = kernel_on(&stream, "trap");
        gpu.fail_once("cuLaunchKernel", 701);
        launch(&trap, &stream, 1).unwrap_err();
        launch(&trap, &stream, 2).unwrap();
        assert_eq!(tags(&stream.synchronize().unwrap_err()), [2]);
    });
}

#[test]
fn finished_work_is_not_blamed_for_an_untraced_fault() {
    let waits: [fn(&Stream) -> Result<()>; 3] = [
        |stream| stream.synchronize(),
        |stream| cuda_check::check_sync!(*stream),
        |stream| stream.device().synchronize(),
    ];
    let setups = ["trace", "trace:16", "trace:16", "trace"].map(in_mode);
    Setup::run_each(&setups, |gpu, case| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        (1..=5).for_each(|tag| launch(&kernel, &stream, tag).unwrap());
        waits[case.saturating_sub(1)](&stream).unwrap();
        gpu.fault(0, 700);
        let error = stream.synchronize().unwrap_err();
        assert_eq!(suspects(&error), [""; 0]);
        assert_has(&rows(&error, "suspect").concat(), &["untraced work"]);
    });
}

#[test]
fn a_destroyed_streams_work_is_not_mixed_with_its_successors() {
    let setups = [
        in_mode("trace"),
        in_mode("trace").driver(11, 8).without_toolkit(),
    ];
    Setup::run_each(&setups, |gpu, _| {
        let first = stream_on(0);
        let (nothing, trap) = (kernel_on(&first, "nothing"), kernel_on(&first, "trap"));
        launch(&trap, &first, 1).unwrap();
        let handle = first.as_raw();
        drop(first);
        let second = stream_on(0);
        assert_eq!(second.as_raw(), handle);
        (2..=4).for_each(|tag| launch(&nothing, &second, tag).unwrap());
        second.synchronize().unwrap();
        gpu.run();
        assert_eq!(tags(&second.synchronize().unwrap_err()), [1]);
    });
}

#[test]
fn a_raw_handle_that_is_used_again_starts_a_new_history() {
    in_mode("trace").run(|gpu| {
        let first = Queue::new();
        gpu.fault_operation(0, 700);
        // SAFETY: each stream is alive while it is used.
        let line = unsafe {
            let (_, line) = (check_on!(first.stream, first.fill(8)).unwrap(), line!());
            assert_eq!(code(cudart::cudaStreamDestroy(first.stream)), 0);
            let second = Queue::new();
            assert_eq!(second.stream, first.stream);
            (0..3).for_each(|_| check_on!(second.stream, second.fill(8)).unwrap());
            gpu.step(second.stream, 6);
            line
        };
        let error = check!(raw::synchronize()).unwrap_err();
        assert_eq!(
            suspects(&error),
            [format!("fill, queued at {}:{line},", file!())]
        );
    });
}

#[test]
fn without_markers_the_work_goes_on_and_the_report_admits_the_gap() {
    let setups = [
        in_mode("trace").without_markers(),
        in_mode("trace").failing("cuMemHostRegister_v2", 801),
    ];
    Setup::run_each(&setups, |gpu, _| {
        let mut handles = Handles::on(&stream_on(0));
        handles.exercise().unwrap();
        gpu.fault_operation(5, 700);
        (1..=9).for_each(|tag| launch(&handles.kernel, &handles.stream, tag).unwrap());
        let error = handles.stream.synchronize().unwrap_err();
        assert_eq!((fault(&error), suspects(&error)), (Some(700), vec![]));
        assert_has(
            &rows(&error, "note").concat(),
            &["could not take markers", "sync"],
        );
    });
}

#[test]
fn one_marker_that_fails_widens_the_window() {
    in_mode("trace").run(|gpu| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        launch(&kernel, &stream, 1).unwrap();
        gpu.fail_once("cuStreamWriteValue32_v2", 304);
        gpu.fault_operation(1, 700);
        (2..=4).for_each(|tag| launch(&kernel, &stream, tag).unwrap());
        assert_eq!(tags(&stream.synchronize().unwrap_err()), [2, 3]);
    });
}

#[test]
fn a_check_may_hold_another_on_the_same_stream() {
    Setup::run_each(&["trace", "sync"].map(in_mode), |_, _| {
        let stream = stream_on(0);
        let (nothing, trap) = (kernel_on(&stream, "nothing"), kernel_on(&stream, "trap"));
        check_on!(stream, launch(&nothing, &stream, 1)).unwrap();
        let (result, line) = (check_on!(stream, launch(&trap, &stream, 2)), line!());
        let error = result.and_then(|()| stream.synchronize()).unwrap_err();
        assert_has(
            &suspects(&error).concat(),
            &[&format!("{}:{line}", file!())],
        );
    });
}

#[test]
fn a_panic_or_an_early_return_inside_a_check_leaves_the_stream_usable() {
    in_mode("trace").run(|_| {
        let stream = stream_on(0);
        let trap = kernel_on(&stream, "trap");
        let broken = || -> cudaError_t { panic!("the argument is broken") };
        std::panic::catch_unwind(|| check_on!(stream, broken())).unwrap_err();
        let early = || -> Option<Result<()>> { Some(check_on!(stream, None::<cudaError_t>?)) };
        assert!(early().is_none());
        on_another_thread(|| launch(&trap, &stream, 1)).unwrap();
        assert_eq!(tags(&stream.synchronize().unwrap_err()), [1]);
    });
}

#[test]
fn tracing_works_again_after_a_reset() {
    in_mode("trace").run_cases(2, |_, case| {
        let device = stream_on(0).device();
        Handles::on(&stream_on(0)).exercise().unwrap();
        // SAFETY: nothing that was made on the device is left.
        unsafe {
            match case {
                0 => device.reset().unwrap(),
                _ => check!(cudart::cudaDeviceReset()).unwrap(),
            }
        }
        let stream = stream_on(0);
        let (nothing, trap) = (kernel_on(&stream, "nothing"), kernel_on(&stream, "trap"));
        for (kernel, tag) in [(&nothing, 1), (&nothing, 2), (&trap, 3), (&nothing, 4)] {
            launch(kernel, &stream, tag).unwrap();
        }
        assert_eq!(tags(&stream.synchronize().unwrap_err()), [3]);
    });
}

#[test]
fn many_operations_and_many_streams_leave_memory_flat() {
    Setup::run_each(&["trace", "trace:16"].map(in_mode), |gpu, _| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        let work = |operations, streams| {
            (0..operations).for_each(|_| launch(&kernel, &stream, 1).unwrap());
            for _ in 0..streams {
                launch(&kernel, &stream_on(0), 1).unwrap();
                gpu.run();
            }
            allocations::live_bytes()
        };
        assert_eq!(work(3_000, 10), work(30_000, 10_000));
    });
}

#[test]
fn more_busy_streams_than_slots_are_admitted() {
    in_mode("trace").run(|gpu| {
        let streams: Vec<_> = (0..1100).map(|_| stream_on(0)).collect();
        let kernel = kernel_on(&streams[0], "nothing");
        streams
            .iter()
            .for_each(|stream| launch(&kernel, stream, 1).unwrap());
        gpu.fault(0, 700);
        let error = streams[0].synchronize().unwrap_err();
        assert_has(&rows(&error, "note").concat(), &["missing from the trace"]);
    });
}

#[test]
fn a_fault_that_comes_as_a_stream_is_identified_does_not_split_its_history() {
    in_mode("trace").run(|gpu| {
        let stream = stream_on(0);
        let trap = kernel_on(&stream, "trap");
        launch(&trap, &stream, 1).unwrap();
        gpu.fail_once("cuStreamGetId", 719);
        launch(&trap, &stream, 2).unwrap();
        assert_eq!(tags(&stream.synchronize().unwrap_err()), [1]);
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
