//! What `cuda-check run` costs a healthy program, and `cuda-check inspect` beside cuda-gdb.
//!
//! It needs a GPU, nvcc, compute-sanitizer and cuda-gdb. Given the paths of dumps, it only times
//! the reading of those, and needs only cuda-gdb.

#[cfg(target_os = "linux")]
fn main() {
    linux::main();
}

#[cfg(not(target_os = "linux"))]
fn main() {
    panic!("this benchmark needs Linux");
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};
    use std::time::Instant;
    use std::{env, fs, mem};

    use cuda_check_tests::faulty::{self, FAULTS, STEADY};
    use tempfile::TempDir;

    const ROUNDS: usize = 9;
    const READINGS: usize = 3;
    /// For each kind of work, in each process.
    const MILLISECONDS: &str = "60";

    pub fn main() {
        let command = faulty::command(env!("CARGO_BIN_EXE_cuda-check-under-test"));
        let scratch = TempDir::new().unwrap();
        // Cargo passes `--bench`.
        let given = env::args_os().skip(1).filter(|it| it != "--bench");
        let mut dumps: Vec<PathBuf> = given.map(PathBuf::from).collect();
        if dumps.is_empty() {
            running(&command, scratch.path());
            dumps = make_dumps(&command, scratch.path());
        }
        println!("\nReading a dump: median of {READINGS}");
        dumps.iter().for_each(|dump| reading(&command, dump));
    }

    /// Every sample is a process, and each round takes the ways to run it in a new order.
    fn running(command: &Path, folder: &Path) {
        let steady = faulty::compile(folder, "steady", STEADY, &["-O2", "-lineinfo", "-lcublas"]);
        let under_run = |options: &[&str]| {
            let words = ["run"]
                .iter()
                .chain(options)
                .chain(&["--"])
                .map(OsString::from);
            [command.into()].into_iter().chain(words).collect()
        };
        let ways: [(&str, Vec<OsString>); 5] = [
            ("alone", vec![]),
            ("cuda-check run", under_run(&[])),
            ("cuda-check run --timeout", under_run(&["--timeout", "600"])),
            (
                "CUDA_LAUNCH_BLOCKING=1",
                vec!["CUDA_LAUNCH_BLOCKING=1".into()],
            ),
            ("compute-sanitizer", vec!["compute-sanitizer".into()]),
        ];
        let mut samples = BTreeMap::<String, [Vec<f64>; 5]>::new();
        let (mut random, mut order) = (fastrand::Rng::with_seed(1), [0, 1, 2, 3, 4]);
        for round in 0..ROUNDS {
            random.shuffle(&mut order);
            // The sanitizer is slow, and so far from the rest that a few rounds place it.
            for way in order.into_iter().filter(|&way| way < 4 || round < 3) {
                let mut record = |work: &str, microseconds| {
                    samples.entry(work.into()).or_default()[way].push(microseconds);
                };
                let program = |argument| {
                    let mut env = Command::new("env");
                    let output = env.args(&ways[way].1).arg(&steady).arg(argument).output();
                    let output = output.unwrap();
                    assert!(output.status.success(), "{output:?}");
                    String::from_utf8(output.stdout).unwrap()
                };
                let start = Instant::now();
                program("0");
                record(
                    "start, one launch and exit",
                    start.elapsed().as_secs_f64() * 1e6,
                );
                for (work, time) in program(MILLISECONDS)
                    .lines()
                    .filter_map(|it| it.split_once('\t'))
                {
                    record(work, time.parse().unwrap());
                }
            }
        }
        for (work, times) in samples {
            println!("\n{work}: microseconds, and the ratio within a round; median (quartiles)");
            for ((name, _), own) in ways.iter().zip(&times) {
                let ratios = own.iter().zip(&times[0]).map(|(own, alone)| own / alone);
                let ([_, time, _], [low, ratio, high]) =
                    (spread(own.iter().copied()), spread(ratios));
                println!("  {name:26} {time:12.2} {ratio:8.3}x ({low:.3} to {high:.3})");
            }
        }
    }

    /// Dumps of a GPU with a quarter, a half and all of its threads in use.
    fn make_dumps(command: &Path, folder: &Path) -> Vec<PathBuf> {
        let faults = faulty::compile(folder, "faults", FAULTS, &["-lineinfo"]);
        let dump = |percent| {
            let (keep, mut run) = (folder.join(percent), Command::new(command));
            run.args(["run", "--timeout", "120", "--keep"]).arg(&keep);
            run.arg(&faults).args(["full", percent]).output().unwrap();
            let file = fs::read_dir(keep)
                .unwrap()
                .next()
                .expect("the fault leaves a dump");
            file.unwrap().path()
        };
        ["25", "50", "100"].map(dump).into()
    }

    fn reading(command: &Path, dump: &Path) {
        let (mut ours, mut theirs) = (Command::new(command), Command::new("cuda-gdb"));
        ours.arg("inspect").arg(dump);
        theirs
            .args(["-nx", "-batch", "-ex"])
            .arg(format!("target cudacore {}", dump.display()));
        println!("  {:.1} MB", fs::metadata(dump).unwrap().len() as f64 / 1e6);
        for (name, mut command) in [("cuda-check inspect", ours), ("cuda-gdb", theirs)] {
            let costs = [(); READINGS].map(|()| cost(&mut command));
            let [seconds, megabytes] =
                [0, 1].map(|part| spread(costs.iter().map(|it| it[part]))[1]);
            println!("    {name:20} {seconds:7.3} s {megabytes:7.1} MB");
        }
    }

    /// The seconds that a command takes, and the most megabytes that it has resident.
    fn cost(command: &mut Command) -> [f64; 2] {
        let start = Instant::now();
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let id = child.expect("the program is on the PATH").id() as i32;
        // SAFETY: `rusage` holds only integers, and both pointers are valid for a write.
        let (status, usage) = unsafe {
            let (mut status, mut usage) = (0, mem::zeroed::<libc::rusage>());
            assert_eq!(libc::wait4(id, &mut status, 0, &mut usage), id);
            (status, usage)
        };
        assert_eq!(status, 0, "{command:?} failed");
        [
            start.elapsed().as_secs_f64(),
            usage.ru_maxrss as f64 * 1024.0 / 1e6,
        ]
    }

    /// The lower quartile, the median and the upper quartile.
    fn spread(samples: impl Iterator<Item = f64>) -> [f64; 3] {
        let mut sorted: Vec<_> = samples.collect();
        sorted.sort_by(f64::total_cmp);
        [0.25, 0.5, 0.75].map(|part| sorted[(sorted.len() as f64 * part) as usize])
    }
}
