//! Bad files that a library would ask the system's loader for, after the search has passed them over.

use cuda_check::sys::loader::Library;
use cuda_check_tests::process::limit_time;

use crate::fixture::*;
use crate::world::*;

/// On a machine with a driver of its own, that one is loaded, and then answers to the name.
fn assert_refused_for_the_driver(file: &str, flaw: &str) {
    limit_time(30);
    if DRIVER.load().is_ok() {
        return assert_ne!(runtime_status(), 34);
    }
    for library in [CUDART, CUFFT, CUBLAS] {
        assert_refused(library, file, flaw);
    }
    let error = shown(cuda_check::probe().unwrap_err());
    assert!(error.contains(file), "{error}");
}

#[track_caller]
fn assert_refused(library: &Library, file: &str, flaw: &str) {
    let error = library.load().unwrap_err();
    let (line, help) = (shown(&error), shown(error.help().unwrap()));
    assert!(
        line.contains(&format!("would open {file}, which {flaw}")),
        "{line}"
    );
    assert!(
        help.starts_with(&format!("Remove or replace {file}.")),
        "{help}"
    );
}

fn toolkit<'a, 'w>(world: &'a mut World<'w>) -> &'a mut World<'w> {
    world
        .toolkit("cuda", 13000)
        .set("CUDA_CHECK_PATH", &["cuda"])
}

#[test]
fn a_driver_that_is_cut_short_is_named() {
    scenario(
        |world| {
            _ = toolkit(world)
                .put_cut("bad", driver(13000))
                .set("LD_LIBRARY_PATH", &["bad"])
        },
        || assert_refused_for_the_driver("bad/libcuda.so.1", "is cut short"),
    );
}

#[test]
fn a_driver_that_is_a_pipe_is_named() {
    scenario(
        |world| {
            _ = toolkit(world)
                .pipe("bad/libcuda.so.1")
                .set("LD_LIBRARY_PATH", &["bad"])
        },
        || assert_refused_for_the_driver("bad/libcuda.so.1", "is a pipe"),
    );
}

#[test]
fn a_bad_driver_on_the_librarys_own_run_path_is_named() {
    scenario(
        |world| _ = toolkit(world).put_cut("cuda", driver(13000)),
        || assert_refused_for_the_driver("cuda/libcuda.so.1", "is cut short"),
    );
}

#[test]
fn a_bad_driver_behind_a_relative_entry_of_the_path_is_named() {
    scenario(
        |world| {
            _ = toolkit(world)
                .pipe("bad/libcuda.so.1")
                .command
                .env("LD_LIBRARY_PATH", "bad")
        },
        || assert_refused_for_the_driver("bad/libcuda.so.1", "is a pipe"),
    );
}

#[test]
fn a_runtime_that_others_loaded_is_kept_from_a_bad_driver_too() {
    scenario(
        |world| {
            world.toolkit("cuda", 13000).put_cut("bad", driver(13000));
            world.set("LD_LIBRARY_PATH", &["bad"]);
        },
        || {
            preload("cuda/libcudart.so.13");
            assert_refused_for_the_driver("bad/libcuda.so.1", "is cut short");
        },
    );
}

#[test]
fn a_bad_driver_does_no_harm_once_a_good_one_is_loaded() {
    scenario(
        |world| {
            _ = toolkit(world)
                .put_cut("bad", driver(13000))
                .system(13000, &["bad"])
        },
        || assert_eq!(runtime_status(), 0),
    );
}

#[test]
fn a_bad_driver_that_the_system_refuses_cleanly_leaves_the_runtime_usable() {
    scenario(
        |world| {
            _ = toolkit(world)
                .write("bad/libcuda.so.1", b"")
                .set("LD_LIBRARY_PATH", &["bad"])
        },
        || assert_eq!(runtime_status() == 35, DRIVER.loaded().is_none()),
    );
}

#[test]
fn a_linked_library_that_is_cut_short_is_named() {
    scenario(
        |world| {
            world
                .put("cuda", cudart(13000).needing_helper())
                .put_cut("bad", other("libhelper.so.1"));
            world
                .system(13000, &["bad"])
                .set("CUDA_CHECK_PATH", &["cuda"]);
        },
        || assert_refused(CUDART, "bad/libhelper.so.1", "is cut short"),
    );
}

#[test]
fn a_compiler_that_cufft_would_open_later_is_named() {
    scenario(
        |world| {
            _ = toolkit(world)
                .put_cut("cuda", other("libnvrtc.so.13"))
                .system(13000, &[])
        },
        || assert_refused(CUFFT, "cuda/libnvrtc.so.13", "is cut short"),
    );
}

#[test]
fn a_pipe_named_as_another_version_of_a_loaded_library_is_never_opened() {
    scenario(
        |world| {
            _ = world
                .put("old", cudart(12090))
                .pipe("bad/libcudart.so.13")
                .system(13000, &["bad"])
        },
        || {
            limit_time(30);
            preload("old/libcudart.so.12");
            assert_eq!(CUDART.load().unwrap().cuda_major(), Some(12));
        },
    );
}
