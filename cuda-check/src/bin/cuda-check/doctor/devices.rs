//! Lists the GPUs and tries each one out.

use std::{env, ptr};

use cuda_check::sys::{cudart, driver};
use cuda_check::{Device, Result, Stream};
use serde::Serialize;

use super::problem::Problem;
use super::trials::{TRIALS, Trial};

/// A field is `None` if the device failed before it could be asked.
#[derive(Default, Serialize)]
pub struct Gpu {
    pub ordinal: usize,
    pub name: Option<String>,
    pub capability: Option<String>,
    pub total_memory: Option<usize>,
    pub free_memory: Option<usize>,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    /// Something that it needs has a problem of its own.
    Skipped,
}

pub fn examine(problems: &mut Vec<Problem>) -> Vec<Gpu> {
    if driver::LIBRARY
        .loaded()
        .is_none_or(|driver| driver.is_stub())
    {
        return Vec::new();
    }
    // The driver alone can list the devices, so they are shown even if the runtime is missing.
    let count = match Device::count() {
        Ok(count @ 1..) => count,
        outcome => {
            problems.push(no_device(outcome.err()));
            return Vec::new();
        }
    };
    let refusal = cudart::LIBRARY
        .loaded()
        .and_then(|_| cuda_check::probe().err());
    problems.extend(
        refusal
            .iter()
            .map(|error| Problem::of_error("the runtime cannot use the driver", error)),
    );
    // cuFFT and cuBLAS would fail for the runtime's reason, in vaguer words.
    let can_run = |trial: &Trial| {
        trial.library.loaded().is_some()
            && (refusal.is_none() || ptr::eq(trial.library, &driver::LIBRARY))
    };
    (0..count)
        .map(|ordinal| examine_one(ordinal, can_run, problems))
        .collect()
}

fn no_device(error: Option<cuda_check::Error>) -> Problem {
    let no_device = driver::CUresult::CUDA_ERROR_NO_DEVICE;
    if let Some(error) = error.filter(|error| error.status() != Some(no_device)) {
        return Problem::of_error("the driver does not start", &error);
    }
    let help = match env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(value) => format!(
            "CUDA_VISIBLE_DEVICES is {value:?}. Unset it, or name a GPU that `nvidia-smi -L` lists."
        ),
        None => {
            "See whether `nvidia-smi -L` lists one. A container must be started with GPU access."
                .into()
        }
    };
    Problem::new("the driver shows this process no GPU", help)
}

fn examine_one(
    ordinal: usize,
    can_run: impl Fn(&Trial) -> bool,
    problems: &mut Vec<Problem>,
) -> Gpu {
    let mut gpu = Gpu {
        ordinal,
        ..Gpu::default()
    };
    let mut stream = open(&mut gpu)
        .inspect_err(|error| {
            problems.push(Problem::of_error(
                &format!("device {ordinal} cannot be used"),
                error,
            ))
        })
        .ok();
    for trial in TRIALS {
        let outcome = if can_run(trial) {
            attempt(trial, &mut stream, problems)
        } else {
            Outcome::Skipped
        };
        gpu.checks.push(Check {
            name: trial.name,
            outcome,
        });
    }
    gpu
}

/// Fills in what the device tells of itself, and makes a stream on it.
fn open(gpu: &mut Gpu) -> Result<Stream> {
    let device = Device::new(gpu.ordinal)?;
    gpu.name = Some(device.name()?);
    let (major, minor) = device.capability()?;
    gpu.capability = Some(format!("{major}.{minor}"));
    gpu.total_memory = Some(device.total_memory()?);
    gpu.free_memory = Some(device.memory_info()?.free);
    Stream::new(device)
}

/// Takes the stream away if its context is lost, since every later trial would only repeat that.
fn attempt(trial: &Trial, stream: &mut Option<Stream>, problems: &mut Vec<Problem>) -> Outcome {
    let Some(live) = stream else {
        return Outcome::Skipped;
    };
    let what = format!("the {} on device {}", trial.name, live.device().ordinal());
    problems.push(match (trial.run)(live) {
        Ok(None) => return Outcome::Passed,
        Ok(Some(mismatch)) => Problem::new(
            format!("{what} gave a wrong result: {mismatch}"),
            format!(
                "Do not trust this GPU's results. Reinstall the {} library, and read the kernel log's Xid lines.",
                trial.library.name()
            ),
        ),
        Err(error) => {
            stream.take_if(|_| error.is_sticky());
            Problem::of_error(&what, &error)
        }
    });
    Outcome::Failed
}
