//! The safe handles' operations. The times are the host's; queued work ends between batches.

use std::cell::RefCell;

use cuda_check::blas::{Handle, Matrix, MatrixMut};
use cuda_check::fft::{C2C, Plan};
use cuda_check::sys::cufft::CUFFT_FORWARD;
use cuda_check::{Complex, DeviceBuffer};
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::cufft::sys::{cufftType, float2};
use cudarc::cufft::{CudaFft, FftDirection};

use crate::bare::ok;
use crate::timing::{Contender, compare};
use crate::{Result, Setup};

pub fn allocate(
    Setup {
        stream, peer, c, ..
    }: &Setup,
) -> Result {
    const BYTES: usize = 1 << 20;
    let raw = stream.as_raw();
    let contenders = &mut [
        // SAFETY: the allocation is set and freed on its stream.
        Contender::of("bare", || unsafe {
            let mut address = 0;
            ok((c.cuMemAllocAsync)(&mut address, BYTES, raw));
            ok((c.cuMemsetD8Async)(address, 0, BYTES, raw));
            ok((c.cuMemFreeAsync)(address, raw));
        }),
        // SAFETY: as above, and the thread's capture mode is put back.
        Contender::of("bare, with the queries", || unsafe {
            let (mut address, mut relaxed) = (0, 2);
            c.queries(raw);
            ok((c.cuMemAllocAsync)(&mut address, BYTES, raw));
            ok((c.cuMemsetD8Async)(address, 0, BYTES, raw));
            c.queries(raw);
            ok((c.cuThreadExchangeStreamCaptureMode)(&mut relaxed));
            ok((c.cuMemFreeAsync)(address, raw));
            ok((c.cuThreadExchangeStreamCaptureMode)(&mut relaxed));
        }),
        Contender::of("DeviceBuffer::zeroed", || {
            drop(DeviceBuffer::<u8>::zeroed(stream, BYTES).unwrap())
        }),
        Contender::of("cudarc", || drop(peer.alloc_zeros::<u8>(BYTES).unwrap())),
    ];
    // An empty pool gives its memory back at each wait, and getting it again would swamp the rest.
    let _keeps_the_pool = DeviceBuffer::<u8>::zeroed(stream, 1)?;
    compare(
        "1 MiB allocated, zeroed and dropped",
        501,
        200,
        || stream.synchronize().unwrap(),
        contenders,
    );
    Ok(())
}

pub fn gemm(
    Setup {
        stream, peer, c, ..
    }: &Setup,
) -> Result {
    const N: usize = 64;
    let (blas, peer_blas) = (Handle::new(stream)?, CudaBlas::new(peer.clone())?);
    let (a, mut product) = (
        DeviceBuffer::<f32>::zeroed(stream, N * N)?,
        DeviceBuffer::zeroed(stream, N * N)?,
    );
    let (peer_a, mut peer_product) = (peer.alloc_zeros::<f32>(N * N)?, peer.alloc_zeros(N * N)?);
    let (handle, raw_a, raw_product, n) = (blas.as_raw(), a.as_raw(), product.as_raw(), N as i32);
    let config = GemmConfig {
        transa: CUBLAS_OP_N,
        transb: CUBLAS_OP_N,
        m: n,
        n,
        k: n,
        alpha: 1.0,
        lda: n,
        ldb: n,
        beta: 0.0,
        ldc: n,
    };
    // SAFETY: each buffer holds an N by N matrix, on the handles' stream.
    let contenders = unsafe {
        &mut [
            Contender::of("bare", || {
                ok((c.cublasSgemm_v2)(
                    handle,
                    0,
                    0,
                    n,
                    n,
                    n,
                    &1.0,
                    raw_a,
                    n,
                    raw_a,
                    n,
                    &0.0,
                    raw_product,
                    n,
                ))
            }),
            Contender::of("Handle::gemm", || {
                blas.gemm(
                    1.0,
                    Matrix::new(&a, N, N),
                    Matrix::new(&a, N, N),
                    0.0,
                    MatrixMut::new(&mut product, N, N),
                )
                .unwrap();
            }),
            Contender::of("cudarc", || {
                peer_blas
                    .gemm(config, &peer_a, &peer_a, &mut peer_product)
                    .unwrap()
            }),
        ]
    };
    compare(
        "64x64 sgemm",
        501,
        100,
        || stream.synchronize().unwrap(),
        contenders,
    );
    Ok(())
}

