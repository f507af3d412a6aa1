//! FFT plans: results, and the size checks that cuFFT leaves out.

use std::f64::consts::TAU;

use cuda_check::fft::{C2C, C2R, Plan, R2C, Transform};
use cuda_check::{Complex, DeviceBuffer, Result, Stream};
use cuda_check_tests::simulator::{Gpu, Setup};

use crate::support::{assert_refused, stream_on};

fn random_shape(random: &mut fastrand::Rng) -> (Vec<usize>, usize) {
    (
        (0..random.usize(1..=3))
            .map(|_| random.usize(1..=7))
            .collect(),
        random.usize(1..=3),
    )
}

/// A plane wave with one turn along each dimension. Its transform is a single peak at the index
/// that is given with it.
fn wave(dimensions: &[usize]) -> (Vec<Complex<f64>>, usize) {
    let phase = |mut index: usize| {
        let turn = |&size: &usize| {
            let along = index % size;
            index /= size;
            along as f64 / size as f64
        };
        TAU * dimensions.iter().rev().map(turn).sum::<f64>()
    };
    let points = (0..dimensions.iter().product())
        .map(|index| Complex::new(phase(index).cos(), phase(index).sin()));
    (
        points.collect(),
        dimensions
            .iter()
            .fold(0, |peak, &size| peak * size + 1 % size),
    )
}

macro_rules! for_precision {
    ($module:ident, $real:ty) => {
        mod $module {
            use super::*;

            fn assert_close(got: Complex<$real>, expected: Complex<$real>) {
                assert!(
                    (got - expected).norm_sqr() < 1e-6,
                    "{got} is not {expected}"
                );
            }

            #[test]
            fn a_wave_becomes_its_peak_and_comes_back() {
                Setup::new().run(|gpu| {
                    let (stream, mut random) = (stream_on(0), fastrand::Rng::with_seed(8));
                    for _ in 0..20 {
                        let (dimensions, batch) = random_shape(&mut random);
                        let (wave, peak) = wave(&dimensions);
                        let host: Vec<_> = wave
                            .repeat(batch)
                            .iter()
                            .map(|z| Complex::new(z.re as $real, z.im as $real))
                            .collect();
                        let (points, scale) = (wave.len(), wave.len() as $real);
                        let mut plan =
                            Plan::<C2C<$real>>::new(&stream, &dimensions, batch).unwrap();
                        let input = DeviceBuffer::from_host(&stream, &host).unwrap();
                        let mut output = DeviceBuffer::zeroed(&stream, plan.output_len()).unwrap();
                        plan.forward(&input, &mut output).unwrap();
                        for (index, got) in output.to_vec().unwrap().into_iter().enumerate() {
                            assert_close(
                                got,
                                if index % points == peak { scale } else { 0.0 }.into(),
                            );
                        }
                        plan.inverse_in_place(&mut output).unwrap();
                        for (got, expected) in output.to_vec().unwrap().into_iter().zip(host) {
                            assert_close(got / scale, expected);
                        }
                    }
                    assert_eq!(gpu.take_misuse(), [""; 0]);
                });
            }

            #[test]
            fn real_data_survives_the_half_spectrum() {
                Setup::new().run(|gpu| {
                    let (stream, mut random) = (stream_on(0), fastrand::Rng::with_seed(9));
                    for _ in 0..20 {
                        let (dimensions, batch) = random_shape(&mut random);
                        let points: usize = dimensions.iter().product();
                        let host: Vec<_> =
                            (0..points * batch).map(|_| random.f64() as $real).collect();
                        let mut forward =
                            Plan::<R2C<$real>>::new(&stream, &dimensions, batch).unwrap();
                        let mut inverse =
                            Plan::<C2R<$real>>::new(&stream, &dimensions, batch).unwrap();
                        let mut signal = DeviceBuffer::from_host(&stream, &host).unwrap();
                        let mut spectrum =
                            DeviceBuffer::zeroed(&stream, forward.output_len()).unwrap();
                        forward.forward(&signal, &mut spectrum).unwrap();
                        assert_close(
                            spectrum.to_vec().unwrap()[0],
                            host[..points].iter().sum::<$real>().into(),
                        );
                        inverse.inverse(&mut spectrum, &mut signal).unwrap();
                        for (got, expected) in signal.to_vec().unwrap().into_iter().zip(host) {
                            assert_close((got / points as $real).into(), expected.into());
                        }
                    }
                    assert_eq!(gpu.take_misuse(), [""; 0]);
                });
            }
        }
    };
}

