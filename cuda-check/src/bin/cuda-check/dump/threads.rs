//! Walks one device's tables, and sums up its threads by address.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};

use super::exception::Exception;
use super::limits::{Budget, Refusal};
use super::tables::{Kind, Row, Tables};
use super::values::{Device, Triple};

/// Where each field is in its row, in bytes.
mod field {
    pub const DEVICE_NAME: usize = 0;
    pub const DEVICE_ORDINAL: usize = 24;
    pub const DEVICE_MAJOR: usize = 56;
    pub const DEVICE_INSTRUCTION_SIZE: usize = 64;

    pub const GRID_ID: usize = 0;
    pub const GRID_ENTRY: usize = 24;
    pub const GRID_DIM: usize = 72;
    pub const GRID_BLOCK_DIM: usize = 84;

    // Drivers before 555 lack these three.
    pub const SM_EXCEPTION: usize = 8;
    pub const SM_HAS_ERROR_PC: usize = 12;
    pub const SM_ERROR_PC: usize = 16;

    pub const BLOCK_GRID: usize = 0;
    pub const BLOCK_INDEX: usize = 8;

    pub const WARP_ERROR_PC: usize = 0;
    pub const WARP_ACTIVE_LANES: usize = 16;
    pub const WARP_IS_STOPPED: usize = 20;
    pub const WARP_HAS_ERROR_PC: usize = 24;

    pub const THREAD_PC: usize = 0;
    pub const THREAD_LANE: usize = 16;
    pub const THREAD_INDEX: usize = 20;
    pub const THREAD_EXCEPTION: usize = 32;
    pub const THREAD_DRIVER_CALLS: usize = 40;

    pub const CALL_RETURN_PC: usize = 8;
    pub const CALL_LEVEL: usize = 16;
}

const WARP_SIZE: u64 = 32;
/// A stack that overflowed can be far deeper than is worth reporting.
const MOST_CALLS: usize = 64;
/// A generous size for one entry of the maps below.
const ENTRY_BYTES: usize = 256;

/// One launch of a kernel.
pub struct Grid {
    /// The address of the kernel's first instruction.
    pub entry: u64,
    pub grid_dim: Triple,
    pub block_dim: Triple,
}

/// What tells one fault from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub exception: Exception,
    /// The instruction that faulted, if the dump proves which.
    pub address: Option<u64>,
    /// The kernel's entry, if the dump still lists its launch.
    pub entry: Option<u64>,
}

/// The warps that share a cause.
pub struct Warps {
    pub count: u64,
    pub first: Warp,
}

pub struct Warp {
    pub grid: u64,
    pub block: Triple,
    /// The first and last thread that may be at fault.
    pub threads: [Triple; 2],
    /// How many more might be, but had ended and so could not be marked.
    pub ended: u64,
    /// The last instruction of the first marked thread, and then the calls that led there.
    pub stack: Vec<u64>,
}

/// Where some threads of a grid are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub grid: u64,
    /// Their next instruction.
    pub address: u64,
    /// Whether their warp is running them, and not others that took another branch.
    pub is_active: bool,
}

pub struct Crowd {
    pub count: u64,
    /// The block and index of the first thread.
    pub first: (Triple, Triple),
}

pub struct State {
    pub device: Device,
    /// The first number of the compute capability.
    pub major: u32,
    pub instruction_size: u64,
    pub grids: BTreeMap<u64, Grid>,
    pub faults: BTreeMap<Cause, Warps>,
    /// The grids that hold a faulted warp.
    pub faulted: BTreeSet<u64>,
    /// Faults that only a multiprocessor recorded, because their warps had ended.
    pub late_faults: BTreeSet<(Exception, Option<u64>)>,
    pub positions: BTreeMap<Position, Crowd>,
}

/// Orders indices as CUDA numbers them, with x changing fastest.
pub fn rank([x, y, z]: Triple) -> Triple {
    [z, y, x]
}

