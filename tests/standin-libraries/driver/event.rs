//! Events. Each entry that a stream runs takes one millisecond of the GPU's time.

use crate::abi::Out;
use crate::calls::{call, release_call};
use crate::machine::{Answer, Machine};
use crate::queue::{Point, Work};

const DISABLE_TIMING: u32 = 2;

#[derive(Clone, Copy, Default)]
pub struct Event {
    pub device: usize,
    untimed: bool,
    captured: bool,
    point: Option<Point>,
    time: u64,
}

impl Machine {
    fn event(&mut self, event: usize) -> Answer<Event> {
        let Some(&found) = self.events.get(&event) else {
            self.ledger
                .misuse
                .push("an event that does not exist was used".into());
            return Err(400.into());
        };
        self.usable(found.device)?;
        Ok(found)
    }

    /// An event that the host wants to poll or wait for.
    fn observed_event(&mut self, event: usize) -> Answer<Event> {
        let event = self.event(event)?;
        if event.captured {
            return Err(907.into());
        }
        self.refuse_during_capture()?;
        Ok(event)
    }

    pub fn stamp(&mut self, event: usize) {
        if let Some(event) = self.events.get_mut(&event) {
            event.time = self.clock;
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<usize>, flags: u32) -> i32 {
    call("cuEventCreate", |machine| {
        let device = machine.current()?;
        let handle = machine.fresh();
        event.set(handle)?;
        let untimed = flags & DISABLE_TIMING != 0;
        machine.events.insert(
            handle,
            Event {
                device,
                untimed,
                ..Event::default()
            },
        );
        machine.ledger.created("event", handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: usize) -> i32 {
    release_call("cuEventDestroy_v2", "event", event, |machine| {
        machine.usable(machine.events.get(&event).ok_or(400)?.device)?;
        machine.events.remove(&event);
        machine.ledger.released("event", event);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: usize, stream: usize) -> i32 {
    call("cuEventRecord", |machine| {
        let id = machine.own_stream(stream)?;
        let mut state = machine.event(event)?;
        if state.device != machine.queues[&id].device {
            return Err(400.into());
        }
        machine.submit(stream, Work::Record { event })?;
        state.captured = machine.queues[&id].capture.is_some();
        state.point = Some(machine.end_of(id));
        machine.events.insert(event, state);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) -> i32 {
    call("cuStreamWaitEvent", |machine| {
        let id = machine.own_stream(stream)?;
        let event = machine.event(event)?;
        match (&mut machine.queue(id).capture, event.point) {
            (_, None) => Ok(()),
            (Some(_), _) if event.captured => Ok(()),
            (Some(capture), _) => {
                capture.ruined = true;
                Err(905.into())
            }
            // The real driver would draw this stream into the capture, which is not simulated.
            (None, _) if event.captured => Err(907.into()),
            (None, Some(point)) => machine.submit(stream, Work::Wait(point)),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: usize) -> i32 {
    call("cuEventQuery", |machine| {
        let event = machine.observed_event(event)?;
        event.point.map_or(Ok(()), |point| machine.poll(point))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: usize) -> i32 {
    call("cuEventSynchronize", |machine| {
        let event = machine.observed_event(event)?;
        event
            .point
            .map_or(Ok(()), |point| machine.wait_for(event.device, point))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: usize, end: usize) -> i32 {
    call("cuEventElapsedTime", |machine| {
        let (start, end) = (machine.event(start)?, machine.event(end)?);
        for event in [start, end] {
            let timed = !event.untimed && start.device == end.device;
            if !machine.reached(event.point.filter(|_| timed).ok_or(400)?) {
                return Err(600.into());
            }
        }
        Ok(milliseconds.set(end.time as f32 - start.time as f32)?)
    })
}
