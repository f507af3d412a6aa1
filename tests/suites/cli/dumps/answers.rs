//! What is said of the dumps that a real GPU wrote.

use cuda_check_tests::faulty::{FAULTS, marked_line};
use expect_test::expect;
use serde_json::{Value, json};

use super::{SOURCE, dump, only_fault, report, text};

fn lines(sites: &Value) -> Vec<u64> {
    let sites = sites.as_array().unwrap().iter();
    sites.map(|site| site["line"].as_u64().unwrap()).collect()
}

#[test]
fn each_fault_has_its_kind_kernel_line_and_threads() {
    let (warp, one) = (
        json!([[32, 0, 0], [63, 0, 0]]),
        json!([[37, 0, 0], [37, 0, 0]]),
    );
    let gather = "mesh::gather<double, 3>(double*, long)";
    #[rustfmt::skip]
    let cases = [
        ("load", "load", "illegal_address", "load(float*, long)", &warp),
        ("streams", "streams", "illegal_address", "load(float*, long)", &warp),
        ("misaligned", "misaligned", "misaligned_address", "misaligned(char*, int)", &warp),
        ("shared", "shared", "out_of_range_address", "shared(float*, int)", &warp),
        ("stack", "stack", "out_of_range_address", "stack(int*, int)", &one),
        ("trap", "trap", "trap", "trap(float*)", &one),
        ("assert", "assert", "assert", "asserts(int)", &one),
        ("debug-assert", "assert", "assert", "asserts(int)", &one),
        ("inlined", "inlined", "illegal_address", gather, &warp),
        ("debug", "inlined", "illegal_address", gather, &warp),
        ("called", "called", "illegal_address", "caller(float*, long)", &warp),
        ("rdc", "called", "illegal_address", "caller(float*, long)", &warp),
    ];
    for (name, mark, exception, kernel, threads) in cases {
        let expected = json!({
            "exception": exception, "kernel": kernel, "file": SOURCE,
            "line": marked_line(FAULTS, mark), "grid_dim": [8, 1, 1], "block_dim": [64, 1, 1],
            "warps": 1, "block": [5, 0, 0], "threads": threads,
        });
        let fault = only_fault(&dump(name));
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&fault[field], value, "{field} of {name}");
        }
    }
}

#[test]
fn indices_have_three_dimensions() {
    let fault = only_fault(&dump("cube"));
    let found = ["grid_dim", "block_dim", "block", "threads"].map(|it| fault[it].clone());
    let expected = json!([[2, 3, 2], [8, 4, 4], [1, 2, 1], [[0, 0, 3], [7, 3, 3]]]);
    assert_eq!(json!(found), expected);
}

#[test]
fn inlining_and_calls_lead_back_to_the_kernel() {
    let line = |mark| marked_line(FAULTS, mark);
    for name in ["inlined", "debug"] {
        let chain = lines(&only_fault(&dump(name))["inlined_from"]);
        assert_eq!(chain, [line("inlined 1"), line("inlined 2")], "{name}");
    }
    for name in ["called", "rdc"] {
        let fault = only_fault(&dump(name));
        assert_eq!(fault["function"], "lookup(float const*, long)");
        assert_eq!(lines(&fault["called_from"]), [line("called 1")], "{name}");
    }
}

#[test]
fn a_late_store_has_its_kernel_and_line_but_no_threads() {
    let fault = only_fault(&dump("late"));
    assert_eq!(fault["kernel"], "store_last(float*, long)");
    assert_eq!(fault["symbol"], "_Z10store_lastPfl");
    assert_eq!(fault["line"], marked_line(FAULTS, "late"));
    for field in ["grid_dim", "block_dim", "warps", "block", "threads"] {
        assert_eq!(fault.get(field), Some(&Value::Null), "{field}");
    }
    assert!(text(&dump("late")).contains("thread: unknown"));
}

