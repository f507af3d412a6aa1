//! Gives each stream with unfinished traced work a lane: a slot, a history and a lock.
//!
//! Locks are taken in the order `Lane::turn`, `CONTEXTS`, `Lane::state`. Only `turn` is held across
//! an operation, and diagnosis never takes it.

use std::ptr;
use std::sync::{Mutex, MutexGuard, TryLockError};

use cuda_check_sys::driver::{self, CUdeviceptr};

use super::history::History;
use super::slots::{Slot, Slots};
use crate::diagnosis::context::{Context, Queue, ask};
use crate::diagnosis::lock;
use crate::error::{Findings, Suspects, Window};

static CONTEXTS: Mutex<Vec<Lanes>> = Mutex::new(Vec::new());

/// The lanes of one context. They are reused, never freed, and no more than there are slots.
struct Lanes {
    context: Context,
    slots: &'static Slots,
    lanes: Vec<(Key, &'static Lane)>,
    /// Some operation that may be unfinished is in no history.
    incomplete: bool,
    /// Always [`gather`]. Diagnosis reaches it through this pointer, so that a program which
    /// queues no work does not carry it.
    gather: fn(&Self) -> Box<dyn Findings>,
}

pub(super) struct Lane {
    /// Held while an operation is numbered, queued and marked, so that all three agree in order.
    turn: Mutex<()>,
    slot: &'static Slot,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Changes only while both `turn` and `CONTEXTS` are held.
    pub(super) key: Option<Key>,
    pub(super) history: History,
    /// Where the GPU sees the slot, once that is known.
    pub(super) address: Option<CUdeviceptr>,
    /// Markers in a row that could not be queued.
    pub(super) failed_markers: u32,
}

/// Tells a stream from every other, including a destroyed one whose handle it was given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    handle: usize,
    identity: Identity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Identity {
    Driver(u64),
    /// The per-thread stream, under a driver that gives no identities.
    Thread(usize),
    Unknown,
    /// The stream is gone, though its work may not be.
    Destroyed,
}

impl Key {
    /// The stream must not be capturing: asking for its identity would ruin the capture.
    /// `None` if the context is lost, where a key without its identity would pass for a new stream's.
    pub(super) fn of(queue: Queue) -> Option<Self> {
        thread_local!(static THREAD: u8 = const { 0 });
        let mut id = 0;
        // SAFETY: the holder keeps the stream alive, and `id` is valid for a write.
        let identity = match unsafe { ask!(driver::cuStreamGetId(queue.stream, &mut id)) } {
            Ok(()) => Identity::Driver(id),
            Err(refusal)
                if refusal
                    .status()
                    .is_some_and(crate::diagnosis::query::is_from_a_loss) =>
            {
                return None;
            }
            Err(_) if queue.stream == driver::CU_STREAM_PER_THREAD => THREAD
                .try_with(|byte| Identity::Thread(ptr::from_ref(byte).addr()))
                .unwrap_or(Identity::Unknown),
            Err(_) => Identity::Unknown,
        };
        Some(Self {
            handle: queue.stream.addr(),
            identity,
        })
    }
}

impl Lane {
    /// The lane's state, brought up to date with the markers that have landed.
    #[inline(never)]
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.history.finish_through(self.slot.read());
        state
    }

    pub(super) fn try_turn(&self) -> Option<MutexGuard<'_, ()>> {
        match self.turn.try_lock() {
            Ok(turn) => Some(turn),
            Err(TryLockError::Poisoned(turn)) => Some(turn.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

impl Lanes {
    fn find(&self, key: Key) -> Option<&'static Lane> {
        self.lanes
            .iter()
            .find(|(owner, _)| *owner == key)
            .map(|(_, lane)| *lane)
    }

    /// Hands `key` the first lane that is not in use and whose history `is_spare`.
    fn reuse(&mut self, key: Key, is_spare: fn(&History) -> bool) -> Option<&'static Lane> {
        self.lanes.iter_mut().find_map(|(owner, lane)| {
            let _turn = lane.try_turn()?;
            let mut state = lane.state();
            if !is_spare(&state.history) {
                return None;
            }
            state.history.clear();
            (state.key, state.address, state.failed_markers) = (Some(key), None, 0);
            *owner = key;
            Some(*lane)
        })
    }

    fn add(&mut self, key: Key) -> Option<&'static Lane> {
        let slot = self.slots.get(self.lanes.len())?;
        let state = Mutex::new(State {
            key: Some(key),
            ..State::default()
        });
        let lane = Box::leak(Box::new(Lane {
            turn: Mutex::new(()),
            slot,
            state,
        }));
        self.lanes.push((key, lane));
        Some(lane)
    }
}

fn with_lanes<T>(context: Context, action: impl FnOnce(&mut Lanes) -> Option<T>) -> Option<T> {
    lock(&CONTEXTS)
        .iter_mut()
        .find(|lanes| lanes.context == context)
        .and_then(action)
}

/// Whether anything in `context` was ever traced.
pub(super) fn exist(context: Context) -> bool {
    with_lanes(context, |_| Some(())).is_some()
}

