//! Forks before and after the first CUDA call.

use std::ptr;

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::{cublas, cufft, driver};
use cuda_check::{ErrorKind, Result, check};
use cuda_check_tests::process::holds_in_a_fork;

use crate::support::{Handles, assert_says, device, isolated, leak_free, stream, take_warnings};

fn in_a_fork(body: impl FnOnce() -> Result<()>) {
    // SAFETY: this process's other threads are idle.
    let passed = unsafe { holds_in_a_fork(120, || body().map(|()| true).unwrap()) };
    assert!(passed, "the forked child failed");
}

#[test]
#[ignore = "needs a GPU"]
fn loading_then_forking_leaves_cuda_usable_in_the_child() {
    leak_free(|| {
        for library in [
            &driver::LIBRARY,
            &cudart::LIBRARY,
            &cufft::LIBRARY,
            &cublas::LIBRARY,
        ] {
            library.load()?;
        }
        let work = || {
            cuda_check::probe()?;
            Handles::on(&stream())?.verify()
        };
        in_a_fork(work);
        work()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_child_forked_after_the_first_call_is_told_of_the_fork() {
    isolated(|| {
        let mut handles = Handles::on(&stream())?;
        let device = device();
        cuda_check::probe()?;
        in_a_fork(|| {
            // SAFETY: the pointer is valid for a write.
            let raw = unsafe { check!(cudart::cudaMalloc(&mut ptr::null_mut(), 1)) }.unwrap_err();
            assert_eq!(
                raw.status(),
                Some(cudaError_t::cudaErrorInitializationError)
            );
            let safe = [
                handles.launch(),
                handles.gemm(),
                handles.fft(),
                device.synchronize(),
            ];
            for error in safe.map(Result::unwrap_err).into_iter().chain([raw]) {
                println!("{error:#}");
                assert_eq!(error.kind(), ErrorKind::Unavailable);
                assert_says(&error, "is a fork");
            }
            Ok(())
        });
        handles.verify()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_forked_child_drops_handles_in_silence_and_the_parent_keeps_them() {
    leak_free(|| {
        let mut handles = Some(Handles::on(&stream())?);
        in_a_fork(|| {
            drop(handles.take());
            let warnings = take_warnings();
            assert!(warnings.is_empty(), "{warnings:#?}");
            Ok(())
        });
        handles.unwrap().verify()
    });
}
