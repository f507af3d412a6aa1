//! What a library links or opens comes from its own installation.

use std::ffi::c_int;

use cuda_check::sys::loader::{Reason, Source};

use crate::fixture::*;
use crate::world::*;

/// The version of the cuBLASLt that cuBLAS is bound to.
fn bound_lt() -> c_int {
    cuda_check::sys::functions! {
        cuda_check::sys::cublas::LIBRARY;
        fn cublasCreate_v2() -> c_int;
    }
    // SAFETY: the fixture's function takes no arguments.
    unsafe { cublasCreate_v2() }.unwrap()
}

#[test]
fn a_missing_dependency_is_named() {
    scenario(
        |world| {
            world.put("cuda", cudart(13050).needing_helper());
            world
                .system(13000, &[])
                .set("CUDA_CHECK_PATH", &["missing", "cuda"]);
        },
        || {
            let error = shown(CUDART.load().unwrap_err());
            let expected =
                "cudart cannot be loaded: cuda/libcudart.so.13 needs libhelper.so.1, which";
            assert!(error.starts_with(expected), "{error}");
        },
    );
}

#[test]
fn cublas_gets_its_own_lt_and_not_an_older_one_on_the_library_path() {
    scenario(
        |world| {
            world.toolkit("venv/lib/python3.12/site-packages/nvidia/cublas/lib", 12090);
            world
                .put("old", cublas_lt(12000))
                .system(13000, &["old"])
                .set("VIRTUAL_ENV", &["venv"]);
        },
        || assert_eq!(bound_lt(), 12090),
    );
}

#[test]
fn another_lt_in_the_process_is_named_when_cublas_cannot_use_it() {
    scenario(
        |world| {
            world.toolkit("cuda", 12090).put("old", cublas_lt(12000));
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            preload("old/libcublasLt.so.12");
            let error = CUBLAS.load().unwrap_err();
            assert_attempts(
                error.places(),
                &[("cuda/libcublas.so.12", Reason::Conflict)],
            );
            let error = shown(error);
            assert!(
                error.contains("does not work with old/libcublasLt.so.12"),
                "{error}"
            );
            assert!(error.contains("newer_private_function"), "{error}");
        },
    );
}

#[test]
fn another_lt_in_the_process_is_recorded_when_cublas_can_use_it() {
    scenario(
        |world| {
            world.toolkit("cuda", 12000).put("new", cublas_lt(12090));
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            preload("new/libcublasLt.so.12");
            assert_eq!(bound_lt(), 12090);
            assert_eq!(
                shown(&CUBLAS.loaded().unwrap().passed_over()[0]),
                "CUDA_CHECK_PATH: cuda/libcublasLt.so.12 is displaced by new/libcublasLt.so.12, which was loaded first"
            );
        },
    );
}

#[test]
fn a_rejected_cublas_leaves_no_lt_behind_for_the_next() {
    scenario(
        |world| {
            let lt = cublas_lt(12090).bytes();
            world.put("alone", cublas(12090)).put("cut", cublas(12090));
            world.write("cut/libcublasLt.so.12", &lt[..lt.len() / 2]);
            world
                .put("mixed", cublas(12090))
                .put("mixed", cublas_lt(12000))
                .toolkit("good", 12090);
            world.system(12090, &["alone", "cut", "mixed", "good"]);
        },
        || {
            let loaded = assert_loads(CUBLAS, "good/libcublas.so.12", Source::SystemLoader);
            assert_attempts(
                loaded.passed_over(),
                &[
                    ("alone/libcublas.so.12", Reason::Dependency),
                    ("cut/libcublas.so.12", Reason::Dependency),
                    ("mixed/libcublas.so.12", Reason::Refused),
                ],
            );
            assert_eq!(bound_lt(), 12090);
        },
    );
}

#[test]
fn cufft_gets_the_compilers_of_its_own_wheels_and_does_without_a_damaged_one() {
    const NVIDIA: &str = "venv/lib/python3.12/site-packages/nvidia";
    scenario(
        |world| {
            world.put(format!("{NVIDIA}/cufft/lib"), cufft(12090));
            world.put(
                format!("{NVIDIA}/nvjitlink/lib"),
                other("libnvJitLink.so.12"),
            );
            world.write(
                format!("{NVIDIA}/cuda_nvrtc/lib/libnvrtc.so.12"),
                b"\x7fELF",
            );
            world.system(13000, &[]).set("VIRTUAL_ENV", &["venv"]);
        },
        || {
            CUFFT.load().unwrap();
            assert_eq!(
                events(),
                ["libcuda.so.1", "libnvJitLink.so.12", "libcufft.so.11"]
            );
        },
    );
}

#[test]
fn a_compiler_beside_cufft_is_opened_early_only_if_another_would_be_picked() {
    scenario(
        |world| {
            for name in ["libnvJitLink.so.13", "libnvrtc.so.13"] {
                world.put("cuda", other(name));
            }
            world
                .put("cuda", cufft(13000))
                .put("old", other("libnvJitLink.so.13"));
            world
                .system(13000, &["old"])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            CUFFT.load().unwrap();
            assert_eq!(
                events(),
                ["libcuda.so.1", "libnvJitLink.so.13", "libcufft.so.12"]
            );
            assert!(
                !std::fs::read_to_string("/proc/self/maps")
                    .unwrap()
                    .contains("/old/")
            );
        },
    );
}
