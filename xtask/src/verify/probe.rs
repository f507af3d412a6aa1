//! A program that is compiled against `cuda-check-sys` and says what it finds there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::codegen::model::Library;
use crate::shell;
use crate::workspace::Artifacts;

/// Without an argument it prints `numbers()`. Given a library, it loads that as any program would
/// and prints each symbol on its input that the library lacks.
const MAIN: &str = r#"
#![allow(unused_imports)]
use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::offset_of;
use cuda_check_sys::{cublas, cudart, cufft, driver};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, symbol: *const c_char) -> *mut c_void;
}
const RTLD_NOW: c_int = 2;

fn main() {
    let library = match std::env::args().nth(1).as_deref() {
        Some("cudart") => &cudart::LIBRARY,
        Some("cufft") => &cufft::LIBRARY,
        Some("cublas") => &cublas::LIBRARY,
        _ => return numbers().iter().for_each(|number| println!("{number}")),
    };
    let path = library.load().unwrap().path().as_os_str();
    let path = CString::new(path.as_encoded_bytes()).unwrap();
    // SAFETY: the path is a C string, and the library is loaded already.
    let handle = unsafe { dlopen(path.as_ptr(), RTLD_NOW) };
    assert!(!handle.is_null());
    for symbol in std::io::stdin().lines().map(Result::unwrap) {
        let name = CString::new(symbol.clone()).unwrap();
        // SAFETY: the handle is open and the name is a C string.
        if unsafe { dlsym(handle, name.as_ptr()) }.is_null() {
            println!("{symbol}");
        }
    }
}
"#;

pub struct Probe(PathBuf);

impl Probe {
    pub fn build(name: &str, expressions: &BTreeSet<&str>) -> Result<Self> {
        let library = Artifacts::build("build -p cuda-check-sys")?.file("lib", "cuda_check_sys")?;
        let folder = shell::target_directory().join("xtask");
        fs::create_dir_all(&folder)?;
        let numbers: String = expressions
            .iter()
            .map(|it| format!("{it} as i64,\n"))
            .collect();
        let source = format!("{MAIN}fn numbers() -> Vec<i64> {{ vec![\n{numbers}] }}\n");
        let program = folder.join(name);
        fs::write(program.with_extension("rs"), source)?;
        shell::run(
            Command::new(shell::variable("RUSTC").unwrap_or_else(|| "rustc".into()))
                .arg(program.with_extension("rs"))
                .args(["--edition=2024", "--extern"])
                .arg(format!("cuda_check_sys={}", library.display()))
                .arg("-L")
                .arg(library.with_file_name("deps"))
                .arg("-o")
                .arg(&program),
        )?;
        Ok(Self(program))
    }

    /// The value of each expression.
    pub fn measure(expressions: BTreeSet<&str>) -> Result<BTreeMap<String, String>> {
        let numbers = shell::read(
            &mut Command::new(Self::build("measure", &expressions)?.0),
            "",
        )?;
        ensure!(
            numbers.lines().count() == expressions.len(),
            "the probe stopped early"
        );
        let pairs = expressions.into_iter().zip(numbers.lines());
        Ok(pairs
            .map(|(it, number)| (it.into(), number.into()))
            .collect())
    }

    pub fn missing_symbols(
        &self,
        library: Library,
        folders: &[PathBuf],
        symbols: &BTreeSet<&str>,
    ) -> Result<Vec<String>> {
        let mut probe = Command::new(&self.0);
        probe.arg(library.module());
        probe.env("CUDA_CHECK_PATH", env::join_paths(folders)?);
        let symbols = Vec::from_iter(symbols.iter().copied()).join("\n");
        let missing = shell::read(&mut probe, &symbols)?;
        Ok(missing.lines().map(str::to_owned).collect())
    }
}
