//! Measures what a check costs without a GPU: instructions, bytes and build time.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use crate::fetch::Cache;
use crate::shell;

/// The peer, with the libraries that this project covers.
const CUDARC: &str = r#"cudarc = { version = "=0.19.10", default-features = false, features = ["std", "runtime", "driver", "cufft", "cublas", "dynamic-loading", "cuda-13000"] }"#;
const BUILDS: usize = 3;

pub fn code(cache: &Cache) -> Result<()> {
    cache.fetch(true)?;
    shell::run(&mut shell::cargo("build --release -p cuda-check-footprint"))?;
    let sites = program("sites");
    let runtime = cache.root().join("13.0");

    println!("Over a bare call through a pointer   among others   alone in a function");
    let row = |what: &str, measure: &dyn Fn(&str) -> Result<f64>, name: &str| -> Result<()> {
        let extra = |sites: u32| {
            Ok::<_, anyhow::Error>(
                measure(&format!("{name}_{sites}"))? - measure(&format!("bare_{sites}"))?,
            )
        };
        let (one, seventeen) = (extra(1)?, extra(17)?);
        println!("{what:36} {:12.1} {one:21.1}", (seventeen - one) / 16.0);
        Ok(())
    };
    row(
        "check!, instructions",
        &|name| instructions(&sites, &runtime, name, "real"),
        "check",
    )?;
    row(
        "check_ready! not ready, instructions",
        &|name| instructions(&sites, &runtime, name, "not-ready"),
        "poll",
    )?;
    row(
        "check!, bytes of code",
        &|name| code_bytes(&sites, name),
        "check",
    )?;

    let grown = stripped_size(&program("one-call"))? - stripped_size(&program("empty"))?;
    println!(
        "A stripped program with one checked call: {:.1} kB over an empty one",
        grown as f64 / 1e3
    );
    Ok(())
}

fn program(name: &str) -> PathBuf {
    shell::target_directory().join(format!("release/footprint-{name}"))
}

/// Instructions for one call of `function`, from two runs that differ in the number of calls.
fn instructions(program: &Path, runtime: &Path, function: &str, callee: &str) -> Result<f64> {
    let total = |calls: &str| -> Result<f64> {
        let profile = shell::target_directory().join("xtask-callgrind.out");
        let mut command = Command::new("valgrind");
        command.args([
            "--quiet",
            "--tool=callgrind",
            &format!("--callgrind-out-file={}", profile.display()),
        ]);
        shell::run(
            command
                .arg(program)
                .args([function, callee, calls])
                .env("CUDA_CHECK_PATH", runtime),
        )?;
        let profile = fs::read_to_string(profile)?;
        let total = profile
            .lines()
            .find_map(|line| line.strip_prefix("totals:"));
        Ok(total.context("callgrind gave no total")?.trim().parse()?)
    };
    Ok((total("20000")? - total("10000")?) / 1e4)
}

/// The size of `function` and of the items inside it, its failure paths included.
fn code_bytes(program: &Path, function: &str) -> Result<f64> {
    let symbols = shell::read(
        Command::new("nm")
            .args(["--print-size", "--demangle"])
            .arg(program),
        "",
    )?;
    let (mut bytes, mut addresses) = (0, Vec::new());
    for line in symbols.lines() {
        if let [address, size, "T" | "t", name] = line.split(' ').collect::<Vec<_>>()[..]
            && name.split("::").any(|part| part == function)
            && !addresses.contains(&address)
        {
            addresses.push(address);
            bytes += u32::from_str_radix(size, 16)?;
        }
    }
    (bytes > 0)
        .then_some(bytes.into())
        .with_context(|| format!("the program has no {function}"))
}

fn stripped_size(program: &Path) -> Result<i64> {
    let stripped = program.with_extension("stripped");
    shell::run(Command::new("strip").arg(program).arg("-o").arg(&stripped))?;
    Ok(fs::metadata(stripped)?.len().try_into()?)
}

/// Clean release builds of an empty library that depends on us, and on cudarc, in turns.
pub fn build_time() -> Result<()> {
    let ours = format!(
        "cuda-check = {{ path = {:?} }}",
        shell::root().join("cuda-check")
    );
    let projects = [project("ours", &ours)?, project("cudarc", CUDARC)?];
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..BUILDS {
        for (project, seconds) in projects.iter().zip(&mut seconds) {
            shell::run(&mut cargo_in(project, "clean"))?;
            let start = Instant::now();
            shell::run(&mut cargo_in(project, "build --release --offline"))?;
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    let [ours, cudarc] = seconds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds
    });
    println!("Clean release builds, in seconds: cuda-check {ours:.1?}, cudarc {cudarc:.1?}");
    println!(
        "Ratio of the medians: {:.2}",
        ours[BUILDS / 2] / cudarc[BUILDS / 2]
    );
    Ok(())
}

fn project(name: &str, dependency: &str) -> Result<PathBuf> {
    let folder = shell::target_directory()
        .join("xtask/build-time")
        .join(name);
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/lib.rs"), "")?;
    let package = format!("[package]\nname = \"uses-{name}\"\nedition = \"2024\"\n[workspace]\n");
    fs::write(
        folder.join("Cargo.toml"),
        format!("{package}[dependencies]\n{dependency}\n"),
    )?;
    shell::run(&mut cargo_in(&folder, "fetch"))?;
    Ok(folder)
}

fn cargo_in(project: &Path, arguments: &str) -> Command {
    let mut command = shell::cargo(arguments);
    command
        .arg("--quiet")
        .current_dir(project)
        .env("CARGO_TARGET_DIR", project.join("target"))
        .stdin(Stdio::null());
    command
}
