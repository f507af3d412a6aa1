//! Finds and opens CUDA's libraries.
//!
//! A library is loaded by the first call of one of its functions, or by [`Library::load`]. The
//! places are tried in the order of [`Source`]; within one, the newest CUDA major that the driver
//! can run wins. The first toolkit library anchors the rest: they come from its installation if
//! they can, and never from another major. [`Config`] narrows the search.
//!
//! ```
//! match cuda_check_sys::cudart::LIBRARY.load() {
//!     Ok(cudart) => println!("{} ({})", cudart.path().display(), cudart.source()),
//!     Err(error) => println!("{error:#}"),
//! }
//! ```
//!
//! Loading never initialises the driver, so a process may fork afterwards. A library that was
//! accepted is never unloaded, and a load that failed can be tried again.

// All of this runs once and is in every user's binary, so it is written for size: helpers that the
// compiler would copy into each caller are marked `inline(never)`.

/// A [`Flaw`](attempt::Flaw) with this [`Reason`] and a formatted text.
macro_rules! flaw {
    ($reason:ident, $($text:tt)+) => {
        $crate::loader::attempt::Flaw::new($crate::loader::Reason::$reason, format_args!($($text)+))
    };
}

mod attempt;
mod config;
mod declaration;
mod dependencies;
mod error;
mod failure;
pub(crate) mod library;
mod loaded;
mod majors;
mod open;
mod plan;
mod platform;
mod search;
mod sync;
mod version;

pub use attempt::{Attempt, Reason, Source};
pub use config::Config;
pub use declaration::{LibraryFile, Release, VersionQuery};
pub use error::LoadError;
pub use library::Library;
pub use loaded::Loaded;
pub(crate) use platform::pin_module_of;
pub use version::Version;
