//! `--timeout`.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::script::{Scene, eventually, state};
use crate::Run;

#[test]
fn a_hung_program_is_dumped_and_then_ended() {
    let scene = Scene::new();
    let run = scene.run(&["--timeout", "2", "--json", "out"], "hang");
    assert_eq!(run.code, Some(124));
    assert!(
        run.err
            .contains("the time limit of 2 s has passed; dumping the GPU"),
        "{run:?}"
    );
    assert!(run.err.contains("kernel stuck(int*)"), "{run:?}");
    assert_eq!(scene.json()[0]["faults"], json!([]));
    assert!(scene.is_tidy());
}

#[test]
fn a_process_that_ends_without_its_dump_is_named() {
    let run = Scene::new().run(&["--timeout", "2"], "fault() { exit; }; echo $$; hang");
    let note = format!("process {} (sh -c", run.out.trim());
    assert_eq!(run.code, Some(124));
    assert!(
        run.err.contains(&note) && run.err.ends_with("wrote no dump\n"),
        "{run:?}"
    );
}

#[test]
fn a_launcher_cannot_end_the_slower_worker_before_its_dump() {
    let scene = Scene::new();
    let launcher = "sh child hang 1 & slow=$!; sh child hang; kill -KILL $slow; echo went on";
    let run = scene.run(&["--timeout", "2", "--json", "out"], launcher);
    assert_eq!((run.code, &*run.out), (Some(124), ""));
    assert_eq!(scene.json().as_array().unwrap().len(), 2);
}

#[test]
fn every_descendant_is_ended_even_if_it_hides_or_ignores_the_request() {
    let scene = Scene::new();
    let script = "(setsid sh -c 'trap \"\" TERM; echo $$; exec sleep 600 >&- 2>&-' &); \
                  mkfifo \"$(expand \"$CUDA_COREDUMP_PIPE\")\"; \
                  trap 'echo asked; exit 0' TERM; sleep 600 & wait";
    let run = scene.run(&["--timeout", "2"], script);
    let (orphan, rest) = run.out.split_once('\n').unwrap();
    assert_eq!((run.code, state(orphan), rest), (Some(124), 'Z', "asked\n"));
    assert!(run.err.contains("nothing to dump"), "{run:?}");
    assert!(scene.is_tidy());
}

#[test]
fn a_child_that_the_shell_left_us_is_not_ended() {
    let command = env!("CARGO_BIN_EXE_cuda-check-under-test");
    let script = r#"sleep 60 >&- 2>&- & echo $!; exec "$0" run --timeout 0.1 sleep 600"#;
    let run = Run::of(Command::new("sh").args(["-c", script, command]));
    let id = run.out.trim().parse().unwrap();
    assert!(run.code == Some(124) && state(id) != 'Z', "{run:?}");
    kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn a_program_that_ends_in_time_is_left_alone() {
    let scene = Scene::new();
    let run = scene.run(&["--timeout", "1e18"], "exit 3");
    assert_eq!((run.code, &*run.err, scene.is_tidy()), (Some(3), "", true));
}

#[test]
fn a_process_that_outlives_the_program_can_still_make_its_pipe() {
    let scene = Scene::new();
    let later = r#"await go; mkfifo "$(expand "$CUDA_COREDUMP_PIPE")" && touch made"#;
    let run = scene.run(
        &["--timeout", "600"],
        &format!("sh child eval '{later}' >&- 2>&- &"),
    );
    std::fs::write(scene.path("go"), "").unwrap();
    assert_eq!((run.code, &*run.err), (Some(0), ""));
    eventually(|| scene.path("made").exists());
}
