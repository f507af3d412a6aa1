//! Stream handles. The lowest free one is given out, so a destroyed stream's is soon used again.

use std::cell::Cell;

use crate::abi::{Out, VERSION};
use crate::calls::{call, release_call};
use crate::context;
use crate::machine::{Answer, Machine, explained};
use crate::queue::{Point, Queue};

const FIRST_HANDLE: usize = 0x5000_0000;
const PER_THREAD: usize = 2;

thread_local! {
    static THREAD: Cell<usize> = const { Cell::new(0) };
}

impl Machine {
    /// A number for the calling thread.
    pub fn thread(&mut self) -> usize {
        if THREAD.get() == 0 {
            THREAD.set(self.fresh());
        }
        THREAD.get()
    }

    /// The ID of a stream whose context is usable. A default stream is the current context's.
    pub fn stream(&mut self, stream: usize) -> Answer<u64> {
        if stream <= PER_THREAD {
            let device = self.current()?;
            let legacy = stream != PER_THREAD;
            // Fresh numbers are multiples of 16, so no other stream has this ID.
            let id = (if legacy { 0 } else { self.thread() } + device + 1) as u64;
            self.queues
                .entry(id)
                .or_insert_with(|| Queue::new(device, true))
                .legacy = legacy;
            return Ok(id);
        }
        let Some(&id) = self.streams.get(&stream) else {
            self.ledger
                .misuse
                .push("a stream that does not exist was used".into());
            return Err(400.into());
        };
        self.usable(self.queues[&id].device)?;
        Ok(id)
    }

    /// As `stream`, for one that must belong to the current context.
    pub fn own_stream(&mut self, stream: usize) -> Answer<u64> {
        let device = self.current()?;
        let id = self.stream(stream)?;
        if self.queues[&id].device != device {
            return explained(400, "The stream belongs to another context");
        }
        Ok(id)
    }

    /// The device and the end of a stream that the host wants to poll or wait for.
    fn observe(&mut self, stream: usize) -> Answer<(usize, Point)> {
        let id = self.stream(stream)?;
        self.refuse_if_capturing(id)?;
        self.refuse_legacy_during_capture(id)?;
        self.refuse_during_capture()?;
        if self.queues[&id].legacy {
            self.order_with_legacy_stream(id);
        }
        Ok((self.queues[&id].device, self.end_of(id)))
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<usize>, flags: u32) -> i32 {
    call("cuStreamCreate", |machine| {
        let device = machine.current()?;
        if flags > 1 {
            return explained(1, format!("Stream flags {flags:#x} mean nothing"));
        }
        let mut handles = (FIRST_HANDLE..).step_by(16);
        let handle = handles
            .find(|handle| !machine.streams.contains_key(handle))
            .unwrap();
        stream.set(handle)?;
        let id = machine.fresh() as u64;
        machine.streams.insert(handle, id);
        machine.queues.insert(id, Queue::new(device, flags == 0));
        machine.ledger.created("stream", handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: usize) -> i32 {
    release_call("cuStreamDestroy_v2", "stream", stream, |machine| {
        let id = *machine.streams.get(&stream).ok_or(400)?;
        machine.usable(machine.queues[&id].device)?;
        machine.streams.remove(&stream);
        machine.ledger.released("stream", stream);
        let queue = machine.queue(id);
        (queue.destroyed, queue.capture) = (true, None);
        if queue.pending() == 0 {
            machine.queues.remove(&id);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: usize) -> i32 {
    call("cuStreamQuery", |machine| {
        let (_, end) = machine.observe(stream)?;
        machine.poll(end)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: usize) -> i32 {
    call("cuStreamSynchronize", |machine| {
        let (device, end) = machine.observe(stream)?;
        machine.wait_for(device, end)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx(stream: usize, context: Out<usize>) -> i32 {
    call("cuStreamGetCtx", |machine| {
        let id = machine.stream(stream)?;
        if machine.queues[&id].green && VERSION < 13000 {
            return Err(801.into());
        }
        Ok(context.set(context::handle(machine.queues[&id].device))?)
    })
}

#[cfg(not(before_12_4))]
#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx_v2(stream: usize, context: Out<usize>, green: Out<usize>) -> i32 {
    call("cuStreamGetCtx_v2", |machine| {
        let id = machine.stream(stream)?;
        let (queue, handle) = (
            &machine.queues[&id],
            context::handle(machine.queues[&id].device),
        );
        green.set(if queue.green { handle } else { 0 })?;
        Ok(context.set(handle)?)
    })
}

#[cfg(not(before_12_0))]
#[unsafe(no_mangle)]
extern "C" fn cuStreamGetId(stream: usize, id: Out<u64>) -> i32 {
    call("cuStreamGetId", |machine| {
        let found = machine.stream(stream)?;
        machine.refuse_if_capturing(found)?;
        Ok(id.set(found)?)
    })
}
