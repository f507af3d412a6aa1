//! What a dump says, in the shape of the command's JSON.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::exception::Exception;
use super::limits::{Budget, Refusal};
use super::module::{Code, Function, Instruction};
use super::threads::{Cause, Position, State, Warps, rank};
use super::values::{Device, Line, Triple};

#[derive(Default, Serialize)]
pub struct Report {
    pub faults: Vec<Fault>,
    pub running: Vec<Running>,
}

/// A place in the source.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Site {
    pub file: Option<String>,
    pub line: Option<u64>,
    #[serde(skip)]
    pub file_size: u64,
    pub inlined_from: Vec<Line>,
    /// The function, if it is one that the kernel called.
    pub function: Option<String>,
}

#[derive(Serialize)]
pub struct Fault {
    #[serde(flatten)]
    pub exception: Exception,
    pub kernel: Option<String>,
    pub symbol: Option<String>,
    #[serde(flatten)]
    pub site: Site,
    /// The instruction's distance from the start of its function.
    pub offset: Option<u64>,
    /// Whether the dump says which instruction faulted.
    #[serde(skip)]
    pub has_address: bool,
    pub called_from: Vec<Site>,
    pub device: Device,
    pub grid_dim: Option<Triple>,
    pub block_dim: Option<Triple>,
    pub warps: Option<u64>,
    pub block: Option<Triple>,
    pub threads: Option<[Triple; 2]>,
    /// Threads of that warp that are outside that range, but may have faulted and then ended.
    pub ended_threads: Option<u64>,
}

/// One launch of a kernel.
#[derive(Serialize)]
pub struct Running {
    pub kernel: Option<String>,
    pub symbol: Option<String>,
    pub device: Device,
    pub grid_dim: Option<Triple>,
    pub block_dim: Option<Triple>,
    /// Unknown if a fault whose warp has ended may have been this launch's.
    pub faulted: Option<bool>,
    pub places: Vec<Place>,
}

#[derive(Serialize)]
pub struct Place {
    #[serde(flatten)]
    pub site: Site,
    pub threads: u64,
    pub state: Option<Standing>,
    pub first_block: Triple,
    pub first_thread: Triple,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Their warp was running threads that took another branch. The two may be taking turns.
    Diverged,
    /// The instruction before their next one is a barrier.
    Barrier,
}

impl Report {
    pub(super) fn add(
        &mut self,
        state: &State,
        code: &Code,
        budget: &Budget,
    ) -> Result<(), Refusal> {
        let builder = Builder {
            state,
            code,
            budget,
        };
        for (cause, warps) in &state.faults {
            self.faults.push(builder.fault(cause, warps)?);
        }
        let mut suspects = BTreeSet::new();
        for &(exception, address) in &state.late_faults {
            let kernel = address.and_then(|it| code.get(&it)?.kernel.as_deref());
            suspects.insert(kernel.map(|kernel| kernel.start));
            self.faults
                .push(builder.bare_fault(exception, address, kernel)?);
        }
        let mut places = builder.places()?;
        let ids: BTreeSet<u64> = state.grids.keys().chain(places.keys()).copied().collect();
        for id in ids {
            let grid = state.grids.get(&id);
            let entry = grid.map(|grid| grid.entry);
            let (kernel, symbol) = builder.names(builder.kernel(entry))?;
            let is_suspect = suspects.contains(&None) || suspects.contains(&entry);
            let faulted = state.faulted.contains(&id);
            self.running.push(Running {
                kernel,
                symbol,
                device: state.device.clone(),
                grid_dim: grid.map(|grid| grid.grid_dim),
                block_dim: grid.map(|grid| grid.block_dim),
                faulted: (faulted || !is_suspect).then_some(faulted),
                places: places.remove(&id).unwrap_or_default(),
            });
        }
        Ok(())
    }

    /// The commonest fault comes first, and so do the few threads that keep the others waiting.
    pub(super) fn sort(&mut self) {
        self.faults.sort_by_key(|fault| Reverse(fault.warps));
        for kernel in &mut self.running {
            kernel
                .places
                .sort_by_key(|it| (it.state == Some(Standing::Barrier), it.threads));
        }
    }
}

struct Builder<'a> {
    state: &'a State,
    code: &'a Code,
    budget: &'a Budget,
}

