//! What the bindings are generated from and checked against. The tests include this file too.

use std::path::PathBuf;
use std::{env, fmt};

/// The supported CUDA versions, oldest first, each with its x86-64 Linux wheels. The runtime's
/// wheel comes first.
#[rustfmt::skip]
pub const TOOLKITS: &[Toolkit] = &[
    Toolkit {
        version: Version(11, 8),
        wheels: &[
            wheel("nvidia-cuda-runtime-cu11", "11.8.89", "92d04069a987e1fbc9213f8376d265df0f7bb42617d44f5eda1f496acea7f2d1"),
            wheel("nvidia-cuda-nvcc-cu11", "11.8.89", "f8e1e995166c884f2f5bf94975d7abb89175363b8712f7f81cd38d0df1b2cd85"),
            wheel("nvidia-cufft-cu11", "10.9.0.58", "e21037259995243cc370dd63c430d77ae9280bedb68d5b5a18226bfc92e5d748"),
            wheel("nvidia-cublas-cu11", "11.11.3.6", "60252822adea5d0b10cd990a7dc7bedf7435f30ae40083c7a624a85a43225abc"),
        ],
    },
    Toolkit {
        version: Version(12, 0),
        wheels: &[
            wheel("nvidia-cuda-runtime-cu12", "12.0.107", "9ab985dd92728e1c577bb75ae83dcc42357ce7c00016c782e8b196f6fea05b91"),
            wheel("nvidia-cuda-nvcc-cu12", "12.0.76", "c989c1d8f52b4f52016dcdd702d62ae4969d4fc349517eeb9fecae652a3d1388"),
            wheel("nvidia-cufft-cu12", "11.0.0.21", "722abb265d5b92ac229def861cb780044c18227a7c68dcb6d72baee12351b3f9"),
            wheel("nvidia-cublas-cu12", "12.0.1.189", "f366475992ddfd5ef3e922457df1238b52ddcf63abecd48522130bd5eedfae77"),
        ],
    },
    Toolkit {
        version: Version(12, 9),
        wheels: &[
            wheel("nvidia-cuda-runtime-cu12", "12.9.79", "25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3"),
            wheel("nvidia-cuda-nvcc-cu12", "12.9.86", "5d6a0d32fdc7ea39917c20065614ae93add6f577d840233237ff08e9a38f58f0"),
            wheel("nvidia-cufft-cu12", "11.4.1.4", "c67884f2a7d276b4b80eb56a79322a95df592ae5e765cf1243693365ccab4e28"),
            wheel("nvidia-cublas-cu12", "12.9.3.13", "d7d51055f161b317c7105ddaae90e71eda059026074ffef93cf7cde2886bfe72"),
            wheel("nvidia-curand-cu12", "10.3.10.19", "49b274db4780d421bd2ccd362e1415c13887c53c214f0d4b761752b8f9f6aa1e"),
        ],
    },
    Toolkit {
        version: Version(13, 0),
        wheels: &[
            wheel("nvidia-cuda-runtime", "13.0.96", "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548"),
            wheel("nvidia-cuda-crt", "13.0.88", "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4"),
            wheel("nvidia-cufft", "12.0.0.61", "6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3"),
            wheel("nvidia-cublas", "13.0.2.14", "0cf238ffdbe46c00cb9aa98e7bca745c223a5ca5a53e686ac8b3e5a08fe80d6c"),
            wheel("nvidia-curand", "10.4.0.35", "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc"),
        ],
    },
    Toolkit {
        version: Version(13, 5),
        wheels: &[
            wheel("nvidia-cuda-runtime", "13.5.76", "9b23c3a1cfd00e47ab730c5f74c5ae75521feb803bf4e65b7870e8b6bbff5f13"),
            wheel("nvidia-cuda-crt", "13.5.79", "3f0bb34086652b99925eba59087b095fd10d5f9569c25bcb73e666ba4ebebb94"),
            wheel("nvidia-cufft", "12.5.0.65", "f56d38bf5c3bd3cb31328384f4070700fd145cce6e62efc3e39f587855cae4bc"),
            wheel("nvidia-cublas", "13.11.0.59", "f174229685d908a1c98313d1ac6c9acb7e5072d6c8c3830c237deb8ea3789ad8"),
        ],
    },
];

/// The newest major at the first release. What was common then has a published path outside the
/// per-major modules, which no later major can take away. Never change it.
pub const FIRST_RELEASE_MAJOR: u32 = 13;

