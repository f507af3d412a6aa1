//! Keeps a fork from catching another thread with a lock of the system's loader.
//!
//! glibc does not free the lock of `dl_iterate_phdr` in a child, whose first search would then wait
//! for ever. A child that is forked in the middle of a `dlopen` fares no better.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

/// Neither side waits longer for the other, which may be waiting for it in turn.
const PATIENCE: Duration = Duration::from_secs(1);

static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
/// The threads that have a [`ForkDelay`].
static BUSY: AtomicUsize = AtomicUsize::new(0);
/// The threads that are forking, or waiting to.
static FORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DELAYS: Cell<usize> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn pthread_atfork(
        before: extern "C" fn(),
        parent: extern "C" fn(),
        child: extern "C" fn(),
    ) -> c_int;
}

/// While it lives, a fork on another thread waits, for a second at most.
#[derive(Debug)]
pub struct ForkDelay(PhantomData<*const ()>);

impl ForkDelay {
    /// Lets any fork that is waiting go first.
    pub fn begin() -> Self {
        if !IS_REGISTERED.load(SeqCst) && !IS_REGISTERED.swap(true, SeqCst) {
            // SAFETY: the handlers are sound on any thread. glibc forgets them when it unloads this
            // code, and musl never unloads.
            unsafe { pthread_atfork(before_fork, in_parent, in_child) };
        }
        if DELAYS.replace(DELAYS.get() + 1) == 0 {
            // Each side counts itself before it looks at the other, so one of them sees the other.
            BUSY.fetch_add(1, SeqCst);
            wait_while(
                || FORKING.load(SeqCst) > 0,
                |pause| {
                    BUSY.fetch_sub(1, SeqCst);
                    thread::sleep(pause);
                    BUSY.fetch_add(1, SeqCst);
                },
            );
        }
        Self(PhantomData)
    }
}

impl Drop for ForkDelay {
    fn drop(&mut self) {
        if DELAYS.replace(DELAYS.get() - 1) == 1 {
            BUSY.fetch_sub(1, SeqCst);
        }
    }
}

fn wait_while(is_blocked: impl Fn() -> bool, sleep: impl Fn(Duration)) {
    let mut since = None;
    while is_blocked() && since.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
        sleep(Duration::from_micros(50));
    }
}

/// What this thread adds to [`BUSY`].
fn own_share() -> usize {
    usize::from(DELAYS.get() > 0)
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    wait_while(|| BUSY.load(SeqCst) > own_share(), thread::sleep);
}

extern "C" fn in_parent() {
    // A fork that began before the handlers were registered may not have been counted.
    let _ = FORKING.fetch_update(SeqCst, SeqCst, |forking| forking.checked_sub(1));
}

extern "C" fn in_child() {
    FORKING.store(0, SeqCst);
    BUSY.store(own_share(), SeqCst);
}
