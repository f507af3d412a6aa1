//! What becomes of a dump.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;
use std::{env, process, ptr, thread};

use serde_json::{Value, json};

use super::script::{Scene, eventually};
use crate::Run;
use crate::dumps::{dump, report, text};

#[test]
fn a_fault_is_reported_on_standard_error_and_its_dump_is_removed() {
    let scene = Scene::new();
    fs::write(
        scene.path("out"),
        "an older and much longer file ".repeat(1000),
    )
    .unwrap();
    let script = r#"echo $$; stat -c %a "${core%/*}"; fault load"#;
    let run = scene.run(&["--json", "out"], script);
    let (id, mode) = run.out.trim().split_once('\n').unwrap();
    assert_eq!((run.code, mode), (Some(134), "700"));
    assert!(
        run.err
            .starts_with(&format!("cuda-check: the GPU dump of process {id} (sh -c"))
    );
    assert!(run.err.ends_with(&text(&dump("load"))), "{run:?}");
    assert!(scene.is_tidy());

    let (json, expected) = (scene.json(), report(&dump("load")));
    assert_eq!(json.as_array().unwrap().len(), 1);
    assert_eq!(json[0]["process"]["pid"].to_string(), id);
    assert_eq!(json[0]["faults"], expected["faults"]);
    assert_eq!(json[0]["running"], expected["running"]);
    assert_eq!(json[0].get("dump"), Some(&Value::Null));
}

#[test]
fn each_childs_dump_is_reported_and_makes_a_success_a_failure() {
    let scene = Scene::new();
    let script = r#"sh child eval 'cp trap "$core"; sleep 1'; sh child fault load; exit 0"#;
    assert_eq!(scene.run(&["--json", "out"], script).code, Some(1));
    let json = scene.json();
    assert_eq!(json[0]["faults"][0]["kernel"], "trap(float*)");
    assert_eq!(json[0]["process"]["command"][2], "eval");
    assert_eq!(json[1]["faults"][0]["kernel"], "load(float*, long)");
    assert_ne!(json[0]["process"]["pid"], json[1]["process"]["pid"]);
}

#[test]
fn kept_dumps_are_private_and_replace_nothing() {
    let scene = Scene::new();
    let script = r#"echo older >"a/b/${core##*/}"; fault load"#;
    let run = scene.run(&["--keep", "a/b", "--json", "out"], script);
    let kept = scene.json()[0]["dump"].as_str().unwrap().to_owned();
    assert!(
        run.err.ends_with(&format!("the dump is kept as {kept}\n")),
        "{run:?}"
    );
    assert_eq!(fs::read(scene.path(&kept)).unwrap(), dump("load"));
    assert_eq!(
        fs::metadata(scene.path(&kept))
            .unwrap()
            .permissions()
            .mode()
            & 0o77,
        0
    );
    assert!(scene.files_in("a/b").len() == 2 && scene.is_tidy());
}

