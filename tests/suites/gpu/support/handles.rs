//! One handle of every kind.

use cuda_check::blas::{self, Matrix, MatrixMut};
use cuda_check::fft::{C2C, Plan};
use cuda_check::{
    Complex, DeviceBuffer, Event, Kernel, LaunchConfig, PinnedBuffer, Result, Stream,
};

use super::kernel;

pub struct Handles {
    pub add: Kernel,
    pub words: DeviceBuffer<u32>,
    pub pinned: PinnedBuffer<u32>,
    pub event: Event,
    pub plan: Plan<'static, C2C<f32>>,
    pub signal: DeviceBuffer<Complex<f32>>,
    pub blas: blas::Handle<'static>,
    pub factor: DeviceBuffer<f32>,
    pub product: DeviceBuffer<f32>,
    pub stream: Stream,
}

impl Handles {
    /// The side of the matrices.
    pub const SIDE: usize = 32;
    /// The length of every buffer.
    pub const LEN: usize = Self::SIDE * Self::SIDE;

    /// Each has been used once, so the libraries have loaded their kernels.
    pub fn on(stream: &Stream) -> Result<Self> {
        let mut handles = Self {
            add: kernel("add"),
            words: DeviceBuffer::zeroed(stream, Self::LEN)?,
            pinned: PinnedBuffer::zeroed(stream.device(), Self::LEN)?,
            event: Event::new(stream.device())?,
            plan: Plan::new(stream, &[Self::LEN], 1)?,
            signal: DeviceBuffer::zeroed(stream, Self::LEN)?,
            blas: blas::Handle::new(stream)?,
            factor: DeviceBuffer::from_host(stream, &[1.0; Self::LEN])?,
            product: DeviceBuffer::zeroed(stream, Self::LEN)?,
            stream: stream.clone(),
        };
        handles.verify()?;
        Ok(handles)
    }

    /// Adds 1 to each of `words`.
    #[track_caller]
    pub fn launch(&mut self) -> Result<()> {
        let config = LaunchConfig::linear(Self::LEN, 256);
        let arguments = (&mut self.words, 1_u32, Self::LEN as u32);
        // SAFETY: the count is the buffer's length.
        unsafe { self.add.launch(&self.stream, config, arguments) }
    }

    #[track_caller]
    pub fn fft(&mut self) -> Result<()> {
        self.plan.forward_in_place(&mut self.signal)
    }

    #[track_caller]
    pub fn gemm(&mut self) -> Result<()> {
        let factor = Matrix::new(&self.factor, Self::SIDE, Self::SIDE);
        let product = MatrixMut::new(&mut self.product, Self::SIDE, Self::SIDE);
        self.blas.gemm(1.0, factor, factor, 0.0, product)
    }

    /// Uses every handle, and checks the results.
    pub fn verify(&mut self) -> Result<()> {
        self.words.fill(6)?;
        self.signal.fill(Complex::new(1.0, 0.0))?;
        self.product.fill(0.0)?;
        self.launch()?;
        self.fft()?;
        self.gemm()?;
        self.event.record(&self.stream)?;
        self.event.synchronize()?;
        self.words.copy_to_host(&mut self.pinned)?;
        assert_eq!(*self.pinned, [7; Self::LEN]);
        assert_eq!(self.signal.to_vec()?[0].re, Self::LEN as f32);
        assert_eq!(self.product.to_vec()?, [Self::SIDE as f32; Self::LEN]);
        Ok(())
    }
}
