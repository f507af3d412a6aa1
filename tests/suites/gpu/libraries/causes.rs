//! What lies behind the statuses of cuFFT and cuBLAS, and what does not.

use std::ptr;

use cuda_check::fft::{C2C, Plan};
use cuda_check::sys::cublas::{self, cublasOperation_t, cublasStatus_t};
use cuda_check::sys::cufft::{self, cufftResult, cufftType};
use cuda_check::sys::{cudart, driver};
use cuda_check::{
    Device, DeviceBuffer, Error, ErrorKind, Event, Module, Result, Stream, blas, check, check_sync,
};

use crate::runtime::faults::notice;
use crate::support::{
    Fault, Gate, Handles, assert_caused_by, assert_harmless, assert_says, device, each, for_all,
    isolated, leak_free, rows, stream, with_the_whole_gpu,
};

#[test]
#[ignore = "needs a GPU"]
fn an_fft_names_each_fault() {
    each(Fault::KINDS.len(), |kind| {
        let stream = stream();
        let mut handles = Handles::on(&stream)?;
        let error = notice(kind, &stream, || handles.fft())?;
        assert!(error.status::<cufftResult>().is_some());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_gemm_names_each_fault() {
    each(Fault::KINDS.len(), |kind| {
        let stream = stream();
        let mut handles = Handles::on(&stream)?;
        let error = notice(kind, &stream, || handles.gemm())?;
        assert!(error.status::<cublasStatus_t>().is_some());
        Ok(())
    });
}

/// What starting each library fails with.
fn failures_to_start(stream: &Stream) -> [Error; 2] {
    let blas = blas::Handle::new(stream).unwrap_err();
    let fft = Plan::<C2C<f32>>::new(stream, &[1 << 20], 8).unwrap_err();
    println!("{blas:#}\n{fft:#}");
    assert!(blas.status::<cublasStatus_t>().is_some());
    assert!(fft.status::<cufftResult>().is_some());
    [blas, fft]
}

#[test]
#[ignore = "needs a GPU"]
fn libraries_that_cannot_start_after_a_fault_name_it() {
    isolated(|| {
        let (stream, fault) = (stream(), Fault::bad_address());
        fault.launch(&stream)?;
        stream.synchronize().unwrap_err();
        for error in failures_to_start(&stream) {
            assert_caused_by(&error, fault.status);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn libraries_that_cannot_start_on_a_full_gpu_give_the_free_memory() {
    with_the_whole_gpu(|| {
        let (stream, mut blocks) = (stream(), Vec::new());
        device().set_current()?;
        for bytes in (20..38).rev().map(|bits| 1 << bits) {
            let mut block = ptr::null_mut();
            // SAFETY: `block` is valid for a write.
            while unsafe { check!(cudart::cudaMalloc(&mut block, bytes)) }.is_ok() {
                blocks.push(block);
            }
        }
        for error in failures_to_start(&stream) {
            assert_harmless(&error);
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
            assert_says(&error, "MiB free on device");
            assert_eq!(rows(&error, "help").len(), 1);
        }
        for block in blocks {
            // SAFETY: each block is freed once.
            unsafe { check!(cudart::cudaFree(block)) }?;
        }
        Handles::on(&stream)?.verify()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_plan_whose_work_area_does_not_fit_is_out_of_memory() {
    leak_free(|| {
        let error = Plan::<C2C<f64>>::new(&stream(), &[1 << 20], 1 << 16).unwrap_err();
        println!("{error:#}");
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_says(&error, "needs a work area of");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn twenty_harmless_failures_invent_no_fault_and_the_program_goes_on() {
    leak_free(|| {
        let (stream, held, event) = (stream(), stream(), Event::new(device())?);
        device().set_current()?;
        let mut handles = Handles::on(&stream)?;
        let (blas, add) = (handles.blas.as_raw(), handles.add.as_raw());
        let (x, y) = (handles.factor.as_raw(), handles.product.as_raw());
        let (op, c2c, raw) = (
            cublasOperation_t::CUBLAS_OP_N,
            cufftType::CUFFT_C2C,
            stream.as_raw(),
        );
        let mut zeros = [0_u64; 3];
        let mut arguments = zeros.each_mut().map(|zero| ptr::from_mut(zero).cast());
        let (arguments, null) = (arguments.as_mut_ptr(), ptr::null_mut());
        let unfinished = |poll: &dyn Fn() -> Result<()>| {
            let _gate = Gate::close(&held);
            event.record(&held)?;
            poll()
        };
        // SAFETY: every pointer that is written through is valid, and CUDA refuses each call.
        let failures: [&dyn Fn() -> Result<()>; 20] = unsafe {
            [
                &|| check!(cudart::cudaSetDevice(100)),
                &|| check!(cudart::cudaMalloc(&mut ptr::null_mut(), 1 << 50)),
                &|| check!(cudart::cudaFree(ptr::without_provenance_mut(4096))),
                &|| check!(cudart::cudaMemsetAsync(y.cast(), 0, 1 << 40, raw)),
                &|| check!(cudart::cudaStreamCreateWithFlags(&mut ptr::null_mut(), 99)),
                &|| check!(cudart::cudaHostUnregister(ptr::from_mut(&mut 0_u64).cast())),
                &|| unfinished(&|| check!(cudart::cudaStreamQuery(held.as_raw()))),
                &|| unfinished(&|| check!(driver::cuEventQuery(event.as_raw()))),
                &|| {
                    check!(driver::cuLaunchKernel(
                        add, 1, 1, 1, 2048, 1, 1, 0, raw, arguments, null
                    ))
                },
                &|| {
                    check!(driver::cuLaunchKernel(
                        add, 0, 1, 1, 1, 1, 1, 0, raw, arguments, null
                    ))
                },
                &|| {
                    check!(driver::cuLaunchKernel(
                        add,
                        1,
                        1,
                        1,
                        1,
                        1,
                        1,
                        1 << 20,
                        raw,
                        arguments,
                        null
                    ))
                },
                &|| Device::new(100).map(drop),
                &|| DeviceBuffer::<u8>::zeroed(&stream, 1 << 50).map(drop),
                &|| Module::from_ptx(device(), ".version 7.0 nonsense").map(drop),
                &|| Event::new(device())?.elapsed_since(&event).map(drop),
                &|| check!(cufft::cufftPlan1d(&mut 0, -1, c2c, 1)),
                &|| {
                    check!(cufft::cufftExecC2C(
                        12345,
                        y.cast(),
                        y.cast(),
                        cufft::CUFFT_FORWARD
                    ))
                },
                &|| Plan::<C2C<f64>>::new(&stream, &[1 << 20], 1 << 20).map(drop),
                &|| {
                    check!(cublas::cublasSgemm(
                        blas, op, op, 8, 8, 8, &1.0, x, 1, x, 8, &0.0, y, 8
                    ))
                },
                &|| check!(cublas::cublasSscal(ptr::null_mut(), 1, &1.0, y, 1)),
            ]
        };
        for_all(0..failures.len(), |&index| {
            let error = failures[index]().unwrap_err();
            println!("{:?}: {error:#}", error.kind());
            assert_harmless(&error);
            check_sync!()?;
            handles.verify()
        });
        Ok(())
    });
}
