//! What comes from outside: a green context's stream, and PTX that the driver's compiler dies of.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use cuda_check::sys::driver::{self, CUgreenCtx, CUresult, CUstream};
use cuda_check::{DeviceBuffer, Module, Stream, check};

use crate::support::{assert_harmless, device, isolated, output_of};

cuda_check::sys::functions! {
    driver::LIBRARY;
    fn cuDeviceGetDevResource(device: c_int, resource: *mut c_void, kind: c_int) -> CUresult;
    fn cuDevResourceGenerateDesc(description: *mut *mut c_void, resources: *mut c_void, count: c_uint) -> CUresult;
    fn cuGreenCtxCreate(context: *mut CUgreenCtx, description: *mut c_void, device: c_int, flags: c_uint) -> CUresult;
    fn cuGreenCtxStreamCreate(stream: *mut CUstream, context: CUgreenCtx, flags: c_uint, priority: c_int) -> CUresult;
}

#[test]
#[ignore = "needs a GPU and driver 12.5"]
fn a_green_contexts_stream_works_and_both_ways_to_its_context_agree() {
    isolated(|| {
        device().set_current()?;
        let (number, mut resource) = (device().as_raw(), [0_u64; 128]);
        let (resource, mut description) = (resource.as_mut_ptr().cast(), ptr::null_mut());
        let (mut green, mut raw, mut context) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: the outputs are valid for a write, and `resource` is larger than a `CUdevResource`.
        // The green context is never destroyed. Each 1 is the one kind or flag that the call takes.
        let stream = unsafe {
            check!(cuDeviceGetDevResource(number, resource, 1))?;
            check!(cuDevResourceGenerateDesc(&mut description, resource, 1))?;
            check!(cuGreenCtxCreate(&mut green, description, number, 1))?;
            check!(cuGreenCtxStreamCreate(&mut raw, green, 1, 0))?;
            check!(driver::cuStreamGetCtx_v2(raw, &mut context, &mut green))?;
            check!(driver::cuCtxFromGreenCtx(&mut context, green))?;
            Stream::from_raw(raw)?
        };
        assert_eq!(DeviceBuffer::from_host(&stream, &[7_u8])?.to_vec()?, [7]);
        assert_harmless(&DeviceBuffer::<u8>::zeroed(&stream, 1 << 50).unwrap_err());
        let (_entered, mut current) = (stream.enter()?, ptr::null_mut());
        // SAFETY: `current` is valid for a write.
        unsafe { check!(driver::cuCtxGetCurrent(&mut current)) }?;
        assert_eq!(current, context);
        Ok(())
    });
}

/// This is the limit that `Module::from_ptx` documents. A driver that mends it makes this fail.
#[test]
#[ignore = "needs a GPU and driver 580"]
fn the_drivers_compiler_dies_of_a_division_that_overflows() {
    use std::os::unix::process::ExitStatusExt;

    let ptx = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry divide() {\n\
               .reg .u64 %a;\nmov.u64 %a, (-9223372036854775807-1)/-1;\nret;\n}\n";
    if let Some(output) = output_of(|| Module::from_ptx(device(), ptx).map(drop)) {
        assert_eq!(output.status.signal(), Some(libc::SIGFPE), "{output:?}");
    }
}
