//! A frozen client of `Error`'s JSON. Add to it after a release, and change nothing that is here: a
//! change that it needs is a break. `tests/suites/compat` has the macros and the command.

#![cfg(target_os = "linux")]

use cuda_check::sys::cudart;
use cuda_check::{Device, DeviceBuffer, Error, ErrorKind, LaunchConfig, Module, Stream, check};
use cuda_check_tests::simulator::{KERNELS, Setup};
use serde_json::to_value;

use self::fields::assert_released_fields;

#[path = "../../suites/compat/fields.rs"]
mod fields;

const FIELDS: &str = r#"
    .message                              string
    .report                               string
    .kind                                 string
    .sticky                               boolean
    .status                               object|null
    .status.library                       "cudart"|"driver"
    .status.code                          integer
    .status.name                          string|null
    .status.description                   string|null
    .status.hint                          string|null
    .status.message                       string|null
    .function                             string|null
    .call                                 string|null
    .label                                string|null
    .location                             object|null
    .location.file                        string
    .location.line                        integer
    .location.function                    string|null
    .device                               object|null
    .device.ordinal                       integer
    .device.name                          string
    .device.pci_bus_id                    string|null
    .device.free_bytes                    integer|null
    .device.total_bytes                   integer|null
    .fault                                object|null
    .fault.status.library                 "cudart"
    .fault.status.code                    integer
    .fault.status.name                    string|null
    .fault.status.description             string|null
    .fault.status.hint                    string|null
    .fault.status.message                 string|null
    .fault.first_seen.file                string
    .fault.first_seen.line                integer
    .fault.first_seen.function            null
    .fault.suspects[].stream              string
    .fault.suspects[].function            string|null
    .fault.suspects[].kernel              string|null
    .fault.suspects[].grid[]              integer
    .fault.suspects[].block[]             integer
    .fault.suspects[].location.file       string
    .fault.suspects[].location.line       integer
    .fault.suspects[].location.function   null
    .driver_log[]                         string
    .notes[]                              string
"#;

#[test]
fn an_error_keeps_its_fields() {
    Setup::new().env("CUDA_CHECK_MODE", "trace").run(|_| {
        let device = Device::new(0).unwrap();
        let (stream, module) = (
            Stream::new(device).unwrap(),
            Module::from_ptx(device, KERNELS),
        );
        let kernel = module.unwrap().kernel("bad_address").unwrap();
        let errors = [
            Error::new(ErrorKind::Other, "our own"),
            // SAFETY: the runtime checks the number.
            unsafe { check!(cudart::cudaSetDevice(9), "a label") }.unwrap_err(),
            DeviceBuffer::<u8>::zeroed(&stream, 2 << 30).unwrap_err(),
            Module::from_ptx(device, "not PTX").unwrap_err(),
            // SAFETY: the kernel takes no argument, and its fault is simulated.
            unsafe { kernel.launch(&stream, LaunchConfig::linear(1, 1), ()) }
                .and_then(|()| stream.synchronize())
                .unwrap_err(),
        ];
        assert_released_fields(&errors.map(|error| to_value(error).unwrap()), FIELDS);
    });
}

#[test]
fn each_kind_keeps_its_spelling() {
    for (kind, spelling) in [
        (ErrorKind::Unavailable, "Unavailable"),
        (ErrorKind::OutOfMemory, "OutOfMemory"),
        (ErrorKind::InvalidArgument, "InvalidArgument"),
        (ErrorKind::Unsupported, "Unsupported"),
        (ErrorKind::DeviceFault, "DeviceFault"),
        (ErrorKind::NotReady, "NotReady"),
        (ErrorKind::KernelImage, "KernelImage"),
        (ErrorKind::Other, "Other"),
    ] {
        assert_eq!(to_value(Error::new(kind, "")).unwrap()["kind"], spelling);
    }
}
