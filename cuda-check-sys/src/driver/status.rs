//! What each status means.

use super::CUresult;
use crate::cudart::status::ROWS as RUNTIME_ROWS;
use crate::status::{Row, Status, Table, from_table, message, pack, rows};

impl Status for CUresult {
    const LIBRARY: &'static str = "driver";

    from_table!(TABLE);

    fn library_message(self) -> Option<String> {
        super::LIBRARY.loaded()?;
        let mut text = std::ptr::null();
        // SAFETY: the function takes any number, and `text` is valid for a write.
        let status = unsafe { super::cuGetErrorString(self, &mut text) }.ok()?;
        // SAFETY: a call that succeeds leaves null or a static C string.
        status.is_success().then(|| unsafe { message(text) })?
    }
}

static TABLE: Table = pack!(CUresult, ROWS);

/// Most numbers mean what they mean to the runtime. Each is listed all the same, so that a new
/// code has to be looked at.
const ROWS: &[Row] = rows!(CUresult {
    CUDA_SUCCESS => runtime,
    CUDA_ERROR_INVALID_VALUE => runtime,
    CUDA_ERROR_OUT_OF_MEMORY => runtime,
    CUDA_ERROR_NOT_INITIALIZED => Unavailable
        "cuInit has not succeeded in this process"
        "Call cuInit(0) first and check its status. A child forked after that call cannot use CUDA: fork earlier, or spawn.",
    CUDA_ERROR_DEINITIALIZED => runtime,
    CUDA_ERROR_PROFILER_DISABLED => runtime,
    CUDA_ERROR_PROFILER_NOT_INITIALIZED => runtime,
    CUDA_ERROR_PROFILER_ALREADY_STARTED => runtime,
    CUDA_ERROR_PROFILER_ALREADY_STOPPED => runtime,
    CUDA_ERROR_STUB_LIBRARY => runtime,
    CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER => runtime,
    CUDA_ERROR_DEVICE_UNAVAILABLE => Unavailable
        "the chosen GPU will not give this process a context"
        "Look in nvidia-smi for an exclusive or prohibited compute mode. After a fault, a context reset does not help: restart the process.",
    CUDA_ERROR_MULTICAST_RESOURCE_FULL => Other
        "the hardware has no room to bind more memory to multicast objects"
        "Unbind memory or release multicast objects that are no longer needed.",
    CUDA_ERROR_NO_DEVICE => runtime,
    CUDA_ERROR_INVALID_DEVICE => runtime,
    CUDA_ERROR_DEVICE_NOT_LICENSED => runtime,
    CUDA_ERROR_INVALID_IMAGE => KernelImage
        "the module is damaged, or in a format that this driver cannot read"
        "Pass a whole cubin or fatbin, or PTX that ends in a NUL byte, built by a toolkit no newer than the driver.",
    CUDA_ERROR_INVALID_CONTEXT => InvalidArgument
        "this thread has no current context, or the one given is not alive"
        "Each thread needs its own call of cuCtxSetCurrent, with a context from cuDevicePrimaryCtxRetain or cuCtxCreate.",
    CUDA_ERROR_CONTEXT_ALREADY_CURRENT => Other
        "a context was pushed while it was on top of the stack (obsolete since CUDA 3.2)",
    CUDA_ERROR_MAP_FAILED => runtime,
    CUDA_ERROR_UNMAP_FAILED => runtime,
    CUDA_ERROR_ARRAY_IS_MAPPED => runtime,
    CUDA_ERROR_ALREADY_MAPPED => runtime,
    CUDA_ERROR_NO_BINARY_FOR_GPU => runtime,
    CUDA_ERROR_ALREADY_ACQUIRED => runtime,
    CUDA_ERROR_NOT_MAPPED => runtime,
    CUDA_ERROR_NOT_MAPPED_AS_ARRAY => runtime,
    CUDA_ERROR_NOT_MAPPED_AS_POINTER => runtime,
    CUDA_ERROR_ECC_UNCORRECTABLE => runtime,
    CUDA_ERROR_UNSUPPORTED_LIMIT => runtime,
    CUDA_ERROR_CONTEXT_ALREADY_IN_USE => InvalidArgument
        "the context serves one thread at a time, and another has it"
        "Pop it on that thread first.",
    CUDA_ERROR_PEER_ACCESS_UNSUPPORTED => runtime,
    CUDA_ERROR_INVALID_PTX => runtime,
    CUDA_ERROR_INVALID_GRAPHICS_CONTEXT => runtime,
    CUDA_ERROR_NVLINK_UNCORRECTABLE => runtime,
    CUDA_ERROR_JIT_COMPILER_NOT_FOUND => runtime,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION => runtime,
    CUDA_ERROR_JIT_COMPILATION_DISABLED => runtime,
    CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY => runtime,
    CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC => runtime,
    CUDA_ERROR_CONTAINED => runtime,
    CUDA_ERROR_INSUFFICIENT_LOADER_VERSION => runtime,
    CUDA_ERROR_INVALID_SOURCE => runtime,
    CUDA_ERROR_FILE_NOT_FOUND => runtime,
    CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND => runtime,
    CUDA_ERROR_SHARED_OBJECT_INIT_FAILED => runtime,
    CUDA_ERROR_OPERATING_SYSTEM => runtime,
    CUDA_ERROR_INVALID_HANDLE => runtime,
    CUDA_ERROR_ILLEGAL_STATE => runtime,
    CUDA_ERROR_LOSSY_QUERY => runtime,
    CUDA_ERROR_NOT_FOUND => runtime,
    CUDA_ERROR_NOT_READY => runtime,
    CUDA_ERROR_ILLEGAL_ADDRESS => runtime,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => runtime,
    CUDA_ERROR_LAUNCH_TIMEOUT => runtime,
    CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING => runtime,
    CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED => runtime,
    CUDA_ERROR_PEER_ACCESS_NOT_ENABLED => runtime,
    CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE => InvalidArgument
        "the device's primary context is running, so its settings are fixed"
        "Set its flags before anything retains it, the runtime and other libraries included.",
    CUDA_ERROR_CONTEXT_IS_DESTROYED => runtime,
    CUDA_ERROR_ASSERT => runtime,
    CUDA_ERROR_TOO_MANY_PEERS => runtime,
    CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED => runtime,
    CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED => runtime,
    CUDA_ERROR_HARDWARE_STACK_ERROR => runtime,
    CUDA_ERROR_ILLEGAL_INSTRUCTION => runtime,
    CUDA_ERROR_MISALIGNED_ADDRESS => runtime,
    CUDA_ERROR_INVALID_ADDRESS_SPACE => runtime,
    CUDA_ERROR_INVALID_PC => runtime,
    CUDA_ERROR_LAUNCH_FAILED => runtime,
    CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => runtime,
    CUDA_ERROR_TENSOR_MEMORY_LEAK => runtime,
    CUDA_ERROR_NOT_PERMITTED => runtime,
    CUDA_ERROR_NOT_SUPPORTED => runtime,
    CUDA_ERROR_SYSTEM_NOT_READY => runtime,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => runtime,
    CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => runtime,
    CUDA_ERROR_MPS_CONNECTION_FAILED => runtime,
    CUDA_ERROR_MPS_RPC_FAILURE => runtime,
    CUDA_ERROR_MPS_SERVER_NOT_READY => runtime,
    CUDA_ERROR_MPS_MAX_CLIENTS_REACHED => runtime,
    CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED => runtime,
    CUDA_ERROR_MPS_CLIENT_TERMINATED => runtime,
    CUDA_ERROR_CDP_NOT_SUPPORTED => runtime,
    CUDA_ERROR_CDP_VERSION_MISMATCH => runtime,
    CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED => runtime,
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED => runtime,
    CUDA_ERROR_STREAM_CAPTURE_MERGE => runtime,
    CUDA_ERROR_STREAM_CAPTURE_UNMATCHED => runtime,
    CUDA_ERROR_STREAM_CAPTURE_UNJOINED => runtime,
    CUDA_ERROR_STREAM_CAPTURE_ISOLATION => runtime,
    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => runtime,
    CUDA_ERROR_CAPTURED_EVENT => runtime,
    CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD => runtime,
    CUDA_ERROR_TIMEOUT => runtime,
    CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE => runtime,
    CUDA_ERROR_EXTERNAL_DEVICE => runtime,
    CUDA_ERROR_INVALID_CLUSTER_SIZE => runtime,
    CUDA_ERROR_FUNCTION_NOT_LOADED => runtime,
    CUDA_ERROR_INVALID_RESOURCE_TYPE => runtime,
    CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION => runtime,
    CUDA_ERROR_KEY_ROTATION => Other
        "the encryption keys for confidential computing could not be renewed"
        "Read the kernel log, and check the mode with `nvidia-smi conf-compute -q`.",
    CUDA_ERROR_STREAM_DETACHED => runtime,
    CUDA_ERROR_GRAPH_RECAPTURE_FAILURE => runtime,
    CUDA_ERROR_FABRIC_NOT_READY => runtime,
    CUDA_ERROR_UNKNOWN => runtime,
});
