//! The programs in `tests/cuda/dumps`, on which `cuda-check run` and `inspect` are tried.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub const FAULTS: &str = include_str!("../cuda/dumps/faults.cu");
pub const FRAMEWORKS: &str = include_str!("../cuda/dumps/frameworks.py");
pub const LIBRARIES: &str = include_str!("../cuda/dumps/libraries.cu");
pub const STEADY: &str = include_str!("../cuda/dumps/steady.cu");

/// The number of the last line of `source` that has `[mark]` in it.
pub fn marked_line(source: &str, mark: &str) -> u64 {
    let (before, _) = source
        .rsplit_once(&format!("[{mark}]"))
        .expect("a line has the mark");
    before.matches('\n').count() as u64 + 1
}

/// Compiles `source` as `NAME.cu` in `folder`, for this machine's GPU, and gives the program.
pub fn compile(folder: &Path, name: &str, source: &str, options: &[&str]) -> PathBuf {
    let (file, program) = (folder.join(format!("{name}.cu")), folder.join(name));
    fs::write(&file, source).expect("the folder is writable");
    let mut nvcc = Command::new("nvcc");
    nvcc.arg("-arch=native")
        .args(options)
        .arg(file)
        .arg("-o")
        .arg(&program);
    assert!(nvcc.status().expect("nvcc is on the PATH").success());
    program
}

/// The `cuda-check` of a GPU bundle, or outside one the binary that cargo has `built`.
pub fn command(built: &str) -> PathBuf {
    match env::var_os("CUDA_CHECK_BUNDLE") {
        Some(bundle) => Path::new(&bundle).join("bin/cuda-check"),
        None => built.into(),
    }
}
