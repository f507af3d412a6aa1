//! What this process knows about itself and its contexts.

pub(crate) mod exit;
mod process;
