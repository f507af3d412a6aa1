//! Keeps other threads out of CUDA's libraries while the process exits.
//!
//! `exit` runs the destructors of cudart, cuBLAS, cuFFT and the PTX compiler under the feet of any
//! thread that is inside them. So each such call takes a [`Pass`], and an exit handler of our own
//! stops giving passes and waits for those that are out. The driver guards itself, and answers 4.
//!
//! Handlers run newest first, and the libraries keep adding theirs: cuBLAS 13.0 adds 138 in the first
//! sgemm, and 30 in the first dgemm. Ours is therefore registered again, and last of all when `main`
//! returns or `check_or_exit!` exits. Any other exit, and any exit when this code is in a plug-in,
//! finds the registration that followed the 1st, 2nd, 4th, 8th and so on call from each place in this crate.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::process::{self, Inside};

/// How long an exit waits for the calls that are in flight.
const PATIENCE: Duration = Duration::from_secs(3);

/// How long after that a thread that was turned away is held back.
const GRACE: Duration = Duration::from_secs(2);

const POLL: Duration = Duration::from_millis(1);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// When the exit stopped waiting.
static WENT_ON: OnceLock<Instant> = OnceLock::new();

thread_local! {
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Counts the passes that one place in the code has asked for.
pub(crate) struct Entrance(AtomicUsize);

/// The right to call a library. An exit waits while it lives.
pub(crate) struct Pass {
    is_due_to_register: bool,
    _inside: Inside,
}

impl Entrance {
    pub(crate) const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// `None` once another thread has begun to exit.
    #[inline]
    pub(crate) fn admit(&self) -> Option<Pass> {
        // A count that racing threads get wrong only moves a registration.
        let count = self.0.load(Ordering::Relaxed).wrapping_add(1);
        self.0.store(count, Ordering::Relaxed);
        if count == 1 {
            register();
        }
        // This thread counts itself before it looks, and the handler announces itself before it
        // counts, so one of them sees the other.
        let pass = Pass {
            is_due_to_register: count.is_power_of_two(),
            _inside: Inside::new(),
        };
        (!is_under_way_elsewhere()).then_some(pass)
    }
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        if self.is_due_to_register {
            register();
        }
    }
}

/// Whether another thread has begun to exit. The exiting thread itself may go on using CUDA.
#[inline]
pub(crate) fn is_under_way_elsewhere() -> bool {
    HAS_BEGUN.load(Ordering::SeqCst) && !IS_EXITING.get()
}

/// Delays a failure that the exit has caused, so that the process is normally gone before the
/// thread can answer it with a panic or an abort. It is not for good, since a later handler may be
/// waiting for this thread.
#[cold]
pub(crate) fn hold_back() {
    let latest = Instant::now() + PATIENCE + GRACE;
    process::outside(|| {
        while Instant::now() < WENT_ON.get().map_or(latest, |&went_on| went_on + GRACE) {
            thread::sleep(POLL);
        }
    });
}

#[cfg_attr(
    not(unix),
    allow(dead_code, reason = "Windows ends the other threads first")
)]
extern "C" fn at_exit() {
    IS_EXITING.set(true);
    if HAS_BEGUN.swap(true, Ordering::SeqCst) {
        return;
    }
    let start = Instant::now();
    process::outside(|| {
        while process::any_thread_is_inside() && start.elapsed() < PATIENCE {
            thread::sleep(POLL);
        }
    });
    let _ = WENT_ON.set(Instant::now());
}

/// Puts our handler ahead of all that have been registered so far.
#[cold]
pub(crate) fn register() {
    process::watch_forks();
    #[cfg(unix)]
    if !HAS_BEGUN.load(Ordering::Relaxed) {
        unsafe extern "C" {
            fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
        }
        // A child would inherit the lock that `atexit` takes, and hang in its own exit.
        let _forks = cuda_check_sys::__private::ForkDelay::begin();
        // SAFETY: the handler is sound on any thread, any number of times. If this code is ever
        // unloaded, the C library runs the handler first, and then forgets it.
        unsafe { atexit(at_exit) };
    }
}

/// glibc's `exit` runs its own thread's destructors before any handler. One on the main thread thus
/// has the last word, even if that thread never touches CUDA. Only a constructor can put it there.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
// SAFETY: the section holds pointers to functions that may ignore their arguments.
#[unsafe(link_section = ".init_array")]
static WATCH_THE_MAIN_THREAD: extern "C" fn() = {
    struct RegisterOnDrop;

    impl Drop for RegisterOnDrop {
        fn drop(&mut self) {
            register();
        }
    }

    extern "C" fn watch() {
        thread_local!(static AT_THE_END: RegisterOnDrop = const { RegisterOnDrop });
        // The destructor would keep a plug-in from ever being unloaded.
        if cuda_check_sys::__private::is_part_of_the_program() {
            let _ = AT_THE_END.try_with(|_| ());
        }
    }
    watch
};
