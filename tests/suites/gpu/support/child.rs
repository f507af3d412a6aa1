//! Runs a test's body in child processes, with a time limit.

use std::process::Output;
use std::sync::{Mutex, PoisonError, RwLock};
use std::{env, mem, ptr};

use cuda_check::sys::cudart::{self, cudaMemPoolAttr};
use cuda_check::{Error, Result, check, check_last};
use cuda_check_tests::process;

use super::device;

/// Each process holds a context, which takes about half a gigabyte of device memory.
const PROCESSES_PER_TEST: usize = 6;

/// Held for writing by a test that fills the GPU, and for reading by the others.
static GPU: RwLock<()> = RwLock::new(());

static WARNINGS: Mutex<Vec<Error>> = Mutex::new(Vec::new());

/// Runs `body(case)` for each case in `0..cases`, each in a process of its own.
pub fn each(cases: usize, body: impl FnOnce(usize) -> Result<()>) {
    let _shared = GPU.read().unwrap_or_else(PoisonError::into_inner);
    process::concurrent_cases(cases, PROCESSES_PER_TEST, |case| in_child(|| body(case)));
}

/// Runs `body` in a process of its own.
pub fn isolated(body: impl FnOnce() -> Result<()>) {
    each(1, |_| body());
}

/// As [`isolated`], followed by [`assert_nothing_is_left`].
pub fn leak_free(body: impl FnOnce() -> Result<()>) {
    isolated(|| body().and_then(|()| assert_nothing_is_left()));
}

/// As [`isolated`], while no other test runs.
pub fn with_the_whole_gpu(body: impl FnOnce() -> Result<()>) {
    let _exclusive = GPU.write().unwrap_or_else(PoisonError::into_inner);
    process::isolated(|_| {}, || in_child(body));
}

/// As [`isolated`], but gives the parent the child's output to judge. The child gets `None`.
pub fn output_of(body: impl FnOnce() -> Result<()>) -> Option<Output> {
    let _shared = GPU.read().unwrap_or_else(PoisonError::into_inner);
    process::output_of(|_| {}, || in_child(body))
}

/// Checks that the context is sound and every buffer was freed. It then ends the context, which is
/// when compute-sanitizer looks for leaks, so every handle must be gone.
pub fn assert_nothing_is_left() -> Result<()> {
    let used = pool_bytes_in_use()?;
    // SAFETY: the test is over.
    unsafe { device().reset() }?;
    assert_eq!(used, 0, "bytes of device memory were not freed");
    Ok(())
}

/// What is allocated from the device's pool, once its work has ended without an error.
pub fn pool_bytes_in_use() -> Result<u64> {
    let device = device();
    device.set_current()?;
    device.synchronize()?;
    check_last!()?;
    let (mut pool, mut used) = (ptr::null_mut(), 0_u64);
    let (attribute, value) = (
        cudaMemPoolAttr::cudaMemPoolAttrUsedMemCurrent,
        &raw mut used,
    );
    // SAFETY: both are valid for a write, and the attribute has 64 bits.
    unsafe {
        check!(cudart::cudaDeviceGetDefaultMemPool(
            &mut pool,
            device.as_raw()
        ))?;
        check!(cudart::cudaMemPoolGetAttribute(
            pool,
            attribute,
            value.cast()
        ))?;
    }
    Ok(used)
}

/// What the warning hook has heard. A warning that no test takes fails that test.
pub fn take_warnings() -> Vec<Error> {
    mem::take(&mut WARNINGS.lock().unwrap())
}

fn in_child(body: impl FnOnce() -> Result<()>) {
    let seconds = env::var("CUDA_CHECK_TEST_SECONDS").map_or(300, |seconds| {
        seconds
            .parse()
            .expect("CUDA_CHECK_TEST_SECONDS is a whole number")
    });
    process::limit_time(seconds);
    cuda_check::set_warning_hook(|error| WARNINGS.lock().unwrap().push(error.clone()));
    if let Ok(expected) = env::var("CUDA_CHECK_TEST_RUNTIME") {
        let loaded = cudart::LIBRARY.load().unwrap().version().unwrap();
        assert_eq!(loaded.to_string(), expected, "another runtime was loaded");
    }
    body().unwrap();
    let warnings = take_warnings();
    assert!(warnings.is_empty(), "unexpected warnings: {warnings:#?}");
}
