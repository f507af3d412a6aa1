//! Every form of the check macros.

use std::panic::Location;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::sys::driver::CUresult;
use cuda_check::{
    Device, Error, ErrorKind, LoadError, Result, Stream, check, check_last, check_on,
    check_or_exit, check_or_warn, check_ready, check_sync, debug_sync, ensure, set_warning_hook,
};
use cuda_check_tests::process;
use cuda_check_tests::simulator::Setup;

const GOOD: cudaError_t = cudaError_t::cudaSuccess;
const BAD: cudaError_t = cudaError_t::cudaErrorInvalidValue;

/// A place in another file than this one's checks, as a binding's user would give.
fn elsewhere() -> &'static Location<'static> {
    crate::a_line_of_main()
}

/// Invokes `$macro` on `$head` with each form of label, and gives each result to `$judge` with the
/// label that it should have.
macro_rules! with_labels {
    ($judge:expr, $macro:ident($($head:tt)*)) => {
        $judge($macro!($($head)* "plain"), "plain");
        $judge($macro!($($head)* "plain",), "plain");
        $judge($macro!($($head)* "{} {:?}", 1, "two",), "1 \"two\"");
        $judge($macro!($($head)* "{at} {code}", at = 1, code = 2), "1 2");
        $judge($macro!($($head)* "{kernel} {grid} {block}", kernel = 1, grid = 2, block = 3), "1 2 3");
        let captured = 7;
        $judge($macro!($($head)* "{captured:03}"), "007");
    };
}

/// As `with_labels!`, and without a label, and with one that a macro makes.
macro_rules! with_tails {
    ($judge:expr, $macro:ident($($head:tt)*)) => {
        $judge($macro!($($head)*), "");
        $judge($macro!($($head)*,), "");
        $judge($macro!($($head)*, concat!("a", "{}"), 1), "a1");
        with_labels!($judge, $macro($($head)*,));
    };
}

#[track_caller]
fn assert_failed_in(file: &str, error: &Error, label: &str) {
    let location = error.location().unwrap();
    let end = match label {
        "" => format!(" (at {location})"),
        _ => format!(" ({label}, at {location})"),
    };
    assert!(error.to_string().ends_with(&end), "{error}");
    assert_eq!(location.file(), file);
}

#[track_caller]
fn fails_here<T: std::fmt::Debug>(result: Result<T>, label: &str) {
    assert_failed_in(file!(), &result.unwrap_err(), label);
}

#[track_caller]
fn fails_elsewhere(result: Result<()>, label: &str) {
    assert_failed_in(elsewhere().file(), &result.unwrap_err(), label);
}

#[test]
fn check_takes_every_outcome_and_option() {
    let results: (Result<()>, Result<()>, Result<u8>, Result<u8>) = (
        check!(GOOD),
        check!(Ok::<_, LoadError>(GOOD)),
        check!(Ok::<u8, CUresult>(3)),
        check!(Ok::<u8, Error>(4)),
    );
    assert!(matches!(results, (Ok(()), Ok(()), Ok(3), Ok(4))));
    with_tails!(fails_here, check(BAD));
    with_tails!(fails_here, check(Err::<u8, _>(BAD)));
    with_tails!(fails_elsewhere, check(BAD, at = elsewhere()));
    assert_eq!(
        check!(cudaError_t(1)).unwrap_err().call(),
        Some("cudaError_t(1)")
    );
}

#[test]
fn a_checks_arguments_belong_to_the_enclosing_function() {
    fn leaves_early(code: Option<i32>) -> Option<Result<()>> {
        Some(check!(cudaError_t(code?), "{}", code?))
    }
    async fn awaits() -> Result<()> {
        check!(async { GOOD }.await)?;
        check_ready!(async { GOOD }.await).map(drop)
    }
    fn is_send(_: impl Send) {}

    assert!(leaves_early(None).is_none());
    is_send(awaits());
    let (at, code, site, error, target) = (1, 0, 0, 0, 0);
    assert!(check!(cudaError_t(at + code + site + error + target)).is_err());
    let (owned, mut evaluated) = (String::from("moved"), 0);
    assert_eq!(
        check!(Ok::<_, Error>(owned), "{}", {
            evaluated += 1;
            evaluated
        })
        .unwrap(),
        "moved"
    );
    assert_eq!(evaluated, 0);
}

#[test]
fn check_on_takes_every_stream_and_option() {
    Setup::new().run(|_| {
        let mut stream = Stream::new(Device::new(0).unwrap()).unwrap();
        let (counted, shared) = (Rc::new(stream.clone()), Arc::new(stream.clone()));
        check_on!(&stream, GOOD).unwrap();
        check_on!(&mut stream, GOOD).unwrap();
        check_on!(stream.as_stream_ref(), GOOD).unwrap();
        check_on!(stream.clone(), GOOD).unwrap();
        check_on!(counted, GOOD).unwrap();
        assert_eq!(check_on!(shared, Ok::<u8, CUresult>(3)).unwrap(), 3);
        // SAFETY: the stream is alive.
        unsafe { check_on!(stream.as_raw(), GOOD) }.unwrap();
        with_tails!(fails_here, check_on(stream, BAD));
        with_tails!(fails_elsewhere, check_on(stream, BAD, at = elsewhere()));
    });
}