impl Builder<'_> {
    fn fault(&self, cause: &Cause, warps: &Warps) -> Result<Fault, Refusal> {
        let (mut address, mut stack) = (cause.address, &warps.first.stack[..]);
        // In a debug build, a failed assertion stops inside a helper from CUDA's headers.
        let is_helper = |it: &Function| it.name.starts_with("__assert");
        while cause.exception == Exception::ASSERT
            && stack.len() > 1
            && self.function(address).is_some_and(is_helper)
        {
            stack = &stack[1..];
            address = Some(stack[0]);
        }
        let outermost = stack
            .last()
            .and_then(|it| self.code.get(it)?.kernel.as_deref());
        let kernel = self.kernel(cause.entry).or(outermost);
        let mut fault = self.bare_fault(cause.exception, address, kernel)?;

        // The stack is that of a moment after the fault, so it counts only in the same function.
        let start = |address| self.function(address).map(|it| it.start);
        if start(address).is_some() && start(address) == start(stack.first().copied()) {
            let calls = stack[1..].iter().map(|&call| self.site(Some(call)));
            fault.called_from = calls.collect::<Result<_, _>>()?;
        }
        let (warp, grid) = (&warps.first, self.state.grids.get(&warps.first.grid));
        Ok(Fault {
            grid_dim: grid.map(|grid| grid.grid_dim),
            block_dim: grid.map(|grid| grid.block_dim),
            warps: Some(warps.count),
            block: Some(warp.block),
            threads: Some(warp.threads),
            ended_threads: Some(warp.ended),
            ..fault
        })
    }

    /// A fault without its launch and threads.
    fn bare_fault(
        &self,
        exception: Exception,
        address: Option<u64>,
        kernel: Option<&Function>,
    ) -> Result<Fault, Refusal> {
        let (kernel, symbol) = self.names(kernel)?;
        let offset = address.zip(self.function(address));
        Ok(Fault {
            exception,
            kernel,
            symbol,
            site: self.site(address)?,
            offset: offset.map(|(address, function)| address - function.start),
            has_address: address.is_some(),
            called_from: Vec::new(),
            device: self.state.device.clone(),
            grid_dim: None,
            block_dim: None,
            warps: None,
            block: None,
            threads: None,
            ended_threads: None,
        })
    }

    /// The places of each grid's threads. Instructions of one line are one place.
    fn places(&self) -> Result<BTreeMap<u64, Vec<Place>>, Refusal> {
        let mut merged = BTreeMap::<_, (u64, (Triple, Triple))>::new();
        for (position, crowd) in &self.state.positions {
            let site = self.site(Some(position.address))?;
            let key = (position.grid, site, self.standing(position));
            let (count, first) = merged.entry(key).or_insert((0, crowd.first));
            *count += crowd.count;
            *first = std::cmp::min_by_key(*first, crowd.first, |it| (rank(it.0), rank(it.1)));
        }
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for ((grid, site, state), (threads, (first_block, first_thread))) in merged {
            places.entry(grid).or_default().push(Place {
                site,
                threads,
                state,
                first_block,
                first_thread,
            });
        }
        Ok(places)
    }

    fn standing(&self, position: &Position) -> Option<Standing> {
        // The low 12 bits of the instruction that `__syncthreads()` becomes on these GPUs.
        const BARRIER: u16 = 0xb1d;
        let instruction = self.code.get(&position.address);
        let opcode = instruction.and_then(|it| it.previous_opcode);
        let is_known = (7..=12).contains(&self.state.major);
        if is_known && opcode.is_some_and(|opcode| opcode & 0xfff == BARRIER) {
            return Some(Standing::Barrier);
        }
        (!position.is_active).then_some(Standing::Diverged)
    }

    fn site(&self, address: Option<u64>) -> Result<Site, Refusal> {
        self.budget.spend(size_of::<Fault>())?;
        let Some(instruction) = address.and_then(|it| self.code.get(&it)) else {
            return Ok(Site::default());
        };
        let Instruction {
            function,
            kernel,
            lines,
            ..
        } = instruction;
        self.budget.spend(lines.iter().map(Line::size).sum())?;
        let kernel = kernel.as_ref().map(|it| it.start);
        let called = function.as_deref().filter(|it| Some(it.start) != kernel);
        let first = lines.first();
        Ok(Site {
            file: first.map(|it| it.file.clone()),
            line: first.map(|it| it.line),
            file_size: first.map_or(0, |it| it.file_size),
            inlined_from: lines.iter().skip(1).cloned().collect(),
            function: self.names(called)?.0,
        })
    }

    fn function(&self, address: Option<u64>) -> Option<&Function> {
        self.code.get(&address?)?.function.as_deref()
    }

    fn kernel(&self, entry: Option<u64>) -> Option<&Function> {
        let instruction = self.code.get(&entry?)?;
        instruction.kernel.as_deref().or(self.function(entry))
    }

    /// The name and the symbol.
    fn names(
        &self,
        function: Option<&Function>,
    ) -> Result<(Option<String>, Option<String>), Refusal> {
        let Some(Function { name, symbol, .. }) = function else {
            return Ok((None, None));
        };
        self.budget.spend(name.len() + symbol.len())?;
        Ok((Some(name.clone()), Some(symbol.clone())))
    }
}
