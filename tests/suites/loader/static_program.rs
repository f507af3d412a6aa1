//! A program that is linked statically, where `dlopen` is absent or loads a second C library.

use std::path::Path;
use std::process::Command;

use cuda_check_tests::simulator::Setup;

#[test]
#[ignore = "needs a static C library"]
fn a_static_program_says_that_it_cannot_load_cuda() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("static");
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
