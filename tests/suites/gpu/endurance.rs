//! Tracing for a long time leaves the process's memory flat.

use std::fs;

use cuda_check::{Mode, Result, Stream, set_mode};

use crate::support::{Fault, ONE_THREAD, device, each, isolated, kernel, stream};

fn resident_kib() -> i64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

/// Repeats `step`, and measures after the first `warm_up` times, in which the driver itself grows.
fn assert_flat(
    what: &str,
    [warm_up, steps]: [usize; 2],
    mut step: impl FnMut() -> Result<()>,
) -> Result<()> {
    (0..warm_up).try_for_each(|_| step())?;
    let before = resident_kib();
    (0..steps).try_for_each(|_| step())?;
    let growth = resident_kib() - before;
    println!("{steps} {what}: {before} KiB resident, then {growth:+} KiB");
    assert!(growth < 256);
    Ok(())
}

/// A trace that had given up would be flat too.
fn assert_still_traces(stream: &Stream) {
    let fault = Fault::bad_address();
    stream.device().synchronize().unwrap();
    fault.assert_traced(stream);
}

#[test]
#[ignore = "needs a GPU"]
fn ten_million_traced_launches_leave_memory_flat() {
    isolated(|| {
        set_mode(Mode::Trace);
        let (stream, nothing) = (stream(), kernel("nothing"));
        // SAFETY: the kernel does nothing.
        assert_flat("launches", [100_000, 10_000_000], || unsafe {
            nothing.launch(&stream, ONE_THREAD, ())
        })?;
        assert_still_traces(&stream);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn fifty_thousand_traced_streams_leave_memory_flat() {
    each(2, |case| {
        let mode = ["trace", "trace:16"][case];
        set_mode(mode.parse()?);
        let (nothing, mut made) = (kernel("nothing"), 0);
        assert_flat(&format!("streams under {mode}"), [50_000, 50_000], || {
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
