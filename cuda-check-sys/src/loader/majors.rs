//! Sets of CUDA majors.

use std::fmt;

/// The majors that a file may belong to, or that a search admits. Shown as `11, 12 or 13`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Majors(u64);

impl Majors {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn only(major: u32) -> Self {
        Self(1u64.checked_shl(major).unwrap_or(0))
    }

    pub fn of(majors: &[u32]) -> Self {
        majors
            .iter()
            .fold(Self::NONE, |set, &major| set.with(major))
    }

    pub fn up_to(major: u32) -> Self {
        Self(u64::MAX >> 63u32.saturating_sub(major))
    }

    pub fn with(self, major: u32) -> Self {
        Self(self.0 | Self::only(major).0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Narrows the set by `evidence`, unless that would leave nothing.
    pub fn prefer(self, evidence: Self) -> Self {
        if self.meets(evidence) {
            self.and(evidence)
        } else {
            self
        }
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn contains(self, major: u32) -> bool {
        self.meets(Self::only(major))
    }

    pub fn newest(self) -> Option<u32> {
        self.0.checked_ilog2()
    }

    pub fn single(self) -> Option<u32> {
        self.newest().filter(|_| self.0.is_power_of_two())
    }
}

impl fmt::Display for Majors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while rest != 0 {
            let major = rest.trailing_zeros();
            rest &= rest - 1;
            let separator = match rest.count_ones() {
                0 => "",
                1 => " or ",
                _ => ", ",
            };
            write!(f, "{major}{separator}")?;
        }
        Ok(())
    }
}
