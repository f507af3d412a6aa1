//! Runs a shell script under `cuda-check run`, with functions that do what the driver does.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Pid;
use serde_json::Value;
use tempfile::TempDir;

use crate::dumps::dump;
use crate::{Run, cuda_check};

const DRIVER: &str = r#"
expand() { printf %s "$1" | sed "s/%%/\n/g; s/%h/a.host/; s/%p/$$/; s/%t/1700000000/; s/\n/%/g"; }
core=$(expand "$CUDA_COREDUMP_FILE")
fault() { cp "$1" "$core"; ulimit -c 0; kill -ABRT $$; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }
hang() {
    [ "$CUDA_ENABLE_USER_TRIGGERED_COREDUMP" = 1 ] || exit 9
    pipe=$(expand "$CUDA_COREDUMP_PIPE")
    mkfifo "$pipe" && head -c 1 <>"$pipe" >/dev/null
    sleep "${1:-0}"
    fault hang
}
"#;

/// A working directory with some dumps in it, and a folder of temporary files to itself.
pub struct Scene(TempDir);

impl Scene {
    pub fn new() -> Self {
        let scene = Self(TempDir::new().unwrap());
        for name in ["load", "trap", "hang"] {
            fs::write(scene.path(name), dump(name)).unwrap();
        }
        fs::write(scene.path("driver"), DRIVER).unwrap();
        fs::write(scene.path("child"), ". ./driver; \"$@\"").unwrap();
        // A relative path with a % in it asks the most of the driver's template.
        fs::create_dir(scene.path("tmp%p")).unwrap();
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn cuda_check(&self, arguments: &[&str]) -> Command {
        let mut command = cuda_check(&["run"]);
        command
            .args(arguments)
            .current_dir(&self.0)
            .env("TMPDIR", "tmp%p");
        // Under `nohup` or in the background these are ignored, and then a shell cannot catch them.
        let reset = || {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTSTP] {
                // SAFETY: the default action is no handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(reset) };
        command
    }

    /// In the script, `sh child FUNCTION` calls a function of the driver in a new process.
    pub fn command(&self, options: &[&str], script: &str) -> Command {
        let mut command = self.cuda_check(options);
        command.args(["--", "sh", "-c", &format!(". ./driver; {script}")]);
        command
    }

    pub fn run(&self, options: &[&str], script: &str) -> Run {
        Run::of(&mut self.command(options, script))
    }

    /// What `--json out` wrote.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("out")).unwrap()).unwrap()
    }

    pub fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(self.path(folder)).unwrap();
        files.map(|file| file.unwrap().path()).collect()
    }

    pub fn is_tidy(&self) -> bool {
        self.files_in("tmp%p").is_empty()
    }
}

/// Starts a script that first prints a process's id and then waits, and gives that id.
pub fn started(command: &mut Command) -> (Child, Pid) {
    let (mut child, mut line) = (command.spawn().unwrap(), String::new());
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    (child, Pid::from_raw(line.trim().parse().unwrap()).unwrap())
}

/// The letter of a process's state, which is `Z` once it has ended.
pub fn state(id: impl std::fmt::Display) -> char {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    stat.rsplit_once(") ")
        .and_then(|(_, rest)| rest.chars().next())
        .unwrap_or('Z')
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(10));
    }
    panic!("it did not happen within a minute");
}
