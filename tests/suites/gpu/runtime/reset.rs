//! Going on after a device has been reset.

use std::ptr;

use cuda_check::sys::cudart;
use cuda_check::{DeviceBuffer, Mode, Result, check, set_mode};

use crate::support::{
    Fault, ONE_THREAD, assert_caused_by, assert_nothing_is_left, device, each, isolated, kernel,
    pool_bytes_in_use, stream,
};

const RESETS: [fn() -> Result<()>; 2] = [
    // SAFETY: the tests keep nothing across a reset.
    || unsafe { device().reset() },
    // SAFETY: as above.
    || unsafe { check!(cudart::cudaDeviceReset()) },
];

fn use_handles() -> Result<()> {
    let stream = stream();
    let mut word = DeviceBuffer::from_host(&stream, &[1_u32])?;
    // SAFETY: the count is the buffer's length.
    unsafe { kernel("add").launch(&stream, ONE_THREAD, (&mut word, 2_u32, 1_u32)) }?;
    assert_eq!(word.to_vec()?, [3]);
    Ok(())
}

fn use_the_runtime() -> Result<()> {
    let mut memory = ptr::null_mut();
    // SAFETY: `memory` is valid for a write, and then holds 64 bytes until it is freed.
    unsafe {
        check!(cudart::cudaMalloc(&mut memory, 64))?;
        check!(cudart::cudaMemset(memory, 0, 64))?;
        check!(cudart::cudaFree(memory))
    }
}

#[test]
#[ignore = "needs a GPU"]
fn handles_and_the_runtime_work_after_either_reset_whichever_comes_first() {
    each(4, |case| {
        let mut users = [use_handles, use_the_runtime];
        users.rotate_left(case / 2);
        device().set_current()?;
        users.iter().try_for_each(|user| user())?;
        RESETS[case % 2]()?;
        users.iter().try_for_each(|user| user())?;
        assert_nothing_is_left()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn tracing_works_again_after_either_reset() {
    each(4, |case| {
        set_mode([Mode::Trace, "trace:4".parse()?][case / 2]);
        device().set_current()?;
        use_handles()?;
        let _ = DeviceBuffer::<u8>::zeroed(&stream(), 1)?;
        RESETS[case % 2]()?;

        let (stream, fault) = (stream(), Fault::bad_address());
        let mut buffer = DeviceBuffer::zeroed(&stream, 1)?;
        (0..7).try_for_each(|value| buffer.fill(value))?;
        fault.assert_traced(&stream);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_reset_does_not_hide_that_the_context_was_lost() {
    isolated(|| {
        {
            let (stream, fault) = (stream(), Fault::bad_address());
            fault.launch(&stream)?;
            assert_caused_by(&stream.synchronize().unwrap_err(), fault.status);
        }
        RESETS[0]()?;
        let error = cuda_check::Stream::new(device()).unwrap_err();
        println!("{error:#}");
        assert!(error.is_sticky(), "{error:#}");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_memory_of_a_live_buffer_outlives_a_reset_and_that_of_a_dropped_one_does_not() {
    isolated(|| {
        let stream = stream();
        let kept = DeviceBuffer::from_host(&stream, &[7_u8; 1 << 20])?.into_raw();
        drop((DeviceBuffer::<u8>::zeroed(&stream, 4 << 20)?, stream));
        RESETS[0]()?;
        assert_eq!(pool_bytes_in_use()?, 1 << 20);
        // SAFETY: it is a pool's memory, which has just been shown to be there still.
        let buffer = unsafe { DeviceBuffer::from_raw(kept, 1 << 20, &crate::support::stream()) };
        assert_eq!(buffer.to_vec()?, [7; 1 << 20]);
        drop(buffer);
        assert_nothing_is_left()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_wait_after_a_raw_reset_does_not_ask_the_streams_that_it_destroyed() {
    each(2, |case| {
        device().set_current()?;
        std::mem::forget([(); 64].map(|()| stream()));
        RESETS[1]()?;
        if case == 1 {
            use_the_runtime()?;
        }
        device().synchronize()?;
        use_handles()
    });
}
