//! Which major is chosen, and what follows from the choice.

use std::ffi::c_int;

use cuda_check::sys::loader::{Reason, Source, Version};

use crate::fixture::*;
use crate::world::*;

cuda_check::sys::functions! {
    cuda_check::sys::cudart::LIBRARY;
    fn in_12() -> c_int as "cudaGetLastError" where major in [11, 12];
    fn in_13() -> c_int as "cudaGetLastError" where major in [13];
    fn cudaNewerFunction() -> c_int;
}

#[test]
fn the_newest_major_in_a_place_wins_even_in_an_unknown_minor() {
    scenario(
        |world| {
            world
                .put("a", cudart(12090))
                .put("b", cudart(13090))
                .system(13000, &["a", "b"]);
        },
        || {
            let loaded = assert_loads(CUDART, "b/libcudart.so.13", Source::SystemLoader);
            assert_eq!(loaded.version().unwrap().to_string(), "13.9");
            assert_eq!(runtime_status(), 0);
        },
    );
}

#[test]
fn a_major_that_the_driver_cannot_run_is_passed_over_with_the_reason() {
    scenario(
        |world| {
            world.put("cuda", cudart(13000)).put("cuda", cudart(12090));
            world.system(12020, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            let loaded = assert_loads(CUDART, "cuda/libcudart.so.12", Source::CudaCheckPath);
            assert_attempts(
                loaded.passed_over(),
                &[("cuda/libcudart.so.13", Reason::DriverTooOld)],
            );
            assert_eq!(
                shown(&loaded.passed_over()[0]),
                "CUDA_CHECK_PATH: cuda/libcudart.so.13 is for CUDA 13, but the driver supports only CUDA 12.2"
            );
            assert_eq!(events(), ["libcuda.so.1", "libcudart.so.12"]);
        },
    );
}

#[test]
fn a_runnable_major_in_a_later_place_beats_one_that_cannot_run() {
    scenario(
        |world| {
            world
                .put("home/lib64", cudart(13000))
                .put("system", cudart(12090));
            world.system(12020, &["system"]).set("CUDA_HOME", &["home"]);
        },
        || {
            assert_loads(CUDART, "system/libcudart.so.12", Source::SystemLoader);
        },
    );
}

#[test]
fn a_runtime_too_new_for_the_driver_is_the_last_resort_and_both_versions_are_known() {
    scenario(
        |world| {
            world
                .put("cuda", cudart(13000))
                .system(12020, &[])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            assert_eq!(runtime_status(), 35);
            assert_eq!(
                CUDART.loaded().unwrap().version(),
                Some(Version::new(13, 0))
            );
            assert_eq!(
                DRIVER.loaded().unwrap().version(),
                Some(Version::new(12, 2))
            );
            assert_attempts(CUDART.loaded().unwrap().passed_over(), &[]);
        },
    );
}

#[test]
fn the_first_library_anchors_the_rest_to_its_installation_and_its_major() {
    scenario(
        |world| {
            world
                .put("first", cufft(12000))
                .put("first", cublas(13000))
                .put("first", cublas_lt(13000));
            world
                .put("second", cudart(12090))
                .put("second", cufft(12090));
            world
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["first", "second"]);
        },
        || {
            assert_loads(CUDART, "second/libcudart.so.12", Source::CudaCheckPath);
            assert_loads(CUFFT, "second/libcufft.so.11", Source::CudaCheckPath);
            assert_eq!(
                shown(CUBLAS.load().unwrap_err()),
                "cublas cannot be loaded: first/libcublas.so.13 is for CUDA 13, but cudart was loaded from CUDA 12"
            );
        },
    );
}

#[test]
fn what_the_anchors_installation_lacks_comes_from_another_of_its_major() {
    scenario(
        |world| {
            world
                .put("home/lib", cudart(12090))
                .put("system", cufft(13000))
                .put("system", cufft(12000));
            world.system(13000, &["system"]).set("CUDA_HOME", &["home"]);
        },
        || {
            assert_loads(CUDART, "home/lib/libcudart.so.12", Source::CudaHome);
            assert_loads(CUFFT, "system/libcufft.so.11", Source::SystemLoader);
        },
    );
}

#[test]
fn the_runtimes_major_picks_the_abi_and_not_the_drivers() {
    scenario(
        |world| {
            world
                .put("cuda", cudart(12090))
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            // SAFETY: the function takes no arguments.
            let (old, new) = unsafe { (in_12(), in_13()) };
            assert_eq!(old.unwrap(), 0);
            assert_eq!(
                shown(new.unwrap_err()),
                "cudaGetLastError is declared for CUDA 13, but cuda/libcudart.so.12 is for CUDA 12"
            );
        },
    );
}

#[test]
fn an_absent_symbol_fails_only_its_own_call_and_names_file_and_version() {
    scenario(
        |world| {
            world
                .put("cuda", cudart(11080))
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            // SAFETY: the function does not exist, so nothing is called.
            let error = unsafe { cudaNewerFunction() }.unwrap_err();
            assert_eq!(
                shown(error),
                "cudaNewerFunction is not in cuda/libcudart.so.11.0 (cudart 11.8)"
            );
            assert_eq!(runtime_status(), 0);
        },
    );
}
