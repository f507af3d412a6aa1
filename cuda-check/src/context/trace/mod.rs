//! The trace's state, which a context's record owns.
//!
//! A *marker* is a write of an operation's number, queued after that operation. It lands in a *slot*,
//! a word of host memory. A *lane* is one stream's slot together with the history of its unfinished
//! operations, and a lane's *turn* is the lock under which an operation is numbered and queued.

mod history;
#[allow(unsafe_code)]
mod lanes;
#[allow(unsafe_code)]
mod slots;

pub(crate) use history::LONGEST_WINDOW;
pub(crate) use lanes::{Key, Lane, Lanes};
