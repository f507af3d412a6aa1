//! This crate inside a static program, and inside a plug-in.

use std::path::Path;
use std::process::Command;

use cuda_check_tests::simulator::Setup;

#[test]
#[ignore = "needs a static C library"]
fn a_static_program_says_that_it_cannot_load_cuda() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("linking");
    // The flag reaches the final link alone, so the crates cannot have seen it.
    let built = Command::new(env!("CARGO"))
        .args([
            "rustc",
            "--offline",
            "--package=cuda-check",
            "--example=tour",
            "--target-dir",
        ])
        .arg(&target)
        .args(["--", "-Ctarget-feature=+crt-static"])
        .output()
        .unwrap();
    assert!(built.status.success(), "{built:?}");
    for setup in [
        Setup::new(),
        Setup::new().without_driver().without_toolkit(),
    ] {
        let mut tour = Command::new(target.join("debug/examples/tour"));
        setup.configure(&mut tour);
        let output = tour.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("a static program cannot load CUDA"), "{text}");
        assert!(
            !text.contains("Install") && !text.contains("/dev/nvidia"),
            "{text}"
        );
    }
}

#[test]
fn a_plugin_that_never_called_cuda_can_be_unloaded() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("linking");
    let built = Command::new(env!("CARGO"))
        .args([
            "rustc",
            "--offline",
            "--package=cuda-check",
            "--lib",
            "--crate-type=cdylib",
            "--target-dir",
        ])
        .arg(&target)
        .output()
        .unwrap();
    assert!(built.status.success(), "{built:?}");
    let is_mapped = || {
        std::fs::read_to_string("/proc/self/maps")
            .unwrap()
            .contains("libcuda_check.so")
    };
    // SAFETY: the library's one constructor only looks at where it is.
    let plugin =
        unsafe { libloading::Library::new(target.join("debug/libcuda_check.so")) }.unwrap();
    assert!(is_mapped());
    drop(plugin);
    assert!(!is_mapped());
}
