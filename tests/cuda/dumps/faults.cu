// Kernels that fault or hang, for `cuda-check run`. The argument chooses one.
// A comment such as `[load]` marks the line that a report must name. The dumps in tests/dumps
// hold these line numbers, so they must be made again when a marked line moves.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// So many elements lead far past any allocation.
const long FAR = 1L << 36;
const long SECOND = 1000000000;

__device__ __forceinline__ bool chosen() { return blockIdx.x == 5 && threadIdx.x == 37; }

__device__ __forceinline__ long now() {
    long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__device__ __forceinline__ void linger(long nanoseconds) {
    for (long end = now() + nanoseconds; now() < end;) {}
}

__global__ void innocent(long nanoseconds) { linger(nanoseconds); }

__global__ void load(float *x, long far) {
    float value = x[chosen() ? far : threadIdx.x];  // [load] [streams] [graph]
    __syncthreads();
    x[threadIdx.x] = value + 1;
}

__global__ void store(float *x, long far) {
    x[chosen() ? far : threadIdx.x] = 1;  // [store]
    if (blockIdx.x == 5) linger(SECOND);
}

__global__ void store_last(float *x, long far) {
    x[chosen() ? far : threadIdx.x] = 1;  // [late]
}

__global__ void misaligned(char *x, int offset) {
    *(int *)(x + (chosen() ? offset : 0)) = 1;  // [misaligned]
    __syncthreads();
    x[64] = 1;
}

__global__ void shared(float *x, int far) {
    __shared__ float tile[64];
    tile[chosen() ? far : threadIdx.x] = 1;  // [shared]
    __syncthreads();
    x[threadIdx.x] = tile[63 - threadIdx.x];
}

__device__ __noinline__ int descend(int depth, volatile int *above) {
    volatile int frame[32];
    frame[depth % 32] = above[0];  // [stack]
    return depth ? descend(depth - 1, frame) + frame[1] : 0;  // [stack 1]
}

__global__ void stack(int *x, int depth) {
    if (chosen()) x[0] = descend(depth, x);  // [stack 2]
}

__global__ void trap(float *x) {
    if (chosen()) asm volatile("trap;");  // [trap]
    x[threadIdx.x] = 1;
}

__global__ void asserts(int limit) {
    assert(!chosen() || limit > 0);  // [assert]
}

namespace mesh {
template <class T> __device__ __forceinline__ T fetch(const T *x, long i) {
    return x[i];  // [inlined]
}

template <class T> __device__ __forceinline__ T corner(const T *x, long i) {
    return 2 * fetch(x, i);  // [inlined 1]
}

template <class T, int N> __global__ void gather(T *x, long far) {
    x[threadIdx.x] = N + corner(x, chosen() ? far : 64);  // [inlined 2]
}
}

__device__ __noinline__ float lookup(const float *x, long i) {
    return x[i] * 3;  // [called]
}

__global__ void caller(float *x, long far) {
    float value = lookup(x, chosen() ? far : 64);  // [called 1]
    x[threadIdx.x] = value;
}

__global__ void cube(float *x, long far) {
    bool here = blockIdx.x == 1 && blockIdx.y == 2 && blockIdx.z == 1 && threadIdx.z == 3;
    x[0] = x[here ? far : 64] + 1;  // [cube]
}

// Waits until the whole grid is on the GPU, and then every thread uses a bad address.
__global__ void crowd(float *x, long far) {
    linger(SECOND / 100);
    x[threadIdx.x] = x[far + threadIdx.x] + 1;  // [crowd] [full]
}

__device__ __forceinline__ void await(volatile int *flag) {
    while (!*flag) {}  // [hang]
}

__global__ void stuck(int *flag) {
    if (chosen()) await(flag);  // [hang 1]
    __syncthreads();
    flag[1 + threadIdx.x] = 1;  // [barrier]
}

// The thread that faults ends at once, and the rest of its warp goes on.
__global__ void deserter(float *x, long far) {
    if (blockIdx.x != 5) return;
    x[threadIdx.x == 32 ? far : threadIdx.x] = 1;  // [ended]
    if (threadIdx.x != 32) linger(SECOND);
}

static void four_streams(float *x) {
    // A kernel that is loaded at its first launch would wait for the others to end.
    load<<<8, 64>>>(x, 0);
    cudaDeviceSynchronize();
    for (int i = 0; i < 4; i++) {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        innocent<<<1, 32, 0, stream>>>(i == 2 ? SECOND / 20 : 5 * SECOND);
        if (i == 2) load<<<8, 64, 0, stream>>>(x, FAR);
    }
}

static void graph(float *x) {
    cudaStream_t stream;
    cudaGraph_t nodes;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 64; i++) {
        if (i == 32) load<<<8, 64, 0, stream>>>(x, FAR);
        else innocent<<<1, 32, 0, stream>>>(1000);
    }
    cudaStreamEndCapture(stream, &nodes);
    cudaGraphInstantiateWithFlags(&ready, nodes, 0);
    cudaGraphLaunch(ready, stream);
}

static void fill_the_gpu(float *x, int percent) {
    cudaDeviceProp gpu;
    cudaGetDeviceProperties(&gpu, 0);
    int threads = gpu.multiProcessorCount * gpu.maxThreadsPerMultiProcessor;
    sleep(1);
    crowd<<<threads / 256 * percent / 100, 256>>>(x, FAR);
}

int main(int count, char **arguments) {
    auto is = [&](const char *name) { return count > 1 && !strcmp(arguments[1], name); };
    float *x;
    cudaMalloc(&x, 1 << 20);
    cudaMemset(x, 0, 1 << 20);

    if (is("load")) load<<<8, 64>>>(x, FAR);
    else if (is("store")) store<<<8, 64>>>(x, FAR);
    else if (is("late") || is("late-exit") || is("late-reset")) store_last<<<8, 64>>>(x, FAR);
    else if (is("misaligned")) misaligned<<<8, 64>>>((char *)x, 1);
    else if (is("shared")) shared<<<8, 64>>>(x, 1 << 20);
    else if (is("stack")) stack<<<8, 64>>>((int *)x, 1 << 20);
    else if (is("trap")) trap<<<8, 64>>>(x);
    else if (is("assert")) asserts<<<8, 64>>>(0);
    else if (is("inlined")) mesh::gather<double, 3><<<8, 64>>>((double *)x, FAR);
    else if (is("called")) caller<<<8, 64>>>(x, FAR);
    else if (is("cube")) cube<<<dim3(2, 3, 2), dim3(8, 4, 4)>>>(x, FAR);
    else if (is("crowd")) crowd<<<4, 64>>>(x, FAR);
    else if (is("full")) fill_the_gpu(x, count > 2 ? atoi(arguments[2]) : 100);
    else if (is("ended")) deserter<<<8, 64>>>(x, FAR);
    else if (is("streams")) four_streams(x);
    else if (is("graph")) graph(x);
    else if (is("hang")) stuck<<<8, 64>>>((int *)x);
    else if (is("idle")) sleep(600);
    else if (is("healthy")) load<<<8, 64>>>(x, 0);
    else if (is("refused")) load<<<8, 2048>>>(x, 0);
    else return 2;

    cudaError_t launched = cudaGetLastError(), waited = cudaDeviceSynchronize();
    printf("launch: %s, wait: %s\n", cudaGetErrorName(launched), cudaGetErrorName(waited));
    fflush(stdout);
    if (is("late-reset")) cudaDeviceReset();
    // The driver may notice a fault only after the wait has returned.
    else if (!is("late-exit") && !is("healthy") && !is("refused")) sleep(2);
    return launched || waited ? 3 : 0;
}
