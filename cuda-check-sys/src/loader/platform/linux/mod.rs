//! Linux.

mod dl;
mod elf;
mod forks;
mod search_path;
mod traps;

pub use self::dl::{
    Module, in_process, is_privileged, obstacle, pin_own_module, wait_for_system_loader,
};
pub use self::elf::{Contents, inspect};
pub use self::forks::ForkDelay;
pub use self::search_path::loader_directories;
pub use self::traps::refuse_traps;
