//! Inside a Python process that has imported PyTorch.

use std::env;
use std::process::Command;

use crate::support::isolated;

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn an_extension_adopts_the_libraries_that_pytorch_loaded() {
    isolated(|| {
        // Cargo and the bundle both put examples beside the folder of the test binary.
        let binary = env::current_exe().unwrap();
        let extension = binary
            .ancestors()
            .nth(2)
            .unwrap()
            .join("examples/libpython_extension.so");
        assert!(
            extension.exists(),
            "run `cargo build -p cuda-check-tests --example python_extension`"
        );
        let mut python = Command::new("python3");
        python
            .args(["-c", include_str!("pytorch.py")])
            .arg(extension);
        // Without this, nothing but adoption can lead to PyTorch's wheels.
        for variable in ["CUDA_CHECK_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"] {
            python.env_remove(variable);
        }
        assert!(python.status().expect("python3 is on the PATH").success());
        Ok(())
    });
}
