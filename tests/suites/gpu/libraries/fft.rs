//! Plans against rustfft.

use bytemuck::cast_slice;
use cuda_check::fft::{C2C, C2R, Plan, R2C};
use cuda_check::{Complex, DeviceBuffer, ErrorKind, Result, Stream};
use fastrand::Rng;
use rustfft::{FftDirection, FftPlanner};

use crate::support::{
    Real, assert_close, assert_nothing_is_left, each, for_all, leak_free, random_values, stream,
};

#[derive(Debug)]
struct Shape {
    dimensions: Vec<usize>,
    batch: usize,
}

impl Shape {
    /// The edge cases of one rank, then seeded random shapes.
    fn of_rank(rank: usize, rng: &mut Rng) -> Vec<Self> {
        let (edges, largest): (&[&[usize]], _) = match rank {
            1 => (&[&[1], &[2], &[127], &[4096], &[8191], &[19_683]], 2000),
            2 => (
                &[&[1, 1], &[1, 6], &[7, 1], &[131, 17], &[64, 128], &[3, 2]],
                100,
            ),
            _ => (
                &[
                    &[1, 1, 1],
                    &[5, 1, 4],
                    &[1, 9, 1],
                    &[3, 7, 11],
                    &[16, 16, 16],
                    &[2, 3, 131],
                ],
                24,
            ),
        };
        let mut all: Vec<Vec<usize>> = edges.iter().map(|edge| edge.to_vec()).collect();
        all.extend((0..4).map(|_| (0..rank).map(|_| rng.usize(1..=largest)).collect()));
        let shape = |dimensions| Self {
            dimensions,
            batch: [1, 2, 3, 5][rng.usize(..4)],
        };
        all.into_iter().map(shape).collect()
    }

    fn points(&self) -> usize {
        self.dimensions.iter().product()
    }

    fn len(&self) -> usize {
        self.points() * self.batch
    }

    /// Transforms along each axis in turn.
    fn reference(&self, mut data: Vec<Complex<f64>>, direction: FftDirection) -> Vec<Complex<f64>> {
        let mut stride = 1;
        for &n in self.dimensions.iter().rev() {
            let fft = FftPlanner::new().plan_fft(n, direction);
            for block in data.chunks_mut(n * stride) {
                for start in 0..stride {
                    let mut line: Vec<_> = (0..n).map(|i| block[start + i * stride]).collect();
                    fft.process(&mut line);
                    (0..n).for_each(|i| block[start + i * stride] = line[i]);
                }
            }
            stride *= n;
        }
        data
    }

    /// The frequencies of a real signal that cuFFT keeps.
    fn half_spectrum<T: Real>(&self, signal: &[T]) -> Vec<Complex<f64>> {
        let signal = signal.iter().map(|&re| Complex::from(re.into())).collect();
        let (spectrum, last) = (
            self.reference(signal, FftDirection::Forward),
            self.dimensions[self.dimensions.len() - 1],
        );
        spectrum
            .chunks(last)
            .flat_map(|row| &row[..=last / 2])
            .copied()
            .collect()
    }
}

fn c2c<T: Real>(stream: &Stream, shape: &Shape, rng: &mut Rng) -> Result<()> {
    let parts = random_values::<T>(rng, 2 * shape.len());
    let widened: Vec<f64> = parts.iter().map(|&part| part.into()).collect();
    let mut plan = Plan::<C2C<T>>::new(stream, &shape.dimensions, shape.batch)?;
    for direction in [FftDirection::Forward, FftDirection::Inverse] {
        let mut input = DeviceBuffer::from_host(stream, cast_slice(&parts))?;
        let mut output = DeviceBuffer::zeroed(stream, plan.output_len())?;
        match direction {
            FftDirection::Forward => plan.forward(&input, &mut output),
            FftDirection::Inverse => plan.inverse(&input, &mut output),
        }?;
        assert!(
            cast_slice::<_, T>(&input.to_vec()?) == parts,
            "the input changed"
        );
        match direction {
            FftDirection::Forward => plan.forward_in_place(&mut input),
            FftDirection::Inverse => plan.inverse_in_place(&mut input),
        }?;
        let expected = shape.reference(cast_slice(&widened).to_vec(), direction);
        assert_close::<T>(cast_slice(&output.to_vec()?), cast_slice(&expected));
        assert_close::<T>(cast_slice(&input.to_vec()?), cast_slice(&expected));
    }
    Ok(())
}