for_precision!(single, f32);
for_precision!(double, f64);

type Execute<K> = fn(
    &mut Plan<K>,
    &mut DeviceBuffer<<K as Transform>::Input>,
    &mut DeviceBuffer<<K as Transform>::Output>,
) -> Result<()>;

/// `halved` says which of input and output is the half spectrum.
fn refuses_wrong_lengths<K: Transform>(
    gpu: &Gpu,
    stream: &Stream,
    halved: [bool; 2],
    execute: Execute<K>,
) {
    let mut random = fastrand::Rng::with_seed(10);
    for _ in 0..50 {
        let (dimensions, batch) = random_shape(&mut random);
        let (last, outer) = dimensions.split_last().unwrap();
        let rows = batch * outer.iter().product::<usize>();
        let needed = halved.map(|halved| rows * if halved { last / 2 + 1 } else { *last });
        let mut plan = Plan::<K>::new(stream, &dimensions, batch).unwrap();
        assert_eq!([plan.input_len(), plan.output_len()], needed);

        let (side, mut given) = (random.usize(..2), needed);
        given[side] = [0, needed[side] / 2, needed[side] - 1, needed[side] + 1][random.usize(..4)];
        let mut input = DeviceBuffer::zeroed(stream, given[0]).unwrap();
        let mut output = DeviceBuffer::zeroed(stream, given[1]).unwrap();
        assert_refused(gpu, &[given[side], needed[side]], || {
            execute(&mut plan, &mut input, &mut output)
        });
    }
}

#[test]
fn a_wrong_length_is_refused_with_the_one_that_is_needed() {
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        refuses_wrong_lengths::<C2C<f32>>(gpu, &stream, [false, false], |plan, from, to| {
            plan.inverse(&*from, to)
        });
        refuses_wrong_lengths::<R2C<f64>>(gpu, &stream, [false, true], |plan, from, to| {
            plan.forward(&*from, to)
        });
        refuses_wrong_lengths::<C2R<f32>>(gpu, &stream, [true, false], |plan, from, to| {
            plan.inverse(from, to)
        });
    });
}

#[test]
fn shapes_that_are_empty_overflow_or_have_the_wrong_rank_are_refused() {
    Setup::new().run(|gpu| {
        let (stream, mut random) = (stream_on(0), fastrand::Rng::with_seed(11));
        let plan = |dimensions: &[usize], batch| Plan::<R2C<f32>>::new(&stream, dimensions, batch);
        assert_refused(gpu, &[0], || plan(&[], 1));
        assert_refused(gpu, &[4], || plan(&[2; 4], 1));
        assert_refused(gpu, &[8, 0], || plan(&[8, 0], 1));
        assert_refused(gpu, &[8, 0], || plan(&[8], 0));
        for _ in 0..100 {
            let [rows, columns, batch] =
                [(); 3].map(|()| random.usize(1 << 21..) >> random.u32(..22) | 1 << 21);
            assert_refused(gpu, &[rows, columns, batch], || {
                plan(&[rows, columns], batch)
            });
        }
    });
}

#[test]
fn misaligned_memory_and_another_streams_are_refused() {
    Setup::new().run(|gpu| {
        let (stream, other) = (stream_on(0), stream_on(0));
        let mut plan = Plan::<R2C<f32>>::new(&stream, &[4], 1).unwrap();
        let mut signal = DeviceBuffer::from_host(&stream, &[1.0; 5]).unwrap();
        let mut spectrum = DeviceBuffer::zeroed(&other, 3).unwrap();
        assert_refused(gpu, &[], || plan.forward(signal.slice(..4)?, &mut spectrum));
        plan.move_to(&other).and(signal.move_to(&other)).unwrap();
        assert_refused(gpu, &[8], || {
            plan.forward(signal.slice(1..)?, &mut spectrum)
        });
        plan.forward(signal.slice(..4).unwrap(), &mut spectrum)
            .unwrap();
        assert_eq!(spectrum.to_vec().unwrap()[0].re, 4.0);
    });
}
