//! Choosing a mode, what each one adds, and `sync` mode.

use cuda_check::{DeviceBuffer, ErrorKind, Mode, check_on, mode, set_mode, set_warning_hook};
use cuda_check_tests::simulator::Setup;

use crate::allocations;
use crate::raw::Queue;
use crate::support::{
    Handles, Warnings, assert_has, assert_snapshot, fault, in_mode, kernel_on, launch, stream_on,
    suspects,
};

const MARKER: &str = "cuStreamWriteValue32_v2";

#[test]
fn each_mode_adds_only_what_it_promises() {
    let modes = [
        ("", 0, 0),
        ("fast", 0, 0),
        ("trace", 32, 0),
        ("trace:16", 2, 0),
        ("sync", 0, 32),
    ];
    Setup::run_each(&modes.map(|(mode, ..)| in_mode(mode)), |gpu, case| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        let (_, calls) =
            gpu.calls_of(|| (0..32).for_each(|_| launch(&kernel, &stream, 1).unwrap()));
        let markers = calls.iter().filter(|call| *call == MARKER).count();
        assert_eq!((markers, gpu.waits()), (modes[case].1, modes[case].2));
    });
}

#[test]
fn in_fast_mode_a_launch_is_two_calls_and_no_operation_allocates() {
    Setup::new().run(|gpu| {
        let mut handles = Handles::on(&stream_on(0));
        handles.stream.device().set_current().unwrap();
        handles.exercise().unwrap();
        assert_eq!(allocations::during(|| handles.exercise().unwrap()), 0);
        let (_, calls) = gpu.calls_of(|| launch(&handles.kernel, &handles.stream, 1).unwrap());
        assert_eq!(calls, ["cuCtxGetCurrent", "cuLaunchKernel"]);
    });
}

#[test]
fn an_unknown_mode_is_reported_once_and_the_work_goes_on() {
    in_mode("tarce").run(|_| {
        let warnings = Warnings::collect();
        Handles::on(&stream_on(0)).exercise().unwrap();
        let [warning] = &warnings.take()[..] else {
            panic!("not one warning")
        };
        assert_snapshot("unknown_mode", warning);
        assert_eq!(mode().unwrap_err().to_string(), warning.to_string());
    });
}

#[test]
fn a_program_that_asks_for_the_mode_gets_the_error_itself() {
    Setup::run_each(&["trace:0", "trace:99999", "1"].map(in_mode), |_, _| {
        let error = mode().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_has(
            &error.to_string(),
            &[
                "CUDA_CHECK_MODE",
                &std::env::var("CUDA_CHECK_MODE").unwrap(),
            ],
        );
    });
}

#[test]
fn set_mode_overrules_the_variable_and_may_change_midway() {
    in_mode("sync").run(|gpu| {
        set_mode(Mode::Fast);
        let stream = stream_on(0);
        let (nothing, trap) = (kernel_on(&stream, "nothing"), kernel_on(&stream, "trap"));
        launch(&nothing, &stream, 1).unwrap();
        set_mode(Mode::Trace);
        launch(&nothing, &stream, 2).unwrap();
        launch(&trap, &stream, 3).unwrap();
        set_mode(Mode::Fast);
        assert_eq!(gpu.waits(), 0);
        assert_has(
            &suspects(&stream.synchronize().unwrap_err()).concat(),
            &["kernel trap, grid (3,"],
        );
    });
}

#[test]
fn in_sync_mode_the_launch_that_faults_returns_the_error() {
    Setup::run_each(
        &[in_mode("sync"), in_mode("sync").without_markers()],
        |_, _| {
            let stream = stream_on(0);
            let (nothing, bad) = (
                kernel_on(&stream, "nothing"),
                kernel_on(&stream, "bad_address"),
            );
            launch(&nothing, &stream, 1).unwrap();
            let error = launch(&bad, &stream, 2).unwrap_err();
            assert_eq!((fault(&error), suspects(&error).len()), (Some(700), 1));
            assert!(!format!("{error:#}").contains("innocent"), "{error:#}");
            assert_snapshot("fault_in_sync_mode", &error);
        },
    );
}

#[test]
fn in_sync_mode_every_kind_of_operation_returns_its_own_fault() {
    in_mode("sync").run_cases(7, |gpu, case| {
        let (queue, mut handles) = (Queue::new(), Handles::on(&stream_on(0)));
        gpu.fault_operation(0, 716);
        let result = match case {
            0 => handles.buffer.fill(1.5),
            1 => handles.buffer.to_vec().map(drop),
            2 => handles.plan.forward_in_place(&mut handles.signal),
            3 => handles.blas.scal(2.0, &mut handles.buffer),
            4 => handles.blas.nrm2(&handles.buffer).map(drop),
            5 => DeviceBuffer::<u8>::zeroed(&handles.stream, 8).map(drop),
            // SAFETY: the stream is alive.
            _ => unsafe { check_on!(queue.stream, queue.fill(8)) },
        };
        let error = result.unwrap_err();
        let [suspect] = &suspects(&error)[..] else {
            panic!("not one suspect: {error:#}")
        };
        assert_has(suspect, &[&error.location().unwrap().to_string()]);
        assert_eq!(fault(&error), Some(716));
        assert!(!format!("{error:#}").contains("innocent"), "{error:#}");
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