impl State {
    pub fn of<F: Read + Seek>(
        tables: &Tables<F>,
        device: Row<'_>,
        budget: &Budget,
    ) -> Result<Self, Refusal> {
        budget.spend(4 * ENTRY_BYTES)?;
        let mut grids = BTreeMap::new();
        for row in tables.under(device, Kind::Grids)?.iter() {
            budget.spend(ENTRY_BYTES)?;
            let grid = Grid {
                entry: row.u64(field::GRID_ENTRY),
                grid_dim: row.triple(field::GRID_DIM),
                block_dim: row.triple(field::GRID_BLOCK_DIM),
            };
            grids.insert(row.u64(field::GRID_ID), grid);
        }
        let state = Self {
            device: Device {
                ordinal: device.u32(field::DEVICE_ORDINAL),
                name: tables.string(device.u64(field::DEVICE_NAME))?,
            },
            major: device.u32(field::DEVICE_MAJOR),
            instruction_size: match device.u32(field::DEVICE_INSTRUCTION_SIZE) {
                8 => 8,
                _ => 16,
            },
            grids,
            faults: BTreeMap::new(),
            faulted: BTreeSet::new(),
            late_faults: BTreeSet::new(),
            positions: BTreeMap::new(),
        };
        let mut walk = Walk {
            tables,
            budget,
            state,
        };
        for multiprocessor in tables.under(device, Kind::Multiprocessors)?.iter() {
            walk.multiprocessor(multiprocessor)?;
        }
        let mut state = walk.state;
        for cause in state.faults.keys() {
            state.late_faults.remove(&(cause.exception, cause.address));
            state.late_faults.remove(&(cause.exception, None));
        }
        Ok(state)
    }

    /// Every address that the report will speak of.
    pub fn addresses(&self) -> BTreeSet<u64> {
        let entries = self.grids.values().map(|grid| grid.entry);
        let causes = self.faults.keys().filter_map(|cause| cause.address);
        let stacks = self.faults.values().flat_map(|warps| &warps.first.stack);
        let late = self.late_faults.iter().filter_map(|&(_, address)| address);
        let next = self.positions.keys().map(|position| position.address);
        let faults = causes.chain(stacks.copied()).chain(late);
        entries.chain(faults).chain(next).collect()
    }
}

struct Walk<'a, F> {
    tables: &'a Tables<F>,
    budget: &'a Budget,
    state: State,
}

