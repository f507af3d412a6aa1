//! A frozen client of the released macros and command. Add to it after a release, and change nothing
//! that is here: a change that it needs is a break. `tests/ecosystem` has the part for `Error`'s JSON.

#![cfg(target_os = "linux")]

mod command;
mod declarations;
mod fields;
mod macros;
mod traits;

fn a_line_of_main() -> &'static std::panic::Location<'static> {
    std::panic::Location::caller()
}
