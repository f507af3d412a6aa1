//! A stand-in for cuFFT. Like the real one it checks neither a buffer's size nor a plan's type.

#![allow(non_snake_case)]

#[path = "../abi.rs"]
mod abi;
#[path = "../link.rs"]
mod link;
#[path = "../real.rs"]
mod real;
mod transform;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};

use abi::{Job, Out, VERSION};
use link::driver;
use transform::{Kind, Transform};

const INVALID_PLAN: i32 = 1;
const INVALID_TYPE: i32 = 3;
const INVALID_VALUE: i32 = 4;
const INTERNAL_ERROR: i32 = 5;
const EXEC_FAILED: i32 = 6;
const INVALID_SIZE: i32 = 8;
const INVALID_DEVICE: i32 = 11;
const NOT_SUPPORTED: i32 = 16;

const WORKSPACE_BYTES: usize = 4 << 20;

/// cuFFT's major is one less than its toolkit's.
const PARTS: [i32; 3] = [VERSION / 1000 - 1, VERSION % 1000 / 10, 0];

#[derive(Clone, Default)]
struct Plan {
    context: usize,
    stream: usize,
    workspace: Option<usize>,
    transform: Option<Transform>,
}

static PLANS: Mutex<BTreeMap<i32, Plan>> = Mutex::new(BTreeMap::new());

fn call(name: &'static str, body: impl FnOnce() -> Result<(), i32>) -> i32 {
    link::call(name, INTERNAL_ERROR, body)
}

fn with_plan<T>(id: i32, body: impl FnOnce(&mut Plan) -> T) -> Result<T, i32> {
    PLANS
        .lock()
        .unwrap()
        .get_mut(&id)
        .map(body)
        .ok_or(INVALID_PLAN)
}

fn create() -> Result<i32, i32> {
    static NEXT: AtomicI32 = AtomicI32::new(1);
    let context = link::context().map_err(|code| match code {
        35 if VERSION <= 12000 => INVALID_DEVICE,
        _ => INTERNAL_ERROR,
    })?;
    let id = NEXT.fetch_add(1, Ordering::Relaxed);
    PLANS.lock().unwrap().insert(
        id,
        Plan {
            context,
            ..Plan::default()
        },
    );
    link::created("FFT plan", id as usize);
    Ok(id)
}

fn make(id: i32, sizes: &[i64], kind: i32, batch: i64) -> Result<(), i32> {
    let context = with_plan(id, |plan| plan.context)?;
    link::require_context(context).or(Err(INTERNAL_ERROR))?;
    let (kind, real) = Kind::from_c(kind).ok_or(INVALID_TYPE)?;
    let transform = Transform::new(kind, real, sizes, batch).ok_or(INVALID_SIZE)?;
    let workspace = link::allocate(WORKSPACE_BYTES).or(Err(INTERNAL_ERROR))?;
    with_plan(id, |plan| {
        plan.workspace = Some(workspace);
        plan.transform = Some(transform);
    })
}

fn destroy(id: i32) -> Result<(), i32> {
    let plan = PLANS.lock().unwrap().remove(&id).ok_or(INVALID_PLAN)?;
    link::releasing("FFT plan", id as usize, true);
    // The real one succeeds on a lost context too.
    let _ = link::require_context(plan.context);
    if let Some(workspace) = plan.workspace {
        let _ = driver!(cuMemFree_v2(workspace => usize));
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cufftGetVersion(version: Out<i32>) -> i32 {
    call("cufftGetVersion", || {
        version
            .set(PARTS[0] * 1000 + PARTS[1] * 100 + PARTS[2])
            .or(Err(INVALID_VALUE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftGetProperty(property: i32, value: Out<i32>) -> i32 {
    call("cufftGetProperty", || {
        let part = PARTS.get(property as usize).ok_or(INVALID_TYPE)?;
        value.set(*part).or(Err(INVALID_VALUE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftCreate(plan: Out<i32>) -> i32 {
    call("cufftCreate", || plan.set(create()?).or(Err(INVALID_VALUE)))
}

#[unsafe(no_mangle)]
extern "C" fn cufftPlan1d(plan: Out<i32>, size: i32, kind: i32, batch: i32) -> i32 {
    call("cufftPlan1d", || {
        let id = create()?;
        make(id, &[size.into()], kind, batch.into()).inspect_err(|_| {
            let _ = destroy(id);
        })?;
        plan.set(id).or(Err(INVALID_VALUE))
    })
}

/// Only the packed layout is simulated: both `embed` arrays must be null.
#[unsafe(no_mangle)]
unsafe extern "C" fn cufftMakePlanMany64(
    id: i32,
    rank: i32,
    sizes: *const i64,
    input_embed: usize,
    _input_stride: i64,
    _input_distance: i64,
    output_embed: usize,
    _output_stride: i64,
    _output_distance: i64,
    kind: i32,
    batch: i64,
    workspace: Out<usize>,
) -> i32 {
    call("cufftMakePlanMany64", || {
        if !(1..=3).contains(&rank) || sizes.is_null() {
            return Err(INVALID_VALUE);
        }
        if input_embed != 0 || output_embed != 0 {
            return Err(NOT_SUPPORTED);
        }
        // SAFETY: cuFFT's contract is that `sizes` holds `rank` numbers.
        let sizes = unsafe { std::slice::from_raw_parts(sizes, rank as usize) };
        make(id, sizes, kind, batch)?;
        workspace.set(WORKSPACE_BYTES).or(Err(INVALID_VALUE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftSetStream(id: i32, stream: usize) -> i32 {
    call("cufftSetStream", || {
        with_plan(id, |plan| plan.stream = stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cufftDestroy(id: i32) -> i32 {
    link::releasing("FFT plan", id as usize, false);
    if let Ok(Some(workspace)) = with_plan(id, |plan| plan.workspace) {
        link::releasing("memory", workspace, false);
    }
    call("cufftDestroy", || destroy(id))
}

/// Runs the plan's own transform, whichever function was called.
fn execute(name: &'static str, id: i32, input: usize, output: usize, direction: i32) -> i32 {
    call(name, || {
        let plan = with_plan(id, |plan| plan.clone())?;
        let transform = plan.transform.ok_or(INVALID_PLAN)?;
        link::require_context(plan.context).or(Err(EXEC_FAILED))?;
        let usable = |address| address != 0 && address % transform.complex_size() == 0;
        if !usable(input) || !usable(output) || direction.abs() != 1 {
            return Err(INVALID_VALUE);
        }
        let job = Job::new(&transform.spans(input, output), move || {
            // SAFETY: the driver runs the job only if both spans lie in allocations.
            unsafe { transform.run(input, output, direction.into()) }
        });
        link::queue(plan.stream, job).or(Err(EXEC_FAILED))
    })
}

macro_rules! executors {
    ($($name:ident($($direction:ident)?) $sign:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(id: i32, input: usize, output: usize, $($direction: i32)?) -> i32 {
            execute(stringify!($name), id, input, output, $sign)
        }
    )*};
}

executors! {
    cufftExecC2C(direction) direction;
    cufftExecZ2Z(direction) direction;
    cufftExecR2C() -1;
    cufftExecD2Z() -1;
    cufftExecC2R() 1;
    cufftExecZ2D() 1;
}
