//! Handles that end in awkward places.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{ptr, thread};

use cuda_check::sys::{cudart, driver};
use cuda_check::{DeviceBuffer, Result, check, check_last};

use crate::support::{
    Fault, Handles, assert_caused_by, assert_says, device, isolated, leak_free, output_of, stream,
    take_warnings,
};

#[test]
#[ignore = "needs a GPU"]
fn handles_are_used_and_dropped_on_a_fresh_thread_that_keeps_no_context() {
    leak_free(|| {
        let mut handles = Handles::on(&stream())?;
        let elsewhere = thread::spawn(move || -> Result<()> {
            handles.verify()?;
            drop(handles);
            let mut current = ptr::null_mut();
            // SAFETY: `current` is valid for a write.
            unsafe { check!(driver::cuCtxGetCurrent(&mut current)) }?;
            assert!(current.is_null());
            Ok(())
        });
        elsewhere.join().unwrap()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_failed_free_goes_to_the_hook_and_not_to_the_next_call() {
    leak_free(|| {
        let (stream, mut memory) = (stream(), ptr::null_mut());
        device().set_current()?;
        // SAFETY: the buffer is never used, and the driver refuses the second free.
        unsafe {
            check!(cudart::cudaMalloc(&mut memory, 64))?;
            let buffer = DeviceBuffer::from_raw(memory.cast::<u8>(), 0, &stream);
            check!(cudart::cudaFree(memory))?;
            drop(buffer);
        }
        let [warning] = <[_; 1]>::try_from(take_warnings()).unwrap();
        println!("{warning:#}");
        assert_says(&warning, "dropping a device buffer");
        assert_eq!(warning.location().map(|at| at.file()), Some(file!()));
        check_last!()?;
        Handles::on(&stream)?.verify()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn unwinding_from_a_fault_drops_every_handle_in_silence() {
    isolated(|| {
        let (handles, fault) = (Handles::on(&stream())?, Fault::bad_address());
        let unwound = catch_unwind(AssertUnwindSafe(move || {
            let handles = handles;
            fault.launch(&handles.stream).unwrap();
            handles.stream.synchronize().unwrap();
        }));
        let message = unwound.unwrap_err().downcast::<String>().unwrap();
        assert!(message.contains("cause: cudaErrorIllegalAddress"));
        assert!(take_warnings().is_empty());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_that_only_drops_notice_is_reported_once() {
    isolated(|| {
        let (handles, fault) = (Handles::on(&stream())?, Fault::bad_address());
        let status = fault.status;
        fault.launch(&handles.stream)?;
        drop((fault, handles));
        let [warning] = <[_; 1]>::try_from(take_warnings()).unwrap();
        assert_caused_by(&warning, status);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn handles_that_are_dropped_at_exit_are_silent() {
    static KEPT: Mutex<Option<Handles>> = Mutex::new(None);
    extern "C" fn at_exit() {
        // SAFETY: both are valid for a write.
        let states = unsafe {
            (
                cudart::cudaGetDevice(&mut 0),
                driver::cuCtxGetCurrent(&mut ptr::null_mut()),
            )
        };
        drop(KEPT.lock().unwrap().take().unwrap());
        println!("{states:?}, warnings at exit: {:?}", take_warnings());
    }
    let output = output_of(|| {
        // SAFETY: the handler is sound at any time. Registered first, it runs after CUDA's own.
        assert_eq!(unsafe { libc::atexit(at_exit) }, 0);
        check_last!()?;
        *KEPT.lock().unwrap() = Some(Handles::on(&stream())?);
        Ok(())
    });
    let Some(output) = output else { return };
    let stdout = String::from_utf8_lossy(&output.stdout);
    println!("{stdout}");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    assert!(stdout.contains("warnings at exit: []"));
}
