//! Code that nvcc has compiled.

use std::ptr;

use cuda_check::sys::cudart::{self, cudaError_t, cudaStream_t};
use cuda_check::sys::driver::CUresult;
use cuda_check::{
    DeviceBuffer, ErrorKind, LaunchConfig, Mode, Result, check_last, check_on, check_sync, set_mode,
};
use libloading::Library;

use crate::support::{
    Built, UNMAPPED, assert_caused_by, assert_harmless, assert_nothing_is_left, assert_says,
    device, each, isolated, leak_free, own_architecture, stream, suspects,
};

fn build_launcher(options: &str) -> Built {
    Built::new(include_str!("../../../cuda/launcher.cu"), options)
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_cubin_and_a_fatbin_load_and_run() {
    each(2, |case| {
        {
            let built = build_launcher(&format!(
                "{} {}",
                ["-cubin", "-fatbin"][case],
                own_architecture()?
            ));
            let (stream, scale) = (stream(), built.module()?.kernel("scale")?);
            let mut values = DeviceBuffer::from_host(&stream, &[1.5_f32; 100])?;
            // SAFETY: the count is the buffer's length.
            unsafe {
                scale.launch(
                    &stream,
                    LaunchConfig::linear(100, 64),
                    (&mut values, 2.0_f32, 100_u32),
                )
            }?;
            assert_eq!(values.to_vec()?, [3.0; 100]);
        }
        assert_nothing_is_left()
    });
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_cubin_for_another_gpu_reports_this_ones_capability() {
    leak_free(|| {
        let (major, minor) = device().capability()?;
        let built = build_launcher(if major == 8 {
            "-cubin -arch=sm_75"
        } else {
            "-cubin -arch=sm_80"
        });
        let error = built.module().unwrap_err();
        println!("{error:#}");
        assert_eq!(error.status(), Some(CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU));
        assert_eq!(error.kind(), ErrorKind::KernelImage);
        assert_says(&error, &format!("compute capability {major}.{minor}"));
        assert_says(&error, "supports CUDA");
        Ok(())
    });
}

type Launcher<R> = unsafe extern "C" fn(*mut f32, f32, u32, u32, cudaStream_t) -> R;

/// Checks the launcher as the docs advise, and whether `check_last!` sees the other one's error.
fn check_launchers(linkage: &str, shares_our_last_error: bool) -> Result<()> {
    // Loaded first, ours is the copy that a launcher with a shared runtime binds to.
    cudart::LIBRARY.load()?;
    let built = build_launcher(&format!(
        "-shared -Xcompiler -fPIC -cudart {linkage} {}",
        own_architecture()?
    ));
    let (stream, bad) = (stream(), ptr::without_provenance_mut(UNMAPPED));
    device().set_current()?;
    let buffer = DeviceBuffer::from_host(&stream, &[1.5_f32; 100])?;
    let (values, raw) = (buffer.as_raw(), stream.as_raw());
    // SAFETY: the types are those of `launcher.cu`, and the count is the buffer's length. The GPU
    // stops the last launch before it changes any memory.
    unsafe {
        let library = Box::leak(Box::new(Library::new(built.output()).unwrap()));
        let launch_scale = library
            .get::<Launcher<cudaError_t>>("launch_scale")
            .unwrap();
        let launch_silently = library.get::<Launcher<()>>("launch_silently").unwrap();

        let refused = check_on!(stream, launch_scale(values, 2.0, 100, 2048, raw)).unwrap_err();
        println!("{refused:#}");
        assert_harmless(&refused);
        assert_eq!(refused.kind(), ErrorKind::InvalidArgument);
        check_on!(stream, launch_scale(values, 2.0, 100, 64, raw))?;
        check_sync!(stream)?;
        assert_eq!(buffer.to_vec()?, [3.0; 100]);

        launch_silently(values, 2.0, 100, 2048, raw);
        assert_eq!(check_last!().is_err(), shares_our_last_error);
        // What we missed is still there, for the next launcher to return.
        let next = check_on!(stream, launch_scale(values, 1.0, 100, 64, raw));
        assert_eq!(next.is_ok(), shares_our_last_error);

        set_mode(Mode::Trace);
        let line = line!() + 1;
        let queued = check_on!(stream, launch_scale(bad, 2.0, 1, 1, raw));
        let error = queued.and_then(|()| check_sync!(stream)).unwrap_err();
        assert_caused_by(&error, cudaError_t::cudaErrorIllegalAddress);
        assert_eq!(
            suspects(&error),
            [format!("launch_scale, queued at {}:{line}", file!())]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_launcher_with_a_static_runtime_must_return_its_last_error() {
    isolated(|| check_launchers("static", false));
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn a_launcher_with_a_shared_runtime_can_be_checked_either_way() {
    isolated(|| check_launchers("shared", true));
}
