//! Finding one faulty operation among a thousand.

use std::panic::Location;
use std::sync::Barrier;
use std::{ptr, thread};

use cuda_check::blas::{Matrix, MatrixMut};
use cuda_check::sys::cudart::cudaError_t;
use cuda_check::{DeviceSliceMut, Error, Mode, Pod, Result, Stream, set_mode};
use fastrand::Rng;

use crate::support::{Fault, Handles, UNMAPPED, assert_caused_by, each, stream, suspects};

const OPERATIONS: usize = 1000;

/// Launches, FFTs and gemms in a seeded order. The faulty operation has a source line to itself.
struct Workload {
    handles: Handles,
    fault: Fault,
    rng: Rng,
    /// How a report should name the faulty operation, once that is queued.
    culprit: Option<(String, cudaError_t)>,
}

fn unmapped<T: Pod>(stream: &Stream) -> DeviceSliceMut<'_, T> {
    // SAFETY: the GPU stops the operation before it changes any memory.
    unsafe {
        DeviceSliceMut::from_raw_parts(
            ptr::without_provenance_mut(UNMAPPED),
            Handles::LEN,
            stream.into(),
        )
    }
}

impl Workload {
    fn new(seed: usize) -> Result<Self> {
        let mut rng = Rng::with_seed(seed as u64);
        Ok(Self {
            handles: Handles::on(&stream())?,
            fault: Fault::of_kind(rng.usize(..Fault::KINDS.len())),
            rng,
            culprit: None,
        })
    }

    fn queue_innocent(&mut self) -> Result<()> {
        match self.rng.u8(..3) {
            0 => self.handles.launch(),
            1 => self.handles.fft(),
            _ => self.handles.gemm(),
        }
    }

    #[track_caller]
    fn queue_faulty(&mut self) -> Result<()> {
        let (at, illegal) = (Location::caller(), cudaError_t::cudaErrorIllegalAddress);
        let Handles {
            stream,
            plan,
            signal,
            blas,
            factor,
            ..
        } = &mut self.handles;
        let (result, name, status) = match self.rng.u8(..4) {
            0 => (
                plan.forward(&*signal, unmapped(stream)),
                "cufftExecC2C, queued".into(),
                illegal,
            ),
            1 => {
                let a = Matrix::new(&*factor, Handles::SIDE, Handles::SIDE);
                let c = MatrixMut::new(unmapped(stream), Handles::SIDE, Handles::SIDE);
                (
                    blas.gemm(1.0, a, a, 0.0, c),
                    "cublasSgemm, queued".into(),
                    illegal,
                )
            }
            _ => {
                let name = self.fault.kernel.name();
                let name = format!("kernel {name}, grid (1, 1, 1), block (1, 1, 1), launched");
                (self.fault.launch(stream), name, self.fault.status)
            }
        };
        self.culprit = Some((format!("{name} at {}:{}", at.file(), at.line()), status));
        result
    }

    /// Queues the operations, one of them faulty, until something fails.
    fn run(&mut self) -> Error {
        let place = self.rng.usize(..OPERATIONS);
        let mut work = || {
            (0..place).try_for_each(|_| self.queue_innocent())?;
            self.queue_faulty()?;
            (place + 1..OPERATIONS).try_for_each(|_| self.queue_innocent())?;
            self.handles.stream.synchronize()
        };
        work().unwrap_err()
    }

    /// Checks that the report has the culprit among at most `most` suspects.
    fn assert_named(&self, error: &Error, most: usize) {
        let (culprit, status) = self.culprit.as_ref().unwrap_or_else(|| panic!("{error:#}"));
        assert_caused_by(error, *status);
        let suspects = suspects(error);
        assert!(
            suspects.contains(culprit) && suspects.len() <= most,
            "expected {culprit}:\n{error:#}"
        );
        println!("{} suspects: {culprit}", suspects.len());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn trace_names_exactly_the_faulty_operation_in_50_runs() {
    each(50, |seed| {
        set_mode(Mode::Trace);
        let mut workload = Workload::new(seed)?;
        let error = workload.run();
        workload.assert_named(&error, 1);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn trace_16_has_it_within_the_window() {
    each(10, |seed| {
        set_mode("trace:16".parse()?);
        let mut workload = Workload::new(100 + seed)?;
        let error = workload.run();
        workload.assert_named(&error, 16);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn in_sync_mode_the_faulty_operation_itself_fails() {
    each(6, |seed| {
        set_mode(Mode::Sync);
        let mut workload = Workload::new(200 + seed)?;
        let error = workload.run();
        workload.assert_named(&error, 1);
        assert!(
            suspects(&error)[0].ends_with(&error.location().unwrap().to_string()),
            "{error:#}"
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn with_four_streams_on_four_threads_it_is_among_at_most_four_suspects() {
    each(10, |seed| {
        set_mode(Mode::Trace);
        let mut faulty = Workload::new(300 + seed)?;
        let mut others = [1, 2, 3].map(|thread| Workload::new(300 + seed + 100 * thread).unwrap());
        let start = &Barrier::new(4);
        let errors: Vec<Error> = thread::scope(|scope| {
            let others = others.each_mut().map(|workload| {
                scope.spawn(move || {
                    start.wait();
                    (0..)
                        .try_for_each(|_: u64| workload.queue_innocent())
                        .unwrap_err()
                })
            });
            start.wait();
            let own = faulty.run();
            others
                .into_iter()
                .map(|other| other.join().unwrap())
                .chain([own])
                .collect()
        });
        errors
            .iter()
            .for_each(|error| faulty.assert_named(error, 4));
        let first = errors
            .iter()
            .filter(|error| !format!("{error:#}").contains("first seen"));
        assert_eq!(first.count(), 1);
        if seed == 0 {
            println!("{:#}", errors[0]);
        }
        Ok(())
    });
}
