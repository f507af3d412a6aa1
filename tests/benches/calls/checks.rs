//! The check macros on raw calls.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::{Device, Stream, check, check_ready};

use crate::bare::ok;
use crate::launches::Spin;
use crate::timing::{Contender, compare, repeat};
use crate::{Result, Setup};

pub fn success(setup: &Setup) -> Result {
    let get_last_error = setup.c.cudaGetLastError;
    // SAFETY: the function takes no argument and has no precondition.
    let (bare, ours, peer) = unsafe {
        (
            move || ok(get_last_error()),
            || check!(cudart::cudaGetLastError()).unwrap(),
            || _ = cudarc::runtime::sys::cudaGetLastError(),
        )
    };
    let contenders = &mut [
        Contender::of("bare", bare),
        Contender::of("check!", ours),
        Contender::of("cudarc, unchecked", peer),
    ];
    compare("cudaGetLastError", 501, 20_000, || (), contenders);

    let device = setup.device;
    let contenders = &mut [
        Contender::new("bare", |count| on_threads(device, count, bare)),
        Contender::new("check!", |count| on_threads(device, count, ours)),
        Contender::new("cudarc, unchecked", |count| on_threads(device, count, peer)),
    ];
    compare(
        "cudaGetLastError on each of 16 threads",
        31,
        100_000,
        || (),
        contenders,
    );
    Ok(())
}

/// The mean time that 16 threads take, starting together.
fn on_threads(device: Device, count: u32, operation: impl Fn() + Sync) -> Duration {
    const THREADS: u32 = 16;
    let barrier = Barrier::new(THREADS as usize);
    let work = || {
        device.set_current().unwrap();
        barrier.wait();
        repeat(count, &operation)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum::<Duration>()
            / THREADS
    })
}

pub fn poll(setup: &Setup) -> Result {
    let busy = Stream::new(setup.device)?;
    Spin::load(setup)?.launch(&busy, Duration::from_secs(3));
    let (stream, query) = (busy.as_raw(), setup.c.cudaStreamQuery);
    // SAFETY: the stream outlives the contenders.
    let contenders = unsafe {
        &mut [
            Contender::of("bare", || {
                assert!(query(stream) == cudaError_t::cudaErrorNotReady.0)
            }),
            Contender::of("check_ready!", || {
                assert!(!check_ready!(cudart::cudaStreamQuery(stream)).unwrap())
            }),
        ]
    };
    compare(
        "cudaStreamQuery on unfinished work",
        201,
        1000,
        || (),
        contenders,
    );
    Ok(busy.synchronize()?)
}

pub fn failure_without_queries() {
    compare_failures("A failure built and dropped, with no CUDA loaded");
}

pub fn failure(_: &Setup) -> Result {
    compare_failures("A failure built and dropped, with its CUDA queries");
    Ok(())
}

fn compare_failures(title: &str) {
    let status = || black_box(cudaError_t::cudaErrorInvalidValue);
    let contenders = &mut [
        Contender::of("check!", || drop(black_box(check!(status()).unwrap_err()))),
        Contender::of("check! with a label", || {
            drop(black_box(
                check!(status(), "step {}", black_box(7)).unwrap_err(),
            ))
        }),
    ];
    compare(title, 101, 1000, || (), contenders);
}
