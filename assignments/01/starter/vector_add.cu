// Assignment 01: add two vectors.
// vector_add.h says exactly what each part must do. Check your work with: grade
#include "course.h"  // CUDA_CHECK, CUDA_CHECK_LAUNCH
#include "vector_add.h"

__global__ void add_one_block(const int *a, const int *b, int *c) {
    // There are 32 threads and 32 values.
}

__global__ void add_square_block(const float *x, const float *y, float *z) {
    // threadIdx.x and threadIdx.y each run from 0 to 7. Make them one index from 0 to 63.
}

__global__ void add_many_blocks(const int *a, const int *b, int *c, int n) {
    // The last block can have more threads than there are values left.
}

// The kernel that vector_add launches goes here.

void vector_add(const float *x, const float *y, float *z, int n) {
    // Allocate, copy in, launch, copy out, free. The runtime counts in bytes.
    // How many blocks do 1025 values need? And what should happen for none?
}
