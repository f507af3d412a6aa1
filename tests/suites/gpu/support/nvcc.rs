//! Compiles CUDA C++ on the GPU's machine.

use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, fs};

use cuda_check::{Module, Result};

use super::device;

/// What nvcc made of a source, in a folder that is removed on drop.
pub struct Built(PathBuf);

impl Built {
    pub fn new(source: &str, options: &str) -> Self {
        let built = Self(env::temp_dir().join(format!("cuda-check-nvcc-{}", process::id())));
        fs::create_dir(&built.0).unwrap();
        fs::write(built.0.join("source.cu"), source).unwrap();
        let mut nvcc = Command::new("nvcc");
        nvcc.current_dir(&built.0)
            .args(["source.cu", "-o", "output"])
            .args(options.split(' '));
        assert!(nvcc.status().expect("nvcc is on the PATH").success());
        built
    }

    pub fn output(&self) -> PathBuf {
        self.0.join("output")
    }

    pub fn module(&self) -> Result<Module> {
        // An odd address, as `include_bytes!` may give.
        let bytes = [&[0], &*fs::read(self.output()).unwrap()].concat();
        // SAFETY: nvcc wrote the image.
        unsafe { Module::from_binary(device(), &bytes[1..]) }
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// nvcc's option for the GPU under test.
pub fn own_architecture() -> Result<String> {
    let (major, minor) = device().capability()?;
    Ok(format!("-arch=sm_{major}{minor}"))
}
