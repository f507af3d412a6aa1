//! Exits with code 7 while other threads loop on safe operations. The main thread never calls CUDA.
//!
//! `busy_exit main|macro|thread MILLISECONDS LOOP...` waits until each loop has gone round, and then
//! for so many milliseconds. It ends by returning from `main`, or on a new thread by `check_or_exit!`
//! or `process::exit`. A loop that meets an error aborts, as a panic may. The one exception is a GPU
//! fault before the exit has begun, which says nothing about exits: the code is then 9.

use std::process::{self, ExitCode};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{env, thread};

use cuda_check::blas::{Handle, Matrix, MatrixMut, Scalar};
use cuda_check::fft::{C2C, Plan};
use cuda_check::sys::cudart::cudaError_t;
use cuda_check::{
    Device, DeviceBuffer, Error, LaunchConfig, Module, Result, Stream, check_or_exit, check_sync,
};

const PTX: &str =
    ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry nothing() { ret; }\n";

#[derive(PartialEq)]
enum End {
    Exit,
    Fault,
}

/// Whichever came first.
static END: OnceLock<End> = OnceLock::new();

type Round = Box<dyn FnMut() -> Result<()>>;

fn gemm<T: Scalar + From<f32>>(stream: &Stream) -> Result<Round> {
    let (blas, a) = (Handle::new(stream)?, DeviceBuffer::<T>::zeroed(stream, 64)?);
    let mut c = DeviceBuffer::<T>::zeroed(stream, 64)?;
    Ok(Box::new(move || {
        let a = Matrix::new(&a, 8, 8);
        blas.gemm(1.0.into(), a, a, 0.0.into(), MatrixMut::new(&mut c, 8, 8))
    }))
}

fn prepare(name: &str) -> Result<Round> {
    let stream = Stream::new(Device::new(0)?)?;
    let mut signal = DeviceBuffer::zeroed(&stream, 16)?;
    Ok(match name {
        "sgemm" => gemm::<f32>(&stream)?,
        "dgemm" => gemm::<f64>(&stream)?,
        "handles" => Box::new(move || Handle::new(&stream)?.close()),
        "plans" => Box::new(move || {
            Plan::<C2C<f32>>::new(&stream, &[16], 1)?.forward_in_place(&mut signal)
        }),
        "fft" => {
            let mut plan = Plan::<C2C<f32>>::new(&stream, &[16], 1)?;
            Box::new(move || plan.forward_in_place(&mut signal))
        }
        "launch" => {
            let kernel = Module::from_ptx(stream.device(), PTX)?.kernel("nothing")?;
            // SAFETY: the kernel takes no argument, and does nothing.
            Box::new(move || unsafe { kernel.launch(&stream, LaunchConfig::linear(1, 1), ()) })
        }
        "modules" => Box::new(move || Module::from_ptx(stream.device(), PTX)?.close()),
        "copy" => Box::new(move || {
            DeviceBuffer::from_host(&stream, &[1_u8; 64])?
                .to_vec()
                .map(drop)
        }),
        "runtime" => Box::new(move || cuda_check::probe().and_then(|_| check_sync!(stream))),
        _ => panic!("there is no loop {name}"),
    })
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [ending, milliseconds, loops @ ..] = &arguments[..] else {
        panic!("usage: busy_exit main|macro|thread MILLISECONDS LOOP...")
    };
    let (has_run, have_run) = mpsc::channel();
    for name in loops {
        let (name, has_run) = (name.clone(), has_run.clone());
        let work = move || -> Result<()> {
            let mut round = prepare(&name)?;
            round()?;
            let _ = has_run.send(());
            loop {
                round()?;
            }
        };
        thread::spawn(move || {
            let result = work();
            let is_early = result.as_ref().is_err_and(Error::is_sticky)
                && *END.get_or_init(|| End::Fault) == End::Fault;
            eprintln!("{result:?}");
            if is_early {
                process::exit(9)
            }
            process::abort()
        });
    }
    have_run.iter().take(loops.len()).for_each(drop);
    thread::sleep(Duration::from_millis(
        milliseconds.parse().expect("a number"),
    ));
    while *END.get_or_init(|| End::Exit) == End::Fault {
        thread::park();
    }
    let exit: fn() = match ending.as_str() {
        "main" => return ExitCode::from(7),
        "macro" => || check_or_exit!(cudaError_t::cudaErrorInvalidValue, code = 7),
        _ => || process::exit(7),
    };
    let _ = thread::spawn(exit).join();
    ExitCode::FAILURE
}
