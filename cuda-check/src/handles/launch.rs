//! The shape of a launch, and the limits that it must keep.

use cuda_check_sys::cudart::cudaDeviceAttr;

use super::Device;
use crate::error::Result;

/// A launch's grid, block and dynamic shared memory.
///
/// ```
/// use cuda_check::LaunchConfig;
///
/// let tiles = LaunchConfig::new([64, 64, 1], [16, 16, 1]).with_shared_bytes(1024);
/// assert_eq!(LaunchConfig::linear(1000, 256).grid, [4, 1, 1]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct LaunchConfig {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

/// What a device allows a launch. A kernel's own limits may be lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchLimits {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Threads of a block in all.
    pub threads_per_block: u32,
    /// Shared memory for each block, unless a kernel
    /// [asks for more](crate::Kernel::allow_shared_bytes).
    pub shared_bytes: u32,
}

impl LaunchConfig {
    /// A launch without dynamic shared memory.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            shared_bytes: 0,
        }
    }

    /// Enough one-dimensional blocks to give each of `elements` a thread, and at least one block.
    /// A grid that is too large, or a block of 0, is refused by the launch.
    pub fn linear(elements: usize, block: u32) -> Self {
        let blocks = elements.div_ceil(block.max(1) as usize).max(1);
        Self::new(
            [u32::try_from(blocks).unwrap_or(u32::MAX), 1, 1],
            [block, 1, 1],
        )
    }

    /// The same launch with this much dynamic shared memory for each block.
    #[must_use]
    pub const fn with_shared_bytes(self, shared_bytes: u32) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    #[inline]
    fn threads_per_block(&self) -> u64 {
        self.block.iter().fold(1, |threads: u64, &along| {
            threads.saturating_mul(along.into())
        })
    }
}

/// A limit that a launch has passed.
pub(super) enum Excess {
    Extent {
        of: &'static str,
        axis: char,
        extent: u32,
        limit: u32,
    },
    Threads {
        threads: u64,
        limit: u32,
    },
    SharedBytes {
        bytes: u32,
        limit: u32,
    },
}

impl Device {
    /// The largest grid, block and shared memory that a launch may ask for.
    ///
    /// # Errors
    ///
    /// If the driver refuses, as in a forked child.
    #[track_caller]
    pub fn launch_limits(self) -> Result<LaunchLimits> {
        let mut values = [0; 8];
        let attributes = [
            cudaDeviceAttr::cudaDevAttrMaxGridDimX,
            cudaDeviceAttr::cudaDevAttrMaxGridDimY,
            cudaDeviceAttr::cudaDevAttrMaxGridDimZ,
            cudaDeviceAttr::cudaDevAttrMaxBlockDimX,
            cudaDeviceAttr::cudaDevAttrMaxBlockDimY,
            cudaDeviceAttr::cudaDevAttrMaxBlockDimZ,
            cudaDeviceAttr::cudaDevAttrMaxThreadsPerBlock,
            cudaDeviceAttr::cudaDevAttrMaxSharedMemoryPerBlock,
        ];
        for (value, attribute) in values.iter_mut().zip(attributes) {
            *value = self.attribute(attribute)?.unsigned_abs();
        }
        let [gx, gy, gz, bx, by, bz, threads_per_block, shared_bytes] = values;
        Ok(LaunchLimits {
            grid: [gx, gy, gz],
            block: [bx, by, bz],
            threads_per_block,
            shared_bytes,
        })
    }
}

impl LaunchLimits {
    /// Whether there is no [`excess`](Self::excess), in the fewest instructions.
    #[inline(always)]
    pub(super) fn admit(&self, config: &LaunchConfig) -> bool {
        // An extent of 0 wraps to the largest.
        let within = |extents: [u32; 3], limits: [u32; 3]| {
            extents
                .into_iter()
                .zip(limits)
                .all(|(extent, limit)| extent.wrapping_sub(1) < limit)
        };
        within(config.grid, self.grid)
            && within(config.block, self.block)
            && config.threads_per_block() <= self.threads_per_block.into()
            && config.shared_bytes <= self.shared_bytes
    }

    /// The first limit that `config` passes.
    pub(super) fn excess(&self, config: &LaunchConfig) -> Option<Excess> {
        for (of, extents, limits) in [
            ("grid", config.grid, self.grid),
            ("block", config.block, self.block),
        ] {
            for ((extent, limit), axis) in extents.into_iter().zip(limits).zip(['x', 'y', 'z']) {
                if !(1..=limit).contains(&extent) {
                    return Some(Excess::Extent {
                        of,
                        axis,
                        extent,
                        limit,
                    });
                }
            }
        }
        let threads = config.threads_per_block();
        if threads > self.threads_per_block.into() {
            return Some(Excess::Threads {
                threads,
                limit: self.threads_per_block,
            });
        }
        (config.shared_bytes > self.shared_bytes).then_some(Excess::SharedBytes {
            bytes: config.shared_bytes,
            limit: self.shared_bytes,
        })
    }
}

impl std::fmt::Display for Excess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Extent {
                of,
                axis,
                extent,
                limit,
            } => write!(
                f,
                "{of} {axis} is {extent}, but the device allows 1 to {limit}"
            ),
            Self::Threads { threads, limit } => write!(
                f,
                "a block has {threads} threads, but this kernel allows {limit}"
            ),
            Self::SharedBytes { bytes, limit } => write!(
                f,
                "a block asks for {bytes} bytes of dynamic shared memory, but this kernel allows {limit}; Kernel::allow_shared_bytes may raise that"
            ),
        }
    }
}
