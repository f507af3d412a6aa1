//! Misuse does not compile.
//!
//! In a file of `cases`, each line that ends in `//~ CODE words` must give that error, with those
//! words in its message, and no other line may give any. So the lines around it show that the
//! mistake alone is refused.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

fn json_lines(output: &[u8]) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_slice(output)
        .into_iter()
        .map(Result::unwrap)
}

/// The library's metadata. The target directory may hold many builds, so Cargo is asked for one.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(PACKAGE).args([
        "check",
        "--offline",
        "--package=cuda-check",
        "--message-format=json",
    ]);
    let output = cargo.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let built = |message: &Value| {
        message["reason"] == "compiler-artifact" && message["target"]["name"] == "cuda_check"
    };
    let artifact = json_lines(&output.stdout).find(built).unwrap();
    artifact["filenames"][0].as_str().unwrap().into()
});

/// The line of the case that a span comes from, through any macros.
fn line_in_case(span: &Value) -> u64 {
    match &span["expansion"] {
        Value::Null => span["line_start"].as_u64().unwrap(),
        expansion => line_in_case(&expansion["span"]),
    }
}

fn assert_errors(case: &str) {
    let path = Path::new(PACKAGE).join(format!("suites/misuse/cases/{case}.rs"));
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .arg(&path)
        .args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--error-format=json",
            "-Awarnings",
        ])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!(
            "-Ldependency={}",
            LIBRARY.parent().unwrap().display()
        ))
        .arg(format!("--extern=cuda_check={}", LIBRARY.display()))
        .output()
        .unwrap();
    let mut errors: Vec<(u64, String)> = json_lines(&output.stderr)
        .filter_map(|error| {
            let span = error["spans"]
                .as_array()?
                .iter()
                .find(|span| span["is_primary"] == true)?;
            Some((line_in_case(span), error["rendered"].as_str()?.into()))
        })
        .collect();

    let source = std::fs::read_to_string(&path).unwrap();
    let expected: Vec<_> = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, text.split_once("//~ ")?.1)))
        .collect();
    assert!(!expected.is_empty());
    for (line, expectation) in expected {
        let (code, words) = expectation.split_once(' ').unwrap();
        let here: Vec<_> = errors
            .extract_if(.., |error| error.0 == line)
            .map(|error| error.1)
            .collect();
        // The message quotes the source line, which holds the expectation itself.
        let right = |text: &String| {
            text.starts_with(&format!("error[{code}]"))
                && text.replace(expectation, "").contains(words)
        };
        assert!(
            here.iter().any(right),
            "line {line} should give {expectation}, but gives:\n{}",
            here.concat()
        );
    }
    let others: String = errors.into_iter().map(|error| error.1).collect();
    assert!(
        others.is_empty(),
        "errors that were not expected:\n{others}"
    );
}

#[test]
fn what_can_cause_undefined_behaviour_needs_the_callers_unsafe() {
    assert_errors("unsafety");
}

#[test]
fn memory_is_neither_aliased_nor_outlived() {
    assert_errors("borrows");
}

#[test]
fn wrong_elements_precisions_and_threads_are_type_errors() {
    assert_errors("types");
}
