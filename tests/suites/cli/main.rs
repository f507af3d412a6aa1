//! The `cuda-check` command, run as a user runs it.

#[cfg(target_os = "linux")]
mod doctor;
mod dumps;
mod explain;
mod logs;
mod terminal;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

fn cuda_check(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuda-check-under-test"));
    command.args(arguments);
    for variable in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
        command.env_remove(variable);
    }
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// How a run ended.
#[derive(Debug)]
struct Run {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input).unwrap());
            child.wait_with_output().unwrap().into()
        })
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// What `explain --json` found, as "cudart 700, cufft 5".
    fn statuses(&self) -> String {
        let show =
            |entry: &Value| format!("{} {}", entry["library"].as_str().unwrap(), entry["code"]);
        let statuses: Vec<_> = self.json().as_array().unwrap().iter().map(show).collect();
        statuses.join(", ")
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// Messages in the forms that other programs print, with the statuses that they speak of.
const MESSAGES: &[(&str, &str)] = &[
    // PyTorch
    (
        "RuntimeError: CUDA error: an illegal memory access was encountered",
        "cudart 700",
    ),
    (
        "torch.AcceleratorError: CUDA error: device-side assert triggered",
        "cudart 710",
    ),
    (
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB",
        "cudart 2",
    ),
    ("Search for `cudaErrorAssert' in the manual", "cudart 710"),
    (
        "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
        "cublas 1",
    ),
    // CuPy and Numba
    (
        "cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorMemoryAllocation: out of memory",
        "cudart 2",
    ),
    (
        "cupy.cuda.cufft.CuFFTError: CUFFT_INTERNAL_ERROR",
        "cufft 5",
    ),
    (
        "CudaAPIError: [716] Call to cuMemcpyDtoH results in UNKNOWN_CUDA_ERROR",
        "cudart 716",
    ),
    // cudarc, and Rust's Debug
    (
        "Err(DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\"))",
        "driver 2",
    ),
    ("CublasError(CUBLAS_STATUS_EXECUTION_FAILED)", "cublas 13"),
    ("cudaError_enum::CUDA_ERROR_INVALID_PTX", "driver 218"),
    ("Err(cudaError_t(35))", "cudart 35"),
    ("CUresult(3)", "driver 3"),
    ("cublasStatus_t(7)", "cublas 7"),
    // C and C++
    (
        "CUDA error at main.cu:13 code=700(cudaErrorIllegalAddress) \"cudaFree(p)\"",
        "cudart 700",
    ),
    ("cufftPlan3d failed with error 5", "cufft 5"),
    ("CUDA driver error: 201", "driver 201"),
    ("CUDA error 916", "driver 916"),
    // Our own reports
    (
        "cublasSgemm failed: CUBLAS_STATUS_EXECUTION_FAILED (13): the GPU could not run the routine",
        "cublas 13",
    ),
    (
        "cufftExecC2C failed: CUFFT_EXEC_FAILED (6) at src/fft.rs:9: cudaErrorIllegalAddress (700)",
        "cufft 6, cudart 700",
    ),
];
