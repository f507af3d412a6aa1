//! Kernel launches, and what the modes add to them.

use std::num::NonZeroU16;
use std::ptr;
use std::time::{Duration, Instant};

use cuda_check::{DeviceBuffer, Kernel, LaunchConfig, Mode, Module, Stream};
use cudarc::driver::PushKernelArg;

use crate::bare::ok;
use crate::timing::{Contender, compare, repeat};
use crate::{Result, Setup};

/// `spin` runs for the given nanoseconds. `empty` has the parameters of a typical kernel.
const PTX: &str = "
.version 7.0
.target sm_50
.address_size 64

.visible .entry empty(.param .u64 data, .param .f32 factor, .param .u32 len) { ret; }

.visible .entry spin(.param .u64 nanoseconds) {
    .reg .u64 now, end;
    .reg .pred early;
    ld.param.u64 end, [nanoseconds];
    mov.u64 now, %globaltimer;
    add.u64 end, end, now;
again:
    mov.u64 now, %globaltimer;
    setp.lt.u64 early, now, end;
    @early bra again;
    ret;
}";

const ONE_THREAD: LaunchConfig = LaunchConfig::new([1; 3], [1; 3]);

pub struct Spin(Kernel);

impl Spin {
    pub fn load(setup: &Setup) -> Result<Self> {
        Ok(Self(Module::from_ptx(setup.device, PTX)?.kernel("spin")?))
    }

    pub fn launch(&self, stream: &Stream, time: Duration) {
        // SAFETY: the kernel takes one `u64` and touches no memory.
        unsafe { self.0.launch(stream, ONE_THREAD, (time.as_nanos() as u64,)) }.unwrap();
    }
}

pub fn launch(setup: &Setup) -> Result {
    let (stream, peer, c) = (&*setup.stream, &setup.peer, &setup.c);
    let kernel = Module::from_ptx(setup.device, PTX)?.kernel("empty")?;
    let mut data = DeviceBuffer::<f32>::zeroed(stream, 1)?;
    let (function, raw, mut address) = (kernel.as_raw(), stream.as_raw(), data.as_raw());
    let peer_kernel = peer
        .context()
        .load_module(cudarc::nvrtc::Ptx::from_src(PTX))?
        .load_function("empty")?;
    let mut peer_data = peer.alloc_zeros::<f32>(1)?;
    let peer_config = cudarc::driver::LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (1, 1, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the arguments match the kernel, which does nothing.
    let contenders = unsafe {
        &mut [
            Contender::of("bare", || {
                let (mut factor, mut len) = (2.0_f32, 1_u32);
                let mut arguments = [
                    (&raw mut address).cast(),
                    (&raw mut factor).cast(),
                    (&raw mut len).cast(),
                ];
                ok((c.cuLaunchKernel)(
                    function,
                    1,
                    1,
                    1,
                    1,
                    1,
                    1,
                    0,
                    raw,
                    arguments.as_mut_ptr(),
                    ptr::null_mut(),
                ));
            }),
            Contender::of("Kernel::launch", || {
                kernel
                    .launch(stream, ONE_THREAD, (&mut data, 2.0_f32, 1_u32))
                    .unwrap()
            }),
            Contender::of("cudarc", || {
                peer.launch_builder(&peer_kernel)
                    .arg(&mut peer_data)
                    .arg(&2.0_f32)
                    .arg(&1_u32)
                    .launch(peer_config)
                    .unwrap();
            }),
        ]
    };
    compare(
        "Launch of an empty kernel",
        1001,
        200,
        || stream.synchronize().unwrap(),
        contenders,
    );
    Ok(())
}

/// Here the time is that of the whole batch until the GPU has finished it.
pub fn trace(setup: &Setup) -> Result {
    let (spin, stream) = (&Spin::load(setup)?, &setup.stream);
    let every_16th = Mode::TraceEvery(NonZeroU16::new(16).ok_or("16 is not 0")?);
    let modes = [
        ("fast", Mode::Fast),
        ("trace:16", every_16th),
        ("trace", Mode::Trace),
        ("sync", Mode::Sync),
    ];
    for (title, microseconds) in [
        ("Kernels of 10 µs, to their end", 10),
        ("Kernels of no length, to their end", 0),
    ] {
        let contenders = &mut modes.map(|(name, mode)| {
            Contender::new(name, move |count| {
                cuda_check::set_mode(mode);
                let start = Instant::now();
                repeat(count, || {
                    spin.launch(stream, Duration::from_micros(microseconds))
                });
                stream.synchronize().unwrap();
                start.elapsed()
            })
        });
        compare(
            title,
            31,
            1600,
            || cuda_check::set_mode(Mode::Fast),
            contenders,
        );
    }
    Ok(())
}
