//! The cuRAND binding on a machine without a GPU.

mod guide;
mod injected;
#[cfg(target_os = "linux")]
mod wheel;
