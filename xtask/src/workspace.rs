//! What cargo knows about the workspace, and what it builds.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell;

/// The program that shows one binary running on any CUDA, with `panic = "abort"`.
pub const ANY_CUDA: &str = "any_cuda";

/// The program that the GPU tests run to see it exit.
pub const BUSY_EXIT: &str = "busy_exit";

/// The integration test whose every test needs a GPU.
pub const GPU_TEST: &str = "gpu";

pub struct Package {
    pub name: String,
    pub is_published: bool,
    pub features: Vec<String>,
    pub targets: Vec<Target>,
}

pub struct Target {
    pub name: String,
    /// `bin`, `example`, `test`, `bench` or `lib`.
    pub kind: String,
    pub crate_types: Vec<String>,
    pub required_features: Vec<String>,
}

pub fn packages() -> Result<Vec<Package>> {
    let metadata = shell::read(
        &mut shell::cargo("metadata --no-deps --format-version 1"),
        "",
    )?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = elements(&metadata["packages"]).map(|package| {
        let features = package["features"].as_object().into_iter().flatten();
        Package {
            name: string(&package["name"]),
            is_published: package["publish"].is_null(),
            features: features.map(|(name, _)| name.clone()).collect(),
            targets: elements(&package["targets"]).map(target).collect(),
        }
    });
    Ok(packages.collect())
}

fn target(target: &Value) -> Target {
    Target {
        name: string(&target["name"]),
        kind: string(&target["kind"][0]),
        crate_types: elements(&target["crate_types"]).map(string).collect(),
        required_features: elements(&target["required-features"]).map(string).collect(),
    }
}

/// What one run of cargo built.
pub struct Artifacts(Vec<Value>);

impl Artifacts {
    const FORMAT: &str = "--message-format=json-render-diagnostics";

    pub fn build(arguments: &str) -> Result<Self> {
        Self::of(shell::cargo(arguments).arg(Self::FORMAT))
    }

    fn of(cargo: &mut Command) -> Result<Self> {
        let messages = shell::read(cargo, "")?;
        let messages = messages.lines().map(serde_json::from_str);
        Ok(Self(messages.collect::<Result<_, _>>()?))
    }

    /// The main file of a target.
    pub fn file(&self, kind: &str, name: &str) -> Result<PathBuf> {
        let artifact = self.0.iter().find(|message| {
            let target = &message["target"];
            message["reason"] == "compiler-artifact"
                && target["kind"][0] == kind
                && target["name"] == name
        });
        let file =
            artifact.and_then(|it| it["executable"].as_str().or(it["filenames"][0].as_str()));
        Ok(file
            .with_context(|| format!("cargo built no {kind} `{name}`"))?
            .into())
    }
}

/// Builds [`ANY_CUDA`]. The final link chooses the panic strategy for the whole program, so its
/// dependencies need no build of their own.
pub fn build_any_cuda(profile: &str) -> Result<PathBuf> {
    let arguments = format!("rustc -p cuda-check-tests --profile {profile} --example {ANY_CUDA}");
    let mut cargo = shell::cargo(&arguments);
    cargo.args([Artifacts::FORMAT, "--", "-C", "panic=abort"]);
    Artifacts::of(&mut cargo)?.file("example", ANY_CUDA)
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
