//! What the other stand-ins use in place of the real driver's private interfaces.

use crate::abi::{Job, Name, Out};
use crate::calls::{DEPTH, call};
use crate::context;
use crate::machine::machine;
use crate::queue::Work;

/// Opens a toolkit library's call, and returns the status that a test has planted for it.
#[unsafe(no_mangle)]
extern "C" fn standinEnter(name: Name, generic: i32) -> i32 {
    let planted = machine().calls.enter(name.get(), generic);
    DEPTH.set(DEPTH.get() + 1);
    planted.unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn standinLeave() -> i32 {
    DEPTH.set(DEPTH.get() - 1);
    0
}

/// Makes a device's primary context current and keeps it alive.
#[unsafe(no_mangle)]
extern "C" fn standinAdopt(context: Out<usize>, device: i32) -> i32 {
    call("cuDevicePrimaryCtxRetain", |machine| {
        let device = machine.device(device)?;
        machine.activate(device)?.adopted = true;
        context::set_current(device);
        Ok(context.set(context::handle(device))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn standinQueue(stream: usize, job: Job) -> i32 {
    call("cuLaunchKernel", |machine| {
        machine.submit(stream, Work::Kernel(job))
    })
}

#[unsafe(no_mangle)]
extern "C" fn standinCreated(kind: Name, id: usize) -> i32 {
    machine().ledger.created(kind.get(), id);
    0
}

#[unsafe(no_mangle)]
extern "C" fn standinReleasing(kind: Name, id: usize, done: bool) -> i32 {
    let ledger = &mut machine().ledger;
    if done {
        ledger.released(kind.get(), id);
    } else {
        ledger.releasing(kind.get(), id);
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn standinMisuse(what: Name) -> i32 {
    machine().ledger.misuse.push(what.get().into());
    0
}
