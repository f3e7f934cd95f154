#include "monte_carlo.h"

__device__ float uniform(unsigned long long &state) {
    unsigned long long bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits >> 40) * 0x1p-24f;
}

__device__ unsigned total;

__global__ void count_hits(int n, unsigned long long seed) {
    const unsigned long long thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = seed + (thread << 40);
    unsigned hits = 0;
    for (int i = thread; i < n; i += gridDim.x * blockDim.x) {
        const float x = uniform(state), y = uniform(state);
        hits += y < sqrtf(1 - x * x);
    }
    atomicAdd(&total, hits);
}

double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size) {
    unsigned hits = 0;
    cudaMemcpyToSymbol(total, &hits, sizeof hits);
    count_hits<<<grid_size, block_size>>>(n, seed);
    cudaMemcpyFromSymbol(&hits, total, sizeof hits);
    return 4.0 * hits / n;
}
