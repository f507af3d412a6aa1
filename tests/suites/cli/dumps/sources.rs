//! The line of source under a fault.

use std::fs;
use std::path::Path;

use cuda_check_tests::faulty::{FAULTS, marked_line};
use tempfile::TempDir;

use super::editing::Dump;
use super::{SOURCE, file_of};
use crate::{Run, cuda_check};

/// The report on the dump `inlined`, once `create` has made its source file.
fn report_with(create: impl FnOnce(&Path)) -> String {
    let (folder, _) = SOURCE.rsplit_once('/').unwrap();
    let (here, relative) = (TempDir::new().unwrap(), folder.replace('/', "_"));
    let mut edited = Dump::named("inlined");
    edited.replace(folder, relative.as_bytes());
    fs::create_dir(here.path().join(&relative)).unwrap();
    create(&here.path().join(relative).join("faults.cu"));
    let dump = file_of(&edited.bytes());
    let run = Run::of(cuda_check(&["inspect"]).arg(dump.path()).current_dir(&here));
    assert_eq!((run.code, run.err.as_str()), (Some(0), ""));
    run.out
}

fn report_on(source: impl AsRef<[u8]>) -> String {
    report_with(|path| fs::write(path, source).unwrap())
}

/// A file whose faulting line is `line`.
fn source_with(line: &[u8]) -> Vec<u8> {
    let before = "\n".repeat(marked_line(FAULTS, "inlined") as usize - 1);
    [before.as_bytes(), line].concat()
}

/// A file of the size that the dump records.
fn as_compiled() -> String {
    const COMPILED_BYTES: usize = 6266;
    let start = String::from_utf8(source_with(b"\treturn x[i];\n")).unwrap();
    format!("{start:COMPILED_BYTES$}")
}

#[test]
fn the_line_is_shown_whatever_the_encoding_and_line_endings() {
    let (source, line) = (as_compiled(), marked_line(FAULTS, "inlined"));
    let clean = report_on(&source);
    let excerpt =
        format!("faults.cu:{line}\n   |\n{line} |     return x[i];\n   |\n   inlined from");
    assert!(clean.contains(&excerpt), "{clean}");

    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        windows.into_bytes(),
        utf16,
        source.replace('\n', "\r").into_bytes(),
    ] {
        assert_eq!(report_on(variant), clean);
    }
}

#[test]
fn a_file_that_has_changed_is_said_to_have() {
    assert!(report_on(as_compiled() + "// more").contains("has changed since it was compiled"));
}

#[test]
fn a_line_stays_short_and_stays_text() {
    let report = report_on(source_with(
        &[b"// caf\xe9 \x1b[2J", &[b'x'; 100_000][..]].concat(),
    ));
    assert!(
        report.contains("// caf\u{fffd} \\u{1b}[2Jxxx") && report.len() < 1000,
        "{report}"
    );
}

#[test]
fn a_file_that_is_missing_or_short_gives_no_line() {
    let without = report_with(|_| {});
    assert!(!without.contains('|'));
    assert_eq!(report_on("one line\n"), without);
    assert_eq!(report_with(|path| fs::create_dir(path).unwrap()), without);
}

#[test]
#[cfg(target_os = "linux")]
fn only_the_start_of_a_regular_file_is_read() {
    use std::os::unix::fs::symlink;

    use rustix::fs::{CWD, Mode, mkfifoat};

    let without = report_with(|_| {});
    assert_eq!(
        report_with(|path| mkfifoat(CWD, path, Mode::RWXU).unwrap()),
        without
    );
    for endless in ["/dev/zero", "/dev/urandom", "/proc/self/smaps"] {
        assert_eq!(report_with(|path| symlink(endless, path).unwrap()), without);
    }
    let sparse = |path: &Path| fs::File::create(path).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(report_with(sparse), without);
}
