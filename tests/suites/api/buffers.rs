//! Device and pinned buffers: contents, slices, sizes and moves between streams.

use std::fmt::Debug;
use std::ops::Bound;

use cuda_check::{Complex, DeviceBuffer, DeviceSliceMut, PinnedBuffer, Pod, Stream, StreamRef};
use cuda_check_tests::simulator::Setup;

use crate::raw::Queue;
use crate::support::{assert_refused, assert_snapshot, in_mode, stream_on};

#[test]
fn new_buffers_are_initialised_with_and_without_memory_pools() {
    Setup::run_each(
        &[Setup::new(), Setup::new().without_memory_pools()],
        |gpu, _| {
            let stream = stream_on(0);
            assert_eq!(
                DeviceBuffer::<u16>::zeroed(&stream, 5)
                    .unwrap()
                    .to_vec()
                    .unwrap(),
                [0; 5]
            );
            assert_eq!(
                *PinnedBuffer::<u16>::zeroed(stream.device(), 5).unwrap(),
                [0; 5]
            );
            drop(stream);
            gpu.assert_clean();
        },
    );
}

#[test]
fn host_memory_may_change_as_soon_as_a_copy_returns() {
    Setup::new().run(|_| {
        let stream = stream_on(0);
        let mut host = PinnedBuffer::from_slice(stream.device(), &[1, 2, 3]).unwrap();
        let mut buffer = DeviceBuffer::from_host(&stream, &host).unwrap();
        host.fill(7);
        buffer
            .slice_mut(2..)
            .unwrap()
            .copy_from_host(&host[..1])
            .unwrap();
        host.fill(9);
        assert_eq!(buffer.to_vec().unwrap(), [1, 2, 7]);
    });
}

#[test]
fn a_copy_that_fails_leaves_no_work_on_host_memory() {
    Setup::run_each(&["fast", "trace", "sync"].map(in_mode), |gpu, _| {
        let mut buffer = DeviceBuffer::from_host(&stream_on(0), &[1_u8; 4]).unwrap();
        let mut host = [0; 4];
        for skipped in 0..40 {
            gpu.fail_calls(skipped, 1);
            let _ = buffer.copy_to_host(&mut host);
            assert_eq!(gpu.pending(), 0, "download, call {skipped}");
            gpu.fail_calls(skipped, 1);
            let _ = buffer.copy_from_host(&[1; 4]);
            assert_eq!(gpu.pending(), 0, "upload, call {skipped}");
        }
    });
}

#[test]
fn a_fill_changes_its_range_alone_for_elements_of_any_size() {
    fn fills<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) {
        let mut random = fastrand::Rng::with_seed(size_of::<T>() as u64);
        for _ in 0..20 {
            let mut expected = vec![T::zeroed(); random.usize(..40)];
            let end = random.usize(..=expected.len());
            let range = random.usize(..=end)..end;
            let mut buffer = DeviceBuffer::zeroed(stream, expected.len()).unwrap();
            buffer
                .slice_mut(range.clone())
                .unwrap()
                .fill(value)
                .unwrap();
            expected[range].fill(value);
            assert_eq!(buffer.to_vec().unwrap(), expected);
        }
    }
    Setup::new().run(|gpu| {
        let stream = stream_on(0);
        fills(&stream, 7_u8);
        fills(&stream, 0x0102_u16);
        fills(&stream, [1_u8, 2]);
        fills(&stream, [1_u8, 2, 3]);
        fills(&stream, [1_u8, 2, 1, 2, 1, 2]);
        fills(&stream, 1.5_f32);
        fills(&stream, 1.5_f64);
        fills(&stream, Complex::new(1.5_f32, 1.5));
        fills(&stream, Complex::new(1.0_f64, -2.0));
        fills(&stream, ());
        assert_eq!(gpu.take_misuse(), [""; 0]);
    });
}

#[test]
fn a_range_is_taken_exactly_when_a_rust_slice_takes_it() {
    Setup::new().run(|gpu| {
        let host: Vec<u32> = (0..10).collect();
        let mut buffer = DeviceBuffer::from_host(&stream_on(0), &host).unwrap();
        let mut random = fastrand::Rng::with_seed(4);
        let mut bound = || {
            let index = if random.u8(..8) == 0 {
                usize::MAX - random.usize(..2)
            } else {
                random.usize(..13)
            };
            [
                Bound::Included(index),
                Bound::Excluded(index),
                Bound::Unbounded,
            ][random.usize(..3)]
        };
        for range in (0..500).map(|_| (bound(), bound())) {
            match host.get(range) {
                Some(part) => assert_eq!(buffer.slice(range).unwrap().to_vec().unwrap(), part),
                None => {
                    assert_refused(gpu, &[10], || buffer.slice(range).map(drop));
                    assert_refused(gpu, &[10], || buffer.slice_mut(range).map(drop));
                }
            }
        }
    });
}

#[test]
fn the_halves_of_a_split_can_be_copied_into_each_other() {
    Setup::new().run(|gpu| {
        let mut buffer = DeviceBuffer::from_host(&stream_on(0), &[1, 2, 3, 4]).unwrap();
        let (front, mut back) = buffer.as_mut_slice().split_at(2).unwrap();
        back.copy_from(&front).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [1, 2, 1, 2]);
        assert_refused(gpu, &[5, 4], || buffer.as_mut_slice().split_at(5).map(drop));
    });
}

