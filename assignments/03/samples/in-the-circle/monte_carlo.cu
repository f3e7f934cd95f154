#include <curand_kernel.h>

#include "course.h"
#include "monte_carlo.h"

__global__ void count_hits(unsigned *total, int n, unsigned long long seed) {
    extern __shared__ unsigned counts[];
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    curandState state;
    curand_init(seed, thread, 0, &state);

    unsigned hits = 0;
    for (int i = thread; i < n; i += gridDim.x * blockDim.x) {
        const float x = curand_uniform(&state), y = curand_uniform(&state);
        if (x * x + y * y <= 1) hits++;
    }
    counts[threadIdx.x] = hits;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) counts[threadIdx.x] += counts[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, counts[0]);
}

double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size) {
    unsigned *d_total, total;
    CUDA_CHECK(cudaMalloc(&d_total, sizeof total));
    CUDA_CHECK(cudaMemset(d_total, 0, sizeof total));
    count_hits<<<grid_size, block_size, block_size * sizeof(unsigned)>>>(d_total, n, seed);
    CUDA_CHECK_LAUNCH();
    CUDA_CHECK(cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost));
    CUDA_CHECK(cudaFree(d_total));
    return 4.0 * total / n;
}
