//! The example `fallback`.

use std::process::{Command, Output};

use cuda_check_tests::simulator::Setup;

/// An odd number of samples, so that the last batch is short. They take 8 MB.
const COUNT: &str = "1000003";
/// The squares of 0 to 9 add up to 285.
const SUM: u64 = 100_000 * 285 + 1 + 4;

fn run(setup: Setup, count: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fallback-under-test"));
    setup.configure(&mut command);
    command.arg(count).output().unwrap()
}

fn printed(setup: Setup, count: &str) -> String {
    let output = run(setup, count);
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn assert_falls_back(setup: Setup, reason: &str) {
    let text = printed(setup, COUNT);
    let why = text
        .lines()
        .find(|line| line.starts_with("no usable GPU: "));
    assert!(why.is_some_and(|line| line.contains(reason)), "{text}");
    assert!(
        text.ends_with(&format!("sum on the CPU: {SUM}\n")),
        "{text}"
    );
}

#[test]
fn a_gpu_is_used() {
    assert_eq!(
        printed(Setup::new(), COUNT),
        format!("sum on the GPU: {SUM}\n")
    );
    assert_eq!(printed(Setup::new(), "0"), "sum on the GPU: 0\n");
}

#[test]
fn without_cuda_the_cpu_is_used() {
    let empty = concat!(env!("CARGO_TARGET_TMPDIR"), "/no-cuda");
    std::fs::create_dir_all(empty).unwrap();
    let nothing = Setup::new().without_driver().without_toolkit();
    assert_falls_back(nothing.env("CUDA_CHECK_PATH", empty), "could not be called");
}

#[test]
fn without_a_device_or_with_an_old_driver_the_cpu_is_used() {
    assert_falls_back(Setup::new().devices(0), "cudaErrorNoDevice");
    assert_falls_back(Setup::new().driver(12, 2), "too old");
}

#[test]
fn an_allocation_is_halved_until_it_fits() {
    // The stand-in's cuBLAS takes 8 MiB.
    let text = printed(Setup::new().free_memory(11 << 20), COUNT);
    let expected = format!(
        "no room for 1000003 samples at a time; trying half\n\
         no room for 500002 samples at a time; trying half\n\
         sum on the GPU: {SUM}\n"
    );
    assert_eq!(text, expected);
}

#[test]
fn on_a_full_gpu_the_cpu_is_used() {
    assert_falls_back(Setup::new().free_memory(2 << 20), "cublasCreate");
    assert_falls_back(
        Setup::new().failing("cuMemAllocAsync", 2),
        "cuMemAllocAsync",
    );
}

#[test]
fn other_failures_are_not_hidden() {
    for (setup, count, report) in [
        (
            Setup::new().failing("cublasDdot_v2", 7),
            COUNT,
            "cublasDdot",
        ),
        (Setup::new(), "many", "\"many\" is not a number of samples"),
    ] {
        let output = run(setup, count);
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(1), &b""[..])
        );
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(report),
            "{output:?}"
        );
    }
}