#[test]
fn a_copy_between_different_lengths_is_refused_with_both() {
    Setup::new().run(|gpu| {
        let (stream, mut random) = (stream_on(0), fastrand::Rng::with_seed(5));
        for (one, other) in (0..100)
            .map(|_| (random.usize(..30), random.usize(..30)))
            .filter(|(a, b)| a != b)
        {
            let mut buffer = DeviceBuffer::<u16>::zeroed(&stream, one).unwrap();
            let (source, mut host) = (
                DeviceBuffer::zeroed(&stream, other).unwrap(),
                vec![0; other],
            );
            assert_refused(gpu, &[one, other], || buffer.copy_from_host(&host));
            assert_refused(gpu, &[one, other], || buffer.copy_to_host(&mut host));
            assert_refused(gpu, &[one, other], || buffer.copy_from(&source));
        }
        let mut buffer = DeviceBuffer::<u8>::zeroed(&stream, 3).unwrap();
        assert_snapshot("wrong_length", &buffer.copy_from_host(&[0; 4]).unwrap_err());
    });
}

#[test]
fn a_size_that_overflows_is_refused_with_its_numbers() {
    Setup::new().run(|gpu| {
        let (stream, mut random) = (stream_on(0), fastrand::Rng::with_seed(6));
        let least = isize::MAX as usize / 8 + 1;
        for len in [least, 1 << 61, usize::MAX]
            .into_iter()
            .chain((0..100).map(|_| random.usize(least..)))
        {
            assert_refused(gpu, &[len, 8], || DeviceBuffer::<u64>::zeroed(&stream, len));
            assert_refused(gpu, &[len, 8], || {
                PinnedBuffer::<u64>::zeroed(stream.device(), len)
            });
        }
    });
}

#[test]
fn empty_buffers_work() {
    Setup::run_each(
        &[Setup::new(), Setup::new().without_memory_pools()],
        |gpu, _| {
            let stream = stream_on(0);
            let mut buffer = DeviceBuffer::<f64>::from_host(&stream, &[]).unwrap();
            let mut host = PinnedBuffer::zeroed(stream.device(), 0).unwrap();
            buffer.fill(1.5).unwrap();
            buffer
                .copy_from(&DeviceBuffer::zeroed(&stream, 0).unwrap())
                .unwrap();
            buffer.copy_to_host(&mut host).unwrap();
            buffer.move_to(&stream_on(0)).unwrap();
            assert!(buffer.is_empty() && buffer.slice(..).unwrap().to_vec().unwrap().is_empty());
            buffer
                .close()
                .and(host.close())
                .and(stream.close())
                .unwrap();
            gpu.assert_clean();
        },
    );
}

#[test]
fn memory_of_another_stream_is_refused_until_it_is_moved() {
    Setup::new().run(|gpu| {
        let (one, other) = (stream_on(0), stream_on(0));
        let mut source = DeviceBuffer::<u32>::zeroed(&one, 4).unwrap();
        let mut target = DeviceBuffer::<u32>::zeroed(&other, 4).unwrap();
        source.fill(7).unwrap();
        assert_refused(gpu, &[], || target.copy_from(&source));
        source.move_to(&other).unwrap();
        assert_eq!(gpu.waits(), 0);
        target.copy_from(&source).unwrap();
        // Only the second stream is waited for, so the fill has run only if that waited for it.
        assert_eq!(target.to_vec().unwrap(), [7; 4]);
    });
}

#[test]
fn a_moved_buffer_is_freed_after_the_old_streams_work() {
    Setup::new().run(|gpu| {
        let (one, other) = (stream_on(0), stream_on(0));
        let mut buffer = DeviceBuffer::<u32>::zeroed(&one, 4).unwrap();
        buffer.move_to(&other).unwrap();
        drop(buffer);
        other.synchronize().unwrap();
        drop((one, other));
        gpu.assert_clean();
    });
}

#[test]
fn a_move_that_fails_leaves_the_buffer_where_it_was() {
    Setup::new().devices(2).run(|gpu| {
        let (home, near, far) = (stream_on(0), stream_on(0), stream_on(1));
        let mut buffer = DeviceBuffer::from_host(&home, &[1, 2]).unwrap();
        assert_refused(gpu, &[], || buffer.move_to(&far));
        gpu.fail_once("cuStreamWaitEvent", 304);
        buffer.move_to(&near).unwrap_err();
        assert_eq!(buffer.stream().as_raw(), home.as_raw());
        assert_eq!(buffer.to_vec().unwrap(), [1, 2]);
    });
}

#[test]
fn another_librarys_memory_and_stream_can_be_borrowed() {
    Setup::new().run(|gpu| {
        let queue = Queue::new();
        let live = gpu.live();
        // SAFETY: neither is ever released, and nothing else uses them.
        let mut slice = unsafe {
            let stream = StreamRef::from_raw(queue.stream).unwrap();
            DeviceSliceMut::from_raw_parts(queue.memory.cast::<u64>(), Queue::BYTES / 8, stream)
        };
        slice.fill(3).unwrap();
        assert_eq!(slice.as_slice().to_vec().unwrap(), [3; 8]);
        assert_eq!(gpu.live(), live);
    });
}
