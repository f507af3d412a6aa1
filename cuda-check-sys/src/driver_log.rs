//! The driver's own log (driver 12.9 and later), kept for each thread until a failure reads it.
//!
//! It lives here because the callback has to be in place before the first call, and only the loader
//! knows when that is. Registering does not initialise the driver, so a later fork stays safe.
//!
//! The driver calls back on the thread whose call failed. Lines are numbered, so a check that reads
//! [`position`] before its call knows afterwards which of its thread's lines are that call's.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{mem, slice};

const LINES: usize = 4;
const LINE_BYTES: usize = 250;

/// Lines that only repeat the status.
const NOISE: [&[u8]; 2] = [b"Returning ", b"Sticky error detected"];

/// The number of the next line on any thread. It wraps.
static POSITION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Oldest first. It has no destructor, so it serves until the thread's very end.
    static RECENT: RefCell<[Line; LINES]> = const { RefCell::new([Line::EMPTY; LINES]) };
}

#[derive(Clone, Copy)]
struct Line {
    number: u32,
    len: usize,
    text: [u8; LINE_BYTES],
}

impl Line {
    const EMPTY: Self = Self {
        number: 0,
        len: 0,
        text: [0; LINE_BYTES],
    };

    fn text(&self) -> Option<String> {
        let text = self.text.get(..self.len).filter(|text| !text.is_empty())?;
        Some(String::from_utf8_lossy(text).into_owned())
    }
}

type Callback = unsafe extern "system" fn(*mut c_void, c_int, *mut c_char, usize);
type Register = unsafe extern "system" fn(Callback, *mut c_void, *mut *mut c_void) -> c_int;

/// The driver's function that [`attach`] takes.
pub(crate) const REGISTER: &str = "cuLogsRegisterCallback";

/// Called once, when the driver has been loaded and before another thread can call it.
///
/// # Safety
///
/// `register` is the driver's [`REGISTER`], and this code is never unloaded.
pub(crate) unsafe fn attach(register: NonNull<c_void>) {
    let mut handle = ptr::null_mut();
    // SAFETY: the symbol has this signature in every driver that exports it, and `handle` is valid
    // for a write. If it fails, there is no log.
    unsafe {
        mem::transmute::<*mut c_void, Register>(register.as_ptr())(
            record,
            ptr::null_mut(),
            &mut handle,
        )
    };
}

/// Neither calls CUDA, allocates nor panics.
unsafe extern "system" fn record(_: *mut c_void, _level: c_int, message: *mut c_char, len: usize) {
    if message.is_null() {
        return;
    }
    // SAFETY: the driver passes `len` bytes that are valid until this returns.
    let message = unsafe { slice::from_raw_parts(message.cast::<u8>(), len.min(LINE_BYTES)) };
    let message = message
        .split(|&byte| byte == 0)
        .next()
        .unwrap_or_default()
        .trim_ascii();
    if message.is_empty() || NOISE.iter().any(|noise| message.starts_with(noise)) {
        return;
    }
    let number = POSITION.fetch_add(1, Ordering::Relaxed);
    with_recent(|recent| {
        recent.copy_within(1.., 0);
        let [.., newest] = recent;
        if let Some(text) = newest.text.get_mut(..message.len()) {
            text.copy_from_slice(message);
            (newest.number, newest.len) = (number, message.len());
        }
    });
}

fn with_recent(action: impl FnOnce(&mut [Line; LINES])) {
    let _ = RECENT.try_with(|recent| {
        recent
            .try_borrow_mut()
            .map(|mut recent| action(&mut recent))
    });
}

/// The number that the next line will have, or an earlier one that is past all of this thread's.
#[inline(always)]
pub fn position() -> u32 {
    POSITION.load(Ordering::Relaxed)
}

/// This thread's lines from `position` on, without repeats.
pub fn since(position: u32) -> Vec<String> {
    let mut lines = Vec::new();
    with_recent(|recent| {
        let written = self::position().wrapping_sub(position);
        for line in recent {
            if line.number.wrapping_sub(position) < written {
                lines.extend(line.text().filter(|text| !lines.contains(text)));
            }
        }
    });
    lines
}

/// This thread's newest line, however old.
pub fn last() -> Option<String> {
    let mut last = None;
    with_recent(|[.., newest]| last = newest.text());
    last
}

/// Forgets this thread's lines.
pub fn clear() {
    with_recent(|recent| recent.iter_mut().for_each(|line| line.len = 0));
}
