//! The lengths that a plan's dimensions call for.

use super::Transform;
use crate::error::{Caller, Error, Result};
use crate::handles::require;

/// Dimensions and a batch whose data fits the address space.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub(super) dimensions: Box<[usize]>,
    pub(super) batch: usize,
    pub(super) input_len: usize,
    pub(super) output_len: usize,
}

impl Shape {
    pub(super) fn new<K: Transform>(
        dimensions: &[usize],
        batch: usize,
        at: Caller,
    ) -> Result<Self> {
        let (Some((&last, outer)), 1..=3) = (dimensions.split_last(), dimensions.len()) else {
            return Err(Error::invalid(
                at,
                format_args!(
                    "a plan has 1 to 3 dimensions, but {} were given",
                    dimensions.len()
                ),
            ));
        };
        require!(
            at,
            batch > 0 && !dimensions.contains(&0),
            "a plan needs at least one point, but has dimensions {dimensions:?} and a batch of {batch}"
        );
        let (input_size, output_size) = (size_of::<K::Input>(), size_of::<K::Output>());
        // Opposite a real side, the complex side leaves out the frequencies that symmetry repeats.
        let len = |size: usize, other_size: usize| {
            let last = if size > other_size {
                last / 2 + 1
            } else {
                last
            };
            let len = outer
                .iter()
                .chain([&batch])
                .try_fold(last, |len, &n| len.checked_mul(n))?;
            isize::try_from(len.checked_mul(size)?)
                .is_ok()
                .then_some(len)
        };
        let Some((input_len, output_len)) =
            len(input_size, output_size).zip(len(output_size, input_size))
        else {
            return Err(Error::invalid(
                at,
                format_args!(
                    "dimensions {dimensions:?} and a batch of {batch} overflow the address space"
                ),
            ));
        };
        Ok(Self {
            dimensions: dimensions.into(),
            batch,
            input_len,
            output_len,
        })
    }
}
