//! This binary's other tests under compute-sanitizer.

use std::process::Command;
use std::{env, mem, thread};

use cuda_check::fft::{C2C, Plan};
use cuda_check::{DeviceBuffer, LaunchConfig, Result};

use crate::support::{device, kernel, output_of, stream};

/// Set for everything that runs under the sanitizer.
const INSIDE: &str = "CUDA_CHECK_TEST_SANITIZED";

/// The tests that neither fault nor misuse memory on purpose.
const SAFE: [&str; 6] = [
    "runtime::buffers::",
    "runtime::streams::",
    "runtime::kernels::",
    "libraries::fft::",
    "libraries::blas::",
    "libraries::capture::",
];

/// Whether the sanitizer and the tests both passed, and what they printed.
fn sanitize(filters: &[&str]) -> (bool, String) {
    let mut command = Command::new("compute-sanitizer");
    command.args([
        "--target-processes",
        "all",
        "--leak-check",
        "full",
        "--error-exitcode",
        "1",
    ]);
    // Many tests provoke a failing call.
    command.args(["--report-api-errors", "no"]);
    command
        .arg(env::current_exe().unwrap())
        .arg("--ignored")
        .args(filters);
    let output = command
        .env(INSIDE, "1")
        .output()
        .expect("compute-sanitizer is on the PATH");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{text}");
    (output.status.success(), text)
}

/// Checks that the sanitizer objects to `mistake`, made in a child process as any test's would be.
fn assert_caught(complaint: &str, mistake: impl FnOnce() -> Result<()>) {
    if env::var_os(INSIDE).is_some() {
        output_of(|| {
            mistake()?;
            // SAFETY: the test is over.
            unsafe { device().reset() }
        });
        return;
    }
    let (clean, output) = sanitize(&[thread::current().name().unwrap(), "--exact"]);
    assert!(!clean && output.contains(complaint));
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn the_safe_tests_have_no_bad_access_and_no_leak() {
    let (clean, output) = sanitize(&SAFE);
    assert!(clean && output.contains("ERROR SUMMARY: 0 errors"));
    for group in SAFE {
        assert!(
            output.contains(&format!("test {group}")),
            "{group} did not run"
        );
    }
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn a_planted_leak_of_a_buffer_is_caught() {
    assert_caught("12345 bytes leaked", || {
        DeviceBuffer::<u8>::zeroed(&stream(), 12_345).map(mem::forget)
    });
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn a_planted_leak_of_a_plan_is_caught() {
    assert_caught("Leaked", || {
        Plan::<C2C<f32>>::new(&stream(), &[1 << 20], 1).map(mem::forget)
    });
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn a_planted_access_just_past_a_buffer_is_caught() {
    assert_caught("Invalid __global__ read of size 4", || {
        let stream = stream();
        let mut words = DeviceBuffer::<u32>::zeroed(&stream, 100)?;
        let config = LaunchConfig::linear(101, 128);
        // SAFETY: the one word too many lies in the allocation's padding.
        unsafe { kernel("add").launch(&stream, config, (&mut words, 1_u32, 101_u32)) }?;
        stream.synchronize()
    });
}
