//! Device and pinned memory.

use std::fmt::Debug;
use std::{ptr, slice};

use cuda_check::sys::cudart::{self, cudaMemcpyKind};
use cuda_check::{
    DeviceBuffer, DeviceSliceMut, ErrorKind, PinnedBuffer, Pod, Result, Stream, check,
};
use fastrand::Rng;

use crate::support::{Gate, assert_harmless, assert_says, device, leak_free, stream};

/// Reads through the runtime, which shares no code with the handles.
fn read_raw<T: Pod>(memory: *const T, len: usize) -> Result<Vec<T>> {
    device().set_current()?;
    device().synchronize()?;
    let mut host = vec![T::zeroed(); len];
    let (to, bytes) = (host.as_mut_ptr().cast(), size_of_val(&*host));
    let kind = cudaMemcpyKind::cudaMemcpyDeviceToHost;
    // SAFETY: both sides have `len` elements.
    unsafe { check!(cudart::cudaMemcpy(to, memory.cast(), bytes, kind)) }?;
    Ok(host)
}

#[test]
#[ignore = "needs a GPU"]
fn data_of_any_length_comes_back_unchanged() {
    leak_free(|| {
        let (stream, mut rng) = (stream(), Rng::with_seed(1));
        for len in [0, 1, 2, 3, 255, 4097, 65_537, 5_000_011] {
            let mut host = vec![0_u8; len];
            rng.fill(&mut host);
            let buffer = DeviceBuffer::from_host(&stream, &host)?;
            let mut copy = DeviceBuffer::zeroed(&stream, len)?;
            copy.copy_from(&buffer)?;
            assert!(copy.to_vec()? == host, "{len} bytes");
            assert!(read_raw(buffer.as_raw(), len)? == host, "{len} bytes");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn reused_memory_is_zeroed() {
    leak_free(|| {
        let stream = stream();
        let mut dirty = DeviceBuffer::zeroed(&stream, 1001)?;
        dirty.fill(0xab_u8)?;
        let address = dirty.as_raw();
        dirty.close()?;
        let clean = DeviceBuffer::<u8>::zeroed(&stream, 1001)?;
        assert_eq!(clean.as_raw(), address, "the pool gave other memory");
        assert_eq!(clean.to_vec()?, [0; 1001]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn random_work_on_sub_slices_matches_a_vector() {
    leak_free(|| {
        let (stream, mut rng) = (stream(), Rng::with_seed(2));
        let mut model: Vec<u16> = (0..1009).collect();
        let mut buffer = DeviceBuffer::from_host(&stream, &model)?;
        for _ in 0..200 {
            let len = rng.usize(..=model.len() / 2);
            let middle = rng.usize(len..=model.len() - len);
            let (left, right) = (middle - len..middle, middle..middle + len);
            match rng.u8(..4) {
                0 => {
                    let value = rng.u16(..);
                    buffer.slice_mut(left.clone())?.fill(value)?;
                    model[left].fill(value);
                }
                1 => {
                    model[right.clone()].fill_with(|| rng.u16(..));
                    buffer
                        .slice_mut(right.clone())?
                        .copy_from_host(&model[right])?;
                }
                2 => {
                    let (before, mut after) = buffer.as_mut_slice().split_at(middle)?;
                    let source = before.as_slice().slice(left.clone())?;
                    after.slice_mut(..len)?.copy_from(source)?;
                    model.copy_within(left, middle);
                }
                _ => assert_eq!(buffer.slice(left.clone())?.to_vec()?, model[left]),
            }
        }
        assert_eq!(read_raw(buffer.as_raw(), model.len())?, model);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_fill_of_any_width_covers_its_slice_and_no_more() {
    fn fills<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) -> Result<()> {
        for range in [0..0, 0..1, 1..2, 1..8, 3..100, 0..101] {
            let mut buffer = DeviceBuffer::zeroed(stream, 101)?;
            let mut expected = vec![T::zeroed(); 101];
            buffer.slice_mut(range.clone())?.fill(value)?;
            expected[range].fill(value);
            assert_eq!(buffer.to_vec()?, expected);
        }
        Ok(())
    }
    leak_free(|| {
        let stream = &stream();
        fills(stream, 7_u8)?;
        fills(stream, 0x0102_u16)?;
        fills(stream, [1_u8, 2, 3])?;
        fills(stream, -1.5_f32)?;
        fills(stream, 0x0102_0102_u32)?;
        fills(stream, [1_u16, 2, 3])?;
        fills(stream, u64::MAX)?;
        fills(stream, [0.25_f32; 2])?;
        fills(stream, std::f64::consts::PI)?;
        fills(stream, [1_u32, 2, 3])?;
        fills(stream, u128::MAX / 7)?;
        fills(stream, std::array::from_fn::<u64, 32, _>(|i| i as u64))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_fill_works_at_an_address_that_suits_no_memset() {
    leak_free(|| {
        let stream = stream();
        let bytes = DeviceBuffer::<u8>::zeroed(&stream, 10)?;
        let odd = bytes.as_raw().wrapping_add(1).cast::<[u8; 4]>();
        // SAFETY: these are bytes 1 to 8 of the buffer, which is not used meanwhile.
        unsafe { DeviceSliceMut::from_raw_parts(odd, 2, (&stream).into()) }.fill([1, 2, 3, 4])?;
        assert_eq!(bytes.to_vec()?, [0, 1, 2, 3, 4, 1, 2, 3, 4, 0]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU with 12 GiB"]
fn sizes_and_offsets_past_32_bits_are_kept() {
    leak_free(|| {
        let half = (1 << 32) + 3;
        let mut buffer = DeviceBuffer::<u8>::zeroed(&stream(), 2 * half + 1)?;
        let (mut first, mut rest) = buffer.as_mut_slice().split_at(half)?;
        first.fill(1)?;
        first.slice_mut(half - 1..)?.copy_from_host(&[2])?;
        rest.slice_mut(..half)?.copy_from(&first)?;
        assert_eq!(buffer.slice(2 * half - 2..)?.to_vec()?, [1, 2, 0]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn host_memory_may_change_as_soon_as_a_copy_returns() {
    leak_free(|| {
        // The driver reads pinned memory only when the copy runs, and this copy takes a while.
        let (stream, len) = (stream(), 16 << 20);
        let mut pinned = PinnedBuffer::<u32>::zeroed(device(), len)?;
        let mut buffer = DeviceBuffer::zeroed(&stream, len)?;
        for value in 1..4 {
            pinned[len - 1] = value;
            buffer.copy_from_host(&pinned)?;
            pinned[len - 1] = 0;
            buffer.copy_to_host(&mut pinned)?;
            assert_eq!(pinned[len - 1], value);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_buffers_start_as_they_were_asked_to() {
    leak_free(|| {
        for len in [0, 1, 4099] {
            let values: Vec<f64> = (0..len).map(f64::from).collect();
            assert_eq!(*PinnedBuffer::from_slice(device(), &values)?, *values);
            let zeros = PinnedBuffer::<f64>::zeroed(device(), values.len())?;
            assert_eq!(*zeros, *vec![0.0; values.len()]);
            zeros.close()?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_moved_buffer_waits_for_its_old_stream() {
    leak_free(|| {
        let (old, new) = (stream(), stream());
        let mut buffer = DeviceBuffer::zeroed(&old, 1000)?;
        let mut copy = DeviceBuffer::zeroed(&new, 1000)?;
        let refusal = copy.copy_from(&buffer).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidArgument);
        device().synchronize()?;

        let gate = Gate::close(&old);
        buffer.fill(5_u8)?;
        buffer.move_to(&new)?;
        assert!(!new.is_done()?);
        drop((gate, old));
        copy.copy_from(&buffer)?;
        assert_eq!(copy.to_vec()?, [5; 1000]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn device_memory_passes_to_and_from_the_runtime() {
    leak_free(|| {
        let (stream, mut memory) = (stream(), ptr::null_mut());
        device().set_current()?;
        // SAFETY: each allocation is initialised before it is adopted, and has one owner at a time.
        unsafe {
            check!(cudart::cudaMalloc(&mut memory, 64))?;
            check!(cudart::cudaMemsetAsync(memory, 3, 64, stream.as_raw()))?;
            let adopted = DeviceBuffer::from_raw(memory.cast::<u8>(), 64, &stream);
            assert_eq!(adopted.to_vec()?, [3; 64]);
            adopted.close()?;
            assert!(
                check!(cudart::cudaFree(memory)).is_err(),
                "it was not freed"
            );

            let raw = DeviceBuffer::from_host(&stream, &[1, 2, 3])?.into_raw();
            assert_eq!(DeviceBuffer::from_raw(raw, 3, &stream).to_vec()?, [1, 2, 3]);

            let raw = DeviceBuffer::from_host(&stream, &[4, 5])?.into_raw();
            assert_eq!(read_raw(raw, 2)?, [4, 5]);
            check!(cudart::cudaFreeAsync(raw.cast(), stream.as_raw()))
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_memory_passes_to_and_from_the_runtime() {
    leak_free(|| {
        let mut memory = ptr::null_mut();
        device().set_current()?;
        // SAFETY: each allocation is initialised before it is adopted, and has one owner at a time.
        unsafe {
            check!(cudart::cudaMallocHost(&mut memory, 8))?;
            memory.write_bytes(9, 8);
            let adopted = PinnedBuffer::from_raw(memory.cast::<u8>(), 8, device())?;
            assert_eq!(*adopted, [9; 8]);
            adopted.close()?;

            let raw = PinnedBuffer::from_slice(device(), &[1, 2, 3])?.into_raw();
            assert_eq!(slice::from_raw_parts(raw, 3), [1, 2, 3]);
            check!(cudart::cudaFreeHost(raw.cast()))
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn an_allocation_that_is_too_large_reports_the_free_memory() {
    leak_free(|| {
        let (stream, total) = (stream(), device().total_memory()?);
        let error = DeviceBuffer::<u8>::zeroed(&stream, 4 * total).unwrap_err();
        println!("{error:#}");
        assert_harmless(&error);
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_says(&error, &format!("of {} MiB free", total >> 20));
        assert_eq!(DeviceBuffer::from_host(&stream, &[1])?.to_vec()?, [1]);
        Ok(())
    });
}
