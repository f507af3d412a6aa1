//! Turns what a call returned into a `Result`.

mod macros;
pub(crate) mod mode;
pub(crate) mod outcome;
pub(crate) mod probe;
pub(crate) mod queued;
pub(crate) mod runtime;
#[cfg(feature = "testing")]
pub mod testing;
pub(crate) mod warning;

/// [`check!`](crate::check) for a call that this crate makes on behalf of the user's line `$at`.
macro_rules! call {
    ($at:expr, $call:expr $(, $($label:tt)+)?) => {
        $crate::checks::outcome::checked(stringify!($call), $at, || $call)
            $(.map_err(|error| $crate::checks::outcome::labelled(error, format_args!($($label)+))))?
    };
}
pub(crate) use call;

/// Gives the [`Pass`](crate::context::exit::Pass) that a call of any library but the driver needs,
/// or an error at the user's line `$at` if the process is exiting.
macro_rules! admit {
    ($at:expr) => {{
        static ENTRANCE: $crate::context::exit::Entrance = $crate::context::exit::Entrance::new();
        ENTRANCE
            .admit()
            .ok_or_else(|| $crate::checks::outcome::exiting($at.into()))
    }};
}
pub(crate) use admit;
