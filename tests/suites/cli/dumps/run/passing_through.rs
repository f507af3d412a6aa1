//! Until something faults, the program cannot tell that it runs under `cuda-check run`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::pty::{self, OpenptFlags};

use super::script::{Scene, eventually, started, state};
use crate::Run;

const COMMAND: &str = env!("CARGO_BIN_EXE_cuda-check-under-test");

#[test]
fn streams_arguments_and_the_exit_code_pass_through() {
    let scene = Scene::new();
    let mut command = scene.command(
        &["--json", "out"],
        r#"cat; printf %s "$1" | od -An -tx1; echo "$2" >&2; exit 7"#,
    );
    command
        .arg("sh")
        .arg(OsStr::from_bytes(b"\xff "))
        .arg("--keep");
    let run = Run::with_input(&mut command, b"input\n");
    assert_eq!(
        (run.code, &*run.out, &*run.err),
        (Some(7), "input\n ff 20\n", "--keep\n")
    );
    assert!(scene.is_tidy());
    assert_eq!(scene.json(), serde_json::json!([]));

    let run = Run::of(&mut scene.cuda_check(&["echo", "--timeout", "x"]));
    assert_eq!(
        (run.code, &*run.out, &*run.err),
        (Some(0), "--timeout x\n", "")
    );
}

#[test]
fn a_signal_that_ends_the_program_is_named_only_if_it_is_a_crash() {
    let scene = Scene::new();
    for (signal, code) in [("TERM", 143), ("KILL", 137), ("40", 168)] {
        let run = scene.run(&[], &format!("kill -{signal} $$"));
        assert_eq!((run.code, &*run.err), (Some(code), ""));
    }
    let run = scene.run(&[], "ulimit -c 0; kill -SEGV $$");
    assert_eq!(run.code, Some(139));
    assert!(
        run.err.contains("ended by SIGSEGV, and left no GPU dump"),
        "{run:?}"
    );
}

#[test]
fn what_cannot_be_started_has_the_shells_codes_and_a_reason() {
    let scene = Scene::new();
    let cases: [(&[_], _, _); 7] = [
        (&["no-such-program"], 127, "cannot start no-such-program"),
        (&["./load"], 126, "Permission denied"),
        (
            &["--keep", "load/x", "touch", "ran"],
            126,
            "cannot keep dumps in load/x",
        ),
        (
            &["--json", "no/out", "touch", "ran"],
            126,
            "cannot write no/out",
        ),
        (&["--timeout", "-1", "touch", "ran"], 2, "seconds above 0"),
        (&["--timeout", "nan", "touch", "ran"], 2, "seconds above 0"),
        (&[], 2, "<PROGRAM>"),
    ];
    for (arguments, code, reason) in cases {
        let run = Run::of(&mut scene.cuda_check(arguments));
        assert!(
            run.code == Some(code) && run.err.contains(reason),
            "{run:?}"
        );
    }
    let run = Run::of(scene.cuda_check(&["touch", "ran"]).env("TMPDIR", "missing"));
    assert!(
        run.code == Some(126) && run.err.contains("TMPDIR"),
        "{run:?}"
    );
    assert!(scene.is_tidy() && !scene.path("ran").exists());
}

#[test]
fn the_program_inherits_ignored_signals_and_open_files_and_nothing_of_ours() {
    let under = |wrapper: &[&str], program: &[&str]| {
        let mut env = Command::new("env");
        env.args(["--ignore-signal=HUP,CHLD", "--block-signal=USR1"]);
        let run = Run::of(env.args(wrapper).args(program));
        assert_eq!(run.code, Some(0), "{run:?}");
        run.out
    };
    for program in [
        &["grep", "^Sig[BI]", "/proc/self/status"][..],
        &["ls", "/proc/self/fd"],
    ] {
        assert_eq!(under(&[COMMAND, "run", "--"], program), under(&[], program));
    }
}

/// Notes each signal in a file, and ends on SIGTERM.
const LISTENER: &str = "for s in INT HUP USR1; do trap \"echo $s >>heard\" $s; done; \
                        trap 'exit 5' TERM; echo $$; while [ -e driver ]; do read -r _; done";

/// Waits until the program has noted `expected`, and `cuda-check` is ready for another signal.
fn assert_heard(scene: &Scene, child: &Child, expected: &str) {
    let heard = || fs::read_to_string(scene.path("heard")).unwrap_or_default();
    eventually(|| heard().len() >= expected.len() && is_settled(child));
    assert_eq!(heard(), expected);
}

/// Whether `cuda-check` sleeps, and has a witness with no signal pending.
fn is_settled(child: &Child) -> bool {
    let read = |id: &str, file: &str| fs::read_to_string(format!("/proc/{id}/{file}"));
    let is_clear =
        |id: &str| read(id, "status").is_ok_and(|it| it.contains("ShdPnd:\t0000000000000000"));
    let id = child.id().to_string();
    let children = read(&id, &format!("task/{id}/children")).unwrap();
    let witness = children.split_whitespace().nth(1);
    state(&id) == 'S' && witness.is_some_and(|it| is_clear(it) && state(it) == 'S')
}

