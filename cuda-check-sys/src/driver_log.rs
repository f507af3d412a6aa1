//! The driver's own log.

use std::ffi::c_void;
use std::ptr::NonNull;

/// Called once, when the driver has been loaded and before another thread can call it.
///
/// `lookup` resolves a driver symbol.
pub(crate) fn attach(_lookup: &dyn Fn(&str) -> Option<NonNull<c_void>>) {}
