//! A particle simulation with a bug in a kernel, for which an innocent gemm gets the blame.
//!
//! It needs a GPU, and is meant to fail. Run it with `CUDA_CHECK_MODE` unset, then set to `trace`,
//! `trace:16` and `sync`. `docs/debugging.md` goes through the reports.

use cuda_check::blas::{Handle, Matrix, MatrixMut};
use cuda_check::{Device, DeviceBuffer, LaunchConfig, Module, Result, Stream};

const SIDE: usize = 256;
const CELLS: usize = SIDE * SIDE;
const PARTICLES: u32 = 100_000;

fn main() -> Result<()> {
    let device = Device::new(0)?;
    let stream = Stream::new(device)?;
    let blas = Handle::new(&stream)?;
    let module = Module::from_ptx(device, include_str!("find_fault.ptx"))?;
    let (drift, deposit) = (module.kernel("drift")?, module.kernel("deposit")?);

    let start: Vec<u32> = (0..PARTICLES).map(|i| i * 7919 % CELLS as u32).collect();
    let mut cells = DeviceBuffer::from_host(&stream, &start)?;
    let weights = DeviceBuffer::from_host(&stream, &blur())?;
    let mut density = DeviceBuffer::<f32>::zeroed(&stream, CELLS)?;
    let mut field = DeviceBuffer::<f32>::zeroed(&stream, CELLS)?;
    let config = LaunchConfig::linear(cells.len(), 256);

    for _ in 0..10 {
        // SAFETY: `drift` touches one element of `cells` for each particle.
        unsafe { drift.launch(&stream, config, (&mut cells, PARTICLES)) }?;
        // SAFETY: none, and this is the bug. A particle that drifts out of cell 0 is in cell
        // 2³² - 1, which `deposit` takes for an index into `density`.
        unsafe { deposit.launch(&stream, config, (&cells, &mut density, PARTICLES)) }?;

        let [a, b] = [&weights, &density].map(|data| Matrix::new(data, SIDE, SIDE));
        blas.gemm(1.0, a, b, 0.0, MatrixMut::new(&mut field, SIDE, SIDE))?;
    }
    println!("the field's norm is {}", blas.nrm2(&field)?);
    Ok(())
}

/// The matrix that averages each cell with its two neighbours.
fn blur() -> Vec<f32> {
    let weight = |i: usize| match (i % SIDE).abs_diff(i / SIDE) {
        0 => 0.5,
        1 => 0.25,
        _ => 0.0,
    };
    (0..CELLS).map(weight).collect()
}
