//! Fails if a program that was written against the released commit would break.
//!
//! No one check sees every break. cargo-semver-checks finds items that went missing, but not types
//! that changed. The release's own tests and examples find those, wherever they use the item. The
//! frozen clients hold the macros and the JSON, which neither of the others sees whole.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::fetch::Cache;
use crate::shell;

/// The commit to compare with. A new release changes this line.
const RELEASED: &str = "f653209";

const CRATES: [&str; 2] = ["cuda-check-sys", "cuda-check"];
const SEMVER_CHECKS: &str = "0.51.0";

pub fn run(cache: &Cache) -> Result<()> {
    let released = unpack_release()?;
    let checks = [
        ("the public items", semver_checks(cache, &released)),
        ("the release's own programs", released_programs(&released)),
        ("the frozen clients", frozen_clients()),
    ];
    let broken: Vec<String> = checks
        .into_iter()
        .filter_map(|(what, result)| Some(format!("{what}: {:#}", result.err()?)))
        .collect();
    ensure!(
        broken.is_empty(),
        "against {RELEASED}:\n{}",
        broken.join("\n")
    );
    Ok(())
}

fn scratch() -> PathBuf {
    shell::target_directory().join("xtask/compat")
}

/// The released source, with the dates of its commit, so that cargo rebuilds none of it in vain.
fn unpack_release() -> Result<PathBuf> {
    let (archive, folder) = (scratch().join("released.tar"), scratch().join(RELEASED));
    fs::create_dir_all(&folder)?;
    let mut git = Command::new("git");
    git.current_dir(shell::root())
        .args(["archive", RELEASED, "--output"]);
    shell::run(git.arg(&archive)).with_context(|| {
        format!("this needs the commit {RELEASED}, which a shallow clone lacks")
    })?;
    shell::run(
        Command::new("tar")
            .arg("-xf")
            .arg(archive)
            .current_dir(&folder),
    )?;
    Ok(folder)
}

fn semver_checks(cache: &Cache, released: &Path) -> Result<()> {
    let root = cache
        .root()
        .join(format!("cargo-semver-checks-{SEMVER_CHECKS}"));
    let program = root.join("bin/cargo-semver-checks");
    if !program.exists() {
        let install = format!("install --locked cargo-semver-checks@{SEMVER_CHECKS} --root");
        // Full optimisation takes minutes longer to build, and saves seconds.
        let quicker = [
            ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1"),
            ("CARGO_PROFILE_RELEASE_LTO", "off"),
        ];
        shell::run(shell::cargo(&install).arg(&root).envs(quicker))?;
    }
    let results = CRATES.map(|name| {
        shell::run(
            Command::new(&program)
                .args(["semver-checks", "--all-features", "--release-type=patch"])
                .arg("--manifest-path")
                .arg(shell::root().join(name).join("Cargo.toml"))
                .arg("--baseline-root")
                .arg(released.join(name))
                .current_dir(shell::root()),
        )
    });
    results.into_iter().collect()
}

/// Compiles the release's tests, benchmarks, example bindings and command against today's crates.
fn released_programs(released: &Path) -> Result<()> {
    let manifest = released.join("Cargo.toml");
    let mut text = fs::read_to_string(&manifest)?;
    for name in CRATES {
        let dependency = format!("path = \"{name}\"");
        ensure!(
            text.contains(&dependency),
            "the release has no `{dependency}`"
        );
        text = text.replace(
            &dependency,
            &format!("path = {:?}", shell::root().join(name)),
        );
    }
    let is_not_a_client = |member: &str| CRATES.contains(&member) || member == "xtask";
    let lines = text
        .lines()
        .filter(|line| !line.starts_with("default-members"));
    let lines = lines.map(|line| match line.starts_with("members") {
        true => {
            let members = line.split('"').skip(1).step_by(2);
            let clients: Vec<&str> = members.filter(|it| !is_not_a_client(it)).collect();
            format!("members = {clients:?}\n")
        }
        false => format!("{line}\n"),
    });
    fs::write(&manifest, lines.collect::<String>())?;
    shell::run(
        shell::cargo("check --workspace --all-targets")
            .current_dir(released)
            .env("CARGO_TARGET_DIR", scratch().join("target")),
    )
}

fn frozen_clients() -> Result<()> {
    shell::run(&mut shell::cargo(
        "test --workspace --no-fail-fast --test compat",
    ))
}
