//! Colour, and output that goes nowhere.

use crate::{Run, cuda_check};

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let commands: [&[&str]; 3] = [
        &["explain", "700"],
        &["explain", "--json", "700"],
        &["--help"],
    ];
    for arguments in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(cuda_check(arguments).stdout(writer));
        assert_eq!((run.code, run.err.as_str()), (Some(0), ""), "{arguments:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported() {
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let run = Run::of(cuda_check(&["explain", "700"]).stdout(full));
    assert_eq!(run.code, Some(1));
    assert!(run.err.contains("cannot write the output"), "{}", run.err);
}

#[test]
#[cfg(target_os = "linux")]
fn colour_is_for_terminals_without_no_color() {
    use std::io::Read;

    use rustix::pty::{self, OpenptFlags};

    let on_terminal = |no_color: &str| {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let screen = pty::openpt(flags).unwrap();
        pty::unlockpt(&screen).unwrap();
        let terminal = pty::ioctl_tiocgptpeer(&screen, flags).unwrap();
        let mut command = cuda_check(&["explain", "700"]);
        Run::of(
            command
                .env("TERM", "xterm")
                .env("NO_COLOR", no_color)
                .stdout(terminal),
        );
        let mut start = [0; 4];
        std::fs::File::from(screen).read_exact(&mut start).unwrap();
        start
    };
    assert_eq!(&on_terminal(""), b"\x1b[1m");
    assert_eq!(&on_terminal("1"), b"cuda");

    let piped = Run::of(cuda_check(&["explain", "700", "bogus"]).env("TERM", "xterm"));
    assert!(!(piped.out + &piped.err).contains('\x1b'));
}

#[test]
#[cfg(target_os = "linux")]
fn control_characters_in_variables_and_arguments_are_shown_as_text() {
    const TEXT: &str = "/a\x1b]0;b\x07\r\x7f\u{9b}\u{202e}";
    let commands: [&[&str]; 6] = [
        &["doctor"],
        &["doctor", "--json"],
        &["explain", TEXT],
        &["explain", "--library", TEXT, "1"],
        &["doctor", TEXT],
        &[TEXT],
    ];
    for arguments in commands {
        let mut command = cuda_check(arguments);
        // Without colours, escape sequences would be filtered out along with the styles.
        command.env("CLICOLOR_FORCE", "1");
        command.envs(["CUDA_HOME", "CUDA_CHECK_PATH", "CUDA_CHECK_MODE"].map(|name| (name, TEXT)));
        let run = Run::of(&mut command);
        if arguments.contains(&"--json") {
            assert_eq!(run.json()["environment"]["CUDA_HOME"], TEXT);
        }
        let text = (run.out + &run.err).replace("\x1b[", "");
        assert!(text.contains("]0;b"), "{text:?}");
        assert!(
            text.chars()
                .all(|it| it == '\n' || it == ' ' || it.is_ascii_graphic()),
            "{text:?}"
        );
    }
}