#[test]
fn a_dump_that_cannot_be_read_or_moved_stays_where_it_is() {
    let cases: [(&[_], _, _); 3] = [
        (&[], r#"head -c 5000 load >"$core""#, "cut short"),
        (&[], r#": >"$core""#, "the file is empty"),
        (
            &["--keep", "k"],
            r#"rmdir k; touch k; cp load "$core""#,
            "cannot move the dump to k",
        ),
    ];
    for (options, script, reason) in cases {
        let scene = Scene::new();
        let run = scene.run(&[options, &["--json", "out"]].concat(), script);
        assert!(run.code == Some(1) && run.err.contains(reason), "{run:?}");
        let record = &scene.json()[0];
        let kept = record["dump"].as_str().unwrap();
        assert!(
            Path::new(kept).is_file() && run.err.contains(kept),
            "{run:?}"
        );
        assert_eq!(record["error"].is_string(), record["faults"].is_null());
    }
}

#[test]
fn a_report_that_nobody_could_see_keeps_its_dump() {
    let (scene, full) = (Scene::new(), File::create("/dev/full").unwrap());
    assert_eq!(
        Run::of(scene.command(&[], "fault load").stderr(full)).code,
        Some(134)
    );
    assert!(!scene.is_tidy());
}

#[test]
fn json_on_standard_output_follows_what_is_there() {
    let scene = Scene::new();
    fs::write(scene.path("log"), "older\n").unwrap();
    let log = File::options()
        .append(true)
        .open(scene.path("log"))
        .unwrap();
    Run::of(
        scene
            .command(&["--json", "/dev/stdout"], "echo newer")
            .stdout(log),
    );
    assert_eq!(
        fs::read_to_string(scene.path("log")).unwrap(),
        "older\nnewer\n[]\n"
    );
}

#[test]
fn json_that_cannot_be_written_is_a_failure() {
    let run = Scene::new().run(&["--json", "/dev/full"], "true");
    assert!(
        run.code == Some(1) && run.err.contains("cannot write /dev/full"),
        "{run:?}"
    );
}

/// Runs a program, and makes the file `seen` once standard error has had `cue` in it.
fn run_with_cue(scene: &Scene, command: &mut process::Command, cue: &str) -> (Option<i32>, String) {
    let (mut child, mut err) = (command.spawn().unwrap(), String::new());
    for line in BufReader::new(child.stderr.take().unwrap()).lines() {
        err += &(line.unwrap() + "\n");
        if err.contains(cue) {
            fs::write(scene.path("seen"), "").unwrap();
        }
    }
    (child.wait().unwrap().code(), err)
}

#[test]
fn a_program_that_goes_on_has_its_childs_fault_reported_meanwhile() {
    let scene = Scene::new();
    let mut command = scene.command(
        &["--timeout", "60"],
        "sh child fault load; await seen; exit 4",
    );
    let (code, err) = run_with_cue(&scene, &mut command, "error: kernel load");
    assert_eq!(
        (code, err.matches("error: kernel load").count()),
        (Some(4), 1)
    );
}

#[test]
fn a_dump_that_an_orphan_is_still_writing_is_announced_and_awaited() {
    let scene = Scene::new();
    let writer =
        r#"exec >"$core" 2>&-; head -c 5000 load; touch begun; await seen; tail -c +5001 load"#;
    let mut command = scene.command(&[], &format!("sh child eval '{writer}' & await begun"));
    let (code, err) = run_with_cue(&scene, &mut command, "is still writing a GPU dump");
    // Releases the writer if the cue never came.
    fs::write(scene.path("seen"), "").unwrap();
    assert!(
        code == Some(1) && err.contains("error: kernel load"),
        "{err}"
    );
}

#[test]
fn a_dump_that_the_driver_is_collecting_is_announced_before_it_has_a_file() {
    const ROLE: &str = "CUDA_CHECK_TEST_COLLECTS";
    if env::var_os(ROLE).is_some() {
        return collect();
    }
    let (scene, test) = (Scene::new(), thread::current());
    let mut command = scene.cuda_check(&["--json", "out", "--"]);
    command
        .arg(env::current_exe().unwrap())
        .args([test.name().unwrap(), "--exact"]);
    let (_, err) = run_with_cue(
        &scene,
        command.env(ROLE, "1"),
        "is still writing a GPU dump",
    );
    assert_eq!(
        scene.json()[0]["faults"][0]["block"],
        json!([5, 0, 0]),
        "{err}"
    );
}

/// Shows the signs that the driver does: one file mapped and a thread, and later the other.
fn collect() {
    fs::create_dir("dev").unwrap();
    for (name, seconds) in [("dev/nvidia-uvm", 3), ("libcudadebugger.so.1", 0)] {
        fs::write(name, "x").unwrap();
        let (file, access) = (File::open(name).unwrap(), libc::PROT_READ);
        // SAFETY: the kernel chooses the address, and the mapping is never used.
        unsafe {
            libc::mmap(
                ptr::null_mut(),
                1,
                access,
                libc::MAP_PRIVATE,
                file.as_raw_fd(),
                0,
            )
        };
        thread::spawn(|| thread::sleep(Duration::MAX));
        thread::sleep(Duration::from_secs(seconds));
    }
    eventually(|| Path::new("seen").exists());
    let script = ["child", "fault", "load"];
    process::Command::new("sh").args(script).status().unwrap();
}
