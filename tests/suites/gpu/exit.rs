//! The process exits while other threads are inside the real libraries.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

/// Processes at a time. Each has a context, and up to seven busy threads.
const WIDTH: usize = 10;

/// Runs `tests/programs/busy_exit.rs` so many times, and fails unless it always exits with 7.
///
/// CUDA itself can fault under this load, as `docs/safety.md` says. A run that does so before its exit
/// has begun is repeated, and at most a quarter may.
fn assert_exits(runs: usize, ending: &str, loops: &str) {
    let program = match env::var_os("CUDA_CHECK_BUNDLE") {
        Some(bundle) => PathBuf::from(bundle).join("bin/busy_exit"),
        None => env!("CARGO_BIN_EXE_busy_exit").into(),
    };
    let repeats = AtomicUsize::new(0);
    let run = |number: usize| loop {
        let mut command = Command::new("timeout");
        command
            .arg("60")
            .arg(&program)
            .args([ending, &(number % 20).to_string()]);
        let output = command.args(loops.split(' ')).output().unwrap();
        if output.status.code() != Some(7) {
            println!("{}", String::from_utf8_lossy(&output.stderr));
        }
        if output.status.code() != Some(9) || repeats.fetch_add(1, Relaxed) >= runs / 4 {
            break output.status.to_string();
        }
    };
    let mut endings = BTreeMap::<String, usize>::new();
    thread::scope(|scope| {
        let share =
            |first| scope.spawn(move || (first..runs).step_by(WIDTH).map(run).collect::<Vec<_>>());
        let workers: Vec<_> = (0..WIDTH).map(share).collect();
        for status in workers.into_iter().flat_map(|it| it.join().unwrap()) {
            *endings.entry(status).or_default() += 1;
        }
    });
    println!("{ending}, {loops}: {endings:?}, with {repeats:?} repeated");
    assert_eq!(endings, [("exit status: 7".into(), runs)].into());
}

#[test]
#[ignore = "needs a GPU"]
fn main_returns_beside_gemms_plans_and_launches() {
    assert_exits(200, "main", "sgemm plans launch");
}

#[test]
#[ignore = "needs a GPU"]
fn check_or_exit_exits_beside_gemms_plans_and_launches() {
    assert_exits(200, "macro", "sgemm plans launch");
}

#[test]
#[ignore = "needs a GPU"]
fn any_thread_exits_beside_the_other_safe_operations() {
    for ending in ["main", "thread"] {
        assert_exits(20, ending, "sgemm dgemm handles fft modules copy runtime");
    }
}