#[test]
fn check_or_exit_gives_the_value_or_the_exit_code() {
    let is_three = |value: u8, _| assert_eq!(value, 3);
    let three = || Ok::<u8, Error>(3);
    with_tails!(is_three, check_or_exit(three()));
    with_tails!(is_three, check_or_exit(three(), code = 2));
    with_tails!(is_three, check_or_exit(three(), at = elsewhere()));
    with_tails!(
        is_three,
        check_or_exit(three(), code = 1 + 1, at = elsewhere())
    );
    let exits = || check_or_exit!(BAD, code = 9, at = elsewhere(), "step {}", 4);
    if let Some(output) = process::output_of(|_| {}, exits) {
        let report = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(9));
        assert!(report.contains("label: step 4") && report.contains(elsewhere().file()));
    }
}

#[test]
fn check_or_exit_exits_with_1_by_default() {
    if let Some(output) = process::output_of(|_| {}, || check_or_exit!(BAD)) {
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn check_or_warn_gives_an_option() {
    static HEARD: Mutex<Option<Error>> = Mutex::new(None);
    set_warning_hook(|error| *HEARD.lock().unwrap() = Some(error.clone()));
    let warned_in = |file| {
        move |value: Option<()>, label| {
            assert_eq!(value, None);
            assert_failed_in(file, &HEARD.lock().unwrap().take().unwrap(), label);
        }
    };
    assert_eq!(check_or_warn!(Ok::<u8, Error>(3)), Some(3));
    with_tails!(warned_in(file!()), check_or_warn(BAD));
    with_tails!(
        warned_in(elsewhere().file()),
        check_or_warn(BAD, at = elsewhere())
    );
}

#[test]
fn check_ready_gives_a_boolean() {
    let not_ready = || Err::<(), _>(Error::new(ErrorKind::NotReady, "busy"));
    assert!(check_ready!(GOOD).unwrap());
    assert!(!check_ready!(cudaError_t::cudaErrorNotReady).unwrap());
    assert!(!check_ready!(Ok::<_, LoadError>(CUresult::CUDA_ERROR_NOT_READY)).unwrap());
    assert!(!check_ready!(not_ready()).unwrap());
    with_tails!(fails_here, check_ready(BAD));
}

#[test]
fn the_runtime_checks_take_labels_and_streams() {
    Setup::new().run(|gpu| {
        let stream = Stream::new(Device::new(0).unwrap()).unwrap();
        let passed: [Result<()>; 6] = [
            check_last!(),
            check_sync!(),
            check_sync!(&stream),
            check_sync!(stream.as_stream_ref()),
            // SAFETY: the stream is alive.
            unsafe { check_sync!(stream.as_raw()) },
            debug_sync!(),
        ];
        assert!(passed.iter().all(Result::is_ok));
        // SAFETY: the runtime checks the number.
        let _ = unsafe { cudart::cudaSetDevice(9) };
        fails_here(check_last!(), "");

        gpu.fail_always("cudaGetLastError", 1);
        fails_here(check_last!(concat!("a", "{}"), 1), "a1");
        with_labels!(fails_here, check_last());
        with_labels!(fails_here, check_sync());
        with_tails!(fails_here, check_sync(stream));
        let in_debug = |result: Result<()>, label| match cfg!(debug_assertions) {
            true => fails_here(result, label),
            false => result.unwrap(),
        };
        with_labels!(in_debug, debug_sync());
        with_tails!(in_debug, debug_sync(stream));
    });
}

#[test]
fn ensure_returns_early_with_any_error_type() {
    macro_rules! ensured {
        ($($arguments:tt)*) => {
            (|| -> Result<()> {
                ensure!($($arguments)*);
                Ok(())
            })()
        };
    }
    fn boxed(n: u32) -> Result<u32, Box<dyn std::error::Error>> {
        ensure!(n > 0);
        Ok(n)
    }
    let n = boxed(1).unwrap();
    assert!(boxed(0).is_err());
    with_tails!(fails_here, ensured(n == 0));
}

#[no_implicit_prelude]
mod without_imports {
    #[test]
    fn the_macros_need_no_name_in_scope() {
        #[allow(dead_code)]
        struct Result;
        fn body() -> ::cuda_check::Result<bool> {
            let good = ::cuda_check::sys::cudart::cudaError_t::cudaSuccess;
            ::cuda_check::ensure!(good.0 == 0, "label");
            ::cuda_check::check!(good, "label")?;
            ::cuda_check::check_or_exit!(good, code = 2, "label");
            ::cuda_check::check_or_warn!(good, "label");
            ::cuda_check::check_ready!(good, "label")
        }
        ::core::assert!(body().unwrap());
    }
}
