//! Keeps a stream busy for as long as a test needs, without guessing at a duration.

use std::ffi::c_void;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use cuda_check::sys::cudart;
use cuda_check::{Stream, check};

/// Holds back a stream's later work until it is dropped.
pub struct Gate {
    _open_on_drop: Sender<()>,
}

impl Gate {
    /// Also makes the stream's device current.
    pub fn close(stream: &Stream) -> Self {
        unsafe extern "C" fn wait(receiver: *mut c_void) {
            // SAFETY: this is the box that `close` gave up, and the function runs once.
            let receiver = unsafe { Box::from_raw(receiver.cast::<Receiver<()>>()) };
            // A test that waits for the stream by mistake then fails, rather than hangs.
            let _ = receiver.recv_timeout(Duration::from_secs(20));
        }
        let (sender, receiver) = mpsc::channel::<()>();
        let receiver = Box::into_raw(Box::new(receiver)).cast();
        stream.device().set_current().unwrap();
        // SAFETY: the stream is alive, and `wait` does not call CUDA.
        unsafe {
            check!(cudart::cudaLaunchHostFunc(
                stream.as_raw(),
                Some(wait),
                receiver
            ))
        }
        .unwrap();
        Self {
            _open_on_drop: sender,
        }
    }
}
