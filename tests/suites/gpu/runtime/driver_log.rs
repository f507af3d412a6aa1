//! The driver's own words in a report.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, thread};

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::driver::{self, CUresult};
use cuda_check::{Kernel, LoadError, Result, check};

use crate::support::{device, kernel, leak_free, rows};

fn launch_2048_threads(kernel: &Kernel) -> Result<CUresult, LoadError> {
    let (function, null) = (kernel.as_raw(), ptr::null_mut());
    // SAFETY: the kernel takes no argument.
    unsafe {
        driver::cuLaunchKernel(
            function,
            1,
            1,
            1,
            2048,
            1,
            1,
            0,
            ptr::null_mut(),
            null,
            null,
        )
    }
}

/// The log lines in the report of a memset that is far too long.
fn lines_of_an_overrun() -> Result<Vec<String>> {
    let mut memory = ptr::null_mut();
    // SAFETY: `memory` is valid for a write, and the driver refuses the memset.
    unsafe {
        check!(cudart::cudaMalloc(&mut memory, 64))?;
        let error = check!(cudart::cudaMemset(memory, 0, 1 << 30)).unwrap_err();
        check!(cudart::cudaFree(memory))?;
        Ok(rows(&error, "driver"))
    }
}

fn mention_the_launch(lines: &[String]) -> bool {
    lines.iter().any(|line| line.contains("2048"))
}

#[test]
#[ignore = "needs a GPU and driver 12.9"]
fn a_bare_invalid_value_gains_the_line_that_explains_it() {
    leak_free(|| {
        device().set_current()?;
        let error = check!(launch_2048_threads(&kernel("nothing"))).unwrap_err();
        println!("{error:#}");
        assert_eq!(error.status(), Some(CUresult::CUDA_ERROR_INVALID_VALUE));
        assert!(mention_the_launch(&rows(&error, "driver")));
        let lines = lines_of_an_overrun()?;
        println!("{lines:?}");
        assert!(!lines.is_empty());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU and driver 12.9"]
fn an_older_line_is_left_out() {
    leak_free(|| {
        device().set_current()?;
        let nothing = kernel("nothing");
        let _ = launch_2048_threads(&nothing);
        let silent = check!(cudaError_t::cudaErrorInvalidValue).unwrap_err();
        assert_eq!(rows(&silent, "driver"), [""; 0]);
        let _ = launch_2048_threads(&nothing);
        let lines = lines_of_an_overrun()?;
        assert!(
            !lines.is_empty() && !mention_the_launch(&lines),
            "{lines:?}"
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU and driver 12.9"]
fn another_threads_line_is_left_out() {
    leak_free(|| {
        device().set_current()?;
        let (nothing, done) = (kernel("nothing"), AtomicBool::new(false));
        let reports = thread::scope(|scope| {
            scope.spawn(|| {
                device().set_current().unwrap();
                while !done.load(Ordering::Relaxed) {
                    let error = check!(launch_2048_threads(&nothing)).unwrap_err();
                    assert!(mention_the_launch(&rows(&error, "driver")), "{error:#}");
                }
            });
            let reports: Result<Vec<_>> = (0..100).map(|_| lines_of_an_overrun()).collect();
            done.store(true, Ordering::Relaxed);
            reports
        });
        for lines in reports? {
            assert!(
                !lines.is_empty() && !mention_the_launch(&lines),
                "{lines:?}"
            );
        }

        // Here the other thread's line is certain to come while the check is under way.
        let error = check!({
            thread::scope(|scope| {
                scope.spawn(|| {
                    device()
                        .set_current()
                        .map(|()| launch_2048_threads(&nothing))
                });
            });
            cudaError_t::cudaErrorInvalidValue
        });
        assert_eq!(rows(&error.unwrap_err(), "driver"), [""; 0]);
        Ok(())
    });
}
