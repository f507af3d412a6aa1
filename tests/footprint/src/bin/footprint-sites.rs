//! Bare and checked calls whose code is measured. Given a function's name and a count, it calls the
//! function that often, for callgrind.

use std::ffi::c_int;
use std::hint::black_box;
use std::{env, ptr};

use cuda_check::sys::cudart::{self, cudaError_t};
use cuda_check::{Result, check, check_ready};

/// A runtime function that succeeds without a driver.
type GetVersion = unsafe extern "system" fn(*mut c_int) -> cudaError_t;

static mut BARE: GetVersion = not_ready;
static mut OUT: [c_int; 32] = [0; 32];

unsafe extern "system" fn not_ready(_: *mut c_int) -> cudaError_t {
    cudaError_t::cudaErrorNotReady
}

/// Defines a function with one `$site` for each name. A site gets the name and an argument.
macro_rules! sites {
    ($function:ident, $site:ident, $($name:ident $index:literal)*) => {
        #[unsafe(no_mangle)]
        #[inline(never)]
        fn $function() -> Result<()> {
            $(
                let out = (&raw mut OUT).cast::<c_int>().wrapping_add($index);
                // SAFETY: there is one thread, and the argument is valid for a write.
                unsafe { $site!($name, out) };
            )*
            Ok(())
        }
    };
}

macro_rules! one_and_seventeen {
    ($one:ident, $seventeen:ident, $site:ident) => {
        sites!($one, $site, f0 0);
        sites!($seventeen, $site, f0 0 f1 1 f2 2 f3 3 f4 4 f5 5 f6 6 f7 7 f8 8 f9 9 f10 10 f11 11 f12 12 f13 13 f14 14 f15 15 f16 16);
    };
}

macro_rules! bare {
    ($name:ident, $out:ident) => {
        _ = BARE($out)
    };
}

macro_rules! checked {
    ($name:ident, $out:ident) => {
        check!(cuda_check_footprint::$name($out))?
    };
}

macro_rules! polled {
    ($name:ident, $out:ident) => {
        _ = check_ready!(BARE($out))?
    };
}

one_and_seventeen!(bare_1, bare_17, bare);
one_and_seventeen!(check_1, check_17, checked);
one_and_seventeen!(poll_1, poll_17, polled);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = env::args().collect();
    let [_, name, callee, count] = arguments.as_slice() else {
        return Err("usage: footprint-sites FUNCTION real|not-ready COUNT".into());
    };
    let function = match name.as_str() {
        "bare_1" => bare_1,
        "bare_17" => bare_17,
        "check_1" => check_1,
        "check_17" => check_17,
        "poll_1" => poll_1,
        "poll_17" => poll_17,
        _ => return Err(format!("there is no function {name}").into()),
    };
    // SAFETY: the file is the runtime, which is loaded already and has this function.
    unsafe {
        let runtime = libloading::Library::new(cudart::LIBRARY.load()?.path())?;
        if callee == "real" {
            ptr::write_volatile(&raw mut BARE, *runtime.get("cudaRuntimeGetVersion")?);
        }
    }
    for _ in 0..count.parse::<u32>()? {
        black_box(function)()?;
    }
    Ok(())
}
