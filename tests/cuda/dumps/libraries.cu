// Calls cuBLAS or cuFFT, and gives it a pointer to nowhere if the second argument is `bad`.
#include <cublas_v2.h>
#include <cufft.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const int n = 64;
    bool bad = !strcmp(arguments[2], "bad");
    float *x, one = 1, first = 0;
    cudaMalloc(&x, 1 << 20);
    cudaMemset(x, 0, 1 << 20);
    cudaMemcpy(x, &one, sizeof one, cudaMemcpyHostToDevice);
    float *input = bad ? x + (1L << 36) : x, *output = x + 2 * n * n;

    if (!strcmp(arguments[1], "cublas")) {
        cublasHandle_t handle;
        cublasCreate(&handle);
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, input, n, x, n, &one, output, n);
    } else {
        cufftHandle plan;
        cufftPlan1d(&plan, n, CUFFT_C2C, 1);
        cufftExecC2C(plan, (cufftComplex *)input, (cufftComplex *)output, CUFFT_FORWARD);
    }
    cudaError_t status = cudaMemcpy(&first, output, sizeof first, cudaMemcpyDeviceToHost);
    printf("%s: %g\n", cudaGetErrorName(status), first);
    if (bad) sleep(2);
    return status ? 3 : 0;
}
