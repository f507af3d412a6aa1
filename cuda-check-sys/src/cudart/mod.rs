//! The CUDA runtime.

mod generated;
mod library;
mod status;

pub use generated::*;
pub use library::LIBRARY;
