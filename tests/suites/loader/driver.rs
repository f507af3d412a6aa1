//! The driver: loaded first, never initialised, and shared with the runtime.

use cuda_check::sys::loader::{Reason, Source, Version};

use crate::fixture::*;
use crate::world::*;

#[test]
fn a_driver_off_the_loaders_path_is_the_one_that_the_runtime_uses() {
    scenario(
        |world| {
            world
                .put("cuda", cudart(13000))
                .put("opengl-driver", driver(13000));
            world
                .system(12020, &[])
                .set("CUDA_CHECK_PATH", &["cuda", "opengl-driver"]);
        },
        || {
            assert_eq!(runtime_status(), 0);
            assert_loads(DRIVER, "opengl-driver/libcuda.so.1", Source::CudaCheckPath);
        },
    );
}

#[test]
fn a_driver_in_the_process_wins_over_cuda_check_path() {
    scenario(
        |world| {
            world
                .put("first", driver(12020))
                .put("cuda", driver(13000))
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            preload("first/libcuda.so.1");
            let loaded = assert_loads(DRIVER, "first/libcuda.so.1", Source::AlreadyLoaded);
            assert_eq!(
                (loaded.version(), loaded.cuda_major()),
                (Some(Version::new(12, 2)), None)
            );
        },
    );
}

#[test]
fn stubs_first_on_the_library_path_do_not_take_the_drivers_name() {
    scenario(
        |world| {
            world.write("stubs/libcuda.so", &stub_driver().bytes());
            world
                .link("stubs/libcuda.so.1", "stubs/libcuda.so")
                .put("copied", stub_driver());
            world
                .put("cuda", cudart(13000))
                .system(13000, &["stubs", "copied", "cuda"]);
        },
        || {
            assert_eq!(runtime_status(), 0);
            let loaded = assert_loads(DRIVER, "driver/libcuda.so.1", Source::SystemLoader);
            let stubs = [
                ("stubs/libcuda.so.1", Reason::Stub),
                ("copied/libcuda.so.1", Reason::Stub),
            ];
            assert_attempts(loaded.passed_over(), &stubs);
        },
    );
}

#[test]
fn a_stub_in_the_process_is_the_driver_and_is_known_as_a_stub() {
    scenario(
        |world| {
            world.write("stubs/libcuda.so", &stub_driver().bytes());
            world.put("cuda", cudart(13000)).system(13000, &["cuda"]);
        },
        || {
            preload("stubs/libcuda.so");
            assert_eq!(runtime_status(), 34);
            let stub = DRIVER.adopt().unwrap();
            assert_eq!(
                (stub.path(), stub.is_stub(), stub.version()),
                (&*at("stubs/libcuda.so"), true, None)
            );
        },
    );
}

#[test]
fn adopting_never_brings_a_file_in() {
    scenario(
        |world| {
            world.put("cuda", cudart(13000)).system(13000, &["cuda"]);
        },
        || {
            assert!(DRIVER.adopt().is_none() && CUDART.adopt().is_none());
            preload("cuda/libcudart.so.13");
            assert_eq!(CUDART.adopt().unwrap().source(), Source::AlreadyLoaded);
            assert_eq!(events(), ["libcudart.so.13"]);
            assert_eq!(runtime_status(), 0);
            assert!(DRIVER.loaded().is_none());
            assert_eq!(DRIVER.adopt().unwrap().path(), at("driver/libcuda.so.1"));
        },
    );
}

#[test]
fn a_driver_function_is_held_to_the_drivers_major() {
    cuda_check::sys::functions! {
        cuda_check::sys::driver::LIBRARY;
        fn older(out: *mut i32) -> i32 as "cuDriverGetVersion" where major in [11];
        fn fitting(out: *mut i32) -> i32 as "cuDriverGetVersion" where major in [11, 12];
        fn newer(out: *mut i32) -> i32 as "cuDriverGetVersion" where major in [13];
    }
    scenario(
        |world| _ = world.system(12020, &[]),
        || {
            // SAFETY: each output is valid for a write.
            let [older, fitting, newer] =
                unsafe { [older(&mut 0), fitting(&mut 0), newer(&mut 0)] };
            assert_eq!(
                shown(older.unwrap_err()),
                "cuDriverGetVersion is declared for CUDA 11, but driver/libcuda.so.1 is for CUDA 12"
            );
            assert_eq!((fitting.unwrap(), newer.is_err()), (0, true));
        },
    );
}

/// No variable can hide an installed driver from the search, so on a machine that has one these
/// scenarios end with it, and can check only what was passed over on the way.
mod with_none_installed {
    use super::*;

    #[test]
    fn the_error_names_the_stub() {
        scenario(
            |world| {
                world
                    .put("stubs", stub_driver())
                    .set("LD_LIBRARY_PATH", &["stubs"]);
            },
            || {
                let places = match DRIVER.load() {
                    Ok(installed) => installed.passed_over().to_vec(),
                    Err(error) => {
                        assert_eq!(
                            shown(&error),
                            "no usable NVIDIA driver: stubs/libcuda.so.1 is a stub, meant only for linking"
                        );
                        assert_eq!(error.stub(), Some(&*at("stubs/libcuda.so.1")));
                        error.places().to_vec()
                    }
                };
                assert_attempts(&places, &[("stubs/libcuda.so.1", Reason::Stub)]);
            },
        );
    }

    #[test]
    fn the_runtime_loads_and_its_symbols_do_not_repeat_the_search() {
        scenario(
            |world| {
                // This stub must be opened to be recognised, so each search leaves an event.
                world
                    .put("cuda", cudart(11080))
                    .put("copied", stub_driver())
                    .set("CUDA_CHECK_PATH", &["cuda", "copied"]);
            },
            || {
                CUDART.load().unwrap();
                let status = runtime_status();
                assert_eq!(events(), ["libcuda.so.1", "libcudart.so.11.0"]);
                assert_eq!(status == 35, DRIVER.adopt().is_none());
                assert_eq!(status == 35, DRIVER.last_failure().is_some());
            },
        );
    }
}
