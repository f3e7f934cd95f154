// Assignment 01: what a hand-in implements. Each sets c[i] = a[i] + b[i], or z[i] = x[i] + y[i], and changes no input.
#pragma once
#include <cuda_runtime.h>

extern "C" {

// The grader launches these three kernels, with pointers to device memory.
__global__ void add_one_block(const int *a, const int *b, int *c);           // <<<1, 32>>>, 32 values
__global__ void add_square_block(const float *x, const float *y, float *z);  // <<<1, dim3(8, 8)>>>, 64 values
// Blocks of 256 threads: enough of them for n values, and at least one. 0 <= n <= 100,000,000.
__global__ void add_many_blocks(const int *a, const int *b, int *c, int n);

// The grader calls this with pointers to ordinary host memory. 0 <= n <= 100,000,000.
// On return z holds the sums, and all that the call allocated is freed.
void vector_add(const float *x, const float *y, float *z, int n);
}
