// Assignment 03: estimate pi from random samples.
// monte_carlo.h says exactly what the function must do. Check your work with: grade
#include <curand_kernel.h>  // curandState, curand_init, curand_uniform

#include "course.h"  // CUDA_CHECK, CUDA_CHECK_LAUNCH
#include "monte_carlo.h"

// Your kernel goes here:
// 1. Each thread sets up a generator with a sequence of its own, and counts the hits among its samples.
// 2. Each block adds up its threads' counts in an extern __shared__ array.
// 3. One thread of each block adds the block's count to the total.

double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size) {
    // Memory from cudaMalloc does not start at zero. And does 4 times the number of hits fit an int?
    return 0;
}
