//! Modules from PTX, and launches.

use cuda_check::sys::cudart::cudaDeviceAttr;
use cuda_check::sys::driver::CUresult;
use cuda_check::{DeviceBuffer, ErrorKind, Kernel, KernelArg, LaunchConfig, Module};

use crate::support::{
    KERNELS, ONE_THREAD, assert_harmless, assert_says, device, kernel, leak_free, stream,
};

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_outlives_its_module_handle_and_works_on_a_sub_slice() {
    leak_free(|| {
        let (stream, module) = (stream(), Module::from_ptx(device(), KERNELS)?);
        let add = module.kernel("add")?;
        module.close()?;
        let mut words = DeviceBuffer::from_host(&stream, &[1_u32; 1003])?;
        let arguments = (words.slice_mut(1..1002)?, 2_u32, 1001_u32);
        // SAFETY: the count is the slice's length.
        unsafe { add.launch(&stream, LaunchConfig::linear(1001, 96), arguments) }?;
        drop(add);
        assert_eq!(words.to_vec()?, [&[1][..], &[3; 1001], &[1]].concat());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn arguments_of_every_size_arrive() {
    leak_free(|| {
        let (stream, echo) = (stream(), kernel("echo"));
        let mut seen = DeviceBuffer::<u64>::zeroed(&stream, 5)?;
        let arguments = (&mut seen, 1_u8, 2_u16, 0.5_f64, [0_u32, 0, 3], u64::MAX);
        // SAFETY: the kernel writes five elements.
        unsafe { echo.launch(&stream, ONE_THREAD, arguments) }?;
        assert_eq!(seen.to_vec()?, [1, 2, 0.5_f64.to_bits(), 3, u64::MAX]);

        let list: &[&dyn KernelArg] = &[
            &seen.as_mut_slice(),
            &4_u8,
            &5_u16,
            &0.0,
            &[6_u32; 3],
            &7_u64,
        ];
        // SAFETY: as above.
        unsafe { echo.launch(&stream, ONE_THREAD, list) }?;
        assert_eq!(seen.to_vec()?, [4, 5, 0, 6, 7]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU and driver 12.4"]
fn wrong_arguments_are_refused_with_their_numbers() {
    leak_free(|| {
        let (other, stream, add) = (stream(), stream(), kernel("add"));
        let mut words = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
        // SAFETY: each launch is refused, and would touch no element.
        let refusals = unsafe {
            [
                (
                    add.launch(&stream, ONE_THREAD, (&mut words, 0_u32, 0_u32, 0_u32)),
                    "takes 3 arguments, but 4",
                ),
                (
                    add.launch(&stream, ONE_THREAD, (&mut words, 0_u64, 0_u32)),
                    "argument 2 has 8 bytes",
                ),
                (
                    add.launch(&other, ONE_THREAD, (&mut words, 0_u32, 0_u32)),
                    "argument 1 belongs to stream",
                ),
                (
                    kernel("nothing").launch(&stream, ONE_THREAD, (0_u32,)),
                    "takes 0 arguments, but 1",
                ),
            ]
        };
        for (result, text) in refusals {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_says(&error, text);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_at_each_limit_runs_and_one_past_it_names_the_limit() {
    leak_free(|| {
        let (stream, limits) = (stream(), device().launch_limits()?);
        let (nothing, narrow) = (kernel("nothing"), kernel("narrow"));
        let grid = |y| LaunchConfig::new([1, y, 1], [1; 3]);
        let wide = |x| LaunchConfig::new([1; 3], [x, 1, 1]);
        let deep = |z| LaunchConfig::new([1; 3], [1, 1, z]);
        let shared = |bytes| ONE_THREAD.with_shared_bytes(bytes);
        let cases: [(_, &dyn Fn(u32) -> LaunchConfig, _, _); 5] = [
            (&nothing, &grid, limits.grid[1], "grid y"),
            (&nothing, &wide, limits.block[0], "block x"),
            (&nothing, &deep, limits.block[2], "block z"),
            (&narrow, &wide, 128, "threads"),
            (&nothing, &shared, limits.shared_bytes, "shared memory"),
        ];
        for (kernel, config, limit, name) in cases {
            // SAFETY: these kernels do nothing.
            let launch = |size| unsafe { kernel.launch(&stream, config(size), ()) };
            launch(limit)?;
            let error = launch(limit + 1).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            for text in [name, &format!(" {limit}"), kernel.name()] {
                assert_says(&error, text);
            }
        }
        stream.synchronize()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_can_have_all_the_shared_memory_of_a_block() {
    leak_free(|| {
        let (stream, mut reverse) = (stream(), kernel("reverse"));
        let bytes =
            device().attribute(cudaDeviceAttr::cudaDevAttrMaxSharedMemoryPerBlockOptin)? as u32;
        let earlier_clone = reverse.clone();
        assert_harmless(&reverse.allow_shared_bytes(bytes + 1).unwrap_err());
        reverse.allow_shared_bytes(bytes)?;

        let config = LaunchConfig::new([1; 3], [256, 1, 1]).with_shared_bytes(bytes);
        let mut expected: Vec<u32> = (0..bytes / 4).collect();
        let mut words = DeviceBuffer::from_host(&stream, &expected)?;
        for kernel in [reverse, earlier_clone] {
            // SAFETY: the buffer and the shared memory both hold that many words.
            unsafe { kernel.launch(&stream, config, (&mut words, bytes / 4)) }?;
            expected.reverse();
            assert!(words.to_vec()? == expected);
        }
        println!("{bytes} bytes of shared memory");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn ptx_that_cannot_be_compiled_reports_the_log_the_gpu_and_the_driver() {
    leak_free(|| {
        let (major, minor) = device().capability()?;
        let (invalid, too_new) = (
            CUresult::CUDA_ERROR_INVALID_PTX,
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
        );
        for (from, to, status, logged) in [
            ("bar.sync", "bar.snyc", invalid, "snyc"),
            (".version 7.0", ".version 99.0", too_new, "99.0"),
            ("sm_52", "sm_990", invalid, "sm_990"),
        ] {
            let error = Module::from_ptx(device(), &KERNELS.replace(from, to)).unwrap_err();
            println!("{error:#}");
            assert_harmless(&error);
            assert_eq!(
                (error.status(), error.kind()),
                (Some(status), ErrorKind::KernelImage)
            );
            assert_says(&error, &format!("compute capability {major}.{minor}"));
            for text in ["The JIT compiler's log", logged, "supports CUDA"] {
                assert_says(&error, text);
            }
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn text_that_is_no_ptx_and_a_missing_kernel_are_errors() {
    leak_free(|| {
        for text in ["", "hello", "\x7fELF\x02\x01\x01"] {
            assert_harmless(&Module::from_ptx(device(), text).unwrap_err());
        }
        let error = Module::from_ptx(device(), KERNELS)?
            .kernel("absent")
            .unwrap_err();
        assert_eq!(error.status(), Some(CUresult::CUDA_ERROR_NOT_FOUND));
        assert_says(&error, "\"absent\"");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn modules_and_kernels_survive_a_raw_round_trip() {
    leak_free(|| {
        let (stream, raw) = (stream(), Module::from_ptx(device(), KERNELS)?.into_raw());
        let mut word = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
        // SAFETY: the module has one owner, the function is its own, and the count is the length.
        unsafe {
            let module = Module::from_raw(raw, device())?;
            let add = Kernel::from_raw(module.kernel("add")?.as_raw(), &module, "add")?;
            add.launch(&stream, ONE_THREAD, (&mut word, 9_u32, 1_u32))?;
        }
        assert_eq!(word.to_vec()?, [9]);
        Ok(())
    });
}
