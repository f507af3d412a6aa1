//! Checks our answers against those of cuda-gdb.

use std::collections::BTreeMap;
use std::process::Command;

use cuda_check_tests::real;
use serde_json::Value;

use super::{dump, file_of, names, report};

fn cuda_gdb(bytes: &[u8]) -> String {
    let (file, program) = (file_of(bytes), real::cache().join("cuda-gdb/bin/cuda-gdb"));
    let mut gdb = Command::new(program);
    gdb.args(["-nx", "-batch", "-ex", "set width 0", "-ex"]);
    gdb.arg(format!("target cudacore {}", file.path().display()));
    gdb.args([
        "-ex",
        "info cuda kernels",
        "-ex",
        "info cuda threads kernel all",
    ]);
    let output = gdb
        .output()
        .expect("`cargo xtask ci ignored` has installed cuda-gdb");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn tuple(triple: &Value) -> String {
    format!("({},{},{})", triple[0], triple[1], triple[2])
}

#[test]
#[ignore = "needs cuda-gdb"]
fn cuda_gdb_agrees_on_every_dump_that_it_opens() {
    // cuda-gdb 13.2 crashes on the first, and the second holds no thread to compare.
    for name in names()
        .iter()
        .filter(|it| !["late", "idle"].contains(&it.as_str()))
    {
        let (ours, theirs) = (report(&dump(name)), cuda_gdb(&dump(name)));
        let assert_line = |start: &str, parts: &[String]| {
            let mut lines = theirs.lines().filter(|it| it.starts_with(start));
            let found = lines.any(|line| parts.iter().all(|part| line.contains(part)));
            assert!(found, "{name}: no line has {parts:?}:\n{theirs}");
        };

        let mut threads = threads_by_line(&theirs);
        for kernel in ours["running"].as_array().unwrap() {
            let (function, _) = kernel["kernel"].as_str().unwrap().split_once('(').unwrap();
            let [grid, block] = ["grid_dim", "block_dim"].map(|it| tuple(&kernel[it]));
            assert_line(
                "",
                &[" Active ".into(), grid, block, format!(" {function}(")],
            );
            for place in kernel["places"].as_array().unwrap() {
                // At the first instruction of an inlined function, cuda-gdb names the call.
                let lines = [&place["line"], &place["inlined_from"][0]["line"]];
                let mut lines = lines.iter().map(|line| line.as_u64().unwrap_or(0));
                let line = lines.find(|line| threads.contains_key(line));
                let left = threads.get_mut(&line.expect(&theirs)).unwrap();
                *left -= place["threads"].as_i64().unwrap();
            }
        }
        assert!(threads.values().all(|&left| left == 0), "{name}:\n{theirs}");

        let fault = &ours["faults"][0];
        if fault["warps"] == 1 {
            let (block, thread) = (tuple(&fault["block"]), tuple(&fault["threads"][0]));
            assert_line(
                "[Current focus",
                &[format!("block {block}, thread {thread}")],
            );
        }
        // For a trap or an assertion, cuda-gdb names the line after it.
        let kind = match fault["exception"].as_str() {
            None => continue,
            Some("trap") => "SIGTRAP",
            Some("assert") => "Assertion failed",
            Some("illegal_address") => "Warp Illegal Address",
            Some("misaligned_address") => "Warp Misaligned Address",
            Some("out_of_range_address") => "Warp Out of range Address",
            Some(other) => panic!("{name} has {other}"),
        };
        assert_line("", &[kind.into()]);
        if kind.starts_with("Warp") && !fault["line"].is_null() {
            let mut place = vec![format!("(faults.cu:{}", fault["line"])];
            if name == "inlined" {
                place.push(format!(
                    "inlined from faults.cu:{}",
                    fault["inlined_from"][0]["line"]
                ));
            }
            assert_line("The exception was triggered", &place);
        }
    }
}

/// Sums up rows such as `(5,0,0) (0,0,0) (5,0,0) (31,0,0) 32 0x00007f4b077ac2c0 faults.cu 69`.
fn threads_by_line(output: &str) -> BTreeMap<u64, i64> {
    let mut threads = BTreeMap::new();
    for row in output.lines().map(|it| it.trim_start_matches(['*', ' '])) {
        if row.starts_with('(') {
            let words: Vec<_> = row.split_whitespace().collect();
            let number = |word: &str| word.parse::<u64>().unwrap();
            *threads.entry(number(words[words.len() - 1])).or_default() += number(words[4]) as i64;
        }
    }
    threads
}
