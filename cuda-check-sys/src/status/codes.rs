//! The form of a generated status type.

use std::fmt;

use super::Status;

/// Defines a status newtype with one constant for each code, given in ascending order.
macro_rules! codes {
    ($(#[$attribute:meta])* $type:ident { $($name:ident = $code:literal,)* }) => {
        $(#[$attribute])*
        #[repr(transparent)]
        #[must_use = "this status may be a failure"]
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        pub struct $type(pub i32);

        #[allow(non_upper_case_globals, missing_docs)]
        impl $type {
            $(pub const $name: Self = Self($code);)*

            pub(crate) const ALL: &[Self] = &[$(Self($code)),*];

            /// For compile time only: used at run time, it would cost a relocation for each name.
            pub(crate) const NAMES: &[(i32, &str)] = &[$(($code, stringify!($name))),*];
        }

        /// The name, or the number of a code that has none.
        impl ::core::fmt::Debug for $type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::status::debug(*self, f)
            }
        }

        /// The name and the number.
        impl ::core::fmt::Display for $type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::status::display(*self, f)
            }
        }
    };
}

pub(crate) use codes;

pub(crate) fn debug(status: impl Status, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match status.name() {
        Some(name) => f.write_str(name),
        None => write!(f, "{}", status.code()),
    }
}

pub(crate) fn display<S: Status>(status: S, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match status.name() {
        Some(name) => write!(f, "{name} ({})", status.code()),
        None => write!(f, "unknown {} status ({})", S::LIBRARY, status.code()),
    }
}
