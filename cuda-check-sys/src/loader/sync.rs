//! A lock and a cell that survive a fork at any moment.
//!
//! A child inherits the standard library's locks as they were, held by threads that it does not
//! have. Nothing here can be left half done in that way.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// The id of the process in which some thread holds the lock, or 0.
static HOLDER: AtomicU32 = AtomicU32::new(0);

/// The right to write to a [`Published`]. It is held for a few stores, and never while the system's
/// loader or a library runs.
pub(super) struct Lock(PhantomData<*const ()>);

impl Lock {
    pub fn acquire() -> Self {
        let process = std::process::id();
        // Another id is that of a parent, whose thread did not come along.
        while HOLDER.swap(process, Ordering::Acquire) == process {
            std::thread::yield_now();
        }
        Self(PhantomData)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        HOLDER.store(0, Ordering::Release);
    }
}

/// A value that is read without a lock. No value that it ever held is freed.
pub(super) struct Published<T: Sync + 'static>(AtomicPtr<Entry<T>>);

struct Entry<T> {
    value: T,
    /// Keeps replaced values reachable, so that leak checkers stay quiet.
    _previous: *const Entry<T>,
}

impl<T: Sync> Published<T> {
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

    /// Makes this one hold what `other` holds.
    pub fn copy_from(&self, other: &Self, _: &Lock) {
        self.0
            .store(other.0.load(Ordering::Relaxed), Ordering::Release);
    }
}
