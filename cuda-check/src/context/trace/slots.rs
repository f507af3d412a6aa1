//! Host memory that the GPU writes markers into.
//!
//! It is our own and is never freed, so it stays readable after a fault and after a reset, and no
//! late marker can land in somebody else's memory.

use std::alloc::{Layout, alloc_zeroed};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use cuda_check_sys::driver::{self, CUdeviceptr, CUstream};

use crate::context::{Relaxed, ask};

/// Streams of one context that can have unfinished traced work at once.
const SLOTS: usize = 1024;

/// One stream's slot, on a cache line of its own.
#[repr(C, align(64))]
pub(super) struct Slot(AtomicU32);

/// One context's slots. The size and alignment are those of the largest page that CUDA's
/// platforms use, since the driver registers whole pages and none of them twice.
#[repr(C, align(65536))]
pub(super) struct Slots([Slot; SLOTS]);

impl Slots {
    pub(super) fn allocate() -> Option<&'static Self> {
        // SAFETY: the layout is not empty, zero is a valid `AtomicU32`, and the memory is never
        // freed.
        unsafe { alloc_zeroed(Layout::new::<Self>()).cast::<Self>().as_ref() }
    }

    pub(super) fn get(&self, index: usize) -> Option<&Slot> {
        self.0.get(index)
    }

    /// Where the current context sees `slot`. The slots are registered with it if need be.
    pub(super) fn address_of(&'static self, slot: &Slot) -> Option<CUdeviceptr> {
        self.look_up(slot).or_else(|| {
            // If this fails because another thread was quicker, the address is there all the same.
            self.register();
            self.look_up(slot)
        })
    }

    fn look_up(&self, slot: &Slot) -> Option<CUdeviceptr> {
        let mut base = 0;
        // SAFETY: `base` is valid for a write, and the driver only looks the host address up.
        unsafe {
            ask!(driver::cuMemHostGetDevicePointer(
                &mut base,
                self.as_ptr(),
                0
            ))
        }
        .ok()?;
        let offset = ptr::from_ref(slot).addr() - ptr::from_ref(self).addr();
        base.checked_add(offset as CUdeviceptr)
    }

    /// Registers the slots with the current context, which lasts until it is reset or destroyed.
    fn register(&'static self) {
        let _relaxed = Relaxed::new();
        let (bytes, flags) = (size_of::<Self>(), driver::CU_MEMHOSTREGISTER_DEVICEMAP);
        // SAFETY: the memory lives for ever and holds only atomics, which others may write to.
        let _ = unsafe { ask!(driver::cuMemHostRegister(self.as_ptr(), bytes, flags)) };
    }

    fn as_ptr(&self) -> *mut std::ffi::c_void {
        ptr::from_ref(self).cast_mut().cast()
    }
}

impl Slot {
    /// The number in the last marker that landed.
    pub(super) fn read(&self) -> u32 {
        self.0.load(Ordering::Acquire)
    }
}

/// Queues a marker that writes `number` to the slot at `address`.
///
/// # Safety
///
/// The stream is alive, and the address is a slot's.
pub(super) unsafe fn queue_marker(stream: CUstream, address: CUdeviceptr, number: u32) -> bool {
    // With `NO_MEMORY_BARRIER` the write can overtake a fault, and blame the wrong operation.
    let flags = 0;
    // SAFETY: the caller's promise. The driver refuses the address once the registration has ended.
    unsafe { ask!(driver::cuStreamWriteValue32(stream, address, number, flags)) }.is_ok()
}