#[test]
fn every_kernel_on_the_device_is_listed() {
    let report = report(&dump("streams"));
    let running = report["running"].as_array().unwrap().iter();
    let found: Vec<_> = running
        .map(|it| json!([it["kernel"], it["faulted"]]))
        .collect();
    let (innocent, guilty) = (
        json!(["innocent(long)", false]),
        json!(["load(float*, long)", true]),
    );
    assert_eq!(json!(found), json!([innocent, innocent, guilty, innocent]));
}

#[test]
fn a_fault_among_other_kernels_reads_well() {
    expect![[r#"
        error: kernel load(float*, long) used an address outside any allocation
          --> /src/tests/cuda/dumps/faults.cu:29
         launch: grid (8, 1, 1), block (64, 1, 1), on device 0 (NVIDIA H100 80GB HBM3)
         thread: one or more of (32, 0, 0) to (63, 0, 0), in block (5, 0, 0)
        running: 3 other kernels, which did not fault
                 innocent(long), 3 times
           help: compute-sanitizer gives the address and the allocation nearest to it.
    "#]]
    .assert_eq(&text(&dump("streams")));
}

#[test]
fn a_stack_overflow_shows_the_recursion_and_admits_the_threads_that_ended() {
    expect![[r#"
        error: kernel stack(int*, int) used an address outside its shared memory or its stack
          --> /src/tests/cuda/dumps/faults.cu:58
           in descend(int, int volatile*)
           called from /src/tests/cuda/dumps/faults.cu:59, 8 times
           in descend(int, int volatile*)
           called from /src/tests/cuda/dumps/faults.cu:63
         launch: grid (8, 1, 1), block (64, 1, 1), on device 0 (NVIDIA H100 80GB HBM3)
         thread: (37, 0, 0), in block (5, 0, 0)
                 or a thread of that warp that had ended by then (31 had)
           help: Check indices into shared and local arrays, the launch's shared memory, and the depth of recursion.
    "#]].assert_eq(&text(&dump("stack")));
}

#[test]
fn without_line_tables_the_report_says_how_to_get_them() {
    assert_eq!(only_fault(&dump("bare")).get("line"), Some(&Value::Null));
    expect![[r#"
        error: kernel load(float*, long) used an address outside any allocation
             at: byte 0xd0 of its function
         launch: grid (8, 1, 1), block (64, 1, 1), on device 0 (NVIDIA H100 80GB HBM3)
         thread: one or more of (32, 0, 0) to (63, 0, 0), in block (5, 0, 0)
           help: compute-sanitizer gives the address and the allocation nearest to it.
                 For source lines, compile with `nvcc -lineinfo`, or give NVRTC `--generate-line-info`.
                 Triton adds them unless TRITON_DISABLE_LINE_INFO is set.
                 A library's kernels have none: check the pointers and sizes that it was given.
    "#]].assert_eq(&text(&dump("bare")));
}

#[test]
fn a_hang_shows_the_thread_that_the_others_wait_for() {
    let report = report(&dump("hang"));
    assert_eq!(report["faults"], json!([]));
    let place = &report["running"][0]["places"][0];
    assert_eq!(place["line"], marked_line(FAULTS, "hang"));
    assert_eq!(
        lines(&place["inlined_from"]),
        [marked_line(FAULTS, "hang 1")]
    );
    expect![[r#"
        no fault, with 1 kernel running

        kernel stuck(int*)
         launch: grid (8, 1, 1), block (64, 1, 1), on device 0 (NVIDIA H100 80GB HBM3)
        threads: 1 at /src/tests/cuda/dumps/faults.cu:110: thread (37, 0, 0) in block (5, 0, 0)
                   inlined from /src/tests/cuda/dumps/faults.cu:114
                 31 at /src/tests/cuda/dumps/faults.cu:115, from thread (32, 0, 0) in block (5, 0, 0), diverged
                 32 at /src/tests/cuda/dumps/faults.cu:116, or waiting at the barrier just before it
    "#]]
    .assert_eq(&text(&dump("hang")));
}

#[test]
fn an_idle_gpu_is_said_to_be_idle() {
    assert_eq!(report(&dump("idle")), json!({"faults": [], "running": []}));
    assert_eq!(text(&dump("idle")), "no fault, and no kernel was running\n");
}
