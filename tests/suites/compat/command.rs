//! The flags and the JSON of `doctor` and `explain`.

use std::process::Command;

use cuda_check_tests::simulator::Setup;
use serde_json::Value;

use crate::fields::assert_released_fields;

fn json_of(setup: &Setup, arguments: &str, exit_code: i32) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuda-check-under-test"));
    setup.configure(&mut command);
    let output = command.args(arguments.split(' ')).output().unwrap();
    assert_eq!(output.status.code(), Some(exit_code), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn doctor_keeps_its_fields() {
    let samples = [
        (Setup::new(), 0),
        (Setup::new().without_toolkit(), 1),
        (Setup::new().failing("cublasSgemm_v2", 13), 1),
        (Setup::new().failing("cuDevicePrimaryCtxRetain", 2), 1),
    ];
    let samples = samples.map(|(setup, code)| json_of(&setup, "doctor --json", code));
    assert_released_fields(
        &samples,
        r#"
        .ok                                 boolean
        .version                            string
        .platform                           string
        .libraries[].name                   "driver"|"cudart"|"cufft"|"cublas"
        .libraries[].path                   string|null
        .libraries[].version                string|null
        .libraries[].cuda_major             integer|null
        .libraries[].source                 string|null
        .libraries[].passed_over[].source   string
        .libraries[].passed_over[].path     string|null
        .libraries[].passed_over[].reason   string
        .environment.CUDA_CHECK_PATH        string
        .devices[].ordinal                  integer
        .devices[].name                     string|null
        .devices[].capability               string|null
        .devices[].total_memory             integer|null
        .devices[].free_memory              integer|null
        .devices[].checks[].name            "copy"|"FFT"|"gemm"
        .devices[].checks[].outcome         "passed"|"failed"|"skipped"
        .problems[].summary                 string
        .problems[].help                    string
        "#,
    );
    // Which of the two it is depends on the machine.
    let module = samples[0].get("kernel_module");
    assert!(matches!(module, Some(Value::Null | Value::String(_))));
    assert_eq!(samples[0]["libraries"][1]["source"], "CUDA_CHECK_PATH");
    assert_eq!(samples[0]["libraries"][1]["version"], "13.0");
    assert_eq!(samples[0]["devices"][0]["capability"], "9.0");
}

#[test]
fn explain_keeps_its_fields() {
    let samples = [
        "explain --json 0 700",
        "explain --json --library runtime 1",
        "explain --json -l cufft 5",
    ];
    assert_released_fields(
        &samples.map(|arguments| json_of(&Setup::new(), arguments, 0)),
        r#"
        [].library      "cudart"|"driver"|"cufft"|"cublas"
        [].code         integer
        [].name         string
        [].description  string
        [].hint         string|null
        [].sticky       boolean
        "#,
    );
}
