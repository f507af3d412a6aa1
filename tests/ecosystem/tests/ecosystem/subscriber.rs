//! The `tracing` feature.

use std::process::Output;

use cuda_check::sys::cudart::cudaError_t;
use cuda_check::{DeviceBuffer, check_or_warn};
use cuda_check_tests::simulator::Setup;
use tracing::Level;

use crate::stream_on;

const HEADLINE: &str = "release failed: cudaErrorInvalidValue (1)";

fn warn() {
    let release = || cudaError_t::cudaErrorInvalidValue;
    check_or_warn!(release());
}

/// Sends events of `level` and above to standard output.
fn subscribe(level: Level) {
    tracing_subscriber::fmt().with_max_level(level).init();
}

fn texts(output: Option<Output>) -> Option<(String, String)> {
    let Output {
        status,
        stdout,
        stderr,
    } = output?;
    let (stdout, stderr) = (
        String::from_utf8(stdout).unwrap(),
        String::from_utf8(stderr).unwrap(),
    );
    assert!(
        status.success() && stdout.contains("1 passed"),
        "{stdout}{stderr}"
    );
    Some((stdout, stderr))
}

fn printed_by(body: impl FnOnce()) -> Option<(String, String)> {
    texts(Setup::new().output_of(|_| body()))
}

#[test]
fn without_a_subscriber_a_warning_goes_to_standard_error() {
    let Some((_, stderr)) = printed_by(warn) else {
        return;
    };
    assert!(
        stderr.starts_with(&format!("warning: {HEADLINE}")),
        "{stderr}"
    );
}

#[test]
fn a_subscriber_gets_the_report_and_its_kind_in_place_of_standard_error() {
    let Some((stdout, stderr)) = printed_by(|| {
        subscribe(Level::WARN);
        warn();
    }) else {
        return;
    };
    assert!(
        stdout.contains(&format!("WARN cuda_check: {HEADLINE}")),
        "{stdout}"
    );
    assert!(stdout.contains("call: release()"), "{stdout}");
    assert!(
        stdout.contains("kind=InvalidArgument sticky=false"),
        "{stdout}"
    );
    assert_eq!(stderr, "");
}

#[test]
fn a_subscriber_that_filters_warnings_out_is_obeyed() {
    let Some((stdout, stderr)) = printed_by(|| {
        subscribe(Level::ERROR);
        warn();
    }) else {
        return;
    };
    assert!(!stdout.contains(HEADLINE), "{stdout}");
    assert_eq!(stderr, "");
}

#[test]
fn a_scoped_subscriber_hears_only_of_its_scope() {
    let Some((stdout, stderr)) = printed_by(|| {
        warn();
        tracing::subscriber::with_default(tracing_subscriber::fmt().finish(), warn);
        warn();
    }) else {
        return;
    };
    assert_eq!(
        [&stdout, &stderr].map(|it| it.matches(HEADLINE).count()),
        [1, 2]
    );
}

#[test]
fn a_hook_comes_before_the_subscriber() {
    let Some((stdout, stderr)) = printed_by(|| {
        subscribe(Level::WARN);
        cuda_check::set_warning_hook(|error| eprintln!("hook: {error}"));
        warn();
    }) else {
        return;
    };
    assert!(!stdout.contains(HEADLINE), "{stdout}");
    assert!(stderr.starts_with(&format!("hook: {HEADLINE}")), "{stderr}");
}

#[test]
fn a_failed_drop_is_an_event_in_the_current_span() {
    let Some((stdout, _)) = texts(Setup::new().output_of(|gpu| {
        subscribe(Level::INFO);
        let _span = tracing::info_span!("step", number = 3).entered();
        gpu.fail_once("cuMemFreeAsync", 1);
        drop(DeviceBuffer::<u8>::zeroed(&stream_on(0), 8).unwrap());
    })) else {
        return;
    };
    assert!(
        stdout.contains("step{number=3}: cuda_check: cuMemFreeAsync failed"),
        "{stdout}"
    );
}
