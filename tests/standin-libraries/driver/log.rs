//! The driver's words: the names of its codes, and its log.

use std::ffi::{CStr, CString, c_char};

use crate::abi::{self, Code, Out};
use crate::calls::early_call;
use crate::machine::Failure;

type Callback = extern "C" fn(data: usize, level: i32, message: *const c_char, length: usize);
pub type Listener = (Callback, usize);

/// Calls the listeners on the thread that made the failing call.
pub fn report(listeners: &[Listener], function: &str, failure: &Failure) {
    let code = failure.code;
    if code == 600 {
        return;
    }
    let name = abi::describe(code).map_or(c"CUDA_ERROR_UNKNOWN", |code| code.driver);
    let last = format!(
        "Returning {code} ({}) from {function}",
        name.to_string_lossy()
    );
    for line in failure.line.iter().chain([&last]) {
        let text = CString::new(line.as_str()).unwrap();
        for (callback, data) in listeners {
            callback(*data, 0, text.as_ptr(), line.len());
        }
    }
}

#[cfg(not(before_12_9))]
#[unsafe(no_mangle)]
extern "C" fn cuLogsRegisterCallback(
    callback: Option<Callback>,
    data: usize,
    handle: Out<usize>,
) -> i32 {
    early_call("cuLogsRegisterCallback", |machine| {
        machine.listeners.push((callback.ok_or(1)?, data));
        // The handle is optional.
        let _ = handle.set(machine.fresh());
        Ok(())
    })
}

fn text(
    name: &'static str,
    code: i32,
    out: Out<*const c_char>,
    pick: fn(Code) -> &'static CStr,
) -> i32 {
    early_call(name, |_| {
        let known = abi::describe(code)
            .filter(|code| !code.driver.is_empty())
            .map(pick);
        out.set(known.map_or(std::ptr::null(), CStr::as_ptr))?;
        known.map(drop).ok_or(1.into())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: i32, name: Out<*const c_char>) -> i32 {
    text("cuGetErrorName", code, name, |code| code.driver)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: i32, string: Out<*const c_char>) -> i32 {
    text("cuGetErrorString", code, string, |code| code.text)
}
