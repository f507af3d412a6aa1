//! `cuda-check run` on a real driver.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs, thread};

use cuda_check_tests::faulty::{self, FAULTS, FRAMEWORKS, LIBRARIES, marked_line};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::for_all;

/// The programs are built once for all tests, beside the test binary, and stay there.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = build_folder().join("faulty");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("frameworks.py"), FRAMEWORKS).unwrap();
    let builds: [(_, _, &[_]); 4] = [
        ("faults", FAULTS, &["-lineinfo"]),
        ("debug", FAULTS, &["-G"]),
        ("bare", FAULTS, &[]),
        ("libraries", LIBRARIES, &["-lcublas", "-lcufft"]),
    ];
    thread::scope(|scope| {
        for (name, source, options) in builds {
            let folder = &folder;
            scope.spawn(move || faulty::compile(folder, name, source, options));
        }
    });
    folder
});

const TORCHRUN: &str = "python3 -m torch.distributed.run --standalone --nproc-per-node 2 \
                        --local-addr 127.0.0.1 frameworks.py torch";

/// Cargo and the bundle both put `examples` in this folder.
fn build_folder() -> PathBuf {
    env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .into()
}

fn example(name: &str) -> String {
    let program = build_folder().join("examples").join(name);
    assert!(program.exists(), "build the example {name} first");
    format!("../examples/{name}")
}

/// A command that ends even if the driver hangs.
fn limited() -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "120"]).current_dir(&*FOLDER);
    if let Some(device) = env::var_os("CUDA_CHECK_TEST_DEVICE") {
        command.env("CUDA_VISIBLE_DEVICES", device);
    }
    command
}

struct Run {
    code: Option<i32>,
    out: String,
    err: String,
    dumps: Vec<Value>,
}

impl Run {
    fn of(program: &str) -> Self {
        Self::with(&[], &program.split_whitespace().collect::<Vec<_>>())
    }

    fn with(options: &[&str], program: &[&str]) -> Self {
        let scratch = TempDir::new().unwrap();
        let json = scratch.path().join("report.json");
        let mut command = limited();
        command.arg(faulty::command(env!("CARGO_BIN_EXE_cuda-check-under-test")));
        command.arg("run").args(options).arg("--json").arg(&json);
        let output = command.arg("--").args(program).output().unwrap();
        let (code, out, err) = parts(output);
        println!("$ cuda-check run -- {}\n{out}{err}", program.join(" "));
        let dumps = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
        Self {
            code,
            out,
            err,
            dumps,
        }
    }

    /// The one fault of the one dump, in a kernel whose name has `kernel` in it.
    fn fault_in(&self, kernel: &str) -> &Value {
        assert_ne!(self.code, Some(0));
        assert_eq!(self.dumps.len(), 1);
        let faults = self.dumps[0]["faults"].as_array().unwrap();
        assert_eq!(faults.len(), 1);
        let name = faults[0]["kernel"].as_str().unwrap();
        assert!(name.contains(kernel) && self.err.contains(kernel), "{name}");
        &faults[0]
    }
}

