//! The form of a generated status type.

/// Defines a status newtype with one constant for each code, given in ascending order.
macro_rules! codes {
    ($(#[$attribute:meta])* $type:ident { $($name:ident = $code:literal,)* }) => {
        $(#[$attribute])*
        #[repr(transparent)]
        #[must_use = "this status may be a failure"]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        pub struct $type(pub i32);

        #[allow(non_upper_case_globals, missing_docs)]
        impl $type {
            $(pub const $name: Self = Self($code);)*
        }
    };
}

pub(crate) use codes;
