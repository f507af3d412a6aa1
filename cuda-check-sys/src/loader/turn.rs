//! Makes threads search one at a time, so that each search sees what the one before it settled.
//!
//! A search calls the system's loader, which has a lock of its own. A library's constructor runs
//! with that lock held, and may call us. If it then waited for a searching thread for good, the two
//! would deadlock. So the turn can be taken away from a thread that is stuck, and nothing relies on
//! it but the quality of the choice: a search's result counts only once `Library` has committed it.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use super::platform::{self, ForkDelay};

const POLL: Duration = Duration::from_micros(200);

/// The polls after which a holder counts as stuck. A holder that is only slow to open a large
/// library does not use them up, because a poll waits for the system's loader.
const PATIENCE: u32 = 2000;

/// The ticket of the thread that is searching: its process's id, then a serial number. Or 0.
static HOLDER: AtomicU64 = AtomicU64::new(0);
static SERIAL: AtomicU32 = AtomicU32::new(0);

thread_local! {
    // It has no destructor, so it stays accessible while the thread exits.
    static IS_SEARCHING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct SearchTurn {
    ticket: u64,
    _forks: ForkDelay,
}

impl SearchTurn {
    /// Waits for the turn. `None` if this thread is in the middle of a search.
    pub fn take() -> Option<Self> {
        if IS_SEARCHING.replace(true) {
            return None;
        }
        let process = u64::from(std::process::id());
        let ticket = process << 32 | u64::from(SERIAL.fetch_add(1, Ordering::Relaxed));
        let (mut previous, mut polls) = (0, 0);
        loop {
            let holder = HOLDER.load(Ordering::Relaxed);
            polls = if holder == previous { polls + 1 } else { 0 };
            previous = holder;
            // Another process's ticket is a parent's, whose searching thread did not come along.
            if (holder >> 32 != process || polls > PATIENCE) && replace(holder, ticket) {
                let _forks = ForkDelay::begin();
                return Some(Self { ticket, _forks });
            }
            platform::wait_for_system_loader();
            thread::sleep(POLL);
        }
    }
}

impl Drop for SearchTurn {
    fn drop(&mut self) {
        replace(self.ticket, 0);
        IS_SEARCHING.set(false);
    }
}

fn replace(holder: u64, next: u64) -> bool {
    HOLDER
        .compare_exchange(holder, next, Ordering::AcqRel, Ordering::Relaxed)
        .is_ok()
}
