//! Errors through anyhow and `Box<dyn Error>`.

use anyhow::Context;
use cuda_check::sys::cudart::cudaError_t;
use cuda_check::{Error, ErrorKind, LoadError, check, ensure};
use cuda_check_tests::simulator::Setup;

use crate::{fault, stream_on};

type Boxed = Box<dyn std::error::Error + Send + Sync>;

fn allocate() -> cuda_check::Result<()> {
    let malloc = |_| cudaError_t::cudaErrorMemoryAllocation;
    check!(malloc(64), "the\nmesh")
}

#[test]
fn anyhow_shows_function_status_label_and_place_on_one_line() {
    let error = allocate().context("loading the scene").unwrap_err();
    let ours = error.downcast_ref::<Error>().unwrap();
    assert_eq!(ours.kind(), ErrorKind::OutOfMemory);
    let line = format!("{error:#}");
    assert!(line.starts_with("loading the scene: malloc failed: cudaErrorMemoryAllocation (2): "));
    assert!(
        line.ends_with(&format!("(the mesh, at {})", ours.location().unwrap())),
        "{line}"
    );
    assert_eq!(line.lines().count(), 1);
}

#[test]
fn anyhow_shows_the_fault_and_its_suspect_as_the_cause() {
    Setup::new().env("CUDA_CHECK_MODE", "trace").run(|_| {
        let (line, error) = fault(&stream_on(0));
        let file = error.location().unwrap().file();
        let error = anyhow::Error::from(error);
        println!("{error:?}");
        let chain: Vec<_> = error.chain().map(ToString::to_string).collect();
        let [call, cause] = &chain[..] else {
            panic!("{chain:?}")
        };
        assert!(call.starts_with("cuStreamSynchronize failed"), "{call}");
        assert!(
            cause.starts_with("cudaErrorIllegalAddress (700)"),
            "{cause}"
        );
        let suspect = "suspect: kernel bad_address, grid (2, 1, 1), block (256, 1, 1)";
        assert!(
            cause.ends_with(&format!("{suspect}, launched at {file}:{line}")),
            "{cause}"
        );
        assert!(format!("{error:?}").contains(&format!("{call}\n\nCaused by:\n    {cause}")));
    });
}

#[test]
fn the_loaders_error_can_be_reached_through_anyhow() {
    Setup::new().without_toolkit().run(|_| {
        let error = anyhow::Error::from(cuda_check::probe().unwrap_err());
        println!("{error:?}");
        assert!(error.to_string().contains("cudart"), "{error}");
        let cause = error.root_cause().downcast_ref::<LoadError>().unwrap();
        assert!(cause.help().is_some() && !cause.places().is_empty());
    });
}

#[test]
fn a_box_keeps_the_line_the_report_and_the_type() {
    let ours = allocate().unwrap_err();
    let boxed = Boxed::from(ours.clone());
    assert_eq!(boxed.to_string(), ours.to_string());
    // What a `main` that returns the box prints.
    assert_eq!(format!("{boxed:?}"), format!("{ours:#}"));
    assert!(format!("{boxed:?}").contains("\n   help: "));
    assert_eq!(
        boxed.downcast::<Error>().unwrap().kind(),
        ErrorKind::OutOfMemory
    );
}

#[test]
fn a_precondition_returns_the_functions_own_error_type() {
    fn even<E: From<Error>>(n: u32) -> Result<(), E> {
        ensure!(n & 1 == 0, "got {n}");
        Ok(())
    }
    let anyhow = even::<anyhow::Error>(3).unwrap_err().to_string();
    assert!(
        anyhow.starts_with("the condition `n & 1 == 0` does not hold (got 3"),
        "{anyhow}"
    );
    assert_eq!(even::<Boxed>(3).unwrap_err().to_string(), anyhow);
}