pub fn fft(
    Setup {
        stream, peer, c, ..
    }: &Setup,
) -> Result {
    const N: usize = 1024;
    let mut plan = Plan::<C2C<f32>>::new(stream, &[N], 1)?;
    let peer_plan = CudaFft::plan_1d(N as i32, cufftType::CUFFT_C2C, 1, peer.clone())?;
    let (input, mut output) = (
        DeviceBuffer::<Complex<f32>>::zeroed(stream, N)?,
        DeviceBuffer::<Complex<f32>>::zeroed(stream, N)?,
    );
    let (mut peer_input, mut peer_output) = (
        peer.alloc_zeros::<float2>(N)?,
        peer.alloc_zeros::<float2>(N)?,
    );
    let (handle, from, to) = (plan.as_raw(), input.as_raw().cast(), output.as_raw().cast());
    let contenders = &mut [
        Contender::of("bare", || {
            // SAFETY: both buffers have the plan's length, on its stream.
            ok(unsafe { (c.cufftExecC2C)(handle, from, to, CUFFT_FORWARD) })
        }),
        // SAFETY: as above.
        Contender::of("bare, with the queries", || unsafe {
            c.queries(stream.as_raw());
            ok((c.cufftExecC2C)(handle, from, to, CUFFT_FORWARD));
        }),
        Contender::of("Plan::forward", || {
            plan.forward(&input, &mut output).unwrap()
        }),
        Contender::of("cudarc", || {
            peer_plan
                .exec_c2c(&mut peer_input, &mut peer_output, FftDirection::Forward)
                .unwrap()
        }),
    ];
    compare(
        "1,024-point FFT",
        501,
        200,
        || stream.synchronize().unwrap(),
        contenders,
    );
    Ok(())
}

/// A copy with the host is timed to its end, for every contender.
pub fn copy(
    Setup {
        stream, peer, c, ..
    }: &Setup,
) -> Result {
    let (raw, wait) = (stream.as_raw(), || stream.synchronize().unwrap());
    for (size, bytes, rounds, count) in
        [("4 KiB", 4 << 10, 501, 100), ("256 MiB", 256 << 20, 21, 1)]
    {
        let host = RefCell::new(vec![1_u8; bytes]);
        let (mut a, mut b) = (
            DeviceBuffer::<u8>::zeroed(stream, bytes)?,
            DeviceBuffer::<u8>::zeroed(stream, bytes)?,
        );
        let (mut peer_a, mut peer_b) = (
            peer.alloc_zeros::<u8>(bytes)?,
            peer.alloc_zeros::<u8>(bytes)?,
        );
        let (raw_a, raw_b) = (a.as_raw() as u64, b.as_raw() as u64);
        // SAFETY: every side has `bytes` bytes, and each copy with the host is waited for.
        unsafe {
            let title = format!("{size} to the device");
            compare(
                &title,
                rounds,
                count,
                wait,
                &mut [
                    Contender::of("bare", || {
                        ok((c.cuMemcpyHtoDAsync_v2)(
                            raw_a,
                            host.borrow().as_ptr().cast(),
                            bytes,
                            raw,
                        ));
                        ok((c.cuStreamSynchronize)(raw));
                    }),
                    Contender::of("copy_from_host", || {
                        a.copy_from_host(&host.borrow()).unwrap()
                    }),
                    Contender::of("cudarc", || {
                        peer.memcpy_htod(&*host.borrow(), &mut peer_a)
                            .and_then(|()| peer.synchronize())
                            .unwrap()
                    }),
                ],
            );
            let title = format!("{size} to the host");
            compare(
                &title,
                rounds,
                count,
                wait,
                &mut [
                    Contender::of("bare", || {
                        ok((c.cuMemcpyDtoHAsync_v2)(
                            host.borrow_mut().as_mut_ptr().cast(),
                            raw_a,
                            bytes,
                            raw,
                        ));
                        ok((c.cuStreamSynchronize)(raw));
                    }),
                    Contender::of("copy_to_host", || {
                        a.copy_to_host(&mut host.borrow_mut()).unwrap()
                    }),
                    Contender::of("cudarc", || {
                        peer.memcpy_dtoh(&peer_a, &mut *host.borrow_mut())
                            .and_then(|()| peer.synchronize())
                            .unwrap()
                    }),
                ],
            );
            let title = format!("{size} on the device");
            compare(
                &title,
                501,
                count.max(10),
                wait,
                &mut [
                    Contender::of("bare", || {
                        ok((c.cuMemcpyDtoDAsync_v2)(raw_b, raw_a, bytes, raw))
                    }),
                    Contender::of("bare, with the queries", || {
                        c.queries(raw);
                        ok((c.cuMemcpyDtoDAsync_v2)(raw_b, raw_a, bytes, raw));
                    }),
                    Contender::of("copy_from", || b.copy_from(&a).unwrap()),
                    Contender::of("cudarc", || peer.memcpy_dtod(&peer_a, &mut peer_b).unwrap()),
                ],
            );
        }
    }
    Ok(())
}
