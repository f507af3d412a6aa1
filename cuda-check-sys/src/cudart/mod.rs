//! The CUDA runtime: every function of `cuda_runtime.h`, with its types and constants.
//!
//! This module holds what is the same in every major that has it. What differs, and what CUDA 13
//! has dropped, is in [`v11`], [`v12`] and [`v13`], which also re-export the common items. A
//! function of one major gives a [`LoadError`](crate::LoadError) under any other.
//!
//! ```
//! use cuda_check_sys::{LoadError, Status, cudart};
//!
//! fn multiprocessors() -> Result<Option<i32>, LoadError> {
//!     macro_rules! ask {
//!         ($major:ident) => {{
//!             let mut properties = cudart::$major::cudaDeviceProp::default();
//!             // SAFETY: `properties` is valid for a write.
//!             let status = unsafe { cudart::$major::cudaGetDeviceProperties(&mut properties, 0) }?;
//!             status.is_success().then_some(properties.multiProcessorCount)
//!         }};
//!     }
//!     Ok(match cudart::LIBRARY.load()?.cuda_major() {
//!         Some(11) => ask!(v11),
//!         Some(12) => ask!(v12),
//!         _ => ask!(v13),
//!     })
//! }
//! # let _ = multiprocessors();
//! ```
//!
//! Every struct's `Default` is all zeros. One that a later version may extend has no literal:
//! start from `default()` and assign its fields.

#[allow(unsafe_code)]
mod generated;
#[allow(unsafe_code)]
mod library;
#[allow(unsafe_code)]
pub(crate) mod status;

pub use generated::*;
pub use library::LIBRARY;