fn parts(output: Output) -> (Option<i32>, String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn assert_at(site: &Value, file: &str, line: u64) {
    let found = Path::new(site["file"].as_str().unwrap())
        .file_name()
        .unwrap();
    assert_eq!(
        (found.to_str(), site["line"].as_u64()),
        (Some(file), Some(line))
    );
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn each_kind_of_fault_gets_its_kernel_and_line() {
    let cases = [
        ("load", "load(", "illegal_address"),
        ("store", "store(", "illegal_address"),
        ("late", "store_last(", "illegal_address"),
        ("misaligned", "misaligned(", "misaligned_address"),
        ("shared", "shared(", "out_of_range_address"),
        ("stack", "stack(", "out_of_range_address"),
        ("trap", "trap(", "trap"),
        ("assert", "asserts(", "assert"),
        ("graph", "load(", "illegal_address"),
        ("inlined", "mesh::gather<double, 3>(", "illegal_address"),
        ("called", "caller(", "illegal_address"),
    ];
    for_all(cases, |&(case, kernel, exception)| {
        let run = Run::of(&format!("./faults {case}"));
        let fault = run.fault_in(kernel);
        assert_at(fault, "faults.cu", marked_line(FAULTS, case));
        assert_eq!(fault["exception"], exception);
        assert_eq!(run.code, Some(128 + libc::SIGABRT));
        assert!(
            run.err.contains(&format!("[{case}]")),
            "the source is shown"
        );
        if case != "late" {
            assert_eq!(fault["block"], json!([5, 0, 0]));
            let x = |end: usize| fault["threads"][end][0].as_u64().unwrap();
            assert!((x(0)..=x(1)).contains(&37));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_thread_that_faulted_and_ended_is_not_ruled_out() {
    let run = Run::of("./faults ended");
    let fault = run.fault_in("deserter(");
    assert_at(fault, "faults.cu", marked_line(FAULTS, "ended"));
    assert_eq!(fault["threads"], json!([[32, 0, 0], [63, 0, 0]]));
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn debug_builds_have_lines_and_plain_builds_have_the_kernel() {
    let run = Run::of("./debug inlined");
    let fault = run.fault_in("gather");
    assert_at(fault, "debug.cu", marked_line(FAULTS, "inlined"));
    assert_at(
        &fault["inlined_from"][1],
        "debug.cu",
        marked_line(FAULTS, "inlined 2"),
    );

    let run = Run::of("./bare load");
    assert!(run.fault_in("load(")["line"].is_null() && run.err.contains("-lineinfo"));
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn one_of_four_busy_streams_is_blamed() {
    let run = Run::of("./faults streams");
    assert_at(
        run.fault_in("load("),
        "faults.cu",
        marked_line(FAULTS, "streams"),
    );
    assert!(run.err.contains("3 other kernels, which did not fault"));
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_full_gpu_is_one_fault_and_its_slow_dump_is_announced() {
    let run = Run::of("./faults full");
    let fault = run.fault_in("crowd(");
    assert_at(fault, "faults.cu", marked_line(FAULTS, "full"));
    assert!(fault["warps"].as_u64() > Some(1));
    assert!(
        run.err
            .contains("(./faults full) is still writing a GPU dump")
    );
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_bad_pointer_given_to_a_library_is_found_in_its_kernel() {
    Run::of("./libraries cublas bad").fault_in("gemm");
    Run::of("./libraries cufft bad").fault_in("fft");
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn each_child_is_reported_though_the_parent_succeeds() {
    let run = Run::with(&[], &["sh", "-c", "./faults trap; ./faults load; true"]);
    assert_eq!(run.code, Some(1));
    let kernels: Vec<_> = run
        .dumps
        .iter()
        .map(|it| &it["faults"][0]["kernel"])
        .collect();
    assert_eq!(kernels, ["trap(float*)", "load(float*, long)"]);
    for dump in &run.dumps {
        assert!(
            dump["process"]["command"][0]
                .as_str()
                .unwrap()
                .ends_with("faults")
        );
    }
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_hang_is_located_in_each_child() {
    let script = "./faults hang & ./faults hang; echo went on";
    let run = Run::with(&["--timeout", "10"], &["sh", "-c", script]);
    assert_eq!(
        (run.code, run.out.as_str(), run.dumps.len()),
        (Some(124), "", 2)
    );
    for dump in &run.dumps {
        assert_eq!(dump["faults"], json!([]));
        assert_eq!(dump["running"][0]["kernel"], "stuck(int*)");
        let place = &dump["running"][0]["places"][0];
        assert_at(place, "faults.cu", marked_line(FAULTS, "hang"));
        assert_eq!(place["threads"], 1);
        assert_eq!(place["first_thread"], json!([37, 0, 0]));
    }
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_reset_that_hangs_after_a_late_store_is_explained_and_ended() {
    let run = Run::with(&["--timeout", "10"], &["./faults", "late-reset"]);
    // On a busy GPU the driver may notice the store before the reset begins.
    if run.code == Some(124) {
        assert!(run.err.contains("if the device is reset") && run.err.contains("wrote no dump"));
    } else {
        run.fault_in("store_last(");
    }
}

#[test]
#[ignore = "needs a GPU, nvcc and PyTorch"]
fn pytorch_and_triton_are_covered() {
    let run = Run::of("python3 frameworks.py torch bad");
    assert_eq!(
        run.fault_in("index_elementwise_kernel")["exception"],
        "assert"
    );

    let run = Run::of("python3 frameworks.py triton bad");
    let line = marked_line(FRAMEWORKS, "triton");
    assert_at(run.fault_in("strided_copy"), "frameworks.py", line);
}

#[test]
#[ignore = "needs a GPU, nvcc and PyTorch"]
fn the_worker_that_faults_under_torchrun_is_named() {
    let run = Run::of(&format!("{TORCHRUN} bad"));
    run.fault_in("index_elementwise_kernel");
    let worker = &run.dumps[0]["process"]["pid"];
    assert!(run.err.contains(&format!("local_rank: 1 (pid: {worker})")));
}

#[test]
#[ignore = "needs a GPU, nvcc and the examples find_fault and cudarc_fault"]
fn rust_programs_are_covered() {
    Run::of(&example("find_fault")).fault_in("deposit");
    let run = Run::of(&format!("{} bad", example("cudarc_fault")));
    assert_at(run.fault_in("pick"), "pick.cu", 2);
}

#[test]
#[ignore = "needs a GPU, nvcc, PyTorch and the example cudarc_fault"]
fn healthy_programs_give_their_usual_output_and_exit_code() {
    let programs = [
        ("./faults healthy", 0),
        ("./debug healthy", 0),
        ("./faults refused", 3),
        ("./faults unknown", 2),
        ("./libraries cublas good", 0),
        ("./libraries cufft good", 0),
        ("python3 frameworks.py torch good", 0),
        ("python3 frameworks.py triton good", 0),
        (&example("cudarc_fault"), 0),
        ("nvidia-smi --list-gpus", 0),
    ];
    let check = |(program, code): (&str, i32)| {
        let words: Vec<_> = program.split(' ').collect();
        let usual = parts(limited().args(&words).output().unwrap());
        assert_eq!(usual.0, Some(code), "{program}: {usual:?}");
        for options in [&[][..], &["--timeout", "100"]] {
            let run = Run::with(options, &words);
            assert!(run.dumps.is_empty(), "{program}");
            assert_eq!((run.code, run.out, run.err), usual, "{program}");
        }
    };
    thread::scope(|scope| {
        for program in programs {
            scope.spawn(move || check(program));
        }
    });
}
