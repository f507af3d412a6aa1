//! What a program decides before the first load.

use cuda_check::sys::loader::{Config, Source};

use crate::fixture::*;
use crate::world::*;

#[test]
fn the_programs_directories_come_before_cuda_check_path() {
    scenario(
        |world| {
            world
                .put("app/lib", cudart(12090))
                .toolkit("user", 12090)
                .put("user", cudart(13000));
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["user"]);
        },
        || {
            Config::new().directory(at("app")).apply().unwrap();
            assert_loads(CUDART, "app/lib/libcudart.so.12", Source::Program);
            assert_loads(CUFFT, "user/libcufft.so.11", Source::CudaCheckPath);
        },
    );
}

#[test]
fn a_required_major_is_chosen_or_its_absence_explained() {
    scenario(
        |world| {
            world.put("cuda", cudart(13000)).put("cuda", cudart(12090));
            world.system(13000, &[]).set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            Config::new().require_major(11).apply().unwrap();
            assert_eq!(
                shown(CUDART.load().unwrap_err()),
                "cudart cannot be loaded: cuda/libcudart.so.13 is for CUDA 13, but the program requires CUDA 11"
            );
            // The failed load does not end the time for configuration, though it loaded the driver.
            Config::new().require_major(12).apply().unwrap();
            assert_loads(CUDART, "cuda/libcudart.so.12", Source::CudaCheckPath);
        },
    );
}

#[test]
fn only_already_loaded_opens_nothing() {
    scenario(
        |world| {
            world
                .toolkit("cuda", 13000)
                .system(13000, &["cuda"])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || {
            Config::new().only_already_loaded().apply().unwrap();
            assert_eq!(
                CUDART.load().unwrap_err().to_string(),
                "cudart is not in the process, and the program allows only libraries that are"
            );
            preload("cuda/libcudart.so.13");
            assert_loads(CUDART, "cuda/libcudart.so.13", Source::AlreadyLoaded);
            assert!(CUFFT.load().is_err() && DRIVER.load().is_err());
            assert_eq!(events(), ["libcudart.so.13"]);
        },
    );
}

#[test]
fn configuring_after_a_load_is_an_error_and_changes_nothing() {
    scenario(
        |world| {
            world.toolkit("cuda", 13000).system(13000, &["cuda"]);
        },
        || {
            CUDART.load().unwrap();
            assert_eq!(
                Config::new()
                    .only_already_loaded()
                    .apply()
                    .unwrap_err()
                    .to_string(),
                "the search for CUDA cannot be configured: cudart has been loaded already"
            );
            CUFFT.load().unwrap();
        },
    );
}

#[test]
fn an_unsupported_major_and_an_empty_directory_are_refused() {
    let error = Config::new()
        .require_major(10)
        .apply()
        .unwrap_err()
        .to_string();
    assert!(
        error.ends_with("the major must be 11, 12 or 13, not 10"),
        "{error}"
    );
    let error = Config::new().directory("").apply().unwrap_err().to_string();
    assert!(error.contains("empty path"), "{error}");
}
