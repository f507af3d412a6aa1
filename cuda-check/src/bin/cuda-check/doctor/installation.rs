//! What can be learnt without initialising the driver: libraries and variables.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use cuda_check::sys::loader::{self, Attempt, Reason};
use cuda_check::sys::{cublas, cudart, cufft, driver};
use serde::Serialize;

use super::problem::Problem;

/// Those that steer the search, the choice of devices or the way that kernels run. The list is
/// fixed, since the report gets pasted in public.
const VARIABLES: &[&str] = &[
    "CONDA_PREFIX",
    "CUDA_CHECK_MODE",
    "CUDA_CHECK_PATH",
    "CUDA_DEVICE_ORDER",
    "CUDA_DISABLE_JIT",
    "CUDA_DISABLE_PTX_JIT",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_HOME",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "CUDA_MPS_PIPE_DIRECTORY",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDA_VISIBLE_DEVICES",
    #[cfg(unix)]
    "LD_LIBRARY_PATH",
    #[cfg(unix)]
    "LD_PRELOAD",
    "NVIDIA_DRIVER_CAPABILITIES",
    "NVIDIA_VISIBLE_DEVICES",
    #[cfg(windows)]
    "PATH",
    "VIRTUAL_ENV",
];

#[derive(Serialize)]
pub struct Installation {
    pub version: &'static str,
    pub platform: String,
    /// The release of NVIDIA's kernel module, such as `580.65.06`, where the system tells.
    pub kernel_module: Option<String>,
    pub libraries: Vec<Library>,
    /// The variables that are set.
    pub environment: BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
pub struct Library {
    pub name: &'static str,
    pub path: Option<String>,
    pub version: Option<String>,
    pub cuda_major: Option<u32>,
    pub source: Option<String>,
    pub passed_over: Vec<Place>,
}

#[derive(Serialize)]
pub struct Place {
    pub source: String,
    pub path: Option<String>,
    pub reason: String,
}

pub fn examine(problems: &mut Vec<Problem>) -> Installation {
    let libraries = [
        &driver::LIBRARY,
        &cudart::LIBRARY,
        &cufft::LIBRARY,
        &cublas::LIBRARY,
    ];
    let value = |name| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
    Installation {
        version: env!("CARGO_PKG_VERSION"),
        platform: format!("{} {}", env::consts::OS, env::consts::ARCH),
        kernel_module: kernel_module(),
        libraries: libraries.map(|library| load(library, problems)).into(),
        environment: VARIABLES.iter().copied().filter_map(value).collect(),
    }
}

fn load(library: &loader::Library, problems: &mut Vec<Problem>) -> Library {
    let outcome = library.load();
    let attempts = match &outcome {
        Ok(loaded) => loaded.passed_over(),
        Err(error) => error.places(),
    };
    match &outcome {
        Ok(loaded) if loaded.is_stub() => problems.push(Problem::new(
            format!(
                "the driver in this process is a stub: {}",
                loaded.path().display()
            ),
            "Take it out of LD_PRELOAD and off the library path. It is only for linking.",
        )),
        Ok(_) => {}
        Err(error) => problems.push(Problem::of_load(error)),
    }
    let loaded = outcome.as_ref().ok();
    Library {
        name: library.name(),
        path: loaded.map(|loaded| shown(loaded.path())),
        version: loaded.and_then(|loaded| Some(loaded.version()?.to_string())),
        cuda_major: loaded.and_then(|loaded| loaded.cuda_major()),
        source: loaded.map(|loaded| loaded.source().to_string()),
        passed_over: attempts.iter().filter_map(place).collect(),
    }
}

/// An unset variable is left out: the list of variables shows it once for all libraries.
fn place(attempt: &Attempt) -> Option<Place> {
    (attempt.reason() != Reason::Unset).then(|| Place {
        source: attempt.source().to_string(),
        path: attempt.path().map(shown),
        reason: attempt.explanation().to_owned(),
    })
}

/// JSON has no way to write a path that is not UTF-8.
fn shown(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn kernel_module() -> Option<String> {
    let version = fs::read_to_string("/sys/module/nvidia/version").ok()?;
    Some(version.trim().to_owned())
}
