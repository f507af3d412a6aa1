//! The CUDA runtime.

mod generated;
mod library;
pub(crate) mod status;

pub use generated::*;
pub use library::LIBRARY;
