//! The stand-ins answer as the real libraries were measured to. Every other test relies on that.

use std::ptr;

use cuda_check::sys::cufft::{self, cufftType};
use cuda_check::sys::{cudart, driver};
use cuda_check_tests::simulator::Setup;

use crate::raw::{self, Queue, TOO_MUCH, code};
use crate::support::on_another_thread;

#[test]
fn a_failure_stays_as_the_last_error_until_it_is_read() {
    Setup::new().run(|_| {
        let queue = Queue::new();
        assert_eq!(code(raw::malloc(TOO_MUCH)), 2);
        assert_eq!(code(queue.fill(8)), 0);
        assert_eq!(code(queue.query()), 600);
        assert_eq!(on_another_thread(raw::last_error), 0);
        assert_eq!([raw::last_error(), raw::last_error()], [2, 0]);
    });
}

#[test]
fn a_fault_shows_late_and_each_library_has_its_own_answer() {
    Setup::new().run(|gpu| {
        let queue = Queue::new();
        gpu.fault_operation(0, 700);
        assert_eq!([code(queue.fill(8)), code(queue.fill(8))], [0, 0]);
        gpu.run();
        assert_eq!([code(raw::plan(8)), code(raw::blas_create())], [5, 1]);
        assert_eq!(raw::last_error(), 0);
        assert_eq!(code(queue.fill(8)), 700);
        assert_eq!([raw::last_error(), raw::last_error()], [700, 0]);
        // SAFETY: the output is valid for a write, and nothing of the context is used again.
        unsafe {
            assert_eq!(code(cudart::cudaGetDevice(&mut 0)), 0);
            assert_eq!(code(driver::cuInit(0)), 0);
            assert_eq!(code(cudart::cudaDeviceReset()), 0);
        }
        assert_eq!(code(raw::malloc(8)), 46);
    });
}

#[test]
fn a_wait_or_an_allocation_ruins_a_capture_even_from_another_thread() {
    Setup::new().run(|_| {
        let queue = Queue::new();
        let capture = |body: &(dyn Fn() -> raw::Returned + Sync)| {
            raw::capture(queue.stream, || _ = on_another_thread(body))
        };
        assert_eq!(capture(&|| queue.fill(8)), Ok(1));
        assert_eq!(capture(&|| queue.query()), Err(901));
        assert_eq!(capture(&|| raw::malloc(8)), Err(901));
        assert_eq!(capture(&raw::synchronize), Err(901));
    });
}

#[test]
fn leaks_double_frees_and_overruns_are_noticed() {
    Setup::new().run(|gpu| {
        let (memory, mut plan) = (raw::memory(64), 0);
        assert_eq!(gpu.leaks(), ["memory"]);
        // SAFETY: the stand-in checks every access, and makes none that is out of bounds.
        unsafe {
            assert_eq!(
                code(cufft::cufftPlan1d(&mut plan, 16, cufftType::CUFFT_C2C, 1)),
                0
            );
            assert_eq!(
                code(cufft::cufftExecC2C(plan, memory.cast(), memory.cast(), 1)),
                0
            );
            assert_eq!(code(cufft::cufftDestroy(plan)), 0);
            assert_eq!([0, 1].map(|_| code(cudart::cudaFree(memory))), [0, 1]);
            assert_eq!(code(cudart::cudaFree(ptr::null_mut())), 0);
        }
        let expected = [
            "work touched 128 bytes of 64",
            "memory released twice, or never made",
        ];
        assert_eq!(gpu.take_misuse(), expected);
        assert_eq!(gpu.leaks(), [""; 0]);
    });
}
