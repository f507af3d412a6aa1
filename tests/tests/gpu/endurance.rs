//! Tracing for a long time leaves the process's memory flat.

use std::fs;
use std::time::Instant;

use cuda_check::{Mode, Result, Stream, set_mode};

use crate::support::{
    Fault, ONE_THREAD, assert_caused_by, device, each, isolated, kernel, stream, suspects,
};

fn resident_kib() -> i64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

/// Repeats `step`. Memory is measured from the first tenth on, when the driver's queues are full.
fn assert_flat(what: &str, steps: usize, mut step: impl FnMut() -> Result<()>) -> Result<()> {
    let started = Instant::now();
    (0..steps / 10).try_for_each(|_| step())?;
    let before = resident_kib();
    (steps / 10..steps).try_for_each(|_| step())?;
    let (growth, time) = (resident_kib() - before, started.elapsed());
    println!("{steps} {what} in {time:.1?}: {before} KiB resident, then {growth:+} KiB");
    assert!(growth < 512);
    Ok(())
}

/// A trace that had given up would be flat too.
fn assert_still_traces(stream: &Stream) {
    let fault = Fault::bad_address();
    stream.device().synchronize().unwrap();
    let error = fault
        .launch(stream)
        .and_then(|()| stream.synchronize())
        .unwrap_err();
    assert_caused_by(&error, fault.status);
    let suspects = suspects(&error);
    assert!(
        suspects.len() == 1 && suspects[0].starts_with("kernel bad_address"),
        "{error:#}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn ten_million_traced_launches_leave_memory_flat() {
    isolated(|| {
        set_mode(Mode::Trace);
        let (stream, nothing) = (stream(), kernel("nothing"));
        // SAFETY: the kernel does nothing.
        assert_flat("launches", 10_000_000, || unsafe {
            nothing.launch(&stream, ONE_THREAD, ())
        })?;
        assert_still_traces(&stream);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn ten_thousand_traced_streams_leave_memory_flat() {
    each(2, |case| {
        let mode = ["trace", "trace:16"][case];
        set_mode(mode.parse()?);
        let (nothing, mut made) = (kernel("nothing"), 0);
        assert_flat(&format!("streams under {mode}"), 10_000, || {
            // The driver keeps a stream until its work has run, so on a busy GPU they would pile up.
            made += 1;
            if made % 50 == 0 {
                device().synchronize()?;
            }
            let stream = stream();
            // SAFETY: the kernel does nothing.
            unsafe { nothing.launch(&stream, ONE_THREAD, ()) }?;
            stream.close()
        })?;
        assert_still_traces(&stream());
        Ok(())
    });
}
