//! The libraries' own texts, on the simulated machine.

use cuda_check::Status;
use cuda_check::sys::{cublas, cudart, cufft, driver};
use cuda_check_tests::simulator::Setup;

fn messages(code: i32) -> [Option<String>; 3] {
    [
        cudart::cudaError_t(code).library_message(),
        driver::CUresult(code).library_message(),
        cublas::cublasStatus_t(code).library_message(),
    ]
}

fn load() {
    cudart::LIBRARY.load().unwrap();
    cublas::LIBRARY.load().unwrap();
}

#[test]
fn a_message_comes_only_from_a_library_that_is_loaded_already() {
    Setup::new().run(|_| {
        assert_eq!(messages(1), [None, None, None]);
        assert_eq!(cufft::cufftResult(1).library_message(), None);
        for library in [
            &driver::LIBRARY,
            &cudart::LIBRARY,
            &cufft::LIBRARY,
            &cublas::LIBRARY,
        ] {
            assert!(library.loaded().is_none(), "{library:?}");
        }
        load();
        let expected = ["bad argument", "bad argument", "not started"];
        assert_eq!(messages(1), expected.map(|text| Some(text.into())));
    });
}

#[test]
fn a_filler_or_a_null_is_no_message() {
    Setup::new().run(|gpu| {
        load();
        assert_eq!(messages(12345), [None, None, None]);
        for function in [
            "cudaGetErrorString",
            "cuGetErrorString",
            "cublasGetStatusString",
        ] {
            gpu.fail_once(function, 1);
        }
        assert_eq!(messages(1), [None, None, None]);
    });
}
