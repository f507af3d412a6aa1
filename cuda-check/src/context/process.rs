//! This process: which of its threads are inside a library, and what a fork does to that.
//!
//! A forked child gets its parent's memory, but none of the other threads, and cannot use the
//! parent's contexts. [`in_child`] is the one place that learns of a fork: after it, no record is
//! of the current [`Process`].

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

/// The forks between the first process that ran this code and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// The threads that have an [`Inside`].
static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    // It has no destructor, so it stays accessible while the thread exits.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Tells a process from those that are forked from it, without a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Process(u32);

impl Process {
    pub(super) fn current() -> Self {
        watch_forks();
        Self(GENERATION.load(Ordering::Relaxed))
    }

    #[inline]
    pub(super) fn is_current(self) -> bool {
        self.0 == GENERATION.load(Ordering::Relaxed)
    }
}

#[cfg_attr(not(unix), allow(dead_code, reason = "there is no fork"))]
extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    THREADS_INSIDE.store(usize::from(DEPTH.get() > 0), Ordering::SeqCst);
}

/// Makes every later fork run [`in_child`].
pub(super) fn watch_forks() {
    #[cfg(unix)]
    {
        type Handler = Option<extern "C" fn()>;
        unsafe extern "C" {
            fn pthread_atfork(before: Handler, parent: Handler, child: Handler) -> std::ffi::c_int;
        }
        // Not a `Once`, which a child could inherit half done.
        static IS_WATCHING: std::sync::atomic::AtomicBool =
            std::sync::atomic::AtomicBool::new(false);
        if !IS_WATCHING.swap(true, Ordering::Relaxed) {
            // SAFETY: the handler only stores to atomics. The C library forgets it if it ever
            // unloads this code.
            unsafe { pthread_atfork(None, None, Some(in_child)) };
        }
    }
}

/// While it lives, this thread counts as being inside a library.
pub(super) struct Inside(PhantomData<*const ()>);

impl Inside {
    #[inline]
    pub(super) fn new() -> Self {
        if DEPTH.replace(DEPTH.get().wrapping_add(1)) == 0 {
            THREADS_INSIDE.fetch_add(1, Ordering::SeqCst);
        }
        Self(PhantomData)
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get().wrapping_sub(1)) == 1 {
            THREADS_INSIDE.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

pub(super) fn any_thread_is_inside() -> bool {
    THREADS_INSIDE.load(Ordering::SeqCst) > 0
}

/// Runs `wait`, which calls no library, without counting this thread as inside one.
pub(super) fn outside(wait: impl FnOnce()) {
    let share = usize::from(DEPTH.get() > 0);
    THREADS_INSIDE.fetch_sub(share, Ordering::SeqCst);
    wait();
    THREADS_INSIDE.fetch_add(share, Ordering::SeqCst);
}
