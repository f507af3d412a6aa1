//! A program that knows only cudarc, for `cuda-check run`. It needs a GPU and NVRTC, and its kernel
//! faults if the argument is `bad`.

use std::env;
use std::error::Error;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};

const KERNEL: &str = r#"extern "C" __global__ void pick(float *x, long stride) {
    float value = x[threadIdx.x * stride];
    x[threadIdx.x] = value + 1;
}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let is_bad = env::args().nth(1).is_some_and(|it| it == "bad");
    let stride: i64 = if is_bad { 1 << 36 } else { 1 };
    let options = CompileOptions {
        options: vec!["--generate-line-info".into()],
        name: Some("pick.cu".into()),
        ..Default::default()
    };
    let context = CudaContext::new(0)?;
    let module = context.load_module(compile_ptx_with_opts(KERNEL, options)?)?;
    let (pick, stream) = (module.load_function("pick")?, context.default_stream());
    let mut values = stream.alloc_zeros::<f32>(32)?;
    let config = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (32, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut launch = stream.launch_builder(&pick);
    // SAFETY: with a stride of 1 each thread uses its own element. With the other, the GPU stops
    // the kernel before it writes anything.
    unsafe { launch.arg(&mut values).arg(&stride).launch(config) }?;
    println!("{}", stream.clone_dtoh(&values)?.iter().sum::<f32>());
    Ok(())
}
