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

pub fn success(Setup { device, c, .. }: &Setup) -> Result {
    // SAFETY: one function takes no argument, and the other's is valid for a write.
    unsafe {
        alone_and_on_threads(
            "cudaGetLastError",
            *device,
            || ok((c.cudaGetLastError)()),
            || check!(cudart::cudaGetLastError()).unwrap(),
            || _ = cudarc::runtime::sys::cudaGetLastError(),
        );
        // The runtime's own contention on the call above would hide any of ours.
        alone_and_on_threads(
            "cudaRuntimeGetVersion",
            *device,
            || ok((c.cudaRuntimeGetVersion)(&mut 0)),
            || check!(cudart::cudaRuntimeGetVersion(&mut 0)).unwrap(),
            || _ = cudarc::runtime::sys::cudaRuntimeGetVersion(&mut 0),
        );
    }
    Ok(())
}

fn alone_and_on_threads(
    title: &str,
    device: Device,
    bare: impl Fn() + Sync,
    ours: impl Fn() + Sync,
    peer: impl Fn() + Sync,
) {
    let contenders = &mut [
        Contender::of("bare", &bare),
        Contender::of("check!", &ours),
        Contender::of("cudarc, unchecked", &peer),
    ];
    compare(title, 501, 20_000, || (), contenders);
    let contenders = &mut [
        Contender::new("bare", |count| on_threads(device, count, &bare)),
        Contender::new("check!", |count| on_threads(device, count, &ours)),
        Contender::new("cudarc, unchecked", |count| {
            on_threads(device, count, &peer)
        }),
    ];
    compare(
        &format!("{title} on each of 16 threads"),
        31,
        20_000,
        || (),
        contenders,
    );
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
    // Unloading the module would wait for the kernel.
    let spin = Spin::load(setup)?;
    spin.launch(&busy, Duration::from_secs(3));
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
