//! Faults that the runtime or the driver notices.

use std::{ptr, thread};

use cuda_check::sys::cudart;
use cuda_check::sys::driver::{self, CUresult};
use cuda_check::{
    Device, DeviceBuffer, Error, Mode, Module, PinnedBuffer, Result, Stream, check, set_mode,
};

use crate::support::{
    Fault, KERNELS, ONE_THREAD, UNMAPPED, assert_caused_by, assert_harmless, assert_says, device,
    each, isolated, stream, suspects,
};

/// Launches the fault of this kind, then repeats `call` until it fails, and checks that report.
pub fn notice(kind: usize, stream: &Stream, mut call: impl FnMut() -> Result<()>) -> Result<Error> {
    let fault = Fault::of_kind(kind);
    call()?;
    fault.launch(stream)?;
    let error = loop {
        if let Err(error) = call() {
            break error;
        }
    };
    println!("{}: {error:#}", fault.kernel.name());
    assert_caused_by(&error, fault.status);
    assert_says(&error, "probably innocent");
    assert_says(&error, "CUDA_CHECK_MODE=trace");
    assert!(!format!("{error:#}").contains("first seen"));
    Ok(error)
}

#[test]
#[ignore = "needs a GPU"]
fn a_runtime_call_names_each_fault() {
    each(Fault::KINDS.len(), |kind| {
        device().set_current()?;
        // SAFETY: the function takes no argument.
        let error = notice(kind, &stream(), || unsafe {
            check!(cudart::cudaDeviceSynchronize())
        })?;
        assert_eq!(error.status(), Some(Fault::KINDS[kind].1));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_driver_call_names_each_fault() {
    each(Fault::KINDS.len(), |kind| {
        let stream = stream();
        let error = notice(kind, &stream, || stream.synchronize())?;
        assert_eq!(error.status(), Some(CUresult(Fault::KINDS[kind].1.0)));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn later_errors_on_other_threads_point_to_the_first() {
    isolated(|| {
        let (stream, fault) = (stream(), Fault::bad_address());
        fault.launch(&stream)?;
        let first = stream.synchronize().unwrap_err().location().unwrap();
        let calls: [fn() -> Result<()>; 3] = [
            || Stream::new(device()).map(drop),
            || PinnedBuffer::<u8>::zeroed(device(), 1).map(drop),
            // SAFETY: the pointer is valid for a write.
            || unsafe {
                check!(cudart::cudaSetDevice(device().as_raw()))?;
                check!(cudart::cudaMalloc(&mut ptr::null_mut(), 1))
            },
        ];
        for later in calls.map(thread::spawn) {
            let error = later.join().unwrap().unwrap_err();
            println!("{error:#}");
            assert_caused_by(&error, fault.status);
            assert_says(
                &error,
                &format!("first seen by cuStreamSynchronize at {first}"),
            );
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_raw_call_on_a_new_thread_names_the_fault() {
    isolated(|| {
        // A new thread's runtime calls go to device 0.
        let device = Device::new(0)?;
        let (stream, add) = (
            Stream::new(device)?,
            Module::from_ptx(device, KERNELS)?.kernel("add")?,
        );
        // SAFETY: the kernel is stopped before it changes any memory.
        unsafe { add.launch(&stream, ONE_THREAD, (UNMAPPED, 1_u32, 1_u32)) }?;
        let first = stream.synchronize().unwrap_err();
        // SAFETY: the pointer is valid for a write.
        let later =
            thread::spawn(|| unsafe { check!(cudart::cudaMalloc(&mut ptr::null_mut(), 1)) });
        let error = later.join().unwrap().unwrap_err();
        assert_says(&error, &format!("at {}.", first.location().unwrap()));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn another_context_is_called_lost_only_if_it_is() {
    isolated(|| {
        let (stream, fault, mut other) = (stream(), Fault::bad_address(), ptr::null_mut());
        // SAFETY: `other` is valid for a write.
        unsafe { check!(driver::cuCtxCreate(&mut other, 0, device().as_raw())) }?;
        fault.launch(&stream)?;
        assert_caused_by(&stream.synchronize().unwrap_err(), fault.status);
        // SAFETY: neither call can change anything.
        let (health, error) = unsafe {
            (
                driver::cuCtxSynchronize()?,
                check!(driver::cuMemAlloc(&mut 0, 1 << 50)).unwrap_err(),
            )
        };
        println!("the other context gives {health:?}");
        // Driver 580 ends all of the process's contexts on the device.
        match health {
            CUresult::CUDA_SUCCESS => assert_harmless(&error),
            _ => assert!(error.is_sticky(), "{error:#}"),
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_memory_stays_usable_after_a_fault() {
    isolated(|| {
        let (stream, fault) = (stream(), Fault::bad_address());
        let mut pinned = PinnedBuffer::from_slice(device(), &[7_u8; 1 << 16])?;
        let buffer = DeviceBuffer::from_host(&stream, &pinned)?;
        fault.launch(&stream)?;
        assert_caused_by(&buffer.copy_to_host(&mut pinned).unwrap_err(), fault.status);
        drop((buffer, stream, fault));
        assert_eq!(*pinned, [7; 1 << 16]);
        pinned.fill(8);
        assert_eq!(*std::hint::black_box(&*pinned), [8; 1 << 16]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn in_sync_mode_each_fault_comes_from_its_own_launch() {
    each(Fault::KINDS.len(), |kind| {
        set_mode(Mode::Sync);
        let (stream, fault) = (stream(), Fault::of_kind(kind));
        let _earlier = DeviceBuffer::<u8>::zeroed(&stream, 1)?;
        let (result, line) = (fault.launch(&stream), line!());
        let error = result.unwrap_err();
        assert_caused_by(&error, fault.status);
        assert_eq!(error.location().map(|at| at.line()), Some(line));
        assert_says(&error, "while waiting for this call's work");
        let (name, at) = (fault.kernel.name(), error.location().unwrap());
        assert_eq!(
            suspects(&error),
            [format!(
                "kernel {name}, grid (1, 1, 1), block (1, 1, 1), launched at {at}"
            )]
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_trace_admits_that_untraced_work_faulted() {
    isolated(|| {
        let (stream, fault) = (stream(), Fault::bad_address());
        set_mode(Mode::Trace);
        let _traced = DeviceBuffer::<u8>::zeroed(&stream, 1)?;
        set_mode(Mode::Fast);
        fault.launch(&stream)?;
        assert_says(
            &stream.synchronize().unwrap_err(),
            "every traced operation had finished",
        );
        Ok(())
    });
}