/// The driver's symbols. Each is declared under its name without the `_vN`, unless that name is
/// listed too.
pub const DRIVER_SYMBOLS: &[&str] = &[
    "cuCtxCreate_v2",
    "cuCtxDestroy_v2",
    "cuCtxFromGreenCtx",
    "cuCtxGetCurrent",
    "cuCtxGetDevice",
    "cuCtxGetId",
    "cuCtxGetLimit",
    "cuCtxPopCurrent_v2",
    "cuCtxPushCurrent_v2",
    "cuCtxSetCurrent",
    "cuCtxSynchronize",
    "cuDeviceGet",
    "cuDeviceGetAttribute",
    "cuDeviceGetCount",
    "cuDeviceGetName",
    "cuDevicePrimaryCtxGetState",
    "cuDevicePrimaryCtxRelease_v2",
    "cuDevicePrimaryCtxReset_v2",
    "cuDevicePrimaryCtxRetain",
    "cuDeviceTotalMem_v2",
    "cuDriverGetVersion",
    "cuEventCreate",
    "cuEventDestroy_v2",
    "cuEventElapsedTime",
    "cuEventQuery",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuFuncGetAttribute",
    "cuFuncGetParamInfo",
    "cuFuncSetAttribute",
    "cuGetErrorName",
    "cuGetErrorString",
    "cuGraphDestroy",
    "cuGraphGetNodes",
    "cuGraphNodeGetType",
    "cuInit",
    "cuLaunchKernel",
    "cuLogsRegisterCallback",
    "cuMemAllocAsync",
    "cuMemAlloc_v2",
    "cuMemFreeAsync",
    "cuMemFreeHost",
    "cuMemFree_v2",
    "cuMemGetInfo_v2",
    "cuMemHostAlloc",
    "cuMemHostGetDevicePointer_v2",
    "cuMemHostRegister_v2",
    "cuMemcpyDtoDAsync_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuMemcpyHtoDAsync_v2",
    "cuMemsetD16Async",
    "cuMemsetD32Async",
    "cuMemsetD8Async",
    "cuModuleGetFunction",
    "cuModuleLoadDataEx",
    "cuModuleUnload",
    "cuPointerGetAttribute",
    "cuStreamBeginCapture_v2",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuStreamEndCapture",
    "cuStreamGetCtx",
    "cuStreamGetCtx_v2",
    "cuStreamGetId",
    "cuStreamIsCapturing",
    "cuStreamQuery",
    "cuStreamSynchronize",
    "cuStreamWaitEvent",
    "cuStreamWriteValue32_v2",
    "cuThreadExchangeStreamCaptureMode",
];

/// Driver types that no signature mentions, because they are passed as integers.
pub const DRIVER_TYPES: &[&str] = &[
    "CUctx_flags",
    "CUevent_flags",
    "CUevent_wait_flags",
    "CUmemorytype",
    "CUstreamWriteValue_flags",
    "CUstream_flags",
];

/// How the names of the driver's macros begin.
pub const DRIVER_MACROS: &[&str] = &[
    "CU_MEMHOSTALLOC_",
    "CU_MEMHOSTREGISTER_",
    "CU_STREAM_LEGACY",
    "CU_STREAM_PER_THREAD",
];

/// Constants that describe one header rather than the ABI, so that no value is right for all.
/// An enum's last constant is left out without being listed if its name ends in `Max` or `_MAX`.
pub const LEFT_OUT: &[&str] = &[
    "CUFFT_VERSION",
    "CUFFT_VER_BUILD",
    "CUFFT_VER_MAJOR",
    "CUFFT_VER_MINOR",
    "CUFFT_VER_PATCH",
    "CU_CTX_FLAGS_MASK",
    // CUDA 12 renumbers these two. Each number also has a `_V1` or `_V2` name.
    "CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS",
    "CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR",
    "CU_JIT_NUM_OPTIONS",
    "cudaDeviceMask",
    "cudaDevicePropDontCare",
    "cudaFabricOpStatusInfoLast",
    "cudaGraphNodeTypeCount",
];

/// Real constants that look like sentinels.
pub const KEPT: &[&str] = &["cudaAtomicOperationFloatMax"];

/// Macros, by how their names begin, that are passed as something other than their literal
/// suggests. The rest are `c_uint`, or `c_int` when negative.
pub const MACRO_TYPES: &[(&str, &str)] = &[
    ("CUDA_IPC_HANDLE_SIZE", "usize"),
    ("CUFFT_INVERSE", "c_int"),
    ("cudaGraphKernelNodePort", "c_uchar"),
];

/// Where the wheels are kept.
pub fn cache() -> Option<PathBuf> {
    let path = |name| {
        Some(PathBuf::from(
            env::var_os(name).filter(|it| !it.is_empty())?,
        ))
    };
    path("CUDA_CHECK_CACHE")
        .or_else(|| Some(path("XDG_CACHE_HOME")?.join("cuda-check")))
        .or_else(|| Some(path("HOME")?.join(".cache/cuda-check")))
}

/// A CUDA version: major and minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

pub struct Toolkit {
    pub version: Version,
    pub wheels: &'static [Wheel<'static>],
}

pub struct Wheel<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub sha256: &'a str,
}

const fn wheel<'a>(name: &'a str, version: &'a str, sha256: &'a str) -> Wheel<'a> {
    Wheel {
        name,
        version,
        sha256,
    }
}
