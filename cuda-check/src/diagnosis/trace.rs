//! Records queued operations, so that a fault can be laid at one of them.
//!
//! After an operation the stream is given a marker: a write of the operation's number to host
//! memory. A fault stops the stream, so the operations after the last marker that landed are the
//! suspects. Every function here needs the stream's context to be current.

use std::cell::Cell;
use std::sync::MutexGuard;
use std::thread;
use std::time::{Duration, Instant};

use crate::context::trace::{Key, LONGEST_WINDOW, Lane};
use crate::context::{Context, Queue};
use crate::error::Operation;

/// How long an operation waits for its stream's turn before it goes untraced.
const PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    /// The turns that this thread holds. A check's argument may itself queue traced work.
    static TURNS: Cell<u32> = const { Cell::new(0) };
}

/// The right to queue one operation on a stream, which is in its history already: a fault inside
/// the call, or seen by another thread meanwhile, must find it there. Dropping the turn
/// takes the operation back, as one that queued nothing.
pub(crate) struct Turn {
    queue: Queue,
    lane: &'static Lane,
    queued: bool,
    _turn: MutexGuard<'static, ()>,
}

impl Turn {
    /// Records `operation`. `None` if it goes untraced, as on a stream that is capturing.
    pub(crate) fn take(queue: Queue, operation: Operation) -> Option<Self> {
        let key = key_of(queue)?;
        loop {
            let lane = queue
                .context
                .with_lanes_started(|lanes| lanes.assign(key))??;
            // Waiting with a turn in hand could deadlock, with this thread or with another.
            let turn = if TURNS.get() == 0 {
                wait_for_turn(lane)
            } else {
                lane.try_turn()
            };
            let Some(turn) = turn else {
                queue.context.with_lanes(|lanes| lanes.note_untraced());
                return None;
            };
            let mut state = lane.state();
            if state.key == Some(key) {
                state.history.push(operation);
                TURNS.set(TURNS.get().wrapping_add(1));
                return Some(Self {
                    queue,
                    lane,
                    queued: false,
                    _turn: turn,
                });
            }
        }
    }

    pub(crate) fn queue(&self) -> Queue {
        self.queue
    }

    /// The operation is queued, and no marker follows it.
    pub(crate) fn leave_unmarked(mut self) {
        self.queued = true;
    }

    /// A wait follows the operation, which bounds the suspects as a marker would.
    pub(crate) fn begin_wait(&self) {
        self.lane.state().history.mark();
    }

    /// The operation and all before it have finished.
    pub(crate) fn finished(mut self) {
        self.queued = true;
        let history = &mut self.lane.state().history;
        history.finish_through(history.newest());
    }

    /// Whether `every` operations have been queued since the last marker, or as many as the history
    /// can be trusted to keep.
    pub(crate) fn marker_is_due(&self, every: usize) -> bool {
        let every = every.min(LONGEST_WINDOW);
        self.lane.state().history.unmarked(every) == every
    }

    /// Queues a marker after the operation.
    pub(crate) fn mark(mut self) {
        self.queued = true;
        mark(self.queue, self.lane);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if !self.queued {
            self.lane.state().history.withdraw();
        }
        TURNS.set(TURNS.get().wrapping_sub(1));
    }
}

/// The turn's holder may be evaluating a check's arguments, and waiting there for a lock that this
/// thread holds. Tracing must not hang a program that would otherwise run, so the wait is bounded.
fn wait_for_turn(lane: &'static Lane) -> Option<MutexGuard<'static, ()>> {
    let mut since = None;
    loop {
        if let Some(turn) = lane.try_turn() {
            return Some(turn);
        }
        match since.get_or_insert_with(Instant::now).elapsed() {
            waited if waited > PATIENCE => return None,
            waited if waited > Duration::from_millis(1) => {
                thread::sleep(Duration::from_micros(100))
            }
            _ => thread::yield_now(),
        }
    }
}

fn key_of(queue: Queue) -> Option<Key> {
    // SAFETY: the holder of a queue keeps its stream alive.
    (queue.is_capturing() == Some(false)).then(|| unsafe { Key::of(queue.stream) })?
}

/// The caller holds the turn of `lane`, which is that of `queue`.
fn mark(queue: Queue, lane: &Lane) {
    // SAFETY: the holder of a queue keeps its stream alive, and its context is current.
    unsafe { lane.mark(queue.stream) }
}

/// The lane of `queue` with its turn, if it has one that nobody is using.
fn idle_lane(queue: Queue) -> Option<(&'static Lane, MutexGuard<'static, ()>)> {
    let key = queue
        .context
        .with_lanes(|_| ())
        .and_then(|()| key_of(queue))?;
    let lane = queue.context.with_lanes(|lanes| lanes.find(key))??;
    let turn = lane.try_turn()?;
    let unchanged = lane.state().key == Some(key);
    unchanged.then_some((lane, turn))
}

/// How far a stream had been filled when a wait for it began.
pub(crate) struct Progress {
    lane: &'static Lane,
    newest: u32,
}

impl Progress {
    pub(crate) fn of(queue: Queue) -> Option<Self> {
        let (lane, _turn) = idle_lane(queue)?;
        Some(Self {
            lane,
            newest: lane.state().history.newest(),
        })
    }

    /// The progress of each stream of `context` that nobody is queueing work on.
    pub(crate) fn of_all(context: Context) -> Vec<Self> {
        let lanes: Option<Vec<&Lane>> = context.with_lanes(|lanes| lanes.all().collect());
        let progress = lanes.into_iter().flatten().filter_map(|lane| {
            let _turn = lane.try_turn()?;
            Some(Self {
                lane,
                newest: lane.state().history.newest(),
            })
        });
        progress.collect()
    }

    /// The wait succeeded, which clears the operations that no marker followed.
    pub(crate) fn finished(self) {
        self.lane.state().history.finish_through(self.newest);
    }
}

/// Ends the trace of a stream that is about to be destroyed. A last marker lets its lane be reused.
pub(crate) fn close(queue: Queue) {
    let Some((lane, _turn)) = idle_lane(queue) else {
        return;
    };
    if lane.state().history.unmarked(1) > 0 {
        mark(queue, lane);
    }
    queue.context.with_lanes(|lanes| lanes.retire(lane));
}
