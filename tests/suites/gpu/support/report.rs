//! Reads errors as their users do.

use std::error::Error as _;

use cuda_check::sys::cudart::cudaError_t;
use cuda_check::{Error, ErrorKind, Status};

#[track_caller]
pub fn assert_says(error: &Error, text: &str) {
    assert!(
        format!("{error:#}").contains(text),
        "{text:?} is not in:\n{error:#}"
    );
}

#[track_caller]
pub fn assert_caused_by(error: &Error, fault: cudaError_t) {
    let source = error.source().and_then(|it| it.downcast_ref::<Error>());
    assert_eq!(source.and_then(Error::status), Some(fault), "{error:#}");
    assert_eq!(error.kind(), ErrorKind::DeviceFault, "{error:#}");
    assert!(error.is_sticky(), "{error:#}");
    assert_says(error, &format!("cause: {}", fault.name().unwrap()));
}

#[track_caller]
pub fn assert_harmless(error: &Error) {
    assert!(error.source().is_none() && !error.is_sticky(), "{error:#}");
    assert_ne!(error.kind(), ErrorKind::DeviceFault, "{error:#}");
}

/// The text of the report's rows that have this heading.
pub fn rows(error: &Error, heading: &str) -> Vec<String> {
    let (report, heading) = (format!("{error:#}"), format!("{heading}: "));
    let rows = report
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix(&heading));
    rows.map(str::to_owned).collect()
}

/// Each operation that the report suspects, as often as it does, such as `f, queued at a.rs:1`.
pub fn suspects(error: &Error) -> Vec<String> {
    let report = format!("{error:#}");
    let mut suspects = Vec::new();
    for line in report.lines() {
        if line.contains(", launched at ") || line.contains(", queued at ") {
            let line = line
                .trim_start_matches("suspect:")
                .trim()
                .trim_end_matches(',');
            let repeated = line
                .strip_suffix(" times)")
                .and_then(|it| it.rsplit_once(" ("));
            let (operation, times) = repeated.unwrap_or((line, "1"));
            suspects.extend(vec![operation.to_owned(); times.parse().unwrap()]);
        }
    }
    suspects
}
