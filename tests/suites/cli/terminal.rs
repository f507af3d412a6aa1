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
