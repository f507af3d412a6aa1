//! `cuda-check inspect` and `cuda-check run`, on real dumps of `tests/cuda/dumps/faults.cu`.

mod answers;
mod bad_files;
mod debugger;
mod editing;
mod shapes;
mod sources;

/// A shell script stands in for the driver.
#[cfg(target_os = "linux")]
mod run {
    mod faults;
    mod passing_through;
    mod script;
    mod timeout;
}

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{Run, cuda_check};

/// Where the dumps' source was when it was compiled.
const SOURCE: &str = "/src/tests/cuda/dumps/faults.cu";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("dumps")
}

/// The name of every dump in `tests/dumps`.
fn names() -> Vec<String> {
    let files = fs::read_dir(folder())
        .unwrap()
        .map(|it| it.unwrap().file_name());
    let names = files.filter_map(|it| Some(it.to_str()?.strip_suffix(".xz")?.to_owned()));
    let mut names: Vec<_> = names.collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

fn dump(name: &str) -> Vec<u8> {
    let (packed, mut bytes) = (fs::read(folder().join(format!("{name}.xz"))), Vec::new());
    lzma_rs::xz_decompress(&mut &packed.unwrap()[..], &mut bytes).unwrap();
    bytes
}

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn inspect(options: &[&str], bytes: &[u8]) -> Run {
    Run::of(
        cuda_check(&["inspect"])
            .args(options)
            .arg(file_of(bytes).path()),
    )
}

fn text(bytes: &[u8]) -> String {
    let run = inspect(&[], bytes);
    assert_eq!((run.code, run.err.as_str()), (Some(0), ""));
    run.out
}

fn report(bytes: &[u8]) -> Value {
    inspect(&["--json"], bytes).json()
}

fn only_fault(bytes: &[u8]) -> Value {
    let report = report(bytes);
    assert_eq!(report["faults"].as_array().unwrap().len(), 1, "{report:#}");
    report["faults"][0].clone()
}