fn r2c<T: Real>(stream: &Stream, shape: &Shape, rng: &mut Rng) -> Result<()> {
    let signal = random_values::<T>(rng, shape.len());
    let mut plan = Plan::<R2C<T>>::new(stream, &shape.dimensions, shape.batch)?;
    let input = DeviceBuffer::from_host(stream, &signal)?;
    let mut output = DeviceBuffer::zeroed(stream, plan.output_len())?;
    plan.forward(&input, &mut output)?;
    assert_close::<T>(
        cast_slice(&output.to_vec()?),
        cast_slice(&shape.half_spectrum(&signal)),
    );
    assert!(input.to_vec()? == signal, "the input changed");
    Ok(())
}

fn c2r<T: Real>(stream: &Stream, shape: &Shape, rng: &mut Rng) -> Result<()> {
    let signal = random_values::<f64>(rng, shape.len());
    let narrow = |z: Complex<f64>| Complex::new(T::of(z.re), T::of(z.im));
    let spectrum: Vec<_> = shape
        .half_spectrum(&signal)
        .into_iter()
        .map(narrow)
        .collect();
    let mut plan = Plan::<C2R<T>>::new(stream, &shape.dimensions, shape.batch)?;
    let mut input = DeviceBuffer::from_host(stream, &spectrum)?;
    let mut output = DeviceBuffer::zeroed(stream, plan.output_len())?;
    plan.inverse(&mut input, &mut output)?;
    let expected: Vec<f64> = signal.iter().map(|it| it * shape.points() as f64).collect();
    assert_close(&output.to_vec()?, &expected);
    Ok(())
}

type Comparison = fn(&Stream, &Shape, &mut Rng) -> Result<()>;

fn in_each_rank(precisions: [Comparison; 2]) {
    each(6, |case| {
        let (stream, mut rng) = (stream(), Rng::with_seed(case as u64));
        let shapes = Shape::of_rank(case / 2 + 1, &mut rng);
        for_all(shapes, |shape| {
            precisions[case % 2](&stream, shape, &mut rng)
        });
        drop(stream);
        assert_nothing_is_left()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn complex_transforms_match_in_place_and_out_of_place() {
    in_each_rank([c2c::<f32>, c2c::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn real_to_complex_transforms_match_and_keep_their_input() {
    in_each_rank([r2c::<f32>, r2c::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn complex_to_real_transforms_match() {
    in_each_rank([c2r::<f32>, c2r::<f64>]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_plan_works_on_any_sub_slice_that_it_accepts() {
    leak_free(|| {
        let stream = stream();
        let mut plan = Plan::<R2C<f32>>::new(&stream, &[1024], 1)?;
        let signal = DeviceBuffer::from_host(&stream, &[1.0; 1026])?;
        let mut spectrum = DeviceBuffer::zeroed(&stream, 515)?;
        for refused in [1..1025, 0..1023] {
            let error = plan.forward(signal.slice(refused)?, spectrum.slice_mut(1..514)?);
            assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidArgument);
        }
        plan.forward(signal.slice(2..)?, spectrum.slice_mut(1..514)?)?;
        let mut expected = [0.0; 2 * 515];
        expected[2] = 1024.0;
        assert_close::<f32>(cast_slice(&spectrum.to_vec()?), &expected);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_plan_can_borrow_its_stream_move_and_make_a_raw_round_trip() {
    leak_free(|| {
        let (first, second) = (stream(), stream());
        let mut data = DeviceBuffer::from_host(&first, &[Complex::from(1.0); 8])?;
        let mut plan = Plan::<C2C<f64>>::borrowing(first.as_stream_ref(), &[8], 1)?;
        plan.forward_in_place(&mut data)?;
        plan.move_to(&second)?;
        data.move_to(&second)?;
        plan.inverse_in_place(&mut data)?;
        // SAFETY: the plan has this type and shape, and its work is on this stream.
        let mut plan = unsafe { Plan::<C2C<f64>>::from_raw(plan.into_raw(), &second, &[8], 1) }?;
        plan.forward_in_place(&mut data)?;
        plan.close()?;
        assert_eq!(data.to_vec()?[..2], [64.0, 0.0].map(Complex::from));
        Ok(())
    });
}
