//! Devices, streams, events and timing.

use std::time::{Duration, Instant};
use std::{ptr, thread};

use cuda_check::sys::cudart::{self, cudaDeviceAttr};
use cuda_check::sys::driver;
use cuda_check::{Device, DeviceBuffer, ErrorKind, Event, Stopwatch, Stream, check, check_ready};

use crate::support::{Gate, assert_harmless, device, leak_free, stream};

#[test]
#[ignore = "needs a GPU"]
fn a_device_agrees_with_the_runtime() {
    leak_free(|| {
        let device = device();
        assert_eq!(cuda_check::probe()?.device_count(), Device::count()?);
        assert_harmless(&Device::new(Device::count()?).unwrap_err());
        device.set_current()?;
        assert_eq!(Device::current()?, device);
        assert_eq!(Device::from_raw(device.into_raw())?, device);

        let ((major, minor), limits) = (device.capability()?, device.launch_limits()?);
        for (attribute, ours) in [
            (cudaDeviceAttr::cudaDevAttrComputeCapabilityMajor, major),
            (cudaDeviceAttr::cudaDevAttrComputeCapabilityMinor, minor),
            (cudaDeviceAttr::cudaDevAttrMaxGridDimY, limits.grid[1]),
            (cudaDeviceAttr::cudaDevAttrMaxBlockDimZ, limits.block[2]),
            (
                cudaDeviceAttr::cudaDevAttrMaxSharedMemoryPerBlock,
                limits.shared_bytes,
            ),
        ] {
            let (mut theirs, ordinal) = (0, device.as_raw());
            // SAFETY: `theirs` is valid for a write.
            unsafe {
                check!(cudart::cudaDeviceGetAttribute(
                    &mut theirs,
                    attribute,
                    ordinal
                ))
            }?;
            assert_eq!(ours, theirs as u32, "{attribute:?}");
        }

        let (memory, mut free, mut total) = (device.memory_info()?, 0, 0);
        // SAFETY: both are valid for a write.
        unsafe { check!(cudart::cudaMemGetInfo(&mut free, &mut total)) }?;
        assert_eq!([memory.total, device.total_memory()?], [total; 2]);
        assert!((1..total).contains(&memory.free));
        let runtime = cudart::LIBRARY.load()?.version().unwrap();
        println!(
            "{} {major}.{minor}, cudart {runtime}: {memory}",
            device.name()?
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn polls_tell_unfinished_work_from_finished() {
    leak_free(|| {
        let (stream, follower) = (stream(), stream());
        let (start, end) = (Event::new(device())?, Event::new(device())?);
        assert!(end.is_done()?);
        start.record(&stream)?;
        let gate = Gate::close(&stream);
        end.record(&stream)?;
        follower.wait_for(&end)?;
        // SAFETY: the stream is alive.
        let raw = || unsafe { check_ready!(cudart::cudaStreamQuery(stream.as_raw())) };
        let polls =
            || [stream.is_done(), end.is_done(), follower.is_done(), raw()].map(Result::unwrap);
        assert_eq!(polls(), [false; 4]);
        assert_eq!(
            end.elapsed_since(&start).unwrap_err().kind(),
            ErrorKind::NotReady
        );
        drop(gate);
        follower.synchronize()?;
        assert_eq!(polls(), [true; 4]);
        assert!(end.elapsed_since(&start)? > Duration::ZERO);
        assert_eq!(
            start.elapsed_since(&end).unwrap_err().kind(),
            ErrorKind::InvalidArgument
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_stopwatch_waits_for_the_work_that_it_times() {
    leak_free(|| {
        let (stream, held) = (stream(), Duration::from_millis(100));
        for read in [Stopwatch::gpu_time, Stopwatch::wall_time] {
            let before = Instant::now();
            let stopwatch = Stopwatch::start(&stream)?;
            stream.synchronize()?;
            let gate = Gate::close(&stream);
            thread::spawn(move || {
                thread::sleep(held);
                drop(gate);
            });
            let time = read(&stopwatch)?;
            assert!((held..before.elapsed()).contains(&time), "{time:?}");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn streams_and_events_pass_to_and_from_the_runtime() {
    leak_free(|| {
        let (mut raw_stream, mut raw_event) = (ptr::null_mut(), ptr::null_mut());
        device().set_current()?;
        // SAFETY: each has one owner at a time, and outlives what is made on it.
        unsafe {
            check!(cudart::cudaStreamCreate(&mut raw_stream))?;
            check!(cudart::cudaEventCreate(&mut raw_event))?;
            let stream = Stream::from_raw(raw_stream)?;
            let event = Event::from_raw(raw_event, device())?;
            assert_eq!(stream.device(), device());
            assert_eq!(DeviceBuffer::from_host(&stream, &[8])?.to_vec()?, [8]);
            event.record(&stream)?;
            event.synchronize()?;
            check!(cudart::cudaEventDestroy(event.into_raw()))?;
            check!(cudart::cudaStreamDestroy(stream.into_raw()))
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_default_stream_serves_as_a_stream() {
    leak_free(|| {
        device().set_current()?;
        // SAFETY: the default streams are always valid.
        let [legacy, per_thread] = [ptr::null_mut(), cudart::cudaStreamPerThread]
            .map(|raw| unsafe { Stream::from_raw(raw) });
        assert_eq!(per_thread.unwrap_err().kind(), ErrorKind::InvalidArgument);
        let legacy = legacy?;
        assert_eq!(DeviceBuffer::from_host(&legacy, &[8])?.to_vec()?, [8]);
        legacy.close()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn handles_leave_the_callers_context_current() {
    leak_free(|| {
        let (mut own, mut current) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: both are valid for a write, and no handle is made in the new context.
        unsafe {
            check!(driver::cuCtxCreate(&mut own, 0, device().as_raw()))?;
            assert_eq!(DeviceBuffer::from_host(&stream(), &[8])?.to_vec()?, [8]);
            check!(driver::cuCtxGetCurrent(&mut current))?;
            assert_eq!(current, own);
            check!(driver::cuCtxDestroy(own))
        }
    });
}
