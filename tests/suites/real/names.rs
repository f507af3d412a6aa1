//! The status tables against the libraries' own names.

use std::ffi::{CStr, c_char};

use cuda_check::sys::{Status, cublas, cudart};
use cuda_check_tests::real;

use crate::on_each_version;

/// Compares the names of all codes up to beyond the highest in use.
///
/// The tables unite all versions, so only the newest library has to know every code in them.
fn compare<S: Status>(version: &str, library_name: impl Fn(S) -> *const c_char) {
    let ask = |code| {
        let name = library_name(S::from_code(code));
        assert!(!name.is_null(), "code {code} has a null name");
        // SAFETY: both libraries return static C strings.
        unsafe { CStr::from_ptr(name) }.to_str().unwrap()
    };
    let unknown = ask(i32::MAX);
    let is_newest = real::versions().last().is_some_and(|last| last == version);
    let mut agreed = 0;
    for code in -1..=20_000 {
        let theirs = Some(ask(code)).filter(|name| *name != unknown);
        if theirs.is_some() || is_newest {
            let ours = S::from_code(code).name();
            assert_eq!(ours, theirs, "code {code} of {} {version}", S::LIBRARY);
            agreed += usize::from(theirs.is_some());
        }
    }
    println!("{} {version}: {agreed} names agree", S::LIBRARY);
    assert!(agreed > S::KNOWN.len() / 2);
}

#[test]
#[ignore = "needs real libraries"]
fn runtime_names_agree_with_each_real_runtime() {
    on_each_version(|version| {
        compare(version, |it| {
            // SAFETY: the function takes any code.
            unsafe { cudart::cudaGetErrorName(it) }.unwrap()
        });
    });
}

#[test]
#[ignore = "needs real libraries"]
fn cublas_names_agree_with_each_real_cublas() {
    on_each_version(|version| {
        compare(version, |it| {
            // SAFETY: the function takes any code.
            unsafe { cublas::cublasGetStatusName(it) }.unwrap()
        });
    });
}
