//! Uses the crates as a stranger would: outside the checkout, from their packages and from git.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::shell;

const CRATES: [&str; 2] = ["cuda-check-sys", "cuda-check"];
const VERSION: &str = env!("CARGO_PKG_VERSION");
const MOST_BYTES: u64 = 1_000_000;

/// A folder outside the checkout, which is removed when dropped.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

pub fn run() -> Result<()> {
    let folder = env::temp_dir().join(format!("cuda-check-packages-{}", process::id()));
    fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let scratch = Scratch(folder);
    from_packages(&scratch.0.join("packages")).context("from the packages")?;
    from_git(&scratch.0.join("git")).context("from git")
}

/// One for all builds, so that the dependencies are compiled once.
fn target_directory() -> PathBuf {
    shell::target_directory().join("xtask/packages")
}

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut cargo = shell::cargo(arguments);
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", target_directory())
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}

fn from_packages(folder: &Path) -> Result<()> {
    // The builds below do what cargo's own verification would.
    let mut package = cargo(shell::root(), "package --locked --allow-dirty --no-verify");
    shell::run(package.args(CRATES.map(|name| format!("--package={name}"))))?;

    // The unpacked crates take the place of the registry's, for all that is built in `folder`.
    fs::create_dir_all(folder.join(".cargo"))?;
    let mut config = "[patch.crates-io]\n".to_owned();
    for name in CRATES {
        unpack(name, folder)?;
        config += &format!("{name}.path = \"{name}-{VERSION}\"\n");
    }
    fs::write(folder.join(".cargo/config.toml"), config)?;

    run_first_example(folder, &format!("\"{VERSION}\""))?;
    install_command(folder, &["--path", &format!("cuda-check-{VERSION}")])
}

fn unpack(name: &str, folder: &Path) -> Result<()> {
    let package = target_directory().join(format!("package/{name}-{VERSION}.crate"));
    let bytes = fs::metadata(&package)?.len();
    println!("{name}: {} kB", bytes / 1000);
    ensure!(
        bytes < MOST_BYTES,
        "{name} has {bytes} bytes; the limit is {MOST_BYTES}"
    );
    shell::run(
        Command::new("tar")
            .arg("-xmzf")
            .arg(package)
            .current_dir(folder),
    )?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        let packed = fs::read(folder.join(format!("{name}-{VERSION}/{file}"))).ok();
        let original = fs::read(shell::root().join(file))?;
        ensure!(packed == Some(original), "{name} lacks the text of {file}");
    }
    Ok(())
}

fn from_git(folder: &Path) -> Result<()> {
    // A repository of its own, so that uncommitted changes are tested too.
    let repository = folder.join("cuda-check.git");
    fs::create_dir_all(&repository)?;
    for arguments in [
        "init --quiet",
        "add --all",
        "commit --quiet --message=snapshot",
    ] {
        shell::run(
            Command::new("git")
                .args(["-c", "user.name=xtask", "-c", "user.email="])
                .args(arguments.split(' '))
                .env("GIT_CONFIG_GLOBAL", "/dev/null")
                .env("GIT_DIR", &repository)
                .env("GIT_WORK_TREE", shell::root())
                .env_remove("GIT_INDEX_FILE")
                .current_dir(shell::root()),
        )?;
    }
    let url = format!("file://{}", repository.display());
    run_first_example(folder, &format!("{{ git = {url:?} }}"))?;
    install_command(folder, &["--git", &url, "cuda-check"])
}

/// Runs the README's first example, with no CUDA, in a new project that has this `dependency`.
fn run_first_example(folder: &Path, dependency: &str) -> Result<()> {
    let readme = fs::read_to_string(shell::root().join("README.md"))?;
    let example = first_example(&readme).context("the README has no `rust` block")?;
    let project = folder.join("first-example");
    fs::create_dir_all(project.join("src"))?;
    fs::write(project.join("src/main.rs"), example)?;
    let manifest = format!(
        "[package]\nname = \"first-example\"\nedition = \"2024\"\n\n\
         [dependencies]\ncuda-check = {dependency}\n"
    );
    fs::write(project.join("Cargo.toml"), manifest)?;
    shell::run(cargo(&project, "run").env("CUDA_CHECK_PATH", project.join("src")))
}

fn first_example(readme: &str) -> Option<&str> {
    let (_, block) = readme.split_once("\n```rust")?;
    let (_options, code) = block.split_once('\n')?;
    Some(code.split_once("\n```")?.0)
}

fn install_command(folder: &Path, source: &[&str]) -> Result<()> {
    shell::run(cargo(folder, "install --debug --features cli --root installed").args(source))?;
    let mut command = Command::new(folder.join("installed/bin/cuda-check"));
    let text = shell::read(command.args(["explain", "700"]), "")?;
    ensure!(
        text.contains("cudaErrorIllegalAddress"),
        "`cuda-check explain 700` printed: {text}"
    );
    Ok(())
}
