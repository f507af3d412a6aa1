//! Modules, and the checks before a launch.

use cuda_check::{
    DeviceBuffer, ErrorKind, Kernel, KernelArg, KernelArgs, LaunchConfig, Module, Result, Stream,
};
use cuda_check_tests::simulator::{KERNELS, Setup};

use crate::support::{
    assert_has, assert_refused, assert_snapshot, kernel_on, number, older_cuda, stream_on,
};

const ONE_WARP: LaunchConfig = LaunchConfig::new([1, 1, 1], [32, 1, 1]);

fn run(
    kernel: &Kernel,
    stream: &Stream,
    config: LaunchConfig,
    arguments: impl KernelArgs,
) -> Result<()> {
    // SAFETY: the stand-in checks a kernel's accesses, and no test passes too few arguments to a
    // driver that cannot tell.
    unsafe { kernel.launch(stream, config, arguments) }
}

#[test]
fn arguments_reach_the_kernel_as_a_tuple_or_a_slice() {
    Setup::run_each(&[Setup::new(), older_cuda()], |_, _| {
        let stream = stream_on(0);
        let (fill, mut buffer) = (
            kernel_on(&stream, "fill"),
            DeviceBuffer::<u32>::zeroed(&stream, 4).unwrap(),
        );
        run(&fill, &stream, ONE_WARP, (&mut buffer, 7_u32, 2_u32)).unwrap();
        let arguments: &[&dyn KernelArg] = &[&buffer.slice_mut(3..).unwrap(), &9_u32, &1_u32];
        run(&fill, &stream, ONE_WARP, arguments).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [7, 7, 0, 9]);
    });
}

#[test]
fn the_wrong_number_or_size_of_arguments_is_refused() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        let (fill, mut buffer) = (
            kernel_on(&stream, "fill"),
            DeviceBuffer::<u32>::zeroed(&stream, 4).unwrap(),
        );
        assert_refused(gpu, &[3, 2], || {
            run(&fill, &stream, ONE_WARP, (&mut buffer, 7_u32))
        });
        assert_refused(gpu, &[3, 0], || run(&fill, &stream, ONE_WARP, ()));
        assert_refused(gpu, &[3, 8, 4], || {
            run(&fill, &stream, ONE_WARP, (&mut buffer, 7_u32, 4_usize))
        });
    });
}

#[test]
fn memory_of_another_stream_and_a_stream_of_another_device_are_refused() {
    Setup::new().devices(2).run(|gpu| {
        let (stream, near, far) = (stream_on(0), stream_on(0), stream_on(1));
        let (fill, mut buffer) = (
            kernel_on(&stream, "fill"),
            DeviceBuffer::<u32>::zeroed(&stream, 4).unwrap(),
        );
        assert_refused(gpu, &[], || {
            run(&fill, &near, ONE_WARP, (&mut buffer, 7_u32, 4_u32))
        });
        assert_refused(gpu, &[], || {
            run(&fill, &far, ONE_WARP, (0_usize, 7_u32, 0_u32))
        });
    });
}

#[test]
fn a_launch_is_refused_exactly_when_it_passes_a_limit_which_is_named() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        let kernels = [
            (kernel_on(&stream, "nothing"), 1024),
            (kernel_on(&stream, "narrow"), 128),
        ];
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(7), 0);
        let limits = [i32::MAX as u32, 65_535, 65_535, 1024, 1024, 64];
        for (kernel, most_threads) in kernels.iter().cycle().take(1000) {
            let extents = limits.map(|limit| match random.u8(..20) {
                0 => [0, limit + 1, u32::MAX][random.usize(..3)],
                1 => limit,
                _ => random.u32(1..=12),
            });
            let [gx, gy, gz, bx, by, bz] = extents;
            let launch = || {
                run(
                    kernel,
                    &stream,
                    LaunchConfig::new([gx, gy, gz], [bx, by, bz]),
                    (),
                )
            };
            match extents
                .into_iter()
                .zip(limits)
                .find(|&(extent, limit)| extent == 0 || extent > limit)
            {
                Some((extent, limit)) => {
                    assert_refused(gpu, &[extent as usize, limit as usize], launch)
                }
                None if bx * by * bz > *most_threads => {
                    assert_refused(
                        gpu,
                        &[(bx * by * bz) as usize, *most_threads as usize],
                        launch,
                    );
                }
                None => accepted += launch().map(|()| 1).unwrap(),
            }
        }
        assert!((100..900).contains(&accepted), "{accepted}");
    });
}

#[test]
fn a_refused_launch_names_kernel_grid_block_and_line() {
    Setup::new().run(|_| {
        let stream = stream_on(0);
        let error = run(
            &kernel_on(&stream, "nothing"),
            &stream,
            LaunchConfig::linear(4096, 2048),
            (),
        );
        assert_snapshot("block_too_large", &error.unwrap_err());
    });
}

#[test]
fn a_launch_that_the_driver_refuses_names_them_too() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        gpu.fail_once("cuLaunchKernel", 701);
        let error = run(&kernel_on(&stream, "nothing"), &stream, ONE_WARP, ()).unwrap_err();
        assert_eq!(number(&error), 701);
        assert_has(
            &error.to_string(),
            &[
                "kernel nothing",
                "grid (1, 1, 1)",
                "block (32, 1, 1)",
                file!(),
            ],
        );
    });
}

#[test]
fn more_shared_memory_has_to_be_allowed_first() {
    Setup::new().run(|_| {
        let stream = stream_on(0);
        let kernel = kernel_on(&stream, "nothing");
        let launch = |bytes| run(&kernel, &stream, ONE_WARP.with_shared_bytes(bytes), ());
        launch(49_152).unwrap();
        assert_has(
            &launch(49_153).unwrap_err().to_string(),
            &["49153", "49152", "allow_shared_bytes"],
        );
        kernel.clone().allow_shared_bytes(100_000).unwrap();
        launch(100_000).unwrap();
        assert_eq!(
            launch(100_001).unwrap_err().kind(),
            ErrorKind::InvalidArgument
        );
    });
}

#[test]
fn bad_names_and_bad_text_are_errors_that_name_the_cause() {
    Setup::new().run(|gpu| {
        let device = stream_on(0).device();
        let module = Module::from_ptx(device, &format!("\u{feff}{KERNELS}\0")).unwrap();
        assert_has(
            &module.kernel("absent").unwrap_err().to_string(),
            &["absent"],
        );
        assert_refused(gpu, &[], || module.kernel("a\0b"));
        assert_refused(gpu, &[], || Module::from_ptx(device, "\x7fELF\0\x01"));
        // Safe code cannot make the driver take its text for a binary.
        assert_eq!(
            number(&Module::from_ptx(device, "\x7fELF").unwrap_err()),
            218
        );
    });
}
