//! Reads and writes `f32` and `f64` in device memory. All arithmetic is done in `f64`.

#[derive(Clone, Copy, PartialEq)]
pub enum Real {
    Single,
    Double,
}

impl Real {
    pub fn size(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// # Safety
    ///
    /// Element `index` of the array at `start` must be readable.
    pub unsafe fn read(self, start: usize, index: usize) -> f64 {
        // SAFETY: the caller vouches for the element.
        unsafe {
            match self {
                Self::Single => (start as *const f32).add(index).read_unaligned().into(),
                Self::Double => (start as *const f64).add(index).read_unaligned(),
            }
        }
    }

    /// # Safety
    ///
    /// Element `index` of the array at `start` must be writable.
    pub unsafe fn write(self, start: usize, index: usize, value: f64) {
        // SAFETY: the caller vouches for the element.
        unsafe {
            match self {
                Self::Single => (start as *mut f32).add(index).write_unaligned(value as f32),
                Self::Double => (start as *mut f64).add(index).write_unaligned(value),
            }
        }
    }
}