impl<F: Read + Seek> Walk<'_, F> {
    fn multiprocessor(&mut self, row: Row<'_>) -> Result<(), Refusal> {
        let code = row.u32(field::SM_EXCEPTION);
        let address = (row.u32(field::SM_HAS_ERROR_PC) != 0).then(|| row.u64(field::SM_ERROR_PC));
        let recorded = (code != 0).then_some((Exception::Code(code), address));
        if recorded.is_some_and(|fault| self.state.late_faults.insert(fault)) {
            self.budget.spend(ENTRY_BYTES)?;
        }
        for block in self.tables.under(row, Kind::Blocks)?.iter() {
            for warp in self.tables.under(block, Kind::Warps)?.iter() {
                let threads = self.tables.under(warp, Kind::Threads)?;
                let threads: Vec<_> = threads.iter().take(WARP_SIZE as usize + 1).collect();
                if threads.len() as u64 > WARP_SIZE {
                    return Err(Refusal::Damaged("a warp has more than 32 threads"));
                }
                self.count_threads(block, warp, &threads)?;
                self.count_fault(recorded, block, warp, &threads)?;
            }
        }
        Ok(())
    }

    fn count_threads(
        &mut self,
        block: Row<'_>,
        warp: Row<'_>,
        threads: &[Row<'_>],
    ) -> Result<(), Refusal> {
        let position = |thread: &Row<'_>| Position {
            grid: block.u64(field::BLOCK_GRID),
            address: thread.u64(field::THREAD_PC),
            is_active: is_active(warp, *thread),
        };
        let order = |&(block, thread): &(Triple, Triple)| (rank(block), rank(thread));
        for together in threads.chunk_by(|a, b| position(a) == position(b)) {
            let index = together[0].triple(field::THREAD_INDEX);
            let first = (block.triple(field::BLOCK_INDEX), index);
            let crowd = match self.state.positions.entry(position(&together[0])) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    self.budget.spend(ENTRY_BYTES)?;
                    entry.insert(Crowd { count: 0, first })
                }
            };
            crowd.count += together.len() as u64;
            crowd.first = std::cmp::min_by_key(crowd.first, first, order);
        }
        Ok(())
    }

    /// `recorded` is the fault that the warp's multiprocessor tells of.
    fn count_fault(
        &mut self,
        recorded: Option<(Exception, Option<u64>)>,
        block: Row<'_>,
        warp: Row<'_>,
        threads: &[Row<'_>],
    ) -> Result<(), Refusal> {
        let code = |thread: &Row<'_>| thread.u32(field::THREAD_EXCEPTION);
        let error_pc =
            (warp.u32(field::WARP_HAS_ERROR_PC) != 0).then(|| warp.u64(field::WARP_ERROR_PC));
        let mut marked = threads.to_vec();
        let exception = match threads.iter().map(code).find(|&code| code != 0) {
            Some(found) => {
                marked.retain(|thread| code(thread) == found);
                Exception::Code(found)
            }
            None if warp.u32(field::WARP_IS_STOPPED) != 0 => {
                marked.retain(|&thread| is_active(warp, thread));
                Exception::Trap
            }
            None => return Ok(()),
        };
        marked.sort_by_key(|thread| rank(thread.triple(field::THREAD_INDEX)));
        let (Some(&first), Some(&last)) = (marked.first(), marked.last()) else {
            return Ok(());
        };

        let stack = self.stack(first)?;
        let address = match (error_pc, recorded) {
            (Some(_), _) => error_pc,
            _ if exception.stops_at_once() => stack.first().copied(),
            (None, Some((same, address))) if same == exception => address,
            _ => None,
        };
        let id = block.u64(field::BLOCK_GRID);
        let grid = self.state.grids.get(&id);
        let cause = Cause {
            exception,
            address,
            entry: grid.map(|grid| grid.entry),
        };
        let mut range = [first, last].map(|thread| thread.triple(field::THREAD_INDEX));
        let whole = grid.and_then(|grid| whole_warp(grid.block_dim, range[0]));
        let mut ended = 0;
        if let Some((ends, size)) = whole.filter(|&(_, size)| size > threads.len() as u64) {
            if exception.is_noticed_late() {
                range = ends;
            } else if !exception.stops_at_once() {
                ended = size - threads.len() as u64;
            }
        }
        let warp = Warp {
            grid: id,
            block: block.triple(field::BLOCK_INDEX),
            threads: range,
            ended,
            stack,
        };
        self.state.faulted.insert(id);
        let order = |warp: &Warp| (warp.grid, rank(warp.block), rank(warp.threads[0]));
        match self.state.faults.entry(cause) {
            Entry::Vacant(entry) => {
                self.budget.spend(ENTRY_BYTES + MOST_CALLS * 32)?;
                entry.insert(Warps {
                    count: 1,
                    first: warp,
                });
            }
            Entry::Occupied(entry) => {
                let warps = entry.into_mut();
                warps.count += 1;
                if order(&warp) < order(&warps.first) {
                    warps.first = warp;
                }
            }
        }
        Ok(())
    }

    /// The thread's last instruction and the calls that led to it, without the driver's own code.
    fn stack(&self, thread: Row<'_>) -> Result<Vec<u64>, Refusal> {
        let calls = self.tables.under(thread, Kind::Calls)?;
        let mut calls: Vec<_> = calls.iter().collect();
        calls.sort_by_key(|call| call.u32(field::CALL_LEVEL));
        let returns = calls.iter().map(|call| call.u64(field::CALL_RETURN_PC));
        let in_driver = (thread.u32(field::THREAD_DRIVER_CALLS) as usize).min(calls.len());
        let next = [thread.u64(field::THREAD_PC)].into_iter().chain(returns);
        let last = next.map(|address| address.saturating_sub(self.state.instruction_size));
        Ok(last.skip(in_driver).take(MOST_CALLS + 1).collect())
    }
}

fn is_active(warp: Row<'_>, thread: Row<'_>) -> bool {
    let lanes = warp.u32(field::WARP_ACTIVE_LANES);
    let shifted = lanes.checked_shr(thread.u32(field::THREAD_LANE));
    shifted.is_some_and(|bits| bits & 1 == 1)
}

/// The first and last thread that this thread's warp began with, and their number. A block's last
/// warp may not be full.
fn whole_warp(block_dim: Triple, thread: Triple) -> Option<([Triple; 2], u64)> {
    if thread
        .iter()
        .zip(block_dim)
        .any(|(&index, size)| index >= size)
    {
        return None;
    }
    let ([width, height, depth], [x, y, z]) = (block_dim.map(u128::from), thread.map(u128::from));
    let first = ((z * height + y) * width + x) / u128::from(WARP_SIZE) * u128::from(WARP_SIZE);
    let end = (first + u128::from(WARP_SIZE)).min(width * height * depth);
    let index = |n: u128| [n % width, n / width % height, n / width / height].map(|it| it as u32);
    Some(([index(first), index(end - 1)], (end - first) as u64))
}
