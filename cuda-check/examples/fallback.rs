//! Starts on the GPU if there is one and on the CPU if not, and makes do with the memory it gets.
//!
//! `cargo run --example fallback -- [COUNT]` adds up the squares of COUNT samples.

use std::ops::Range;

use cuda_check::{Device, DeviceBuffer, Error, ErrorKind, Result, Stream, blas};

/// Below this many samples at a time, the GPU is not worth using.
const SMALLEST_BATCH: usize = 1 << 16;

fn main() -> Result<()> {
    let count = match std::env::args_os().nth(1) {
        None => 1 << 24,
        Some(text) => text
            .to_str()
            .and_then(|it| it.parse().ok())
            .ok_or_else(|| {
                let message = format!("{text:?} is not a number of samples");
                Error::new(ErrorKind::InvalidArgument, message)
            })?,
    };
    match cuda_check::probe().and_then(|_| on_gpu(count)) {
        Ok(sum) => println!("sum on the GPU: {sum}"),
        // Any other failure is a bug or a broken machine, which a fallback would only hide.
        Err(why) if matches!(why.kind(), ErrorKind::Unavailable | ErrorKind::OutOfMemory) => {
            println!("no usable GPU: {why}");
            let sum = samples(0..count).fold(0.0, |sum, x| sum + x * x);
            println!("sum on the CPU: {sum}");
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Small whole numbers, so that the sum is exact in any order.
fn samples(range: Range<usize>) -> impl Iterator<Item = f64> {
    range.map(|index| (index % 10) as f64)
}

fn on_gpu(count: usize) -> Result<f64> {
    let stream = Stream::new(Device::new(0)?)?;
    let blas = blas::Handle::new(&stream)?;
    let mut buffer = allocate_up_to(&stream, count.max(1))?;
    let mut sum = 0.0;
    for start in (0..count).step_by(buffer.len()) {
        let len = buffer.len().min(count - start);
        let host: Vec<_> = samples(start..start + len).collect();
        let mut batch = buffer.slice_mut(..len)?;
        batch.copy_from_host(&host)?;
        sum += blas.dot(&batch, &batch)?;
    }
    Ok(sum)
}

/// Running out of memory leaves the context usable, so a smaller request can follow.
fn allocate_up_to(stream: &Stream, mut len: usize) -> Result<DeviceBuffer<f64>> {
    loop {
        match DeviceBuffer::zeroed(stream, len) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && len > SMALLEST_BATCH => {
                println!("no room for {len} samples at a time; trying half");
                len = len.div_ceil(2);
            }
            result => return result,
        }
    }
}