pub(super) fn all(context: Context) -> Vec<&'static Lane> {
    with_lanes(context, |lanes| {
        Some(lanes.lanes.iter().map(|(_, lane)| *lane).collect())
    })
    .unwrap_or_default()
}

/// The lane that `key` has now, if any.
pub(super) fn find(context: Context, key: Key) -> Option<&'static Lane> {
    with_lanes(context, |lanes| lanes.find(key))
}

/// A lane for `key`. Until its turn is taken, another stream may get it instead.
pub(super) fn assign(context: Context, key: Key) -> Option<&'static Lane> {
    let mut contexts = lock(&CONTEXTS);
    if contexts.iter().all(|lanes| lanes.context != context) {
        contexts.push(Lanes {
            context,
            slots: Slots::allocate()?,
            lanes: Vec::new(),
            incomplete: false,
            gather,
        });
    }
    let lanes = contexts.iter_mut().find(|lanes| lanes.context == context)?;
    let lane = lanes
        .find(key)
        .or_else(|| lanes.reuse(key, History::is_empty))
        .or_else(|| lanes.add(key));
    lane.or_else(|| {
        lanes.incomplete = true;
        lanes.reuse(key, |history| !history.awaits_marker())
    })
}

/// Notes that an operation of `context` went untraced.
pub(super) fn note_untraced(context: Context) {
    with_lanes(context, |lanes| {
        lanes.incomplete = true;
        Some(())
    });
}

/// Keeps a later stream with the same handle out of `lane`. The caller holds its turn.
pub(super) fn retire(context: Context, lane: &'static Lane) {
    with_lanes(context, |lanes| {
        let (owner, _) = lanes
            .lanes
            .iter_mut()
            .find(|(_, other)| ptr::eq(*other, lane))?;
        owner.identity = Identity::Destroyed;
        lane.state().key = Some(*owner);
        Some(())
    });
}

/// Where the GPU sees the slot of `lane`, registering the slots with `context` if need be.
pub(super) fn address(context: Context, lane: &Lane) -> Option<CUdeviceptr> {
    let slots = with_lanes(context, |lanes| Some(lanes.slots))?;
    slots.address_of(lane.slot).or_else(|| {
        // If this fails because another thread was quicker, the address is there all the same.
        slots.register();
        slots.address_of(lane.slot)
    })
}

/// Forgets all work of `context`, which has been reset.
pub(crate) fn forget(context: Context) {
    with_lanes(context, |lanes| {
        lanes.incomplete = false;
        for (_, lane) in &lanes.lanes {
            let mut state = lane.state();
            state.history.clear();
            (state.address, state.failed_markers) = (None, 0);
        }
        Some(())
    });
}

/// What may have been running in `context` when it was lost. `None` if it was never traced.
pub(crate) fn suspects(context: Context) -> Option<Box<dyn Findings>> {
    with_lanes(context, |lanes| Some((lanes.gather)(lanes)))
}

fn gather(lanes: &Lanes) -> Box<dyn Findings> {
    let mut suspects = Suspects::default();
    for (_, lane) in &lanes.lanes {
        add_suspects(&lane.state(), &mut suspects);
    }
    if lanes.incomplete {
        suspects.gaps.push("Some operations are missing from the trace: too many streams were busy, checks were nested, or another thread kept a stream for long.".into());
    }
    Box::new(suspects)
}

fn add_suspects(state: &State, suspects: &mut Suspects) {
    let Some(Key { handle, identity }) = state.key.filter(|_| !state.history.is_empty()) else {
        return;
    };
    let gap = match state.history.suspects() {
        _ if state.failed_markers > 0 => {
            "could not take markers, so any of its operations may have faulted. CUDA_CHECK_MODE=sync needs none."
        }
        None => "had more unfinished operations than the trace keeps, and its suspects are lost.",
        Some(operations) => {
            suspects.streams.push(Window {
                stream: handle,
                operations,
                open_ended: !state.history.awaits_marker(),
            });
            if identity != Identity::Unknown {
                return;
            }
            "may be confused with a destroyed stream of the same handle: this driver does not tell them apart."
        }
    };
    suspects.gaps.push(format!("Stream {handle:#x} {gap}"));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{Operation, Site};

    /// No driver that was measured lets the host get this far ahead, so no scenario can show it.
    #[test]
    fn a_history_that_overflows_says_so_and_names_nobody_wrongly() {
        let key = Some(Key {
            handle: 0x50,
            identity: Identity::Driver(1),
        });
        let mut state = State {
            key,
            ..State::default()
        };
        for line in 0..10_000 {
            state.history.push(Operation {
                site: Site::new("f()", "a.rs", line, || ""),
                launch: None,
            });
            state.history.mark();
        }
        let mut suspects = Suspects::default();
        add_suspects(&state, &mut suspects);
        assert!(suspects.streams.is_empty());
        assert!(
            suspects
                .gaps
                .concat()
                .contains("more unfinished operations than the trace keeps")
        );
    }
}
