// Healthy work for the benchmark of `cuda-check run`. Prints the microseconds that each kind of
// operation takes, after a warm-up. The argument is how many milliseconds to spend on each kind;
// with 0, the program launches one kernel and ends, which leaves only the cost of starting.
#include <chrono>
#include <cublas_v2.h>
#include <stdio.h>
#include <stdlib.h>

__global__ void empty() {}

__global__ void spin(long cycles) {
    for (long end = clock64() + cycles; clock64() < end;) {}
}

__global__ void saxpy(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += 2 * x[i];
}

static void wait() {
    if (cudaGetLastError() || cudaDeviceSynchronize()) exit(3);
}

template <class Work> void measure(const char *name, double budget, int batch, Work work) {
    using namespace std::chrono;
    for (int i = 0; i < 3; i++) work();
    wait();
    auto start = steady_clock::now();
    double elapsed = 0;
    long done = 0;
    for (; elapsed < budget; done += batch) {
        for (int i = 0; i < batch; i++) work();
        wait();
        elapsed = duration<double, std::micro>(steady_clock::now() - start).count();
    }
    printf("%s\t%f\n", name, elapsed / done);
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    double budget = atof(arguments[1]) * 1000;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    empty<<<1, 1, 0, stream>>>();
    wait();
    if (budget == 0) return 0;

    const int n = 1 << 24, side = 1024;
    float *x, *y, one = 1;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&y, n * sizeof(float));
    cudaMemset(x, 0, n * sizeof(float));
    cudaMemset(y, 0, n * sizeof(float));
    cublasHandle_t blas;
    if (cublasCreate(&blas) || cublasSetStream(blas, stream)) return 3;
    cudaGraph_t nodes;
    cudaGraphExec_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 100; i++) saxpy<<<4, 256, 0, stream>>>(y, x, 1024);
    cudaStreamEndCapture(stream, &nodes);
    cudaGraphInstantiateWithFlags(&graph, nodes, 0);

    measure("an empty kernel", budget, 500, [&] { empty<<<1, 1, 0, stream>>>(); });
    measure("a kernel of 20,000 cycles", budget, 200, [&] { spin<<<1, 32, 0, stream>>>(20000); });
    measure("saxpy on 16 M floats", budget, 20, [&] { saxpy<<<n / 256, 256, 0, stream>>>(y, x, n); });
    measure("a 1024-cubed sgemm", budget, 20, [&] {
        cublasOperation_t op = CUBLAS_OP_N;
        if (cublasSgemm(blas, op, op, side, side, side, &one, x, side, x, side, &one, y, side)) exit(3);
    });
    measure("a graph of 100 small kernels", budget, 10, [&] { cudaGraphLaunch(graph, stream); });
}
