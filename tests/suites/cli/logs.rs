//! `explain -`.

use std::io::{BufRead, BufReader, Write};

use crate::{MESSAGES, Run, cuda_check};

fn explain(log: impl AsRef<[u8]>) -> Run {
    Run::with_input(&mut cuda_check(&["explain", "--json", "-"]), log.as_ref())
}

#[test]
fn other_programs_messages_are_understood() {
    for (message, statuses) in MESSAGES {
        let run = explain(format!(
            "step 1\n2025-01-01 12:00:00 [rank 3] {message}\ndone\n"
        ));
        assert_eq!(
            (run.code, run.statuses().as_str()),
            (Some(0), *statuses),
            "{message}"
        );
    }
}

#[test]
fn each_status_is_explained_once_in_order_of_appearance() {
    let log = "CUFFT_EXEC_FAILED\ncudaErrorAssert CUFFT_EXEC_FAILED\nCUDA error: device-side assert\nCUDA_ERROR_ASSERT";
    assert_eq!(explain(log).statuses(), "cufft 6, cudart 710, driver 710");

    let narrowed = Run::with_input(
        &mut cuda_check(&["explain", "--json", "-l", "cufft", "-"]),
        log.as_bytes(),
    );
    assert_eq!(narrowed.statuses(), "cufft 6");
}

#[test]
fn ordinary_numbers_and_other_programs_errors_are_not_statuses() {
    let log = "CUDA 12.4, cuBLAS 13, device cuda:1\nepoch 700 error 2\nmalloc: out of memory\n\
               cudaMalloc failed 200 times\ncuda error\n700 steps\ncudaErrorAssertive\n";
    for log in [log, ""] {
        let run = explain(log);
        assert_eq!((run.code, run.statuses().as_str()), (Some(1), ""));
        assert_eq!(run.err, "error: the input names no CUDA status\n");
    }
}

#[test]
fn colours_escapes_and_broken_text_hide_nothing() {
    let logs: [&[u8]; 8] = [
        b"\x1b[1;31mcudaErrorAssert\x1b[0m\r\n",
        b"cuda\x1b[01;31m\x1b[KError\x1b[m\x1b[KAssert",
        b"\x1b]an unended title\ncudaErrorAssert",
        b"\x1b[31\ncudaErrorAssert",
        br#"{"message": "failed:\n\u001b[31mcudaErrorAssert\n"}"#,
        b"\xff\x00\xc3cudaErrorAssert\x00more",
        b"\xef\xbb\xbfcudaErrorAssert",
        b" 10%\r 20%\rCUDA error 710\r",
    ];
    for log in logs {
        assert_eq!(
            explain(log).statuses(),
            "cudart 710",
            "{}",
            log.escape_ascii()
        );
    }
}

#[test]
fn powershells_utf16_is_read() {
    let log = "\u{feff}错误为cudaErrorAssert\r\n";
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<_> = log.encode_utf16().flat_map(bytes_of).collect();
        assert_eq!(explain(bytes).statuses(), "cudart 710");
    }
}

#[test]
fn a_status_is_explained_while_the_log_grows_and_may_span_reads() {
    let mut child = cuda_check(&["explain", "-"]).spawn().unwrap();
    let mut log = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);

    // The first answer shows that the first write was read before the second was made.
    log.write_all(b"CUFFT_EXEC_FAILED\ncudaErrorIll").unwrap();
    assert!(lines.next().unwrap().starts_with("CUFFT_EXEC_FAILED (6)"));
    log.write_all(b"egalAddress").unwrap();
    drop(log);
    assert!(lines.any(|line| line.starts_with("cudaErrorIllegalAddress (700)")));
    drop(lines);
    assert!(child.wait().unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_a_line_or_a_word() {
    let mut child = cuda_check(&["explain", "--json", "-"]).spawn().unwrap();
    let mut log = child.stdin.take().unwrap();
    let peak_kb = || -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        peak.trim().trim_end_matches(" kB").parse().unwrap()
    };
    let words = "CUFFT_EXEC_FAILED after a cuda error 2, out of memory ".repeat(5_000);
    log.write_all(words.as_bytes()).unwrap();
    let before = peak_kb();
    log.write_all(words.repeat(8).as_bytes()).unwrap();
    log.write_all(&vec![b'x'; 8 << 20]).unwrap();
    let after = peak_kb();
    log.write_all(b"cudaErrorAssert").unwrap();
    drop(log);

    assert!(after < before + 1024, "grew from {before} kB to {after} kB");
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!(run.statuses(), "cufft 6, cudart 710");
}

#[test]
fn a_name_is_found_among_random_bytes() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut noise = || {
            (0..random.usize(..40_000))
                .map(|_| random.u8(..))
                .collect::<Vec<_>>()
        };
        let log = [
            b"log\n".to_vec(),
            noise(),
            b"\nCUFFT_INVALID_SIZE ".to_vec(),
            noise(),
        ]
        .concat();
        assert_eq!(explain(log).statuses(), "cufft 8", "seed {seed}");
    }
}

#[test]
#[cfg(unix)]
fn input_that_cannot_be_read_is_reported() {
    let directory = std::fs::File::open(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let run = Run::of(cuda_check(&["explain", "-"]).stdin(directory));
    assert_eq!(run.code, Some(1));
    assert!(
        run.err.contains("cannot read standard input"),
        "{}",
        run.err
    );
}
