//! A stand-in for cuBLAS: its handles, statuses and versions.

#![allow(non_snake_case)]

#[path = "../abi.rs"]
mod abi;
#[path = "../link.rs"]
mod link;
#[path = "../real.rs"]
mod real;
mod routines;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use abi::{Out, VERSION};
use link::driver;

const NOT_INITIALIZED: i32 = 1;
const ALLOC_FAILED: i32 = 3;
const INVALID_VALUE: i32 = 7;
const EXECUTION_FAILED: i32 = 13;
const INTERNAL_ERROR: i32 = 14;

const WORKSPACE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
struct Handle {
    context: usize,
    stream: usize,
    workspace: usize,
    scalars_on_device: bool,
}

static HANDLES: Mutex<BTreeMap<usize, Handle>> = Mutex::new(BTreeMap::new());

unsafe extern "C" {
    safe fn cublasLtGetVersion() -> usize;
    safe fn cublasLtGetProperty(property: i32, value: usize) -> i32;
}

fn call(name: &'static str, body: impl FnOnce() -> Result<(), i32>) -> i32 {
    link::call(name, INTERNAL_ERROR, body)
}

fn with_handle<T>(id: usize, body: impl FnOnce(&mut Handle) -> T) -> Result<T, i32> {
    let found = HANDLES.lock().unwrap().get_mut(&id).map(body);
    if found.is_none() && id != 0 {
        link::misuse("a cuBLAS handle that does not exist was used");
    }
    found.ok_or(NOT_INITIALIZED)
}

#[unsafe(no_mangle)]
extern "C" fn cublasCreate_v2(handle: Out<usize>) -> i32 {
    static NEXT: AtomicUsize = AtomicUsize::new(0x6000_0000);
    call("cublasCreate_v2", || {
        let context = link::context().or(Err(NOT_INITIALIZED))?;
        let workspace = link::allocate(WORKSPACE_BYTES).map_err(|code| match code {
            2 => ALLOC_FAILED,
            _ => NOT_INITIALIZED,
        })?;
        let id = NEXT.fetch_add(16, Ordering::Relaxed);
        let state = Handle {
            context,
            stream: 0,
            workspace,
            scalars_on_device: false,
        };
        HANDLES.lock().unwrap().insert(id, state);
        link::created("cuBLAS handle", id);
        handle.set(id).or(Err(INVALID_VALUE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasDestroy_v2(id: usize) -> i32 {
    link::releasing("cuBLAS handle", id, false);
    if let Ok(workspace) = with_handle(id, |handle| handle.workspace) {
        link::releasing("memory", workspace, false);
    }
    call("cublasDestroy_v2", || {
        let handle = HANDLES.lock().unwrap().remove(&id).ok_or(NOT_INITIALIZED)?;
        link::releasing("cuBLAS handle", id, true);
        // The real one succeeds on a lost context too.
        let _ = link::require_context(handle.context);
        let _ = driver!(cuMemFree_v2(handle.workspace => usize));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasSetStream_v2(id: usize, stream: usize) -> i32 {
    call("cublasSetStream_v2", || {
        with_handle(id, |handle| handle.stream = stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetStream_v2(id: usize, stream: Out<usize>) -> i32 {
    call("cublasGetStream_v2", || {
        stream
            .set(with_handle(id, |handle| handle.stream)?)
            .or(Err(INVALID_VALUE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasSetPointerMode_v2(id: usize, mode: i32) -> i32 {
    call("cublasSetPointerMode_v2", || match mode {
        0 | 1 => with_handle(id, |handle| handle.scalars_on_device = mode == 1),
        _ => Err(INVALID_VALUE),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetProperty(property: i32, value: usize) -> i32 {
    call("cublasGetProperty", || {
        Err(cublasLtGetProperty(property, value))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetVersion_v2(_handle: usize, version: Out<i32>) -> i32 {
    call("cublasGetVersion_v2", || {
        version
            .set(cublasLtGetVersion() as i32)
            .or(Err(INVALID_VALUE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetCudartVersion() -> usize {
    VERSION as usize
}

fn describe(status: i32) -> (&'static CStr, &'static CStr) {
    match status {
        0 => (c"CUBLAS_STATUS_SUCCESS", c"nothing failed"),
        NOT_INITIALIZED => (c"CUBLAS_STATUS_NOT_INITIALIZED", c"not started"),
        ALLOC_FAILED => (c"CUBLAS_STATUS_ALLOC_FAILED", c"no room"),
        INVALID_VALUE => (c"CUBLAS_STATUS_INVALID_VALUE", c"bad parameter"),
        EXECUTION_FAILED => (c"CUBLAS_STATUS_EXECUTION_FAILED", c"did not run"),
        INTERNAL_ERROR => (c"CUBLAS_STATUS_INTERNAL_ERROR", c"failed inside"),
        _ => (c"<unknown>", c"unrecognized status"),
    }
}

/// A test that fails this call makes it return null.
fn text(name: &'static str, text: &'static CStr) -> *const c_char {
    match call(name, || Ok(())) {
        0 => text.as_ptr(),
        _ => std::ptr::null(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetStatusName(status: i32) -> *const c_char {
    text("cublasGetStatusName", describe(status).0)
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetStatusString(status: i32) -> *const c_char {
    text("cublasGetStatusString", describe(status).1)
}
