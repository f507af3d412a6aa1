//! This crate inside a static program, and inside a plug-in.

use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_check_tests::simulator::Setup;

/// Builds a target of `cuda-check` with these arguments of `cargo rustc`, and gives its folder.
fn build(arguments: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("linking");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["rustc", "--offline", "--package=cuda-check", "--target-dir"])
        .arg(&target);
    let output = cargo.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    target.join("debug")
}

#[test]
#[ignore = "needs a static C library"]
fn a_static_program_says_that_it_cannot_load_cuda() {
    // The flag reaches the final link alone, so the crates cannot have seen it.
    let built = build("--example=tour -- -Ctarget-feature=+crt-static");
    for setup in [
        Setup::new(),
        Setup::new().without_driver().without_toolkit(),
    ] {
        let mut tour = Command::new(built.join("examples/tour"));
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
    let built = build("--lib --crate-type=cdylib");
    let is_mapped = || {
        std::fs::read_to_string("/proc/self/maps")
            .unwrap()
            .contains("libcuda_check.so")
    };
    // SAFETY: the library's one constructor only looks at where it is.
    let plugin = unsafe { libloading::Library::new(built.join("libcuda_check.so")) }.unwrap();
    assert!(is_mapped());
    drop(plugin);
    assert!(!is_mapped());
}