/// Sends a signal while `cuda-check` is stopped, so that a second copy could not merge with it.
fn assert_heard_once(scene: &Scene, child: &Child, expected: &str, send: impl FnOnce()) {
    let id = Pid::from_child(child);
    kill_process(id, Signal::STOP).unwrap();
    eventually(|| state(child.id()) == 'T');
    send();
    eventually(|| fs::read_to_string(scene.path("heard")).is_ok_and(|it| it == expected));
    kill_process(id, Signal::CONT).unwrap();
    assert_heard(scene, child, expected);
}

fn assert_ends(scene: &Scene, mut child: Child, expected: &str) {
    let _input = child.stdin.take();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(5));
    assert_eq!(fs::read_to_string(scene.path("heard")).unwrap(), expected);
}

#[test]
fn each_signal_arrives_once_whether_sent_to_us_or_to_the_group() {
    let scene = Scene::new();
    let (child, _) = started(scene.command(&[], LISTENER).process_group(0));
    let id = Pid::from_child(&child);
    assert_heard(&scene, &child, "");
    kill_process(id, Signal::HUP).unwrap();
    assert_heard(&scene, &child, "HUP\n");
    assert_heard_once(&scene, &child, "HUP\nUSR1\n", || {
        kill_process_group(id, Signal::USR1).unwrap()
    });
    kill_process(id, Signal::USR1).unwrap();
    assert_heard(&scene, &child, "HUP\nUSR1\nUSR1\n");
    assert_ends(&scene, child, "HUP\nUSR1\nUSR1\n");
    assert!(scene.is_tidy());
}

#[test]
fn the_program_has_the_terminal_and_gets_ctrl_c_once() {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = pty::openpt(flags).unwrap();
    pty::unlockpt(&keyboard).unwrap();
    let terminal = pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap();
    let mut keyboard = File::from(keyboard);
    keyboard.write_all(b"typed\n").unwrap();

    let scene = Scene::new();
    let script =
        format!("read -r line </dev/tty; [ $line = typed ] && [ -t 0 ] || exit; {LISTENER}");
    let mut command = scene.command(&[], &script);
    let take_terminal = || {
        rustix::process::setsid()?;
        // SAFETY: standard input is open until the process ends.
        Ok(rustix::process::ioctl_tiocsctty(unsafe {
            std::os::fd::BorrowedFd::borrow_raw(0)
        })?)
    };
    // SAFETY: the closure only makes system calls.
    let (child, _) = started(unsafe { command.stdin(terminal).pre_exec(take_terminal) });
    assert_heard(&scene, &child, "");
    assert_heard_once(&scene, &child, "INT\n", || {
        keyboard.write_all(b"\x03").unwrap()
    });
    assert_ends(&scene, child, "INT\n");
}

#[test]
fn stopping_continuing_and_killing_us_does_the_same_to_the_program() {
    let scene = Scene::new();
    let (mut child, program) = started(
        scene
            .command(&[], "echo $$; exec sleep 600")
            .process_group(0),
    );
    let (id, program) = (Pid::from_child(&child), program.as_raw_pid());
    kill_process(id, Signal::TSTP).unwrap();
    eventually(|| state(program) == 'T' && state(child.id()) == 'T');
    kill_process(id, Signal::CONT).unwrap();
    eventually(|| state(program) == 'S');
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| state(program) == 'Z');
}

#[test]
fn the_users_own_settings_are_overridden_with_a_note() {
    let scene = Scene::new();
    let script = r#"echo "$CUDA_COREDUMP_GENERATION_FLAGS ${CUDA_DEVICE_WAITS_ON_EXCEPTION-unset} $CUDA_COREDUMP_PIPE"; fault load"#;
    let mut command = scene.command(&[], script);
    command.envs([
        ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1"),
        ("CUDA_COREDUMP_FILE", "mine"),
        ("CUDA_COREDUMP_GENERATION_FLAGS", "skip_abort"),
        ("CUDA_DEVICE_WAITS_ON_EXCEPTION", "1"),
        ("CUDA_COREDUMP_PIPE", "my-pipe"),
    ]);
    let run = Run::of(&mut command);
    assert!(
        run.out.ends_with("skip_constbank_memory unset my-pipe\n"),
        "{run:?}"
    );
    assert!(!run.out.contains("skip_abort") && run.err.contains("error: kernel load"));
    assert!(
        run.err.contains("CUDA_COREDUMP_FILE=mine is overridden"),
        "{run:?}"
    );
    assert_eq!(run.err.matches("is overridden").count(), 3);
}
