// A kernel and its launchers, as a CUDA C++ project exports them to Rust.

extern "C" __global__ void scale(float *values, float factor, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= factor;
}

// Leaves a refused launch as the last error of whichever runtime this file was linked to.
extern "C" void launch_silently(float *values, float factor, unsigned count, unsigned block,
                                cudaStream_t stream) {
    scale<<<(count + block - 1) / block, block, 0, stream>>>(values, factor, count);
}

extern "C" cudaError_t launch_scale(float *values, float factor, unsigned count, unsigned block,
                                    cudaStream_t stream) {
    launch_silently(values, factor, count, block, stream);
    return cudaGetLastError();
}
