// The area under sqrt(1 - x * x), from one random point in each of many equal strips. All sums are floats.
#include <curand_kernel.h>

#include "monte_carlo.h"

__device__ float total;

__global__ void set_up(curandStatePhilox4_32_10_t *states, unsigned long long seed) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    curand_init(seed, thread, 0, &states[thread]);
    if (thread == 0) total = 0;
}

__global__ void integrate(const curandStatePhilox4_32_10_t *states, int rounds) {
    extern __shared__ float warp_sums[];
    const int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    auto state = states[thread];
    float sum = 0;
    for (int round = 0; round < rounds; round++) {
        const float x = (round + (thread + curand_uniform(&state)) / threads) / rounds;
        sum += sqrtf(fmaxf(0, 1 - x * x));
    }
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int warp = 1; warp < blockDim.x / 32; warp++) sum += warp_sums[warp];
    atomicAdd(&total, sum);
}

double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size) {
    const int threads = grid_size * block_size, rounds = (n + threads - 1) / threads;
    curandStatePhilox4_32_10_t *states;
    cudaMalloc(&states, threads * sizeof *states);
    set_up<<<grid_size, block_size>>>(states, seed);
    integrate<<<grid_size, block_size, block_size / 32 * sizeof(float)>>>(states, rounds);
    float sum;
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    cudaFree(states);
    return 4 * sum / rounds / threads;
}
