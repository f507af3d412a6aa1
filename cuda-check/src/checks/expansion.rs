//! What the check macros expand to. Every one of them goes through `__check!`.

/// Parses a check's options, then hands `$form`, `[code]`, `[at]` and `[label]` to `__expand!`.
///
/// Options come in that order, before the label. What follows the first token of a label belongs to
/// `format!`, so its named arguments may be called `at` or `code` too.
#[doc(hidden)]
#[macro_export]
macro_rules! __check {
    ($form:tt [] [] code = $code:expr $(, $($rest:tt)*)?) => {
        $crate::__check!($form [$code] [] $($($rest)*)?)
    };
    ($form:tt $code:tt [] at = $at:expr $(, $($rest:tt)*)?) => {
        $crate::__check!($form $code [$at] $($($rest)*)?)
    };
    ($form:tt $code:tt $at:tt $($label:tt)*) => {
        $crate::__expand!($form $code $at [$($label)*])
    };
}

/// One rule for each check. A rule that has `[]` for an option does not take that option.
#[doc(hidden)]
#[macro_export]
macro_rules! __expand {
    ((call $call:expr) [] $at:tt $label:tt) => {
        $crate::__labelled!($crate::__attempt!($crate::__site!(::core::stringify!($call), $at), $call), $label)
    };
    ((on $stream:expr, $call:expr) [] $at:tt $label:tt) => {
        $crate::__labelled!(
            match ($crate::__private::Dispatch(&$stream).target(), $crate::__site!(::core::stringify!($call), $at)) {
                (target, site) => {
                    let pending = $crate::__private::begin_checked(target, site);
                    $crate::__private::finish(pending, $crate::__attempt!((site, target), $call))
                }
            },
            $label
        )
    };
    ((or_exit $call:expr) [] $at:tt $label:tt) => {
        $crate::__expand!((or_exit $call) [1] $at $label)
    };
    ((or_exit $call:expr) [$code:expr] $at:tt $label:tt) => {
        $crate::__private::or_exit($crate::__expand!((call $call) [] $at $label), $code)
    };
    ((or_warn $call:expr) [] $at:tt $label:tt) => {
        $crate::__private::or_warn($crate::__expand!((call $call) [] $at $label))
    };
    ((ready $call:expr) [] [] $label:tt) => {
        $crate::__labelled!(
            $crate::__private::ready($crate::__attempt!(
                $crate::__site!(::core::stringify!($call), []),
                $crate::__private::polled($call)
            )),
            $label
        )
    };
    ((last) [] [] $label:tt) => {
        $crate::__labelled!($crate::__private::last_error($crate::__site!("cudaGetLastError()", [])), $label)
    };
    ((sync) [] [] $label:tt) => {
        $crate::__labelled!($crate::__private::sync_device($crate::__site!("cudaDeviceSynchronize()", [])), $label)
    };
    ((sync $stream:expr) [] [] $label:tt) => {
        $crate::__labelled!(
            $crate::__private::sync_stream(
                $crate::__private::Dispatch(&$stream).target(),
                $crate::__site!(::core::concat!("cudaStreamSynchronize(", ::core::stringify!($stream), ")"), []),
            ),
            $label
        )
    };
    ((ensure $condition:expr) [] [] $label:tt) => {
        if $condition {
        } else {
            let error = $crate::__private::unmet($crate::__site!(::core::stringify!($condition), []));
            return ::core::result::Result::map_err(
                $crate::__labelled!(::core::result::Result::Err(error), $label),
                ::core::convert::From::<$crate::Error>::from,
            );
        }
    };
    ($form:tt [$code:expr] $at:tt $label:tt) => {
        ::core::compile_error!("only `check_or_exit!` takes `code =`")
    };
    ($form:tt [] $at:tt $label:tt) => {
        ::core::compile_error!("this check does not take `at =`")
    };
}

/// A reference to the [`Site`](crate::error::Site) of a check: the line `[at]`, or else a static for
/// the check's own. Its items are out of the user's scope.
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($text:expr, [$at:expr]) => {
        &$crate::__private::Site::at($text, $at)
    };
    ($text:expr, []) => {{
        fn here() -> &'static str {
            ::core::any::type_name_of_val(&here)
        }
        static SITE: $crate::__private::Site =
            $crate::__private::Site::new($text, ::core::file!(), ::core::line!(), here);
        &SITE
    }};
}

/// Adds a label to a result's error, formatting it only then.
#[doc(hidden)]
#[macro_export]
macro_rules! __labelled {
    ($result:expr, []) => { $result };
    ($result:expr, [$($label:tt)+]) => {
        match $result {
            ::core::result::Result::Ok(value) => ::core::result::Result::Ok(value),
            ::core::result::Result::Err(error) => ::core::result::Result::Err(
                $crate::__private::labelled(error, ::core::format_args!($($label)+)),
            ),
        }
    };
}
