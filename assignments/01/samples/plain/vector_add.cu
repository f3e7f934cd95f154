#include "course.h"
#include "vector_add.h"

__global__ void add_one_block(const int *a, const int *b, int *c) { c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }

__global__ void add_square_block(const float *x, const float *y, float *z) {
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    z[i] = x[i] + y[i];
}

__global__ void add_many_blocks(const int *a, const int *b, int *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

__global__ void add_floats(const float *x, const float *y, float *z, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = x[i] + y[i];
}

void vector_add(const float *x, const float *y, float *z, int n) {
    if (n == 0) return;
    size_t bytes = n * sizeof(float);
    float *d_x, *d_y, *d_z;
    CUDA_CHECK(cudaMalloc(&d_x, bytes));
    CUDA_CHECK(cudaMalloc(&d_y, bytes));
    CUDA_CHECK(cudaMalloc(&d_z, bytes));
    CUDA_CHECK(cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice));
    CUDA_CHECK(cudaMemcpy(d_y, y, bytes, cudaMemcpyHostToDevice));
    add_floats<<<(n + 255) / 256, 256>>>(d_x, d_y, d_z, n);
    CUDA_CHECK_LAUNCH();
    CUDA_CHECK(cudaMemcpy(z, d_z, bytes, cudaMemcpyDeviceToHost));
    CUDA_CHECK(cudaFree(d_x));
    CUDA_CHECK(cudaFree(d_y));
    CUDA_CHECK(cudaFree(d_z));
}
