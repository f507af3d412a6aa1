//! Fast Fourier transforms through cuFFT, with the checks of type and size that cuFFT leaves out.
//!
//! Data is row-major and batches follow one another. Transforms are not normalised: forward and
//! then inverse multiplies by the number of points.
//!
//! ```no_run
//! use cuda_check::fft::{Plan, R2C};
//! use cuda_check::{Device, DeviceBuffer, Stream};
//!
//! let stream = Stream::new(Device::new(0)?)?;
//! let mut plan = Plan::<R2C<f32>>::new(&stream, &[1024], 1)?;
//! let signal = DeviceBuffer::from_host(&stream, &[1.0; 1024])?;
//! let mut spectrum = DeviceBuffer::zeroed(&stream, plan.output_len())?;
//! plan.forward(&signal, &mut spectrum)?;
//! assert_eq!(spectrum.to_vec()?[0].re, 1024.0);
//! # Ok::<(), cuda_check::Error>(())
//! ```

#[allow(unsafe_code)]
mod execute;
#[allow(unsafe_code)]
mod plan;
mod shape;
mod transform;

pub use plan::Plan;
pub use transform::{C2C, C2R, Precision, R2C, Transform};
