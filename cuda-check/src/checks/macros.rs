//! The check macros. Each evaluates its arguments once, and none supplies `unsafe`.

/// The static [`Site`](crate::error::Site) of a check. Its items are out of the user's scope.
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($text:expr) => {{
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
    ($result:expr $(,)?) => { $result };
    ($result:expr, $($label:tt)+) => {
        match $result {
            ::core::result::Result::Ok(value) => ::core::result::Result::Ok(value),
            ::core::result::Result::Err(error) => ::core::result::Result::Err(
                $crate::__private::labelled(error, ::core::format_args!($($label)+)),
            ),
        }
    };
}

/// Makes and checks `$call`, whose site is the variable `$site`.
#[doc(hidden)]
#[macro_export]
macro_rules! __attempt {
    ($site:ident, $call:expr) => {
        $crate::__attempt!($site, $call, report())
    };
    ($site:ident, $call:expr, $report:ident($($target:ident)?)) => {
        match $crate::__private::injected($site) {
            ::core::option::Option::Some(error) => ::core::result::Result::Err(error),
            ::core::option::Option::None => {
                let log_position = $crate::__private::log_position();
                match $crate::__private::Outcome::split($call) {
                    ::core::result::Result::Ok(value) => ::core::result::Result::Ok(value),
                    ::core::result::Result::Err(failure) => ::core::result::Result::Err(
                        $crate::__private::Failure::$report(failure, $site, log_position $(, $target)?),
                    ),
                }
            }
        }
    };
}

/// Makes and checks `$call`, which queues work on `$stream`.
#[doc(hidden)]
#[macro_export]
macro_rules! __attempt_on {
    ($stream:expr, $site:expr, $call:expr) => {
        match ($crate::__private::Dispatch(&$stream).target(), $site) {
            (target, site) => {
                let pending = $crate::__private::begin_checked(target, site);
                $crate::__private::finish(
                    pending,
                    $crate::__attempt!(site, $call, report_on(target)),
                )
            }
        }
    };
}

/// Makes a call and returns its failure as an [`Error`](crate::Error).
///
/// It takes any [`Status`](crate::Status) or `Result<impl Status, LoadError>` and gives
/// `Result<()>`. A `Result<T, impl Status>`, as another crate's wrapper may give, becomes a
/// `Result<T>`, and a `Result<T, Error>` passes through. An optional label follows in the form of
/// `format!`, and is evaluated only on failure. Success costs no CUDA call, allocation or lock.
///
/// The error is located at the check. A binding's `#[track_caller]` function names its user's line
/// instead by putting `at = std::panic::Location::caller()` after the call, before any label.
///
/// After a failed runtime call, the runtime's last error is cleared if it is that same status, so
/// that the next check is not blamed for it.
///
/// ```no_run
/// use cuda_check::check;
/// use cuda_check::sys::cufft::{self, cufftType};
///
/// let (mut plan, n) = (0, 1024);
/// // SAFETY: `plan` is valid for a write.
/// unsafe { check!(cufft::cufftPlan1d(&mut plan, n, cufftType::CUFFT_C2C, 1), "planning {n} points") }?;
/// # Ok::<(), cuda_check::Error>(())
/// ```
#[macro_export]
macro_rules! check {
    ($call:expr, at = $at:expr $(, $($label:tt)*)?) => {
        $crate::__labelled!(
            match &$crate::__private::Site::at(::core::stringify!($call), $at) {
                site => $crate::__attempt!(site, $call),
            }
            $(, $($label)*)?
        )
    };
    ($call:expr $(, $($label:tt)*)?) => {
        $crate::__labelled!(
            match $crate::__site!(::core::stringify!($call)) {
                site => $crate::__attempt!(site, $call),
            }
            $(, $($label)*)?
        )
    };
}

/// [`check!`] for a call that queues work on a stream, which the [`Mode`](crate::Mode) can then
/// trace or wait for. In the default mode it adds nothing.
///
/// The stream is a [`Stream`](crate::Stream), a [`StreamRef`](crate::StreamRef) or a raw
/// `cudaStream_t`. With `at = …`, that line is also the one that a trace names as a suspect.
///
/// It does not make the stream's context current for the call. A failure is diagnosed in that
/// context, or for a raw stream in the current one.
///
/// # Safety
///
/// A raw stream needs the caller's `unsafe`, and must be valid before and after the call.
///
/// ```no_run
/// # use cuda_check::{Device, DeviceBuffer, Stream, check_on, sys::cudart};
/// let stream = Stream::new(Device::new(0)?)?;
/// let buffer = DeviceBuffer::<u8>::zeroed(&stream, 64)?;
/// let (memory, raw) = (buffer.as_raw().cast(), stream.as_raw());
/// // SAFETY: the buffer has 64 bytes, and its release is ordered by the same stream.
/// unsafe { check_on!(stream, cudart::cudaMemsetAsync(memory, 1, 64, raw)) }?;
/// # Ok::<(), cuda_check::Error>(())
/// ```
#[macro_export]
macro_rules! check_on {
    ($stream:expr, $call:expr, at = $at:expr $(, $($label:tt)*)?) => {
        $crate::__labelled!(
            $crate::__attempt_on!($stream, &$crate::__private::Site::at(::core::stringify!($call), $at), $call)
            $(, $($label)*)?
        )
    };
    ($stream:expr, $call:expr $(, $($label:tt)*)?) => {
        $crate::__labelled!(
            $crate::__attempt_on!($stream, $crate::__site!(::core::stringify!($call)), $call)
            $(, $($label)*)?
        )
    };
}

/// [`check!`], but a failure is printed to standard error and ends the process.
///
/// The exit code is 1 unless `code = …` gives another. For a `Result<T, Error>` it gives the `T`.
///
/// ```no_run
/// # use cuda_check::{Device, check_or_exit};
/// let device = check_or_exit!(Device::new(0));
/// check_or_exit!(device.synchronize(), code = 2, "waiting for {device:?}");
/// ```
#[macro_export]
macro_rules! check_or_exit {
    ($call:expr, code = $code:expr $(, $($label:tt)*)?) => {
        $crate::__private::or_exit($crate::check!($call $(, $($label)*)?), $code)
    };
    ($call:expr $(, $($label:tt)*)?) => {
        $crate::__private::or_exit($crate::check!($call $(, $($label)*)?), 1)
    };
}

/// [`check!`], but a failure goes to the [warning hook](crate::set_warning_hook) and the result is
/// an `Option`. It never panics, so it suits destructors.
///
/// ```no_run
/// # use cuda_check::{check_or_warn, sys::cudart};
/// struct Allocation(*mut std::ffi::c_void);
///
/// impl Drop for Allocation {
///     fn drop(&mut self) {
///         // SAFETY: the allocation is owned, and not used again.
///         unsafe { check_or_warn!(cudart::cudaFree(self.0)) };
///     }
/// }
/// ```
#[macro_export]
macro_rules! check_or_warn {
    ($call:expr $(, $($label:tt)*)?) => {
        $crate::__private::or_warn($crate::check!($call $(, $($label)*)?))
    };
}

/// Polls: `Ok(true)` on success, `Ok(false)` for "not ready", which builds no error.
///
/// ```no_run
/// # use cuda_check::{check_ready, sys::cudart};
/// // SAFETY: the default stream is always valid.
/// while !unsafe { check_ready!(cudart::cudaStreamQuery(std::ptr::null_mut())) }? {
///     std::thread::yield_now();
/// }
/// # Ok::<(), cuda_check::Error>(())
/// ```
#[macro_export]
macro_rules! check_ready {
    ($call:expr $(, $($label:tt)*)?) => {
        $crate::__labelled!(
            match $crate::__site!(::core::stringify!($call)) {
                site => match $crate::__private::injected(site) {
                    ::core::option::Option::Some(error) => {
                        $crate::__private::polled($crate::Result::<()>::Err(error), site, 0)
                    }
                    ::core::option::Option::None => {
                        let log_position = $crate::__private::log_position();
                        $crate::__private::polled($call, site, log_position)
                    }
                },
            }
            $(, $($label)*)?
        )
    };
}

/// Reads and clears the runtime's last error, which may come from any earlier call on this thread.
///
/// Each copy of the runtime has a last error of its own, and nvcc links a private copy by default.
/// So a launcher written in CUDA C++ should return `cudaGetLastError()`, for [`check_on!`].
///
/// ```no_run
/// cuda_check::check_last!("after step {}", 3)?;
/// # Ok::<(), cuda_check::Error>(())
/// ```
#[macro_export]
#[doc(alias = "cudaGetLastError")]
macro_rules! check_last {
    ($($label:tt)*) => {
        $crate::__labelled!($crate::__private::last_error($crate::__site!("cudaGetLastError()")), $($label)*)
    };
}

/// Waits for the current device, or for one stream, then checks both the wait and the runtime's
/// last error. A label may follow.
///
/// A stream is given as to [`check_on!`], and is refused while it captures a graph.
///
/// ```no_run
/// # use cuda_check::{Device, Stream, check_sync};
/// # let stream = Stream::new(Device::new(0)?)?;
/// check_sync!()?;
/// check_sync!(stream, "after the solver")?;
/// # Ok::<(), cuda_check::Error>(())
/// ```
#[macro_export]
#[doc(alias = "cudaDeviceSynchronize", alias = "cudaStreamSynchronize")]
macro_rules! check_sync {
    ($($format:literal $($arguments:tt)*)?) => {
        $crate::__labelled!(
            $crate::__private::sync_device($crate::__site!("cudaDeviceSynchronize()"))
            $(, $format $($arguments)*)?
        )
    };
    ($stream:expr $(, $($label:tt)*)?) => {
        $crate::__labelled!(
            $crate::__private::sync_stream(
                $crate::__private::Dispatch(&$stream).target(),
                $crate::__site!(::core::concat!("cudaStreamSynchronize(", ::core::stringify!($stream), ")")),
            )
            $(, $($label)*)?
        )
    };
}

/// [`check_sync!`] where the calling crate has debug assertions. Elsewhere it is `Ok(())`, and its
/// arguments are not evaluated.
#[macro_export]
macro_rules! debug_sync {
    ($($arguments:tt)*) => {
        if ::core::cfg!(debug_assertions) {
            $crate::check_sync!($($arguments)*)
        } else {
            $crate::Result::<()>::Ok(())
        }
    };
}

/// Returns early with an [`InvalidArgument`](crate::ErrorKind::InvalidArgument) error unless the
/// condition holds. The error has the condition's text and place, and an optional label.
///
/// ```
/// fn blocks(threads: u32) -> cuda_check::Result<u32> {
///     cuda_check::ensure!(threads % 32 == 0, "got {threads}");
///     Ok(threads / 32)
/// }
///
/// assert!(blocks(33).unwrap_err().to_string().contains("`threads % 32 == 0`"));
/// ```
#[macro_export]
macro_rules! ensure {
    ($condition:expr $(, $($label:tt)*)?) => {
        if $condition {
        } else {
            let error = $crate::__private::unmet($crate::__site!(::core::stringify!($condition)));
            return ::core::result::Result::map_err(
                $crate::__labelled!(::core::result::Result::Err(error) $(, $($label)*)?),
                ::core::convert::From::<$crate::Error>::from,
            );
        }
    };
}
