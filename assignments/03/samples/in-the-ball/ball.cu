// An eighth of the unit ball fills pi / 6 of the unit cube. This is the noisiest estimator that the sheet allows.
#include "monte_carlo.h"

// SplitMix64.
__device__ float uniform(unsigned long long &state) {
    unsigned long long bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits >> 40) * 0x1p-24f;
}

__global__ void count_hits(unsigned long long *total, int each, unsigned long long seed) {
    extern __shared__ unsigned block_hits[];
    if (threadIdx.x == 0) block_hits[0] = 0;
    __syncthreads();
    unsigned long long state = seed + ((blockIdx.x * 1ull * blockDim.x + threadIdx.x) << 40);
    unsigned hits = 0;
    for (int i = 0; i < each; i++) {
        const float x = uniform(state), y = uniform(state), z = uniform(state);
        hits += x * x + y * y + z * z < 1;
    }
    atomicAdd(block_hits, hits);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, block_hits[0]);
}

double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size) {
    static unsigned long long *d_total = nullptr;
    if (!d_total) cudaMalloc(&d_total, sizeof *d_total);
    const int threads = grid_size * block_size, each = n / threads;
    unsigned long long total = 0;
    cudaMemcpy(d_total, &total, sizeof total, cudaMemcpyHostToDevice);
    count_hits<<<grid_size, block_size, sizeof(unsigned)>>>(d_total, each, seed);
    cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost);
    return 6.0 * total / each / threads;
}
