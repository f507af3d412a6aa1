//! A lock and a cell that survive a fork at any moment.
//!
//! A child inherits the standard library's locks as they were, held by threads that it does not
//! have. Nothing here can be left half done in that way.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::time::Duration;

/// The id of the process in which some thread is loading, or 0.
static LOADING: AtomicU32 = AtomicU32::new(0);

thread_local! {
    // It has no destructor, so it stays accessible while the thread exits.
    static HELD: Cell<bool> = const { Cell::new(false) };
}

/// The right to load a library and to write to a [`Slot`].
pub(super) struct Lock(PhantomData<*const ()>);

impl Lock {
    /// Waits for the lock. `None` if this thread holds it already.
    pub fn acquire() -> Option<Self> {
        if HELD.replace(true) {
            return None;
        }
        let process = std::process::id();
        // Another id is that of a parent, whose loading thread did not come along.
        while LOADING.swap(process, Ordering::Acquire) == process {
            std::thread::sleep(Duration::from_micros(200));
        }
        Some(Self(PhantomData))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        LOADING.store(0, Ordering::Release);
        HELD.set(false);
    }
}

/// A value that is read without a lock. No value that it ever held is freed.
pub(super) struct Slot<T: Sync + 'static>(AtomicPtr<Entry<T>>);

struct Entry<T> {
    value: T,
    /// Keeps replaced values reachable, so that leak checkers stay quiet.
    _previous: *const Entry<T>,
}

impl<T: Sync> Slot<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null or a leaked entry that nothing writes to any more.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }.map(|entry| &entry.value)
    }

    pub fn set(&self, value: T, _: &Lock) -> &'static T {
        let _previous = self.0.load(Ordering::Relaxed).cast_const();
        let entry: &Entry<T> = Box::leak(Box::new(Entry { value, _previous }));
        self.0
            .store(ptr::from_ref(entry).cast_mut(), Ordering::Release);
        &entry.value
    }

    /// Makes this slot hold what `other` holds.
    pub fn copy_from(&self, other: &Self, _: &Lock) {
        self.0
            .store(other.0.load(Ordering::Relaxed), Ordering::Release);
    }
}
