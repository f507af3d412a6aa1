//! The forms of the generated types.

/// Defines C enums. A library may return a value that no header names, so they are integers.
macro_rules! enums {
    ($($type:ident { $($name:ident = $value:literal,)* })*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $type(pub i32);

        impl $type {
            $(pub const $name: Self = Self($value);)*
        }
    )*};
}

/// Defines the structs that handles point to. They can be neither made nor moved.
macro_rules! opaque {
    ($($type:ident,)*) => {$(
        #[repr(C)]
        pub struct $type {
            _data: [u8; 0],
            _marker: core::marker::PhantomData<(*mut u8, core::marker::PhantomPinned)>,
        }
    )*};
}

/// Makes a generated struct or union `Copy`, with all zeros as its `Default`.
macro_rules! plain_data {
    ($type:ident) => {
        impl Copy for $type {}

        impl Clone for $type {
            #[inline]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl Default for $type {
            #[inline]
            fn default() -> Self {
                // SAFETY: the generator admits only numbers, raw pointers, optional function
                // pointers, and arrays and records of those. Zero is valid for each.
                unsafe { core::mem::zeroed() }
            }
        }
    };
}

/// Gives access to a member of an anonymous union whose first member is declared as a field.
macro_rules! overlay {
    ($type:ident.$field:ident as $member:ident: $member_type:ty) => {
        impl $type {
            #[doc = concat!("Points to the member that shares the storage of `", stringify!($field), "`.")]
            #[inline]
            pub fn $member(&mut self) -> *mut $member_type {
                (&raw mut self.$field).cast()
            }
        }
    };
}

pub(crate) use {enums, opaque, overlay, plain_data};
