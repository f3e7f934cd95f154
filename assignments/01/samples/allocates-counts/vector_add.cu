#include "vector_add.h"

__global__ void add(float *x, const float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += y[i];
}

void vector_add(const float *x, const float *y, float *z, int n) {
    float *d_x, *d_y;
    cudaMalloc(&d_x, n);
    cudaMalloc(&d_y, n);
    cudaMemcpy(d_x, x, n, cudaMemcpyHostToDevice);
    cudaMemcpy(d_y, y, n, cudaMemcpyHostToDevice);
    add<<<(n + 255) / 256, 256>>>(d_x, d_y, n);
    cudaMemcpy(z, d_x, n, cudaMemcpyDeviceToHost);
    cudaFree(d_x);
    cudaFree(d_y);
}
